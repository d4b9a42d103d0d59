package hunt

import (
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/script"
)

const (
	// caseRows is how many initial rows each case has to itself, and spareRows how many new ones.
	caseRows, spareRows = 6, 100_000
	// farRows is where the partition begins that a case may attach.
	farRows = 1_000_000_000
	// largeRows outgrow the least logical_decoding_work_mem, and batchRows the batches of most pipelines.
	largeRows, batchRows = 600, 13_000
)

// drawCase returns case i as a plan of its own, which begins at time zero.
func (r *run) drawCase(i int) *plan {
	on, c := r.on.some(r.known, r.Rand), &plan{Scenario: r.Scenario}
	c.Faults, c.SnapshotUntil = nil, 0
	// A run has only one first copy, so that lasts for several cases.
	if lastCopying := r.cases / 4; r.on[snapshot] && i < lastCopying {
		c.SnapshotUntil = r.caseLength()
	} else if r.on[snapshot] && i == lastCopying {
		c.SnapshotUntil = r.someTime(60, 110)
	}
	first, spare := int64(r.firstRows[i]), int64(i+1)*spareRows
	switch {
	case on[attachPartition] && len(r.statements) == 0:
		spare = farRows
		c.addStatement(0, "ALTER TABLE events ATTACH PARTITION events_far FOR VALUES FROM (1000000000) TO (MAXVALUE)")
	case on[hugeKeys]:
		first, spare = hugeKey+spare, hugeKey+spare
	}
	r.drawWrites(c, on)
	r.drawFaults(c, on, i == r.cases-1)

	// The writes are on rows 1 to caseRows and new ones after them, and now move to the case's own.
	c.renumber(func(n int64) int64 {
		if n > caseRows {
			return spare + n
		}
		return first + n
	})
	return c
}

// drawWrites has the lab's workload generator write the case, and adds what that would seldom or never write.
func (r *run) drawWrites(c *plan, on switches) {
	w := script.Workload{
		Seed: r.Uint32(), Operations: 3 + r.IntN(14),
		Deletes: on.share(deletion, 0.25), Inserts: on.share(insert, 0.2),
		Transactions: script.Transactions{
			Size: 1 + r.IntN(3), Length: r.someTime(5, 70), Share: on.share(transaction, 0.5),
			Rollbacks: on.share(rollback, 0.35), Savepoints: on.share(savepoint, 0.5), Overlaps: 0.2,
		},
		Ranges:     script.Ranges{Size: 2 + r.IntN(3), Share: on.share(rowRange, 0.2)},
		KeyChanges: on.share(rekey, 0.3), KeptPayloads: on.share(keepPayload, 0.4),
		Truncates: on.share(truncate, 0.05), SchemaChanges: 0.1,
	}
	if n := float64(len(r.Tables)); n > 1 {
		w.OtherTables = (n - 1) / n
	}
	written := w.Generate(script.Options{Tables: r.Tables, Rows: caseRows, Duration: r.caseLength()})
	for step := range script.Folded(written.Steps) {
		switch step.At = step.At.Truncate(r.tick()); {
		case step.Op == change.SQL:
			r.changeColumn(c, on, step.At)
		case !step.Writes() || step.Op == change.Truncate:
			c.steps = append(c.steps, step)
		default:
			c.steps = append(c.steps, r.vary(step, on))
			if on[rewrite] && step.Txn != 0 && step.Op != change.Rekey && r.IntN(2) == 0 {
				step.Op = pick(r.Rand, change.Update, change.Update, change.Upsert, change.Delete)
				step.KeepPayload = on[keepPayload] && step.Op == change.Update
				c.steps = append(c.steps, step)
			}
		}
	}
	if on[largeTransaction] && r.PayloadBytes == 0 {
		r.addLargeInsert(c, on)
	}
}

func (r *run) vary(step script.Step, on switches) script.Step {
	if step.Op == change.Upsert && !on[hugeKeys] && r.IntN(2) == 0 { // no huge key is there at the start
		step.Op = change.Update
	}
	wrong := on.among([]string{keepStamp, clearStamp, shiftStamp})
	if len(wrong) == 0 || r.IntN(5) > 0 {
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

// addLargeInsert may add one, in one of the ways that make it hard to capture.
func (r *run) addLargeInsert(c *plan, on switches) {
	large := script.Step{Op: change.Insert, ID: 1001, To: 1000 + largeRows, Continues: true}
	switch {
	case on[bulkDelete] && (c.HoldsSnapshot() || r.IntN(3) == 0): // it leaves empty pages
		large.At = r.someTime(1, 20)
		c.insert(large)
		large.Op, large.To = change.Delete, large.To-10
		c.insert(large)
	case !r.HasSchema() && r.IntN(4) == 0: // elsewhere it would take seconds
		large.To = 1000 + batchRows
		r.addAmongWrites(c, large)
	case on[streaming] && slices.ContainsFunc(c.steps, script.Step.Ends):
		r.addToBeUndone(c, large, on[savepoint])
	case r.IntN(2) == 0:
		r.addAmongWrites(c, large)
	}
}

// addAmongWrites puts a step after another, and in its transaction if it finds one.
func (r *run) addAmongWrites(c *plan, step script.Step) {
	from := r.IntN(len(c.steps))
	i := from + max(0, slices.IndexFunc(c.steps[from:], func(s script.Step) bool { return s.Txn != 0 && s.Writes() }))
	if step.At = c.steps[i].At; c.steps[i].Writes() {
		step.Txn = c.steps[i].Txn
	}
	c.steps = slices.Insert(c.steps, i+1, step)
}

// addToBeUndone makes a step the last of a transaction. If that commits, a savepoint may undo the step instead.
func (r *run) addToBeUndone(c *plan, step script.Step, savepoints bool) {
	end := pick(r.Rand, slices.DeleteFunc(slices.Clone(c.steps), func(s script.Step) bool { return !s.Ends() })...)
	step.At, step.Txn = end.At, end.Txn
	steps := []script.Step{step}
	if savepoints && end.Op == change.Commit {
		steps = []script.Step{
			{At: end.At, Txn: end.Txn, Op: change.Savepoint}, step, {At: end.At, Txn: end.Txn, Op: change.RollbackTo},
		}
	}
	c.steps = slices.Insert(c.steps, slices.Index(c.steps, end), steps...)
}

// columnChanges each leave a payload with its values, so that any of them can follow any other.
var columnChanges = map[string]string{
	addColumn:    "ALTER TABLE ${LAB_TABLE} ADD COLUMN lab_added integer DEFAULT 7",
	retypeColumn: "ALTER TABLE ${LAB_TABLE} ALTER payload TYPE varchar",
	renameColumn: "ALTER TABLE ${LAB_TABLE} RENAME payload TO old_payload; " +
		"ALTER TABLE ${LAB_TABLE} ALTER old_payload SET DEFAULT 'retired', ADD COLUMN payload text; " +
		"ALTER TABLE ${LAB_TABLE} ALTER payload TYPE text USING old_payload",
	dropColumn: "ALTER TABLE ${LAB_TABLE} ADD COLUMN copy text; " +
		"ALTER TABLE ${LAB_TABLE} ALTER copy TYPE text USING payload; " +
		"ALTER TABLE ${LAB_TABLE} DROP COLUMN payload; " +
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

func (p *plan) addStatement(at time.Duration, sql string) {
	p.insert(script.Step{At: at, Op: change.SQL, To: int64(len(p.statements))})
	p.statements = append(p.statements, sql)
}

// drawFaults adds up to two. The slot is lost only where that ends nothing: in the first copy, or the last case.
func (r *run) drawFaults(c *plan, on switches, last bool) {
	moments, end := on.among(streamMoments), r.caseLength()-r.tick()
	if c.HoldsSnapshot() {
		moments, end = on.among([]string{string(fault.MidSnapshot)}), min(end, c.SnapshotUntil)
	}
	var kinds []fault.Kind
	for _, kind := range fault.Kinds {
		switch {
		case !on[string(kind)]:
		case !kind.MayLoseSlot() || c.HoldsSnapshot():
			kinds = append(kinds, kind)
		case last: // it gets few chances, and so good ones
			kinds = append(kinds, kind, kind, kind, kind)
		}
	}
	if len(moments) == 0 || len(kinds) == 0 {
		return
	}
	if slices.ContainsFunc(c.steps, outgrowsBatch) && !c.HoldsSnapshot() { // it costs too much to waste
		kinds, moments = prefer(kinds, fault.Kill), prefer(moments, string(fault.Undelivered))
	}
	for range pick(r.Rand, 0, 1, 1, 1, 1, 2) {
		f := fault.Fault{When: fault.Moment(pick(r.Rand, moments...)), At: r.faultTime(c)}
		if c.HoldsSnapshot() {
			f.At = r.someTime(1, 30)
		}
		if f.Kind = pick(r.Rand, kinds...); f.Kind == fault.Block || f.Kind == fault.Hang || r.IntN(2) == 0 {
			f.For = min(r.someTime(10, 100), end-f.At)
		}
		c.Faults = append(c.Faults, f)
	}
}

func outgrowsBatch(step script.Step) bool { return isLarge(step) && step.To-step.ID > largeRows }

// prefer makes one of the choices, if it is among them, as likely as all of the others together.
func prefer[T comparable](choices []T, best T) []T {
	if slices.Contains(choices, best) {
		return append(slices.Repeat([]T{best}, len(choices)), choices...)
	}
	return choices
}

// faultTime is just before a large insert commits, if there is one. Otherwise it is just before any end of a
// transaction, or at any time.
func (r *run) faultTime(c *plan) time.Duration {
	times := []time.Duration{r.someTime(1, 50), r.someTime(1, 100)}
	large := slices.IndexFunc(c.steps, isLarge)
	for i, step := range c.steps {
		if large >= 0 && (step.Txn == 0 && i == large || step.Ends() && step.Txn == c.steps[large].Txn) {
			return step.At
		} else if step.Ends() {
			times = append(times, step.At)
		}
	}
	return pick(r.Rand, times...)
}
