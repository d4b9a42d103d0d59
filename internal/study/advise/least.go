package advise

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/tally"
)

const (
	// tick is the resolution of stamps and of the scripted clock.
	tick  = time.Microsecond
	never = time.Duration(math.MaxInt64)
	// longest is the most that a lookback or a delay may need. A recording has an infinite stamp ten years away.
	longest = input.MaxTime / 2
)

// state is a row as a poll could find it: one that comes after commit, and no later than replaced.
// All three times count from time zero.
type state struct {
	commit, replaced, stamp time.Duration
	// stamped says that its write set the stamp, so that a poller owes it.
	stamped bool
}

// statesByTable lists the states that a poll could return. Each table has a cursor of its own.
func statesByTable(truth *tally.Truth, zero change.Stamp) [][]state {
	tables := make([][]state, max(1, len(truth.Tables)))
	add := func(row change.State, commit time.Duration, stamped bool) {
		s := state{commit: commit, replaced: never, stamp: row.UpdatedAt.Sub(zero), stamped: stamped}
		if next := truth.Next(row.ID, row.Version); next != nil {
			s.replaced = next.Ended
		}
		if table := truth.TableOf(row.ID); row.UpdatedAt != change.Null && s.commit < s.replaced {
			tables[table] = append(tables[table], s)
		}
	}
	for _, row := range truth.Initial {
		add(row, -tick, false)
	}
	for op := range truth.Changes {
		if !op.Removes() {
			add(op.State(), op.Ended, !op.Unstamped)
		}
	}
	return tables
}

// bound is the least setting that loses no late commit, with the polls at which one tick less loses one.
type bound struct {
	least time.Duration
	polls []time.Duration
}

func (b *bound) raise(least, first, second time.Duration) {
	if least > b.least {
		*b = bound{least, []time.Duration{first, second}}
	}
}

// needs is what a workload asks of a poller, wherever its polls fall.
type needs struct {
	lookback, delay bound
	// lateCommits counts the changes that commit after a stamp as new as their own has.
	lateCommits int64
	// latest is the most that a commit trails its stamp.
	latest time.Duration
}

// add takes in one table's states. A cursor begins at start, and with any delay no earlier than floor.
//
// A change is lost if one poll returns a stamp at least as new as its own, and it commits after that poll.
// So every such pair of states sets a bound, and the worst pair sets the least.
func (n *needs) add(states []state, start, floor time.Duration) {
	slices.SortFunc(states, func(a, b state) int {
		return cmp.Or(cmp.Compare(a.stamp, b.stamp), cmp.Compare(b.commit, a.commit))
	})
	// older rises in both stamp and commit: each is the last to commit among the changes stamped no later.
	var older []state
	for _, s := range states {
		i := sort.Search(len(older), func(i int) bool { return older[i].commit > s.commit })
		if i < len(older) {
			// Of the changes that commit after s, a lookback must reach the oldest, and a delay outwait the last.
			oldest, last := older[i], older[len(older)-1]
			n.lookback.raise(s.stamp-oldest.stamp+tick, s.commit+tick, oldest.commit+tick)
			poll := min(s.replaced, last.commit)
			n.delay.raise(max(poll-s.stamp, tick), poll, last.commit+tick)
		} else if s.stamped {
			older = append(older, s)
		}
	}
	if len(older) > 0 && older[0].stamp <= start {
		oldest := older[0]
		n.lookback.raise(start-oldest.stamp+tick, oldest.commit, oldest.commit+tick)
		n.delay.raise(max(-oldest.stamp, tick), oldest.commit, oldest.commit+tick)
		if oldest.stamp <= floor {
			n.delay.least = never
		}
	}

	firstCommit := never // of the states stamped no earlier
	for _, s := range slices.Backward(states) {
		if s.stamped {
			n.latest = max(n.latest, s.commit-s.stamp)
		}
		if s.stamped && (firstCommit < s.commit || s.stamp <= start) {
			n.lateCommits++
		}
		firstCommit = min(firstCommit, s.commit)
	}
}

// roundTimes are those that people set. The first covers the time that a commit takes to become visible.
var roundTimes = []time.Duration{
	5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 12 * time.Hour,
}

// settings returns the least, and twice that as a round time; or neither, if none is enough. It doubles the latest
// commit if that is more, since on another day a neighbour may commit just before it.
func (n *needs) settings(b bound) (least, proposed *change.Seconds) {
	if b.least > longest {
		return nil, nil
	}
	twice := 2 * min(max(b.least, n.latest), longest)
	round := (twice + input.Day - tick).Truncate(input.Day)
	if i, _ := slices.BinarySearch(roundTimes, twice); i < len(roundTimes) {
		round = roundTimes[i]
	}
	return new(change.Seconds(b.least)), new(change.Seconds(round))
}
