package compare_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
	"github.com/cdclab/cdclab/internal/table/compare"
)

// repeat runs sql again and again on a connection of its own, until the test ends. The first run is over on return.
func repeat(t *testing.T, server *pg.Server, every time.Duration, sql string) {
	conn := must(server.Connect(t.Context()))
	must(conn.Exec(t.Context(), sql))
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(every); t.Context().Err() == nil; <-ticks {
			if _, err := conn.Exec(context.Background(), sql); err != nil {
				t.Error(err)
				break
			}
		}
	})
	t.Cleanup(func() { running.Wait(); _ = conn.Close(context.Background()) })
}

// onceWaiting runs sql as soon as the check has had its first look.
func (b *bench) onceWaiting(c *compare.Check, sql string) {
	var running sync.WaitGroup
	b.Cleanup(running.Wait)
	running.Go(func() {
		err := wait.Until(b.Context(), time.Millisecond, func() (bool, error) {
			return strings.HasPrefix(c.Status(), "Waiting"), nil
		})
		if err == nil {
			_, err = b.scratch.Conn.Exec(context.Background(), sql)
		}
		if err != nil {
			b.Error(err)
		}
	})
}

const counters = `
	CREATE TABLE source (id int PRIMARY KEY, n int, note text, updated_at timestamptz);
	INSERT INTO source SELECT id, 0, 'a', now() FROM generate_series(1, 9) AS id;
	CREATE TABLE copy AS TABLE source;`

func TestRowsThatArriveAreLate(t *testing.T) {
	t.Parallel()
	b := newBench(t, counters+`
		UPDATE source SET n = 1 WHERE id IN (1, 2);
		DELETE FROM source WHERE id = 3;
		INSERT INTO source VALUES (10), (11);
		INSERT INTO copy SELECT * FROM copy WHERE id = 4`)
	c := b.newCheck()
	c.Wait = time.Hour
	b.onceWaiting(c, `DELETE FROM source WHERE id = 11; DELETE FROM copy; INSERT INTO copy TABLE source;
		UPDATE source SET n = 2 WHERE id IN (2, 5)`)
	if result, _ := run(t, c); result.Verdict != compare.Pass || result.Late != 6 || result.Unconfirmed != 0 {
		t.Errorf("got %+v, want 6 late rows", result)
	}
}

// No look can find these rows equal: each transaction copies them, and then changes them twice.
func TestHotRows(t *testing.T) {
	t.Parallel()
	b := newBench(t, counters+`
		DELETE FROM copy WHERE id = 3;
		UPDATE copy SET note = 'wrong' WHERE id = 4`)
	const (
		change = `UPDATE source SET n = n + 1, updated_at = clock_timestamp() WHERE id = ANY ('%s');`
		carry  = `UPDATE copy c SET n = %s, updated_at = s.updated_at
			FROM source s WHERE s.id = c.id AND s.id = ANY ('%s');`
	)
	repeat(t, b.server(), 5*time.Millisecond, fmt.Sprintf(change+carry+carry+change,
		"{1,2,3,4,5}", "s.n", "{1,4}", "c.n", "{5}", "{1,2,3,4,5}")+
		fmt.Sprintf(change+carry, "{6}", "-s.n", "{6}"))
	c := b.newCheck()
	c.Wait, c.Patience = 2*time.Second, time.Minute
	result, got := run(t, c)
	if i := slices.Index(got, "stale 6 n updated_at"); i >= 0 { // a commit came between the two sides' snapshots
		got[i] = "stale 6 n"
	}
	b.want("rows", got,
		"missing 3", "stale 2 n updated_at", "stale 4 n note updated_at", "stale 5 n updated_at", "stale 6 n")
	if result.Verdict != compare.Fail || result.Late != 1 || result.Unconfirmed != 1 {
		t.Errorf("got %+v, want one late row, unconfirmed", result)
	}
}

func TestACopyThatIsBehind(t *testing.T) {
	t.Parallel()
	const load = `INSERT INTO source SELECT max(id) + 1, 0, 'a', clock_timestamp() FROM source`
	for name, c := range map[string]struct {
		before   string
		patience time.Duration
		want     compare.Verdict
	}{
		"stands still":           {patience: time.Nanosecond, want: compare.Unknown},
		"has had all its time":   {want: compare.Fail},
		"catches up, but slowly": {before: `DELETE FROM source WHERE id = 1`, patience: time.Hour, want: compare.Pass},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, counters+c.before)
			repeat(t, b.server(), time.Millisecond, load)
			check := b.newCheck()
			check.Wait, check.Patience = 500*time.Millisecond, c.patience
			if c.want == compare.Pass {
				b.onceWaiting(check, `SELECT pg_sleep(1.5); DELETE FROM copy; INSERT INTO copy TABLE source`)
			}
			result, _ := run(t, check)
			if result.Verdict != c.want || (result.Wrong() > 0) != (c.want == compare.Fail) {
				t.Errorf("got %+v, want %s", result, c.want)
			}
		})
	}
}

func TestTwentyComparisonsBesideASubscription(t *testing.T) {
	t.Parallel()
	const orders = `CREATE TABLE orders (id int PRIMARY KEY, n int, updated_at timestamptz DEFAULT now())`
	source, copied := pgtest.Own(t, pg.Options{TCP: true}), pgtest.Own(t, pg.Options{})
	publisher, subscriber := must(source.Connect(t.Context())), must(copied.Connect(t.Context()))
	must(publisher.Exec(t.Context(), orders+`; CREATE PUBLICATION orders FOR TABLE orders`))
	must(subscriber.Exec(t.Context(), orders))
	must(subscriber.Exec(t.Context(), `CREATE SUBSCRIPTION orders CONNECTION $$`+pgtest.DSN(source)+`$$
		PUBLICATION orders WITH (copy_data = false)`))
	must(publisher.Exec(t.Context(), `INSERT INTO orders SELECT generate_series(0, 5000), 0`))
	// Five writes each time, of which one is to a row that is always hot.
	repeat(t, source, 5*time.Millisecond, `
		UPDATE orders SET n = n + 1, updated_at = now() WHERE id = 0;
		INSERT INTO orders SELECT 1 + r * 1500 + floor(random() * 1500), 0 FROM generate_series(0, 2) AS r
		ON CONFLICT (id) DO UPDATE SET n = orders.n + 1, updated_at = now();
		DELETE FROM orders WHERE id = (SELECT 1 + (random() * 5000)::int)`)
	late := int64(0)
	for range 20 {
		c := &compare.Check{Server: source, CopyServer: copied, Table: "orders", Copy: "orders"}
		c.Wait, c.Patience = 10*time.Second, time.Minute
		result, wrong := run(t, c)
		if late += result.Late; result.Verdict != compare.Pass {
			t.Fatalf("got %+v: %v", result, wrong)
		}
	}
	t.Log(late, "rows were late")
}

// The job and the load go on throughout. The rows that they lose are left alone afterwards, so that they stay wrong.
func TestAShopUnderLoadHasTheWrongRowsOfAJoin(t *testing.T) {
	t.Parallel()
	b := newBench(t, string(must(os.ReadFile("../../../tables/shop.sql")))+`;
		INSERT INTO customers (email, name) SELECT n, n FROM generate_series(1, 100) AS n;
		INSERT INTO orders (customer_id, total) SELECT n % 100 + 1, n FROM generate_series(1, 2000) AS n;
		CREATE VIEW owed AS
		SELECT o.id, c.name, o.total, o.updated_at FROM orders o JOIN customers c ON c.id = customer_id;
		CREATE TABLE report AS TABLE owed;
		ALTER TABLE report ADD PRIMARY KEY (id)`)
	server := b.server()
	repeat(t, server, 5*time.Millisecond, `
		UPDATE orders SET total = total + 1 WHERE customer_id = (SELECT 51 + (random() * 49)::int) AND random() < 0.2;
		INSERT INTO orders (customer_id, total) VALUES (100, 1)`)
	const job = `
		INSERT INTO report SELECT * FROM owed WHERE updated_at > (SELECT max(updated_at) FROM report)
		ON CONFLICT (id) DO UPDATE SET (name, total, updated_at) = (excluded.name, excluded.total, excluded.updated_at)`
	repeat(t, server, 100*time.Millisecond, job)

	slow := must(server.Connect(t.Context()))
	defer func() { _ = slow.Close(context.Background()) }()
	must(slow.Exec(t.Context(), `BEGIN;
		UPDATE orders SET total = 0 WHERE customer_id = 1; INSERT INTO orders (customer_id, total) VALUES (2, 2);
		DELETE FROM orders WHERE customer_id = 3; UPDATE customers SET name = 'renamed' WHERE id = 4`))
	err := wait.Until(t.Context(), time.Millisecond, func() (passed bool, _ error) {
		err := slow.QueryRow(t.Context(), `SELECT max(updated_at) > now() FROM report`).Scan(&passed)
		return passed, err
	})
	if err != nil {
		t.Fatal(err)
	}
	must(slow.Exec(t.Context(), `COMMIT`))

	result, got := run(t, &compare.Check{
		Server: server, Copy: "report", Wait: 2 * time.Second, Patience: time.Minute,
		Query: `SELECT o.id, c.name, o.total, o.updated_at FROM orders o JOIN customers c ON c.id = customer_id`,
	})
	// The job runs once more in the join's own snapshot, and so leaves nothing late.
	must(slow.Exec(t.Context(), `BEGIN; LOCK orders, report IN EXCLUSIVE MODE;`+job))
	rows, _ := slow.Query(t.Context(), `
		SELECT concat_ws(' ', CASE WHEN s.id IS NULL THEN 'ghost' WHEN c.id IS NULL THEN 'missing' ELSE 'stale' END, id,
			CASE WHEN s.name <> c.name THEN 'name' END, CASE WHEN s.total <> c.total THEN 'total updated_at' END)
		FROM owed s FULL JOIN report c USING (id) WHERE s IS DISTINCT FROM c`)
	b.want("rows", got, slices.Sorted(slices.Values(must(pgx.CollectRows(rows, pgx.RowTo[string]))))...)
	var causes []string
	for _, group := range result.Causes {
		causes = append(causes, fmt.Sprint(group.Rows, " ", group.Name))
	}
	b.want("causes", causes, "21 behind_cursor", "20 delete", "20 joined")
}

func TestAFullRefreshUnderWayHidesNoGhost(t *testing.T) {
	t.Parallel()
	b := newBench(t, counters)
	b.exec(`BEGIN; TRUNCATE copy; INSERT INTO copy TABLE source UNION ALL VALUES (10, 0, '', now())`)
	var loader sync.WaitGroup
	defer loader.Wait()
	loader.Go(func() {
		err := wait.Until(t.Context(), time.Millisecond, func() (waits bool, _ error) {
			const query = `SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'copy'::regclass AND NOT granted)`
			err := b.scratch.Conn.QueryRow(t.Context(), query).Scan(&waits)
			return waits, err
		})
		if _, failed := b.scratch.Conn.Exec(t.Context(), `COMMIT`); err != nil || failed != nil {
			t.Error(err, failed)
		}
	})
	_, got := run(t, b.newCheck())
	b.want("rows", got, "ghost 10")
}
