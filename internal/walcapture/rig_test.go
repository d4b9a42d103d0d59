package walcapture_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture/sinktest"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/walcapture"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// rig is a published scratch schema.
type rig struct {
	*pg.Scratch
	t *testing.T
}

func newRig(t *testing.T) rig { return rigOn(t, pgtest.Server(t), pg.ScratchOptions{}) }

// disposableRig is for permanent slots and forced checkpoints.
func disposableRig(t *testing.T) rig {
	return rigOn(t, pgtest.Disposable(t), pg.ScratchOptions{Exclusive: true})
}

func rigOn(t *testing.T, server *pg.Server, options pg.ScratchOptions) rig {
	t.Helper()
	r := rig{pgtest.ScratchOn(t, server, options), t}
	r.must(walcapture.Publish(t.Context(), r.Conn, r.Name, pgtest.Items(r.t, r.Scratch)))
	return r
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// config fills in what a test has left out.
func (r rig) config(config walcapture.Config) walcapture.Config {
	if config.Conn == nil {
		config.Conn = r.Config()
	}
	if config.Tables == nil {
		config.Tables = pgtest.Items(r.t, r.Scratch)
	}
	config.Publication, config.Slot = r.Name, r.Name+config.Slot
	return config
}

// subject is a consumer and its sink.
type subject struct {
	*walcapture.Consumer
	rig  rig
	sink *sinktest.Sink
	slot string
}

func (r rig) open(config walcapture.Config) subject {
	r.t.Helper()
	config = r.config(config)
	sink := new(sinktest.Sink)
	consumer, err := walcapture.Open(r.t.Context(), config, sink)
	r.must(err)
	r.t.Cleanup(consumer.Close)
	return subject{consumer, r, sink, config.Slot}
}

func (s subject) poll() {
	s.rig.t.Helper()
	s.rig.must(s.Poll(s.rig.t.Context(), time.Minute))
}

// drain follows the log to its present end.
func (s subject) drain() error {
	done := make(chan struct{})
	close(done)
	return s.Follow(s.rig.t.Context(), done)
}

// follow streams in the background, until the function that it returns is called.
func (s subject) follow() (finish func() error) {
	done, result := make(chan struct{}), make(chan error, 1)
	go func() { result <- s.Follow(s.rig.t.Context(), done) }()
	return func() error {
		close(done)
		return <-result
	}
}

func (s subject) want(events string) {
	s.rig.t.Helper()
	if got := s.sink.String(); got != events {
		s.rig.t.Errorf("got events %q, want %q", got, events)
	}
}

// kill ends the server process that is sending the slot.
func (s subject) kill() {
	s.rig.t.Helper()
	s.rig.await(`SELECT count(pg_terminate_backend(active_pid)) > 0
		FROM pg_replication_slots WHERE slot_name = $1`, s.slot)
}

func (r rig) connect() *pgx.Conn {
	r.t.Helper()
	conn, err := r.Connect(r.t.Context())
	r.must(err)
	// This also keeps the garbage collector from closing it, and ending its transaction.
	r.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (r rig) exec(statements ...string) {
	r.t.Helper()
	r.execOn(r.Conn, statements...)
}

func (r rig) execOn(conn *pgx.Conn, statements ...string) {
	r.t.Helper()
	for _, sql := range statements {
		_, err := conn.Exec(r.t.Context(), sql)
		r.must(err)
	}
}

// insert commits a row, and returns the id of its transaction.
func (r rig) insert(id int) uint64 {
	r.t.Helper()
	return ask[uint64](r, `INSERT INTO items VALUES ($1, $1, 'a') RETURNING pg_current_xact_id()`, id)
}

func ask[T any](r rig, sql string, args ...any) (answer T) {
	r.t.Helper()
	r.must(r.Conn.QueryRow(r.t.Context(), sql, args...).Scan(&answer))
	return answer
}

// await returns once the server says yes.
func (r rig) await(sql string, args ...any) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ask[bool](r, sql, args...); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("still false: %s", sql)
		}
	}
}

// wire stands between a consumer and the server, and can go dead without closing.
type wire struct {
	net.Conn
	dead *atomic.Bool
}

func (w wire) Read(buf []byte) (int, error) {
	for {
		if n, err := w.Conn.Read(buf); err != nil || !w.dead.Load() {
			return n, err
		}
	}
}

// tap passes each connection that config makes through wrap.
func tap(config *pgx.ConnConfig, wrap func(net.Conn) net.Conn) *pgx.ConnConfig {
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return wrap(conn), nil
	}
	return config
}
