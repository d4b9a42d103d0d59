package mutator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

// valueSource gives the SQL for the keys and values of a write. For a schema's tables it is a *table.Inventor.
type valueSource interface {
	Key(t *table.Table, number string) table.Assignments
	Insert(t *table.Table, w table.Write) table.Assignments
	Update(t *table.Table, w table.Write, keepPayload bool) table.Assignments
	Rekey(t *table.Table, w table.Write, keepPayload bool) table.Assignments
}

// itemsValues writes the default table. Columns that a script adds to it are left to their defaults.
type itemsValues struct{}

func (itemsValues) Key(t *table.Table, number string) table.Assignments {
	return table.Assignments{Columns: []string{t.KeyColumns()[0].SQL}, Values: []string{number}}
}

func (v itemsValues) Insert(t *table.Table, w table.Write) table.Assignments {
	return v.Rekey(t, w, false)
}

func (v itemsValues) Rekey(t *table.Table, w table.Write, keepPayload bool) table.Assignments {
	return with(v.Update(t, w, keepPayload), t.KeyColumns()[0].SQL, w.Number)
}

func (itemsValues) Update(t *table.Table, w table.Write, keepPayload bool) table.Assignments {
	a := table.Assignments{Columns: []string{"version"}, Values: []string{w.Version}}
	if w.Stamp != "" && t.Stamp >= 0 {
		a = with(a, t.Columns[t.Stamp].SQL, w.Stamp)
	}
	i := t.Index("payload")
	if i < 0 { // it may have been renamed
		const payloadNumber = 3
		i = t.Place(payloadNumber)
	}
	if i < 0 || keepPayload {
		return a
	}
	c, value := t.Columns[i], "s.payload"
	if c.Type.IsJSON() {
		value = "to_json(s.payload)"
	}
	return with(a, c.SQL, value+"::"+c.Type.Declared)
}

// fillItems inserts the initial rows of the default table.
func (m *Mutator) fillItems(ctx context.Context, conn *pgx.Conn, zero change.Stamp) (contents, error) {
	ids := m.script.Initial
	states := make([]change.State, len(ids))
	rows := pgx.CopyFromSlice(len(ids), func(i int) ([]any, error) {
		stamp := zero.Add(m.script.Stamps.Of(ids[i]))
		row := change.Row{ID: ids[i], Payload: payload(ids[i], 0, m.cfg.PayloadBytes), UpdatedAt: stamp}
		states[i] = row.State()
		return []any{row.ID, row.Version, row.Payload, row.UpdatedAt}, nil
	})
	columns := []string{"id", "version", "payload", "updated_at"}
	if _, err := conn.CopyFrom(ctx, pgx.Identifier{table.Items}, columns, rows); err != nil {
		return contents{}, fmt.Errorf("insert the initial rows: %w", err)
	}
	return contents{states: states}, nil
}

// readItems is ledger.read for items with the columns that it began with. It is several times as fast.
func readItems(ctx context.Context, conn *pgx.Conn) (c contents, _ error) {
	var row change.Row
	rows, _ := conn.Query(ctx, `SELECT id, version, payload, updated_at, deleted FROM items WHERE id > 0 ORDER BY id`)
	_, err := pgx.ForEachRow(rows, capture.Fields(&row), func() error {
		c.states = append(c.states, row.State())
		return nil
	})
	if err != nil {
		return c, fmt.Errorf("read items: %w", err)
	}
	return c, nil
}

// Payload returns what a state of items holds, which may have been kept from an earlier write. It is not quick.
func (m *Mutator) Payload(id, version int64) string {
	own := payload(id, version, m.cfg.PayloadBytes)
	if version <= 0 || version > int64(len(m.log)) {
		return own
	}
	want := m.log[version-1].Digest
	for _, op := range slices.Backward(m.log[:version]) {
		if op.Digest != want {
			continue
		} else if text := payload(op.ID, op.Version, m.cfg.PayloadBytes); change.Digest(text) == want {
			return text
		}
	}
	for _, row := range m.initial.states {
		if row.Digest == want {
			return payload(row.ID, 0, m.cfg.PayloadBytes)
		}
	}
	return own
}

// payload returns what write version puts in row id. It is padded to size with
// noise that does not compress, so that a wide row is really stored out of line.
func payload(id, version int64, size int) string {
	text := append(make([]byte, 0, max(64, size+16)), "row-"...)
	text = strconv.AppendInt(text, id, 10)
	text = append(text, "-write-"...)
	text = strconv.AppendInt(text, version, 10)
	if len(text) >= size {
		return string(text)
	}
	text = append(text, '-')
	for noise := rand.NewPCG(uint64(id), uint64(version)); len(text) < size; {
		text = strconv.AppendUint(text, noise.Uint64(), 32)
	}
	return string(text[:size])
}
