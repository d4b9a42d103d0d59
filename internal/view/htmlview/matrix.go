package htmlview

import (
	"context"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/result/saved"
)

// grid is what matrix.html shows.
type grid struct {
	*result.Matrix
	Rows []gridRow
	// Ran counts the strategies that ran in every hazard, and Unharmed names those of them that got every change.
	Ran      int
	Unharmed []string
	Grades   []result.Grade
	// Counts are the first columns of the table of costs.
	Counts []measure.Measure
}

type gridRow struct {
	Name  string
	Cells []gridCell
}

// gridCell is a cell with its stories, of which it shows the first: one row's timeline in that one strategy.
type gridCell struct {
	*result.Cell
	ID        string
	Hazard    *result.Hazard
	Strategy  *result.Strategy
	Timelines []*timeline
}

// MatrixStories holds the timelines behind each cell of the matrix.
type MatrixStories map[string][]*timeline

// Add draws the timeline of each capture in a run of a hazard.
func (stories MatrixStories) Add(ctx context.Context, run *saved.Run) error {
	captures, err := judge(ctx, run)
	if err != nil {
		return err
	}
	fallback := mostLost(run, captures)
	for _, c := range captures {
		timelines, err := timelinesOf(ctx, run, []judgedCapture{c}, fallback)
		if err != nil {
			return err
		}
		stories[cellID(run.Result.Scenario, c.Name)] = timelines
	}
	return nil
}

// Matrix draws the matrix, with the story of each cell.
func Matrix(m *result.Matrix, stories MatrixStories) (*Article, error) {
	view := grid{Matrix: m, Grades: result.Grades}
	view.Counts = []measure.Measure{measure.Lost, measure.Queries, measure.RowsScanned, measure.Duplicates}
	for i, total := range m.Totals() {
		if total.Unavailable == "" {
			view.Ran++
		}
		if total.Whole == len(m.Hazards) {
			view.Unharmed = append(view.Unharmed, m.Strategies[i].Name)
		}
	}
	for h, hazard := range m.Hazards {
		row := gridRow{Name: hazard.Name}
		for s := range hazard.Cells {
			cell := gridCell{Cell: &hazard.Cells[s], Hazard: &m.Hazards[h], Strategy: &m.Strategies[s]}
			cell.ID = cellID(hazard.Name, cell.Name)
			cell.Timelines = stories[cell.ID]
			row.Cells = append(row.Cells, cell)
		}
		view.Rows = append(view.Rows, row)
	}
	return draw("The matrix", "matrix.html", view)
}

func cellID(hazard, strategy string) string { return hazard + "." + strategy }

// mostLost returns the write that the most strategies lose, which is the one worth watching in those that don't.
func mostLost(run *saved.Run, captures []judgedCapture) (worst *change.Operation) {
	most := -1
	for i := range run.Truth.Operations {
		op, n := &run.Truth.Operations[i], 0
		for _, c := range captures {
			if c.judgment.Fate(op).Lost() {
				n++
			}
		}
		if n > most {
			worst, most = op, n
		}
	}
	return worst
}
