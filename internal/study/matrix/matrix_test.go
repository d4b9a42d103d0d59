package matrix

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/pipelines"
)

var update = flag.Bool("update", false, "rewrite the matrix in docs/matrix.md")

func TestMain(m *testing.M) { pgtest.Main(m) }

// TestMatrix measures once, on a server where no other test's transaction can make xmin repeat.
func TestMatrix(t *testing.T) {
	visited := 0
	m, err := Measure(t.Context(), pgtest.Own(t, pg.Options{}), func(_ context.Context, run *saved.Run) error {
		visited += len(run.Result.Captures)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if visited != len(m.Hazards)*len(m.Strategies) {
		t.Errorf("visited %d cells", visited)
	}
	t.Run("each hazard gives its known result", func(t *testing.T) { checkKnownResults(t, m) })
	t.Run("real tools agree with their columns", func(t *testing.T) { checkRealTools(t, m) })
	t.Run("the docs are current", func(t *testing.T) { checkDocs(t, m) })
	t.Run("a scan costs more than a cursor", func(t *testing.T) {
		scanned := func(name string) int64 { return m.Strategies[column(m, name)].Cost.Cost.RowsScanned }
		if plain := scanned("timestamp"); scanned("xmin") < 100*plain || scanned("diff") < 100*plain {
			t.Errorf("scanned %d, against %d and %d", plain, scanned("xmin"), scanned("diff"))
		}
	})
	t.Run("it fits a terminal", func(t *testing.T) {
		if text := draw(t, m, textview.Terminal); lipgloss.Width(text) > 100 || strings.Contains(text, "\x1b") {
			t.Errorf("it is %d wide:\n%s", lipgloss.Width(text), text)
		}
	})
	t.Run("an unavailable strategy says why", func(t *testing.T) {
		wal, refused := column(m, "wal"), result.NewCell(result.Capture{Name: "wal", Unavailable: "no free slot"})
		m.Strategies[wal].Cost = refused
		for _, hazard := range m.Hazards {
			hazard.Cells[wal] = refused
		}
		for _, format := range textview.Formats {
			if text := draw(t, m, format); !strings.Contains(text, "no free slot") {
				t.Errorf("%s:\n%s", format, text)
			}
		}
		totals := regexp.MustCompile(`(?m)^right copy .*`).FindString(draw(t, m, textview.Terminal))
		if fields := strings.Fields(strings.TrimPrefix(totals, "right copy")); fields[wal] != "-" {
			t.Errorf("it has a score: %s", totals)
		}
	})
}

func column(m *result.Matrix, name string) int {
	return slices.IndexFunc(m.Strategies, func(s result.Strategy) bool { return s.Name == name })
}

func draw(t *testing.T, m *result.Matrix, format textview.Format) string {
	var text strings.Builder
	if err := textview.WriteMatrix(&text, format, m); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func checkKnownResults(t *testing.T, m *result.Matrix) {
	type counts = map[measure.Measure]int64
	whole := counts{"lost": 0, "missing": 0, "stale": 0, "ghost": 0}
	for _, known := range []struct {
		hazard, strategies string
		grade              result.Grade
		want               counts
	}{
		{
			"late-commit", "timestamp inclusive keyset", result.WrongCopy,
			counts{"behind_cursor": 1, "lost": 1, "stale": 1},
		},
		{"late-commit", "xmin lookback delay", result.EveryChange, whole},
		{"long-transaction", "timestamp lookback delay", result.WrongCopy, counts{"behind_cursor": 1, "lost": 1}},
		{"id-cursor", "id timestamp", result.WrongCopy, counts{"behind_cursor": 1, "lost": 1, "missing": 1}},
		{"bulk-update", "id", result.WrongCopy, counts{"behind_cursor": 4, "lost": 4, "stale": 4}},
		{"tie", "timestamp", result.WrongCopy, counts{"tie": 1, "lost": 1}},
		{"tie", "inclusive", result.EveryChange, counts{"captured": 2, "duplicates": 1}},
		{"page-tie", "timestamp", result.WrongCopy, counts{"tie": 2, "lost": 2}},
		{"page-tie", "keyset", result.EveryChange, counts{"captured": 5}},
		{"repeats", "inclusive", result.EveryChange, counts{"captured": 5, "queries": 3, "duplicates": 2 * 5}},
		{"bulk-update", "timestamp", result.WrongCopy, counts{"unstamped": 3, "lost": 3, "stale": 3}},
		{"bulk-update", "xmin diff", result.EveryChange, whole},
		{"null-stamp", "timestamp", result.WrongCopy, counts{"unstamped": 1, "missing": 1}},
		{"slow-clock", "timestamp", result.WrongCopy, counts{"behind_cursor": 1, "lost": 1}},
		{"poller-clock-ahead", "clock", result.WrongCopy, counts{"behind_cursor": 1, "lost": 1}},
		{"hard-delete", "timestamp", result.WrongCopy, counts{"delete": 1, "ghost": 1}},
		{"hard-delete", "soft-deletes diff", result.EveryChange, whole},
		{
			"short-lived-row", "timestamp diff", result.FinalState,
			counts{"captured": 0, "lost": 2, "missing": 0, "stale": 0, "ghost": 0},
		},
	} {
		hazard := m.Hazards[slices.IndexFunc(m.Hazards, func(h result.Hazard) bool { return h.Name == known.hazard })]
		for strategy := range strings.FieldsSeq(known.strategies) {
			cell := hazard.Cells[column(m, strategy)]
			if cell.Grade != known.grade {
				t.Errorf("%s, %s: %s, want %s", hazard.Name, strategy, cell.Grade, known.grade)
			}
			for measure, want := range known.want {
				if got, measured := cell.Value(measure); got != want || !measured {
					t.Errorf("%s, %s: %s is %d, want %d", hazard.Name, strategy, measure, got, want)
				}
			}
		}
	}
	for _, hazard := range m.Hazards {
		for _, cell := range hazard.Cells {
			if unexplained, _ := cell.Value("unexplained"); unexplained+cell.Phantoms+cell.Corrupt > 0 {
				t.Errorf("%s, %s: %+v", hazard.Name, cell.Name, cell.Score)
			}
		}
	}
}

func checkRealTools(t *testing.T, m *result.Matrix) {
	var published result.Scorecard
	if err := json.Unmarshal(pipelines.Scorecard, &published); err != nil {
		t.Fatal(err)
	}
	for i, s := range m.Strategies {
		for _, name := range s.Pipelines {
			at := slices.IndexFunc(published.Pipelines, func(p result.ScoredPipeline) bool { return p.Name == name })
			tool := published.Pipelines[at]
			for _, hazard := range m.Hazards {
				grade := hazard.Cells[i].Grade
				passes := grade == result.EveryChange || grade == result.FinalState && tool.Promises == "right_copy" ||
					hazard.Name == "page-tie" // no tool reads in pages
				if trial := tool.Trial(hazard.Name); trial != nil && passes != (trial.Verdict == result.Pass) {
					t.Errorf("%s: the column has %s, and %s has %s", hazard.Name, grade, name, trial.Verdict)
				}
			}
		}
	}
}

func checkDocs(t *testing.T, m *result.Matrix) {
	const path, begin, end = "../../../docs/matrix.md", "<!-- matrix: begin -->\n\n", "\n<!-- matrix: end -->"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), begin)
	written, after, found := strings.Cut(rest, end)
	switch measured := draw(t, m, textview.Markdown); {
	case !found:
		t.Fatalf("%s has lost its markers", path)
	case *update:
		if err := os.WriteFile(path, []byte(before+begin+measured+end+after), 0o666); err != nil {
			t.Fatal(err)
		}
	case written != measured:
		t.Errorf(
			"%s is stale; go test ./internal/study/matrix -update rewrites it (-written +measured):\n%s",
			path,
			cmp.Diff(written, measured),
		)
	}
}
