package mutator_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"net"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/mutator"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/script"
)

var crashes = flag.Int("crashes", 8, "how many times to stop the server under live writers")

// openDurable is open on a server of its own, with a slot that holds every change.
func openDurable(t *testing.T, steps []script.Step, adjust ...func(*pgx.ConnConfig)) fixture {
	f := fixture{t: t, scratch: pgtest.ScratchOn(t, pgtest.Own(t, pg.Options{}), pg.ScratchOptions{Exclusive: true})}
	config := mutator.Config{Conn: f.scratch.Config(), Precision: time.Second, Locate: true, Durable: true}
	for _, adjust := range adjust {
		adjust(config.Conn)
	}
	f.start(config, &script.Script{Steps: steps})
	_, err := f.scratch.Conn.Exec(t.Context(),
		`SELECT pg_create_logical_replication_slot($1, 'test_decoding')`, f.scratch.Name)
	f.must(err)
	return f
}

func (f fixture) outlast(stop func(context.Context) error) {
	f.t.Helper()
	f.must(f.Survive(f.t.Context(), func() error { return stop(f.t.Context()) }))
}

func TestOpenTransactionsAreRedoneAsTheyWere(t *testing.T) {
	t.Parallel()
	f := openDurable(t, []script.Step{
		{Op: change.Insert, ID: 1},
		{Op: change.Update, ID: 2, Txn: 1}, // redone, this would touch the row that comes next
		{Op: change.Insert, ID: 2},
		{Op: change.Rekey, ID: 1, To: 3, Txn: 1},
		{Op: change.Insert, ID: 4, Txn: 2},
		{Op: change.Insert, ID: 5, Txn: 3},
		{Op: change.Rollback, Txn: 3},
		{At: time.Second, Op: change.Insert, ID: 6},
		{At: time.Second, Op: change.Commit, Txn: 1},
		{At: time.Second, Op: change.Rollback, Txn: 2},
	})
	f.must(f.scratch.AddStandby(t.Context()))
	f.outlast(f.scratch.RestartServer)
	f.runUntil(time.Second)
	rolledBack := f.Log()[5].XID // what is redone after one crash has not reached the WAL at the next
	for _, stop := range []func(context.Context) error{
		f.scratch.CrashServer, f.scratch.CrashServer, f.scratch.RestartServer, f.scratch.FailOver,
	} {
		before := max(rolledBack, f.Log()[4].XID)
		f.outlast(stop)
		f.wantRows(`payload`, "row-1-write-1", "row-2-write-3")
		if xid := f.Log()[3].XID; xid <= before {
			t.Errorf("a transaction got the id %d after %d had been used", xid, before)
		}
	}
	f.runUntil(math.MaxInt64)
	f.wantLog("insert 1 true", "nothing 2 true", "insert 2 true", "rekey 3 true",
		"insert 4 false", "insert 5 false", "insert 6 true")
	f.wantRows(`payload`, "row-2-write-3", "row-3-write-4", "row-6-write-7")
	if applied, total := f.Progress(); applied != total {
		t.Errorf("got %d of %d writes", applied, total)
	}
}

// lossy is a connection that loses the first COMMIT of the test, or only its answer, and is then silent until it ends.
type lossy struct {
	net.Conn
	delivers bool
	used     *atomic.Bool
	lost     chan struct{}
}

func (c lossy) Write(p []byte) (int, error) {
	if !bytes.Contains(p, []byte("COMMIT\x00")) || c.used.Swap(true) {
		return c.Conn.Write(p)
	}
	if c.delivers {
		_, _ = c.Conn.Write(p)
		_, _ = c.Read(make([]byte, 1))
	}
	close(c.lost)
	_, _ = io.Copy(io.Discard, c.Conn)
	return 0, io.ErrClosedPipe
}

func TestACommitInDoubtIsSettledThoughOthersTakeItsID(t *testing.T) {
	t.Parallel()
	for _, delivers := range []bool{true, false} {
		loss := lossy{delivers: delivers, used: new(atomic.Bool), lost: make(chan struct{})}
		f := openDurable(t, []script.Step{{Op: change.Insert, ID: 1}}, func(config *pgx.ConnConfig) {
			dial := config.DialFunc
			config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
				conn := loss
				conn.Conn, err = dial(ctx, network, address)
				return conn, err
			}
		})
		done := make(chan error, 1)
		go func() { done <- f.RunLive(t.Context(), time.Now()) }()
		<-loss.lost
		f.outlast(func(ctx context.Context) error {
			f.must(f.scratch.CrashServer(ctx))
			_, err := f.scratch.Conn.Exec(ctx, `SELECT txid_current()`) // which commits
			return err
		})
		f.must(<-done)
		f.wantLog("insert 1 true")
		f.wantRows(`xmin::text`, fmt.Sprint(f.Log()[0].XID))
	}
}

// busyScript keeps every writer writing. Each row is inserted once, so a commit that is redone in error fails.
func busyScript(rounds int) (steps []script.Step) {
	for n := range rounds {
		id, txn, end := int64(3*n+1), int32(n+1), change.Commit
		if n%4 == 0 {
			end = change.Rollback
		}
		steps = append(steps,
			script.Step{Op: change.Insert, ID: id},
			script.Step{Op: change.Insert, ID: id + 1, Txn: txn},
			script.Step{Op: change.Insert, ID: id + 2},
			script.Step{Op: change.Update, ID: id, Txn: txn},
			script.Step{Op: change.Delete, ID: id + 2},
			script.Step{Op: end, Txn: txn})
	}
	return steps
}

func TestTheLogIsTrueAfterCrashesUnderLiveWriters(t *testing.T) {
	t.Parallel()
	const writesBetween = 100
	f := openDurable(t, busyScript(*crashes*300))
	f.must(f.ConnectWriters(t.Context(), 8))
	done := make(chan error, 1)
	go func() { done <- f.RunLive(t.Context(), time.Now()) }()
	for n := range *crashes {
		from, total := f.Progress()
		for now := from; now < min(from+writesBetween, total) && len(done) == 0; now, _ = f.Progress() {
			time.Sleep(time.Millisecond)
		}
		if n%4 == 3 {
			f.outlast(f.scratch.RestartServer)
		} else {
			f.outlast(f.scratch.CrashServer)
		}
	}
	f.must(<-done)

	wantTable, wantChanges := map[int64]int64{}, map[string]int{}
	for _, op := range f.Log() {
		if !op.IsChange() {
			continue
		}
		wantChanges[fmt.Sprint(op.XID, " ", op.ID, " ", op.Did == change.Delete)]++
		if wantTable[op.ID] = op.Version; op.Removes() {
			delete(wantTable, op.ID)
		}
	}
	table, changes := map[int64]int64{}, map[string]int{}
	var id, number int64
	rows, _ := f.scratch.Conn.Query(t.Context(), `SELECT id, version FROM items`)
	_, err := pgx.ForEachRow(rows, []any{&id, &number}, func() error { table[id] = number; return nil })
	f.must(err)
	var line string
	decoded := regexp.MustCompile(`^table .*?: (\w+):.*? id\[bigint\]:(\d+)`)
	rows, _ = f.scratch.Conn.Query(t.Context(),
		`SELECT xid::text::bigint, data FROM pg_logical_slot_get_changes($1, NULL, NULL)`, f.scratch.Name)
	_, err = pgx.ForEachRow(rows, []any{&number, &line}, func() error {
		if m := decoded.FindStringSubmatch(line); m != nil {
			changes[fmt.Sprint(number, " ", m[2], " ", m[1] == "DELETE")]++
		}
		return nil
	})
	f.must(err)
	if diff := cmp.Diff(wantTable, table) + cmp.Diff(wantChanges, changes); diff != "" || len(changes) == 0 {
		t.Errorf("the server differs from the log (-log +server):\n%s", diff)
	}
}
