package mutator

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

// StoreLog copies an operation log into the table operations, for people to query.
func StoreLog(ctx context.Context, conn *pgx.Conn, tables *table.Set, log []change.Operation) error {
	columns := []string{
		"version", "at", "asked", "did", "relation", "id", "old_id", "key", "updated_at", "xid", "committed", "ended",
	}
	rows := pgx.CopyFromSlice(len(log), func(i int) ([]any, error) {
		op := &log[i]
		t, id := tables.Split(op.ID)
		_, oldID := tables.Split(op.OldID)
		return []any{
			op.Version, op.At, op.Asked.String(), op.Did.String(), tables.Tables()[t].Name,
			zeronull.Int8(id), zeronull.Int8(oldID), zeronull.Text(tables.Key(op.ID)),
			op.UpdatedAt, zeronull.Int8(op.XID), op.Committed, op.Ended,
		}, nil
	})
	if _, err := conn.CopyFrom(ctx, pgx.Identifier{"operations"}, columns, rows); err != nil {
		return fmt.Errorf("store the operation log: %w", err)
	}
	return nil
}
