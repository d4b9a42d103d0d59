package serve

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/matrix"
)

// chosen returns the scenario that the page runs for a choice from its two menus.
func chosen(t *testing.T, name, strategy string) *scenario.Scenario {
	t.Helper()
	return accepted(t, "scenario="+name+"&strategy="+strategy).scenario
}

func measure(t *testing.T, server *pg.Server, s *scenario.Scenario) *result.Result {
	t.Helper()
	res, err := experiment.RunTemporary(t.Context(), server, s, experiment.Options{},
		func(run *saved.Draft) (*result.Result, error) { return run.Result, nil })
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// outcome is the part of a capture's result that is the same in every run.
func outcome(c result.Capture) []any {
	return []any{c.Settings, c.Captured, c.Lost, c.Replica, c.Duplicates, c.Phantoms}
}

// The server is the test's own, as another test's transaction would make xmin repeat.
func TestThePageAgreesWithEveryCellOfTheMatrix(t *testing.T) {
	t.Parallel()
	server := pgtest.Own(t, pg.Options{})
	m, err := matrix.Measure(t.Context(), server, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, hazard := range m.Hazards {
		// Choices that differ only in their captures share a run, which makes 30 of 165.
		shared := map[string]*scenario.Scenario{}
		cells := map[string]result.Cell{}
		for _, cell := range hazard.Cells {
			s, name := chosen(t, hazard.Name, cell.Name), cell.Name+"-1m"
			capture := s.Captures[slices.IndexFunc(s.Captures, func(c capture.Settings) bool { return c.Name == name })]
			s.About, s.Captures, s.Expect = "", nil, nil
			writes, err := s.YAML()
			if err != nil {
				t.Fatal(err)
			}
			if shared[string(writes)] == nil {
				shared[string(writes)] = s
			}
			s = shared[string(writes)]
			s.Captures, cells[name] = append(s.Captures, capture), cell
		}
		for _, s := range shared {
			for _, c := range measure(t, server, s).Captures {
				if diff := cmp.Diff(outcome(cells[c.Name].Capture), outcome(c)); diff != "" {
					t.Errorf("%s, %s (-matrix +page):\n%s", hazard.Name, c.Name, diff)
				}
			}
		}
	}
}

func TestAStrategyMeetsTheScenariosOutagesAndCrashes(t *testing.T) {
	server := pgtest.Own(t, pg.Options{})
	res := measure(t, server, chosen(t, "retention", "timestamp"))
	var names []string
	for _, c := range res.Captures {
		names = append(names, c.Name)
		gone := c.Lost[change.LogGone] > 0
		if len(c.Settings.Outages) != 1 || gone != (c.Name == "wal-long-outage-1m") {
			t.Errorf("%s has the outages %v, and lost %v", c.Name, c.Settings.Outages, c.Lost)
		}
	}
	want := "timestamp-short-outage-1m timestamp-long-outage-1m wal-short-outage-1m wal-long-outage-1m"
	if strings.Join(names, " ") != want {
		t.Errorf("the captures are %v", names)
	}

	s := chosen(t, "consumer-crash", "wal")
	for _, strategy := range strategies {
		if !strategy.SoftDeletes && strategy.Name != "wal" {
			s.Captures = append(s.Captures, chosen(t, "consumer-crash", strategy.Name).Captures[0])
		}
	}
	for _, c := range measure(t, server, s).Captures {
		seesUpdates := c.Settings.Cursor != "id"
		if len(c.Settings.Crashes) != 2 || c.Replica.Right() != seesUpdates {
			t.Errorf("%s has the crashes %v, and the copy %+v", c.Name, c.Settings.Crashes, c.Replica)
		}
	}
}

func TestEachMistakeShowsInTheFaultThatTheMenuSuggests(t *testing.T) {
	for _, m := range mistakes {
		res := measure(t, pgtest.Disposable(t), accepted(t, "scenario="+m.CaughtBy+"&mistake="+m.Name).scenario)
		careless, careful := res.Captures[res.Index("careless")], res.Captures[res.Index("careful")]
		if careless.Replica.Right() || !careful.Replica.Right() || careful.TotalLost() > 0 {
			t.Errorf("%s: the careless one has %+v, and the careful one %+v", m.Name, careless.Score, careful.Score)
		}
	}
}
