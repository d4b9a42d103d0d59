// Package pg finds or starts a PostgreSQL server, and gives each run a
// place of its own in it.
//
// A throwaway server admits no other local user and ends with the lab. On a
// server that it was given, the lab is a guest: it keeps to objects named after
// its [Scratch], changes no setting unless the server is disposable, and removes
// what it made. What a killed run leaves, [Server.Clean] removes.
//
// Blind spots: a run shows that it is alive by a session lock, so it refuses a
// pooler, and one whose server somebody else restarted looks
// dead to Clean.
package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/connection"
)

// MinimumMajor is the oldest PostgreSQL that the lab runs on.
const MinimumMajor = 14

// Options say which server to use. The zero value asks for a throwaway.
type Options struct {
	// DSN names a server to be a guest on, as a URL or as key=value pairs.
	DSN string
	// BinDir holds the initdb and postgres of a throwaway. By default they are
	// looked for, and downloaded once if there are none.
	BinDir string
	// Disposable allows, on the server that DSN names, what could hurt a neighbour.
	Disposable bool
	// TCP makes a throwaway also listen on 127.0.0.1, with a random password, and
	// makes the lab connect there. It is always so on Windows.
	TCP bool
	// Settings are extra "name=value" pairs for a throwaway.
	Settings []string
	// Spares, if set, speeds up a caller that starts many throwaways.
	Spares *Spares
	// Timeout is how long the server may stay silent before that is an error.
	Timeout time.Duration
	// Progress, if not nil, gets a line before anything that takes long.
	Progress io.Writer
}

// Server is a running PostgreSQL.
type Server struct {
	// Version is such as "18.6", and Major such as 18.
	Version string
	Major   int
	// Throwaway says that the lab started the server. Disposable says that the
	// lab may hurt it, which is true of every throwaway.
	Throwaway, Disposable bool
	// Timeout is how long a connection waits for a word from the server.
	Timeout time.Duration

	config   *pgx.ConnConfig
	cluster  *cluster // nil on a given server
	progress io.Writer
	// turn is this process's side of the lock that all runs share. Unlike that, it outlasts a restart.
	turn sync.RWMutex
}

// Open returns the given server, or else starts a throwaway. It reads no LAB_*
// variable, and a throwaway ignores the PG* variables too.
func Open(ctx context.Context, o Options) (*Server, error) {
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	s := &Server{Throwaway: o.DSN == "", Disposable: o.Disposable || o.DSN == "", progress: o.Progress}
	var err error
	if !s.Throwaway {
		s.config, err = ParseDSN(o.DSN)
	} else if s.cluster, err = startCluster(ctx, o, installedDirs(), downloader{}); err == nil {
		s.config, err = s.cluster.config()
	}
	if err == nil {
		s.Timeout = cmp.Or(o.Timeout, connection.DefaultTimeout)
		connection.Watch(s.config, s.Timeout)
		err = s.readVersion(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) readVersion(ctx context.Context) error {
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	s.Version, s.Major, err = parseVersion(conn.PgConn().ParameterStatus("server_version"))
	return err
}

// parseVersion reads "15.18 (Debian 15.18-0+deb12u1)" or "19beta1", and refuses
// a version that is too old.
func parseVersion(text string) (version string, major int, err error) {
	version, _, _ = strings.Cut(strings.TrimSpace(text), " ")
	afterMajor := strings.TrimLeft(version, "0123456789")
	if major, err = strconv.Atoi(strings.TrimSuffix(version, afterMajor)); err != nil {
		return "", 0, fmt.Errorf("read the PostgreSQL version from %q", text)
	}
	if major < MinimumMajor {
		return "", 0, Advise(fmt.Errorf("found PostgreSQL %s, and the lab needs %d or later", version, MinimumMajor),
			"a newer server, or leave out --dsn and --pg-bin to let the lab find one")
	}
	return version, major, nil
}

// Config returns a copy of the server's connection settings.
func (s *Server) Config() *pgx.ConnConfig { return s.config.Copy() }

// Connect opens a connection, which the caller closes.
func (s *Server) Connect(ctx context.Context) (*pgx.Conn, error) { return connect(ctx, s.config) }

// Close stops a throwaway and removes its files. A given server is left alone.
func (s *Server) Close() error {
	if s.cluster == nil {
		return nil
	}
	return s.cluster.close()
}

// ErrNotThrowaway is wrapped by every refusal of [Server.RequireThrowaway].
var ErrNotThrowaway = fmt.Errorf("%w, which the lab did not start", ErrNotDisposable)

// RequireThrowaway refuses an action that stops the server, unless the lab started it.
func (s *Server) RequireThrowaway(action string) error {
	if s.Throwaway {
		return nil
	}
	return Advise(fmt.Errorf("refuse to %s: %w", action, ErrNotThrowaway),
		"leave out --dsn to use a throwaway server")
}

// Crash stops a throwaway at once, with no checkpoint, as a crash would.
func (s *Server) Crash(ctx context.Context) error {
	if err := s.RequireThrowaway("stop the server"); err != nil {
		return err
	}
	return s.cluster.crash(ctx)
}

// Restart crashes a throwaway if it is up, and starts it on the same data and
// at the same address. It returns once recovery is done.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Crash(ctx); err != nil {
		return err
	}
	return s.cluster.start(ctx)
}

// Bin returns the path of a program, such as pgbench, that is installed beside
// a throwaway's postgres. On a given server it returns name, for PATH to resolve.
func (s *Server) Bin(name string) string {
	if s.cluster == nil {
		return name
	}
	return s.cluster.bin(name)
}

// RequireDisposable refuses an action that could hurt a neighbour, such as
// "force a checkpoint", unless the server is disposable.
func (s *Server) RequireDisposable(action string) error {
	if s.Disposable {
		return nil
	}
	return Advise(fmt.Errorf("refuse to %s: %w", action, ErrNotDisposable), fixDisposable)
}

// ErrNotDisposable is wrapped by every refusal of [Server.RequireDisposable].
var ErrNotDisposable = errors.New("it could hurt others who use this server")

func connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	return conn, Explain(err)
}

// disconnect closes a connection whose work is done, so a failure changes nothing.
func disconnect(conn *pgx.Conn) { _ = conn.Close(context.Background()) }
