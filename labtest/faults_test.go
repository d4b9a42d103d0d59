package labtest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/labtest"
)

// struckBy is a scenario of 1.2 seconds, short enough for the live clock, that writes each row once.
func struckBy(live bool, entry string) string {
	return fmt.Sprintf(`
		rows: 6
		duration: 1200ms
		live: %t
		steps:
			- {at: 50ms, op: update, id: 1}
			- {at: 700ms, txn: a, op: update, id: 2}
			- {at: 700ms, txn: a, op: update, id: 3}
			- {at: 700ms, txn: a, op: commit}
			- {at: 900ms, op: update, id: 4}
			- {at: 1100ms, op: update, id: 5}
		faults: [%s]`, live, entry)
}

// wholeTable is a poller that no fault can make lose a row.
func wholeTable(ctx context.Context, source labtest.Source, emit func(labtest.Event) error) error {
	source.Cursor = time.Time{}
	return naivePoller(ctx, source, emit)
}

func TestSoundCodeUnderEveryFault(t *testing.T) {
	for _, kind := range fault.Kinds {
		for _, live := range []bool{false, true} {
			for name, lab := range map[string]labtest.Lab{
				"stream": {Stream: logConsumer, Plugin: "pgoutput", Settle: time.Millisecond},
				"poll":   {Poll: wholeTable, Every: 400 * time.Millisecond},
			} {
				t.Run(fmt.Sprintf("%s/%s/live=%t", kind, name, live), func(t *testing.T) {
					t.Parallel()
					if !kind.StopsServer() {
						lab.Server = ownServer(t)
					}
					const aimed = "{at: 100ms, fault: %s, when: undelivered, for: 100ms}"
					lab.Inline = struckBy(live, fmt.Sprintf(aimed, kind))
					want, struck := "pass", true
					if lab.Stream != nil && kind.MayLoseSlot() {
						want = "refused"
					} else if kind == fault.DropSlot { // a poller has none
						want, struck = "unknown", false
					}
					result := labtest.Run(t, lab)
					err := result.Check(labtest.Lossless)
					if result.Verdict != want || result.Faults[0].Struck != struck || (err == nil) != struck ||
						result.Refused != (want == "refused") || result.Captured+result.NotOwed != 5 {
						t.Errorf("got %+v and %v, want %s", result, err, want)
					}
				})
			}
		}
	}
}

func TestTheExampleConsumerAtEveryMoment(t *testing.T) {
	for _, when := range []fault.Moment{fault.CaughtUp, fault.MidTransaction} {
		for _, kind := range []fault.Kind{fault.Kill, fault.Stop, fault.Cut} {
			labtest.Run(t, labtest.Lab{
				Server: ownServer(t), Stream: logConsumer, Plugin: "pgoutput", Settle: time.Millisecond,
				Inline: struckBy(false, fmt.Sprintf("{at: 100ms, fault: %s, when: %s}", kind, when)),
			}).Expect(t, labtest.Lossless)
		}
	}
}

func TestCodeThatConsumesBeforeItEmitsFails(t *testing.T) {
	result := labtest.Run(t, labtest.Lab{
		Server: ownServer(t), Plugin: "pgoutput", Settle: time.Millisecond,
		Inline: struckBy(false, "{at: 100ms, fault: kill, when: undelivered}"),
		Stream: func(ctx context.Context, source labtest.Source, emit func(labtest.Event) error) error {
			const get = `SELECT data FROM pg_logical_slot_get_binary_changes(
				$1, NULL, NULL, 'proto_version', '1', 'publication_names', $2)`
			for {
				rows, _ := source.Conn.Query(ctx, get, source.Slot, source.Publication)
				batch, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
				for i := 0; err == nil && i < len(batch); i++ {
					var message pglogrepl.Message
					if message, err = pglogrepl.Parse(batch[i]); err == nil {
						err = emitChange(source.Conn, message, emit)
					}
				}
				if err != nil {
					return err
				}
			}
		},
	})
	if result.Verdict != "fail" || !strings.HasPrefix(result.FirstLoss, "acked_early") {
		t.Errorf("got %+v", result)
	}
}

func TestCodeThatConfirmsHalfOfALargeCommitFails(t *testing.T) {
	lab := labtest.Lab{
		Server: ownServer(t), Plugin: "pgoutput", Settle: time.Millisecond, Stream: logConsumer,
		Inline: `
			steps: [{at: 2s, op: delete, id: 1..3000}]
			faults: [{at: 1s, fault: kill, when: undelivered}]`,
	}
	labtest.Run(t, lab).Expect(t, labtest.Lossless)
	lab.Stream = func(ctx context.Context, source labtest.Source, emit func(labtest.Event) error) error {
		other, err := pgx.ConnectConfig(ctx, source.Conn.Config())
		if err != nil {
			return err
		}
		defer func() { _ = other.Close(ctx) }()
		return logConsumer(ctx, source, func(e labtest.Event) error {
			err := emit(e)
			if err == nil && e == labtest.Delete(500) {
				_, err = other.Exec(ctx, `SELECT pg_replication_slot_advance($1, pg_current_wal_lsn())`, source.Slot)
			}
			return err
		})
	}
	if result := labtest.Run(t, lab); result.Verdict != "fail" || !strings.HasPrefix(result.FirstLoss, "acked_early") {
		t.Errorf("got %+v", result)
	}
}

func TestAPollNeverGetsAConnectionFromBeforeAFault(t *testing.T) {
	for _, kind := range []fault.Kind{fault.Kill, fault.Stop, fault.Cut, fault.Hang} {
		var first *pgx.Conn
		labtest.Run(t, labtest.Lab{
			Server: ownServer(t), Every: 400 * time.Millisecond,
			Inline: struckBy(false, fmt.Sprintf("{at: 500ms, fault: %s}", kind)),
			Poll: func(ctx context.Context, source labtest.Source, emit func(labtest.Event) error) error {
				err := wholeTable(ctx, source, emit)
				if first == nil {
					first = source.Conn
				} else if source.Conn == first && err != nil {
					t.Errorf("after a %s, a poll was given the dead connection: %v", kind, err)
				}
				return err
			},
		}).Expect(t, labtest.Lossless)
	}
}

func TestSnapshot(t *testing.T) {
	lab := labtest.Lab{
		Server: ownServer(t), Snapshot: true, Promises: "right_copy", Poll: wholeTable,
		Inline: "{rows: 6, duration: 2m, snapshot_until: 30s, steps: [{at: 10s, op: update, id: 1}, " +
			"{at: 11s, op: update, id: 1}, {at: 70s, op: update, id: 2}]}",
	}
	if r := labtest.Run(t, lab); r.Verdict != "pass" || r.InSnapshot == 0 || r.Captured+r.InSnapshot != 3 {
		t.Errorf("got %+v", r)
	}
	lab.Poll = func(ctx context.Context, source labtest.Source, emit func(labtest.Event) error) error {
		return wholeTable(ctx, source, func(labtest.Event) error { return nil })
	}
	lab.Inline = "{rows: 6, duration: 2m, steps: [{at: 10s, op: delete, id: 1}]}"
	if r := labtest.Run(t, lab); r.Verdict != "fail" || r.Missing != 5 {
		t.Errorf("with no rows copied, got %+v", r)
	}
}
