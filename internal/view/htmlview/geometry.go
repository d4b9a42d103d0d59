package htmlview

import (
	"fmt"

	"github.com/cdclab/cdclab/internal/change"
)

// fraction is a length in a drawing, from 0 to 1. Drawings are laid out in
// percentages, so they fit any screen while their text and patterns keep their size.
type fraction float64

func (f fraction) String() string { return fmt.Sprintf("%.2f%%", 100*f) }

func (f fraction) near(other, within fraction) bool { return max(f-other, other-f) < within }

func ratio[N ~int | ~int64](part, whole N) fraction {
	if whole == 0 {
		return 0
	}
	return fraction(part) / fraction(whole)
}

// box is a rectangle, filled with the pattern of a fate.
type box struct {
	X, Y, Width, Height fraction
	Fate                change.Fate
}

// Middle is where a label of the box goes.
func (b box) Middle() fraction { return b.X + b.Width/2 }

// slot returns the i-th of n columns, which fills a share of the room that it has.
func slot(i, n int, share fraction) box {
	room := ratio(1, n)
	return box{X: room * (fraction(i) + (1-share)/2), Width: room * share}
}

// sample returns at most n of items, evenly spread, with the first and the last.
func sample[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	chosen := make([]T, n)
	for i := range chosen {
		chosen[i] = items[i*(len(items)-1)/(n-1)]
	}
	return chosen
}
