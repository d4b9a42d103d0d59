package advise_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/record"
	"github.com/cdclab/cdclab/internal/scenario"
)

// shop is a real table, with a job that polls it and uses none of the lab's code.
type shop struct {
	*testing.T
	server *pg.Server
	conn   *pgx.Conn
}

func (s shop) connect() *pgx.Conn {
	conn, err := s.server.Connect(s.Context())
	must(s.T, err)
	s.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (s shop) exec(conn *pgx.Conn, sql string, args ...any) {
	s.Helper()
	_, err := conn.Exec(s.Context(), sql, args...)
	must(s.T, err)
}

// trade has a slow writer commit each of its rows after a quick one has stamped a later row. It calls between
// at every moment at which a poll could fall.
func (s shop) trade(between func()) {
	const write = `UPDATE orders SET total = total + 1, updated_at = now() WHERE id = $1`
	slow := s.connect()
	for id := 1; id <= 5; id++ {
		s.exec(slow, `BEGIN`)
		s.exec(slow, write, id)
		s.exec(slow, `SELECT pg_sleep($1)`, 0.02*float64(id))
		s.exec(s.conn, write, 100+id)
		between()
		s.exec(slow, `COMMIT`)
		between()
	}
}

// poll copies what is newer than the copy's newest stamp, less the lookback.
func (s shop) poll(copy string, lookback time.Duration) {
	s.exec(s.conn, fmt.Sprintf(`
		INSERT INTO %[1]s SELECT * FROM orders WHERE updated_at > (SELECT max(updated_at) FROM %[1]s) - $1::interval
		ON CONFLICT (id) DO UPDATE SET total = excluded.total, updated_at = excluded.updated_at`, copy), lookback)
}

func (s shop) newCopy(name string) {
	s.exec(s.conn, fmt.Sprintf(`CREATE TABLE %[1]s AS TABLE orders; ALTER TABLE %[1]s ADD PRIMARY KEY (id)`, name))
}

func (s shop) wrongRows(copy string) (wrong int) {
	must(s.T, s.conn.QueryRow(s.Context(), `SELECT count(*) FROM (TABLE orders EXCEPT TABLE `+copy+`) d`).Scan(&wrong))
	return wrong
}

// began is closed by the line that says that a recording has begun.
type began chan struct{}

func (b began) Write(line []byte) (int, error) { close(b); return len(line), nil }

func TestARealPollerWithTheAdvisedLookbackLosesNoLateCommit(t *testing.T) {
	t.Parallel()
	s := shop{T: t, server: pgtest.Own(t, pg.Options{})}
	s.conn = s.connect()
	s.exec(s.conn, `CREATE TABLE orders (id int PRIMARY KEY, total int, updated_at timestamptz);
		INSERT INTO orders SELECT i, 0, now() - interval '1 day' FROM generate_series(1, 200) i`)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	path, ready, done := filepath.Join(t.TempDir(), "orders.csv"), make(began), make(chan error, 1)
	go func() {
		_, err := record.Run(ctx, s.server, record.Options{Table: "orders", For: time.Hour, Out: path, Progress: ready})
		done <- err
	}()
	select {
	case <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	// The least is known only afterwards, so keep the table as each poll would have found it.
	s.exec(s.conn, `CREATE TABLE moments AS SELECT 0 AS moment, * FROM orders`)
	moments := 0
	s.trade(func() {
		moments++
		s.exec(s.conn, `INSERT INTO moments SELECT $1, * FROM orders`, moments)
	})
	interrupt()
	must(t, <-done)

	recording, err := scenario.Load(path, scenario.Overrides{})
	must(t, err)
	a := adviceOn(t, recording, time.Minute, pipeline.RightCopy)
	if a.LateCommits != 5 || a.Recommendation != "lookback" {
		t.Fatalf("got %d late commits and %q, want 5 and lookback", a.LateCommits, a.Recommendation)
	}
	least, proposed := time.Duration(*a.Lookback), time.Duration(*a.ProposedLookback)

	// The recorded workload itself, to the microsecond.
	for moment := range moments + 1 {
		s.exec(s.conn, `UPDATE orders o SET total = m.total, updated_at = m.updated_at
			FROM moments m WHERE moment = $1 AND m.id = o.id`, moment)
		if moment == 0 {
			s.newCopy("least_copy")
			s.newCopy("shorter_copy")
		}
		s.poll("least_copy", least)
		s.poll("shorter_copy", least-time.Microsecond)
	}
	if enough, shorter := s.wrongRows("least_copy"), s.wrongRows("shorter_copy"); enough != 0 || shorter == 0 {
		t.Errorf("a lookback of %v left %d wrong rows, and a microsecond less %d", least, enough, shorter)
	}

	// The same trade again, with jobs that poll beside it.
	s.newCopy("plain_copy")
	s.newCopy("advised_copy")
	s.trade(func() {
		s.poll("plain_copy", 0)
		s.poll("advised_copy", proposed)
	})
	if plain, advised := s.wrongRows("plain_copy"), s.wrongRows("advised_copy"); plain != 5 || advised != 0 {
		t.Errorf("a plain poller left %d wrong rows, and a lookback of %v left %d", plain, proposed, advised)
	}
}
