package experiment_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/internal/study/hunt"
	"github.com/cdclab/cdclab/tables"
)

// The hunt's scripts run on the real server under every strategy, and give the model's counts.
func TestRandomScriptsAgreeWithTheModel(t *testing.T) {
	server := pgtest.Disposable(t)
	rapid.Check(t, func(t *rapid.T) {
		g := newGame(t)
		s := g.scenario
		g.play(s.Script().Steps)
		res := run(t, server, s).Result

		got := []int{int(res.Truth.Changes), int(res.Truth.NoOps), int(res.Truth.RolledBack)}
		var changes, noOps, rolledBack int
		for _, m := range g.tables {
			changes, noOps, rolledBack = changes+m.changes, noOps+m.noOps, rolledBack+m.rolledBack
		}
		if diff := cmp.Diff([]int{changes, noOps, rolledBack}, got); diff != "" {
			t.Fatalf("changes, no-ops and rollbacks (-model +lab):\n%s", diff)
		}
		for i, c := range res.Captures {
			got, want := countsOf(&c), g.counts(i)
			// These repeat by design, which is not modelled. To a diff, a new column changes every row.
			if c.Name == "xmin" || c.Name == "repeater" || c.Name == "diff" && s.HasSchema() && s.HasSQL() {
				delete(got, "duplicates")
				delete(want, "duplicates")
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("%s (-model +lab):\n%s", c.Name, diff)
			}
		}
	})
}

// While it keeps its slot, the log consumer loses nothing, whatever the writes, the tables and the faults.
func TestTheLogLosesNothingInRandomScenarios(t *testing.T) {
	server := pgtest.Own(t, pg.Options{})
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t, hunt.Generator{}, "drop_slot", "failover", "many_rows", "large_transaction")
		res := run(t, server, withCaptures(t, s, "captures: [{name: log, method: wal}]")).Result
		if got := res.Verdict().Ranking[0]; got.Lost+got.BadEvents()+got.WrongRows() > 0 {
			t.Fatalf("got %+v", got)
		}
	})
}

func countsOf(c *result.Capture) map[string]int {
	counts := map[string]int{}
	for _, name := range strings.Fields(`captured delete overwritten unstamped tie behind_cursor
		log_gone acked_early unexplained duplicates phantoms corrupt reordered missing stale ghost`) {
		if n, _ := c.Value(measure.Measure(name)); n != 0 {
			counts[name] = int(n)
		}
	}
	return counts
}

// game draws a scenario, and plays it on a model of each of its tables.
type game struct {
	t        *rapid.T
	yaml     strings.Builder
	tables   []*model
	scenario *scenario.Scenario
}

func (g *game) pick(label string, values ...int) int {
	return rapid.SampledFrom(values).Draw(g.t, label)
}

func (g *game) printf(format string, args ...any) { fmt.Fprintf(&g.yaml, format, args...) }

// drawScenario takes the first few cases of one of the hunt's seeds, without some kinds.
func drawScenario(t *rapid.T, g hunt.Generator, without ...string) *scenario.Scenario {
	g.Seed = rapid.Uint64().Draw(t, "seed")
	for _, kind := range without {
		if err := g.Known.Accept(kind); err != nil {
			t.Fatal(err)
		}
	}
	s, err := g.Scenario(rapid.IntRange(1, 2).Draw(t, "run"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// withCaptures replaces a scenario's with those in the YAML, and logs the whole.
func withCaptures(t *rapid.T, s *scenario.Scenario, yaml string) *scenario.Scenario {
	s.Captures = parse(t, "workload: {}\n"+yaml).Captures
	s, err := scenario.FromScript(*s, s.Script())
	if err != nil {
		t.Fatal(err)
	}
	text, _ := s.YAML()
	t.Logf("%s", text)
	return s
}

func newGame(t *rapid.T) *game {
	g, generator := &game{t: t}, hunt.Generator{}
	if g.pick("tables", 1, 1, 2) > 1 {
		generator.Given.Tables, generator.Given.Schema.SQL = []string{"a", "b"}, `
			CREATE TABLE a (id bigint PRIMARY KEY, n bigint, payload text, updated_at timestamptz);
			CREATE TABLE b (LIKE a INCLUDING ALL);`
	}
	unmodelled := []string{"snapshot", "streaming", "huge_keys", "large_transaction"}
	s := drawScenario(t, generator, slices.Concat(unmodelled, input.Strings(fault.Kinds), tables.Names)...)
	for range max(1, len(s.Tables)) {
		g.tables = append(g.tables, newModel(s.Rows, max(1, int(s.Precision.Seconds())), s.SoftDeletes))
	}
	g.drawCaptures()
	g.scenario = withCaptures(t, s, g.yaml.String())
	return g
}

func (g *game) drawCaptures() {
	g.printf("captures:\n")
	const cursors = "timestamp timestamp inclusive inclusive keyset keyset clock clock xmin diff query"
	for i, cursor := range strings.Fields(cursors) {
		p := modelPoller{cursor: cursor, every: g.pick("every", 10, 7, 30)}
		switch {
		case cursor == "diff":
			g.printf("  - {name: diff, method: diff, every: %d}\n", p.every)
		case cursor == "xmin":
			g.printf("  - {name: xmin, method: poll, cursor: xmin, every: %d, page: %d}\n",
				p.every, g.pick("page", 1, 2, 100))
		case cursor == "query" && len(g.tables) > 1:
			continue // a query reads one table
		case cursor == "query":
			p.cursor = "timestamp"
			g.printf("  - {name: query, method: poll, every: %d, query: 'SELECT * FROM items WHERE updated_at > $1'}\n",
				p.every)
		default:
			p.lookback, p.delay = g.pick("lookback", 0, 0, 5, 20), g.pick("delay", 0, 0, 5, 20)
			p.page = g.pick("page", 0, 1, 2, 3)
			if cursor == "clock" || p.delay > 0 {
				p.skew = g.pick("skew", 0, -15, 15)
			}
			g.printf("  - {name: p%d, method: poll, cursor: %s, every: %d", i, cursor, p.every)
			for j, value := range []int{p.lookback, p.delay, p.skew, p.page} {
				if value != 0 {
					g.printf(", %s: %d", []string{"lookback", "delay", "skew", "page"}[j], value)
				}
			}
			g.printf("}\n")
		}
		for _, m := range g.tables {
			m.watch(p)
		}
	}
	g.printf(`  - {name: trigger, method: trigger, every: 20, crashes: [%[1]d]}
  - {name: stream, method: wal}
  - {name: batches, method: wal, every: 20, crashes: [%[1]d], outages: [{from: 35, to: 70}]}
  - {name: repeater, method: wal, every: 20, crashes: [%[1]d], confirm: after_store}
  - {name: table, method: wal, every: 30, change_table: true}
`, g.pick("crash", 5, 20, 33))
}

func (g *game) play(steps []script.Step) {
	for _, step := range steps {
		table, id := change.SplitID(step.ID)
		_, to := change.SplitID(step.To)
		stamps := []string{script.StampNow: "", script.StampKeep: "keep", script.StampClear: "clear"}
		for i, m := range g.tables {
			told := modelStep{
				at: int(step.At.Seconds()), txn: int(step.Txn), op: step.Op.String(), id: int(id), to: int(to),
				stamp: stamps[step.Stamping], shift: int(step.Shift.Seconds()),
			}
			if step.Writes() && i != table {
				told.op = "elsewhere"
			}
			m.play(told)
		}
	}
	newest := null
	for _, m := range g.tables {
		for _, row := range m.table {
			newest = max(newest, row.stamp)
		}
	}
	for _, m := range g.tables {
		for _, p := range m.pollers {
			p.finish(m.table, int(g.scenario.Duration.Seconds()), newest)
		}
	}
}

// counts returns what the model expects of a capture, over all tables.
func (g *game) counts(capture int) map[string]int {
	counts := map[string]int{}
	for _, m := range g.tables {
		if capture >= len(m.pollers) { // the trigger and the log
			counts["captured"] += m.changes
			continue
		}
		for name, n := range m.pollers[capture].counts(m.table) {
			counts[name] += n
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}
