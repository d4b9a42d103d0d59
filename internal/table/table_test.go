package table_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/table"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the flag exists
	pgtest.Main(m)
}

func TestValuesSurviveTheirEncoding(t *testing.T) {
	awkward := rapid.StringOf(rapid.RuneFrom([]rune("\\\t\n\rNtn?a😀")))
	value := rapid.Custom(func(t *rapid.T) table.Value {
		v := table.Value{Column: awkward.Draw(t, "column"), Form: table.Form(rapid.IntRange(0, 2).Draw(t, "form"))}
		if v.Form != table.Null {
			v.Text = awkward.Draw(t, "text")
		}
		return v
	})
	rapid.Check(t, func(t *rapid.T) {
		values := table.Values(rapid.SliceOf(value).Draw(t, "values"))
		if got := table.Decode(values.Encode()); !slices.Equal(got, values) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestASetKnowsItsTablesAndTheirRows(t *testing.T) {
	conn := pgtest.Scratch(t).Conn
	_, err := conn.Exec(t.Context(), `
		CREATE TYPE mood AS ENUM ('sad', 'glad');
		CREATE DOMAIN price AS numeric(10,2);
		CREATE TABLE "Order Lines" (
			gone int, n int NOT NULL, "Order" uuid NOT NULL, prices price[], mood mood, code char(3),
			modified timestamp, UNIQUE ("Order", n) INCLUDE (mood));
		ALTER TABLE "Order Lines" DROP gone`)
	if err != nil {
		t.Fatal(err)
	}
	set, err := table.Open(t.Context(), conn, []string{"items", `"Order Lines"`}, "modified")
	if err != nil {
		t.Fatal(err)
	}
	lines := set.Tables()[1]
	var bases []string
	for _, c := range lines.Columns {
		bases = append(bases, c.Type.Base)
	}
	want := []string{"integer", "uuid", "numeric[]", "mood", "bpchar", "timestamp without time zone"}
	if !slices.Equal(bases, want) || !slices.Equal(lines.Key, []int{1, 0}) || lines.Stamp != 5 {
		t.Fatalf("got the types %q, the key %v and the stamp %d", bases, lines.Key, lines.Stamp)
	}

	values := table.Values{
		{Column: "n", Text: "2"}, {Column: "Order", Text: "a"}, {Column: "modified", Text: "1970-01-01 00:00:05"},
	}
	key, _ := lines.KeyOf(values)
	set.Enroll(lines, key, change.RowID(1, 7))
	row, err := set.Row(lines, values)
	if err != nil || row.ID != change.RowID(1, 7) || row.UpdatedAt.Sub(0) != 5*time.Second ||
		set.Key(row.ID) != "a, 2" {
		t.Errorf("got %+v, %v", row, err)
	}
	values[0].Text = "3"
	row, _ = set.Row(lines, values)
	if _, number := change.SplitID(row.ID); number <= change.MaxRowNumber {
		t.Errorf("a key of no row got the number %d", number)
	}
}

func TestOnlyARealTimestampMarksADelete(t *testing.T) {
	conn := pgtest.Scratch(t).Conn
	_, err := conn.Exec(t.Context(), `
		CREATE TYPE timestamp_kind AS ENUM ('wall', 'logical');
		CREATE TABLE stamped (id int PRIMARY KEY, deleted_at timestamptz);
		CREATE TABLE labelled (id int PRIMARY KEY, deleted_at timestamp_kind)`)
	if err != nil {
		t.Fatal(err)
	}
	set, err := table.Open(t.Context(), conn, []string{"stamped", "labelled"}, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range set.Tables() {
		if _, found := each.DeleteMark(); found != (each.Name == "stamped") {
			t.Errorf("%s has a mark: %t", each.Name, found)
		}
	}
}
