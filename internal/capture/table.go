package capture

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

// Fields returns scan targets for the columns id, version, payload, updated_at
// and deleted, in that order.
func Fields(row *change.Row) []any {
	return []any{&row.ID, &row.Version, &row.Payload, &row.UpdatedAt, &row.Deleted}
}

// KeyList spells a table's key for ORDER BY, or for a comparison of rows.
func KeyList(t *table.Table) string {
	var names []string
	for _, column := range t.KeyColumns() {
		names = append(names, column.SQL)
	}
	return strings.Join(names, ", ")
}

// EachRow calls visit for every row, table by table in order of key. It leaves out an audit's markers.
func EachRow(ctx context.Context, conn *pgx.Conn, set *table.Set, visit func(change.Row) error) error {
	for _, t := range set.Tables() {
		result := conn.PgConn().ExecParams(ctx, `SELECT * FROM `+t.SQL+` ORDER BY `+KeyList(t), nil, nil, nil, nil)
		err := NewLayout(set, t.Number, Names(result.FieldDescriptions())).Each(result, func(row change.Row) error {
			if row.ID <= 0 {
				return nil
			}
			return visit(row)
		})
		if err != nil {
			return fmt.Errorf("read %s: %w", t.Name, err)
		}
	}
	return nil
}

// Snapshot returns which transactions conn can see now.
func Snapshot(ctx context.Context, conn *pgx.Conn) (snapshot change.Snapshot, err error) {
	if err := conn.QueryRow(ctx, `SELECT pg_current_snapshot()::text`).Scan(&snapshot); err != nil {
		return snapshot, fmt.Errorf("take a snapshot: %w", err)
	}
	return snapshot, nil
}
