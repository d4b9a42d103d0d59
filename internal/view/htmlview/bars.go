package htmlview

import (
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
)

// bar divides the run's changes by their fate in one capture. The losses come
// first, so that those of different captures line up.
type bar struct {
	*result.Capture
	Boxes []box
	// Cuts part one change from the next, if they are few enough to count.
	Cuts []fraction
}

const maxCuts = 40

// uncaptured are the fates that a bar shows against the captured.
var uncaptured = append(slices.Clone(change.Losses), change.NotOwed, change.InSnapshot, change.Indistinct)

// Meanings lists the fates that the bars show.
func (r report) Meanings() []change.Fate {
	return slices.DeleteFunc(slices.Clone(uncaptured), func(fate change.Fate) bool {
		return !slices.ContainsFunc(r.Bars, func(b bar) bool { return b.Count(fate) > 0 })
	})
}

func barsOf(r *result.Result) []bar {
	var cuts []fraction
	for i := int64(1); i < r.Truth.Changes && r.Truth.Changes <= maxCuts; i++ {
		cuts = append(cuts, ratio(i, r.Truth.Changes))
	}
	bars := make([]bar, len(r.Captures))
	for i := range bars {
		b := bar{Capture: &r.Captures[i], Cuts: cuts}
		var x fraction
		for _, fate := range uncaptured {
			if n := b.Count(fate); n > 0 {
				width := max(ratio(n, r.Truth.Changes), 0.003) // a rare loss stays in sight
				b.Boxes = append(b.Boxes, box{X: x, Width: width, Height: 1, Fate: fate})
				x += width
			}
		}
		bars[i] = b
	}
	return bars
}
