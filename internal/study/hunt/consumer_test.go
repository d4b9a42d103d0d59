//go:build unix

package hunt_test

import (
	"context"
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline/consumertest"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/hunt"
	"github.com/cdclab/cdclab/internal/study/scorecard"
	"github.com/cdclab/cdclab/internal/study/studytest"
)

var (
	every = flag.Bool("every", false, "hunt every planted bug, and every sound variant")
	seed  = flag.Uint64("seed", 1, "the hunts' seed")
	runs  = flag.Int("runs", 4, "how many runs a sound consumer gets")
)

func huntFor(t *testing.T, name string) *hunt.Hunt {
	t.Helper()
	p, err := consumertest.Pipeline(name)
	if err != nil {
		t.Fatal(err)
	}
	return &hunt.Hunt{
		Generator: hunt.Generator{Seed: *seed, Pipeline: &p}, Audit: studytest.Auditor(t),
		Jobs: scorecard.DefaultJobs(), Runs: 500, ShrinkFor: hunt.DefaultShrinkFor,
		Progress: func(line string) { t.Log(line) },
	}
}

func run(t *testing.T, ctx context.Context, h *hunt.Hunt) *result.Hunt {
	t.Helper()
	report, err := h.Run(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// wantFails audits what a hunt has saved.
func wantFails(t *testing.T, h *hunt.Hunt, found *result.Finding) {
	t.Helper()
	s, err := scenario.Parse("found.yaml", []byte(found.Scenario), scenario.Overrides{Pipeline: h.Pipeline})
	if err != nil {
		t.Fatal(err)
	}
	if r, _, err := h.Audit(t.Context(), s); err != nil || r.Holds() {
		t.Errorf("the audit did not fail (%v):\n%s", err, found.Scenario)
	}
}

func TestPlantedBugsAreFoundAndShrunk(t *testing.T) {
	for _, bug := range consumertest.AllBugs {
		if !*every && bug.Name != "confirm-on-receipt" {
			continue
		}
		t.Run(bug.Name, func(t *testing.T) {
			h, began := huntFor(t, bug.Name), time.Now()
			report := run(t, t.Context(), h)
			if !report.Found {
				t.Fatalf("not found in %d runs: %+v", report.Runs, report.Finding)
			}
			f := report.Finding
			t.Logf("%s: %s in run %d and %.1f s, shrunk to %d steps and %d faults in %.1f s, again in %d of %d:\n%s",
				bug.Name, f.Cause, f.Number, report.Seconds, report.Steps, report.Faults,
				time.Since(began).Seconds()-report.Seconds, f.FailedAgain, f.Reruns, f.Scenario)
			if report.Steps > 8 || report.Faults > 2 {
				t.Error("want at most 8 steps and 2 faults")
			}
			if !*every || f.FailedAgain == f.Reruns { // some bugs show first where the server's timing decides
				wantFails(t, h, f)
			}
		})
	}
}

func TestNothingIsFoundInASoundConsumer(t *testing.T) {
	variants := []string{"snapshot"} // every kind applies to it
	if *every {
		variants = slices.Sorted(maps.Keys(consumertest.Sound))
	}
	for _, name := range slices.DeleteFunc(variants, func(name string) bool { return name == "failover" }) {
		t.Run(name, func(t *testing.T) {
			h := huntFor(t, name)
			h.Runs = *runs
			report := run(t, t.Context(), h)
			if report.Outcome() != result.Pass || report.Runs != *runs || report.Unjudged > 0 || report.Faults == 0 {
				t.Errorf("got %+v\n%+v", report, report.Finding)
			}
		})
	}
}

func TestARerunThatCannotCleanUpIsReported(t *testing.T) {
	h := huntFor(t, "resume-from-now")
	var searched atomic.Bool
	h.ShrinkFor, h.Progress = 0, func(line string) {
		if strings.Contains(line, "Shrinking") {
			searched.Store(true)
		}
	}
	audit := h.Audit
	h.Audit = func(ctx context.Context, s *scenario.Scenario) (*result.Result, string, error) {
		r, folder, err := audit(ctx, s)
		if searched.Load() && ctx.Err() == nil {
			return nil, folder, pg.ErrLeftBehind
		}
		return r, folder, err
	}
	if _, err := h.Run(t.Context()); !errors.Is(err, pg.ErrLeftBehind) {
		t.Errorf("got %v, want %v", err, pg.ErrLeftBehind)
	}
}

func TestAnInterruptedHuntKeepsItsSmallestFailure(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	h := huntFor(t, "resume-from-now")
	h.Jobs, h.Progress = 2, func(line string) {
		if strings.HasPrefix(line, "Down to") {
			interrupt()
		}
	}
	report := run(t, ctx, h)
	if !report.Found || !report.Finding.CutShort || report.Finding.Reruns != 0 {
		t.Fatalf("got %+v\n%+v", report, report.Finding)
	}
	wantFails(t, h, report.Finding)
}
