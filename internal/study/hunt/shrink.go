package hunt

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
)

// reruns is how often the smallest scenario is audited again. One that fails in all but one of them is steady.
const reruns = 5

// A plan with fewSteps has little left that it could do without.
const fewSteps = 4

// shrinker looks for smaller plans that fail with one cause.
type shrinker struct {
	*Hunt
	cause string
	// A plan is taken if it fails needed times in so many tries. Hasty tries do not wait for a stream to settle.
	needed, tries int
	hasty         bool
	// keepsFault turns down a plan with no fault.
	keepsFault bool
	// seen has the YAML of each plan that has been tried to the end, or is being tried.
	seen sync.Map
}

// shrinkAndReport first gives each smaller plan one try. If what that ends with is not steady, it starts again with
// three: a steady failure must then stay steady, and a rare one gets more chances.
func (h *Hunt) shrinkAndReport(ctx context.Context, found *failure) error {
	cause := h.Known.news(&found.verdict)[0]
	h.tell("Run %d: %s Shrinking %s.", found.number, found.verdict.Why, found.size())
	limited, cancel := context.WithTimeout(ctx, h.ShrinkFor)
	defer cancel()

	// Whoever has raised Settle, or has a destination that must hold still, needs all of it.
	hasty := h.Pipeline.Settle <= pipeline.DefaultSettle && !h.Pipeline.HasDestination()
	s := &shrinker{Hunt: h, cause: cause, needed: 1, tries: 1, hasty: hasty}
	best, err := s.shrink(limited, found)
	cutShort := limited.Err() != nil
	again := s.rerun(ctx, best)
	disproved := again.failed == 0 && best != found
	if err != nil || ctx.Err() != nil || again.steady() || cutShort && !disproved {
		return cmp.Or(err, h.reportFailure(found, best, again, cutShort))
	}

	h.tell("That failed again in %d of %d runs. Shrinking with more care.", again.failed, again.runs)
	s = &shrinker{Hunt: h, cause: cause, needed: 1, tries: 3, hasty: hasty && !disproved}
	if blocked := s.rerun(limited, found.blocked()); blocked.steady() {
		best, again, s.needed, s.keepsFault = blocked.last, blocked, s.tries, true
	} else if first := s.rerun(ctx, found); first.steady() {
		best, again, s.needed = found, first, s.tries
	} else if disproved {
		best, again = found, first
	}
	smaller, err := s.shrink(limited, best)
	if cutShort = limited.Err() != nil; smaller != best {
		best, again = smaller, s.rerun(ctx, smaller)
	}
	return cmp.Or(err, h.reportFailure(found, best, again, cutShort))
}

// blocked has the pipeline's output held throughout, in place of its faults. That makes certain of a race that it
// loses only when it falls behind.
func (f *failure) blocked() *failure {
	return &failure{plan: f.with(func(p *plan) {
		p.Faults = []fault.Fault{{Kind: fault.Block, When: fault.CaughtUp, For: slices.Max(p.times()) + p.period()}}
	})}
}

func (h *Hunt) reportFailure(found, best *failure, again rerun, cutShort bool) error {
	best = new(*cmp.Or(again.last, best))
	best.plan = best.with(func(p *plan) { p.Name = "found" })
	s, err := best.check()
	if err != nil {
		return err
	}
	text, err := s.YAML()
	h.report.Found = best.verdict.Verdict == result.Fail
	h.report.Steps, h.report.Faults = len(best.steps), len(best.Faults)
	h.report.Finding = &result.Finding{
		Cause: best.verdict.Cause, Why: best.verdict.Why, Story: best.verdict.Story, Remedy: best.verdict.Remedy,
		Faults: best.verdict.Faults, Run: best.verdict.Run, Number: found.number, CutShort: cutShort,
		FailedAgain: again.failed, Reruns: again.runs, Scenario: string(text), Kinds: strings.Join(best.telling(), "+"),
	}
	return err
}

func (p *plan) size() string {
	return humanize.Plural(len(p.steps), "step") + " and " + humanize.Plural(len(p.Faults), "fault")
}

// shrink tries every pass's plans, until none fails or ctx ends. It goes on from where it last succeeded.
func (s *shrinker) shrink(ctx context.Context, best *failure) (*failure, error) {
	s.seen.Store(best.key(), true)
	for last := (proposal{}); ; {
		proposals, jobs := propose(best, last), s.Jobs
		if len(best.steps) > fewSteps { // many will fail, and the tries beside the first that does are wasted
			jobs = max(1, jobs/2)
		}
		n, smaller, err := earliest(ctx, jobs, func(n int) bool { return n < len(proposals) },
			func(ctx context.Context, n int) (*failure, error) { return s.try(ctx, proposals[n].plan) })
		if err != nil || smaller == nil {
			return best, err
		}
		if smaller.size() != best.size() {
			s.tell("Down to %s.", smaller.size())
		}
		best, last = smaller, proposals[n]
	}
}

// key is the same for plans that make the same scenario, and empty for one that makes none.
func (p *plan) key() string {
	s, err := p.check()
	if err != nil {
		return ""
	}
	text, _ := s.YAML() // a case is far below the limits of a file
	return string(text)
}

// try returns the plan's failure, if it is one to take.
func (s *shrinker) try(ctx context.Context, p *plan) (f *failure, _ error) {
	key := p.key()
	if _, seen := s.seen.LoadOrStore(key, true); seen || s.keepsFault && len(p.Faults) == 0 {
		return nil, nil
	}
	for failed, left := 0, s.tries; failed+left >= s.needed; left-- {
		if failed == s.needed {
			return f, nil
		}
		next, err := s.fails(ctx, p, s.hasty)
		if err != nil || ctx.Err() != nil {
			s.seen.Delete(key)
			return nil, err
		} else if next != nil {
			f = next
			failed++
		}
	}
	return nil, nil
}

// fails audits the plan once, and returns its failure if that has the cause.
func (s *shrinker) fails(ctx context.Context, p *plan, hasty bool) (*failure, error) {
	checked, err := p.check()
	if err != nil || s.Known.covers(p) { // a plan that cannot run does not fail
		return nil, nil
	}
	if hasty {
		checked.Pipeline = new(*checked.Pipeline)
		checked.Pipeline.Settle = 0
	}
	a := s.audit(ctx, checked)
	if a.fatal() != nil || !a.troubled() || !slices.Contains(s.Known.news(&a.verdict), s.cause) {
		a.discard()
		return nil, a.fatal()
	}
	return s.failureOf(p, a, 0), nil
}

// rerun is how a plan fared in ordinary audits. Last is one of their failures.
type rerun struct {
	runs, failed int
	last         *failure
}

func (r rerun) steady() bool { return r.failed >= reruns-1 }

func (s *shrinker) rerun(ctx context.Context, f *failure) (r rerun) {
	var mu sync.Mutex
	_, _, err := earliest(ctx, s.Jobs, func(n int) bool { return n < reruns },
		func(ctx context.Context, _ int) (*failure, error) {
			again, err := s.fails(ctx, f.plan, false)
			mu.Lock()
			defer mu.Unlock()
			if again != nil {
				r.failed, r.last = r.failed+1, again
			}
			if again != nil || ctx.Err() == nil {
				r.runs++
			}
			return nil, err
		})
	s.leftBehind = cmp.Or(s.leftBehind, err)
	return r
}
