// Package catalog reads what PostgreSQL's catalogs say of a user's table: its name, its stamp
// column, and the keys of the tables that hold its rows. It reads no row, and waits for no lock.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/plumbing/shell"
)

// Table is an ordinary or partitioned table.
type Table struct {
	Relation
	// OID is that of the last table to bear the name.
	OID uint32
	// Name is quoted and qualified.
	Name        string
	Partitioned bool
	Stamp       Stamp
	// Published says that it is read through a publication, which leaves out generated columns.
	Published bool
}

// Relation is a table's name, unquoted.
type Relation struct{ Schema, Table string }

// Stamp is the column that a poller reads by. It has no name if there is none.
type Stamp struct {
	Name, Type string
	// Zoned marks a timestamptz, and Zoneless a timestamp.
	Zoned, Zoneless bool
	// Unlogged says that it is generated, and so not in the log.
	Unlogged bool
}

var notTables = map[string]string{"v": "a view", "m": "a materialized view", "f": "a foreign table"}

// Find takes a name as SQL spells it.
func Find(ctx context.Context, conn *pgx.Conn, name string) (t Table, err error) {
	const find = `
		SELECT c.oid, format('%I.%I', nspname, relname), nspname, relname, relkind::text
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE c.oid = to_regclass($1)`
	var kind string
	err = conn.QueryRow(ctx, find, name).Scan(&t.OID, &t.Name, &t.Schema, &t.Table, &kind)
	t.Partitioned = kind == "p"
	badName := []string{pgerrcode.SyntaxError, pgerrcode.InvalidName, pgerrcode.FeatureNotSupported}
	switch {
	case errors.Is(err, pgx.ErrNoRows), slices.Contains(badName, sqlstate.Of(err)):
		return t, Refuse(suggestTable(ctx, conn, name), "find table %s: this database has none of that name", name)
	case err != nil:
		return t, fmt.Errorf("find the table: %w", err)
	case notTables[kind] != "":
		return t, Refuse("the table that its rows come from",
			"use %s: it is %s, and the log holds only changes to tables", t.Name, notTables[kind])
	case t.Schema == "pg_catalog" || t.Schema == "information_schema" || kind != "r" && kind != "p":
		return t, Refuse("a table that your application writes", "use %s: it is not an ordinary table", t.Name)
	}
	return t, nil
}

// suggestTable looks for the name in other schemas and letter cases.
func suggestTable(ctx context.Context, conn *pgx.Conn, name string) string {
	const alike = `
		SELECT format('%I.%I', nspname, relname)
		FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p')
		  AND lower(translate($1, '"', '')) IN (lower(relname), lower(nspname || '.' || relname))
		ORDER BY 1 LIMIT 1`
	found := `schema."Table"`
	_ = conn.QueryRow(ctx, alike, name).Scan(&found) // with none, the pattern will do
	return "the name as SQL spells it: --table " + shell.Quote(found)
}

// FindStamp takes the column as it is spelt, or else as SQL would read it. If the table has none of that
// name, it returns another that is a timestamp, if there is one.
func (t *Table) FindStamp(ctx context.Context, conn *pgx.Conn, name string) (other string, _ error) {
	// A domain has its base type's output function.
	const find = `
		SELECT attname, named, format_type(atttypid, NULL), zoned, zoneless,
		       attgenerated = 'v' OR attgenerated = 's' AND $3
		FROM pg_attribute JOIN pg_type t ON t.OID = atttypid, LATERAL (
			SELECT lower(attname) = lower($2) OR '"' || replace(attname, '"', '""') || '"' = $2 AS named,
			       typoutput = 'timestamptz_out'::regproc AS zoned, typoutput = 'timestamp_out'::regproc AS zoneless) x
		WHERE attrelid = $1 AND attnum > 0 AND (named OR zoned OR zoneless)
		ORDER BY named DESC, attname = $2 DESC, attname = lower($2) DESC, attnum DESC LIMIT 1`
	var found Stamp
	var named bool
	err := conn.QueryRow(ctx, find, t.OID, name, t.Published).
		Scan(&found.Name, &named, &found.Type, &found.Zoned, &found.Zoneless, &found.Unlogged)
	switch {
	case err != nil && !errors.Is(err, pgx.ErrNoRows):
		return "", fmt.Errorf("find the stamp: %w", err)
	case !named:
		return found.Name, nil
	}
	t.Stamp = found
	return "", nil
}

// Refuse returns a mistake of the user's, in which names from the server stay text.
func Refuse(try, format string, args ...any) error {
	return &input.Error{Cause: humanize.Text(fmt.Sprintf(format, args...)), Try: humanize.Text(try)}
}
