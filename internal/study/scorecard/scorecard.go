// Package scorecard puts pipelines through every trial, and gives each trial a verdict.
//
// A trial is an ordinary built-in scenario. This package chooses the scenarios and reads their results: its
// caller runs each, as it would an audit. What could not be tried or judged is never a pass.
package scorecard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
)

// Entrant is a pipeline that takes the trials.
type Entrant struct {
	Pipeline *pipeline.Pipeline
	// Audit runs a trial's scenario, and returns its result and the folder that it is saved in. With an error the
	// folder has the pipeline's log. There need be no folder.
	Audit func(context.Context, *scenario.Scenario) (r *result.Result, folder string, err error)
	// Command, if set, returns the command that repeats a trial.
	Command func(trial string) string
	// Accepted are its known failures.
	Accepted []Trial
	// Jobs is how many of its trials may run at once.
	Jobs int

	// runs says that it has been seen to get through a trial, on that version of postgres.
	mu       sync.Mutex
	runs     bool
	postgres string
}

// DefaultJobs is well above the number of cores, as a trial mostly waits for the pipeline to settle.
func DefaultJobs() int { return min(4*runtime.GOMAXPROCS(0), 16) }

// Run puts each entrant through the trials, and tells done of each verdict, one at a time. Every entrant first takes
// one trial alone, so that one that cannot run at all is a quick error.
func Run(
	ctx context.Context, entrants []*Entrant, trials []Trial, done func(*Entrant, result.Trial),
) (*result.Scorecard, error) {
	verdicts, next := make([][]result.Trial, len(entrants)), make([]int, len(entrants))
	var telling sync.Mutex
	try := func(ctx context.Context, entrant, trial int) (err error) {
		if verdicts[entrant][trial], err = entrants[entrant].Try(ctx, trials[trial]); err == nil {
			telling.Lock()
			defer telling.Unlock()
			done(entrants[entrant], verdicts[entrant][trial])
		}
		return err
	}
	for i, e := range entrants {
		verdicts[i] = make([]result.Trial, len(trials))
		for ; next[i] < len(trials) && !e.runs; next[i]++ {
			if err := try(ctx, i, next[i]); err != nil {
				return nil, err
			}
		}
	}

	card := &result.Scorecard{}
	for i, e := range entrants {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(max(e.Jobs, 1))
		for trial := next[i]; trial < len(trials); trial++ {
			group.Go(func() error { return try(ctx, i, trial) })
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		card.Pipelines = append(card.Pipelines, e.scored(verdicts[i]))
	}
	return card, nil
}

func (e *Entrant) scored(trials []result.Trial) result.ScoredPipeline {
	p := e.Pipeline
	promise := cmp.Or(p.Promises, pipeline.EveryChange)
	if p.HasDestination() {
		promise = pipeline.RightCopy
	}
	return result.ScoredPipeline{
		Name: p.Settings().Name, Version: p.Version, Postgres: e.postgres, Promises: string(promise), Trials: trials,
	}
}

// Try gives one trial's verdict. Its error means that no other trial is worth trying: the pipeline cannot get through
// even the plainest, or ctx has ended, or the lab could not clean up.
func (e *Entrant) Try(ctx context.Context, t Trial) (result.Trial, error) {
	verdict := t.Trial
	verdict.Accepted = among(e.Accepted, t.Name)
	switch p := e.Pipeline; {
	case t.needsSnapshot && !p.Copies():
		return notApplicable(verdict, result.NoSnapshot), nil
	case t.needsAnyTable && !p.AnyTable:
		return notApplicable(verdict, result.NoAnyTable), nil
	}

	r, folder, err := e.audit(ctx, t.Name)
	if ctx.Err() != nil || errors.Is(err, pg.ErrLeftBehind) {
		return verdict, cmp.Or(err, ctx.Err())
	}
	if verdict.Run = folder; e.Command != nil {
		verdict.Command = e.Command(t.Name)
	}
	if err == nil {
		return judge(verdict, r), nil
	}
	return judgeError(verdict, err), e.checkRuns(ctx, t, err)
}

func (e *Entrant) audit(ctx context.Context, trial string) (r *result.Result, folder string, err error) {
	s, err := scenario.LoadBuiltin(trial, scenario.Overrides{Pipeline: new(*e.Pipeline)})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, "", err
	}
	if r, folder, err = e.Audit(ctx, s); err == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.runs, e.postgres = true, r.Postgres
	}
	return r, folder, err
}

// checkRuns tells whether a trial's error is the trial's doing, by the plainest trial as a control.
func (e *Entrant) checkRuns(ctx context.Context, failed Trial, err error) error {
	e.mu.Lock()
	runs := e.runs
	e.mu.Unlock()
	if runs {
		return nil
	}
	if control := Trials()[0].Name; failed.Name != control {
		_, _, err = e.audit(ctx, control)
	}
	if err != nil {
		return fmt.Errorf("%s cannot get through the plainest trial: %w", e.Pipeline.Settings().Name, err)
	}
	return nil
}
