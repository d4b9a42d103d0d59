package mutator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// ledger is all that the server has said of the tables. Only writes that take turns have effects or are refused, so
// live writers need no lock for it.
type ledger struct {
	tables *table.Set
	// versioned says that the table is items. Its values are not kept, so it has no archive and no rows.
	versioned bool
	archive   *table.Archive

	initial contents
	// log and rows hold the script's write n at index n-1, and effects under n the other changes that it caused.
	log     []change.Operation
	rows    []table.Entry
	effects map[int64][]effect
	// refusals counts, by table, the writes that were refused for their values.
	refusals map[int]refusals
}

type storedRow struct {
	change.State
	entry table.Entry
}

// contents holds all the rows at one time, in order of id. The entries run parallel to the states, if there are any.
type contents struct {
	states  []change.State
	entries []table.Entry
}

func (c contents) at(i int) storedRow {
	if c.entries == nil {
		return storedRow{State: c.states[i]}
	}
	return storedRow{c.states[i], c.entries[i]}
}

func (c contents) find(id int64) (int, bool) {
	return slices.BinarySearchFunc(c.states, id, change.State.CompareID)
}

// effect is a change that a foreign key's action or a trigger made.
type effect struct {
	change.Operation
	entry table.Entry
}

type refusals struct {
	count int
	why   string
}

func (l *ledger) open(tables *table.Set, writes int) (err error) {
	*l = ledger{
		tables: tables, versioned: tables.Tables()[0].Versioned, log: make([]change.Operation, writes),
		effects: map[int64][]effect{}, refusals: map[int]refusals{},
	}
	if !l.versioned {
		l.rows = make([]table.Entry, writes)
		l.archive, err = table.NewArchive()
	}
	return err
}

// describe names a row for a message.
func (l *ledger) describe(id int64) string {
	t, number := l.tables.Split(id)
	if l.versioned {
		return fmt.Sprintf("row %d of items", number)
	}
	return fmt.Sprintf("the row of %s with the key %s", l.tables.Tables()[t].SQL, input.Quote(l.tables.Key(id)))
}

// changes counts the rows that a write touched.
func (l *ledger) changes(version int64) int {
	n := len(l.effects[version])
	if l.log[version-1].Did != change.Nothing {
		n++
	}
	return n
}

// noteRefusal counts a refusal that has a reason, unless the step asked for it or gave no values.
func (l *ledger) noteRefusal(op *change.Operation, why string) {
	if t, _ := l.tables.Split(op.ID); why != "" && !op.Unstamped && op.Asked != change.Delete {
		l.refusals[t] = refusals{l.refusals[t].count + 1, why}
	}
}

// storeFields keeps one of t's rows, given as its columns and its tableoid in PostgreSQL's text forms.
func (l *ledger) storeFields(t *table.Table, fields [][]byte) (stored storedRow, err error) {
	if len(fields) != len(t.Columns)+1 {
		return stored, &input.Error{Cause: "the columns of " + t.SQL + " have changed, and no sql step did it"}
	}
	values := make(table.Values, len(t.Columns))
	for i, field := range fields[:len(values)] {
		if values[i] = (table.Value{Column: t.Columns[i].Name, Text: string(field)}); field == nil {
			values[i].Form = table.Null
		}
	}
	row, err := l.tables.Row(t, values)
	if stored.State = row.State(); err == nil && !l.versioned {
		stored.Version = 0
		stored.entry, err = l.archive.Add(t, row.Payload)
		partition, _ := strconv.ParseUint(string(fields[len(values)]), 10, 32)
		stored.entry.Partition = uint32(partition)
	}
	return stored, err
}

// read returns the rows of all the tables, in order of id, but for markers.
func (l *ledger) read(ctx context.Context, conn *pgx.Conn) (c contents, _ error) {
	var all []storedRow
	for _, t := range l.tables.Tables() {
		rows := conn.PgConn().ExecParams(ctx, `SELECT *, tableoid FROM `+t.SQL, nil, nil, nil, nil)
		var err error
		for err == nil && rows.NextRow() {
			var row storedRow
			if row, err = l.storeFields(t, rows.Values()); row.ID > 0 {
				all = append(all, row)
			}
		}
		if _, closed := rows.Close(); closed != nil || err != nil {
			return c, fmt.Errorf("read %s: %w", t.SQL, cmp.Or(err, closed))
		}
	}
	slices.SortFunc(all, func(a, b storedRow) int { return a.CompareID(b.ID) })
	for _, row := range all {
		if c.states = append(c.states, row.State); !l.versioned {
			c.entries = append(c.entries, row.entry)
		}
	}
	return c, nil
}
