package pipeline

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
)

// survey sums up a copy as its rows go by.
type survey struct {
	*session
	fingerprint
	newest  change.Stamp
	markers []int64
}

// fingerprint changes as the pipeline makes progress. It leaves out markers, a row that comes again, and the stamp,
// which a loader may set anew each time.
type fingerprint struct {
	rows int
	sum  uint64
}

var fingerprintSeed = maphash.MakeSeed()

// of passes rows on, and adds them to the survey by t's columns.
func (s *survey) of(t *target, rows compare.Rows) compare.Rows {
	return func(ctx context.Context, shape *table.Table, yield func(table.Values) error) error {
		var batch []table.Values
		var hashes []uint64
		size := 0
		flush := func() error {
			ids, err := s.identify(ctx, t, batch)
			for i, id := range ids {
				if id < 0 {
					s.markers = append(s.markers, id)
					continue
				}
				hash, stamp := t.digest(batch[i])
				if hashes = append(hashes, hash); stamp != change.Infinity {
					s.newest = max(s.newest, stamp)
				}
			}
			batch, size = batch[:0], 0
			return err
		}
		err := rows(ctx, shape, func(row table.Values) error {
			batch = append(batch, row)
			for _, v := range row {
				size += len(v.Text) + 64
			}
			if err := yield(row); err != nil || size < 8<<20 {
				return err
			}
			return flush()
		})
		if err == nil {
			err = flush()
		}
		slices.Sort(hashes)
		for _, hash := range slices.Compact(hashes) {
			s.rows, s.sum = s.rows+1, s.sum+hash
		}
		return err
	}
}

func (t *target) digest(row table.Values) (hash uint64, stamp change.Stamp) {
	for i, c := range t.Shape.Columns {
		v, _ := row.Get(c.Name)
		if i == t.Shape.Stamp {
			stamp = table.StampOf(v.Text)
		}
		if i != t.Shape.Stamp || slices.Contains(t.Shape.Key, i) {
			hash = hash*31 + maphash.Comparable(fingerprintSeed, v)
		}
	}
	return maphash.Comparable(fingerprintSeed, hash), stamp
}

// identify returns the ids of rows of t, which are 0 if they are no table's.
func (s *session) identify(ctx context.Context, t *target, rows []table.Values) ([]int64, error) {
	if t.watched == nil {
		return make([]int64, len(rows)), nil
	}
	if s.audit.Destination.Query != "" {
		rows = slices.Clone(rows)
		for i, row := range rows {
			rows[i] = t.ownValues(row)
		}
	}
	return s.audit.env.Tables.Identify(ctx, s.meanings.Conn, t.watched, rows)
}

// markersPassed returns the markers to deliver for those that the copy has. A query's copy can have only those that
// the query selects, so once it has these, they stand for all.
func (d *destination) markersPassed(ctx context.Context, held []int64) ([]int64, error) {
	a, all := d.audit, d.audit.inbox.barrierSize()
	if p, _ := a.inbox.status(); a.Destination.Query == "" || a.Every > 0 || p.markersArrived == all {
		return held, nil
	}
	t, lowest := d.watching[0], a.inbox.lowestMarker()
	source := survey{session: d.watcher}
	rows := source.of(t, d.watcher.sourceRows(t.Query))
	if err := rows(ctx, t.Shape, func(table.Values) error { return nil }); err != nil {
		return held, err
	}
	owed := ofBarrier(source.markers, lowest)
	if len(owed) == 0 && d.absent == nil && len(held) == 0 {
		d.absent = errors.New("the source query selects none of the marker rows, so this pipeline needs --every")
	}
	if len(owed) == 0 || slices.ContainsFunc(owed, func(id int64) bool { return !slices.Contains(held, id) }) {
		return held, nil
	}
	for _, w := range a.env.Tables.Tables() {
		for number := lowest; number < lowest+markersPerBarrier; number++ {
			held = append(held, change.RowID(w.Number, number))
		}
	}
	return held, nil
}

// ofBarrier keeps the markers of the barrier that begins at lowest.
func ofBarrier(markers []int64, lowest int64) []int64 {
	return slices.DeleteFunc(markers, func(id int64) bool {
		_, number := change.SplitID(id)
		return number < lowest || number >= lowest+markersPerBarrier
	})
}
