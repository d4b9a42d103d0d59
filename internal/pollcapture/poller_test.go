package pollcapture_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/capture/sinktest"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pollcapture"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var zero = change.StampOf(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC))

// fixture is a poller on a table that starts with row 1, stamped a second before time zero.
type fixture struct {
	*pollcapture.Poller
	t       *testing.T
	scratch *pg.Scratch
	sink    *sinktest.Sink
}

func open(t *testing.T, server *pg.Server, settings capture.Settings) (*fixture, error) {
	f := &fixture{t: t, scratch: pgtest.ScratchOn(t, server, pg.ScratchOptions{}), sink: new(sinktest.Sink)}
	f.write(1, -time.Second)
	settings.Every, settings.Timeout = 10*time.Second, time.Minute
	config := pollcapture.Config{
		Tables:   pgtest.Items(t, f.scratch),
		Settings: settings, Conn: f.scratch.Config(), Start: zero.Add(-time.Second), Clock: zero.Add,
	}
	var err error
	if f.Poller, err = pollcapture.Open(t.Context(), config, f.sink); err == nil {
		t.Cleanup(f.Close)
	}
	return f, err
}

func mustOpen(t *testing.T, server *pg.Server, settings capture.Settings) *fixture {
	f, err := open(t, server, settings)
	f.must(err)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) exec(sql string, args ...any) {
	f.t.Helper()
	_, err := f.scratch.Conn.Exec(f.t.Context(), sql, args...)
	f.must(err)
}

func (f *fixture) write(id int, stamp time.Duration) {
	f.t.Helper()
	f.exec(`INSERT INTO items VALUES ($1, 0, 'a', $2)
		ON CONFLICT (id) DO UPDATE SET version = items.version + 1, updated_at = $2`, id, zero.Add(stamp))
}

// want checks the events delivered since it was last called.
func (f *fixture) want(events string) {
	f.t.Helper()
	if got := f.sink.String(); got != events {
		f.t.Errorf("got events %q, want %q", got, events)
	}
	f.sink.Events = nil
}

func (f *fixture) poll(at time.Duration, events string) {
	f.t.Helper()
	f.must(f.Poll(f.t.Context(), at))
	f.want(events)
}

func TestWhatEachStrategySees(t *testing.T) {
	server := pgtest.Own(t, pg.Options{}) // another test's transaction would hold the xmin cursor back
	const twoRows = "upsert 2, upsert 3"
	for name, test := range map[string]struct {
		settings      capture.Settings
		first, second string
	}{
		"timestamp": {capture.Settings{}, twoRows, "upsert 6, upsert 2"},
		"inclusive": {
			capture.Settings{Cursor: change.CursorInclusive},
			"upsert 1, " + twoRows, "upsert 3, upsert 4, upsert 6, upsert 2",
		},
		"keyset": {capture.Settings{Cursor: change.CursorKeyset}, twoRows, "upsert 4, upsert 6, upsert 2"},
		"clock":  {capture.Settings{Cursor: change.CursorClock}, twoRows, "upsert 2"},
		"lookback": {
			capture.Settings{Lookback: 3 * time.Second},
			"upsert 1, " + twoRows, "upsert 5, upsert 3, upsert 4, upsert 6, upsert 2",
		},
		"delay": {capture.Settings{Delay: 6 * time.Second}, "", "upsert 5, upsert 3, upsert 4, upsert 6"},
		"page":  {capture.Settings{Page: 1}, "upsert 2", "upsert 6, upsert 2"},
		"keyset pages": {
			capture.Settings{Cursor: change.CursorKeyset, Page: 1}, twoRows, "upsert 4, upsert 6, upsert 2",
		},
		"xmin": {
			capture.Settings{Cursor: change.CursorXmin, Page: 2}, twoRows, "upsert 2, upsert 4, upsert 5, upsert 6",
		},
		"own SQL": {
			capture.Settings{Query: `SELECT * FROM items WHERE updated_at > $1 ORDER BY id`},
			twoRows, "upsert 2, upsert 6",
		},
		"diff": {
			capture.Settings{Method: change.MethodDiff},
			"insert 2, insert 3", "update 2, insert 4, insert 5, insert 6, delete 1",
		},
		"trigger": {
			capture.Settings{Method: change.MethodTrigger},
			"insert 2, insert 3", "insert 4, insert 5, insert 6, update 2, update 2, delete 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := mustOpen(t, server, test.settings)
			f.write(2, 5*time.Second)
			f.write(3, 5*time.Second)
			f.poll(10*time.Second, test.first)

			f.write(4, 5*time.Second) // tied with the cursor
			f.write(5, 3*time.Second) // behind it
			f.write(6, 8*time.Second) // past it, but before the last poll
			f.write(2, 14*time.Second)
			f.write(2, 15*time.Second)
			f.exec(`DELETE FROM items WHERE id = 1`)
			f.poll(20*time.Second, test.second)
		})
	}
}

func TestAPollSeesNothingAfterItsSnapshot(t *testing.T) {
	f := mustOpen(t, pgtest.Server(t), capture.Settings{})
	f.write(2, time.Second)
	f.must(f.TakeSnapshot(t.Context(), 10*time.Second))
	f.write(3, 2*time.Second)
	f.poll(10*time.Second, "upsert 2")
	f.poll(20*time.Second, "upsert 3")

	evidence := f.Evidence()
	if len(evidence.Polls) != 2 || evidence.Polls[1].Range.Cursor != zero.Add(time.Second) {
		t.Errorf("got polls %+v, want two, the second from the stamp of row 2", evidence.Polls)
	}
	if evidence.Cost.Queries != 2 {
		t.Errorf("got %d queries, want 2", evidence.Cost.Queries)
	}
}

func TestTheCursorSurvivesCrashesAndOutages(t *testing.T) {
	f := mustOpen(t, pgtest.Server(t), capture.Settings{})
	f.write(2, time.Second)
	f.poll(10*time.Second, "upsert 2")
	f.must(interrupt(t, f, fault.Kill))
	f.write(3, 12*time.Second)
	f.poll(20*time.Second, "upsert 3")
	f.must(interrupt(t, f, fault.Stop))
	f.write(4, 22*time.Second)
	f.poll(40*time.Second, "upsert 4")
}

func TestDrainReachesRowsThatWereHeldBack(t *testing.T) {
	for name, settings := range map[string]capture.Settings{
		"delay":   {Delay: time.Minute},
		"own SQL": {Query: `SELECT * FROM items WHERE updated_at > $1 AND updated_at < now() ORDER BY id LIMIT 1`},
	} {
		t.Run(name, func(t *testing.T) {
			f := mustOpen(t, pgtest.Server(t), settings)
			f.write(2, time.Hour)
			f.write(3, 2*time.Hour)
			f.poll(10*time.Second, "")
			f.must(f.Drain(t.Context(), 10*time.Second))
			f.want("upsert 2, upsert 3")
		})
	}
}

func TestBadSQLIsTheUsersError(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT * FROM orders`:                     "Try: the table under test is items",
		`SELECT * FROM items WHERE updated_at > ?`: "Try: $1 for the cursor",
		`SELECT id FROM items`:                     "no column version",
		`SELECT * FROM items WHERE id = $2`:        "the only parameter is $1",
	} {
		_, err := open(t, pgtest.Server(t), capture.Settings{Query: sql})
		if _, ok := errors.AsType[*pollcapture.QueryError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a QueryError with %q", sql, err, want)
		}
	}
}

// interrupt takes the target down until its next poll.
func interrupt(t *testing.T, target fault.Target, kind fault.Kind) error {
	attempt := &fault.Attempt{Fault: fault.Fault{Kind: kind}}
	return errors.Join(target.Strike(t.Context(), attempt), target.Recover(t.Context(), attempt))
}
