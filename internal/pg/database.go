package pg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/sqlstate"
)

// createDatabase moves the run to a database of its own, which has the run's name. The marked schema in the given
// database stays behind, empty, for Clean to know the run by.
func (s *Scratch) createDatabase(ctx context.Context, confine bool) (err error) {
	if _, err = s.Conn.Exec(ctx, `CREATE DATABASE `+s.Name+` TEMPLATE template0`); err == nil {
		const restrict = `REVOKE ALL ON DATABASE %[1]s FROM PUBLIC; COMMENT ON DATABASE %[1]s IS '` + Mark + `'`
		_, err = s.Conn.Exec(ctx, fmt.Sprintf(restrict, s.Name))
	}
	if sqlstate.Of(err) == pgerrcode.InsufficientPrivilege {
		return Advise(errors.New("create a database for the run's own tables: permission denied"),
			"a role with CREATEDB, or leave out --dsn to use a throwaway server")
	} else if err != nil {
		return fmt.Errorf("create a database: %w", err)
	}
	s.config.Database = s.Name
	Pin(s.config, map[string]string{"search_path": s.SearchPath()})
	if err := s.reconnect(ctx); err != nil {
		return err
	}
	if _, err := s.Conn.Exec(ctx, `CREATE SCHEMA `+s.Name); err != nil {
		return fmt.Errorf("create a schema: %w", err)
	}
	if confine {
		return s.createAuthor(ctx)
	}
	return nil
}

// createAuthor makes the role that runs the user's SQL. It must log in: a session that only took a role on could
// put it off again. The lab's role is a member of it, and so has every right to what it makes.
func (s *Scratch) createAuthor(ctx context.Context) error {
	author := s.Config()
	author.User, author.Password = s.Name+"_author", rand.Text()
	const create = `
		CREATE ROLE %[1]s LOGIN PASSWORD '%[2]s' ROLE CURRENT_USER;
		COMMENT ON ROLE %[1]s IS '` + Mark + `';
		GRANT ALL ON DATABASE %[3]s TO %[1]s;
		GRANT ALL ON SCHEMA %[3]s, public TO %[1]s;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO %[1]s`
	_, err := s.Conn.Exec(ctx, fmt.Sprintf(create, author.User, author.Password, s.Name))
	if err == nil {
		var conn *pgx.Conn
		if conn, err = pgx.ConnectConfig(ctx, author); err == nil {
			disconnect(conn)
			s.author = author
			return nil
		}
	}
	if sqlstate.Of(err) == "" {
		return fmt.Errorf("create a role: %w", err)
	}
	return Advise(fmt.Errorf("refuse to run your own SQL, as no role without rights can be had for it (%s): %w",
		err.Error(), ErrNotDisposable), fixDisposable)
}

// AuthorConfig is Config for the sessions that run the user's own SQL, or write tables whose triggers may.
// In a Confined scratch that is as a role with no rights outside the run's database.
func (s *Scratch) AuthorConfig() *pgx.ConnConfig {
	if s.author == nil {
		return s.Config()
	}
	return s.author.Copy()
}

// AsAuthor does work on a connection of AuthorConfig.
func (s *Scratch) AsAuthor(ctx context.Context, work func(*pgx.Conn) error) error {
	conn, err := connect(ctx, s.AuthorConfig())
	if err != nil {
		return err
	}
	defer disconnect(conn)
	return work(conn)
}

// inGivenDatabase works on the run's objects from the DSN's database, which holds its marked schema.
func (s *Scratch) inGivenDatabase(ctx context.Context, work func(*leftovers) error) error {
	conn, err := s.server.ConnectSession(ctx)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	return work(s.leftovers(conn))
}

// SearchPath is that of the run's sessions: its schema, and in a database of its own then public.
func (s *Scratch) SearchPath() string {
	if s.config.Database == s.Name {
		return s.Name + ",public"
	}
	return s.Name
}
