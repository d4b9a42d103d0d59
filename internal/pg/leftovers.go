package pg

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

// Mark is the comment that tells the lab's schemas and roles from
// others with a like name. It holds no quote, so it can stand in SQL as it is.
const Mark = "cdclab: temporary; lab clean removes it once its run has ended"

// keptMark replaces Mark on a schema that the user asked to keep.
const keptMark = "cdclab: kept; lab clean --kept removes it"

// Object is something of the lab's on a server.
type Object struct {
	// Kind is "slot", "publication", "setting", "database", "schema" or "role".
	Kind, Name string
}

func (o Object) String() string { return o.Kind + " " + o.Name }

// Outcome tells the user what cleaning up did to the object.
func (o Object) Outcome() string {
	if o.Kind == "setting" {
		return "Restored " + o.Name + "."
	}
	return "Removed " + o.String() + "."
}

// leftovers is what a run has on a server. The end of a run and lab clean remove
// it in the same way.
type leftovers struct {
	server *Server
	conn   *pgx.Conn
	name   string
	// removed lists what has been dropped or restored so far.
	removed []Object
}

// remove drops slots, which can bear no mark, before the marked objects that
// identify the run. So a removal that was cut short can be taken up again.
func (r *leftovers) remove(ctx context.Context, evenKept bool) error {
	// A drop that waits for a lock makes others queue behind it.
	if _, err := r.conn.Exec(ctx, `SET lock_timeout = '5s'`); err != nil {
		return err
	}
	if err := r.endSessions(ctx); err != nil {
		return err
	}
	if err := r.restoreSettings(ctx, 0); err != nil {
		return err
	}
	comment, err := readComment(ctx, r.conn, r.name)
	if err != nil {
		return err
	}
	withTables := comment.mark == Mark || comment.mark == keptMark && evenKept
	if err := r.dropNamed(ctx, withTables); err != nil || !withTables {
		return err
	}
	return r.dropSchema(ctx)
}

// pattern matches the names of the run's objects.
func (r *leftovers) pattern() string { return "^" + r.name + "(_|$)" }

// endSessions waits until they are gone, so that none creates anything later.
func (r *leftovers) endSessions(ctx context.Context) error {
	const end = `
		SELECT CASE WHEN $2 THEN pg_terminate_backend(pid) END
		FROM pg_stat_activity JOIN pg_roles ON pg_roles.oid = usesysid
		WHERE (application_name ~ $1 OR usename ~ $1) AND pid <> pg_backend_pid()
		  AND pg_has_role(usesysid, 'USAGE') AND (NOT rolsuper OR current_setting('is_superuser')::boolean)`
	start := time.Now()
	err := wait.Until(ctx, time.Millisecond, func() (bool, error) {
		found, err := r.conn.Exec(ctx, end, r.pattern(), time.Since(start) > replication.Grace)
		return found.RowsAffected() == 0, err
	})
	if err != nil {
		return fmt.Errorf("end the run's sessions: %w", err)
	}
	return nil
}

// namedObjects finds the run's objects outside its schema, in the order to drop them, each with its statement.
const namedObjects = `
	SELECT kind, name, format(statement, name) FROM (
		SELECT 1, 'slot', slot_name, '' FROM pg_replication_slots
		UNION ALL
		SELECT 2, 'publication', pubname, 'DROP PUBLICATION IF EXISTS %I' FROM pg_publication
		WHERE pg_has_role(pubowner, 'USAGE')
		UNION ALL
		SELECT 3, 'database', datname, 'DROP DATABASE IF EXISTS %I WITH (FORCE)' FROM pg_database
		WHERE $3 AND datname = $4 AND pg_has_role(datdba, 'USAGE')
		UNION ALL
		SELECT 4, 'role', rolname, '` + lockPrivileges + `DROP OWNED BY %1$I; DROP ROLE %1$I' FROM pg_roles
		WHERE shobj_description(oid, 'pg_authid') = $2
		  AND ($3 OR NOT EXISTS (SELECT FROM pg_database WHERE datname = $4)) -- it may own the kept tables
	) AS object (step, kind, name, statement)
	WHERE name ~ $1 ORDER BY step, name`

func (r *leftovers) dropNamed(ctx context.Context, withTables bool) error {
	rows, _ := r.conn.Query(ctx, namedObjects, r.pattern(), Mark, withTables, r.name)
	objects, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Kind, Name, Drop string }])
	if err != nil {
		return fmt.Errorf("list the run's objects: %w", err)
	}
	for _, o := range objects {
		if o.Kind == "slot" {
			err = replication.DropSlot(ctx, r.conn, o.Name)
		} else if _, err = r.conn.Exec(ctx, o.Drop); err != nil {
			err = fmt.Errorf("drop %s %s: %w", o.Kind, o.Name, err)
		}
		if err != nil {
			return err
		}
		r.removed = append(r.removed, Object{o.Kind, o.Name})
	}
	return nil
}

// dependents finds what lies outside a schema, yet would fall with it: a view on
// its table, a foreign key to it, a partition of it.
const dependents = `
	WITH RECURSIVE inside (classid, objid) AS (
		SELECT classid, objid FROM pg_depend
		WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace($1)
		UNION
		SELECT d.classid, d.objid
		FROM inside i JOIN pg_depend d ON (d.refclassid, d.refobjid) = (i.classid, i.objid)
		WHERE d.deptype <> 'n')
	SELECT DISTINCT pg_describe_object(d.classid, d.objid, d.objsubid)
	FROM inside i JOIN pg_depend d ON (d.refclassid, d.refobjid) = (i.classid, i.objid)
	WHERE (d.classid, d.objid) NOT IN (TABLE inside)
	   OR d.deptype = 'a' AND (pg_identify_object(d.classid, d.objid, 0)).schema NOT IN ($1, 'pg_toast')
	ORDER BY 1`

func (r *leftovers) dropSchema(ctx context.Context) error {
	rows, _ := r.conn.Query(ctx, dependents, r.name)
	others, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return fmt.Errorf("find what depends on the schema: %w", err)
	}
	if len(others) > 0 && !r.server.Throwaway {
		return Advise(fmt.Errorf("leave schema %s, since these depend on it: %q", r.name, others),
			"drop them, then run lab clean")
	}
	if _, err := r.conn.Exec(ctx, `DROP SCHEMA IF EXISTS `+r.name+` CASCADE`); err != nil {
		return fmt.Errorf("drop schema %s: %w", r.name, err)
	}
	r.removed = append(r.removed, Object{"schema", r.name})
	return nil
}

// schemaComment holds a schema's mark, and a line for each setting that the run has changed.
type schemaComment struct {
	mark string
	// former has each value as ALTER SYSTEM had it, or empty if it was not set.
	former []Setting
}

const restoreLine = "\nrestore "

// readComment returns the zero value if the schema is absent, or not this role's.
func readComment(ctx context.Context, conn *pgx.Conn, schema string) (n schemaComment, err error) {
	const read = `
		SELECT coalesce(max(obj_description(oid, 'pg_namespace')), '')
		FROM pg_namespace WHERE nspname = $1 AND pg_has_role(nspowner, 'USAGE')`
	var comment string
	if err := conn.QueryRow(ctx, read, schema).Scan(&comment); err != nil {
		return n, fmt.Errorf("read the schema's mark: %w", err)
	}
	lines := strings.Split(comment, restoreLine)
	n.mark = lines[0]
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		n.former = append(n.former, Setting{name, value})
	}
	return n, nil
}

func (n schemaComment) write(ctx context.Context, conn *pgx.Conn, schema string) error {
	comment := n.mark
	for _, s := range n.former {
		comment += restoreLine + s.Name + ": " + s.Value
	}
	// COMMENT takes no parameters, so pgx quotes the text.
	_, err := conn.Exec(ctx, `COMMENT ON SCHEMA `+schema+` IS $1`, pgx.QueryExecModeSimpleProtocol, comment)
	if err != nil {
		return fmt.Errorf("mark the schema: %w", err)
	}
	return nil
}
