package mutator_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/mutator"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/internal/table"
)

// openSchema watches the tables that ddl creates, in its order, but for partitions. Values are pairs of a column and
// its expression.
func openSchema(t *testing.T, ddl string, config mutator.Config, s *script.Script, values ...string) fixture {
	f, ctx := fixture{t: t}, t.Context()
	if config.Durable {
		f.scratch = pgtest.ScratchOn(t, pgtest.Own(t, pg.Options{}), pg.ScratchOptions{Exclusive: true})
	} else {
		f.scratch = pgtest.Scratch(t)
	}
	conn := f.scratch.Conn
	_, err := conn.Exec(ctx, `ALTER TABLE items RENAME TO lab_items;`+ddl)
	f.must(err)
	var names []string
	for _, match := range regexp.MustCompile(`CREATE TABLE (\w+|"[^"]+") \(`).FindAllStringSubmatch(ddl, -1) {
		names = append(names, match[1])
	}
	config.Conn, config.Precision = f.scratch.Config(), time.Second
	config.Tables, err = table.Open(ctx, conn, names, "")
	f.must(err)
	options := table.InventorOptions{
		Values: map[string]string{}, PayloadBytes: config.PayloadBytes, Initial: s.Initial, Zero: zero,
	}
	for pair := range slices.Chunk(values, 2) {
		options.Values[pair[0]] = pair[1]
	}
	config.Inventor, err = table.NewInventor(ctx, conn, config.Tables, options)
	f.must(err)
	ids := slices.Clone(s.Initial)
	for _, step := range s.Steps {
		if step.Writes() {
			ids = append(ids, step.ID, step.To)
		}
	}
	f.must(config.Inventor.Enroll(ctx, conn, ids))
	f.must(config.Inventor.Fill(ctx, conn, func(int64) change.Stamp { return zero.Add(-time.Second) }))
	f.start(config, s)
	return f
}

func (f fixture) history() *table.History {
	f.t.Helper()
	h, err := f.History(f.t.Context(), f.scratch.Conn)
	f.must(err)
	return h
}

// wantChanges checks each operation as "did table.row", with a mark if it was rolled back.
func (f fixture) wantChanges(want ...string) {
	f.t.Helper()
	var got []string
	for i, op := range f.history().Operations {
		t, number := change.SplitID(op.ID)
		text := fmt.Sprintf("%s %c%d", op.Did, 'a'+t, number)
		if !op.Committed {
			text += " undone"
		}
		if got = append(got, text); op.Version != int64(i+1) || op.Did != change.Nothing && op.XID == 0 {
			f.t.Errorf("operation %d is %+v", i+1, op)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("the log differs (-want +got):\n%s", diff)
	}
}

func a(number int64) int64 { return change.RowID(0, number) }
func b(number int64) int64 { return change.RowID(1, number) }
func c(number int64) int64 { return change.RowID(2, number) }

func TestTheHistoryHasTheValuesThatTheServerStored(t *testing.T) {
	const ddl = `CREATE TABLE "Odd Names" (
		s uuid, "t" text, steps int, a bool, version char(3), number numeric(6, 2), note text,
		twice int GENERATED ALWAYS AS (2 * (steps % 9)) STORED, PRIMARY KEY (s, t))`
	steps := []script.Step{
		{Op: change.Upsert, ID: 1},
		{Op: change.Upsert, ID: 2},
		{Op: change.Rekey, ID: 2, To: 3},
		{Op: change.Delete, ID: 1},
		{Op: change.Update, ID: 1},
	}
	steps = append(steps, rangeOf(script.Step{Op: change.Upsert, ID: 2, Txn: 1}, 3)...)
	steps = append(steps, script.Step{Op: change.Commit, Txn: 1})
	onBothClocks(t, func(t *testing.T, run func(fixture) error) {
		f := openSchema(t, ddl, mutator.Config{}, &script.Script{Initial: []int64{1}, Steps: steps},
			"steps", "version", "a", "true", "version", "'x'", "number", "1.005",
			"note", `CASE version WHEN 1 THEN '' WHEN 2 THEN NULL ELSE '"a\,b)' END`)
		f.must(run(f))
		f.wantChanges("update a1", "insert a2", "rekey a3", "delete a1", "nothing a1", "insert a2", "update a3")
		h := f.history()
		for i, note := range []table.Value{{}, {Form: table.Null}, {Text: `"a\,b)`}} {
			payload, err := h.Archive.Payload(h.Rows[i])
			f.must(err)
			note.Column = "note"
			want := table.Values{
				{Column: "steps", Text: fmt.Sprint(i + 1)},
				{Column: "a", Text: "t"},
				{Column: "version", Text: "x  "},
				{Column: "number", Text: "1.01"},
				note,
				{Column: "twice", Text: fmt.Sprint(2*i + 2)},
			}
			diff := cmp.Diff(want, table.Decode(payload)[2:])
			if diff != "" || h.Operations[i].Digest != change.Digest(payload) {
				t.Errorf("write %d differs (-want +got):\n%s", i+1, diff)
			}
		}
		if len(h.Initial) != 1 || len(h.Final) != 2 || h.Final[1] != h.Operations[6].State() {
			t.Errorf("got the initial rows %v and the final ones %v", h.Initial, h.Final)
		}
	})
}

// Row n of each table refers to row n of the one before.
const family = `
	CREATE TABLE parents (id int PRIMARY KEY, n int, updated_at timestamptz);
	CREATE TABLE children (
		id int PRIMARY KEY, parent int NOT NULL REFERENCES parents %s, n int, updated_at timestamptz);
	CREATE TABLE toys (id int PRIMARY KEY, child int REFERENCES children ON DELETE SET NULL, n int)`

func openFamily(t *testing.T, action string, config mutator.Config, steps ...script.Step) fixture {
	s := &script.Script{Initial: []int64{a(1), a(2), a(3), b(1), b(2), b(3), c(1), c(2)}, Steps: steps}
	return openSchema(t, fmt.Sprintf(family, action), config, s, "children.parent", "id", "toys.child", "id")
}

func TestTheEffectsOfForeignKeysAreOperations(t *testing.T) {
	steps := []script.Step{
		{Op: change.Delete, ID: a(1), Txn: 1},
		{Op: change.Rollback, Txn: 1},
		{Op: change.Rekey, ID: a(3), To: a(4), Txn: 2},
		{Op: change.Update, ID: c(1), Txn: 2},
	}
	steps = append(steps, rangeOf(script.Step{Op: change.Delete, ID: a(2), Txn: 2}, a(3))...)
	steps = append(steps, script.Step{Op: change.Commit, Txn: 2}, script.Step{Op: change.Truncate, ID: b(0)})
	onBothClocks(t, func(t *testing.T, run func(fixture) error) {
		f := openFamily(t, "ON DELETE CASCADE ON UPDATE CASCADE", mutator.Config{Locate: true}, steps...)
		f.must(run(f))
		f.wantChanges("delete a1 undone", "delete b1 undone", "update c1 undone", "rekey a4", "update b3", "update c1",
			"delete a2", "nothing a3", "delete b2", "update c2", "truncate b0", "truncate c0")
		log := f.history().Operations
		if cause, effect := log[3], log[4]; !effect.Unstamped || effect.XID != cause.XID || effect.LSN != cause.LSN {
			t.Errorf("got the effect %+v of %+v", effect, cause)
		}
		if f.LastCommit().Changes != 2 {
			t.Errorf("got %+v, want a commit of two truncates", f.LastCommit())
		}
	})
}

func TestEffectsAreRedoneOnce(t *testing.T) {
	t.Parallel()
	f := openFamily(t, "ON DELETE CASCADE", mutator.Config{Locate: true, Durable: true},
		script.Step{Op: change.Delete, ID: a(1), Txn: 1},
		script.Step{Op: change.Insert, ID: b(9), Txn: 1}, // redone, this would find its parent
		script.Step{Op: change.Insert, ID: a(9)},
		script.Step{At: 1, Op: change.Commit, Txn: 1})
	f.runUntil(1)
	f.outlast(f.scratch.CrashServer)
	f.runUntil(math.MaxInt64)
	f.wantChanges("delete a1", "delete b1", "update c1", "nothing b9", "insert a9")
}

func TestARefusedWriteTouchesNothing(t *testing.T) {
	steps := []script.Step{
		{Op: change.Update, ID: a(2), Txn: 1},
		{Op: change.Delete, ID: a(1), Txn: 1},
		{Op: change.Insert, ID: b(9), Txn: 1},
		{Op: change.Insert, ID: a(1), Txn: 1},
	}
	steps = append(steps, rangeOf(script.Step{Op: change.Upsert, ID: b(3), Txn: 1}, b(4))...)
	steps = append(steps, script.Step{Op: change.Commit, Txn: 1})
	for _, action := range []string{"ON DELETE RESTRICT", "DEFERRABLE INITIALLY DEFERRED", "ON DELETE SET NULL"} {
		f := openFamily(t, action, mutator.Config{}, steps...)
		f.runUntil(math.MaxInt64)
		f.wantChanges("update a2", "nothing a1", "nothing b9", "nothing a1", "nothing b3", "nothing b4")
	}
}

func TestAWriteDoesNotWaitForTheScriptsOwnLocks(t *testing.T) {
	onBothClocks(t, func(t *testing.T, run func(fixture) error) {
		f := openFamily(t, "ON DELETE CASCADE", mutator.Config{},
			script.Step{Op: change.Delete, ID: a(1), Txn: 1},
			script.Step{Op: change.Update, ID: b(1)},
			script.Step{Op: change.Update, ID: c(2), Txn: 2},
			script.Step{Op: change.Delete, ID: a(2), Txn: 1}, // it deletes b2 before it meets the lock
			script.Step{Op: change.Commit, Txn: 1},
			script.Step{Op: change.Commit, Txn: 2})
		f.must(run(f))
		f.wantChanges("delete a1", "delete b1", "update c1", "nothing b1", "update c2", "nothing a2")
	})
}

func TestARunWhoseValuesAreMostlyRefusedHasNoHistory(t *testing.T) {
	s := withSQL([]int64{1}, `
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n := -1; RETURN NEW; END';
		CREATE TRIGGER f BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f()`)
	const ddl = `CREATE TABLE t (id int PRIMARY KEY, n int CONSTRAINT positive CHECK (n > 0))`
	f := openSchema(t, ddl, mutator.Config{}, s)
	f.runUntil(math.MaxInt64)
	_, err := f.History(t.Context(), f.scratch.Conn)
	f.wantInputError(err, "most writes", "positive", "--value t.")
}

func TestWhatATriggerWritesIsLoggedToo(t *testing.T) {
	f := openSchema(t, `
		CREATE TABLE orders (id int PRIMARY KEY, lines int NOT NULL, updated_at timestamptz);
		CREATE TABLE lines (id int PRIMARY KEY, n int);
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN UPDATE orders SET lines = NEW.id, updated_at = now() WHERE id = 1; RETURN NULL; END';
		CREATE TRIGGER touch AFTER INSERT ON lines FOR EACH ROW EXECUTE FUNCTION touch()`,
		mutator.Config{}, &script.Script{
			Initial: []int64{a(1)}, Steps: []script.Step{{At: time.Minute, Op: change.Insert, ID: b(5)}},
		})
	f.runUntil(math.MaxInt64)
	f.wantChanges("insert b5", "update a1")
	if op := f.history().Operations[1]; op.Unstamped || op.UpdatedAt != zero.Add(time.Minute) {
		t.Errorf("got %+v, want a stamp on the scripted clock", op)
	}
}

func TestStampsFollowTheTablesOwnRules(t *testing.T) {
	const trigger = `;
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at := now(); RETURN NEW; END';
		CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch()`
	s := &script.Script{Initial: []int64{1}, Steps: []script.Step{
		{At: 1900 * time.Millisecond, Op: change.Update, ID: 1},
		{At: 2 * time.Second, Op: change.Update, ID: 1, Shift: -5 * time.Second},
		{At: 3 * time.Second, Op: change.Update, ID: 1, Stamping: script.StampKeep},
		{At: 4 * time.Second, Op: change.Update, ID: 1, Stamping: script.StampClear},
		{At: 5 * time.Second, Op: change.Upsert, ID: 2, Stamping: script.StampKeep},
	}}
	for column, want := range map[string][]string{
		"timestamptz)":                        {"1s", "-3s", "-3s unstamped", "null unstamped", "null unstamped"},
		"timestamp(0))":                       {"1s", "-3s", "-3s unstamped", "null unstamped", "null unstamped"},
		"timestamptz NOT NULL DEFAULT now())": {"1s", "-3s", "-3s unstamped", "refused", "5s"},
		"timestamp)" + trigger:                {"1s", "2s", "3s", "4s", "5s"},
	} {
		f := openSchema(t, `CREATE TABLE t (id int PRIMARY KEY, n int, updated_at `+column, mutator.Config{}, s)
		f.runUntil(math.MaxInt64)
		var got []string
		for _, op := range f.history().Operations {
			text := op.UpdatedAt.Sub(zero).String()
			if op.UpdatedAt == change.Null {
				text = "null"
			}
			if op.Did == change.Nothing {
				text = "refused"
			} else if op.Unstamped {
				text += " unstamped"
			}
			got = append(got, text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %s got %q, want %q", column, got, want)
		}
	}
}

func TestSoftDeletesUseTheTablesOwnColumn(t *testing.T) {
	f := openSchema(t, `
		CREATE TABLE flagged (id int PRIMARY KEY, n int, is_deleted bool NOT NULL DEFAULT false);
		CREATE TABLE dated (id int PRIMARY KEY, n int, deleted_at timestamptz);
		CREATE TABLE plain (id int PRIMARY KEY, n int)`,
		mutator.Config{SoftDeletes: true}, &script.Script{Initial: []int64{a(1), b(1), c(1)}, Steps: []script.Step{
			{Op: change.Delete, ID: a(1)},
			{Op: change.Update, ID: a(1)},
			{Op: change.Delete, ID: b(1)},
			{Op: change.Upsert, ID: b(1)},
			{Op: change.Delete, ID: c(1)},
		}})
	f.runUntil(math.MaxInt64)
	f.wantChanges("delete a1", "nothing a1", "delete b1", "insert b1", "delete c1")
	f.wantAnswer(`SELECT (is_deleted, deleted_at, (SELECT count(*) FROM plain)) FROM flagged, dated`, "(t,,0)")
	if final := f.history().Final; !final[0].Deleted || final[1].Deleted {
		t.Errorf("got the final rows %+v, want the first alone marked", final)
	}
}

func TestARowThatMovesBetweenPartitionsIsOneUpdate(t *testing.T) {
	f := openSchema(t, `
		CREATE TABLE t (id int PRIMARY KEY, n int, note text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (MINVALUE) TO (500);
		CREATE TABLE high(note text, n int, id int PRIMARY KEY)`,
		mutator.Config{}, &script.Script{
			Initial:    []int64{1, 2},
			Statements: []string{`ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (500) TO (MAXVALUE)`},
			Steps: []script.Step{
				{Op: change.SQL},
				{Op: change.Rekey, ID: 1, To: 600},
				{Op: change.Rekey, ID: 2, To: 3},
				{Op: change.Update, ID: 600},
			},
		})
	f.runUntil(math.MaxInt64)
	f.wantChanges("rekey a600", "rekey a3", "update a600")
	if log := f.history().Operations; !log[0].Moved || log[1].Moved || log[2].Moved {
		t.Errorf("got %+v, want the first alone moved", log)
	}
}

func TestATableIsWrittenAndCheckedAsItsColumnsChange(t *testing.T) {
	onBothClocks(t, func(t *testing.T, run func(fixture) error) {
		f := openSchema(t, `
			CREATE TYPE mood AS ENUM ('sad');
			CREATE TABLE t (id int PRIMARY KEY, n int, gone text, price int, mood mood, updated_at timestamptz)`,
			mutator.Config{}, withSQL([]int64{1, 2},
				`ALTER TABLE t ADD added text NOT NULL DEFAULT 'x', DROP gone`,
				`ALTER TABLE t RENAME n TO gone; ALTER TABLE t RENAME updated_at TO changed;
				 ALTER TABLE t RENAME id TO k`,
				`ALTER TABLE t ALTER price TYPE numeric(14, 2); ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'`))
		f.must(run(f))
		f.wantChanges("update a1", "update a1", "update a1")
		h := f.history()
		if h.Final[1] != h.Initial[1] || h.Final[0].UpdatedAt == change.Null {
			t.Errorf("got the final rows %+v from %+v", h.Final, h.Initial)
		}
	})
}
