// Package hunt searches random scenarios for one that a pipeline fails, and shrinks that to a few lines.
//
// It only makes scenarios and reads their results. Its caller runs each as it would any audit, on a server of its
// own, so a failure that it reports is one that lab audit has seen. It switches kinds of step and fault on and off at
// random, which is swarm testing, and shrinks by delta debugging.
//
// Its blind spots are those of the scripted clock: load, hours, and the pipeline's own timeouts.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
)

// The defaults of a Hunt's callers.
const (
	DefaultFor       = time.Minute
	DefaultShrinkFor = 5 * time.Minute
)

// Hunt is a search for a failure of its generator's pipeline.
type Hunt struct {
	Generator
	// Audit is as a scorecard.Entrant's. The hunt removes the folder of a run that shows nothing.
	Audit func(context.Context, *scenario.Scenario) (r *result.Result, folder string, err error)
	// Jobs is how many runs go at once.
	Jobs int
	// No run begins after For, or once there have been Runs. Either may be zero, for no limit.
	For  time.Duration
	Runs int
	// ShrinkFor is how long it may take to shrink a failure.
	ShrinkFor time.Duration
	// Progress is told a line now and then, one at a time.
	Progress func(line string)

	mu      sync.Mutex
	report  result.Hunt
	covered counts
	// scoreless is the earliest run that had no score, twice.
	scoreless *failure
	toldAt    time.Time
	// leftBehind is the error of the first rerun that could not clean up.
	leftBehind error
}

// failure is a plan that the pipeline failed, or got no score in.
type failure struct {
	*plan
	given   *scenario.Scenario
	verdict result.Trial
	// number is that of the run that it was found in, and row the one that its story is about.
	number int
	row    int64
}

const progressEvery = 5 * time.Second

// Run searches, and shrinks what it finds. If ctx ends, the report has what there is so far. An error means that the
// pipeline cannot get through even one plain write, or that the lab could not clean up.
func (h *Hunt) Run(ctx context.Context) (*result.Hunt, error) {
	began := time.Now()
	h.covered, h.toldAt = counts{}, began
	h.report = result.Hunt{
		Pipeline: h.Pipeline.Settings().Name, Version: h.Pipeline.Version, Seed: h.Seed, Accepted: h.Known.names(),
	}
	more := func(n int) bool {
		return (h.For == 0 || time.Since(began) < h.For || n < 2) && (h.Runs == 0 || n < h.Runs)
	}
	_, found, err := earliest(ctx, h.Jobs, more, h.search)
	if err != nil {
		return nil, err
	}
	h.report.Seconds, h.report.Interrupted = time.Since(began).Round(time.Millisecond).Seconds(), ctx.Err() != nil
	h.reportCoverage()
	if found = cmp.Or(found, h.scoreless); found != nil {
		err = h.shrinkAndReport(ctx, found)
	}
	return &h.report, cmp.Or(err, h.leftBehind)
}

// search makes run n. One with no score is made again, as a busy machine may be to blame, and does not end the search.
func (h *Hunt) search(ctx context.Context, n int) (*failure, error) {
	p, cases := h.plan(n)
	s, err := p.check()
	if err != nil {
		return nil, err
	}
	a, retried := h.audit(ctx, s), 0
	if a.err != nil && a.verdict.Scoreless() && n > 0 {
		h.tell("Run %d had no score, and is made again. %s", n, a.verdict.Why)
		a.discard()
		a, retried = h.audit(ctx, s), 1
	}
	if n == 0 && a.err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%s cannot get through one plain write: %w", h.report.Pipeline, a.err)
	} else if ctx.Err() != nil && a.result == nil || a.fatal() != nil {
		a.discard()
		return nil, a.fatal()
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.report.Retried += retried
	if h.count(p, cases, a); time.Since(h.toldAt) > progressEvery {
		h.toldAt = time.Now()
		h.Progress(fmt.Sprintf("%s in %s so far.",
			humanize.Plural(h.report.Cases, "case"), humanize.Plural(h.report.Runs, "run")))
	}
	f := h.failureOf(p, a, n)
	switch {
	case !a.troubled():
	case len(h.Known.news(&a.verdict)) == 0:
		h.report.AcceptedRuns++
	case a.result != nil:
		return f, nil
	case h.scoreless == nil || n < h.scoreless.number:
		h.scoreless = f
		return nil, nil
	}
	a.discard()
	return nil, nil
}

func (h *Hunt) tell(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Progress(fmt.Sprintf(format, args...))
}

// audited is the outcome of one run: a result, or the error that kept it from one.
type audited struct {
	result  *result.Result
	err     error
	verdict result.Trial
}

func (h *Hunt) audit(ctx context.Context, s *scenario.Scenario) (a audited) {
	s.Pipeline = new(*s.Pipeline) // a run gives it a log of its own
	var folder string
	if a.result, folder, a.err = h.Audit(ctx, s); ctx.Err() == nil || a.err == nil {
		a.verdict = scorecard.Judge(a.result, a.err)
	}
	a.verdict.Run = folder
	return a
}

// troubled reports whether the pipeline failed, or had no score. A scenario that the tables refuse is not its fault.
func (a audited) troubled() bool {
	_, refused := errors.AsType[*input.Error](a.err)
	return a.verdict.Verdict == result.Fail || a.err != nil && a.verdict.Scoreless() && !refused
}

func (a audited) fatal() error {
	if errors.Is(a.err, pg.ErrLeftBehind) {
		return a.err
	}
	return nil
}

func (a audited) discard() {
	if a.verdict.Run != "" {
		_ = os.RemoveAll(a.verdict.Run) // what stays is only clutter
	}
}

func (h *Hunt) failureOf(p *plan, a audited, number int) *failure {
	f := &failure{plan: p, given: &h.Given, verdict: a.verdict, number: number}
	switch r := a.result; {
	case r == nil:
	case r.Example != nil && r.Example.Story == a.verdict.Story:
		f.row = r.Example.ID
	case r.WrongRow != nil:
		f.row = r.WrongRow.ID
	}
	return f
}

// count adds what a run has really tried: only faults that struck, and only in a run that could be judged.
func (h *Hunt) count(p *plan, cases int, a audited) {
	r := a.result
	if h.report.Runs++; r == nil || a.verdict.Cause == result.NotJudged {
		h.report.Unjudged++
		return
	}
	tried := p.with(func(p *plan) {
		p.Faults = nil
		for _, f := range r.Faults {
			if f.Struck {
				p.Faults = append(p.Faults, fault.Fault{Kind: f.Kind, When: f.When, At: time.Duration(f.StruckAt)})
			}
		}
		if r.Snapshot != result.HeldSnapshot {
			p.SnapshotUntil = 0
		}
	})
	for kind, n := range tried.kinds() {
		h.covered[kind] += n
	}
	h.report.Postgres = r.Postgres
	h.report.Cases += cases
	h.report.Changes += r.Truth.Changes
	h.report.Steps += len(tried.steps)
	h.report.Faults += len(tried.Faults)
	h.report.Unstruck += len(r.Unstruck())
}

func (h *Hunt) reportCoverage() {
	add := func(group string, kinds []string) {
		for _, kind := range kinds {
			covered := result.Covered{Group: group, Kind: kind, Count: h.covered[kind]}
			h.report.Covered = append(h.report.Covered, covered)
		}
	}
	add("steps", stepKinds)
	add("faults", faultKinds)
	add("moments", momentKinds)
	add("tables", slices.Concat(settingKinds, schemaKinds))
}
