package compare_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bench is a schema in which to compare.
type bench struct {
	*testing.T
	scratch   *pg.Scratch
	partBytes int64
}

func newBench(t *testing.T, sql string) *bench {
	t.Helper()
	scratch := must(pgtest.Disposable(t).NewScratch(t.Context(), pg.ScratchOptions{}))
	t.Cleanup(func() { _ = scratch.Close() })
	must(scratch.Conn.Exec(t.Context(), sql))
	return &bench{T: t, scratch: scratch}
}

func (b *bench) begin() *pgx.Conn {
	conn := must(b.scratch.Connect(b.Context()))
	b.Cleanup(func() { _ = conn.Close(context.Background()) })
	if err := compare.Begin(b.Context(), conn); err != nil {
		b.Fatal(err)
	}
	return conn
}

func (b *bench) selected(query string) compare.Rows { return compare.Selected(b.begin(), query) }

func printed(text string, null *string) compare.Rows {
	return func(_ context.Context, shape *table.Table, yield func(table.Values) error) error {
		return compare.ReadPrinted(strings.NewReader(text), null, shape, yield)
	}
}

// compare holds a query against a copy, and returns a sorted line for each finding, or the mistake in the input.
func (b *bench) compare(query, key string, copied compare.Rows) (lines []string) {
	conn := b.begin()
	source, err := compare.OfQuery(b.Context(), conn, query)
	if err == nil {
		err = source.SetKey(strings.Split(key, ","))
	}
	var summary compare.Summary
	if err == nil {
		shape := source.Shape
		c := compare.Comparison{
			Shape: shape, Source: compare.Selected(conn, query), Copy: copied,
			Conn: b.scratch.Conn, PartBytes: b.partBytes,
		}
		c.Report = func(d compare.Difference) error {
			words, row := []string{string(d.Kind)}, append(d.Source, d.Copy...)
			for _, place := range shape.Key {
				words = append(words, row[place].Text)
			}
			for _, place := range d.Columns {
				words = append(words, shape.Columns[place].Name)
			}
			lines = append(lines, strings.Join(words, " "))
			return nil
		}
		summary, err = c.Run(b.Context())
	}
	if mistake, ok := errors.AsType[*input.Error](err); ok {
		mistake.Try = ""
		return []string{mistake.Error()}
	} else if err != nil {
		b.Fatal(err)
	}
	for column, why := range summary.Unchecked {
		lines = append(lines, fmt.Sprintf("unchecked %s %s", column, why))
	}
	slices.Sort(lines)
	return lines
}

func (b *bench) want(name string, got []string, want ...string) {
	b.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		b.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func TestWiderTypesMeanTheSame(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE source (id numeric(6,2), code char(4), n int2, price numeric(30,2), weight float4, day date,
			at timestamptz, doc jsonb, tags text[], ok bool, note text);
		INSERT INTO source SELECT id, 'ab', 7, 12345678901234567890.10, 0.1, '2026-01-02',
			'2026-01-02 03:04:05.678901+02',
			'{"a": 1.50, "b": null}', '{x,"y z",NULL}', true, NULL FROM generate_series(1, 4) AS id;
		CREATE TABLE copy AS SELECT 'extra' AS loader, id::float8 AS "ID", code::text COLLATE "POSIX", n::numeric(9,3),
			price::numeric(38,9), weight::float8, day::timestamp, at AT TIME ZONE 'UTC' AS at,
			'{"b":null,"a":1.5}' AS doc, to_jsonb(tags) AS tags, ok::text, note FROM source`)
	b.want("sound", b.compare(`TABLE source`, "id,code", b.selected(`TABLE copy`)))
	must(b.scratch.Conn.Exec(t.Context(), `
		UPDATE copy SET price = price::float8::numeric WHERE "ID" = 1;
		UPDATE copy SET note = '', at = date_trunc('milliseconds', at) WHERE "ID" = 2;
		UPDATE copy SET "ID" = 3.001 WHERE "ID" = 3`))
	b.want("damaged", b.compare(`TABLE source`, "id", b.selected(`TABLE copy`)),
		"ghost 3.001", "missing 3.00", "stale 1.00 price", "stale 2.00 at note")
}

func TestSoftDeletes(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE source (id int, deleted_at timestamptz);
		INSERT INTO source VALUES (1, NULL), (2, now()), (3, now()), (4, NULL), (5, now());
		CREATE TABLE copy (id int, _fivetran_deleted bool);
		INSERT INTO copy VALUES (1, NULL), (1, true), (2, true), (3, false), (4, true), (6, true)`)
	b.want("marks", b.compare(`TABLE source`, "id", b.selected(`TABLE copy`)), "ghost 3", "missing 4")
	b.want("a count is no mark", b.compare(`SELECT 1 AS id, 1 AS deleted`, "id", b.selected(`SELECT 1 id, 2 deleted`)),
		"stale 1 deleted")
}

func TestPlantedDifferencesAreFoundInParts(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE source AS SELECT md5(n::text)::uuid AS id, n, n / 7.0 AS share FROM generate_series(1, 5000) AS n;
		CREATE TABLE copy AS SELECT upper(id::text) AS id, n::int8, share FROM source ORDER BY n DESC`)
	plants := []struct{ line, sql string }{
		{"missing %s", `DELETE FROM copy WHERE n = $1 RETURNING lower(id)`},
		{"ghost %s", `DELETE FROM source WHERE n = $1 RETURNING upper(id::text)`},
		{"stale %s share", `UPDATE copy SET share = share + 1e-15 WHERE n = $1 RETURNING lower(id)`},
		{"repeated %s", `INSERT INTO copy SELECT copy.* FROM copy, generate_series(1, 90)
			WHERE n = $1 RETURNING lower(id)`},
	}
	var want []string
	for i, n := range rand.New(rand.NewPCG(1, 2)).Perm(5000)[:60] {
		var key string
		if err := b.scratch.Conn.QueryRow(t.Context(), plants[i%4].sql, n+1).Scan(&key); err != nil {
			t.Fatal(err)
		}
		want = append(want, fmt.Sprintf(plants[i%4].line, key))
	}
	slices.Sort(want)
	for _, b.partBytes = range []int64{0, 16 << 10} {
		got := b.compare(`TABLE source`, "id", b.selected(`TABLE copy`))
		b.want(fmt.Sprint("in parts of ", b.partBytes), got, want...)
	}
}

func TestPrintedCopies(t *testing.T) {
	b := newBench(t, `
		CREATE TABLE source (id int8, note text, n int);
		INSERT INTO source VALUES (9007199254740993, NULL, NULL), (2, '', 2), (3, E'a,"b"\r\nc', 3)`)
	const (
		first, second = `{"id":9007199254740993,"note":null,"n":null}`, `{"ID":"2","NOTE":"","N":2.0,"x":[1]}`
		third         = `{"n":3,"note":"a,\"b\"\r\nc","id":3}`
		header, last  = "id,note,n\n9007199254740993,", "3,\"a,\"\"b\"\"\r\nc\",3\n"
		unchecked     = "unchecked note null_or_text"
	)
	for _, c := range []struct {
		name, text string
		null       *string
		want       []string
	}{
		{"lines", first + "\n" + second + "\r\n\n" + third, nil, nil},
		{"an array", "\ufeff [\n" + first + ",\n" + second + "," + third + "]\n", nil, nil},
		{"pages", "[" + first + "][]\n[" + second + "," + third + "]", nil, nil},
		{"NULL left out", `{"id":9007199254740993}` + second + third, nil, nil},
		{"nothing", "\n", nil, []string{"missing 2", "missing 3", "missing 9007199254740993"}},
		{"cut short", "[" + first + "," + second, nil, []string{"what follows row 2 is not JSON: the rest is missing"}},
		{"no objects", "[[1]]", nil, []string{`row 1 is "[1]", and not an object`}},
		{"a column short", `{"id":2,"n":2}`, nil, []string{`it lacks the source's column "note", and has "id,n"`}},

		{"COPY", header + ",\n2,\"\",2\n" + last, nil, nil},
		{"psql", header + ",\r\n\r\n2,,2\r\n" + last, nil, []string{unchecked}},
		{"NULL as a word", header + "NULL,NULL\n2,\"\",2\n" + last, nil, []string{unchecked}},
		{"a word for NULL", header + "NULL,NULL\n2,,2\n" + last, new("NULL"), nil},
		{"empty as NULL", header + ",\n2,,2\n" + last, new(""), []string{"stale 2 note"}},
		{"NULL as empty", header + "\"\",\n2,\"\",2\n" + last, nil, []string{"stale 9007199254740993 note"}},
		{"a value as NULL", header + ",\n2,\"\",\n3,,3", nil, []string{"stale 2 n", "stale 3 note"}},
		{"quoted", `"id","note","n"` + "\n9007199254740993,\"\",\"\"\n2,\"\",2\n" + last, nil, []string{unchecked}},
		{"semicolons", "id;note;n\n", nil, []string{`line 1: "id;note;n" is not a header with commas`}},
		{"a footer", header + ",\n" + last + "(2 rows)", nil, []string{"line 5: it has 1 field, and the header has 3"}},
		{"a quote", header + "a\"b,1\n", nil, []string{"line 2: a quote stands inside a field, or is never closed"}},
	} {
		b.want(c.name, b.compare(`TABLE source`, "id", printed(c.text, c.null)), c.want...)
	}
}

func TestMistakesGetTheirCause(t *testing.T) {
	b := newBench(t, `SELECT`)
	for query, want := range map[string]string{
		`SELECT 1 AS id UNION ALL SELECT 1.0`: `the source has more than one row whose id is "1.0"`,
		`SELECT 1 AS id, 2 AS id`:             `the source query has two columns named "id"`,
		`SELECT 1 AS other`:                   `the source has no column "id" for the key`,
		`SELECT 1 AS id, 2 AS more;`:          `it lacks the source's column "more", and has "id"`,
		`TABLE nowhere`:                       `the source query: relation "nowhere" does not exist`,
	} {
		b.want(query, b.compare(query, "id", b.selected(`SELECT 1 AS id WHERE false`)), want)
	}
}
