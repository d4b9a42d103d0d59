package labtest

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/hunt"
	"github.com/cdclab/cdclab/internal/view/textview"
)

// Search says how to Hunt. The zero value searches for a minute, one run at a time.
type Search struct {
	// The same Seed gives the same cases.
	Seed uint64
	// No run begins after For, or once there have been Runs. Give only Runs for a test that is the same on any machine.
	For  time.Duration
	Runs int
	// ShrinkFor is how long it may take to shrink a failure; five minutes by default.
	ShrinkFor time.Duration
	// Accept names the failures to go on past, as lab hunt --accept does: "truncate", "kill+undelivered", a cause.
	Accept []string
	// AnyTable and Jobs are as in Trials.
	AnyTable bool
	Jobs     int
}

// Hunt runs the code of a Lab in random scenarios, as lab hunt does. If your code breaks its promise or gets no score
// in one, the test fails with the smallest such scenario, which is fit for Lab.Inline. Otherwise it logs what was
// covered. The Lab names no scenario, and may have a Schema. Faults that stop the server need a Lab with no Server.
func Hunt(t testing.TB, lab Lab, search Search) {
	t.Helper()
	spares := new(pg.Spares)
	defer spares.Close()
	h, err := search.hunt(lab, spares)
	if err != nil {
		t.Fatal("labtest: ", err)
	}
	h.Progress = func(line string) { t.Log(line) }
	report, err := h.Run(t.Context())
	if err != nil {
		t.Fatal("labtest: ", err)
	}
	var text strings.Builder
	_ = textview.WriteHunt(&text, textview.Terminal, report) // a Builder takes all
	if report.Outcome() == result.Pass {
		t.Log(text.String())
	} else {
		t.Error(text.String())
	}
}

func (search Search) hunt(lab Lab, spares *pg.Spares) (*hunt.Hunt, error) {
	if lab.Scenario+lab.Inline != "" {
		return nil, errors.New("a hunt makes its own scenarios, so its Lab names none")
	} else if search.For < 0 || search.Runs < 0 || search.ShrinkFor < 0 {
		return nil, errors.New("a Search's For, Runs and ShrinkFor cannot be negative")
	}
	s, err := lab.load(new(caller).call) // only to check the Lab, and to learn its claims and tables
	if err != nil {
		return nil, err
	}
	s.Pipeline.AnyTable = search.AnyTable || s.HasSchema()
	h := &hunt.Hunt{
		Generator: hunt.Generator{
			Seed: search.Seed, Pipeline: s.Pipeline, Given: hunt.TablesOf(s),
			Guest: lab.Server.DSN != "", Disposable: lab.Server.Disposable,
		},
		Jobs: lab.jobs(s, search.Jobs), For: search.For, Runs: search.Runs,
		ShrinkFor: cmp.Or(search.ShrinkFor, hunt.DefaultShrinkFor),
	}
	if h.For == 0 && h.Runs == 0 {
		h.For = hunt.DefaultFor
	}
	h.Audit = func(ctx context.Context, s *scenario.Scenario) (*result.Result, string, error) {
		text, err := s.YAML()
		if err != nil {
			return nil, "", err
		}
		lab := lab
		lab.Inline = string(text)
		return lab.audit(ctx, spares)
	}
	for _, name := range search.Accept {
		if err := h.Known.Accept(name); err != nil {
			return nil, err
		}
	}
	return h, nil
}
