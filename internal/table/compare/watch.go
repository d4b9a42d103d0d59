package compare

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
	"github.com/cdclab/cdclab/internal/table"
)

// watch tells the late from the wrong. Only rows that differ at its first look are suspects. One has arrived as soon
// as the copy holds a state that the source has had since then. The others are judged by a look that begins after
// the deadline.
type watch struct {
	check    *Check
	shape    *table.Table
	suspects map[string]*suspect
	// differences has a record for each state that a suspect has been seen in.
	differences spool
	record      []byte

	start, deadline time.Time
	looks           int32
	arrived         int64
	// moved says that a suspect has changed since the first look, and wasBehind that the copy was at the last deadline.
	moved, wasBehind bool
	// first is read at the first look, and last before each that could be the last.
	first, last newest
}

// newest has the greatest stamp of each side.
type newest struct{ source, copy change.Stamp }

// suspect is a row that has differed at every look. It is small, as there may be millions.
type suspect struct {
	// place and length find its latest record, and source and copy are hashes of the rows in that.
	place        int64
	length       int
	source, copy uint64
	// stamp is the first that the source was seen to have.
	stamp change.Stamp
	// history is nil while neither side has moved.
	history *history
	// look is the latest at which it differed.
	look              int32
	repeated, nullKey bool
}

var seed = maphash.MakeSeed()

func (w *watch) hash(row table.Values) uint64 {
	w.record = appendRow(w.record[:0], row)
	return maphash.Bytes(seed, w.record)
}

func stampOf(shape *table.Table, row table.Values) change.Stamp {
	if shape.Stamp < 0 || row == nil {
		return change.Null
	}
	return parseStamp(row[shape.Stamp].Text)
}

var isoToPostgres = strings.NewReplacer("T", " ", "Z", "+00")

func parseStamp(text string) change.Stamp { return table.StampOf(isoToPostgres.Replace(text)) }

func (w *watch) keep(s *suspect, d Difference) error {
	s.place, s.source, s.copy = w.differences.size(), w.hash(d.Source), w.hash(d.Copy)
	if s.look, s.repeated = w.looks, d.Kind == change.Repeated; s.stamp == change.Null {
		s.stamp = stampOf(w.shape, d.Source)
	}
	w.record = appendDifference(w.record[:0], d)
	s.length = len(w.record)
	return w.differences.add(w.record)
}

func (w *watch) latest(s *suspect) (Difference, error) {
	w.record = resized(w.record, s.length)
	if err := w.differences.readAt(w.record, s.place); err != nil {
		return Difference{}, err
	}
	fields := unread(w.record)
	return fields.difference(w.shape), nil
}

func (w *watch) run(ctx context.Context) (*Result, error) {
	c := w.check
	result, err := w.firstLook(ctx)
	if err != nil {
		return nil, err
	}
	const shortestPause, longestPause = 20 * time.Millisecond, time.Second
	pause, took := shortestPause, time.Since(w.start)/4
	done := c.Wait == 0 && (c.source.where == everyRow || !c.findsKeys())
	for !done && len(w.suspects) > 0 {
		c.waiting.Store(new(fmt.Sprintf("Waiting for %s that may be late, until %s",
			humanize.Plural(len(w.suspects), "row"), w.deadline.Format(time.TimeOnly))))
		// The servers rest as long as they work, and longer as time passes. No look runs over the deadline.
		sleep := max(pause, took, time.Since(w.start)/20)
		if left := time.Until(w.deadline); sleep+took > left {
			sleep = left
		}
		if err := wait.Sleep(ctx, sleep); err != nil {
			return nil, err
		}
		began := time.Now()
		due := !began.Before(w.deadline)
		if due {
			if w.last, err = c.newest(ctx); err != nil {
				return nil, err
			}
		}
		seen, err := w.lookAgain(ctx)
		if err != nil {
			return nil, err
		}
		switch took = time.Since(began); {
		case seen.whole:
			pause = max(2*pause, longestPause)
		case seen.movement:
			pause = shortestPause
		default:
			pause = min(2*pause, longestPause)
		}
		done = c.Wait == 0 || w.decide(due, seen)
	}
	return result, w.judge(result)
}

func (w *watch) firstLook(ctx context.Context) (*Result, error) {
	c, result := w.check, w.check.newResult()
	comparison := c.comparison
	comparison.Report = func(d Difference) error {
		s := &suspect{}
		s.nullKey = slices.ContainsFunc(w.shape.Key, func(i int) bool { return d.row()[i].Form == table.Null })
		w.suspects[d.Key] = s
		for i := range d.Excess {
			result.Sums[i].differing.Add(&result.Sums[i].differing, &d.Excess[i])
		}
		return w.keep(s, d)
	}
	return result, c.inSnapshots(ctx, func() error {
		w.start = time.Now()
		w.deadline = w.start.Add(c.Wait)
		summary, err := c.compareAll(ctx, comparison)
		result.Rows, result.Unchecked = summary.Rows, summary.Unchecked
		for i := 0; i < len(result.Sums) && err == nil; i++ {
			result.Sums[i].Source, err = c.source.sum(ctx, comparison.Sums[i])
		}
		if err == nil && len(w.suspects) > 0 {
			w.first, err = c.newest(ctx)
			w.last = w.first
		}
		return err
	})
}

// sighting is what one look saw.
type sighting struct {
	// whole says that it had to read every row.
	whole    bool
	movement bool
	// backlog says that rows arrived which the source had not touched since the first look, and catchingUp that
	// the copy of such a row moved.
	backlog, catchingUp bool
}

func (w *watch) lookAgain(ctx context.Context) (seen sighting, _ error) {
	c, before := w.check, len(w.suspects)
	wanted, err := w.keys()
	if err != nil {
		return seen, err
	}
	w.looks++
	var moved []Difference
	size := 0
	comparison := c.comparison
	comparison.Report = func(d Difference) error {
		s := w.suspects[d.Key]
		if s == nil {
			return nil
		}
		still := s.source == w.hash(d.Source)
		if s.look = w.looks; still && s.copy == w.hash(d.Copy) && s.repeated == (d.Kind == change.Repeated) {
			return nil
		}
		seen.movement = true
		seen.catchingUp = seen.catchingUp || still && !s.history.sourceMoved()
		if moved, size = append(moved, d), size+len(w.record); len(moved) < batchRows && size < batchBytes {
			return nil
		}
		defer func() { moved, size = moved[:0], 0 }()
		return w.follow(ctx, moved, &seen)
	}
	comparison.Right = func(key string, source table.Values) {
		if s := w.suspects[key]; s != nil && s.source == w.hash(source) && !s.history.sourceMoved() {
			seen.backlog = true
		}
	}
	err = c.inSnapshots(ctx, func() error {
		if seen.whole = wanted == nil; !seen.whole {
			return c.compareKeys(ctx, comparison, wanted)
		}
		_, err := c.compareAll(ctx, comparison)
		return err
	})
	if err == nil {
		err = w.follow(ctx, moved, &seen)
	}
	noRow := w.hash(nil)
	for key, s := range w.suspects {
		if s.look != w.looks { // the sides agree, or neither has it
			delete(w.suspects, key)
			seen.backlog = seen.backlog || s.source == noRow
		}
	}
	arrived := before - len(w.suspects)
	w.arrived += int64(arrived)
	// Right hears nothing of rows that were sifted out. If they are few, new writes may have mended them.
	seen.movement, seen.backlog = seen.movement || arrived > 0, seen.backlog || seen.whole && arrived*100 > before
	if c.copy == nil {
		w.last.copy = c.printedNewest
	}
	return seen, err
}

// keys returns those of the suspects, or nil if they cannot be looked up.
func (w *watch) keys() (keys, error) {
	if !w.check.findsKeys() || len(w.suspects) > mostKeys {
		return nil, nil
	}
	wanted := make(keys, len(w.shape.Key))
	for _, s := range w.suspects {
		d, err := w.latest(s)
		if err != nil || s.nullKey {
			return nil, err
		}
		wanted.add(w.shape, d.row())
	}
	return wanted, nil
}

// decide moves the deadline if the pipeline is seen to need that, and reports whether the look was the last.
// Due says that it began after the deadline.
func (w *watch) decide(due bool, seen sighting) (done bool) {
	patient := time.Since(w.start) < w.check.Patience
	more := seen.backlog || seen.movement && !w.moved || seen.catchingUp && patient
	if w.moved = w.moved || seen.movement; due {
		behind := w.behind()
		more = more || behind && patient && w.undecided() || w.wasBehind && !behind // a load may have just begun
		w.wasBehind = behind
	}
	if more {
		w.deadline = time.Now().Add(w.check.Wait)
	}
	return due && !more
}

// behind reports whether the source is being written, and the copy has yet to reach its stamps of the first look.
// A Check with no Patience takes no such excuse.
func (w *watch) behind() bool {
	return w.check.Patience > 0 && w.last.source > w.first.source && w.last.copy < w.first.source
}

// undecided reports whether a copy that is behind leaves the verdict open: it may have stopped, or it has
// differences that no stamp shows to be new.
func (w *watch) undecided() bool {
	for _, s := range w.suspects {
		if !w.mayBeLate(s) {
			return true
		}
	}
	return len(w.suspects) > 0 && w.last.copy == w.first.copy
}

// mayBeLate reports whether a row that has never arrived still has an excuse.
func (w *watch) mayBeLate(s *suspect) bool {
	return !s.repeated && (w.behind() && s.stamp > w.last.copy || s.history.tooBusy())
}
