package htmlview

import (
	"fmt"
	"slices"

	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// scorecardPage is what scorecard.html shows.
type scorecardPage struct {
	Pipelines []*result.ScoredPipeline
	Trials    wording.Grid
	Faults    []wording.Grid
	Verdicts  []result.Outcome
	Meanings  map[result.Outcome]string
}

// Scorecard draws the grids of verdicts, in which each cell opens its story. It needs none of the trials' runs.
func Scorecard(card *result.Scorecard) (*Article, error) {
	view := scorecardPage{
		Trials: wording.TrialGrid(card), Verdicts: result.TrialVerdicts, Meanings: wording.TrialMeanings,
	}
	for i := range card.Pipelines {
		p := &card.Pipelines[i]
		view.Pipelines, view.Faults = append(view.Pipelines, p), append(view.Faults, wording.FaultGrid(p))
	}
	return draw("The scorecard", "scorecard.html", &view)
}

// ID names a trial's story in the page. It goes by the pipeline's place, as two may share a name.
func (view *scorecardPage) ID(p *result.ScoredPipeline, trial string) string {
	return fmt.Sprintf("%s.%d", trial, slices.Index(view.Pipelines, p)+1)
}

// Grids lists the grids that have any trial. Several pipelines are first shown side by side.
func (view *scorecardPage) Grids() []wording.Grid {
	grids := slices.Concat(view.Faults, []wording.Grid{view.Trials})
	if len(view.Pipelines) > 1 {
		grids = slices.Concat([]wording.Grid{view.Trials}, view.Faults)
	}
	return slices.DeleteFunc(grids, func(g wording.Grid) bool { return g.Rows == nil })
}

// Score, Notes and Findings put a pipeline's verdicts into words.
func (*scorecardPage) Score(p *result.ScoredPipeline) string { return wording.Score(p) }

func (*scorecardPage) Notes(p *result.ScoredPipeline) []string { return wording.ScoreNotes(p) }

func (*scorecardPage) Findings(p *result.ScoredPipeline) []wording.Finding {
	return wording.Findings(p)
}
