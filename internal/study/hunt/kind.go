package hunt

import (
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/tables"
)

// A kind is something that a case may have. It is switched on and off, counted, and set aside by this name.
// Those of the faults, their moments and the built-in schemas have the names that a scenario gives them.
const (
	insert           = "insert"
	update           = "update"
	upsert           = "upsert"
	rowRange         = "range"
	transaction      = "transaction"
	deletion         = "delete"
	rekey            = "rekey"
	rollback         = "rollback"
	savepoint        = "savepoint"
	keepPayload      = "keep_payload"
	keepStamp        = "keep_stamp"
	clearStamp       = "clear_stamp"
	shiftStamp       = "shift_stamp"
	longTransaction  = "long_transaction"
	largeTransaction = "large_transaction"
	bulkDelete       = "bulk_delete"
	rewrite          = "rewrite"
	hugeKeys         = "huge_keys"
	truncate         = "truncate"
	addColumn        = "add_column"
	retypeColumn     = "retype_column"
	renameColumn     = "rename_column"
	dropColumn       = "drop_column"
	attachPartition  = "attach_partition"

	openTransaction = "open_transaction"

	defaultIdentity = "default_identity"
	largeValues     = "large_values"
	softDeletes     = "soft_deletes"
	coarseStamps    = "coarse_stamps"
	streaming       = "streaming"
	snapshot        = "snapshot"
	manyRows        = "many_rows"
)

var (
	stepKinds = []string{
		insert, update, upsert, rowRange, transaction, deletion, rekey, rollback, savepoint, rewrite,
		keepPayload, keepStamp, clearStamp, shiftStamp, longTransaction, largeTransaction, bulkDelete, hugeKeys,
		truncate, addColumn, retypeColumn, renameColumn, dropColumn, attachPartition,
	}
	faultKinds    = input.Strings(fault.Kinds)
	streamMoments = input.Strings([]fault.Moment{fault.CaughtUp, fault.Undelivered, fault.MidTransaction})
	momentKinds   = append(input.Strings(fault.Moments), openTransaction)
	settingKinds  = []string{defaultIdentity, largeValues, softDeletes, coarseStamps, streaming, snapshot, manyRows}
	schemaKinds   = inKindSpelling(tables.Names)

	// Kinds lists them all.
	Kinds = slices.Concat(stepKinds, faultKinds, momentKinds, settingKinds, schemaKinds)
	// plainKinds say little about a failure, as some write must be there to be lost.
	plainKinds = []string{insert, update, upsert, rowRange}
)

func inKindSpelling(names []string) (kinds []string) {
	for _, name := range names {
		kinds = append(kinds, kindSpelling(name))
	}
	return kinds
}

func kindSpelling(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
}

// What it takes to be large, long or huge.
const (
	largeRange     = 100
	largeValue     = 2000 // bytes, from which PostgreSQL stores a value out of line
	manyRowsFrom   = 1000
	hugeKey        = 1 << 53
	decodingMemory = "logical_decoding_work_mem"
)

// counts says how often each kind occurs.
type counts map[string]int64

func (c counts) addIf(occurs bool, kind string) {
	if occurs {
		c[kind]++
	}
}

// kinds counts what the plan has.
func (p *plan) kinds() counts {
	c := counts{}
	began, lastWriter := map[int32]time.Duration{}, map[int64]int32{}
	for _, step := range p.steps {
		if _, open := began[step.Txn]; !open {
			began[step.Txn] = step.At
		}
		if step.Ends() {
			p.countTransaction(c, began[step.Txn], step.At)
		}
		if p.countStep(c, step); step.Writes() {
			c.addIf(step.Txn != 0 && lastWriter[step.ID] == step.Txn, rewrite)
			lastWriter[step.ID] = step.Txn
		}
	}
	for _, f := range p.Faults {
		c[string(f.Kind)]++
		c[string(f.When)]++
	}
	c.addIf(p.DefaultIdentity, defaultIdentity)
	c.addIf(p.PayloadBytes >= largeValue, largeValues)
	c.addIf(p.SoftDeletes, softDeletes)
	c.addIf(p.Precision > time.Microsecond, coarseStamps)
	for _, setting := range p.Settings {
		c.addIf(setting.Name == decodingMemory, streaming)
	}
	c.addIf(p.HoldsSnapshot(), snapshot)
	c.addIf(p.Rows >= manyRowsFrom, manyRows)
	c.addIf(p.Schema.Builtin, kindSpelling(p.Schema.File))
	return c
}

func (p *plan) countTransaction(c counts, began, ended time.Duration) {
	c[transaction]++
	c.addIf(ended-began >= p.caseLength(), longTransaction)
	for _, f := range p.Faults {
		c.addIf(began < f.At && f.At <= ended, openTransaction)
	}
}

func (p *plan) countStep(c counts, step script.Step) {
	c.addIf(step.Writes() || step.Op == change.Rollback, step.Op.String())
	c.addIf(step.Op == change.RollbackTo, savepoint)
	c.addIf(step.KeepPayload, keepPayload)
	c.addIf(step.Stamping == script.StampKeep, keepStamp)
	c.addIf(step.Stamping == script.StampClear, clearStamp)
	c.addIf(step.Shift != 0, shiftStamp)
	c.addIf(step.Continues, rowRange)
	c.addIf(isLarge(step), largeTransaction)
	c.addIf(isLarge(step) && step.Op == change.Delete, bulkDelete)
	c.addIf(!p.HasSchema() && max(step.ID, step.To) >= hugeKey, hugeKeys)
	if step.Op == change.SQL {
		c[kindOfStatement(p.statements[step.To])]++
	}
}

func isLarge(step script.Step) bool { return step.Continues && step.To-step.ID >= largeRange }

// kindOfStatement names the most drastic thing that it does.
func kindOfStatement(sql string) string {
	switch sql = strings.ToUpper(sql); {
	case strings.Contains(sql, "ATTACH "):
		return attachPartition
	case strings.Contains(sql, "DROP "):
		return dropColumn
	case strings.Contains(sql, "RENAME "):
		return renameColumn
	case strings.Contains(sql, " TYPE "):
		return retypeColumn
	}
	return addColumn
}

// telling lists the kinds that set the plan apart from plain writes, less those that another implies.
func (p *plan) telling() []string {
	c := p.kinds()
	implied := map[string]bool{
		transaction:      c[rollback]+c[savepoint]+c[rewrite]+c[longTransaction]+c[openTransaction] > 0,
		largeTransaction: c[bulkDelete] > 0,
		snapshot:         c[string(fault.MidSnapshot)] > 0,
	}
	return slices.DeleteFunc(slices.Clone(Kinds), func(kind string) bool {
		return c[kind] == 0 || implied[kind] || slices.Contains(plainKinds, kind)
	})
}
