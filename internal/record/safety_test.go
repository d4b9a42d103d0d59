package record_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/record"
)

func TestRefusals(t *testing.T) {
	const publish = plain + `CREATE PUBLICATION SCHEMA_NAME `
	for name, c := range map[string]struct {
		setup, want string
		options     record.Options
		since       int
	}{
		"no table":         {setup: `CREATE TABLE "T" (id int)`, want: `."T"'`},
		"no name":          {options: record.Options{Table: `a.b.c.d "`}, want: "none of that name"},
		"a view":           {setup: `CREATE VIEW t AS SELECT 1`, want: "it is a view"},
		"a catalog":        {options: record.Options{Table: "pg_class"}, want: "not an ordinary table"},
		"unlogged":         {setup: `CREATE UNLOGGED TABLE t (id int PRIMARY KEY)`, want: "unlogged"},
		"no key":           {setup: `CREATE TABLE t (id int)`, want: "which row a DELETE removed"},
		"no key, but full": {setup: "CREATE TABLE t (id int)\n" + full, want: "tell its rows apart"},
		"deferrable":       {setup: `CREATE TABLE t (id int PRIMARY KEY DEFERRABLE)`, want: "deferrable"},
		"a partition": {
			setup: partitioned + `ALTER TABLE high REPLICA IDENTITY NOTHING`,
			want:  ".high: its replica identity is NOTHING",
		},
		"an heir": {setup: plain + `CREATE TABLE heir () INHERITS (t)`, want: ".heir: it has no primary key"},
		"a dropped index": {
			setup: plain + `CREATE UNIQUE INDEX i ON t (id); ALTER TABLE t REPLICA IDENTITY USING INDEX i;
				DROP INDEX i`,
			want: "dropped index",
		},
		"a generated key": {
			setup: `CREATE TABLE t (a int, id int GENERATED ALWAYS AS (a) STORED PRIMARY KEY);
				CREATE PUBLICATION SCHEMA_NAME FOR TABLE t`,
			want: "generated",
		},
		"a virtual stamp": {
			setup: `CREATE TABLE t (id int PRIMARY KEY, a timestamp, updated_at timestamp GENERATED ALWAYS AS (a))`,
			want:  "generated", since: 18,
		},
		"no such stamp": {
			setup: plain, options: record.Options{StampColumn: new("modified")}, want: `no column "modified"`,
		},
		"another name for the stamp": {
			setup: `CREATE TABLE t (id int PRIMARY KEY, modified timestamptz)`, want: "--stamp-column modified",
			options: record.Options{For: time.Second},
		},
		"a numeric stamp": {
			setup: `CREATE TABLE t (id int PRIMARY KEY, updated_at bigint)`, want: "its type is bigint",
		},
		"an empty publication": {setup: publish, want: "does not publish"},
		"only inserts":         {setup: publish + `FOR TABLE t WITH (publish = 'insert')`, want: "leaves out some"},
		"a row filter":         {setup: publish + `FOR TABLE t WHERE (id > 0)`, want: "filters", since: 15},
		"a column list":        {setup: publish + `FOR TABLE t (id, v)`, want: `the column "updated_at"`, since: 15},
		"through the root": {
			setup: partitioned + `CREATE PUBLICATION SCHEMA_NAME FOR TABLE t WITH (publish_via_partition_root)`,
			want:  "hides",
		},
	} {
		if pgtest.Disposable(t).Major < c.since {
			continue
		}
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, c.setup)
			defer r.exec(`DROP PUBLICATION IF EXISTS SCHEMA_NAME`)
			o := r.defaults(c.options)
			if strings.Contains(c.setup, "PUBLICATION") {
				o.Publication = r.schema
			}
			_, err := record.Run(t.Context(), r.server, o)
			if _, refused := errors.AsType[*input.Error](err); !refused {
				t.Errorf("%v is no refusal", err)
			}
			r.requireError(err, c.want)
			r.requireClean()
			if files, _ := os.ReadDir(filepath.Dir(o.Out)); len(files) > 0 {
				t.Errorf("left %v", files)
			}
		})
	}
}

func TestNeedsOnlyReplication(t *testing.T) {
	r := newFixture(t, plain+`CREATE TABLE other (id int PRIMARY KEY); CREATE PUBLICATION SCHEMA_NAME FOR TABLE t, other
		CREATE ROLE SCHEMA_NAME LOGIN PASSWORD 'secret'; GRANT USAGE ON SCHEMA SCHEMA_NAME TO SCHEMA_NAME`)
	defer r.exec(`DROP PUBLICATION SCHEMA_NAME; DROP OWNED BY SCHEMA_NAME; DROP ROLE SCHEMA_NAME`)
	r.server = pgtest.Own(t, pg.Options{DSN: r.dsn + " password=secret user=" + r.schema})

	_, err := record.Run(t.Context(), r.server, r.defaults(record.Options{}))
	r.requireError(err, `ALTER ROLE `+r.schema+` REPLICATION`)
	r.exec(`ALTER ROLE SCHEMA_NAME REPLICATION`)

	for _, publication := range []string{"", r.schema} {
		rec := r.start(record.Options{Publication: publication})
		r.exec(`INSERT INTO other VALUES (1); INSERT INTO t SELECT max(id) + 1 FROM t
			TRUNCATE other`)
		if got := r.steps(r.stop(rec)); got != "insert 1" {
			t.Errorf("got %s", got)
		}
	}
	r.requireClean()
}

func TestFixesSuitTheHost(t *testing.T) {
	r := ownServer(t, plain, "wal_level=replica")
	_, err := record.Run(t.Context(), r.server, r.defaults(record.Options{}))
	r.requireError(err, "SET wal_level = logical")

	r.exec(`CREATE ROLE rds_superuser; CREATE ROLE app LOGIN PASSWORD 'secret'`)
	app := pgtest.Own(t, pg.Options{DSN: pgtest.DSN(r.server) + " password=secret user=app"})
	_, err = record.Run(t.Context(), app, r.defaults(record.Options{}))
	r.requireError(err, "rds.logical_replication")
	r.requireError(err, "GRANT rds_replication TO app")
}

func TestRecordsUnderAwkwardSettings(t *testing.T) {
	r := ownServer(t, plain, "synchronous_standby_names=*", "synchronous_commit=off", "max_wal_senders=0",
		"quote_all_identifiers=on", "standard_conforming_strings=off", "DateStyle=German", "timezone=Asia/Kathmandu")
	if got := r.steps(r.record(record.Options{}, `INSERT INTO t VALUES (1, E'\\')`)); got != "insert 1" {
		t.Errorf("got %s", got)
	}
}

func TestAttachedPartitionIsNeverBroken(t *testing.T) {
	r := newFixture(t, partitioned+`CREATE TABLE bare (LIKE t); ALTER TABLE bare REPLICA IDENTITY NOTHING;
		INSERT INTO bare VALUES (500)`)
	rec := r.start(record.Options{})
	r.exec(`ALTER TABLE t ATTACH PARTITION bare DEFAULT; UPDATE t SET v = 'a' WHERE id = 500`)
	rec.interrupt()
	<-rec.done
	r.requireError(rec.err, ".bare: its replica identity is NOTHING")
	r.requireClean()
}

func TestGivesUpAndKeepsWhatItHas(t *testing.T) {
	r := ownServer(t, plain)
	rec := r.start(record.Options{MaxLog: 1 << 20})
	r.exec(`INSERT INTO t VALUES (1)`)
	r.awaitRead()
	open := r.connect()
	_, err := open.Exec(t.Context(), `BEGIN;
		INSERT INTO t SELECT i, repeat('x', 1000) FROM generate_series(100, 2100) i`)
	r.must(err)
	<-rec.done
	r.requireError(rec.err, "past the limit of 1.0 MB")
	if got := r.steps(rec.summary); got != "insert 1" {
		t.Errorf("got %s", got)
	}
	r.requireClean()
}

func TestGivesUpWhenFarBehind(t *testing.T) {
	r := newFixture(t, plain+`SELECT pg_replication_origin_create('SCHEMA_NAME')`)
	defer r.exec(`SELECT pg_replication_origin_session_reset(), pg_replication_origin_drop('SCHEMA_NAME')`)
	rec := r.start(record.Options{})
	// Under a replication origin, a commit bears the time that it is given.
	r.exec(`INSERT INTO t VALUES (1)
		SELECT pg_replication_origin_session_setup('SCHEMA_NAME')
		INSERT INTO t VALUES (2); SELECT pg_replication_origin_xact_setup('0/1', now() - interval '1h')`)
	<-rec.done
	r.requireError(rec.err, "behind the server")
	if got := r.steps(rec.summary); got != "insert 1" {
		t.Errorf("got %s", got)
	}
	r.requireClean()
}

func TestRefusesAStandby(t *testing.T) {
	own := pgtest.Own(t, pg.Options{})
	r := &fixture{T: t, server: own}
	r.conn = r.connect()
	r.exec(plain)
	var data string
	r.must(r.conn.QueryRow(t.Context(), `SHOW data_directory`).Scan(&data))
	r.must(os.WriteFile(filepath.Join(data, "standby.signal"), nil, 0o600))
	r.must(own.Crash(t.Context()))
	r.must(own.Restart(t.Context()))

	_, err := record.Run(t.Context(), pgtest.Own(t, pg.Options{DSN: pgtest.DSN(own)}), r.defaults(record.Options{}))
	if _, refused := errors.AsType[*input.Error](err); !refused || errors.Is(err, pg.ErrLeftBehind) {
		t.Errorf("%v is no plain refusal", err)
	}
	r.requireError(err, "the server is a standby")
}

func TestLimitLeavesOutAWholeTransaction(t *testing.T) {
	r := newFixture(t, plain)
	rec := r.start(record.Options{MaxChanges: 3})
	r.exec("INSERT INTO t VALUES (1), (2)\nINSERT INTO t VALUES (3), (4)")
	<-rec.done
	r.must(rec.err)
	got := r.steps(rec.summary)
	if got != "t1 insert 1; t1 insert 2; t1 commit" || !strings.Contains(rec.summary.Notes[0], "stopped early") {
		t.Errorf("got %s, and %q", got, rec.summary.Notes)
	}
	r.requireClean()
}

func TestNothingToRecord(t *testing.T) {
	r := newFixture(t, plain)
	o := r.defaults(record.Options{For: time.Millisecond})
	if _, err := record.Run(t.Context(), r.server, o); !errors.Is(err, record.ErrNoChanges) {
		t.Errorf("got %v", err)
	}
	if files, _ := os.ReadDir(filepath.Dir(o.Out)); len(files) > 0 {
		t.Errorf("left %v", files)
	}
	r.requireClean()
}

func TestOverwritesNothing(t *testing.T) {
	r := newFixture(t, plain)
	o := r.defaults(record.Options{})
	rec := r.start(o)
	r.must(os.WriteFile(o.Out, []byte("mine"), 0o600))
	r.exec(`INSERT INTO t VALUES (1)`)
	s := r.stop(rec)
	if text, _ := os.ReadFile(o.Out); string(text) != "mine" || filepath.Base(s.Script) != "out-2.csv" {
		t.Errorf("the file holds %q, and the script is %s", text, s.Script)
	}
	_, err := record.Run(t.Context(), r.server, o)
	r.requireError(err, "overwrites nothing")
}

// A commit that waits for a standby is in the log, but not yet in the catalogs.
func TestPartitionThatIsLoggedBeforeItIsVisible(t *testing.T) {
	r := ownServer(t, partitioned, "synchronous_standby_names=absent", "synchronous_commit=local")
	rec, writer := r.start(record.Options{}), r.connect()
	committed := writer.PgConn().Exec(t.Context(), `SET synchronous_commit = on;
		CREATE TABLE next PARTITION OF t DEFAULT; INSERT INTO t VALUES (500)`)

	// The commit is let go once the recording has twice looked at the catalogs without it.
	const looked = `FROM pg_stat_activity WHERE application_name = 'lab record' AND query LIKE '%indisreplident%'`
	r.await(`SELECT wait_event IS NOT DISTINCT FROM 'SyncRep' FROM pg_stat_activity WHERE pid = $1`,
		writer.PgConn().PID())
	for range 2 {
		var now time.Time
		r.must(r.conn.QueryRow(t.Context(), `SELECT now()`).Scan(&now))
		r.await(`SELECT EXISTS (SELECT `+looked+` AND query_start > $1)`, now)
	}
	r.await(`SELECT pg_cancel_backend($1)`, writer.PgConn().PID())
	r.must(committed.Close())
	if got := r.steps(r.stop(rec)); got != "insert 1" {
		t.Errorf("got %s", got)
	}
}
