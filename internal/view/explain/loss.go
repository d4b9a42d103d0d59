package explain

import (
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/tally"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// explainer is all that this package knows of one fate. Its functions stand together in a fate_*.go file.
type explainer struct {
	fate change.Fate
	// why goes on from "The update of row 1 committed at 1:10".
	why func(*loss) text
	// remedy names what would have caught the change. A fix that the evidence leaves in doubt is left out.
	remedy func(*loss) string
}

// explainers has every lost fate, the hardest to guess first: a run's example is the first that it has.
var explainers = []explainer{
	{change.Unexplained, whyUnexplained, remedyUnexplained},
	{change.Altered, whyUnexplained, remedyUnexplained},
	{change.Skipped, whySkipped, remedySkipped},
	{change.BehindCursor, whyBehindCursor, remedyCursor},
	{change.Tie, whyTie, remedyCursor},
	{change.Unstamped, whyUnstamped, remedyUnstamped},
	{change.AckedEarly, whyAckedEarly, remedyAckedEarly},
	{change.ResumedPast, whyResumedPast, remedyResumedPast},
	{change.SnapshotGap, whySnapshotGap, remedySnapshotGap},
	{change.Dropped, whyDropped, remedyDropped},
	{change.LogGone, whyLogGone, remedyLogGone},
	{change.Overwritten, whyOverwritten, remedyOverwritten},
	{change.Deleted, whyDeleted, remedyDeleted},
}

// Loss tells how a capture of a loaded run lost op, and what would have caught it.
func Loss(run *saved.Run, capture int, op *change.Operation) result.Example {
	c, _ := readCapture(run, capture, op) // whoever knows that op is lost has read the same file
	example, _ := c.lossOf(op).explain()
	return example
}

// loss is a change, and why a capture lost it, or would have if no event had arrived.
type loss struct {
	*captureRun
	tally.Cause
	op *change.Operation
	// corrupt is the event that reported op with wrong values, if one did.
	corrupt *change.Event
}

func (c *captureRun) lossOf(op *change.Operation) *loss {
	if event := c.corruptEvents[op]; event != nil {
		return &loss{captureRun: c, Cause: tally.Cause{Fate: c.evidence.FateOfCorrupt()}, op: op, corrupt: event}
	}
	c = c.inTableOf(op.ID)
	l := &loss{captureRun: c, Cause: c.truth.Cause(op, c.evidence), op: op}
	if l.Fate == change.Overwritten {
		l.Fault = l.faultThatCostAPoll()
	}
	return l
}

// inTableOf narrows the evidence to the cursors of the table that row id is in.
func (c *captureRun) inTableOf(id int64) *captureRun {
	narrowed := *c
	narrowed.evidence = c.ofRow(id)
	return &narrowed
}

// explain also returns the example's Story as a text, for a timeline to give it more digits.
func (l *loss) explain() (result.Example, text) {
	// A gap in an edited file may name a fate that is no loss. It is told as unexplained.
	e := explainers[max(0, slices.IndexFunc(explainers, func(e explainer) bool { return e.fate == l.Fate }))]
	story := committed(l.run, l.op).join(e.why(l)).and(".").join(l.faultBehindPoll())
	return result.Example{
		Capture: l.name, Row: l.run.Row(rowOf(l.truth, l.op)), Version: l.op.Version, Fate: l.Fate,
		Story: story.String(), Remedy: e.remedy(l),
	}, story
}

// pollAfterCommit returns the first poll that saw the change committed, or nil.
func (l *loss) pollAfterCommit() *change.Poll {
	return l.firstPoll(func(p *change.Poll) bool { return p.Snapshot.Sees(l.op.XID) })
}

// isLatestAt reports whether op was still its row's latest change at poll.
func (l *loss) isLatestAt(poll *change.Poll) bool {
	next := l.truth.Next(l.op.ID, l.op.Version)
	return next == nil || !poll.MaySee(next.XID)
}

// wouldCatch makes a sentence of fixes, which are in order of size, the smallest first.
func (l *loss) wouldCatch(fixes ...string) string {
	if len(fixes) == 0 {
		return "Nothing that this server and role allow would have caught it."
	}
	last := len(fixes) - 1
	list := fixes[last]
	if last > 0 {
		list = strings.Join(fixes[:last], ", ") + " or " + list
	}
	if l.isPipeline() {
		list = "if it polls the table, " + list
	}
	return wording.Capital(list) + " would have caught it."
}

// pollerRemedy names the fixes that keep the poller, and then the other methods that would have caught the change.
func (l *loss) pollerRemedy(fixes ...string) string {
	return l.wouldCatch(slices.Concat(fixes, l.scanFixes(), l.historyFixes())...)
}

// scanFixes read the whole table at the same times, and need no stamp. A pipeline may be doing so already.
func (l *loss) scanFixes() []string {
	poll := l.pollAfterCommit()
	if poll == nil || l.isPipeline() {
		return nil
	}
	if !l.op.Removes() {
		if l.isLatestAt(poll) {
			return []string{"an xmin cursor", "a diff"}
		}
		return nil
	}
	for id := range rowsOf(l.truth, l.op) {
		last, _ := rowAt(l.truth, id, poll)
		if _, known := rowAt(l.truth, id, l.pollBefore(poll)); known && last == l.op {
			return []string{"a diff"}
		}
	}
	return nil
}

// historyFixes record every change, where the server allows them.
func (l *loss) historyFixes() (fixes []string) {
	has := func(method change.Method, available bool) bool {
		return slices.ContainsFunc(l.run.Result.Captures, func(c result.Capture) bool {
			return c.Settings.Method == method && (c.Unavailable == "") == available
		})
	}
	noLog := has(change.MethodWAL, false) && !has(change.MethodWAL, true)
	switch {
	case has(change.MethodTrigger, false):
	case noLog && !has(change.MethodTrigger, true):
		fixes = append(fixes, "a trigger (if the role may create one)")
	default:
		fixes = append(fixes, "a trigger")
	}
	if !noLog {
		fixes = append(fixes, "the log")
	}
	return fixes
}
