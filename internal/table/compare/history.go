package compare

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

// history is what has been seen of a row that moves. Such a row may never be the same on both sides at once.
type history struct {
	// inSource has every state that the source was seen in, with its stamp and each of its values.
	inSource map[uint64]bool
	first    sample
	previous sample
	columns  []columnHistory
	// unstamped says that the source changed and its stamp did not.
	unstamped bool
	// contradictions counts the copy's states that had the stamp of one in the source, and other values.
	contradictions int
}

type columnHistory struct {
	sourceMoved, copyMoved bool
	// matched says that the copy has had a value which the source had.
	matched bool
}

// sample is both sides at one look.
type sample struct {
	source, copy state
	// sourceStamp is Null unless it has microseconds: two states may well share a millisecond.
	sourceStamp, copyStamp change.Stamp
}

// state has a hash of the meaning of each value of a row, and then one of them all. An absent row has a state too.
type state []uint64

func (s state) whole() uint64 { return s[len(s)-1] }

// add reports whether the copy has arrived: it is in a state that the source has been in.
func (h *history) add(now sample) (arrived bool) {
	if h.inSource == nil {
		h.inSource, h.first, h.previous = map[uint64]bool{}, now, now
		h.columns = make([]columnHistory, len(now.source)-1)
	}
	for _, hash := range now.source {
		h.inSource[hash] = true
	}
	for i := range h.columns {
		c := &h.columns[i]
		c.sourceMoved = c.sourceMoved || now.source[i] != h.first.source[i]
		c.copyMoved = c.copyMoved || now.copy[i] != h.first.copy[i]
		c.matched = c.matched || h.inSource[now.copy[i]]
	}
	was := h.previous
	if now.sourceStamp != change.Null {
		h.inSource[uint64(now.sourceStamp)] = true
		h.unstamped = h.unstamped || now.sourceStamp == was.sourceStamp && now.source.whole() != was.source.whole()
	}
	if now.copyStamp != was.copyStamp && h.inSource[uint64(now.copyStamp)] {
		h.contradictions++
	}
	h.previous = now
	return h.inSource[now.copy.whole()]
}

func (h *history) sourceMoved() bool {
	return h != nil && slices.ContainsFunc(h.columns, func(c columnHistory) bool { return c.sourceMoved })
}

// tooBusy reports whether the copy may have held only states that came and went between two looks. That does not
// explain a column that stood still on either side, or a stamp that came with the wrong values again and again.
func (h *history) tooBusy() bool {
	if !h.sourceMoved() || h.contradictions >= 3 && !h.unstamped {
		return false
	}
	copyMoved := false
	for _, c := range h.columns {
		if copyMoved = copyMoved || c.copyMoved; !c.matched && (!c.sourceMoved || !c.copyMoved) {
			return false
		}
	}
	return copyMoved
}

// follow adds to the histories of suspects that have moved. One that has arrived gets look 0, so that
// lookAgain drops it.
func (w *watch) follow(ctx context.Context, moved []Difference, seen *sighting) error {
	var meanings table.Meanings
	states := make([][]Difference, len(moved))
	for i, d := range moved {
		s := w.suspects[d.Key]
		if states[i] = []Difference{d}; s.history == nil {
			first, err := w.latest(s)
			if err != nil {
				return err
			}
			s.history, states[i] = &history{}, []Difference{first, d}
		}
		for _, d := range states[i] {
			for place, v := range slices.Concat(d.Source, d.Copy) {
				meanings.Note(w.shape.Columns[place%len(w.shape.Columns)].Type, v)
			}
		}
		if err := w.keep(s, d); err != nil {
			return err
		}
	}
	if err := meanings.Learn(ctx, w.check.comparison.Conn); err != nil {
		return w.check.source.blame(err)
	}
	for i, d := range moved {
		s := w.suspects[d.Key]
		for _, d := range states[i] {
			if s.history.add(w.sample(&meanings, d)) && d.Kind != change.Repeated {
				s.look, seen.backlog = 0, true
			}
		}
	}
	return nil
}

func (w *watch) sample(meanings *table.Meanings, d Difference) sample {
	type value struct {
		place   int
		present bool
		meaning string
	}
	stateOf := func(row table.Values) (s state) {
		var whole uint64
		for i, column := range w.shape.Columns {
			v := value{place: i, present: row != nil}
			if v.present && !slices.Contains(w.check.comparison.Carried, i) {
				v.meaning = meanings.Of(column.Type, row[i])
			}
			s = append(s, maphash.Comparable(seed, v))
			whole ^= s[i]
		}
		return append(s, whole)
	}
	copied := slices.Clone(d.Copy)
	for i := range copied {
		if d.Kind == change.Stale && !slices.Contains(d.Columns, i) {
			copied[i] = d.Source[i] // which settles a value that could be right or wrong
		}
	}
	s := sample{stateOf(d.Source), stateOf(copied), stampOf(w.shape, d.Source), stampOf(w.shape, d.Copy)}
	if s.sourceStamp%1000 == 0 {
		s.sourceStamp = change.Null
	}
	return s
}
