package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Leaf is a table that holds rows: the table itself, a partition or an inheritance child.
type Leaf struct {
	Relation
	OID    uint32
	Name   string
	Logged bool
	// Subscribed says that a subscription fills the table, so that its commits bear the publisher's times.
	Subscribed bool
	// Key is the primary key, or without one the replica identity's index.
	Key        []string
	Deferrable bool
	// Identity is the columns by which the log names an old row.
	Identity          []string
	IdentityGenerated bool
	// Unlogged is the generated columns that the log leaves out.
	Unlogged []string
}

// Tree is SQL for the table $1 and its descendants.
const Tree = `tree (oid) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = oid)`

// Leaves lists those of the table that now has the name or, if none has, of the table
// that last had it.
func (t *Table) Leaves(ctx context.Context, conn *pgx.Conn) ([]Leaf, error) {
	const find = `
		SELECT c.oid, relkind = 'p' FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1 AND relname = $2`
	err := conn.QueryRow(ctx, find, t.Schema, t.Table).Scan(&t.OID, &t.Partitioned)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("inspect the table: %w", err)
	}
	const list = `
		WITH RECURSIVE ` + Tree + `,
		indexes AS NOT MATERIALIZED (
			SELECT indrelid, indisprimary, indisreplident, indimmediate,
			       array(SELECT attname::text FROM pg_attribute
			             WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
			             ORDER BY array_position(indkey::int2[], attnum)) AS columns
			FROM pg_index WHERE indisvalid AND indislive)
		SELECT nspname, relname, c.oid, format('%I.%I', nspname, relname), relkind = 'r' AND relpersistence = 'p',
		       EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid IN (TABLE tree)),
		       coalesce(pk.columns, chosen.columns), pk.indimmediate IS FALSE,
		       identity, (identity && every.generated) IS TRUE,
		       CASE WHEN $2 THEN every.generated ELSE every.virtual END
		FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace
		LEFT JOIN indexes pk ON pk.indrelid = c.oid AND pk.indisprimary
		LEFT JOIN indexes chosen ON chosen.indrelid = c.oid AND chosen.indisreplident,
		LATERAL (SELECT array_agg(attname::text) AS columns,
		                array_agg(attname::text) FILTER (WHERE attgenerated <> '') AS generated,
		                array_agg(attname::text) FILTER (WHERE attgenerated = 'v') AS virtual
		         FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) every,
		LATERAL (SELECT CASE WHEN relreplident = 'f' THEN every.columns
		                     WHEN relreplident = 'i' THEN chosen.columns
		                     WHEN relreplident = 'd' AND pk.indimmediate THEN pk.columns END AS identity) replica
		WHERE relkind <> 'p' ORDER BY c.oid`
	rows, _ := conn.Query(ctx, list, t.OID, t.Published)
	leaves, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Leaf])
	if err != nil {
		return nil, fmt.Errorf("inspect the table: %w", err)
	}
	return leaves, nil
}

// Obstacle says what keeps a reader of the log from following the leaf, if anything does.
func (l *Leaf) Obstacle() (cause, try string) {
	const unnamed = ", so the log does not say which row a DELETE removed"
	try = "have its owner add a primary key"
	alter := "have its owner run ALTER TABLE " + l.Name + " REPLICA IDENTITY "
	switch {
	case !l.Logged:
		try = "a logged table, or one partition that is"
		cause = "it is unlogged, temporary or foreign, so its changes are not in the log"
	case l.Identity == nil && l.Deferrable:
		try, cause = alter+"FULL", "its primary key is deferrable and is no replica identity"+unnamed
	case l.Identity == nil && l.Key != nil:
		try, cause = alter+"DEFAULT", "its replica identity is NOTHING or a dropped index"+unnamed
	case l.Identity == nil:
		cause = "it has no primary key and no replica identity" + unnamed
	case l.Key == nil:
		cause = "it has no primary key to tell its rows apart"
	case slices.ContainsFunc(l.Key, func(column string) bool { return slices.Contains(l.Unlogged, column) }):
		try, cause = "no --publication", "its key holds a generated column, which is not in the log"
	default:
		return "", ""
	}
	return cause, try
}
