// Package tally compares a capture's events with the operation log.
//
// It is a pure function of what it is given. Every change gets exactly one
// fate: Captured if an event with its version and its values arrived, and
// otherwise the cause that the capture's evidence shows.
//
// A truncate, and a delete that carries only its key, have no version. They are
// matched by their place between the events that have one, so that a repeat
// elsewhere cannot stand in for a dropped one. Two faults may be counted as one.
package tally

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
)

// Score is one capture's result. Captured, InSnapshot, NotOwed, Indistinct and Lost add up to the changes.
type Score struct {
	Captured   int64                 `json:"captured"`
	Lost       map[change.Fate]int64 `json:"lost"`
	InSnapshot int64                 `json:"in_snapshot,omitempty"`
	NotOwed    int64                 `json:"not_owed,omitempty"`
	Indistinct int64                 `json:"indistinct,omitempty"`
	// LostByFault counts the losses that have a fault behind them, by its number.
	LostByFault map[int]int64 `json:"lost_by_fault,omitempty"`
	// Duplicates are states delivered again, and initial rows that the copy had already.
	Duplicates int64 `json:"duplicates"`
	// Phantoms are events of no committed change.
	Phantoms int64 `json:"phantoms"`
	// Corrupt events have the right version and the wrong values.
	Corrupt int64 `json:"corrupt"`
	// Reordered events came after a later change to their row.
	Reordered int64   `json:"reordered"`
	Replica   Replica `json:"replica"`
	// Lag is missing if no change was captured at a known time.
	Lag *Lag `json:"lag,omitempty"`
	// Delivered counts every event, and BeforeImages those with a whole old row.
	Delivered    int64 `json:"rows_delivered"`
	BeforeImages int64 `json:"before_images"`
	// Resets counts the times that the capture started over from a copy of the table.
	Resets int64 `json:"resets,omitempty"`
	// ByTable is there for a run with several tables.
	ByTable []TableScore `json:"by_table,omitempty"`
}

// TotalLost adds up the losses.
func (s *Score) TotalLost() (total int64) {
	for _, n := range s.Lost {
		total += n
	}
	return total
}

// Count returns how many changes were lost to fate, or excused by it. A nil Score has none.
func (s *Score) Count(fate change.Fate) int64 {
	switch {
	case s == nil:
		return 0
	case fate == change.NotOwed:
		return s.NotOwed
	case fate == change.InSnapshot:
		return s.InSnapshot
	case fate == change.Indistinct:
		return s.Indistinct
	}
	return s.Lost[fate]
}

// Judgment is a Score with the fate of every operation behind it.
type Judgment struct {
	Score
	// Fates runs parallel to Truth.Operations.
	Fates []change.Fate
	// Updates counts the events of kind Update.
	Updates int64
	// WrongRows are all those in which the copy differs from the table, in order of id.
	WrongRows []WrongRow
	// FirstPhantoms lists the phantoms, up to MaxPhantoms. Those with no version come last.
	FirstPhantoms []Phantom
	// FirstCorrupt lists the events with wrong values, up to change.MaxMismatches.
	FirstCorrupt []change.Event

	causes *causes
}

// Fate returns what became of op.
func (j *Judgment) Fate(op *change.Operation) change.Fate { return j.Fates[op.Version-1] }

// Cause says why op was lost, or would have been.
func (j *Judgment) Cause(op *change.Operation) Cause {
	cause := j.causes.of(op)
	if fate := j.Fate(op); fate.Lost() && fate != cause.Fate { // its event came, with the wrong values
		return Cause{Fate: fate}
	}
	return cause
}

// Judge scores one capture. It reads events once, in the order that they arrived.
func Judge(truth *Truth, events iter.Seq[change.Event], evidence *change.Evidence) *Judgment {
	j := &Judgment{
		Score: Score{Lost: map[change.Fate]int64{}}, Fates: make([]change.Fate, len(truth.Operations)),
		causes: truth.causes(evidence),
	}
	matches, replica := newMatcher(truth, evidence, j), newReplica(truth, evidence)
	for event := range events {
		if matches.copying && j.Delivered+j.Resets >= evidence.FirstCopy.Events {
			matches.ready(replica)
		}
		matches.add(&event)
		replica.apply(&event)
	}
	if matches.copying {
		matches.ready(replica)
	}
	matches.finish()
	j.Lag = summarize(matches.lags, evidence.WallClock || truth.Live)
	for _, version := range evidence.Lookup.Alike {
		if truth.written(version) != nil {
			j.Fates[version-1] = change.Indistinct
		}
	}
	for op := range truth.Changes {
		j.count(op)
	}
	wrongRows := iter.Seq[WrongRow](replica.wrongRows)
	if evidence.Comparison != nil {
		wrongRows = replica.comparedRows(evidence.Comparison)
	}
	for row := range wrongRows {
		j.addWrongRow(row, matches)
	}
	slices.SortFunc(j.WrongRows, func(a, b WrongRow) int { return cmp.Compare(a.ID, b.ID) })
	j.countByTable(truth)
	return j
}

// count gives a change its fate, unless the events have, and adds it to the Score.
func (j *Judgment) count(op *change.Operation) {
	fate := &j.Fates[op.Version-1]
	if *fate == change.NoFate && !j.causes.evidence.Owes(op) {
		*fate = change.NotOwed
	}
	switch *fate {
	case change.Captured:
		j.Captured++
	case change.InSnapshot:
		j.InSnapshot++
	case change.NotOwed:
		j.NotOwed++
	case change.Indistinct:
		j.Indistinct++
	default:
		cause := j.Cause(op)
		*fate = cause.Fate
		if j.Lost[cause.Fate]++; cause.Fault != 0 {
			if j.LostByFault == nil {
				j.LostByFault = map[int]int64{}
			}
			j.LostByFault[cause.Fault]++
		}
	}
}

// Lag is the time from commit to first delivery, over the captured changes.
type Lag struct {
	Clock  Clock          `json:"clock"`
	Median change.Seconds `json:"median_seconds"`
	P99    change.Seconds `json:"p99_seconds"`
	Worst  change.Seconds `json:"worst_seconds"`
}

// Clock says whose time a lag is in.
type Clock string

// The clocks.
const (
	Scripted  Clock = "scripted"
	WallClock Clock = "wall-clock"
)

func summarize(lags []time.Duration, wallClock bool) *Lag {
	if len(lags) == 0 {
		return nil
	}
	slices.Sort(lags)
	// By nearest rank, so that each figure is a lag that some change really had.
	percentile := func(p int) change.Seconds {
		return change.Seconds(lags[(len(lags)*p+99)/100-1].Truncate(time.Microsecond))
	}
	lag := &Lag{Clock: Scripted, Median: percentile(50), P99: percentile(99), Worst: percentile(100)}
	if wallClock {
		lag.Clock = WallClock
	}
	return lag
}
