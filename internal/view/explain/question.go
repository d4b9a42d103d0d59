package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// Question picks a story from a run. A zero field leaves that choice open, and
// the zero Question asks for the run's example.
type Question struct {
	ID, Version int64
	// Captures are indexes in the run's result.
	Captures []int
	Fate     change.Fate
}

// NotFoundError says that a run has nothing that a Question asks for, and what it has.
type NotFoundError struct{ Missing, Try string }

func (e *NotFoundError) Error() string { return e.Missing + "\nTry: " + e.Try }

// Answer tells the story that q asks for. It is nil if q asks for any loss and there was none.
func Answer(ctx context.Context, run *saved.Run, q Question) (*Story, error) {
	res, anyRow := run.Result, q.ID == 0 && q.Version == 0
	open := anyRow && q.Captures == nil && q.Fate == change.NoFate
	if kept := (*Story)(nil); open && run.ReadKept(storyFile, &kept) {
		return kept, nil
	}
	if e := res.Example; open && e != nil && e.Fate.Lost() {
		q, anyRow = Question{ID: res.ID(e.Row), Version: e.Version, Captures: []int{res.Index(e.Capture)}}, false
		if q.Captures[0] < 0 {
			return nil, &NotFoundError{fmt.Sprintf("the run's example names no capture of it: %q", e.Capture), "--id"}
		}
	}
	q.Captures = q.captures(res)
	const writesAlone = "--id, for a row's writes alone"
	loser := slices.IndexFunc(q.Captures, func(i int) bool { return hasLost(&res.Captures[i], q.Fate) })
	destination := len(res.Captures) == 1 && res.Captures[0].FinalState != nil
	switch {
	case destination && anyRow && !hasWrongRows(&res.Captures[0]):
		return nil, &NotFoundError{"the run's history is unknown: " + res.Captures[0].WhyNoHistory(), writesAlone}
	case destination && anyRow:
		return wrongCopyStory(ctx, run, q)
	case !slices.ContainsFunc(q.Captures, func(i int) bool { return res.Captures[i].Score != nil }) && anyRow:
		return nil, &NotFoundError{"no capture of the run gave its changes a fate", writesAlone}
	case loser < 0 && q.Fate != change.NoFate:
		missing := "no change was lost to " + q.Fate.String() + " in the captures asked for"
		return nil, &NotFoundError{missing, fateFlags(res)}
	case loser < 0 && anyRow:
		return storyWithoutLoss(ctx, run, q)
	case anyRow:
		q.Captures = q.Captures[loser : loser+1]
		op, err := FirstLoss(ctx, run, q.Captures[0], q.Fate)
		if op == nil {
			return nil, err
		}
		q.Version = op.Version
	}

	if err := run.Load(); err != nil {
		return nil, err
	}
	if err := q.resolve(run); err != nil {
		return nil, err
	}
	s, err := rowStory(ctx, run, q)
	switch {
	case err != nil:
		return nil, err
	case len(s.Entries) == 0 && !s.Initial && s.WrongRow == nil:
		return nil, &NotFoundError{fmt.Sprintf("the run has no row %s", s.Row), someRows(run)}
	case s.Focus == 0 && q.Fate != change.NoFate:
		return nil, &NotFoundError{fmt.Sprintf("row %s lost no change to %s", s.Row, q.Fate), "--id or --fate alone"}
	}
	return s, nil
}

const storyFile = "story.json"

// KeepAnswer adds to a draft its answer to the zero Question, which can then be given without loading the run.
func KeepAnswer(ctx context.Context, draft *saved.Draft) error {
	s, err := Answer(ctx, &draft.Run, Question{})
	if _, none := errors.AsType[*NotFoundError](err); none {
		return nil
	} else if err != nil {
		return err
	}
	return draft.Keep(storyFile, s)
}

// captures returns those asked for, or else all.
func (q *Question) captures(res *result.Result) []int {
	if q.Captures != nil {
		return q.Captures
	}
	all := make([]int, len(res.Captures))
	for i := range all {
		all[i] = i
	}
	return all
}

// storyWithoutLoss tells of a phantom, or else a wrong row, or else a refusal. It is nil if there is none.
func storyWithoutLoss(ctx context.Context, run *saved.Run, q Question) (*Story, error) {
	if e, err := firstPhantom(ctx, run, q.Captures); err != nil {
		return nil, err
	} else if e != nil {
		return rowStory(ctx, run, Question{ID: run.Result.ID(e.Row), Version: e.Version, Captures: q.Captures})
	}
	if s, err := wrongCopyStory(ctx, run, q); s != nil || err != nil {
		return s, err
	}
	if slices.ContainsFunc(q.Captures, func(i int) bool { return hasLost(&run.Result.Captures[i], change.NotOwed) }) {
		return Answer(ctx, run, Question{Captures: q.Captures, Fate: change.NotOwed})
	}
	return nil, nil
}

// wrongCopyStory tells of the first wrong row that q asks for. It is nil if q asks for any, and there is none.
func wrongCopyStory(ctx context.Context, run *saved.Run, q Question) (*Story, error) {
	rows, err := wrongRows(ctx, run, q)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		q.ID = row.ID
		if last := lastChange(run.Truth, row.ID); last != nil {
			q.Version = last.Version
		}
		return rowStory(ctx, run, q)
	}
	if q.Fate != change.NoFate {
		return nil, &NotFoundError{"no row is wrong through " + q.Fate.String(), "--wrong-rows, for the cause of each"}
	}
	return nil, nil
}

// resolve finds the row of q's version, and makes sure that the run has that version.
func (q *Question) resolve(run *saved.Run) error {
	truth := run.Truth
	if n := int64(len(truth.Operations)); q.Version < 0 || q.Version > n {
		return &NotFoundError{fmt.Sprintf("the run has no version %d", q.Version), fmt.Sprintf("one from 1 to %d", n)}
	}
	if q.ID == 0 && q.Version > 0 {
		q.ID = rowOf(truth, &truth.Operations[q.Version-1])
	}
	if q.Version != 0 && !slices.Contains(writesTo(run, q.ID), &truth.Operations[q.Version-1]) {
		missing := fmt.Sprintf("version %d changed no row, or not the one asked for", q.Version)
		return &NotFoundError{missing, "--id or --version alone"}
	}
	return nil
}

func someRows(run *saved.Run) string {
	var ids []string
	for i := 0; i < len(run.Truth.Operations) && len(ids) < 5; i++ {
		if row := run.Row(run.Truth.Operations[i].ID); row.ID != 0 && !slices.Contains(ids, row.String()) {
			ids = append(ids, row.String())
		}
	}
	if ids == nil {
		return "no --id"
	}
	return "a row that was written, such as " + strings.Join(ids, ", ")
}

// fateFlags lists the fates that a run has, each with a capture that has it.
func fateFlags(res *result.Result) string {
	var flags []string
	for _, fate := range wording.Fates(res) {
		name := humanize.Text(res.Captures[firstLoser(res, fate)].Name)
		flags = append(flags, fmt.Sprintf("--fate %s (%s has it)", fate, name))
	}
	if flags == nil {
		return "--id, as this run lost nothing"
	}
	return strings.Join(flags, ", or ")
}

// AddStories gives the result of a scored run its Example and its WrongRow.
func AddStories(ctx context.Context, run *saved.Run) (err error) {
	if run.Result.Example, err = Example(ctx, run); err == nil {
		run.Result.WrongRow, err = WorstCopy(ctx, run)
	}
	return err
}

// Example tells the most instructive loss of a scored run, or else a phantom. It is nil if there was neither.
func Example(ctx context.Context, run *saved.Run) (*result.Example, error) {
	for _, e := range explainers {
		if capture := firstLoser(run.Result, e.fate); capture >= 0 {
			op, err := FirstLoss(ctx, run, capture, e.fate)
			if op == nil {
				return nil, err
			}
			return new(Loss(run, capture, op)), nil
		}
	}
	return firstPhantom(ctx, run, new(Question).captures(run.Result))
}

// FirstLoss returns the first change that a capture lost to fate, or with
// change.NoFate to any. It is nil if there is none.
func FirstLoss(ctx context.Context, run *saved.Run, capture int, fate change.Fate) (*change.Operation, error) {
	if !hasLost(&run.Result.Captures[capture], fate) {
		return nil, nil
	}
	fates, err := run.Fates(ctx, capture)
	if err != nil {
		return nil, err
	}
	for i := range run.Truth.Operations {
		if op := &run.Truth.Operations[i]; isLossTo(fates[capture].Fate(op), fate) {
			return op, nil
		}
	}
	return nil, nil
}

// firstLoser returns the index of the first capture that lost a change to fate, or -1.
func firstLoser(res *result.Result, fate change.Fate) int {
	return slices.IndexFunc(res.Captures, func(c result.Capture) bool { return hasLost(&c, fate) })
}

// hasLost reports whether a change had fate, or with change.NoFate any loss.
func hasLost(c *result.Capture, fate change.Fate) bool {
	return c.Score != nil && (c.Count(fate) > 0 || fate == change.NoFate && c.TotalLost() > 0)
}

func isLossTo(fate, wanted change.Fate) bool {
	if wanted == change.NoFate {
		return fate.Lost()
	}
	return fate == wanted
}
