package hunt

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/tables"
)

// Generator makes random scenarios. Each is a row of cases: a few writes and faults, on a few rows that no other case
// writes. So one start of a server and a pipeline serves many cases, and none hides what an earlier one lost.
type Generator struct {
	Seed uint64
	// Pipeline's claims say which kinds there may be. With none, the scenarios are for the built-in captures.
	Pipeline *pipeline.Pipeline
	// Given is what every scenario starts from. See TablesOf.
	Given scenario.Scenario
	// Guest says that the server is a given one, and Disposable that its settings may be changed all the same.
	Guest, Disposable bool
	Known             Known
}

// TablesOf returns as much of s as a generator can be Given: the user's own tables, and the server's settings.
func TablesOf(s *scenario.Scenario) scenario.Scenario {
	return scenario.Scenario{
		Schema: s.Schema, Tables: s.Tables, StampColumn: s.StampColumn, Values: s.Values, Settings: s.Settings,
	}
}

// Scenario returns that of run n. It depends on nothing but the generator's fields.
func (g *Generator) Scenario(n int) (*scenario.Scenario, error) {
	p, _ := g.plan(n)
	return p.check()
}

const (
	mostCases = 10
	// A tool that runs once starts again for each poll, so a long run saves it little.
	mostPolledCases = 3
	// redraws bounds the search for a case that is valid and not known.
	redraws = 50
)

// run is a plan in the making.
type run struct {
	plan
	*rand.Rand
	known *Known
	on    switches
	// firstRows has the number before each case's first initial row.
	firstRows []int
	cases     int
	txns      int32
}

// plan returns that of run n, and how many cases it has. Run 0 is one plain write, and the next few are short.
func (g *Generator) plan(n int) (_ *plan, cases int) {
	r := &run{plan: plan{Scenario: g.Given}, Rand: rand.New(rand.NewPCG(g.Seed, uint64(n))), known: &g.Known}
	r.Name, r.Pipeline = "hunt", g.Pipeline
	if n == 0 {
		r.Rows, r.steps = 1, []script.Step{{At: r.period() / 6, Op: change.Update, ID: 1}}
		return &r.plan, 1
	}
	if r.cases = min(2*n, mostCases); g.Pipeline != nil && g.Pipeline.Every > 0 {
		r.cases = min(n, mostPolledCases)
	}
	r.on = g.drawSwitches(n, r.Rand)
	r.drawRows()
	r.drawSettings()
	for i := range r.cases {
		for range redraws {
			if c := r.drawCase(i); r.accepts(c) {
				r.append(c, i)
				cases++
				break
			}
		}
	}
	if cases == 0 { // every case with these settings is known
		return g.plan(0)
	}
	if r.on[longTransaction] && r.cases > 1 {
		if long := r.with(r.addLongTransaction); r.accepts(long) {
			return long, cases
		}
	}
	return &r.plan, cases
}

func (r *run) accepts(p *plan) bool {
	_, err := p.check()
	return err == nil && !r.known.covers(p)
}

// drawRows shares the initial rows out at random, so that the cases of a snapshot write on either side of its half.
// Between them it leaves rows that nobody writes, as a write would mend one that the snapshot has missed.
func (r *run) drawRows() {
	gap := 0
	if r.on[snapshot] {
		gap = caseRows
	}
	for _, place := range r.Perm(mostCases) {
		r.firstRows = append(r.firstRows, place*(caseRows+2*gap)+gap)
	}
	if r.Rows = mostCases*(caseRows+2*gap) + 1; r.on[manyRows] {
		r.Rows = 25_000 // more than twice the batch in which most tools fetch a copy
	}
}

func (r *run) drawSettings() {
	for i, kind := range schemaKinds {
		if r.on[kind] {
			r.Schema = scenario.Schema{File: tables.Names[i], Builtin: true}
			r.Schema.SQL, r.Tables, _ = tables.Read(r.Schema.File)
		}
	}
	r.DefaultIdentity, r.SoftDeletes = r.on[defaultIdentity], r.on[softDeletes]
	if r.on[largeValues] {
		if r.PayloadBytes = 4000; !r.HasSchema() && r.IntN(4) == 0 { // past a buffer of 64 KiB
			r.PayloadBytes = 70_000
		}
	}
	if r.on[coarseStamps] {
		r.Precision = min(20*r.tick(), input.Day)
	}
	if r.on[streaming] && !slices.Contains(r.telling(), streaming) {
		r.Settings = append(slices.Clip(r.Settings), scenario.Assignment{Name: decodingMemory, Value: "64kB"})
	}
}

// tick is what times are cut to, so that steps meet each other and the polls. A case has 120.
func (r *run) tick() time.Duration { return (r.period() / 60).Truncate(time.Microsecond) }

// someTime draws a number of ticks, from least up to most.
func (r *run) someTime(least, most int) time.Duration {
	return time.Duration(least+r.IntN(most-least)) * r.tick()
}

// append makes c the run's case i.
func (r *run) append(c *plan, i int) {
	c.retime(func(at time.Duration) time.Duration { return at + time.Duration(i)*r.caseLength() })
	earlier := r.txns
	for _, step := range c.steps {
		if step.Txn != 0 {
			step.Txn += earlier
			r.txns = max(r.txns, step.Txn)
		} else if step.Op == change.SQL {
			step.To += int64(len(r.statements))
		}
		r.steps = append(r.steps, step)
	}
	r.statements, r.Faults = append(r.statements, c.statements...), append(r.Faults, c.Faults...)
	r.SnapshotUntil = max(r.SnapshotUntil, c.SnapshotUntil)
}

// addLongTransaction holds the last row, which no case has, from the first case's end into a later one.
func (r *run) addLongTransaction(p *plan) {
	end := r.someTime(240, 120*r.cases+1) - r.tick()
	for _, step := range []script.Step{
		{At: r.caseLength() - 5*r.tick(), Txn: r.txns + 1, Op: change.Update, ID: int64(r.Rows)},
		{At: end, Txn: r.txns + 1, Op: change.Commit},
	} {
		p.insert(step)
	}
}
