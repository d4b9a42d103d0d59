package pollcapture

import (
	"context"
	"slices"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
)

// diff reads a whole table, and reports how it differs from the last reading.
type diff struct {
	// known is the last reading, in order of id; spare is the one before, for reuse.
	known, spare []change.State
}

func newDiff(ctx context.Context, first *poll) (*diff, error) {
	d := &diff{}
	first.deliver = func(change.Event) error { return nil }
	return d, d.read(ctx, first)
}

func (d *diff) read(ctx context.Context, p *poll) error {
	current, kept := d.spare[:0], make([]bool, len(d.known))
	p.selectRows(new(position), func(row change.Row) error {
		state := row.State()
		current = append(current, state)
		at, known := slices.BinarySearchFunc(d.known, row.ID, change.State.CompareID)
		if !known {
			return p.deliver(change.Event{Kind: change.Insert, Row: row})
		}
		if kept[at] = true; d.known[at] == state {
			return nil
		}
		return p.deliver(change.Event{Kind: change.Update, Row: row})
	}, `ORDER BY `+capture.KeyList(p.table))
	if err := p.endTable(ctx); err != nil {
		return err
	}
	for at, was := range d.known {
		if kept[at] {
			continue
		}
		gone := change.Event{Kind: change.Delete, Before: change.Row{ID: was.ID}, Image: change.KeyImage}
		if err := p.deliver(gone); err != nil {
			return err
		}
	}
	// A table's keys, by which it was read, need not ascend with its rows' numbers.
	slices.SortFunc(current, func(a, b change.State) int { return a.CompareID(b.ID) })
	d.known, d.spare = current, d.known
	return nil
}
