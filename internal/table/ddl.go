package table

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// The outlines of what a schema's file says of the server that it came from, and not of its tables. Passing over
// these is for convenience: what keeps a file from doing harm is the role that runs it.
var (
	passedOver = regexp.MustCompile(`^(` + strings.Join([]string{
		`\\(RESTRICT|UNRESTRICT|C|CONNECT|SET|UNSET|ECHO|ENCODING|TIMING|PSET)\s`,
		`(GRANT|REVOKE|COMMENT ON|SECURITY LABEL|REASSIGN OWNED|ALTER DEFAULT PRIVILEGES|ALTER SYSTEM) `,
		`(CREATE|ALTER|DROP) (ROLE|USER|GROUP|DATABASE|TABLESPACE|PUBLICATION|SUBSCRIPTION|POLICY|EVENT TRIGGER) `,
		`ALTER [^,]* (OWNER TO \S+|ROW LEVEL SECURITY) $`,
		`SET (SESSION |LOCAL )?(ROLE|AUTHORIZATION|\w+_TIMEOUT|DEFAULT_TABLESPACE|DEFAULT_WITH_OIDS|CLIENT_ENCODING) `,
		`(BEGIN|START TRANSACTION|COMMIT|END) `,
	}, "|") + `)`)
	drops  = regexp.MustCompile(`^(DROP|ALTER TABLE .* DROP (CONSTRAINT|DEFAULT)) `)
	absent = []string{
		pgerrcode.UndefinedTable, pgerrcode.UndefinedObject, pgerrcode.UndefinedFunction, pgerrcode.InvalidSchemaName,
	}
	data          = regexp.MustCompile(`^COPY .* FROM STDIN `)
	publicSchema  = regexp.MustCompile(`(?i)^(CREATE|DROP) SCHEMA (IF (NOT )?EXISTS )?"?public"?$`)
	authorization = regexp.MustCompile(`(?i)^(CREATE\s+SCHEMA\s+(?:IF\s+NOT\s+EXISTS\s+)?\S+)\s+AUTHORIZATION\s+\S+`)
)

// Create runs a file of DDL in an empty database, and returns the qualified names of the tables that names spell.
// It changes conn's settings. What the server refuses is an *input.Error with the file's line.
func Create(ctx context.Context, conn *pgx.Conn, file, ddl string, names []string) ([]string, error) {
	if _, err := conn.Exec(ctx, `SET search_path = public`); err != nil {
		return nil, fmt.Errorf("set the search path: %w", err)
	}
	lineEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	for _, s := range split(lineEnds.Replace(strings.TrimPrefix(ddl, "\ufeff"))) {
		if err := s.run(ctx, conn, file); err != nil {
			return nil, err
		}
	}
	if _, err := conn.Exec(ctx, `RESET ALL; SET search_path = public`); err != nil {
		return nil, fmt.Errorf("set the search path: %w", err)
	}
	return resolve(ctx, conn, file, names)
}

func (s statement) run(ctx context.Context, conn *pgx.Conn, file string) error {
	problem := &input.Error{File: file, Line: s.line}
	switch {
	case passedOver.MatchString(s.outline), publicSchema.MatchString(s.sql):
		return nil
	case s.sql[0] == '\\':
		problem.Cause = "the lab does not run psql's command " + input.Quote(strings.Fields(s.sql)[0])
		problem.Try = "one file of plain SQL, such as pg_dump --schema-only writes"
		return problem
	case data.MatchString(s.outline):
		problem.Cause, problem.Try = "the file holds data, and the lab invents its own", "pg_dump --schema-only"
		return problem
	}
	sql := authorization.ReplaceAllString(s.sql, "$1")
	_, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	refused := refusal(err)
	code := sqlstate.Of(err)
	switch {
	case err == nil:
		return nil
	case refused == nil:
		return fmt.Errorf("run line %d of %s: %w", s.line, humanize.Text(file), err)
	case drops.MatchString(s.outline) && slices.Contains(absent, code):
		return nil // as from pg_dump --clean: there is nothing to drop yet
	case code == pgerrcode.InsufficientPrivilege:
		problem.Try = "leave out --dsn to use a throwaway server, or add --disposable if nobody relies on this one"
	default:
		problem.Try = humanize.Text(refused.Hint)
	}
	characters := []rune(sql)
	problem.Line += strings.Count(string(characters[:min(max(0, int(refused.Position)-1), len(characters))]), "\n")
	problem.Cause = humanize.Text(refused.Message)
	return problem
}

// A name is taken as SQL spells it. Failing that, it may be the very name of one table, in any schema.
const findTables = `
	SELECT format('%I.%I', nspname, relname), relname::text, nspname || '.' || relname,
	       CASE WHEN relispartition THEN pg_partition_root(c.oid)::text ELSE '' END, c.oid
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|information_schema$|cdclab_[0-9a-f]{12}$)' ORDER BY c.oid`

func resolve(ctx context.Context, conn *pgx.Conn, file string, names []string) (qualified []string, _ error) {
	type found struct {
		SQL, Name, Dotted, Root string
		OID                     uint32
	}
	rows, _ := conn.Query(ctx, findTables)
	tables, err := pgx.CollectRows(rows, pgx.RowToStructByPos[found])
	if err != nil {
		return nil, fmt.Errorf("list the schema's tables: %w", err)
	}
	for _, name := range names {
		var oid uint32
		err := conn.QueryRow(ctx, `SELECT coalesce(to_regclass($1)::oid, 0)`, name).Scan(&oid)
		if err != nil && refusal(err) == nil {
			return nil, fmt.Errorf("find the table %s: %w", input.Quote(name), err)
		}
		var matches []found
		var known []string
		for _, t := range tables {
			if known = append(known, strings.TrimPrefix(t.SQL, "public.")); t.OID == oid ||
				oid == 0 && (t.Name == name || t.Dotted == name || strings.HasSuffix(t.SQL, "."+name)) {
				matches = append(matches, t)
			}
		}
		problem := &input.Error{File: file}
		switch {
		case len(matches) == 0:
			problem.Cause, problem.Try = "it makes no table "+input.Quote(name), input.Suggest(name, known)
		case len(matches) > 1:
			problem.Cause, problem.Try = "it makes several tables "+input.Quote(name), matches[0].SQL
		case matches[0].Root != "":
			problem.Cause, problem.Try = input.Quote(name)+" is a partition", "its table, "+matches[0].Root
		case slices.Contains(qualified, matches[0].SQL):
			problem.Cause = "the table " + matches[0].SQL + " is given twice"
		default:
			qualified = append(qualified, matches[0].SQL)
			continue
		}
		return nil, problem
	}
	return qualified, nil
}

// adjustments lists what the lab must change before it can write the tables $1 with the replica identity $2, if any.
const adjustments = `
	WITH watched AS (
		SELECT name::regclass AS oid FROM unnest($1::text[]) AS name
		UNION SELECT relid FROM unnest($1::text[]) AS name, pg_partition_tree(name::regclass))
	-- Rows that the file inserted have no numbers.
	SELECT format('TRUNCATE %s CASCADE', name) FROM unnest($1::text[]) AS name WHERE pg_relation_size(name) > 0
		OR EXISTS (SELECT FROM pg_partition_tree(name::regclass) WHERE pg_relation_size(relid) > 0)
	UNION ALL
	-- Keys are the lab's to choose, and to change.
	SELECT format('ALTER TABLE %s ALTER %I SET GENERATED BY DEFAULT', attrelid::regclass, attname)
	FROM pg_attribute WHERE attidentity = 'a' AND attrelid = ANY ($1::text[]::regclass[])
	UNION ALL
	-- Once a table with no replica identity is published, it can be neither updated nor deleted from.
	SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', oid::regclass, identity) FROM pg_class, LATERAL (
		SELECT CASE WHEN relkind = 'r' AND relreplident <> 'f' AND pg_get_replica_identity_index(oid) IS NULL
		            THEN 'FULL'
		            WHEN $2 = 'DEFAULT' AND NOT EXISTS (
		                SELECT FROM pg_index WHERE indrelid = oid AND indisprimary AND indimmediate) THEN NULL
		            ELSE nullif($2, '') END) AS chosen (identity)
	WHERE oid IN (TABLE watched) AND identity IS NOT NULL`

// Adjust readies the named tables for a run. Identity is FULL or DEFAULT, or "" to keep each table's own.
func Adjust(ctx context.Context, conn *pgx.Conn, names []string, identity string) error {
	rows, _ := conn.Query(ctx, adjustments, names, identity)
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(statements) > 0 {
		_, err = conn.Exec(ctx, strings.Join(statements, "; "))
	}
	if err != nil {
		return fmt.Errorf("prepare the tables: %w", err)
	}
	return nil
}
