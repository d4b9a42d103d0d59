package workshop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
	"github.com/cdclab/cdclab/internal/study/workshop/starconsumer"
	content "github.com/cdclab/cdclab/workshop"
)

// settle can be short, as a consumer here has one thread and no timer.
const settle = 20 * time.Millisecond

const worstCaseGroup = "Worst cases"

func (e *Exercise) readConsumer(file, text string) (_ *Attempt, err error) {
	a := &Attempt{Exercise: e, file: file}
	if a.consumer, err = starconsumer.Compile(file, plainSpaces(text)); errors.Is(err, starconsumer.ErrEmpty) {
		err = a.errorf(0, a.tryReset(), "%v", err)
	}
	return a, err
}

// checkConsumer tries the exercise's few trials first, so that most checks are quick. All take turns on the one server.
func (a *Attempt) checkConsumer(ctx context.Context, server *pg.Server, progress io.Writer) (*Outcome, error) {
	if err := requireSlots(ctx, server); err != nil {
		return nil, err
	}
	entrant := a.entrant(server)
	score := func(trials []scorecard.Trial) (*result.Scorecard, error) {
		return scorecard.Run(ctx, []*scorecard.Entrant{entrant}, trials, func(*scorecard.Entrant, result.Trial) {})
	}
	card, err := score(must(scorecard.Select(a.Exercise.Trials)))
	if then := must(scorecard.Select(a.Exercise.Then)); err == nil && card.Outcome() == result.Pass && then != nil {
		fmt.Fprintf(progress, "The first trials are green. Now all %d, which can take a minute or two.\n", len(then))
		card, err = score(then)
	}
	if err != nil {
		return nil, a.blame(ctx, server, err)
	}

	outcome := &Outcome{Scorecard: card}
	for _, file := range a.Exercise.worstCaseFiles() {
		if !outcome.Passed() {
			break
		} else if err := outcome.addWorstCase(ctx, entrant, file); err != nil {
			return nil, err
		}
	}
	for i := range card.Pipelines[0].Trials {
		card.Pipelines[0].Trials[i].Remedy = "" // that is the exercise
	}
	if outcome.Passed() && !a.consumer.HasConfirmed() {
		outcome.Note = "Nothing is lost, but your consumer never confirms what it has stored. " +
			"PostgreSQL would keep the log for it until the disk was full."
	}
	return outcome, nil
}

// addWorstCase runs one as another trial of the scorecard.
func (o *Outcome) addWorstCase(ctx context.Context, entrant *scorecard.Entrant, file string) error {
	load := func(p *pipeline.Pipeline) *scenario.Scenario {
		return must(scenario.Parse(file, must(content.Files.ReadFile(file)), scenario.Overrides{Pipeline: p}))
	}
	r, _, err := entrant.Audit(ctx, load(new(*entrant.Pipeline)))
	if ctx.Err() != nil || errors.Is(err, pg.ErrLeftBehind) {
		return cmp.Or(err, ctx.Err())
	}
	trial, s := scorecard.Judge(r, err), load(nil) // a scenario with a pipeline has no About
	if trial.Name, trial.Group = s.Name, worstCaseGroup; trial.Troubled() {
		o.WorstCase = s.About
	}
	o.Scorecard.Pipelines[0].Trials = append(o.Scorecard.Pipelines[0].Trials, trial)
	return nil
}

func (a *Attempt) entrant(server *pg.Server) *scorecard.Entrant {
	return &scorecard.Entrant{
		Pipeline: &pipeline.Pipeline{
			Name: "consumer", Func: a.consumer.Run, Snapshot: true, AnyTable: true,
			Timeout: checkTimeout, Settle: settle,
		},
		Command: func(trial string) string { return "lab list " + trial },
		Audit: func(ctx context.Context, s *scenario.Scenario) (*result.Result, string, error) {
			r, err := scorecard.Audit(ctx, server, s)
			return r, "", err
		},
	}
}

// requireSlots refuses a server on which no consumer could pass.
func requireSlots(ctx context.Context, server *pg.Server) error {
	if err := server.RequireDisposable("make a permanent replication slot for your consumer"); err != nil {
		return err
	}
	conn, err := server.Connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }() // it has only read
	err = replication.Check(ctx, conn)
	if refusal, ok := errors.AsType[*change.UnavailableError](err); ok {
		return unavailable(refusal.Reason)
	}
	return err
}

// blame gives the error of a consumer that cannot get through the plainest trial to the learner, if the server is well.
func (a *Attempt) blame(ctx context.Context, server *pg.Server, err error) error {
	if errors.Is(err, pg.ErrLeftBehind) || requireSlots(ctx, server) != nil {
		return err
	} else if located, ok := errors.AsType[*input.Error](err); ok {
		return located
	}
	return a.errorf(0, "a loop over stream() that gives the sink every change", "%v", err)
}
