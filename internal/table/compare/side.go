package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// side is a Check's source, or its copy, in PostgreSQL.
type side struct {
	// name is for errors.
	name  string
	conn  *pgx.Conn
	table *table.Table
	// columns has its own column for each of the comparison's.
	columns []sideColumn
	// These are SQL: its rows, the condition that one is not marked as deleted, and the user's condition.
	from, live, where string
	lockable          bool
}

// everyRow is the condition that leaves none out.
const everyRow = "true"

// has reports whether a column of the source has one here to be compared with.
func (s *side) has(wanted table.Column) bool {
	return slices.ContainsFunc(s.table.Columns, func(own table.Column) bool {
		return strings.EqualFold(own.Name, wanted.Name) && canHold(own.Type, wanted.Type)
	})
}

// describe finds a table, and whether LOCK would take it.
func (s *side) describe(ctx context.Context, name string) (err error) {
	if s.table, err = table.Describe(ctx, s.conn, name, ""); err != nil {
		return err
	}
	s.from = s.table.SQL
	const lockable = `
		SELECT relkind IN ('r', 'p', 'v') AND has_table_privilege(oid, 'SELECT') FROM pg_class WHERE oid = $1`
	return s.conn.QueryRow(ctx, lockable, s.table.OID).Scan(&s.lockable)
}

// align finds the side's columns for those of shape, which are some of source's.
func (s *side) align(shape, source *table.Table, where string) error {
	names := namesOf(s.table.Columns)
	l, err := fullLayout(shape, names)
	if err != nil {
		return err
	}
	for i, place := range l.places {
		own, wanted := s.table.Columns[place], shape.Columns[i]
		if !canHold(own.Type, wanted.Type) {
			return &input.Error{
				Cause: fmt.Sprintf("%s is %s, which cannot be compared with the source's %s",
					input.Quote(own.Name), own.Type.Declared, wanted.Type.Declared),
				Try: "a --source-query that converts it as the pipeline does, or --columns without it",
			}
		}
		s.columns = append(s.columns, sideColumn{sql: quoted(own.Name), own: own.Type, source: wanted.Type})
	}
	// The rule of layout.deliver, in SQL.
	s.live, s.where = everyRow, everyRow
	for _, place := range slices.Concat(l.flags, l.stamps) {
		mark := s.table.Columns[place]
		switch name, i := quoted(mark.Name), source.Index(mark.Name); {
		case i >= 0 && !marksDeletes(source.Columns[i]): // a value, which the user has left out
		case slices.Contains(l.stamps, place):
			s.live += ` AND coalesce(` + name + `::text, '') = ''`
		case mark.Type.Name == "bool":
			s.live += ` AND ` + name + ` IS NOT TRUE`
		default:
			s.live += ` AND nullif(` + name + `::text, '')::boolean IS NOT TRUE`
		}
	}
	if strings.TrimSpace(where) != "" {
		s.where = "(\n" + where + "\n)" // it may end in a comment
	}
	return nil
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

// selects is the query for a list of values from the rows that are not deleted, and meet the conditions.
func (s *side) selects(list string, conditions ...string) string {
	return `SELECT ` + list + ` FROM ` + s.from + ` WHERE ` + strings.Join(append(conditions, s.live), " AND ")
}

// whole lists the values of a row, under the comparison's names.
func (s *side) whole(shape *table.Table) string {
	var list []string
	for i, c := range s.columns {
		list = append(list, c.sql+" AS "+quoted(shape.Columns[i].Name))
	}
	return strings.Join(list, ", ")
}

// rows reads those that meet a condition.
func (s *side) rows(condition string, args ...any) Rows {
	return func(ctx context.Context, shape *table.Table, yield func(table.Values) error) error {
		var stopped error // which is not this side's fault
		read := Selected(s.conn, s.selects(s.whole(shape), condition), args...)
		err := read(ctx, shape, func(row table.Values) error {
			stopped = yield(row)
			return stopped
		})
		if stopped != nil {
			return stopped
		}
		return s.blame(err)
	}
}

// keys holds the keys of some rows: for each column of the key, a list of its values.
type keys [][]string

func (k keys) add(shape *table.Table, row table.Values) {
	for i, place := range shape.Key {
		k[i] = append(k[i], row[place].Text)
	}
}

// withKeys reads the rows that have these keys, and meet a condition.
func (s *side) withKeys(shape *table.Table, wanted keys, condition string) Rows {
	if len(wanted[0]) == 0 {
		return noRows
	}
	var columns, lists []string
	var args []any
	for i, place := range shape.Key {
		c := s.columns[place]
		columns, lists = append(columns, c.common()), append(lists, fmt.Sprintf("$%d::%s[]", i+1, c.as))
		args = append(args, wanted[i])
	}
	return s.rows(fmt.Sprintf(`%s AND (%s) IN (SELECT * FROM unnest(%s))`,
		condition, strings.Join(columns, ", "), strings.Join(lists, ", ")), args...)
}

// begin takes the lock of any SELECT ahead of the snapshot. A snapshot from before a TRUNCATE would see no rows.
func (s *side) begin(ctx context.Context) error {
	if err := Begin(ctx, s.conn); err != nil || !s.lockable {
		return s.blame(err)
	}
	return s.exec(ctx, `LOCK `+s.from+` IN ACCESS SHARE MODE`)
}

func (s *side) exec(ctx context.Context, sql string) error {
	_, err := s.conn.Exec(ctx, sql)
	return s.blame(err)
}

// newest returns the greatest stamp, of any row.
func (s *side) newest(ctx context.Context, stamp int) (change.Stamp, error) {
	var text string
	query := `SELECT coalesce(max(` + s.columns[stamp].sql + `)::text, '') FROM ` + s.from
	err := s.conn.QueryRow(ctx, query).Scan(&text)
	return parseStamp(text), s.blame(err)
}

// sum adds up the finite numbers of a column.
func (s *side) sum(ctx context.Context, place int) (sum string, _ error) {
	n := s.columns[place].sql
	if strings.HasPrefix(s.columns[place].own.Name, "float") {
		n += "::text" // which keeps all its digits
	}
	list := fmt.Sprintf(`coalesce(sum(%s::numeric) FILTER (WHERE abs(%[1]s::numeric) < 'Infinity'), 0)::text`, n)
	err := s.conn.QueryRow(ctx, s.selects(list, s.where)).Scan(&sum)
	return sum, s.blame(err)
}

// blame says which side an error came from, and makes the user's own mistakes an *input.Error.
func (s *side) blame(err error) error {
	switch refusal, refused := errors.AsType[*pgconn.PgError](err); {
	case err == nil:
		return nil
	case !refused || refusal.SeverityUnlocalized != "ERROR":
	case refusal.Code == pgerrcode.InsufficientPrivilege:
		err = &input.Error{Cause: humanize.Text(refusal.Message), Try: "a role that may SELECT all of its rows"}
	case refusal.Code == pgerrcode.SerializationFailure:
		err = pg.Advise(err, "the primary, or a longer max_standby_streaming_delay on the standby")
	case slices.Contains([]string{"0A", "22", "25", "3F", "42"}, refusal.Code[:2]): // its SQL, values or names
		err = &input.Error{Cause: humanize.Text(refusal.Message), Try: humanize.Text(refusal.Hint)}
	}
	return fmt.Errorf("%s: %w", s.name, pg.Explain(err))
}
