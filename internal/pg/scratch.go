package pg

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/migrations"
)

// ScratchOptions say how a run shares its server.
type ScratchOptions struct {
	// Exclusive waits until no other lab run is on the server, and keeps them
	// waiting until Close. It is for runs that limit the log or stop the server.
	Exclusive bool
	// Database puts the schema in a database of the run's own, where a user's tables may have any name.
	Database bool
	// Confined is for a run with SQL of the user's. Unless the server is disposable, that gets a Database, and a
	// role with no rights outside it: see [Scratch.AuthorConfig].
	Confined bool
}

// Scratch is a fresh schema with the lab's tables, for one run.
type Scratch struct {
	// Name is the schema's. Publications, slots and sessions named Name or Name_* are the run's too.
	Name string
	// Conn is the control connection. A restart replaces it, and Close closes it.
	Conn *pgx.Conn

	server *Server
	lease  *lease // nil once closed
	config *pgx.ConnConfig
	reader *pgx.ConnConfig // nil until SelectOnly
	author *pgx.ConnConfig // nil unless confined
	// restartAtClose says that a setting is put back only by a restart.
	restartAtClose bool
	// exclusive and endTurn are the run's turn among this process's runs.
	exclusive bool
	endTurn   func()
	// control keeps NextSegment and a restart apart.
	control sync.Mutex
}

// NewScratch makes a schema for one run.
func (s *Server) NewScratch(ctx context.Context, o ScratchOptions) (*Scratch, error) {
	endTurn, err := s.takeLocalTurn(ctx, o.Exclusive)
	if err != nil {
		return nil, err
	}
	name := newRunName()
	lease, err := s.takeLease(ctx, name, o.Exclusive)
	if err != nil {
		endTurn()
		return nil, err
	}
	scratch := &Scratch{Name: name, server: s, lease: lease, config: s.SessionConfig()}
	scratch.exclusive, scratch.endTurn = o.Exclusive, endTurn
	Pin(scratch.config, map[string]string{"search_path": name, "application_name": name})
	if err := scratch.create(ctx, o); err != nil {
		return nil, errors.Join(Explain(err), scratch.Close())
	}
	return scratch, nil
}

func (s *Scratch) create(ctx context.Context, o ScratchOptions) (err error) {
	confine := o.Confined && !s.server.Disposable
	o.Database = o.Database || confine
	if s.Conn, err = s.Connect(ctx); err != nil {
		return err
	}
	if err := s.checkDatabase(ctx, o); err != nil {
		return err
	}
	create := fmt.Sprintf(`CREATE SCHEMA %[1]s; COMMENT ON SCHEMA %[1]s IS '%s'`, s.Name, Mark)
	if _, err := s.Conn.Exec(ctx, create); err != nil {
		return fmt.Errorf("create a schema: %w", err)
	}
	if !o.Database {
		return migrations.Apply(ctx, s.Conn)
	}
	if err := s.createDatabase(ctx, confine); err != nil {
		return err
	}
	return s.AsAuthor(ctx, func(conn *pgx.Conn) error { return migrations.Apply(ctx, conn) })
}

// checkDatabase refuses a database where the lab's table cannot be, or would do harm.
func (s *Scratch) checkDatabase(ctx context.Context, o ScratchOptions) error {
	const ask = `
		SELECT pg_is_in_recovery(), current_setting('search_path'),
		       has_database_privilege(current_database(), 'CREATE'),
		       format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user),
		       array(SELECT pubname::text FROM pg_publication WHERE puballtables ORDER BY 1)`
	var standby, mayCreate bool
	var searchPath, grant string
	var publications []string
	if err := s.Conn.QueryRow(ctx, ask).Scan(&standby, &searchPath, &mayCreate, &grant, &publications); err != nil {
		return fmt.Errorf("inspect the database: %w", err)
	}
	switch {
	case standby:
		return Advise(errors.New("create a schema: the server is a standby, and the lab must write"),
			"connect to the primary")
	case searchPath != s.Name:
		// The lab's statements would reach somebody else's tables.
		return Advise(errors.New("create a schema: the connection ignores search_path"), fixPooler)
	case !mayCreate:
		return Advise(errors.New("create a schema: permission denied for this database"), "have its owner run "+grant)
	case len(publications) > 0 && !s.server.Disposable && !o.Database:
		return Advise(fmt.Errorf("refuse to create a table: publication %q is FOR ALL TABLES, "+
			"so the table would reach its subscribers and could stop them", publications[0]),
			"a database of the lab's own: createdb cdclab")
	}
	return nil
}

// Config returns a copy of the settings for a connection into the schema.
func (s *Scratch) Config() *pgx.ConnConfig { return s.config.Copy() }

// Timeout is the server's.
func (s *Scratch) Timeout() time.Duration { return s.server.Timeout }

// Connect opens a connection into the schema. Close ends it, if the caller has not.
func (s *Scratch) Connect(ctx context.Context) (*pgx.Conn, error) { return connect(ctx, s.config) }

// reconnect replaces the control connection.
func (s *Scratch) reconnect(ctx context.Context) error {
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	disconnect(s.Conn)
	s.Conn = conn
	return nil
}

// lockPrivileges makes runs take turns at their database's privileges: PostgreSQL fails one of two changes at once.
// Its first key is "cdcl" in ASCII.
const lockPrivileges = `SELECT pg_advisory_xact_lock(1667523436, 1); `

// SelectOnly returns the settings of a real role that may read the schema's
// tables, present and future, and do nothing else. Close drops the role.
func (s *Scratch) SelectOnly(ctx context.Context) (*pgx.ConnConfig, error) {
	if err := s.server.RequireDisposable("create a role"); err != nil {
		return nil, err
	}
	if s.reader == nil {
		reader := s.Config()
		reader.User, reader.Password = s.Name+"_reader", rand.Text()
		reader.Database = database(s.config)
		const role = lockPrivileges + `
			CREATE ROLE %[1]s LOGIN PASSWORD '%[2]s' ROLE CURRENT_USER;
			COMMENT ON ROLE %[1]s IS '` + Mark + `';
			GRANT CONNECT ON DATABASE %[3]s TO %[1]s;
			GRANT USAGE ON SCHEMA %[4]s TO %[1]s;
			GRANT SELECT ON ALL TABLES IN SCHEMA %[4]s TO %[1]s;
			ALTER DEFAULT PRIVILEGES IN SCHEMA %[4]s GRANT SELECT ON TABLES TO %[1]s`
		create := role
		if reader.Database == s.Name {
			create += `; GRANT pg_read_all_data TO %[1]s` // the user's tables may be in any schema
		}
		quoted := pgx.Identifier{reader.Database}.Sanitize()
		if _, err := s.Conn.Exec(ctx, fmt.Sprintf(create, reader.User, reader.Password, quoted, s.Name)); err != nil {
			return nil, Explain(fmt.Errorf("create a role: %w", err))
		}
		s.reader = reader
	}
	return s.reader.Copy(), nil
}

// Keep makes Close leave the schema, for people to query. It needs no working
// control connection.
func (s *Scratch) Keep(ctx context.Context) error {
	return s.inGivenDatabase(ctx, func(r *leftovers) error {
		comment, err := readComment(ctx, r.conn, s.Name)
		if err != nil {
			return err
		}
		comment.mark = keptMark
		return comment.write(ctx, r.conn, s.Name)
	})
}

// ErrLeftBehind is wrapped by the error of a Close that could not remove everything.
var ErrLeftBehind = errors.New("objects of the run are left on the server")

const closeTimeout = 20 * time.Second

// Close ends the run's sessions, and drops its slots, publications, roles, database and
// schema, and puts its settings back.
// It works after the run's context has ended or its connections have died.
func (s *Scratch) Close() error {
	defer s.endTurn()
	if s.Conn != nil {
		disconnect(s.Conn)
	}
	if s.lease == nil {
		return nil
	}
	s.lease.stopPings()
	conn := s.lease.conn
	s.lease = nil
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := s.cleanUp(ctx, conn)
	if err != nil && ctx.Err() == nil {
		err = s.cleanUp(ctx, conn) // which now connects again, in case the first try was cut halfway
	}
	if err == nil && s.restartAtClose {
		c := s.server.cluster
		err = errors.Join(c.shutDown(ctx, c.postmaster, nil), s.server.Restart(ctx))
	}
	if err != nil {
		text := fmt.Sprintf("clean up %s: %s", s.Name, withoutAdvice(err))
		return &advised{text, "lab clean --dsn DSN, once that is mended", errors.Join(err, ErrLeftBehind)}
	}
	return nil
}

func (s *Scratch) leftovers(conn *pgx.Conn) *leftovers {
	return &leftovers{server: s.server, conn: conn, name: s.Name}
}

// cleanUp works through the lease's connection if that is alive, and closes it.
func (s *Scratch) cleanUp(ctx context.Context, conn *pgx.Conn) (err error) {
	if conn.Ping(ctx) != nil {
		disconnect(conn)
		if conn, err = s.server.ConnectSession(ctx); err != nil && s.server.Throwaway {
			return nil // it is down, and its files go with it
		} else if err != nil {
			return err
		}
	}
	defer disconnect(conn)
	err = errors.Join(s.dropStandby(ctx, conn), s.leftovers(conn).remove(ctx, false))
	// A closed session's locks linger until its backend has exited.
	_, unlocked := conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	return cmp.Or(err, unlocked)
}
