package doctor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/table"
)

// tableFacts are what the catalogs and statistics say of a table, its partitions and its children.
type tableFacts struct {
	catalog.Table
	leaves []catalog.Leaf
	// otherStamp is a timestamp column, where none has the usual name.
	otherStamp string
	stamp      stampFacts
	usage      usageFacts
}

type stampFacts struct {
	// Column is quoted for SQL.
	Column string
	// Digits is how many the type keeps of a second. WholeSeconds says that the sampled values use none.
	Digits       int
	WholeSeconds bool
	Nullable     bool
	// Unindexed and Untriggered name leaves.
	Unindexed, Untriggered []string
}

// A trigger counts if it fires before every update of a row, and its code or its arguments name the column.
const stampQuery = `
	WITH RECURSIVE ` + catalog.Tree + `,
	leaves AS (
		SELECT oid, oid::regclass::text AS name, attnum, attnotnull
		FROM tree JOIN pg_class USING (oid) JOIN pg_attribute ON attrelid = oid AND attname = $2 WHERE relkind <> 'p'),
	types (oid, modifier, required) AS (
		SELECT atttypid, atttypmod, false FROM pg_attribute WHERE attrelid = $1 AND attname = $2
		UNION ALL SELECT typbasetype, typtypmod, typnotnull FROM types JOIN pg_type USING (oid) WHERE typtype = 'd')
	SELECT quote_ident($2),
	       (SELECT coalesce(max(nullif(modifier, -1)), 6) FROM types),
	       (SELECT bool_and(concat(histogram_bounds, most_common_vals) ~ '^[^.]+$') IS TRUE FROM pg_stats
	        WHERE attname = $2 AND null_frac < 1 AND (schemaname, tablename) IN (
	            SELECT nspname, relname FROM leaves JOIN pg_class USING (oid)
	            JOIN pg_namespace n ON n.oid = relnamespace)),
	       EXISTS (SELECT FROM leaves WHERE NOT attnotnull) AND NOT EXISTS (SELECT FROM types WHERE required),
	       array(SELECT name FROM leaves l WHERE NOT EXISTS (
	           SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am am ON am.oid = relam
	           WHERE indrelid = l.oid AND indkey[0] = attnum AND indisvalid AND indpred IS NULL
	             AND amname IN ('btree', 'brin')) ORDER BY 1),
	       array(SELECT name FROM leaves l WHERE NOT EXISTS (
	           SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
	           WHERE tgrelid = l.oid AND tgtype & 19 = 19 -- row, before, update
	             AND tgenabled IN ('O', 'A') AND cardinality(tgattr::int2[]) = 0
	             AND (strpos(lower(prosrc), lower($2)) > 0 OR position(convert_to($2, 'UTF8') IN tgargs) > 0))
	           ORDER BY 1)`

type usageFacts struct {
	// Cascades are the foreign keys, from or to the table, that write rows by themselves.
	Cascades []string
	// Large names the leaves that keep values out of line, and whose old rows are not in the log.
	Large   []string
	Deletes int64
	// Longest is the age of the database's oldest open transaction, and Holder who has it.
	Longest time.Duration
	Holder  string
	// Hidden counts the sessions that the role may not look at.
	Hidden int
}

const usageQuery = `
	WITH RECURSIVE ` + catalog.Tree + `,
	sessions AS (
		SELECT * FROM pg_stat_activity
		WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL),
	oldest AS (
		SELECT xact_start, 'process ' || pid AS holder FROM sessions
		WHERE backend_type = 'client backend' AND xact_start IS NOT NULL
		UNION ALL SELECT prepared, 'the prepared transaction ' || quote_literal(gid) FROM pg_prepared_xacts
		WHERE database = current_database()
		ORDER BY 1 LIMIT 1)
	SELECT array(SELECT format('%I (%s to %s)', conname, confrelid::regclass, conrelid::regclass) FROM pg_constraint
	             WHERE contype = 'f' AND conparentid = 0 AND (conrelid IN (TABLE tree) OR confrelid IN (TABLE tree))
	               AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')) ORDER BY 1),
	       array(SELECT oid::regclass::text FROM tree JOIN pg_class USING (oid)
	             WHERE relreplident <> 'f' AND pg_relation_size(nullif(reltoastrelid, 0)) > 0 ORDER BY 1),
	       (SELECT sum(pg_stat_get_tuples_deleted(oid))::bigint FROM tree),
	       coalesce((SELECT clock_timestamp() - xact_start FROM oldest), '0'),
	       coalesce((SELECT holder FROM oldest), ''),
	       (SELECT count(*) FROM sessions WHERE backend_type IS NULL)`

// ExamineTable reports on a table, named as in SQL. With no stampColumn it takes the usual one.
func ExamineTable(ctx context.Context, server *pg.Server, name, stampColumn string) (*Table, error) {
	// In one transaction, with nothing prepared, a pooler makes no difference and keeps nothing.
	config := server.Config()
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, pg.Explain(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	// Only the size of large values takes a lock, for which a rewrite of the table would keep it waiting.
	const begin = `BEGIN READ ONLY; SET LOCAL lock_timeout = '5s'; SET LOCAL DateStyle = ISO; SET LOCAL jit = off`
	var f tableFacts
	if _, err = conn.Exec(ctx, begin); err == nil {
		err = f.gather(ctx, conn, name, stampColumn)
	}
	if err != nil {
		return nil, pg.Explain(err)
	}
	return f.diagnose(), nil
}

func (f *tableFacts) gather(ctx context.Context, conn *pgx.Conn, name, stampColumn string) (err error) {
	if f.Table, err = catalog.Find(ctx, conn, name); err != nil {
		return err
	}
	if f.leaves, err = f.Leaves(ctx, conn); err != nil {
		return err
	}
	if f.otherStamp, err = f.FindStamp(ctx, conn, cmp.Or(stampColumn, table.DefaultStamp)); err != nil {
		return err
	}
	if f.Stamp.Name != "" {
		rows, _ := conn.Query(ctx, stampQuery, f.OID, f.Stamp.Name)
		if f.stamp, err = pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[stampFacts]); err != nil {
			return fmt.Errorf("inspect the stamp column: %w", err)
		}
	} else if stampColumn != "" {
		return catalog.Refuse(f.nameTheStamp(), "find the stamp: %s has no column %q", f.Name, stampColumn)
	}
	rows, _ := conn.Query(ctx, usageQuery, f.OID)
	if f.usage, err = pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[usageFacts]); err != nil {
		return fmt.Errorf("read the table's statistics: %w", err)
	}
	return nil
}
