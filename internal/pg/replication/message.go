package replication

import (
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
)

// LSN is a place in the log.
type LSN = pglogrepl.LSN

// Kind is what a Message reports.
type Kind uint8

// The kinds. Changes come between a Begin and its Commit, and an Idle only
// between transactions. PostgreSQL 14 also sends a Begin and a Commit for each
// transaction that touched no published table.
const (
	Begin Kind = iota + 1
	Insert
	Update
	Delete
	Truncate
	Commit
	Idle
)

// Message is one step of the stream. It and its values are overwritten by the
// next call to Next; Tables are not.
type Message struct {
	Kind Kind
	// Txn is the transaction, for every kind but Idle.
	Txn Txn
	// End is set for a Commit or an Idle: everything before it has been sent.
	// It is the position to save, to confirm and to resume from.
	End LSN

	// Table is the table of an Insert, Update or Delete.
	Table *Table
	// Old and New hold a value for each of its columns, or are empty. Under the
	// default replica identity an Update has an Old only if its key changed.
	Old, New []Value
	// KeyOnly says that only the key columns of Old are real.
	KeyOnly bool

	// Truncated lists the tables of a Truncate.
	Truncated []*Table
}

// Txn is a committed transaction.
type Txn struct {
	XID uint32
	// LSN is where its commit record begins. It orders transactions.
	LSN LSN
	// Committed is by the server's clock: see Stream.Since.
	Committed time.Time
}

// Table is a table's shape at the time of a change. When the shape changes,
// later messages carry a new Table.
type Table struct {
	OID          uint32
	Schema, Name string
	Columns      []Column
}

// Column is one column of a Table.
type Column struct {
	Name string
	// Key marks the replica identity: under REPLICA IDENTITY FULL, every column.
	Key bool
}

// Index returns the place of the named column, or -1.
func (t *Table) Index(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// Value is one column of one row.
type Value struct {
	Form Form
	Data []byte
}

// Form says how to read a Value.
type Form byte

// The forms. Unchanged is a large value that an update left alone, and that
// the log therefore lacks. It is not NULL. Where the before image has the
// value, the stream fills it in.
const (
	Null      Form = 'n'
	Unchanged Form = 'u'
	Text      Form = 't'
)
