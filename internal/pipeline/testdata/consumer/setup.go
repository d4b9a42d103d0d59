package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// setUp makes the slot and the first copy, unless an earlier start has finished both.
func setUp(ctx context.Context, conn *pgx.Conn, replication *pgconn.PgConn) error {
	var exists bool
	const find = `SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)`
	if err := conn.QueryRow(ctx, find, slot).Scan(&exists); err != nil {
		return err
	}
	if on("list-partitions") {
		if err := publishPartitions(ctx, conn); err != nil {
			return err
		}
	}
	if on("null-as-default") {
		if err := readDefaults(ctx, conn); err != nil {
			return err
		}
	}
	replacesSlot := on("new-slot") || on("temporary-slot") || on("copy-after-lost-slot")
	switch {
	case exists && on("slot-means-copied"):
		return nil
	case recall("ready") != "" && (exists || !replacesSlot):
		return nil // if the slot is lost, reading it will fail
	case exists:
		if err := pglogrepl.DropReplicationSlot(ctx, replication, slot,
			pglogrepl.DropReplicationSlotOptions{Wait: true}); err != nil {
			return err
		}
	}
	if on("copy-before-slot") {
		if err := copyTables(ctx, conn, ""); err != nil {
			return err
		}
	}
	snapshot, err := makeSlot(ctx, replication)
	switch {
	case err != nil:
	case on("snapshot"):
		err = copyTables(ctx, conn, snapshot)
	case on("slot-then-copy"): // the log then repeats some of what the copy has
		err = copyTables(ctx, conn, "")
	}
	if err == nil {
		save("ready", "yes")
	}
	return err
}

// publishPartitions makes a publication of its own, of the partitions that there are at its first start.
func publishPartitions(ctx context.Context, conn *pgx.Conn) error {
	if publication += "_partitions"; recall("ready") != "" {
		return nil
	}
	var leaves string
	const list = `
		SELECT string_agg(coalesce(relid, t)::text, ',')
		FROM unnest($1::text[]::regclass[]) AS t LEFT JOIN pg_partition_tree(t) ON true
		WHERE isleaf IS NOT FALSE`
	err := conn.QueryRow(ctx, list, tables).Scan(&leaves)
	if err == nil {
		_, err = conn.Exec(ctx, "CREATE PUBLICATION "+publication+" FOR TABLE "+leaves)
	}
	return err
}

func readDefaults(ctx context.Context, conn *pgx.Conn) error {
	rows, _ := conn.Query(ctx, `
		SELECT attname::text, btrim(split_part(pg_get_expr(adbin, adrelid), '::', 1), '''')
		FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
		WHERE adrelid = ANY ($1::text[]::regclass[]) AND pg_get_expr(adbin, adrelid) NOT LIKE '%(%'`, tables)
	var column, value string
	_, err := pgx.ForEachRow(rows, []any{&column, &value}, func() error {
		defaults[column] = []byte(value)
		return nil
	})
	return err
}

// makeSlot returns the name of a snapshot that sees all that the slot will not send.
func makeSlot(ctx context.Context, replication *pgconn.PgConn) (string, error) {
	options := pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "EXPORT_SNAPSHOT"}
	if options.Temporary = on("temporary-slot"); on("failover") {
		options.SnapshotAction = "(SNAPSHOT 'export', FAILOVER)"
	}
	made, err := pglogrepl.CreateReplicationSlot(ctx, replication, slot, "pgoutput", options)
	return made.SnapshotName, err
}

// copyTables prints the tables as the snapshot sees them, or with "" as they are now.
func copyTables(ctx context.Context, conn *pgx.Conn, snapshot string) error {
	if recall("copying") != "" && !on("copy-over-old-rows") {
		for _, table := range tables {
			write(event{Op: "t", Source: source{Table: table}})
		}
	}
	save("copying", "yes")
	if on("page-by-offset") || on("page-by-key") {
		return forEachTable(func(table string) error { return copyPages(ctx, conn, table) })
	}
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		if snapshot != "" {
			if _, err := tx.Exec(ctx, fmt.Sprintf("SET TRANSACTION SNAPSHOT '%s'", snapshot)); err != nil {
				return err
			}
		}
		return forEachTable(func(table string) error {
			if on("stop-at-empty-page") {
				return copyHeapPages(ctx, conn, table)
			}
			_, _, err := copyRows(ctx, conn, table, "")
			return err
		})
	})
}

func forEachTable(do func(table string) error) (err error) {
	for i := 0; i < len(tables) && err == nil; i++ {
		err = do(tables[i])
	}
	return err
}

// copyPages reads each page in a transaction of its own.
func copyPages(ctx context.Context, conn *pgx.Conn, table string) error {
	const size = 10
	const findKey = `
		SELECT array_agg(attname::text), string_agg(quote_ident(attname), ',')
		FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
		WHERE indrelid = $1::regclass AND indisprimary`
	var names []string
	var key string
	if err := conn.QueryRow(ctx, findKey, table).Scan(&names, &key); err != nil {
		return err
	}
	for offset, page := 0, "ORDER BY "+key; ; {
		count, last, err := copyRows(ctx, conn, table, fmt.Sprint(page, " LIMIT ", size))
		if err != nil || count < size {
			return err
		}
		var after []string
		for _, name := range names {
			after = append(after, "'"+strings.ReplaceAll(fmt.Sprint(last[name]), "'", "''")+"'")
		}
		if offset += size; on("page-by-offset") {
			page = fmt.Sprint("ORDER BY ", key, " OFFSET ", offset)
		} else {
			page = fmt.Sprintf("WHERE (%s) > (%s) ORDER BY %[1]s", key, strings.Join(after, ","))
		}
	}
}

// copyHeapPages reads as many pages as the planner knows of, and then goes on until one has no rows.
func copyHeapPages(ctx context.Context, conn *pgx.Conn, table string) error {
	var known int
	err := conn.QueryRow(ctx, `SELECT relpages FROM pg_class WHERE oid = $1::regclass`, table).Scan(&known)
	for page, count := 0, 1; err == nil && (page <= known || count > 0); page++ {
		count, _, err = copyRows(ctx, conn, table, fmt.Sprintf("WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'", page, page+1))
	}
	return err
}

func copyRows(ctx context.Context, conn *pgx.Conn, table, clauses string) (count int, last row, _ error) {
	rows, _ := conn.Query(ctx, "SELECT * FROM "+table+" "+clauses, pgx.QueryExecModeSimpleProtocol)
	defer rows.Close()
	for ; rows.Next(); count++ {
		last = row{}
		for i, column := range rows.FieldDescriptions() {
			text := rows.RawValues()[i]
			if on("julian-snapshot") {
				text = throughJulian(column.DataTypeOID, text)
			}
			last.set(column.Name, column.DataTypeOID, text)
		}
		write(event{Op: "r", Source: source{Table: table}, After: last})
	}
	return count, last, rows.Err()
}
