package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result/saved"
)

// Entry is one thing that happened.
type Entry struct {
	At change.Seconds `json:"at_seconds"`
	// Clock is At with as many digits as the story needs.
	Clock string `json:"clock"`
	Kind  Kind   `json:"kind"`
	// Untimed says that the evidence has its place in the order, and not its time. At is then that
	// of an entry beside it, and Clock is empty.
	Untimed bool `json:"untimed,omitempty"`
	// Until is the end of a fault that lasted.
	Until *change.Seconds `json:"until_seconds,omitempty"`
	// Capture is empty for what a writer did, and for a fault.
	Capture string `json:"capture,omitempty"`
	// Version is that of a write, or of the first write that a commit or rollback ends.
	Version int64 `json:"version,omitempty"`
	// Stamp is a write's updated_at, and Cursor where a poll found its cursor, on the run's clock.
	Stamp  *change.Seconds `json:"stamp_seconds,omitempty"`
	Cursor *change.Seconds `json:"cursor_seconds,omitempty"`
	// LSN is the position in the log that Text gives first.
	LSN string `json:"lsn,omitempty"`
	// Text says what happened, and Outcomes are the fates that it decided.
	Text     string    `json:"text"`
	Outcomes []Outcome `json:"outcomes,omitempty"`
}

// Kind is a kind of Entry.
type Kind string

// The kinds.
const (
	Write    Kind = "write"
	Commit   Kind = "commit"
	Rollback Kind = "rollback"
	Poll     Kind = "poll"
	Outage   Kind = "outage"
	Crash    Kind = "crash"
	Restart  Kind = "restart" // from a copy of the table, after a gap
	Arrival  Kind = "arrival" // of an event with wrong values, or a phantom

	Sent      Kind = "sent"
	Confirmed Kind = "confirmed"
	Fault     Kind = "fault"
	Resumed   Kind = "resumed" // or began, reading a slot
	Passed    Kind = "passed"  // it read past a change, and went on
	Copy      Kind = "copy"    // the first, finished
	Refusal   Kind = "refusal"
)

// ranks orders what happens at one instant. A poll comes first, and a transaction ends after its writes.
var ranks = map[Kind]int{
	Write: 1, Commit: 2, Rollback: 2, Sent: 3, Confirmed: 4, Fault: 5, Resumed: 6, Passed: 7, Copy: 7, Refusal: 7,
}

// Who is the one that acted: a capture, a writer or a fault.
func (e *Entry) Who() string {
	if e.Kind == Fault {
		return "fault"
	}
	return cmp.Or(e.Capture, "writer")
}

// timeline is entries whose times are not yet formatted.
type timeline []moment

type moment struct {
	Entry
	text text
	rank int
}

// add returns the entry, which may be there already.
func (t *timeline) add(capture string, kind Kind, at time.Duration, what text) *moment {
	i := slices.IndexFunc(*t, func(m moment) bool {
		return kind != Write && m.Capture == capture && m.Kind == kind && m.At == change.Seconds(at) &&
			m.text.words == what.words
	})
	if i < 0 {
		entry := Entry{At: change.Seconds(at), Kind: kind, Capture: capture}
		i, *t = len(*t), append(*t, moment{entry, what, ranks[kind]})
	}
	return &(*t)[i]
}

func (t timeline) clockUnit() time.Duration {
	var times []time.Duration
	for _, m := range t {
		times = append(append(times, time.Duration(m.At)), m.text.times...)
	}
	return clockUnit(times)
}

func (t timeline) entries() []Entry {
	slices.SortStableFunc(t, func(a, b moment) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.rank, b.rank))
	})
	unit, entries := t.clockUnit(), []Entry{}
	for _, m := range t {
		if m.Text = m.text.format(unit); !m.Untimed {
			m.Clock = formatClock(time.Duration(m.At), unit)
		}
		entries = append(entries, m.Entry)
	}
	return entries
}

// writerTimeline has the writes to row id. A commit has an entry of its own only if it came later.
func writerTimeline(run *saved.Run, id int64, writes []*change.Operation) (t timeline) {
	for _, op := range writes {
		what, stamp := say(fmt.Sprintf("v%d %s", op.Version, verb(op))), op.UpdatedAt.Sub(run.Zero)
		if op.Did == change.Rekey && op.ID == id {
			what.words += " from " + plain(run.Row(op.OldID).String())
		} else if op.Did == change.Rekey {
			what.words += " to " + plain(run.Row(op.ID).String())
		}
		stamped := op.Did != change.Nothing && !op.Removes() && op.UpdatedAt != change.Null
		switch {
		case op.Did == change.Nothing:
			what.words += " finds no row"
		case stamped && op.Unstamped:
			what = what.and(", leaving the stamp at @", stamp)
		case stamped:
			what = what.and(", stamped @", stamp)
		case !op.Removes():
			what.words += ", with a NULL stamp"
		}
		ends := op.Did != change.Nothing && (op.Ended > op.At || !op.Committed)
		if ends {
			what.words += ", not yet committed"
		}
		entry := t.add("", Write, op.At, what)
		if entry.Version = op.Version; stamped {
			entry.Stamp = new(change.Seconds(stamp))
		}
		if ends {
			kind := Rollback
			if op.Committed {
				kind = Commit
			}
			entry = t.add("", kind, op.Ended, say(string(kind)))
			entry.Version = cmp.Or(entry.Version, op.Version)
		}
	}
	return t
}

// addCapture adds what a capture did that bears on one change.
func (t *timeline) addCapture(l *loss, outcome Outcome) {
	var deciding *moment
	if outcome.Fate.Lost() {
		t.addFault(l.struck(l.Fault))
	}
	switch {
	case l.corrupt != nil:
		what := say("an event arrives with the wrong " + plain(l.wrongColumns()))
		deciding = t.add(l.name, Arrival, max(l.corrupt.At, l.op.Ended), what)
		deciding.Untimed = l.evidence.WallClock && !l.truth.Live // the scripted clock does not time a stream
	case l.Gap != nil:
		deciding = t.addGap(l)
	case l.Reading != nil && outcome.Fate.Lost():
		deciding = t.addReadings(l)
	case l.Poll == nil:
		return
	case !outcome.Fate.Lost() && (l.Fate == change.Tie || l.Fate == change.Overwritten):
		return // another poll returned it, and the evidence does not say which
	case !outcome.Fate.Lost() && l.Fate == change.Skipped: // the poll that took the cursor to its stamp returned it
		poll := l.firstPoll(func(p *change.Poll) bool { return cursorAfter(p) >= l.op.UpdatedAt && p.MaySee(l.op.XID) })
		if poll == nil {
			return
		}
		deciding = t.addPoll(l, poll)
	default:
		passed := l.op.UpdatedAt != change.Null && l.op.UpdatedAt <= l.Poll.Range.Cursor
		if poll := l.pollThatMovedCursor(); passed && poll != nil {
			t.addPoll(l, poll)
		}
		t.addPoll(l, l.pollAfterCommit())
		deciding = t.addPoll(l, l.Poll)
	}
	deciding.Outcomes = append(deciding.Outcomes, outcome)

	until := time.Duration(deciding.At)
	if from, to, down := l.outage(l.op.Ended, until); down {
		t.add(l.name, Outage, from, say("goes down until @", to))
	}
	crashes := l.settings.Crashes
	if i, _ := slices.BinarySearch(crashes, l.op.Ended+1); i < len(crashes) && crashes[i] < until {
		t.add(l.name, Crash, crashes[i], say("crashes"))
	}
}

func (t *timeline) addPoll(l *loss, p *change.Poll) *moment {
	r := p.Range
	if r.Cursor == change.Null {
		return t.add(l.name, Poll, p.At, say("poll"))
	}
	what := say("poll, cursor at @", l.at(r.Cursor))
	if later := l.evidence.Polls[l.pollIndex(p)+1:]; len(later) > 0 && later[0].Range.Cursor != r.Cursor {
		what = say("poll, cursor from @ to @", l.at(r.Cursor), l.at(later[0].Range.Cursor))
	}
	if r.Floor < r.Cursor {
		what = what.and(", back to @", l.at(r.Floor))
	}
	if l.settings.Delay > 0 {
		what = what.and(", only below @", l.at(r.Ceiling))
	}
	entry := t.add(l.name, Poll, p.At, what)
	entry.Cursor = new(change.Seconds(l.at(r.Cursor)))
	return entry
}
