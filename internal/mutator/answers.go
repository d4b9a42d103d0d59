package mutator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// effectCode is the SQLSTATE of a notice that tells of an effect.
const effectCode = "LAB01"

// answer mirrors the SQL type of that name.
type answer struct {
	Did, Image pgtype.Text
	XID, LSN   pgtype.Int8
	UpdatedAt  change.Stamp
}

// ScanIndex implements pgtype.CompositeIndexScanner, which spares pgx the reflection.
func (a *answer) ScanIndex(i int) any {
	return [...]any{&a.Did, &a.XID, &a.UpdatedAt, &a.Image, &a.LSN}[i]
}

// ScanNull implements pgtype.CompositeIndexScanner.
func (a *answer) ScanNull() error {
	*a = answer{}
	return nil
}

// record logs what the server said of a call. A range has an answer for each row that it touched, in any order.
func (w *writer) record(calls []call) error {
	isRange := w.forms[calls[0].Form].Range
	var refused []int64
	for i, a := range w.answers {
		c := &calls[i]
		if a.Did.String == "" {
			continue
		} else if a.Did.String == "refused" {
			refused = append(refused, c.Version)
			w.noteRefusal(&w.log[c.Version-1], a.Image.String)
			continue
		}
		var row storedRow
		if a.Image.String != "" {
			var err error
			if row, err = w.store(w.tables.Tables()[w.forms[c.Form].table], a.Image.String); err != nil {
				return err
			}
			if isRange {
				_, number := w.tables.Split(row.ID)
				n, _ := slices.BinarySearchFunc(calls, number, func(c call, n int64) int { return int(c.Number - n) })
				c = &calls[min(n, len(calls)-1)]
			}
		}
		op := &w.log[c.Version-1]
		if err := op.Did.UnmarshalText([]byte(a.Did.String)); err != nil {
			return err
		}
		op.XID, op.UpdatedAt = uint64(a.XID.Int64), a.UpdatedAt
		if w.xid = max(w.xid, op.XID); a.Image.String == "" || op.Removes() {
			continue
		}
		if row.ID != op.ID {
			return &input.Error{Cause: w.describe(op.ID) + " did not get the key that it was given"}
		}
		if op.UpdatedAt, op.Digest = row.UpdatedAt, row.Digest; !w.versioned {
			w.rows[c.Version-1] = row.entry
		}
	}
	if len(w.effects) > 0 { // a write that is redone has its effects anew
		for _, c := range calls {
			delete(w.effects, c.Version)
		}
	}
	for _, notice := range w.notices {
		cause, e, err := w.readEffect(notice)
		if err != nil {
			return err
		}
		ownTruncate := e.Did == change.Truncate && e.ID == w.log[cause-1].ID
		if _, undone := slices.BinarySearch(refused, cause); undone || ownTruncate || e.ID < 0 {
			continue
		}
		if isRange { // its triggers fire once it has written all its rows
			cause = calls[len(calls)-1].Version
		}
		w.effects[cause], w.xid = append(w.effects[cause], e), max(w.xid, e.XID)
	}
	return nil
}

// readEffect reads a notice from the triggers in apply.sql. Cause is the version of the write that had the effect.
func (l *ledger) readEffect(notice *pgconn.Notice) (cause int64, e effect, err error) {
	var number int
	var verb string
	if _, err = fmt.Sscan(notice.Message, &cause, &number, &verb, &e.XID); err == nil {
		err = e.Did.UnmarshalText([]byte(verb))
	}
	t := l.tables.Tables()[number]
	before := storedRow{State: change.State{ID: change.RowID(number, 0)}}
	if err == nil && (e.Did == change.Update || e.Did == change.Delete) {
		before, err = l.store(t, notice.Detail)
	}
	if e.ID = before.ID; err == nil && (e.Did == change.Update || e.Did == change.Insert) {
		var after storedRow
		after, err = l.store(t, notice.Hint)
		e.ID, e.UpdatedAt, e.Digest, e.entry, e.Unstamped = after.ID, after.UpdatedAt, after.Digest, after.entry, true
		if e.Did == change.Update && after.ID != before.ID {
			e.Did, e.OldID = change.Rekey, before.ID
		}
	}
	e.Asked = e.Did
	return cause, e, err
}

// store reads one of t's rows from the text form of a record, and keeps it.
func (l *ledger) store(t *table.Table, record string) (storedRow, error) {
	fields := make([][]byte, 0, len(t.Columns)+1)
	for scanner := pgtype.NewCompositeTextScanner(nil, []byte(record)); scanner.Next(); {
		fields = append(fields, scanner.Bytes())
	}
	return l.storeFields(t, fields)
}

// blame turns the server's objection to a write's values into an *input.Error.
func (w *writer) blame(first call, err error) error {
	objection, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !pgerrcode.IsDataException(objection.Code) && !pgerrcode.IsIntegrityConstraintViolation(objection.Code) &&
		!pgerrcode.IsSyntaxErrororAccessRuleViolation(objection.Code) {
		return err
	}
	tables := w.tables.Tables()
	t := tables[w.forms[first.Form].table]
	if i := slices.IndexFunc(tables, func(t *table.Table) bool { return t.Name == objection.TableName }); i >= 0 {
		t = tables[i]
	}
	switch {
	case w.cfg.Inventor != nil:
		return w.cfg.Inventor.Blame(t, err)
	case w.altered:
		return &input.Error{Cause: "items cannot be written as the sql steps have left it: " + objection.Message}
	}
	return err
}
