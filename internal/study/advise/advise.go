// Package advise finds what a workload needs of a poller, and recommends one way to capture it.
//
// A first replay gives the operation log, from which the least lookback and the
// least delay follow. They hold wherever the polls fall, since a real poller's
// ticks have no relation to a recording's clock. A second replay proves each,
// with extra polls at the worst moments, and measures the other choices.
//
// Blind spot: it knows only the writes that it is given. The margin is a
// judgement, and no lookback covers a longer transaction than was foreseen.
package advise

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
)

// Options say what to advise on.
type Options struct {
	Every time.Duration
	Goal  pipeline.Promise
	// Watch, if set, is told of each replay's progress.
	Watch func(experiment.Progress)
}

type study struct {
	Options
	server *pg.Server
	writes scenario.Scenario
	advice result.Advice
	needs  needs
	// rows is the size of the replayed tables.
	rows int
}

// Run advises on the writes of s. Its captures, faults and settings take no part.
func Run(ctx context.Context, server *pg.Server, s *scenario.Scenario, o Options) (*result.Advice, error) {
	st := &study{Options: o, server: server, writes: *s}
	w := &st.writes
	w.Live, w.SelectOnly, w.SnapshotUntil, w.Log = false, false, 0, scenario.Log{}
	w.Faults, w.Expect, w.Settings = nil, nil, nil

	first, err := st.replay(ctx, st.readWorkload, st.poller(result.PlainChoice),
		capture.Settings{Name: result.TriggerChoice, Method: change.MethodTrigger, Every: o.Every},
		capture.Settings{Name: result.LogChoice, Method: change.MethodWAL, Confirm: change.ConfirmWithData})
	if err != nil {
		return nil, err
	}
	if why := first[0].Unavailable; why != "" {
		return nil, &input.Error{Cause: "advise: " + humanize.Text(why), Try: "stamp_column in the scenario"}
	}

	a, lookback, delay := &st.advice, st.needs.lookback, st.needs.delay
	a.Lookback, a.ProposedLookback = st.needs.settings(lookback)
	a.Delay, a.ProposedDelay = st.needs.settings(delay)
	proofs := slices.Concat(st.proofs(result.LookbackChoice, lookback), st.proofs(result.DelayChoice, delay))
	choices := st.choices()
	second, err := st.replay(ctx, func(*saved.Draft) {}, append(proofs, st.affordable(choices)...)...)
	if err != nil {
		return nil, err
	}
	a.Proofs, second = second[:len(proofs)], second[len(proofs):]
	if err := checkProofs(a.Proofs); err != nil {
		return nil, err
	}

	st.addChoice(first[0])
	for _, c := range choices {
		if why := st.tooCostly(c); why != "" {
			st.addChoice(result.Capture{Name: c.Name, Settings: c, Unavailable: why})
		} else {
			st.addChoice(second[0])
			second = second[1:]
		}
	}
	st.addChoice(first[1])
	st.addChoice(first[2])
	a.Recommendation = cmp.Or(a.Best(result.LookbackChoice, result.DelayChoice, result.LogChoice), a.WithoutLog())
	return a, nil
}

func (st *study) replay(
	ctx context.Context, visit func(*saved.Draft), captures ...capture.Settings,
) ([]result.Capture, error) {
	s := st.writes
	s.Captures = captures
	return experiment.RunTemporary(ctx, st.server, &s, experiment.Options{Watch: st.Watch},
		func(draft *saved.Draft) ([]result.Capture, error) {
			visit(draft)
			return draft.Result.Captures, nil
		})
}

// readWorkload takes from the operation log all that does not depend on where polls fall.
func (st *study) readWorkload(draft *saved.Draft) {
	res, truth, w := draft.Result, draft.Truth, &st.writes
	start, floor := w.FirstCursor(capture.Settings{}), w.FirstCursor(capture.Settings{Delay: input.MaxTime})
	for _, states := range statesByTable(truth, draft.Zero) {
		st.needs.add(states, start, floor)
	}
	st.rows = max(len(truth.Initial), len(truth.Final))
	st.advice = result.Advice{
		Format: result.AdviceFormat, Scenario: res.Scenario, Postgres: res.Postgres, Goal: st.Goal,
		Every: change.Seconds(st.Every), Workload: res.Workload, Truth: res.Truth,
		LateCommits: st.needs.lateCommits, LatestCommit: change.Seconds(st.needs.latest),
	}
	beyond := &st.advice.Unmendable
	if plain := res.Captures[0]; plain.Score != nil {
		beyond.Overwritten = plain.Lost[change.Overwritten]
	}
	// A recording takes a row's first update to have kept its stamp, if that is from before the start. But on a busy
	// table some transactions are open at any moment, and those look the same.
	usualLength := min(2*st.needs.latest, w.Duration/10)
	for op := range truth.Changes {
		switch stamp := op.UpdatedAt.Sub(draft.Zero); {
		case op.Removes():
			beyond.Deletes++
		case op.Unstamped && floor < stamp && stamp < 0 && op.Ended-stamp <= usualLength:
			st.advice.OpenAtStart++
		case op.Unstamped:
			beyond.Unstamped++
		}
		if op.Did == change.Rekey {
			beyond.KeyChanges++
		}
	}
}
