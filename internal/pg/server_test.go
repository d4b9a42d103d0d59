package pg_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
)

func TestThrowawayIgnoresTheEnvironment(t *testing.T) {
	for _, name := range strings.Fields(`PGHOST PGPORT PGUSER PGDATABASE PGPASSWORD PGDATA PGOPTIONS PGTZ PGSERVICE
		PGSERVICEFILE PGSSLMODE PGSSLCERTMODE PGSSLROOTCERT PGSSLCERT PGSSLKEY PGSSLNEGOTIATION PGTARGETSESSIONATTRS
		PGCONNECT_TIMEOUT PGCHANNELBINDING PGREQUIREAUTH PGMINPROTOCOLVERSION PGMAXPROTOCOLVERSION PGCLIENTENCODING`) {
		t.Setenv(name, "/nonexistent")
	}
	server := pgtest.Own(t, pg.Options{Settings: []string{"work_mem=7MB", "cluster_name=it's"}})
	conn := connect(t, server.Config())
	for setting, want := range map[string]string{
		"wal_level": "logical", "wal_segment_size": "1MB", "work_mem": "7MB", "cluster_name": "it's",
	} {
		wantAnswer(t, conn, "SELECT current_setting('"+setting+"')", want)
	}
	wantAnswer(t, conn, "SELECT split_part(current_setting('server_version'), ' ', 1)", server.Version)
	check(t, exec.Command(server.Bin("pgbench"), "--version").Run())
}

func TestRestartKeepsWhatWasCommitted(t *testing.T) {
	t.Parallel()
	server := pgtest.Own(t, pg.Options{})
	scratch := pgtest.ScratchOn(t, server, pg.ScratchOptions{})
	run(t, scratch.Conn, `INSERT INTO items VALUES (1, 1, 'committed')`,
		`BEGIN`, `INSERT INTO items VALUES (2, 2, 'open')`)

	check(t, server.Crash(t.Context()))
	_, err := server.Connect(t.Context())
	wantError(t, err, "Try: ")
	for range 2 { // from down, then from up
		check(t, server.Restart(t.Context()))
		wantAnswer(t, connect(t, scratch.Config()), `SELECT string_agg(payload, ' ') FROM items`, "committed")
	}
	check(t, scratch.Close())
	wantAnswer(t, connect(t, server.Config()), objectsOf(scratch.Name), "")
	wantError(t, guest(t, server, "").Restart(t.Context()), "did not start")
}

func TestBadSettingIsReported(t *testing.T) {
	t.Parallel()
	_, err := pg.Open(t.Context(), pg.Options{BinDir: os.Getenv("LAB_PG_BIN"), Settings: []string{"wal_level=loud"}})
	wantError(t, err, "start PostgreSQL", `"loud"`)
}

func TestBadBinDirIsBadUsage(t *testing.T) {
	t.Parallel()
	_, err := pg.Open(t.Context(), pg.Options{BinDir: filepath.Join(t.TempDir(), "absent")})
	wantError(t, err, "absent", "no postgres program", "Try: ")
	if !errors.Is(err, pg.ErrBadDSN) {
		t.Errorf("%v does not wrap ErrBadDSN", err)
	}
}

func TestConnectionFailuresGetCauseAndFix(t *testing.T) {
	t.Parallel()
	server := pgtest.Own(t, pg.Options{TCP: true})
	run(t, connect(t, server.Config()),
		`CREATE ROLE plain LOGIN PASSWORD 'hunter2'`, `CREATE ROLE crowded LOGIN PASSWORD 'hunter2' CONNECTION LIMIT 0`)
	// stranger is a server that gives everyone one answer, and hangs up.
	stranger := func(answer string) (overrides string) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_, _ = conn.Read(make([]byte, 4096)) // unread, the greeting would reset the connection
				fmt.Fprint(conn, answer)
				_ = conn.Close()
			}
		}()
		return fmt.Sprint("port=", listener.Addr().(*net.TCPAddr).Port)
	}

	for overrides, want := range map[string][]string{
		"password=hunter2":              {"password authentication failed", "Try: check the user and the password"},
		"password=''":                   {"password authentication failed"},
		"dbname=absent":                 {`"absent" does not exist`, "createdb"},
		"user=crowded password=hunter2": {"too many connections", "max_connections"},
		"sslmode=require":               {"TLS", "Try: check that sslmode"},
		"hunter2=x":                     {"rejects a setting", "single quotes"},
		"host='" + t.TempDir() + "'":    {"connect to ", "Try: check the host and port"},
		"target_session_attrs=standby":  {": server is not in hot standby mode"},
		stranger(""):                    {"connect to 127.0.0.1:", "without an answer", "Try: check the host"},
		stranger("HTTP/1.1 400"):        {"what answers there is not PostgreSQL", "Try: check the host"},
	} {
		_, err := pg.Open(t.Context(), pg.Options{DSN: pgtest.DSN(server) + " " + overrides})
		wantError(t, err, want...)
		if text := err.Error(); strings.Contains(text, "hunter2") || strings.Count(text, "\n") != 1 {
			t.Errorf("%s: want two lines with no password, got: %s", overrides, text)
		}
	}

	plain := guest(t, server, "user=plain password=hunter2")
	_, err := plain.NewScratch(t.Context(), pg.ScratchOptions{})
	wantError(t, err, "permission denied", "GRANT CREATE ON DATABASE postgres TO plain")
	_, err = connect(t, plain.Config()).Exec(t.Context(), `CHECKPOINT`)
	wantError(t, pg.Explain(err), "Try: lab doctor")
}

func TestMalformedDSNNeverShowsItsPassword(t *testing.T) {
	t.Parallel()
	for _, dsn := range []string{
		" ",
		"hunter2",
		"postgres://me:hunter2@db:port/app",
		"postgres://me:hunter2",
		"postgres://me:12/hunter2@db/app",
		"postgres://me:12?hunter2=x@db/app",
		"postgres://me:12#hunter2@db/app",
		"postgres://me:p@hunter2@db/app",
		"postgres://me:%hunter2@db/app",
		"postgres://me:hunter2@db/app?sslmode=hunter2",
		"postgres://db/app&password=hunter2",
		"postgres://db/app;password=hunter2",
		"postgres:/me:hunter2@db/app",
		"postgres//me:hunter2@db/app?sslmode=disable",
		"POSTGRES://me:hunter2@db/app",
		"postgresql+psycopg://me:hunter2@db/app?a=b",
		"jdbc:postgresql://db/app?user=me&password=hunter2",
		"DATABASE_URL=postgres://me:hunter2@db/app",
		"'postgres://me:hunter2@db/app?sslmode=disable'",
		"me:hunter2@db/app",
		"Host=db;Username=me;Password=hunter2",
		"host=db;password=hunter2",
		"host=db,password=hunter2",
		"host=db Password=hunter2",
		"host=db user= password=hunter2",
		"host=db password='hunter2",
		"host=db password=two hunter2",
		"host=me:hunter2@db",
		"host=postgres://me:hunter2@db",
		"dbname=postgres://me:hunter2@db",
		"host=db password=hunter2 sslmode=verify-full sslrootcert=/nonexistent",
	} {
		_, err := pg.ParseDSN(dsn)
		if !errors.Is(err, pg.ErrBadDSN) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}

func TestWellFormedDSNs(t *testing.T) {
	t.Parallel()
	for dsn, want := range map[string]string{
		"postgres://me:p%40%2Fss@db:6543/app?sslmode=require":        "me p@/ss db app",
		" postgresql://me%40corp:a=b;c@db/app\n":                     "me@corp a=b;c db app",
		"postgres://me:pw@[::1]/app?options=-c%20work_mem%3D8MB":     "me pw ::1 app",
		"postgres://me:pw@/app?host=/run/postgresql":                 "me pw /run/postgresql app",
		"host=db user=me@corp password='two words' dbname=app":       "me@corp two words db app",
		"host=/run/postgresql user=me password=pw dbname = 'my app'": "me pw /run/postgresql my app",
	} {
		config, err := pg.ParseDSN(dsn)
		if err != nil {
			t.Errorf("%s: %v", dsn, err)
		} else if got := describe(config); got != want || config.ConnectTimeout == 0 {
			t.Errorf("%s: got %q with timeout %v, want %q with one", dsn, got, config.ConnectTimeout, want)
		}
	}
}

func describe(c *pgx.ConnConfig) string {
	return strings.Join([]string{c.User, c.Password, c.Host, c.Database}, " ")
}

func BenchmarkThrowaway(b *testing.B) {
	startAndStop := func(b *testing.B) {
		if err := pgtest.Own(b, pg.Options{}).Close(); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			b.Setenv("HOME", b.TempDir())
			b.Setenv("XDG_CACHE_HOME", "")
			startAndStop(b)
		}
	})
	b.Run("cached", func(b *testing.B) {
		startAndStop(b)
		for b.Loop() {
			startAndStop(b)
		}
	})
}
