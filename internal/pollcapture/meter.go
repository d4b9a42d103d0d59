package pollcapture

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/table"
)

// A table counts the rows of its scans, and an index those that it led to.
const writeMeter = `
	WITH roots AS (SELECT unnest($1::oid[] || 'trigger_changes'::regclass::oid) AS oid),
	     heaps AS (TABLE roots UNION SELECT relid::oid FROM roots, pg_partition_tree(oid::regclass))
	SELECT string_agg(format('pg_stat_get_xact_tuples_%s(%L)', how, oid), ' + ') FROM (
		SELECT how, oid FROM heaps, unnest('{returned,fetched}'::text[]) AS how
		UNION ALL SELECT 'fetched', indexrelid FROM pg_index WHERE indrelid IN (TABLE heaps)) AS counters`

// meter has SQL for the rows that a session has read lately, by the server's own count. Only the difference between
// two readings in one transaction has a meaning.
type meter struct {
	sql    string
	tables []*table.Table
}

// update follows a change of schema, which may bring a partition or an index.
func (m *meter) update(ctx context.Context, conn *pgx.Conn, set *table.Set) error {
	tables := set.Tables()
	if slices.Equal(m.tables, tables) {
		return nil
	}
	if err := conn.QueryRow(ctx, writeMeter, set.OIDs()).Scan(&m.sql); err != nil {
		return fmt.Errorf("list the tables' indexes: %w", err)
	}
	m.tables = tables
	return nil
}
