package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
)

// findings are what one comparison of all the targets found.
type findings struct {
	survey
	change.Comparison
	unchecked []change.Unchecked
	// held has the wrong rows as the copy has them.
	held []change.Row
}

// compareIfSettled keeps a comparison for finish, and reports so, if the copy has held still for Settle and what was
// compared is that same copy, with markers of the last barrier. A loader may empty it again at any time.
func (d *destination) compareIfSettled(ctx context.Context) (bool, error) {
	in := d.audit.inbox
	var still bool
	var settled fingerprint
	in.locked(func() {
		still, settled = min(time.Since(in.lastNewAt), time.Since(in.lastChangeAt)) >= d.audit.Settle, d.last
	})
	if !still {
		return false, nil
	}
	found, err := d.compare(ctx)
	if err != nil && !isAbsent(err) {
		return false, err
	}
	// Not all of them: a pipeline that loses rows may have lost some.
	if err == nil && found.fingerprint == settled && len(ofBarrier(found.markers, in.lowestMarker())) > 0 {
		d.settled = found
		return true, nil
	}
	return false, wait.Sleep(ctx, 10*askEvery) // each try has new connections
}

// finish gives the evidence its comparison, and delivers the wrong rows as a copy of their own.
func (d *destination) finish(ctx context.Context, sink change.Sink, evidence *change.Evidence) (err error) {
	found := d.settled
	if found == nil {
		if found, err = d.compare(ctx); err != nil {
			return err
		}
	}
	slices.SortFunc(found.Differences, func(a, b change.Difference) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(found.held, func(a, b change.Row) int { return cmp.Compare(a.ID, b.ID) })
	evidence.Comparison, evidence.Lookup.Unchecked = &found.Comparison, found.unchecked
	for _, t := range d.audit.env.Tables.Tables() {
		err = cmp.Or(err, sink.Write(change.Event{Kind: change.Reset, Row: change.Row{ID: change.RowID(t.Number, 0)}}))
	}
	for _, row := range found.held {
		err = cmp.Or(err, sink.Write(change.Event{Kind: change.Upsert, Row: row}))
	}
	if err != nil {
		return err
	}
	return sink.Commit()
}

func (d *destination) compare(ctx context.Context) (*findings, error) {
	f := &findings{survey: survey{session: d.session()}}
	defer f.close()
	targets, err := f.targets(ctx)
	if err != nil {
		return nil, err
	}
	var watching []*target
	d.audit.inbox.locked(func() { watching = d.watching })
	for i, t := range targets {
		// A pipeline that passes over a new column has lost its values, which is no mistake of the user's.
		t.Source = t.WithOptional(func(c table.Column) bool { return watching[i].Shape.Index(c.Name) < 0 })
		if err := f.add(ctx, t, f.of(watching[i], f.copyRows(t.name))); err != nil {
			return nil, t.wrap(err)
		}
	}
	return f, nil
}

// add compares one target.
func (f *findings) add(ctx context.Context, t *target, copied compare.Rows) (err error) {
	var wrong []compare.Difference
	c := compare.Comparison{Shape: t.Shape, Source: f.sourceRows(t.Query), Copy: copied}
	c.Report = func(d compare.Difference) error {
		if wrong = append(wrong, d); len(wrong) < 4096 {
			return nil
		}
		defer func() { wrong = wrong[:0] }()
		return f.note(ctx, t, wrong)
	}
	if c.Conn, err = f.meanings.Conn(ctx); err != nil {
		return err
	}
	summary, err := c.Run(ctx)
	if err != nil {
		return err
	}
	for _, column := range slices.Sorted(maps.Keys(summary.Unchecked)) {
		f.unchecked = append(f.unchecked, change.Unchecked{
			Table: t.name, Column: column, Why: summary.Unchecked[column], TableColumns: len(t.Shape.Columns),
		})
	}
	return f.note(ctx, t, wrong)
}

// note puts wrong rows in the lab's terms. Markers are not scored.
func (f *findings) note(ctx context.Context, t *target, wrong []compare.Difference) error {
	rows := make([]table.Values, len(wrong))
	for i, d := range wrong {
		if rows[i] = d.Source; d.Source == nil {
			rows[i] = d.Copy
		}
	}
	ids, err := f.identify(ctx, t, rows)
	for i, id := range ids {
		var isMarker bool
		if f.audit.inbox.locked(func() { isMarker = f.audit.inbox.isMarker(id) }); isMarker {
			continue
		}
		d, tables := wrong[i], f.audit.env.Tables
		noted := change.Difference{ID: id, Kind: d.Kind}
		for _, place := range d.Columns {
			noted.Columns = append(noted.Columns, t.Shape.Columns[place].Name)
		}
		if t.watched != nil {
			noted.Joined = t.joined(d, tables.Tables())
		} else {
			noted.ID, noted.Key = tables.NewID(t.Shape, rows[i])
		}
		if f.Differences = append(f.Differences, noted); d.Copy == nil || t.watched == nil {
			continue
		}
		for place := 0; d.Kind == change.Stale && place < len(d.Copy); place++ {
			if !slices.Contains(d.Columns, place) {
				d.Copy[place] = d.Source[place] // as the server spells it
			}
		}
		if row, err := tables.Row(t.watched, t.ownValues(d.Copy)); err == nil { // else its key is NULL, or no number
			row.ID = id
			f.held = append(f.held, row)
		}
	}
	return err
}
