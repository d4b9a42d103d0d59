package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
)

// session is one goroutine's way to the destination and to its source. It connects as it needs to.
type session struct {
	*destination
	conn *pgx.Conn
	// source runs the source's query, and meanings says what values mean while that is busy.
	source, meanings connection.OnDemand
}

func (d *destination) session() *session {
	scratch := d.audit.env.Scratch
	author := connection.OnDemand{Config: scratch.AuthorConfig(), Timeout: max(scratch.Timeout(), d.audit.Timeout)}
	return &session{destination: d, source: author, meanings: author}
}

// absentError says why a destination cannot be read yet. The pipeline may have yet to create it, or its database.
type absentError struct{ error }

func isAbsent(err error) bool {
	_, is := errors.AsType[absentError](err)
	return is
}

// copyRows reads the destination of that name.
func (s *session) copyRows(name string) compare.Rows {
	if s.printer != nil {
		return s.printer.rows(name)
	}
	return func(ctx context.Context, shape *table.Table, yield func(table.Values) error) error {
		err := s.begin(ctx)
		defer rollback(ctx, s.conn)
		if err != nil {
			return err
		}
		quoted, err := s.find(ctx, name)
		if err == nil {
			err = compare.Selected(s.conn, `SELECT * FROM `+quoted)(ctx, shape, yield)
		}
		if sqlstate.Of(err) == pgerrcode.UndefinedTable { // a loader is swapping it for a new one
			return absentError{err}
		}
		return err
	}
}

// sourceRows reads what a destination is held against.
func (s *session) sourceRows(query string) compare.Rows {
	return func(ctx context.Context, shape *table.Table, yield func(table.Values) error) error {
		return s.readSource(ctx, func(conn *pgx.Conn) error {
			err := compare.Selected(conn, query)(ctx, shape, yield)
			if code := sqlstate.Of(err); pgerrcode.IsDataException(code) || code == pgerrcode.ReadOnlySQLTransaction {
				return InputError{fmt.Errorf("run the source query: %w", err)}
			}
			return err
		})
	}
}

func (s *session) readSource(ctx context.Context, read func(*pgx.Conn) error) error {
	return s.source.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		defer rollback(ctx, conn)
		if err := compare.Begin(ctx, conn); err != nil {
			return err
		}
		return read(conn)
	})
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.conn == nil || s.conn.IsClosed() {
		s.conn, err = pgx.ConnectConfig(ctx, s.config)
	}
	return err
}

// begin starts a transaction on the destination's server, for the caller to roll back.
func (s *session) begin(ctx context.Context) error {
	if err := s.connect(ctx); sqlstate.Of(err) == pgerrcode.InvalidCatalogName {
		return absentError{fmt.Errorf("there is no database %q", s.config.Database)}
	} else if err != nil {
		return pg.Explain(err)
	}
	if err := compare.Begin(ctx, s.conn); err != nil {
		return err
	}
	const configure = `
		SELECT set_config('lock_timeout', $1::int::text, true), set_config('search_path',
		       concat_ws(', ', $2::text, quote_ident($3), nullif(current_setting('search_path'), '')), true)`
	a := s.audit
	lockTimeout := min(a.Timeout.Milliseconds()+1, math.MaxInt32)
	_, err := s.conn.Exec(ctx, configure, lockTimeout, a.env.Scratch.Name, a.source.Schema)
	return err
}

// find returns a table's name as the server quotes it.
func (s *session) find(ctx context.Context, name string) (quoted string, _ error) {
	// Another database may have a table of the same name. The lab's is the one that has the lab's own session.
	const locate = `
		SELECT t::text, t = ANY ($2::oid[]) AND EXISTS (
		       SELECT FROM pg_stat_activity
		       WHERE pid = $3 AND application_name = $4 AND datname = current_database())
		FROM to_regclass($1) AS t WHERE t IS NOT NULL`
	var isSource bool
	watched, lab := s.audit.env.Tables.OIDs(), s.audit.env.Scratch.Name
	switch err := s.conn.QueryRow(ctx, locate, name, watched, s.labPID, lab).Scan(&quoted, &isSource); {
	case errors.Is(err, pgx.ErrNoRows):
		return "", absentError{fmt.Errorf("there is no table %q", name)}
	case err != nil:
		return "", err
	case isSource:
		return "", InputError{errors.New("it is the lab's own table" +
			"\nTry: another name, --destination-database or --destination-dsn; or --table for those to watch")}
	}
	return quoted, nil
}

func rollback(ctx context.Context, conn *pgx.Conn) {
	if conn == nil {
		return
	}
	if _, err := conn.Exec(ctx, `ROLLBACK`); err != nil {
		_ = conn.Close(ctx) // its next use connects again
	}
}

func (s *session) close() {
	s.source.Close()
	if s.meanings.Close(); s.conn != nil {
		_ = s.conn.Close(context.Background()) // it has only read
	}
}
