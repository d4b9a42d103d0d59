package textview

import (
	"slices"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/tally"
)

func TestUsersTextStaysText(t *testing.T) {
	const name = "=SUM(A1)|<b>_x_\x1b[2J"
	score := &tally.Score{Lost: map[change.Fate]int64{change.Tie: 1}}
	r := &result.Result{
		Scenario: name, About: "1. [click](javascript:x)", Truth: tally.Totals{Operations: 1, Changes: 1, Updates: 1},
		Captures: []result.Capture{{Name: name, Score: score, Cost: &change.Cost{}}, {Name: "log", Unavailable: "@no"}},
	}
	for format, want := range map[Format][]string{
		Terminal: {"=SUM(A1)|<b>_x_\uFFFD[2J  ░░░░░░░░░░░░░░░░░░░░         0     0%  1 tie"},
		CSV:      {"\n'=SUM(A1)|<b>_x_\uFFFD[2J,'=SUM(A1)", ",log,,0,'@no,1,,,"},
		Markdown: {`| =SUM(A1)\|\<b>\_x\_`, `1\. \[click\](javascript:x)`},
		JSON:     {`\u001b[2J"`, `"unavailable": "@no",` + "\n      \"settings\""},
	} {
		var out strings.Builder
		if err := Write(&out, format, r); err != nil {
			t.Fatal(err)
		}
		for _, text := range want {
			if !strings.Contains(out.String(), text) || strings.Contains(out.String(), "\x1b") {
				t.Errorf("%s lacks %q, or has an escape:\n%s", format, text, &out)
			}
		}
	}
}

func TestBarShowsTheSmallestLossAndTheSmallestCapture(t *testing.T) {
	for kept, want := range map[int64]int{0: 0, 1: 1, 500: 10, 999: 19, 1000: 20} {
		if got := strings.Count(bar(kept, 1000-kept, 1000, barWidth), keptBlock); got != want {
			t.Errorf("%d of 1000 takes %d blocks, want %d", kept, got, want)
		}
	}
}

func TestEveryCostIsInTheCSVAndFitsTheTerminal(t *testing.T) {
	score := &tally.Score{
		Captured: 1, Duplicates: 44617, Replica: tally.Replica{Stale: 116, Ghost: 211},
		Lag: &tally.Lag{Clock: tally.Scripted, Worst: 59e9},
	}
	cost := &change.Cost{Queries: 51, RowsScanned: 53959, RowsKept: 77}
	r := &result.Result{
		Truth:    tally.Totals{Operations: 1, Changes: 1, Updates: 1},
		Captures: []result.Capture{{Name: "lookback", Score: score, Cost: cost}},
	}
	var out strings.Builder
	if err := costs(r).Write(&out, Terminal); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if lipgloss.Width(text) > textWidth || !strings.Contains(text, "53,959") || !strings.Contains(text, "59s") {
		t.Errorf("too wide, or a figure is missing:\n%s", text)
	}
	score.Lost, score.Lag = map[change.Fate]int64{change.Skipped: 5}, nil
	if sheet := spreadsheet(r); sheet.Rows[0][slices.Index(sheet.Header, "skipped")] != "5" {
		t.Errorf("skipped is not 5: %v", sheet)
	}
	if sheet := spreadsheet(r); sheet.Rows[0][slices.Index(sheet.Header, "rows_kept")] != "77" {
		t.Errorf("rows_kept is not 77: %v", sheet)
	}
}
