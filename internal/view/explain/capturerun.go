package explain

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/tally"
)

// captureRun is one capture's part in a loaded run.
type captureRun struct {
	run      *saved.Run
	truth    *tally.Truth
	name     string
	settings *capture.Settings
	evidence *change.Evidence
	// ofRow gives the evidence with the cursors of a row's table, which is what a loss has.
	ofRow func(id int64) *change.Evidence
	// corruptEvents are those that reported a lost change with wrong values.
	corruptEvents map[*change.Operation]*change.Event
	// oldestReturned is the least stamp that the user's own SQL returned, by the time of the poll.
	// It shows how far back the query reads, which its settings cannot.
	oldestReturned map[time.Duration]change.Stamp
	// worst is worked out only if a remedy has a length.
	worst func() worstCase
}

// readCapture prepares to explain a capture's losses. It reads the events only if
// the story needs them, and looks there for corrupt reports of the suspects.
func readCapture(run *saved.Run, index int, suspects ...*change.Operation) (*captureRun, error) {
	scored := &run.Result.Captures[index]
	c := &captureRun{
		run: run, truth: run.Truth, name: scored.Name, settings: &scored.Settings, evidence: &run.Evidence[index],
		corruptEvents: map[*change.Operation]*change.Event{}, oldestReturned: map[time.Duration]change.Stamp{},
	}
	c.ofRow = c.evidence.ByTable()
	c.worst = sync.OnceValue(func() worstCase { return c.findWorstCase(index) })
	if scored.Score == nil || scored.Corrupt == 0 {
		suspects = nil
	}
	needsOldest := c.settings.Query != "" && hasLost(scored, change.BehindCursor)
	if len(suspects) == 0 && !needsOldest {
		return c, nil
	}
	for event, err := range run.Events(index) {
		if err != nil || !needsOldest && len(c.corruptEvents) == len(suspects) {
			return c, err
		}
		for _, op := range suspects {
			if c.corruptEvents[op] == nil && reports(run.Truth, &event, op) {
				c.corruptEvents[op] = new(event)
			}
		}
		if stamp := event.Row.UpdatedAt; needsOldest && stamp != change.Null {
			c.oldestReturned[event.At] = min(stamp, cmp.Or(c.oldestReturned[event.At], stamp))
		}
	}
	return c, nil
}

func reports(truth *tally.Truth, e *change.Event, op *change.Operation) bool {
	if op.Removes() {
		return e.Kind == change.Delete && e.Image == change.FullImage && truth.Next(e.Before.ID, e.Before.Version) == op
	}
	return e.Kind != change.Delete && e.Row.Version == op.Version
}

// at places a stamp on the run's clock.
func (c *captureRun) at(stamp change.Stamp) time.Duration { return stamp.Sub(c.run.Zero) }

// userSQL reports whether the lab did not write the capture's SQL.
func (c *captureRun) userSQL() bool { return c.settings.Query != "" || c.isPipeline() }

// isPipeline reports whether the capture is an outside program, whose method the lab can only guess.
func (c *captureRun) isPipeline() bool { return c.settings.Method == change.MethodOutside }

// firstPoll returns the first poll that meets a condition which then stays true, or nil.
func (c *captureRun) firstPoll(meets func(*change.Poll) bool) *change.Poll {
	polls := c.evidence.Polls
	if i := sort.Search(len(polls), func(i int) bool { return meets(&polls[i]) }); i < len(polls) {
		return &polls[i]
	}
	return nil
}

func (c *captureRun) pollIndex(poll *change.Poll) int {
	return sort.Search(len(c.evidence.Polls), func(i int) bool { return c.evidence.Polls[i].At >= poll.At })
}

// pollBefore returns nil for the first poll.
func (c *captureRun) pollBefore(poll *change.Poll) *change.Poll {
	if i := c.pollIndex(poll); i > 0 {
		return &c.evidence.Polls[i-1]
	}
	return nil
}

// firstCursor returns where the cursor began.
func (c *captureRun) firstCursor() change.Stamp {
	if polls := c.evidence.Polls; len(polls) > 0 {
		return polls[0].Range.Cursor
	}
	return change.Null
}

// outage returns the first stretch between start and end for which the capture was down.
func (c *captureRun) outage(start, end time.Duration) (from, to time.Duration, down bool) {
	for _, outage := range c.settings.Outages {
		if from, to = outage.From, outage.To; from <= end && start < to {
			return from, to, true
		}
	}
	return 0, 0, false
}

// rowAt returns the last change to row id that poll saw, and whether the row
// was then there. A nil poll means the start of the run.
func rowAt(truth *tally.Truth, id int64, poll *change.Poll) (last *change.Operation, there bool) {
	for op := truth.Next(id, 0); op != nil && poll != nil && poll.Snapshot.Sees(op.XID); {
		last, op = op, truth.Next(id, op.Version)
	}
	if last == nil {
		return nil, isInitial(truth, id)
	}
	return last, last.ID == id && !last.Removes()
}

func isInitial(truth *tally.Truth, id int64) bool {
	_, found := slices.BinarySearchFunc(truth.Initial, id, change.State.CompareID)
	return found
}

// rowsOf yields the row that a change wrote, or each row that a truncate removed.
func rowsOf(truth *tally.Truth, op *change.Operation) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if op.Did != change.Truncate {
			yield(op.ID)
			return
		}
		for _, row := range truth.Initial {
			if truth.Next(row.ID, op.Version-1) == op && !yield(row.ID) {
				return
			}
		}
		for i := range truth.Operations[:op.Version-1] {
			if earlier := &truth.Operations[i]; truth.Next(earlier.ID, earlier.Version) == op && !yield(earlier.ID) {
				return
			}
		}
	}
}

// rowOf returns a row whose story holds op.
func rowOf(truth *tally.Truth, op *change.Operation) int64 {
	for id := range rowsOf(truth, op) {
		return id
	}
	return op.ID
}
