package script

import (
	"math"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// Workload is the generator's settings.
type Workload struct {
	Operations int
	// Deletes and Inserts are shares of the operations. An insert makes a row
	// with a new id, and what is neither is an upsert.
	Deletes, Inserts float64
	Seed             uint32
	Hot              Hot
	Burst            Burst
	Transactions     Transactions
	Ranges           Ranges

	// KeyChanges and KeptPayloads are shares of the upserts, which become rekeys, and updates that keep the payload.
	KeyChanges, KeptPayloads float64
	// These are shares of the statements: those that keep, clear or shift the stamp; become a truncate;
	// follow a change of the first table's columns; and write another table than the first.
	WrongStamps, Truncates, SchemaChanges, OtherTables float64
}

// Ranges puts a Share of the writes in statements that write Size rows.
type Ranges struct {
	Size  int
	Share float64
}

// Hot aims a Share of the writes at the first Rows rows, and the rest at the others.
type Hot struct {
	Rows  int
	Share float64
}

// Burst puts a Share of the writes between From and To, and the rest outside.
type Burst struct {
	From, To time.Duration
	Share    float64
}

// Transactions puts a Share of the writes in transactions, which make Size
// writes at once and commit Length later.
type Transactions struct {
	Size   int
	Length time.Duration
	Share  float64
	// Rollbacks is the share of them that roll back, and Savepoints that of their statements which follow one.
	// Overlaps is the share of the later statements that join one which is still open.
	Rollbacks, Savepoints, Overlaps float64
}

// Fields gives the keys of a workload, and their limits.
func (w *Workload) Fields() []input.Field {
	return []input.Field{
		input.Integer("operations", &w.Operations, 1, MaxOperations),
		input.Share("deletes", &w.Deletes).Always(),
		input.Share("inserts", &w.Inserts),
		input.Integer("seed", &w.Seed, 0, math.MaxUint32).Always(),
		input.Optional("hot", &w.Hot,
			input.Integer("rows", &w.Hot.Rows, 1, MaxRows).Required(),
			input.Share("share", &w.Hot.Share).Required()),
		input.Optional("burst", &w.Burst,
			input.Duration("from", &w.Burst.From, 0, input.MaxTime).Required(),
			input.Duration("to", &w.Burst.To, time.Microsecond, input.MaxTime).Required(),
			input.Share("share", &w.Burst.Share).Required()),
		w.Transactions.field(),
		input.Optional("ranges", &w.Ranges,
			input.Integer("size", &w.Ranges.Size, 2, maxRange).Required(),
			input.Share("share", &w.Ranges.Share).Required()),
		input.Share("key_changes", &w.KeyChanges),
		input.Share("kept_payloads", &w.KeptPayloads),
		input.Share("wrong_stamps", &w.WrongStamps),
		input.Share("truncates", &w.Truncates),
		input.Share("schema_changes", &w.SchemaChanges),
		input.Share("other_tables", &w.OtherTables),
	}
}

func (t *Transactions) field() input.Field {
	f := input.Optional("transactions", t,
		input.Integer("size", &t.Size, 1, MaxOperations),
		input.Duration("length", &t.Length, 0, input.MaxTime),
		input.Share("share", &t.Share).Always(),
		input.Share("rollbacks", &t.Rollbacks),
		input.Share("savepoints", &t.Savepoints),
		input.Share("overlaps", &t.Overlaps))
	read := f.Read
	f.Read = func(p *input.Problems, n *input.Node) {
		*t = Transactions{Size: 1, Share: 1}
		read(p, n)
	}
	return f
}

// Check refuses settings that do not fit each other, or o. n is what they were read from, if anything.
func (w *Workload) Check(p *input.Problems, n *input.Node, o Options) {
	if o.Rows == 0 {
		p.Add(n.LineOf("rows"), "a workload needs rows to write to, and rows is 0")
	} else if w.Hot.Rows >= o.Rows {
		p.Add(n.LineOf("hot"), "the table must have more rows than the %d hot ones, and has %d", w.Hot.Rows, o.Rows)
	}
	checkRows(p, o.Rows*o.Tables.count())
	if w.OtherTables > 0 && len(o.Tables) < 2 {
		p.Add(n.LineOf("other_tables"), "other_tables is for a scenario with several tables")
	}
	if w.KeyChanges > 0 && o.SoftDeletes {
		p.Add(n.LineOf("key_changes"), "key_changes does not go with soft_deletes, which keeps a deleted row's key")
	}
	if w.Transactions.Overlaps > 0 && w.Transactions.Length == 0 {
		p.Add(n.LineOf("transactions"), "overlaps needs transactions with a length")
	}
	if changes := int(w.SchemaChanges * float64(w.Operations)); changes > maxStatements {
		p.Add(n.LineOf("schema_changes"), "schema_changes comes to %s statements, past the limit of %s",
			humanize.Count(changes), humanize.Count(maxStatements))
	}
	if w.Deletes+w.Inserts > 1+1e-9 {
		p.Add(n.LineOf("inserts"), "deletes (%g) and inserts (%g) add up to more than 1", w.Deletes, w.Inserts)
	}
	if b := w.Burst; b != (Burst{}) && (b.From >= b.To || b.To > o.Duration || b.To-b.From == o.Duration) {
		p.Add(n.LineOf("burst"), "the burst from %s to %s must be a part of the duration, %s",
			humanize.Duration(b.From), humanize.Duration(b.To), humanize.Duration(o.Duration))
	}
}
