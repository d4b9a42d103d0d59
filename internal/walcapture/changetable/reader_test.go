package changetable_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/capture/sinktest"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/walcapture"
	"github.com/cdclab/cdclab/internal/walcapture/changetable"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// rig is a published scratch schema.
type rig struct {
	*pg.Scratch
	t *testing.T
}

func newRig(t *testing.T) rig {
	r := rig{pgtest.Scratch(t), t}
	r.must(walcapture.Publish(t.Context(), r.Conn, r.Name, pgtest.Items(r.t, r.Scratch)))
	return r
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) open(settings capture.Settings) (*changetable.Reader, *sinktest.Sink) {
	r.t.Helper()
	config := walcapture.Config{Settings: settings, Conn: r.Config(), Publication: r.Name}
	config.Tables, config.Slot = pgtest.Items(r.t, r.Scratch), r.Name+"_"+settings.Name
	sink := new(sinktest.Sink)
	reader, err := changetable.Open(r.t.Context(), config, sink)
	r.must(err)
	r.t.Cleanup(reader.Close)
	return reader, sink
}

// column runs a statement, and returns its first column.
func column[T any](r rig, sql string, args ...any) []T {
	r.t.Helper()
	rows, _ := r.Conn.Query(r.t.Context(), sql, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	r.must(err)
	return values
}

// insert commits a row, and returns the id of its transaction.
func (r rig) insert(id int) uint64 {
	return column[uint64](r, `INSERT INTO items VALUES ($1, $1, 'a') RETURNING pg_current_xact_id()`, id)[0]
}

func (r rig) table(capture string) []string {
	return column[string](r, `
		SELECT concat_ws(' ', operation, image, id, version, left(payload, 1), deleted)
		FROM changes WHERE capture = $1 ORDER BY seq`, capture)
}

func want[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// covered says which of the transactions the evidence has lost to the cause.
func covered(evidence change.Evidence, cause change.Fate, xids ...uint64) []bool {
	lost := make([]bool, len(xids))
	for _, gap := range evidence.Gaps {
		for i, xid := range xids {
			lost[i] = lost[i] || gap.Cause == cause && gap.Until.Sees(xid) && !gap.After.Sees(xid)
		}
	}
	return lost
}

func TestLayout(t *testing.T) {
	for identity, rows := range map[string][]string{
		"FULL": {
			"2 full 1 1 a f", "3 full 1 1 a f", "4 full 1 2 a f", "3 full 1 2 a f", "4 full 2 3 b f",
			"1 full 2 3 b f", "6 none",
		},
		"DEFAULT": {"2 full 1 1 a f", "3 none", "4 full 1 2 f", "3 key 1", "4 full 2 3 b f", "1 key 2", "6 none"},
	} {
		t.Run(identity, func(t *testing.T) {
			r := newRig(t)
			reader, sink := r.open(capture.Settings{Name: "table"})
			direct := new(sinktest.Sink)
			config := walcapture.Config{Conn: r.Config(), Publication: r.Name, Slot: r.Name}
			config.Tables = pgtest.Items(t, r.Scratch)
			consumer, err := walcapture.Open(t.Context(), config, direct)
			r.must(err)
			defer consumer.Close()

			_, err = r.Conn.Exec(t.Context(), `
				ALTER TABLE items REPLICA IDENTITY `+identity+`, ALTER payload SET STORAGE EXTERNAL;
				INSERT INTO items VALUES (1, 1, repeat('a', 9000), now());
				UPDATE items SET version = 2;
				UPDATE items SET id = 2, version = 3, payload = 'b', updated_at = NULL;
				DELETE FROM items;
				TRUNCATE items`)
			r.must(err)
			r.must(reader.Poll(t.Context(), time.Minute))
			r.must(reader.Poll(t.Context(), 2*time.Minute))
			r.must(consumer.Poll(t.Context(), time.Minute))

			want(t, r.table("table"), rows)
			want(t, sink.Events, direct.Events)
			want(t, reader.Evidence().Cost.RowsWritten, int64(len(rows)))
			want(t, column[bool](r, `SELECT lsn = (SELECT max(lsn) FROM changes) FROM change_bounds`), []bool{true})

			for range 2 {
				r.must(changetable.Load(t.Context(), r.Conn, "saved", events(direct.Events, nil)))
			}
			want(t, r.table("saved"), rows)
		})
	}
}

// events yields some events, and then err if there is one.
func events(all []change.Event, err error) func(func(change.Event, error) bool) {
	return func(yield func(change.Event, error) bool) {
		for _, event := range all {
			if !yield(event, nil) {
				return
			}
		}
		if err != nil {
			yield(change.Event{}, err)
		}
	}
}

func TestLoadIsAllOrNothing(t *testing.T) {
	r := newRig(t)
	updates := make([]change.Event, 5000)
	for i := range updates {
		updates[i].Kind = change.Update
	}
	r.must(changetable.Load(t.Context(), r.Conn, "saved", events(updates, nil)))
	torn := errors.New("torn file")
	if err := changetable.Load(t.Context(), r.Conn, "saved", events(updates[:3000], torn)); !errors.Is(err, torn) {
		t.Errorf("got %v", err)
	}
	want(t, len(r.table("saved")), 10000)
}

func TestCrashLosesAndRepeatsNothing(t *testing.T) {
	r := newRig(t)
	reader, sink := r.open(capture.Settings{Name: "table"})
	r.insert(1)
	r.must(reader.Poll(t.Context(), 1))
	r.insert(2)
	r.must(reader.Poll(t.Context(), 2))
	r.must(interrupt(t, reader, fault.Kill))
	r.insert(3)
	r.must(reader.Poll(t.Context(), 3))

	want(t, sink.String(), "insert 1, insert 2, insert 3")
	want(t, len(r.table("table")), 3)
	want(t, len(reader.Evidence().Gaps), 0)
}

func TestRetention(t *testing.T) {
	// Row 2 is captured at 2h, and so is kept up to and including 4h.
	for back, lost := range map[time.Duration]bool{4 * time.Hour: false, 5 * time.Hour: true} {
		t.Run(back.String(), func(t *testing.T) {
			r := newRig(t)
			reader, sink := r.open(capture.Settings{Name: "table", Retention: 2 * time.Hour})
			before := r.insert(1)
			r.must(reader.Poll(t.Context(), time.Hour))
			r.must(interrupt(t, reader, fault.Stop))
			during := r.insert(2)
			for at := 2 * time.Hour; at < back; at += time.Hour {
				r.must(reader.Idle(t.Context(), at))
			}
			r.insert(3)
			r.must(reader.Poll(t.Context(), back))
			after := r.insert(4)
			r.must(reader.Poll(t.Context(), 24*time.Hour))

			events := "insert 1, insert 2, insert 3, insert 4"
			if lost {
				events = "insert 1, reset, upsert 1, upsert 2, upsert 3, insert 4"
			}
			want(t, sink.String(), events)
			want(t, covered(reader.Evidence(), change.LogGone, before, during, after), []bool{false, lost, false})
			want(t, r.table("table"), []string{"2 full 4 4 a f"})
			want(t, len(reader.Evidence().Polls), 3)
		})
	}
}

// interrupt takes the target down until its next poll.
func interrupt(t *testing.T, target fault.Target, kind fault.Kind) error {
	attempt := &fault.Attempt{Fault: fault.Fault{Kind: kind}}
	return errors.Join(target.Strike(t.Context(), attempt), target.Recover(t.Context(), attempt))
}
