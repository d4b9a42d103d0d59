package textview

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/tally"
)

func written(t *testing.T, format Format, r *result.Result) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, format, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAStreamedTableEqualsAWholeOne(t *testing.T) {
	table := Table{
		Header: []string{"name", "n"}, Right: []bool{false, true},
		Rows: [][]string{{"日本語", "-1"}, {"=a|b_", "1000"}, {"1. short"}},
	}
	for _, format := range []Format{Terminal, CSV, Markdown} {
		var whole, streamed strings.Builder
		if err := table.Write(&whole, format); err != nil {
			t.Fatal(err)
		}
		if err := table.Stream(&streamed, format, slices.Values(table.Rows)); err != nil {
			t.Fatal(err)
		}
		if whole.String() != streamed.String() {
			t.Errorf("%s, whole:\n%s\nstreamed:\n%s", format, &whole, &streamed)
		}
	}
}

func TestACSVCellCanBeLookedUp(t *testing.T) {
	for cell, want := range map[string]string{
		"a\tb": "a\tb", "two\nlines": "two\nlines", "no\u00a0break": "no\u00a0break",
		"no\u200bwidth": "no\u200bwidth", "-1.50": "-1.50", "-99999999999999999999": "-99999999999999999999",
		"-7": "-7", "-1+1": "'-1+1", "-1\n": "'-1\n", "\t=A1": "'\t=A1", "a\x1b[2J": "a\uFFFD[2J",
	} {
		var out strings.Builder
		if err := (Table{Header: []string{"key"}, Rows: [][]string{{cell}}}).Write(&out, CSV); err != nil {
			t.Fatal(err)
		}
		if rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll(); err != nil || rows[1][0] != want {
			t.Errorf("%q became %q, and not %q: %v", cell, rows, want, err)
		}
	}
}

func TestTheCSVHasEachMeasureOnce(t *testing.T) {
	header := spreadsheet(&result.Result{}).Header
	for _, name := range csvHeader(measure.All()) {
		if i := slices.Index(header, name); i < 0 || slices.Contains(header[i+1:], name) {
			t.Errorf("%s is not once in %v", name, header)
		}
	}
}

func TestAFinalStateIsNotUnavailable(t *testing.T) {
	r := &result.Result{Captures: []result.Capture{{Name: "pipeline", FinalState: &tally.Replica{Stale: 2}}}}
	c := &r.Captures[0]
	if n, measured := c.Value(measure.Unavailable); n != 0 || !measured {
		t.Errorf("unavailable is %d, measured %t", n, measured)
	}
	if _, measured := c.Value(measure.Lost); measured {
		t.Error("a final state has a count of losses")
	}
	text := written(t, Terminal, r)
	c.Unavailable = c.WhyNoHistory() // as the first release saved it
	if saved := written(t, Terminal, r); saved != text || !strings.Contains(text, "no history") {
		t.Errorf("with both keys:\n%s\nwith final_state alone:\n%s", saved, text)
	}
}
