package walcapture_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/walcapture"
)

var (
	soak = flag.Bool("soak", false, "kill 200 connections of each consumer, and crash the server 20 times")
	seed = flag.Uint64("seed", 1, "seed of the soak")
)

// victim is a consumer whose connections a test can cut.
type victim struct {
	subject
	// progress takes a signal from each event, if anyone is listening.
	progress chan struct{}
	mu       sync.Mutex
	sockets  []net.Conn
}

func newVictim(r rig, slot string) *victim {
	v := &victim{progress: make(chan struct{})}
	config := tap(r.Config(), func(conn net.Conn) net.Conn {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.sockets = append(v.sockets, conn)
		return conn
	})
	v.subject = r.open(walcapture.Config{Slot: slot, Permanent: true, Conn: config})
	v.sink.OnWrite = func(change.Event) error {
		select {
		case v.progress <- struct{}{}:
		default:
		}
		return nil
	}
	return v
}

// strike waits for some events, and ends the connection from one side or the other.
func (v *victim) strike(ctx context.Context, random *rand.Rand) {
	const sender = `SELECT coalesce(active_pid, 0) FROM pg_replication_slots WHERE slot_name = $1`
	pid := 0
	for n := random.IntN(5); n >= 0 || pid == 0; n-- {
		select {
		case <-v.progress:
		case <-ctx.Done():
			v.rig.t.Fatal(context.Cause(ctx))
		}
		pid = ask[int](v.rig, sender, v.slot)
	}
	if random.IntN(2) == 0 {
		v.kill()
	} else {
		v.mu.Lock()
		for _, socket := range v.sockets {
			_ = socket.Close()
		}
		v.sockets = nil
		v.mu.Unlock()
	}
	v.rig.await(`SELECT (`+sender+`) <> $2`, v.slot, pid)
}

// write commits small transactions until done. Ids only rise, so the table is
// itself the history, even of a commit whose answer a crash swallowed.
func write(ctx context.Context, config *pgx.ConnConfig, done <-chan struct{}) {
	config.RuntimeParams["synchronous_commit"] = "on"
	link := connection.OnDemand{Config: config, Timeout: time.Minute}
	defer link.Close()
	random := rand.New(rand.NewPCG(*seed, 1))
	for next, tick := 1, time.Tick(time.Millisecond); ; {
		select {
		case <-done:
			return
		case <-tick:
		}
		first := next
		next += 1 + random.IntN(8)
		_ = link.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, `INSERT INTO items
				SELECT id, id, md5(id::text) FROM generate_series($1::int, $2 - 1) id`, first, next)
			return err
		})
	}
}

func TestKillsAndRestartsLoseAndRepeatNothing(t *testing.T) {
	kills, restarts := 10, 2
	if *soak {
		kills, restarts = 200, 20
	}
	server := pgtest.Own(t, pg.Options{TCP: true})
	r := rigOn(t, server, pg.ScratchOptions{})
	follower, poller := newVictim(r, "_follower"), newVictim(r, "_poller")

	group, ctx := errgroup.WithContext(t.Context())
	enough, written := make(chan struct{}), make(chan struct{})
	stop := sync.OnceValue(func() error { close(enough); return group.Wait() })
	defer func() { _ = stop() }()
	group.Go(func() error { write(ctx, r.Config(), enough); close(written); return nil })
	group.Go(func() error { return follower.Follow(ctx, written) })
	group.Go(func() error {
		for tick := time.Tick(5 * time.Millisecond); ; {
			select {
			case <-written:
				return poller.Poll(ctx, 0)
			case <-tick:
				if err := poller.Poll(ctx, 0); err != nil {
					return err
				}
			}
		}
	})

	random := rand.New(rand.NewPCG(*seed, 0))
	for range restarts {
		for range kills / restarts {
			follower.strike(ctx, random)
			poller.strike(ctx, random)
		}
		r.must(server.Restart(ctx))
		r.Conn = r.connect()
	}
	r.must(stop())

	var want []change.Row
	r.must(capture.EachRow(t.Context(), r.Conn, pgtest.Items(t, r.Scratch), func(row change.Row) error {
		want = append(want, row)
		return nil
	}))
	for _, v := range []*victim{follower, poller} {
		same := func(event change.Event, row change.Row) bool { return event.Row == row }
		if !slices.EqualFunc(v.sink.Events, want, same) {
			t.Errorf("seed %d: the %d events of %s are not the %d rows in order",
				*seed, len(v.sink.Events), v.slot, len(want))
		}
	}
	t.Logf("PostgreSQL %s: %d rows, %d kills of each consumer, %d restarts", server.Version, len(want), kills, restarts)
}

func TestReconnectingIsBounded(t *testing.T) {
	server := pgtest.Own(t, pg.Options{})
	r := rigOn(t, server, pg.ScratchOptions{})
	s := r.open(walcapture.Config{Permanent: true, Timeout: time.Second})
	r.insert(1)
	r.must(server.Crash(t.Context()))
	if err := s.drain(); err == nil || !strings.HasPrefix(err.Error(), "reconnect within 1s") {
		t.Errorf("got %v", err)
	}
	r.must(server.Restart(t.Context()))
	s.poll()
	s.want("insert 1")
}
