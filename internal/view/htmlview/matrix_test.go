package htmlview

import (
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/tally"
)

func TestAnUnavailableStrategyHasNoScore(t *testing.T) {
	ran := result.Capture{Score: &tally.Score{}, Cost: &change.Cost{}}
	passed := result.Cell{Grade: result.EveryChange, Capture: ran}
	failed := result.Cell{Grade: result.WrongCopy, Capture: ran}
	refused := result.Cell{Grade: result.Ungraded, Capture: result.Capture{Unavailable: "no free slot"}}
	for name, wal := range map[string]result.Cell{"in every run": refused, "in one run": passed} {
		article, err := Matrix(&result.Matrix{
			Strategies: []result.Strategy{{Name: "timestamp", Cost: failed}, {Name: "wal", Cost: wal}},
			Hazards: []result.Hazard{
				{Name: "tie", Cells: []result.Cell{failed, refused}},
				{Name: "truncate", Cells: []result.Cell{failed, wal}},
			},
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{
			"every change</th><td>0</td><td>n/a</td>", "a right copy</th><td>0</td><td>n/a</td>",
			"that could run here", "wal could not run, and has no score:</b> no free slot",
		} {
			if !strings.Contains(string(article.Body), want) {
				t.Errorf("unavailable %s: the page lacks %q", name, want)
			}
		}
	}
}
