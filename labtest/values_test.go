package labtest_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/labtest"
)

// pollEach polls every table with a query, in which TABLE stands for its name.
func pollEach(query string, scan pgx.RowToFunc[labtest.Values]) labtest.Capture {
	return func(ctx context.Context, source labtest.Source, emit func(labtest.Event) error) error {
		for _, table := range source.Tables {
			rows, _ := source.Conn.Query(ctx, strings.Replace(query, "TABLE", table, 1), source.Cursor)
			found, err := pgx.CollectRows(rows, scan)
			for i := 0; i < len(found) && err == nil; i++ {
				err = emit(labtest.UpsertRow(table, found[i]))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

const (
	sinceCursor = `SELECT * FROM TABLE WHERE updated_at > $1`
	updateAll   = "rows: 90\nsteps: [{at: 10s, op: update, id: 1..90}]"
)

func TestRowsOfEveryTypeComeThroughWhole(t *testing.T) {
	lab := labtest.Lab{Schema: "types", Inline: updateAll, Poll: pollEach(sinceCursor, labtest.RowToValues)}
	r := labtest.Run(t, lab)
	if r.Expect(t, labtest.Lossless+",captured=90"); len(r.Unchecked) > 0 {
		t.Errorf("unchecked: %q", r.Unchecked)
	}

	lab.Poll = pollEach(sinceCursor, func(row pgx.CollectableRow) (labtest.Values, error) { return pgx.RowToMap(row) })
	wrong := labtest.Run(t, lab).CorruptValues // JSON numbers have been floats
	if !slices.ContainsFunc(wrong, func(v labtest.CorruptValue) bool { return v.Column == "doc" }) {
		t.Errorf("got %+v", wrong)
	}
}

func TestASchemaOfYourOwn(t *testing.T) {
	labtest.Run(t, labtest.Lab{
		Schema: `
			CREATE TABLE "Notes" (
				id uuid PRIMARY KEY, code text CHECK (code ~ '^x[0-9]+y$'), n int, changed timestamp);`,
		Tables: []string{`"Notes"`}, StampColumn: "changed", Values: map[string]string{"code": `'x' || version || 'y'`},
		Inline: `
			rows: 2
			steps: [{at: 10s, op: update, id: 1}, {at: 70s, op: insert, id: 3}, {at: 80s, op: delete, id: 2}]`,
		Poll: pollEach(`SELECT * FROM TABLE WHERE changed > $1`, labtest.RowToValues),
	}).Expect(t, "captured=2,delete=1,corrupt=0,phantoms=0,ghost=1")
}

func TestAValueThatIsLeftOutIsKept(t *testing.T) {
	withoutPayload := pollEach(sinceCursor, func(row pgx.CollectableRow) (labtest.Values, error) {
		values, err := labtest.RowToValues(row)
		maps.DeleteFunc(values, func(column string, _ any) bool { return column == "payload" })
		return values, err
	})
	for _, schema := range []string{"", "uuid-key"} {
		lab := labtest.Lab{Schema: schema, Poll: withoutPayload}
		lab.Inline = "rows: 2\npayload_bytes: 100\nsteps: [{at: 10s, op: update, id: 1, payload: keep}]"
		labtest.Run(t, lab).Expect(t, labtest.Lossless+",captured=1")
		lab.Inline = "rows: 2\npayload_bytes: 100\nsteps: [{at: 10s, op: update, id: 1}]"
		labtest.Run(t, lab).Expect(t, "stale=1")
	}
}

func TestAPollOfAnyTableIsKilledWithItsRowsInHand(t *testing.T) {
	r := labtest.Run(t, labtest.Lab{
		Schema: "shop", Poll: pollEach(sinceCursor, labtest.RowToValues),
		Inline: "rows: 4\nsteps: [{at: 10s, op: update, id: 1..4}]\nfaults: [{at: 5s, fault: kill, when: undelivered}]",
	})
	if r.Expect(t, labtest.Lossless+",captured=4"); !r.Faults[0].Struck {
		t.Errorf("got %+v", r.Faults)
	}
}

func TestDeletesAndTruncatesOfAnyTableAreCaptured(t *testing.T) {
	known := map[any]labtest.Values{}
	labtest.Run(t, labtest.Lab{
		Schema: `CREATE TABLE notes (id int PRIMARY KEY, n int);`, Tables: []string{"notes"},
		Inline: "rows: 3\nsteps: [{at: 10s, op: delete, id: 2}, {at: 70s, op: truncate}]",
		Poll: func(ctx context.Context, source labtest.Source, emit func(labtest.Event) error) error {
			rows, _ := source.Conn.Query(ctx, `SELECT id FROM notes`)
			found, err := pgx.CollectRows(rows, labtest.RowToValues)
			gone := known
			known = map[any]labtest.Values{}
			for _, key := range found {
				known[key["id"]] = key
				delete(gone, key["id"])
			}
			if len(found) == 0 && len(gone) > 0 {
				return errors.Join(err, emit(labtest.TruncateTable("notes")))
			}
			for _, key := range gone {
				err = errors.Join(err, emit(labtest.DeleteRow("notes", key)))
			}
			return err
		},
	}).Expect(t, labtest.Lossless+",captured=2")
}
