// Package pgtest gives tests a real PostgreSQL: the one that LAB_TEST_DSN names,
// or else a throwaway from the binaries in LAB_PG_BIN or wherever they are found.
// Without a server a test fails; it never skips. Tests that share a server see
// each other's transactions and slots, so one that must not takes its [Own].
package pgtest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/table"
)

// lazy is a server that starts when a test first asks for it.
type lazy struct {
	once   sync.Once
	server *pg.Server
	err    error
}

var shared, spare lazy

// Main runs a package's tests, stops the servers that they shared, and exits.
// Call it from TestMain.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is [Main] for a TestMain with more to do: it returns the exit code.
func Run(m *testing.M) int {
	code := m.Run()
	for _, server := range []*pg.Server{shared.server, spare.server} {
		if server == nil {
			continue
		}
		if err := server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = max(code, 1)
		}
	}
	return code
}

// Server returns the server that the package's tests share.
func Server(t testing.TB) *pg.Server {
	t.Helper()
	disposable, _ := strconv.ParseBool(os.Getenv("LAB_DISPOSABLE")) // unset is false
	return shared.get(t, pg.Options{DSN: os.Getenv("LAB_TEST_DSN"), Disposable: disposable})
}

// Disposable returns the shared server if it is disposable, and otherwise a
// throwaway that the package's tests share.
func Disposable(t testing.TB) *pg.Server {
	t.Helper()
	if server := Server(t); server.Disposable {
		return server
	}
	return spare.get(t, pg.Options{})
}

// Own returns a server for this test alone, and closes it when the test ends.
func Own(t testing.TB, o pg.Options) *pg.Server {
	t.Helper()
	server, err := open(o)
	if err != nil {
		t.Fatal(err)
	}
	closeAtEnd(t, server.Close)
	return server
}

// Scratch returns a fresh schema on the shared server, and drops it when the
// test ends.
func Scratch(t testing.TB) *pg.Scratch {
	t.Helper()
	return ScratchOn(t, Server(t), pg.ScratchOptions{})
}

// ScratchOn is [Scratch] on a server of the test's choice.
func ScratchOn(t testing.TB, server *pg.Server, o pg.ScratchOptions) *pg.Scratch {
	t.Helper()
	scratch, err := server.NewScratch(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	closeAtEnd(t, scratch.Close)
	return scratch
}

// DSN returns a connection string for a throwaway, so that a test can play a
// user who gives the lab a server. Later key=value pairs override its own.
func DSN(server *pg.Server) string {
	c := server.Config()
	return fmt.Sprintf("host='%s' port=%d user=%s password='%s' dbname=%s sslmode=disable",
		c.Host, c.Port, c.User, c.Password, c.Database)
}

func (l *lazy) get(t testing.TB, o pg.Options) *pg.Server {
	t.Helper()
	l.once.Do(func() { l.server, l.err = open(o) })
	if l.err != nil {
		t.Fatal(l.err)
	}
	return l.server
}

func open(o pg.Options) (*pg.Server, error) {
	o.BinDir = cmp.Or(o.BinDir, os.Getenv("LAB_PG_BIN"))
	return pg.Open(context.Background(), o)
}

func closeAtEnd(t testing.TB, closer func() error) {
	t.Cleanup(func() {
		if err := closer(); err != nil {
			t.Error(err)
		}
	})
}

// Items describes a scratch schema's table items, as it is now.
func Items(t testing.TB, scratch *pg.Scratch) *table.Set {
	t.Helper()
	set, err := table.Open(t.Context(), scratch.Conn, nil, "")
	if err != nil {
		t.Fatal(err)
	}
	return set
}
