package htmlview

import (
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/explain"
)

// timeline is one row's writes, and under them a lane for each capture.
type timeline struct {
	// Clock is the time of the write that it is about, and Fate what became of that.
	Clock  string
	Row    result.Row
	Fate   change.Fate
	Ticks  []tick
	Writes []write
	Lanes  []lane
	Notes  []*note
	// Neither lists the fates shown that are no capture and no loss.
	Neither []change.Fate
	// AllWrites and AllLanes count what Writes and Lanes are a sample of.
	AllWrites, AllLanes int64
	Stretched, Reaches  bool
}

type write struct {
	*change.Operation
	Label, Clock string
	// X is where it ran. If it is Slow, its transaction was open until EndX, and End says how it ended there.
	X, EndX fraction
	Slow    bool
	End     string
	// On a narrow screen its label is Raised above its neighbours'. End is spelled only if EndHasRoom.
	Raised, EndHasRoom bool
}

type lane struct {
	Name  string
	Polls []fraction
	// Dense counts the polls, if they are too many to draw. Next is the time of the next, if there are none.
	Dense   int64
	Next    string
	Outages []box
	Crashes []fraction
	Strikes []strike
	// Readings are where it began to read its slot.
	Readings []fraction
	Marks    []mark
}

// mark is the fate of a write in a lane. Reach is the poll that first could have returned it.
type mark struct {
	X, Reach fraction
	Fate     change.Fate
	Note     int
}

// note explains a loss once, for all the captures that lost the change in the same way and have the same fix.
type note struct {
	result.Example
	Number int
	Also   []string
}

const (
	maxPolls = 60
	// minGap is how far apart two outages or crashes must be, to be drawn as two.
	minGap = 0.02
	// labelWidth is the share of a phone's screen that the label of a write takes.
	labelWidth = 0.2
)

func timelineOf(run *saved.Run, s subject, captures []judgedCapture) *timeline {
	e := excerptOf(run, s)
	axis, unit := axisOf(e), time.Second
	if e.to-e.from < 20*time.Second || run.Truth.Live {
		unit = time.Millisecond
	}
	t := &timeline{
		Clock: humanize.Clock(s.op.At, unit), Row: run.Row(s.op.ID), Fate: s.fate(),
		Ticks:     axis.ticks(s.by.pollsIn(e), unit),
		AllWrites: e.all, AllLanes: int64(len(captures)), Stretched: axis.stretched,
	}
	var ends []fraction // those that have a label
	for i, op := range e.writes {
		w := write{Operation: op, Label: op.Did.String(), Clock: humanize.Clock(op.At, unit)}
		w.X, w.EndX = axis.places[i+1], axis.place(op.Ended)
		if op.Did == change.Nothing {
			w.Label = "no row"
		} else if !op.Committed {
			w.Label = "undone"
		}
		if w.Slow = w.EndX-w.X > 0.01; op.Ended <= e.to {
			w.End = map[bool]string{true: "commit", false: "rollback"}[op.Committed]
		}
		crowded := slices.ContainsFunc(ends, func(x fraction) bool { return w.EndX.near(x, labelWidth) })
		if w.Slow && w.End != "" && !crowded {
			w.EndHasRoom, ends = true, append(ends, w.EndX)
		}
		w.Raised = i > 0 && !t.Writes[i-1].Raised && w.X.near(t.Writes[i-1].X, labelWidth)
		t.Writes = append(t.Writes, w)
	}

	shown := slices.Clone(sample(captures, maxLanes))
	if !slices.Contains(shown, s.by) {
		shown[len(shown)/2] = s.by
	}
	for _, w := range t.Writes { // notes are in time order, and name the subject's capture where they can
		for _, c := range slices.Concat([]judgedCapture{s.by}, shown) {
			if loss := (subject{w.Operation, c}); loss.fate().Lost() && t.noteOf(loss) < 0 {
				t.addNote(run, loss)
			}
		}
	}
	for _, c := range shown {
		l := laneOf(c, e, axis, unit)
		l.addFaults(run.Result, c, e, axis)
		for _, w := range t.Writes {
			if !w.IsChange() {
				continue
			}
			s := subject{w.Operation, c}
			m := mark{X: w.X, Reach: w.X, Fate: s.fate(), Note: t.noteOf(s) + 1}
			if poll := run.Truth.Cause(w.Operation, c.evidence).Poll; poll != nil && c.evidence.ReadsTable {
				m.Reach, t.Reaches = max(m.X, axis.place(poll.At)), true
			}
			if last := len(l.Marks) - 1; last >= 0 {
				l.Marks[last].Reach = min(l.Marks[last].Reach, m.X) // this one's line carries on
			}
			if m.Fate != change.Captured && !m.Fate.Lost() && !slices.Contains(t.Neither, m.Fate) {
				t.Neither = append(t.Neither, m.Fate)
			}
			l.Marks = append(l.Marks, m)
		}
		t.Lanes = append(t.Lanes, l)
	}
	return t
}

func laneOf(c judgedCapture, e excerpt, axis axis, unit time.Duration) lane {
	l := lane{Name: c.Name}
	switch polls, next := c.pollsIn(e), c.pollsBefore(e.to+1); {
	case len(polls) > maxPolls:
		l.Dense = int64(len(polls))
	case len(polls) == 0 && next < len(c.evidence.Polls):
		l.Next = humanize.Clock(c.evidence.Polls[next].At, unit)
	default:
		for _, poll := range polls {
			l.Polls = append(l.Polls, axis.place(poll.At))
		}
	}
	for _, outage := range c.Settings.Outages {
		from, to := axis.place(outage.From), axis.place(outage.To)
		if last := len(l.Outages) - 1; last >= 0 && from-l.Outages[last].X-l.Outages[last].Width < minGap {
			l.Outages[last].Width = to - l.Outages[last].X
		} else if from < to {
			l.Outages = append(l.Outages, box{X: from, Width: to - from})
		}
	}
	for _, at := range c.Settings.Crashes {
		x := axis.place(at)
		if e.from <= at && at <= e.to && (l.Crashes == nil || x-l.Crashes[len(l.Crashes)-1] > minGap) {
			l.Crashes = append(l.Crashes, x)
		}
	}
	return l
}

func (t *timeline) noteOf(s subject) int {
	return slices.IndexFunc(t.Notes, func(n *note) bool {
		return n.Version == s.op.Version && (n.Capture == s.by.Name || slices.Contains(n.Also, s.by.Name))
	})
}

func (s subject) explainedBy(t *timeline) bool {
	return slices.ContainsFunc(t.Notes, func(n *note) bool { return n.Version == s.op.Version && n.Fate == s.fate() })
}

func (t *timeline) addNote(run *saved.Run, loss subject) {
	story := explain.Loss(run, loss.by.index, loss.op)
	for _, n := range t.Notes {
		if n.Version == story.Version && n.Fate == story.Fate && n.Remedy == story.Remedy {
			n.Also = append(n.Also, loss.by.Name)
			return
		}
	}
	t.Notes = append(t.Notes, &note{Example: story, Number: len(t.Notes) + 1})
}
