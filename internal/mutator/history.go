package mutator

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// History returns what happened to the tables, once the script has run. Each effect follows the write that caused it,
// and the operations are numbered anew. If the tables are not as they say, that is an *input.Error.
func (m *Mutator) History(ctx context.Context, conn *pgx.Conn) (*table.History, error) {
	if err := m.checkRefusals(); err != nil {
		return nil, err
	}
	h := &table.History{Archive: m.archive, Initial: m.initial.states, InitialRows: m.initial.entries}
	h.Operations, h.Rows = m.withEffects()
	r := replay{Mutator: m, history: h}
	if err := r.run(); err != nil {
		return nil, err
	}
	read := m.read
	if m.versioned && !m.altered {
		read = readItems
	}
	final, err := read(ctx, conn)
	if err != nil {
		return nil, err
	}
	h.Final = final.states
	return h, r.check(final)
}

// checkRefusals keeps a run from passing because most of its writes never happened.
func (l *ledger) checkRefusals() error {
	for _, number := range slices.Sorted(maps.Keys(l.refusals)) {
		refused, accepted := l.refusals[number], 0
		for i := range l.log {
			if t, _ := l.tables.Split(l.log[i].ID); t == number && l.log[i].Did != change.Nothing {
				accepted++
			}
		}
		if t := l.tables.Tables()[number]; refused.count > accepted {
			return &input.Error{
				Cause: fmt.Sprintf("%s refused the values of most writes: %s", t.SQL, humanize.Text(refused.why)),
				Try:   "an SQL expression of your own for the column, with --value " + t.Name + ".COLUMN=SQL",
			}
		}
	}
	return nil
}

func (l *ledger) withEffects() (log []change.Operation, rows []table.Entry) {
	if len(l.effects) == 0 {
		return l.log, l.rows
	}
	add := func(op change.Operation, entry table.Entry) {
		op.Version = int64(len(log) + 1)
		log, rows = append(log, op), append(rows, entry)
	}
	for i, write := range l.log {
		add(write, l.rows[i])
		for _, e := range l.effects[write.Version] {
			e.At, e.Ended, e.LSN, e.Committed = write.At, write.Ended, write.LSN, write.Committed
			add(e.Operation, e.entry)
		}
	}
	return log, rows
}

// replay works out the final tables from the log, to hold the real ones against them.
type replay struct {
	*Mutator
	history *table.History
	// latest gives the last change to each row that has had one, and truncated each table's last truncate.
	latest    map[int64]*change.Operation
	truncated []int64
}

func (r *replay) run() error {
	r.latest, r.truncated = map[int64]*change.Operation{}, make([]int64, len(r.tables.Tables()))
	for i := range r.history.Operations {
		op := &r.history.Operations[i]
		if !op.IsChange() {
			continue
		}
		id := op.ID
		if op.Did == change.Truncate {
			t, _ := r.tables.Split(id)
			r.truncated[t] = op.Version
			continue
		} else if op.Did == change.Rekey {
			id = op.OldID
		}
		before, found := r.last(id)
		if found != (op.Did != change.Insert) && !before.Deleted {
			return r.differs(id, "was inserted or deleted")
		}
		// A trigger or a default may have stamped it after all. An effect leaves a row that is marked as deleted so.
		op.Unstamped = op.Unstamped && (op.UpdatedAt == change.Null || op.UpdatedAt == before.UpdatedAt)
		op.Soft = op.Soft || before.Deleted && op.Did != change.Insert && op.Did != change.Delete
		op.Moved = found && !r.versioned && !op.Removes() && r.history.Rows[i].Partition != before.entry.Partition
		r.latest[id], r.latest[op.ID] = op, op
	}
	return nil
}

// last returns a row as it was last written, if it is there.
func (r *replay) last(id int64) (row storedRow, found bool) {
	t, _ := r.tables.Split(id)
	op := r.latest[id]
	if op == nil {
		if i, found := r.initial.find(id); found && r.truncated[t] == 0 {
			return r.initial.at(i), true
		}
	}
	if op == nil || op.Removes() || op.ID != id || op.Version < r.truncated[t] {
		return row, false
	}
	if row.State = op.State(); !r.versioned {
		row.entry = r.history.Rows[op.Version-1]
	}
	return row, true
}

// check compares the final rows with the log's, and gives each the state with which it was written.
func (r *replay) check(final contents) error {
	for i, row := range final.states {
		written, found := r.last(row.ID)
		if !found {
			return r.differs(row.ID, "was inserted")
		}
		if err := r.compare(written, final.at(i)); err != nil {
			return err
		}
		final.states[i] = written.State
	}
	missing := func(id int64) bool {
		if _, found := final.find(id); found {
			return false
		}
		_, owed := r.last(id)
		return owed
	}
	for _, row := range r.initial.states {
		if missing(row.ID) {
			return r.differs(row.ID, "was deleted")
		}
	}
	for i := range r.history.Operations {
		if id := r.history.Operations[i].ID; missing(id) {
			return r.differs(id, "was deleted")
		}
	}
	return nil
}

// compare holds a row against its last write, in the columns that have been there and kept their types since.
func (r *replay) compare(written, final storedRow) error {
	if written.State == final.State {
		return nil
	}
	if r.versioned {
		first, shapes := r.tables.Shapes(0)[0], r.tables.Shapes(0)
		lasted := func(name string) bool {
			c, ok := lasting(shapes, first.Columns[first.Index(name)])
			return ok && c.Name == name
		}
		if written.Version != final.Version || written.Deleted != final.Deleted && lasted("deleted") ||
			written.Digest != final.Digest && lasted("payload") ||
			written.UpdatedAt != final.UpdatedAt && lasted(table.DefaultStamp) {
			return r.differs(final.ID, "was updated")
		}
		return nil
	}
	if written.Digest == final.Digest {
		return nil
	}
	var values [2]table.Values
	for i, entry := range []table.Entry{written.entry, final.entry} {
		payload, err := r.archive.Payload(entry)
		if err != nil {
			return err
		}
		values[i] = table.Decode(payload)
	}
	then := written.entry.Table
	shapes := r.tables.Shapes(then.Number)
	for i, column := range then.Columns {
		if now, ok := lasting(shapes[slices.Index(shapes, then):], column); ok {
			if got, _ := values[1].Get(now.Name); got.Form != values[0][i].Form || got.Text != values[0][i].Text {
				return r.differs(final.ID, "had its "+now.SQL+" updated")
			}
		}
	}
	return nil
}

// lasting follows a column through a table's shapes, and reports whether it has the same type in all of them.
func lasting(shapes []*table.Table, column table.Column) (table.Column, bool) {
	for _, t := range shapes {
		i := t.Place(column.Number)
		if i < 0 || !sameType(t.Columns[i].Type, column.Type) {
			return column, false
		}
		column = t.Columns[i]
	}
	return column, true
}

func sameType(a, b *table.Type) bool {
	return a.Declared == b.Declared && slices.Equal(a.Labels, b.Labels) &&
		(a.Element == nil || b.Element != nil && sameType(a.Element, b.Element))
}

func (r *replay) differs(id int64, how string) error {
	return &input.Error{
		Cause: r.describe(id) + " " + how + " by something other than the script's writes, so there is no score",
		Try:   "sql steps that change only the schema, and a pipeline that leaves its source tables alone",
	}
}
