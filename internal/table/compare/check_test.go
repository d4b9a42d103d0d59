package compare_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/table/compare"
	"github.com/cdclab/cdclab/scenarios"
)

// server reaches the bench's schema as a user's DSN would.
func (b *bench) server() *pg.Server {
	dsn := pgtest.DSN(pgtest.Disposable(b)) + " options=-csearch_path=" + b.scratch.Name
	return must(pg.Open(b.Context(), pg.Options{DSN: dsn}))
}

func (b *bench) exec(format string, args ...any) {
	b.Helper()
	if _, err := b.scratch.Conn.Exec(b.Context(), fmt.Sprintf(format, args...)); err != nil {
		b.Fatal(err)
	}
}

// newCheck holds source against copy, at rest.
func (b *bench) newCheck() *compare.Check {
	return &compare.Check{Server: b.server(), Table: "source", Copy: "copy"}
}

// run returns a sorted line for each wrong row: its kind, its key and the columns that differ.
func run(t *testing.T, c *compare.Check) (result *compare.Result, lines []string) {
	t.Helper()
	defer c.Close()
	result, err := c.Run(t.Context())
	if err == nil {
		err = result.Each(0, func(row compare.WrongRow) bool {
			words := []string{string(row.Kind)}
			for _, v := range row.Key {
				words = append(words, v.Text)
			}
			for _, v := range row.Source {
				words = append(words, v.Column)
			}
			lines = append(lines, strings.Join(words, " "))
			return true
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return result, lines
}

// sample is a type, some that a copy may have in its place, and values that a shortcut could take for each other.
type sample struct {
	source string
	copies []string
	values []string
}

var samples = []sample{
	{"int8", []string{"numeric(30,3)", "text"}, []string{
		"0", "1", "-1", "4294967296", "4294967297", "9007199254740993",
	}},
	{"int2", []string{"int8", "float8"}, []string{"0", "1", "-1"}},
	{"numeric(12,2)", []string{"numeric", "numeric(38,9)", "float8"}, []string{"0", "5", "-5", "50", "0.05", "NaN"}},
	{"numeric", []string{"text"}, []string{"1", "1.000000000000000000000001", "Infinity"}},
	{"float4", []string{"float8"}, []string{"0.1", "0.10000001", "NaN"}},
	{"float8", nil, []string{"0.1", "0.10000000000000002"}},
	{"text", []string{"varchar(9)", "text COLLATE blind"}, []string{"", " ", "a", "A", "a ", "NULL", `\N`, "a\tb"}},
	{"char(3)", []string{"text"}, []string{"", "a", " a"}},
	{"bool", []string{"text", "int4"}, []string{"true", "false"}},
	{"uuid", []string{"text"}, []string{strings.Repeat("0", 32), strings.Repeat("0", 31) + "1"}},
	{"bytea", nil, []string{"", `\x00`, `\x0000`}},
	{"date", []string{"timestamp"}, []string{"2026-01-01", "2026-01-02", "infinity"}},
	{"timestamptz", []string{"timestamp", "text"}, []string{ // the second and third fold to the same 32 bits
		"2000-01-01", "2000-01-01 00:00:00.000001", "2000-01-01 01:11:34.967296", "-infinity",
	}},
	{"interval", nil, []string{"1 day", "1 day 0.000001 s"}},
	{"jsonb", []string{"json", "text"}, []string{"null", `"null"`, "{}", `{"a": null}`, "[1, 2]", "[2, 1]", "[-1, 2]"}},
	{"json", []string{"jsonb"}, []string{"null", `{"b":1,"a":2}`}},
	{"int4[]", []string{"int8[]"}, []string{"{}", "{NULL}", "{0}", "{1,2}", "{{1,2}}"}},
	{"box", nil, []string{"(1,1),(0,0)", "(2,2),(1,1)"}}, // which = takes for equal
	{"mood", []string{"text"}, []string{"sad", "glad"}},
	{"pair", nil, []string{"(,)", "(1,)", "(,1)"}},
}

// Blind takes a for A, on a server that was built with ICU.
const sampleTypes = `
	CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b int);
	DO $$ BEGIN
		CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
	EXCEPTION WHEN feature_not_supported THEN
		CREATE COLLATION blind FROM "POSIX";
	END $$`

// value is SQL for the value of this number, counted from 1, as a column of the type as holds it. 0 is NULL.
func (s sample) value(number, as string) string {
	return fmt.Sprintf(`(ARRAY['%s'])[%s]::%s::%s`, strings.Join(s.values, "','"), number, s.source, as)
}

func TestEveryValueDiffersFromEveryOther(t *testing.T) {
	t.Parallel()
	b := newBench(t, sampleTypes)
	var source, copied, want []string
	for _, s := range samples {
		for _, as := range append(s.copies, s.source) {
			name := fmt.Sprint("c", len(source))
			// In this column's hundred rows, the tens choose the source's value and the units the copy's.
			own := fmt.Sprintf("(id / 100 = %d)::int * ", len(source))
			for i := range 100 {
				isNull := func(number int) bool { return number == 0 || number > len(s.values) }
				if tens, units := i/10, i%10; tens != units && (!isNull(tens) || !isNull(units)) {
					want = append(want, fmt.Sprint("stale ", len(source)*100+i, " ", name))
				}
			}
			source = append(source, s.value(own+"(id / 10 % 10)", s.source)+" AS "+name)
			copied = append(copied, s.value(own+"(id % 10)", as)+" AS "+name)
		}
	}
	for name, columns := range map[string][]string{"source": source, "copy": copied} {
		b.exec(`CREATE TABLE %s AS SELECT id, %s FROM generate_series(0, %d) AS id;
			ALTER TABLE %[1]s ADD PRIMARY KEY (id); ANALYZE %[1]s`,
			name, strings.Join(columns, ", "), len(source)*100-1)
	}
	slices.Sort(want)
	for name, server := range map[string]*pg.Server{"joined": nil, "hashed": b.server()} {
		c := b.newCheck()
		c.CopyServer = server
		_, got := run(t, c)
		b.want(name, got, want...)
	}
}

// keySamples have SQL for the key of row n, in the source and in the copy.
var keySamples = [][2]string{
	{"n", "n::int8"},
	{"n * 4294967297", "(n * 4294967297)::numeric(30,2)"},
	{"md5(n::text)::uuid", "md5(n::text)::uuid"},
	{"md5(n::text)::uuid", "upper(md5(n::text)::uuid::text)"},
	{`E'"\\,{\t' || n`, `(E'"\\,{\t' || n) COLLATE "POSIX"`},
	{"to_timestamp(n)", "to_timestamp(n)::timestamp"},
	{"nullif(n, 1)", "nullif(n, 1)"},
}

func TestPlantedDifferencesInRandomTables(t *testing.T) {
	t.Parallel()
	b := newBench(t, sampleTypes)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 17))
		heads := func() bool { return random.IntN(2) == 0 }
		c, rows := b.newCheck(), 1+random.IntN(300)
		key := keySamples[random.IntN(len(keySamples))]
		source, copied := []string{key[0] + " AS k"}, []string{key[1] + ` AS "K"`}
		if c.Key = []string{"k"}; heads() {
			c.Key, source, copied = []string{"k", "j"}, append(source, "0 AS j"), append(copied, "0 AS j")
		}
		values := 1 + random.IntN(4)
		for i := range values {
			s := samples[random.IntN(len(samples))]
			as := append(s.copies, s.source)[random.IntN(len(s.copies)+1)]
			name, wrapped := fmt.Sprint("v", i), fmt.Sprint(" % ", len(s.values)+1)
			source = append(source, s.value("n"+wrapped, s.source)+" AS "+name)
			copied = append(copied, s.value("(n + (plan = '"+name+"')::int)"+wrapped, as)+" AS "+name)
		}
		// A row's plan is a kind of flaw, or the column to spoil.
		plans, indexed := make([]string, rows), heads() && !strings.HasPrefix(key[0], "nullif")
		for range random.IntN(12) {
			choices := []string{"missing", "ghost", "marked", "repeated", fmt.Sprint("v", random.IntN(values))}
			if plan := choices[random.IntN(len(choices))]; plan != "repeated" || !indexed {
				plans[random.IntN(rows)] = plan
			}
		}
		b.exec(`DROP TABLE IF EXISTS plans, source, copy;
			CREATE TABLE plans AS SELECT plan, n::int FROM unnest(ARRAY['%s']) WITH ORDINALITY AS p (plan, n);
			CREATE TABLE source AS SELECT %s FROM plans WHERE plan <> 'ghost';
			CREATE TABLE copy AS SELECT plan = 'marked' AS _deleted, %s, random() AS extra
			FROM plans, generate_series(1, 1 + 2 * (plan = 'repeated')::int) WHERE plan <> 'missing' ORDER BY random()`,
			strings.Join(plans, "','"), strings.Join(source, ", "), strings.Join(copied, ", "))
		if list := strings.Join(c.Key, ", "); indexed {
			b.exec(`ALTER TABLE source ADD PRIMARY KEY (%s); ALTER TABLE copy ADD PRIMARY KEY (%s); ANALYZE source`,
				list, strings.Replace(list, "k", `"K"`, 1))
		}
		var want []string
		expected := fmt.Sprintf(`SELECT array(SELECT concat(
			CASE WHEN plan LIKE 'v_' THEN 'stale' ELSE replace(plan, 'marked', 'missing') END, ' ',
			CASE plan WHEN 'ghost' THEN concat(%s) ELSE concat(%s) END, $1::text, ' ' || substring(plan FROM '^v.'))
			FROM plans WHERE plan <> '')`, key[1], key[0])
		restOfKey := strings.Repeat(" 0", len(c.Key)-1)
		if err := b.scratch.Conn.QueryRow(t.Context(), expected, restOfKey).Scan(&want); err != nil {
			t.Fatal(err)
		}
		if heads() {
			c.CopyServer = c.Server
		}
		if heads() {
			c.Wait = time.Nanosecond // so each is looked up once more
		}
		result, got := run(t, c)
		b.want(fmt.Sprint("seed ", seed), got, slices.Sorted(slices.Values(want))...)
		inSource := rows - strings.Count(strings.Join(plans, ""), "ghost")
		if result.Rows != int64(inSource) || result.Late > 0 {
			t.Errorf("seed %d: %d rows and %d late, want %d and none", seed, result.Rows, result.Late, inSource)
		}
	}
}

func TestSwappedAndDoubledRowsDoNotCancelOut(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE source (id int PRIMARY KEY, a text, b text);
		INSERT INTO source
		VALUES (1, 'x', 'x'), (2, 'y', 'y'), (3, 'x', 'y'), (4, 'x', NULL), (5, 'xy', ''), (6, '', '');
		CREATE TABLE copy (LIKE source INCLUDING ALL);
		INSERT INTO copy VALUES (1, 'y', 'y'), (2, 'x', 'x'), (3, 'y', 'x'), (4, NULL, 'x'), (5, 'x', 'y'), (6, '', '');
		CREATE TABLE child () INHERITS (copy);
		INSERT INTO child VALUES (6, '', ''), (6, '', ''), (7, '', ''), (7, '', '')`)
	_, got := run(t, b.newCheck())
	b.want("rows", got, "repeated 6", "repeated 7",
		"stale 1 a b", "stale 2 a b", "stale 3 a b", "stale 4 a b", "stale 5 a b")
}

func TestWhereColumnsAndSums(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE source AS SELECT id, 'paid' AS status, 10.50 AS total, to_timestamp(id) AS updated_at, 0 AS deleted
		FROM generate_series(1, 6) AS id;
		ALTER TABLE source ADD PRIMARY KEY (id);
		CREATE TABLE copy AS TABLE source;
		UPDATE source SET status = 'new' WHERE id = 6;
		UPDATE copy SET status = 'new', total = 0 WHERE id IN (1, 6);
		UPDATE copy SET updated_at = now(), deleted = 1 WHERE id = 2;
		UPDATE copy SET total = 10.501 WHERE id = 3;
		INSERT INTO copy SELECT copy.* FROM copy, generate_series(1, 2) WHERE id = 4`)
	c := b.newCheck()
	c.Where, c.Columns, c.Sums = "status = 'paid' -- for the books", []string{"STATUS"}, []string{"total"}
	result, got := run(t, c)
	b.want("rows", got, "repeated 4", "stale 1 status total", "stale 3 total")
	sum := result.Sums[0]
	b.want("sum", []string{fmt.Sprint(result.Rows), sum.Source, sum.Copy, sum.Wrong}, "5", "52.50", "63.001", "10.501")
}

func TestALeftOutValueThatIsNamedLikeAMarkDeletesNoPrintedRow(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE source AS SELECT id, 'paid' AS status, id % 2 AS is_deleted FROM generate_series(1, 2) AS id;
		ALTER TABLE source ADD PRIMARY KEY (id)`)
	for printed, want := range map[string][]string{
		`id,status,is_deleted\n1,paid,1\n2,paid,0\n`: nil,
		`id,status,is_deleted\n1,paid,0\n2,new,1\n`:  {"stale 2 status"},
		`id,status\n1,paid\n2,paid\n`:                nil,
	} {
		c := &compare.Check{
			Server: b.server(), Table: "source", Command: []string{"printf", printed}, Columns: []string{"status"},
		}
		_, got := run(t, c)
		b.want(printed, got, want...)
	}
}

func TestCausesComeFromStamps(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE names AS SELECT id, 'Ada' AS name FROM generate_series(1, 9) AS id;
		CREATE TABLE source AS SELECT id, 0 AS n, to_timestamp(id) AS updated_at FROM names;
		ALTER TABLE source ADD PRIMARY KEY (id);
		CREATE TABLE copy AS SELECT * FROM source JOIN names USING (id);
		DELETE FROM source WHERE id = 1;
		UPDATE source SET n = 1 WHERE id = 2;
		UPDATE names SET name = 'Grace' WHERE id = 3;
		UPDATE source SET updated_at = to_timestamp((ARRAY[8.5, 9, 10, NULL])[id - 3]) WHERE id BETWEEN 4 AND 7;
		INSERT INTO copy SELECT * FROM copy WHERE id = 8`)
	c := &compare.Check{Server: b.server(), Copy: "copy"}
	c.Query = "SELECT s.*, name FROM source s JOIN names USING (id); -- that's all\n"
	defer c.Close()
	result := must(c.Run(t.Context()))
	var got []string
	err := result.Each(0, func(row compare.WrongRow) bool { got = append(got, row.Cause); return true })
	if err != nil {
		t.Fatal(err)
	}
	b.want("causes", got,
		"delete", "unstamped", "joined", "behind_cursor", "tie", "not_reached", "null_stamp", "repeat")
	for _, group := range result.Causes {
		if !slices.Contains(scenarios.Names, group.Scenario) {
			t.Errorf("%s names the scenario %q, which is not built in", group.Name, group.Scenario)
		}
	}
}

func TestTablesOnEitherSideOfTheWidthThatAJoinCanSelect(t *testing.T) {
	for _, width := range []int{832, 833} {
		columns := "id int PRIMARY KEY"
		for i := 1; i < width; i++ {
			columns += fmt.Sprintf(", c%d int", i)
		}
		b := newBench(t, `CREATE TABLE source (`+columns+`); CREATE TABLE copy (LIKE source INCLUDING ALL);
			INSERT INTO source (id, c831) VALUES (1, 1), (2, 2), (3, 3);
			INSERT INTO copy (id, c831) VALUES (2, 2), (3, 0), (4, 4)`)
		_, got := run(t, b.newCheck())
		b.want(fmt.Sprint(width, " columns"), got, "ghost 4", "missing 1", "stale 3 c831")
	}
}
