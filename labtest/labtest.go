// Package labtest tests your own change data capture code on a real PostgreSQL.
//
// It applies a scenario of writes to a table while your code reads it, and holds
// what your code emits against what the server said each write did:
//
//	func TestPoller(t *testing.T) {
//		labtest.Run(t, labtest.Lab{
//			Server:   labtest.Container(t),
//			Scenario: "late-commit",
//			Every:    time.Minute,
//			Poll:     myPoller,
//		}).Expect(t, labtest.Lossless)
//	}
//
// Lag is never taken for loss: code that fails, or never catches up, gets an
// error and no Result. The blind spot is your code's memory: a kill ends its
// context, its connections and its output, but not the process.
package labtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
)

// Lab is one run: a server, a scenario, and your code as either Poll or Stream.
type Lab struct {
	Server Server
	// Scenario is a built-in scenario's name, or the path of a YAML or CSV file.
	// Inline is a scenario in YAML. With neither, it is the reference day.
	// The scenario's own captures and expectations are left out.
	Scenario, Inline string

	// Schema puts tables of your own in place of items. It is a built-in schema's name, the path of an SQL file, or
	// the DDL itself. Tables names those to write and to follow, and StampColumn the one to poll by, if that is not
	// updated_at. Values gives an SQL expression of id and version for each TABLE.COLUMN that the lab cannot fill.
	Schema, StampColumn string
	Tables              []string
	Values              map[string]string

	// Poll is called once before the script and then at Every, 2 x Every, ... on
	// the run's clock, while the script stands still. At the end it is called
	// until it has nothing new. Every is a minute by default.
	Poll  Capture
	Every time.Duration
	// Stream must emit until its context ends. It is called once, and again if it
	// returns during or after one of the scenario's faults. The lab knows
	// that it is ready, and later that it has caught up, by marker rows in
	// each table: emit them like any other.
	Stream Capture

	// Destination names the tables that your code fills, one for each of Tables. The lab then compares those by their
	// final state, and your code need emit nothing. DestinationDSN is their database, by default the lab's.
	Destination    []string
	DestinationDSN string
	// SourceQuery is what a single Destination is held against, such as a join. Key names the columns that tell its
	// rows apart, and by default they are the first table's key.
	SourceQuery string
	Key         []string

	// Plugin, such as "pgoutput", has Source.Slot created. It needs a disposable server.
	Plugin string
	// Promises is "every_change", the default, or "right_copy". Result.Verdict holds your code to it.
	Promises string
	// Snapshot says that your code copies the initial rows itself, so that its copy starts empty.
	Snapshot bool
	// Timeout is how long your code may emit nothing new; a minute by default.
	Timeout time.Duration
	// StartTimeout takes its place from each start to the first event. It is Timeout by default, if that is set,
	// and otherwise three minutes.
	StartTimeout time.Duration
	// Settle is how long a Stream must emit nothing new after the last marker; 100ms by default.
	Settle time.Duration
}

// Capture is your code. It may call emit from any goroutine, until it returns.
type Capture func(ctx context.Context, source Source, emit func(Event) error) error

// Source says where the tables are. Without a Schema there is one, items, whose columns are
// id, version, payload, updated_at and deleted.
type Source struct {
	// Conn is yours for the call. It has the table's schema as its search path, so
	// plain "items" finds it. Conn.Config() gives the settings for more connections.
	Conn *pgx.Conn
	// Table is qualified by Schema. A slot that you create under the name Slot is dropped with the rest.
	Schema, Table, Publication, Slot string
	// Tables has all those to follow, each qualified and quoted as in SQL. Table is the first.
	Tables []string
	// State is a folder that lasts for the run. What your code keeps in memory would not outlast a real kill.
	State string
	// For Poll: Now is the run's clock, which unless the scenario is live is not
	// the server's. Cursor is the greatest stamp emitted so far, and at first the initial rows'.
	Now, Cursor time.Time
}

// Run runs the lab, and ends the test if there is no result.
func Run(t testing.TB, lab Lab) *Result {
	t.Helper()
	result, err := lab.Run(t.Context())
	if err != nil {
		t.Fatal("labtest: ", err)
	}
	return result
}

// Run runs the lab in a fresh schema, and removes it. Lost changes are a Result, not an error.
func (l Lab) Run(ctx context.Context) (*Result, error) { return l.run(ctx, nil) }

func (l Lab) run(ctx context.Context, spares *pg.Spares) (_ *Result, err error) {
	code := &caller{capture: l.Poll, polls: l.Poll != nil}
	if l.Stream != nil {
		code.capture = l.Stream
	}
	defer code.close()
	s, err := l.load(code.call)
	if err != nil {
		return nil, err
	}
	server, err := pg.Open(ctx, pg.Options{
		DSN: l.Server.DSN, Disposable: l.Server.Disposable, BinDir: os.Getenv("LAB_PG_BIN"), Spares: spares,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	read := func(draft *saved.Draft) (*Result, error) { return resultOf(ctx, &draft.Run, s.Pipeline) }
	result, err := experiment.RunTemporary(ctx, server, s, experiment.Options{}, read)
	if errors.Is(err, pg.ErrNotThrowaway) {
		err = fmt.Errorf("%w\nIn a Lab, leave out Server", err)
	} else if errors.Is(err, pg.ErrNotDisposable) {
		err = fmt.Errorf("%w\nIn a Lab, those are labtest.Container and Server.Disposable", err)
	}
	return result, err
}

func (l Lab) load(code pipeline.Func) (*scenario.Scenario, error) {
	switch {
	case (l.Poll == nil) == (l.Stream == nil):
		return nil, errors.New("a Lab needs one of Poll and Stream")
	case l.Stream != nil && l.Every != 0:
		return nil, errors.New("a Stream keeps its own pace, and takes no Every")
	case l.Scenario != "" && l.Inline != "":
		return nil, errors.New("a Lab takes Scenario or Inline, not both")
	case l.Promises != "" && l.Promises != string(pipeline.EveryChange) && l.Promises != string(pipeline.RightCopy):
		return nil, fmt.Errorf("a Lab's Promises is every_change or right_copy, not %q", l.Promises)
	case l.Poll != nil && l.Every == 0:
		l.Every = time.Minute
	}
	p := &pipeline.Pipeline{
		Func: code, Every: l.Every, Plugin: l.Plugin, Snapshot: l.Snapshot, Promises: pipeline.Promise(l.Promises),
		Timeout: l.Timeout, StartTimeout: l.StartTimeout, Settle: cmp.Or(l.Settle, defaultSettle),
		AnyTable: true, // code that is not will say so in its own errors
		Destination: pipeline.Destination{
			Tables: l.Destination, DSN: l.DestinationDSN, Query: l.SourceQuery, Key: l.Key,
		},
	}
	if err := p.Check(); err != nil {
		return nil, err
	}
	overrides := scenario.Overrides{Pipeline: p, Tables: l.Tables, StampColumn: l.StampColumn}
	for _, name := range slices.Sorted(maps.Keys(l.Values)) {
		overrides.Values = append(overrides.Values, scenario.Assignment{Name: name, Value: l.Values[name]})
	}
	if l.Schema != "" {
		var err error
		if overrides.Schema, err = scenario.ReadSchema(l.Schema); err != nil {
			return nil, err
		}
	}
	if l.Inline != "" {
		return scenario.Parse("inline.yaml", []byte(tabsToSpaces(l.Inline)), overrides)
	}
	return scenario.Load(l.Scenario, overrides)
}

const defaultSettle = 100 * time.Millisecond

var leadingTabs = regexp.MustCompile(`(?m)^\t+`)

// tabsToSpaces lets YAML, which forbids tabs, be indented like the Go around it.
func tabsToSpaces(yaml string) string {
	return leadingTabs.ReplaceAllStringFunc(yaml, func(tabs string) string { return strings.Repeat("  ", len(tabs)) })
}
