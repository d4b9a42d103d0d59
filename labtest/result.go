package labtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/tally"
	"github.com/cdclab/cdclab/internal/view/explain"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// Rules for Expect and Check.
const (
	// Lossless asks for a right copy, and for every change, with its values and in its row's
	// order, and nothing made up. Repeats pass.
	Lossless = pipeline.EveryChangeRules
	// RightCopy asks only that the events, applied in order to the initial rows, give the table. Of a
	// Destination it asks that it be right, with no key twice.
	RightCopy = pipeline.RightCopyRules
)

// Result is what became of a scenario's changes.
type Result struct {
	// Verdict is "pass", "fail", "refused" or "unknown", by the rules of Lab.Promises.
	Verdict string
	// Changes are the committed writes that touched a row. Each is Captured or Lost, unless your
	// code's snapshot covers it, or it is NotOwed as your code had Refused.
	Changes, Captured, Lost, InSnapshot, NotOwed int64
	// Indistinct changes left a row just as another did, so that the lab cannot say which was captured.
	Indistinct int64
	// CorruptValues has the first wrong value of each column, in a run with a Schema. Unchecked names each
	// TABLE.COLUMN that could not be compared.
	CorruptValues []CorruptValue
	Unchecked     []string
	// Duplicates are states emitted again, initial rows too. Phantoms are events of no
	// change. Corrupt events have wrong values, and Reordered ones came after a later change to their row.
	Duplicates, Phantoms, Corrupt, Reordered int64
	// These count the wrong rows of a copy that the events keep, and WrongRows lists them. Of a Destination
	// nothing else is known, and only that can have a key Repeated.
	Missing, Stale, Ghost, Repeated int64
	WrongRows                       []WrongRow
	// FirstLoss tells how the first lost change was lost. It is empty if none was.
	FirstLoss string
	// WrongRow tells how one row of the copy came to be wrong. It is empty if the copy is right.
	WrongRow string
	// Faults are the scenario's, in the order in which they took their turns.
	Faults []Fault
	// Refused says that your code lost its slot and returned an error, rather than go on with a hole.
	Refused bool

	scored  *result.Result
	audited *pipeline.Pipeline
}

// CorruptValue is a value that your code emitted, beside the one that the row had.
type CorruptValue struct{ Table, Key, Column, Got, Want string }

// Fault is what became of one of the scenario's faults.
type Fault struct {
	// Kind is such as "kill", and When such as "undelivered".
	Kind, When string
	Struck     bool
	// At is when it began to wait for its moment, and StruckAt when that came, on the run's clock.
	At, StruckAt time.Duration
	// Note says why it did not strike, or how it fell short of its name.
	Note string
}

func resultOf(ctx context.Context, run *saved.Run, audited *pipeline.Pipeline) (_ *Result, err error) {
	if err := explain.AddStories(ctx, run); err != nil {
		return nil, err
	}
	c := run.Result.Captures[0].Score
	if final := run.Result.Captures[0].FinalState; final != nil {
		c = &tally.Score{Replica: *final}
	}
	r := &Result{
		Changes: run.Result.Truth.Changes, Captured: c.Captured, Lost: c.TotalLost(),
		Duplicates: c.Duplicates, Phantoms: c.Phantoms, Corrupt: c.Corrupt, Reordered: c.Reordered,
		Missing: c.Replica.Missing, Stale: c.Replica.Stale, Ghost: c.Replica.Ghost, Repeated: c.Replica.Repeated,
		Verdict: string(run.Result.Verdict().Outcome), InSnapshot: c.InSnapshot, NotOwed: c.NotOwed,
		Refused: run.Result.Refusal != nil, Indistinct: c.Indistinct, scored: run.Result, audited: audited,
	}
	if r.WrongRows, err = wrongRows(ctx, run); err != nil {
		return nil, err
	}
	for _, v := range run.Result.Captures[0].CorruptValues {
		r.CorruptValues = append(r.CorruptValues, CorruptValue{v.Table, v.Key, v.Column, v.Got, v.Want})
	}
	for _, u := range run.Result.Captures[0].Unchecked {
		r.Unchecked = append(r.Unchecked, u.Table+"."+u.Column)
	}
	for _, f := range run.Result.Faults {
		r.Faults = append(r.Faults, Fault{
			Kind: string(f.Kind), When: string(f.When), Struck: f.Struck, Note: f.Note,
			At: time.Duration(f.At), StruckAt: time.Duration(f.StruckAt),
		})
	}
	if w := run.Result.WrongRow; w != nil {
		r.WrongRow = fmt.Sprintf("%s. %s %s", wording.WrongRow(w), w.Story, w.Remedy)
	}
	if audited.HasDestination() {
		return r, nil
	}
	op, err := explain.FirstLoss(ctx, run, 0, change.NoFate)
	if err != nil {
		return nil, err
	}
	if op != nil {
		loss := explain.Loss(run, 0, op)
		r.FirstLoss = fmt.Sprintf("%s: %s %s", loss.Fate, loss.Story, loss.Remedy)
	}
	return r, nil
}

// Expect fails the test, with the verdict and its stories, unless the result meets the rules.
func (r *Result) Expect(t testing.TB, rules string) {
	t.Helper()
	if err := r.Check(rules); err != nil {
		t.Error(err)
	}
}

// Check holds the result against rules such as Lossless or "behind_cursor=0, duplicates<=5".
// They take the measures of a scenario's expect, every fate among them. No rules are met by
// a run that was not tried as its scenario asks, such as one whose fault did not strike.
func (r *Result) Check(rules string) error {
	expect, err := scenario.ParsePipelineRules(r.audited, rules)
	if err != nil {
		return fmt.Errorf("read the rules: %w", err)
	}
	if r.Repeated > 0 && !strings.Contains(rules, "repeated") && strings.Contains(rules, RightCopy) {
		return r.Check(rules + ",repeated=0")
	}
	checked := *r.scored
	checked.Expectations = nil // those of the default promise
	checked.Expect(expect)
	var lines []string
	for _, check := range checked.Expectations {
		if !check.Holds {
			lines = append(lines, fmt.Sprintf("%s is %s, want %s", check.Measure, check.Seen, check.Rule))
		}
	}
	if checked.Verdict().Outcome == result.Unknown {
		return fmt.Errorf("%s: %s", checked.Scenario, wording.Verdict(&checked))
	} else if len(lines) == 0 {
		return nil
	}
	text := fmt.Sprintf("%s: %s\n%s", checked.Scenario, wording.Verdict(&checked), strings.Join(lines, "; "))
	if w := checked.WrongRow; w != nil && !strings.Contains(r.FirstLoss, w.Story) {
		text += "\n" + r.WrongRow
	}
	if r.FirstLoss != "" {
		text += "\nThe first loss is " + r.FirstLoss
	} else if e := checked.Example; e != nil {
		text += fmt.Sprintf("\nA phantom: %s %s", e.Story, e.Remedy)
	}
	return errors.New(text)
}
