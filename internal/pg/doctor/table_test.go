package doctor_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/doctor"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

const (
	touch = `CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN NEW.updated_at = clock_timestamp(); RETURN NEW; END'`
	soundTable = `
		CREATE TABLE t (id int PRIMARY KEY, body text, parent int, updated_at timestamptz NOT NULL);
		CREATE INDEX by_stamp ON t (updated_at, id);
		CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();`
	largeValue = `INSERT INTO t SELECT 1, string_agg(md5(i::text), '') FROM generate_series(1, 500) i;`
)

// findings lists the checks that a table fails. Dsn is added to the server's.
func (c fixture) findings(table, dsn string) (string, *doctor.Table) {
	c.Helper()
	given := pgtest.Own(c, pg.Options{DSN: pgtest.DSN(c.server) + dsn})
	report, err := doctor.ExamineTable(c.Context(), given, table, "")
	if err != nil {
		c.Fatal(err)
	}
	var checks []string
	for _, finding := range report.Findings {
		if finding.Check != "long_transaction" || dsn != "" { // a busy machine can make any transaction long
			checks = append(checks, finding.Check)
		}
	}
	return strings.Join(checks, " "), report
}

func TestEachFlawOfATableIsFoundAlone(t *testing.T) {
	c := newFixture(t, "autovacuum=off")
	c.exec(touch + `; CREATE TABLE parents (id int PRIMARY KEY);
		CREATE DOMAIN seconds AS timestamptz(0) NOT NULL; CREATE DOMAIN stamp AS seconds;
		CREATE FUNCTION other() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'`)
	const retrigger = `CREATE OR REPLACE TRIGGER touch %s ON t FOR EACH ROW EXECUTE FUNCTION %s`
	const fill = `ALTER TABLE t DISABLE TRIGGER touch;
		INSERT INTO t SELECT i, '', 1, date_trunc('second', now()) + i * interval '%s' FROM generate_series(1, 50) i;
		ALTER TABLE t ENABLE TRIGGER touch; ANALYZE t`
	for change, want := range map[string]string{
		``:                                       "",
		`ALTER TABLE t DROP CONSTRAINT t_pkey`:   "key",
		`ALTER TABLE t REPLICA IDENTITY NOTHING`: "key",
		`ALTER TABLE t SET UNLOGGED`:             "key",
		`ALTER TABLE t RENAME updated_at TO at`:  "stamp",

		`ALTER TABLE t ALTER updated_at TYPE date`:                                  "stamp",
		`ALTER TABLE t ALTER updated_at TYPE text`:                                  "stamp",
		`ALTER TABLE t ALTER updated_at TYPE timestamptz(3)`:                        "coarse_stamp",
		`ALTER TABLE t ALTER updated_at TYPE stamp, ALTER updated_at DROP NOT NULL`: "coarse_stamp",
		fmt.Sprintf(fill, "1 s"):                                                    "coarse_stamp",
		fmt.Sprintf(fill, "1 ms"):                                                   "",
		`ALTER TABLE t ALTER updated_at DROP NOT NULL`:                              "nullable_stamp",
		`ALTER TABLE t ALTER updated_at TYPE timestamp`:                             "zoneless_stamp",

		`DROP INDEX by_stamp; CREATE INDEX ON t (id, updated_at)`:          "unindexed_stamp",
		`DROP INDEX by_stamp; CREATE INDEX ON t (updated_at) WHERE id > 5`: "unindexed_stamp",
		`DROP INDEX by_stamp; CREATE INDEX ON t USING hash (updated_at)`:   "unindexed_stamp",
		`DROP INDEX by_stamp; CREATE INDEX ON t USING brin (updated_at)`:   "",

		`ALTER TABLE t DISABLE TRIGGER touch`:                          "stamp_trigger",
		fmt.Sprintf(retrigger, "BEFORE INSERT", "touch()"):             "stamp_trigger",
		fmt.Sprintf(retrigger, "AFTER UPDATE", "touch()"):              "stamp_trigger",
		fmt.Sprintf(retrigger, "BEFORE UPDATE OF body", "touch()"):     "stamp_trigger",
		fmt.Sprintf(retrigger, "BEFORE UPDATE", "other()"):             "stamp_trigger",
		fmt.Sprintf(retrigger, "BEFORE UPDATE", "other('updated_at')"): "",

		`CREATE TABLE child (PRIMARY KEY (id)) INHERITS (t)`: "unindexed_stamp stamp_trigger",

		`ALTER TABLE t ADD FOREIGN KEY (parent) REFERENCES parents`:                    "",
		`ALTER TABLE t ADD FOREIGN KEY (parent) REFERENCES parents ON DELETE SET NULL`: "cascades",
		`CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)`:                   "cascades",

		largeValue: "large_values",
		largeValue + `ALTER TABLE t REPLICA IDENTITY FULL`: "",
	} {
		c.exec(`DROP TABLE IF EXISTS child, t;` + soundTable + change)
		if got, _ := c.findings("t", ""); got != want {
			t.Errorf("%s: got %q, want %q", change, got, want)
		}
	}
}

func TestItsFixesMendAPartitionedTable(t *testing.T) {
	c := newFixture(t)
	c.exec(`CREATE TABLE "Order Lines" (id int PRIMARY KEY, "Updated_At" timestamp(0)) PARTITION BY HASH (id);
		CREATE TABLE even PARTITION OF "Order Lines" FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE odd PARTITION OF "Order Lines" FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		ALTER TABLE odd REPLICA IDENTITY NOTHING`)
	got, report := c.findings(`"Order Lines"`, "")
	if want := "key coarse_stamp nullable_stamp zoneless_stamp unindexed_stamp stamp_trigger"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	for _, finding := range report.Findings {
		c.exec(regexp.MustCompile(`(ALTER TABLE|CREATE INDEX) [^;]*`).FindString(finding.Fix))
	}
	if got, _ := c.findings(`"Order Lines"`, ""); got != "stamp_trigger" {
		t.Errorf("after the fixes: %q", got)
	}
}

func TestItSeesDeletesAndOpenTransactionsAndWaitsForNoLock(t *testing.T) {
	c := newFixture(t)
	c.exec(touch + ";" + soundTable + `INSERT INTO t VALUES (1); DELETE FROM t`)
	conn := c.admin()
	if _, err := conn.Exec(t.Context(), `BEGIN; LOCK t; SELECT pg_sleep(1)`); err != nil {
		t.Fatal(err)
	}
	got, report := c.findings("t", " user=postgres")
	if got != "deletes long_transaction" || report.LongestTransaction < 1e9 ||
		!strings.HasPrefix(report.Findings[1].Cause, fmt.Sprint("process ", conn.PgConn().PID())) {
		t.Errorf("got %+v", report)
	}
	// What a role can't see is no pass.
	if got, report = c.findings("t", " user=App"); got != "deletes long_transaction" ||
		!strings.Contains(report.Findings[1].Fix, "pg_read_all_stats") {
		t.Errorf("got %+v", report)
	}
}

func TestAWrongNameOrALostConnectionGivesItsCauseAndNoReport(t *testing.T) {
	c := newFixture(t)
	c.exec(touch + ";" + soundTable + `CREATE TABLE "Orders" (); CREATE VIEW v AS TABLE t`)
	for names, want := range map[[2]string]string{
		{"orders"}:       "none of that name\nTry: the name as SQL spells it: --table 'public.\"Orders\"'",
		{"a b; DROP"}:    "none of that name",
		{"v"}:            "it is a view",
		{"t", "changed"}: "has no column \"changed\"\nTry: the poller's column, such as --stamp-column updated_at",
	} {
		report, err := doctor.ExamineTable(t.Context(), c.server, names[0], names[1])
		_, usage := errors.AsType[*input.Error](err)
		if !usage || report != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v", names, report, err)
		}
	}

	// A rewrite of the table holds the doctor in mid-query.
	rewriter := c.admin()
	if _, err := rewriter.Exec(t.Context(), `BEGIN; TRUNCATE t`); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() {
		_, err := rewriter.Exec(t.Context(), `DO $$ BEGIN LOOP
			PERFORM pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted;
			EXIT WHEN FOUND; PERFORM pg_sleep(0.01); END LOOP; END $$`)
		ended <- err
	}()
	report, err := doctor.ExamineTable(t.Context(), c.server, "t", "")
	if report != nil || err == nil || !strings.Contains(err.Error(), "who ended the session") {
		t.Fatalf("got %v, %v", report, err)
	}
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
}

func TestATableIsExaminedThroughAPooler(t *testing.T) {
	t.Parallel()
	c := fixture{t, pgtest.Own(t, pg.Options{TCP: true})}
	c.exec(touch + ";" + soundTable + `DROP INDEX by_stamp`)
	pooled := pgtest.Own(t, pg.Options{DSN: pgtest.Pooler(t, c.server, "")})
	for range 2 {
		report, err := doctor.ExamineTable(t.Context(), pooled, "t", "")
		if err != nil || report.Findings[0].Check != "unindexed_stamp" {
			t.Fatalf("got %v, %v", report, err)
		}
	}
}
