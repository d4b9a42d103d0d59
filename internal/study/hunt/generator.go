package hunt

import (
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pipeline"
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
	// caseRows is how many initial rows each case has to itself, and spareRows how many new ones.
	caseRows, spareRows = 6, 10_000
	// farRows is where the partition begins that a case may attach.
	farRows = 1_000_000_000
	// redraws bounds the search for a case that is valid and not known.
	redraws = 50
)

// run is a plan in the making.
type run struct {
	plan
	*rand.Rand
	known *Known
	on    switches
	// blocks orders the initial rows among the cases, so that those of a snapshot lie on either side of its half.
	blocks []int
	cases  int
	txns   int32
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
	r.on, r.blocks = g.drawSwitches(r.Rand), r.Perm(mostCases)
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
	if long := r.with(r.addLongTransaction); r.on[longTransaction] && r.cases > 1 && r.accepts(long) {
		return long, cases
	}
	return &r.plan, cases
}

func (r *run) accepts(p *plan) bool {
	_, err := p.check()
	return err == nil && !r.known.covers(p)
}

func (r *run) drawSettings() {
	for i, kind := range schemaKinds {
		if r.on[kind] {
			r.Schema = scenario.Schema{File: tables.Names[i], Builtin: true}
			r.Schema.SQL, r.Tables, _ = tables.Read(r.Schema.File)
		}
	}
	r.Rows, r.DefaultIdentity, r.SoftDeletes = mostCases*caseRows+1, r.on[defaultIdentity], r.on[softDeletes]
	if r.on[manyRows] { // more than twice the batch in which most tools fetch a copy
		r.Rows = 25_000
	}
	if r.on[largeValues] {
		r.PayloadBytes = pick(r.Rand, 8000, 8000, 100_000)
	}
	if r.on[coarseStamps] {
		r.Precision = max(r.tick(), r.period()/3).Truncate(r.tick())
	}
	if r.on[streaming] && !slices.Contains(r.telling(), streaming) {
		r.Settings = append(slices.Clip(r.Settings), scenario.Assignment{Name: decodingMemory, Value: "64kB"})
	}
}

// tick is what times are cut to, so that steps meet each other and the polls.
func (r *run) tick() time.Duration { return (r.period() / 60).Truncate(time.Microsecond) }

// someTime draws a number of ticks, from least up to most.
func (r *run) someTime(least, most int) time.Duration {
	return time.Duration(least+r.IntN(most-least)) * r.tick()
}

// drawCase returns case i as a plan of its own, which begins at time zero.
func (r *run) drawCase(i int) *plan {
	on, c := r.on.some(r.known, r.Rand), &plan{Scenario: r.Scenario}
	if c.SnapshotUntil = 0; i == 0 && r.on[snapshot] {
		c.SnapshotUntil = r.someTime(60, 110)
	}
	c.Faults = r.drawFaults(on, c.SnapshotUntil, i == r.cases-1)
	r.drawWrites(c, on)

	// The writes are on rows 1 to caseRows and new ones after them, and now move to the case's own.
	first, spare := int64(r.blocks[i]*caseRows), int64(r.Rows/spareRows+i+1)*spareRows
	attaches := on[attachPartition] && len(r.statements) == 0 && !c.HoldsSnapshot()
	switch {
	case attaches:
		spare = farRows
		c.addStatement(0, "ALTER TABLE events ATTACH PARTITION events_far FOR VALUES FROM (1000000000) TO (MAXVALUE)")
	case on[hugeKeys]:
		first, spare = hugeKey+spare, hugeKey+spare
	}
	c.renumber(func(n int64) int64 {
		if n > caseRows {
			return spare + n
		}
		return first + n
	})
	return c
}

// drawFaults keeps the loss of the slot for where it ends nothing: the first copy, and the last case.
func (r *run) drawFaults(on switches, snapshotUntil time.Duration, last bool) (faults []fault.Fault) {
	for range pick(r.Rand, 0, 1, 1, 1, 1, 2) {
		moments := slices.DeleteFunc(slices.Clone(fault.Moments), func(m fault.Moment) bool {
			return !on[string(m)] || m == fault.MidSnapshot
		})
		if snapshotUntil > 0 && on[string(fault.MidSnapshot)] && len(faults) == 0 {
			moments = []fault.Moment{fault.MidSnapshot}
		}
		copying := slices.Contains(moments, fault.MidSnapshot)
		kinds := slices.DeleteFunc(slices.Clone(fault.Kinds), func(k fault.Kind) bool {
			return !on[string(k)] || k.MayLoseSlot() && !last && !copying
		})
		if losing := on.among([]string{string(fault.DropSlot), string(fault.Failover)}); last && len(losing) > 0 {
			kinds = append(kinds, fault.Kind(pick(r.Rand, losing...)), fault.Kind(pick(r.Rand, losing...)))
		}
		if len(moments) == 0 || len(kinds) == 0 {
			break
		}
		f := fault.Fault{Kind: pick(r.Rand, kinds...), When: pick(r.Rand, moments...), At: r.someTime(1, 80)}
		end := r.caseLength() - r.tick()
		if copying {
			f.At, end = r.someTime(1, 30), snapshotUntil
		}
		if f.Kind == fault.Block || f.Kind == fault.Hang || r.IntN(2) == 0 {
			f.For = min(r.someTime(10, 100), end-f.At)
		}
		faults = append(faults, f)
	}
	return faults
}

// drawWrites has the lab's workload generator write the case, and then varies what that leaves alike.
func (r *run) drawWrites(c *plan, on switches) {
	w := script.Workload{
		Seed: r.Uint32(), Operations: 3 + r.IntN(14),
		Deletes: on.share(deletion, 0.25), Inserts: on.share(insert, 0.2),
		Transactions: script.Transactions{
			Size: 1 + r.IntN(3), Length: r.someTime(5, 70), Share: on.share(transaction, 0.5),
			Rollbacks: on.share(rollback, 0.35), Savepoints: on.share(savepoint, 0.5), Overlaps: 0.2,
		},
		Ranges:     script.Ranges{Size: 2 + r.IntN(3), Share: on.share(rowRange, 0.3)},
		KeyChanges: on.share(rekey, 0.3), KeptPayloads: on.share(keepPayload, 0.4),
		Truncates: on.share(truncate, 0.05), SchemaChanges: 0.1,
	}
	if n := float64(len(r.Tables)); n > 1 {
		w.OtherTables = (n - 1) / n
	}
	written := w.Generate(script.Options{Tables: r.Tables, Rows: caseRows, Duration: r.caseLength()})
	large := on[largeTransaction] && r.PayloadBytes <= 8000 && r.IntN(2) == 0
	for step := range script.Folded(written.Steps) {
		step.At = step.At.Truncate(r.tick())
		if step.Op == change.SQL {
			r.changeColumn(c, on, step.At)
			continue
		}
		c.steps = append(c.steps, r.vary(step, on))
		if large && step.Writes() && step.Op != change.Truncate && (step.Txn != 0 || r.IntN(8) == 0) {
			// It outgrows the least logical_decoding_work_mem.
			c.steps = append(c.steps, script.Step{
				At: step.At, Txn: step.Txn, Op: change.Insert, ID: 1001, To: 1600, Continues: true,
			})
			large = false
		}
	}
}

func (r *run) vary(step script.Step, on switches) script.Step {
	if step.Op == change.Upsert && !on[hugeKeys] && r.IntN(2) == 0 {
		step.Op = change.Update
	}
	wrong := on.among([]string{keepStamp, clearStamp, shiftStamp})
	if !step.Writes() || step.Op == change.Truncate || len(wrong) == 0 || r.IntN(5) > 0 {
		return step
	}
	switch pick(r.Rand, wrong...) {
	case keepStamp:
		step.Stamping = script.StampKeep
	case clearStamp:
		step.Stamping = script.StampClear
	default:
		step.Shift = pick[time.Duration](r.Rand, -300, -20, 20) * r.tick()
	}
	return step
}

// columnChanges each leave a payload with its values, so that any of them can follow any other.
var columnChanges = map[string]string{
	addColumn:    "ALTER TABLE ${LAB_TABLE} ADD COLUMN lab_added integer DEFAULT 7",
	retypeColumn: "ALTER TABLE ${LAB_TABLE} ALTER payload TYPE varchar",
	renameColumn: "ALTER TABLE ${LAB_TABLE} RENAME payload TO old_payload;\n" +
		"ALTER TABLE ${LAB_TABLE} ALTER old_payload SET DEFAULT 'retired', ADD COLUMN payload text;\n" +
		"ALTER TABLE ${LAB_TABLE} ALTER payload TYPE text USING old_payload",
	dropColumn: "ALTER TABLE ${LAB_TABLE} ADD COLUMN copy text;\n" +
		"ALTER TABLE ${LAB_TABLE} ALTER copy TYPE text USING payload;\n" +
		"ALTER TABLE ${LAB_TABLE} DROP COLUMN payload;\n" +
		"ALTER TABLE ${LAB_TABLE} RENAME copy TO payload",
}

// changeColumn adds a change that is on, and that the run has not had yet.
func (r *run) changeColumn(c *plan, on switches, at time.Duration) {
	for _, kind := range on.among([]string{dropColumn, renameColumn, retypeColumn, addColumn}) {
		if sql := columnChanges[kind]; !slices.Contains(r.statements, sql) && !slices.Contains(c.statements, sql) {
			c.addStatement(at, sql)
			return
		}
	}
}

// addStatement puts an SQL step after the steps so far, or at time zero before them.
func (p *plan) addStatement(at time.Duration, sql string) {
	place := len(p.steps)
	if at == 0 {
		place = 0
	}
	p.steps = slices.Insert(p.steps, place, script.Step{At: at, Op: change.SQL, To: int64(len(p.statements))})
	p.statements = append(p.statements, sql)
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

// addLongTransaction holds the one row that no case has, from the first case's end into a later one.
func (r *run) addLongTransaction(p *plan) {
	end := r.someTime(240, 120*max(r.cases, 2)+1) - r.tick()
	for _, step := range []script.Step{
		{At: r.caseLength() - 5*r.tick(), Txn: r.txns + 1, Op: change.Update, ID: mostCases*caseRows + 1},
		{At: end, Txn: r.txns + 1, Op: change.Commit},
	} {
		after := sort.Search(len(p.steps), func(i int) bool { return p.steps[i].At > step.At })
		p.steps = slices.Insert(p.steps, after, step)
	}
}
