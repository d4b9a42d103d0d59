package explain

import (
	"context"
	"sort"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// The fates of a change whose stamp a poller's cursor, or page, had already reached: tie and behind_cursor.

func whyTie(l *loss) text {
	why, cursor, atFloor := l.withStamp(), l.cursorOrigin(), l.op.UpdatedAt == l.Poll.Range.Floor
	switch {
	case atFloor && l.settings.Cursor == change.CursorKeyset:
		return why.join(cursor).and(", the same stamp, at a higher id")
	case atFloor && l.settings.Cursor != change.CursorInclusive:
		return why.join(cursor).and(", the same stamp, and the poll at @ read only what came after", l.Poll.At)
	case l.userSQL():
		return why.and("the poll at @ moved the cursor to that same stamp without returning the row", l.Poll.At)
	case l.settings.Cursor == change.CursorInclusive:
		return why.and("rows with that stamp filled a page of the poll at @; >= would bring that page back for ever, "+
			"so the poller stepped over the stamp, and over this row with it", l.Poll.At)
	}
	return why.and("a page of the poll at @ ended on another row with that stamp, and the next page began after it",
		l.Poll.At)
}

func whyBehindCursor(l *loss) text {
	if l.Poll.Range.LastID != 0 {
		return whyBehindKey(l)
	}
	why, s, r := l.withStamp().join(l.cursorOrigin()), l.settings, l.Poll.Range
	if s.Skew > 0 && s.Cursor == change.CursorClock && l.pollThatMovedCursor() != nil {
		why = why.and(", by a clock " + humanize.Duration(s.Skew) + " fast")
	}
	if r.Floor < r.Cursor {
		why = why.and(", so the lookback read only stamps after @", l.at(r.Floor))
	}
	switch oldest, returned := l.oldestReturned[l.Poll.At]; {
	case !returned || oldest > r.Cursor:
		return why
	case oldest <= l.op.UpdatedAt:
		return why.and("; at @ the query read back to the stamp @, and still left this row out",
			l.Poll.At, l.at(oldest))
	default:
		return why.and("; the query does read back, but not far enough: the oldest stamp that it returned at @ was @",
			l.Poll.At, l.at(oldest))
	}
}

func (l *loss) withStamp() text { return say(" with the stamp @; ", l.at(l.op.UpdatedAt)) }

// cursorOrigin says how the cursor came to be where the deciding poll found it.
func (l *loss) cursorOrigin() text {
	if poll := l.pollThatMovedCursor(); poll != nil {
		return say("the poll at @ had moved the cursor to @", poll.At, l.at(l.Poll.Range.Cursor))
	}
	return say("the cursor had begun at @", l.at(l.Poll.Range.Cursor))
}

// pollThatMovedCursor returns the one that put the cursor where the deciding poll found it, or nil.
func (l *loss) pollThatMovedCursor() *change.Poll {
	if l.Poll == nil || l.Poll.Range.Cursor == change.Null {
		return nil
	}
	return l.pollBefore(l.firstPoll(func(p *change.Poll) bool { return p.Range.Cursor >= l.Poll.Range.Cursor }))
}

func remedyCursor(l *loss) string {
	if l.Poll.Range.LastID != 0 {
		return l.pollerRemedy()
	}
	fixes := l.cursorFixes
	if l.userSQL() {
		fixes = l.plainPollerFixes
	}
	remedy := l.pollerRemedy(fixes()...)
	if strings.Contains(remedy, longerLookback) && l.worst().losses > 1 {
		remedy += " Lengths are for the worst of the " + humanize.Plural(l.worst().losses, "change") +
			" that the cursor had passed."
	}
	return remedy
}

// cursorFixes alter one setting of a built-in poller.
func (l *loss) cursorFixes() (fixes []string) {
	s, stamp, r := l.settings, l.op.UpdatedAt, l.Poll.Range
	before := l.pollBefore(l.Poll)
	offer := func(works bool, fix string) {
		if works {
			fixes = append(fixes, fix)
		}
	}
	furthest, lastID := l.furthestCursor(before)
	keysetReaches := stamp > furthest || stamp == furthest && l.op.ID > lastID
	if stamp > r.Floor { // only a page's end was in the way
		offer(keysetReaches, "a keyset cursor")
		offer(true, "reading without pages")
		return fixes
	}

	unpaged := ""
	if l.pageMayTie() {
		unpaged = " without pages"
	}
	if s.Cursor == change.CursorClock {
		offer(s.Skew > 0 && s.Delay == 0 && before != nil && l.at(stamp) > before.At, "a correct clock"+unpaged)
		offer(stamp > furthest, "a cursor taken from the rows"+unpaged)
	} else if stamp == r.Floor {
		offer(s.Cursor != change.CursorInclusive && s.Page == 0, "an inclusive cursor (>=)")
		offer(s.Cursor != change.CursorKeyset && keysetReaches, "a keyset cursor")
	}
	worst := l.worst()
	if worst.pageTies {
		unpaged = " without pages"
	}
	offer(true, lookbackFix(max(r.Cursor.Sub(stamp), worst.lookback))+unpaged)

	// A longer delay gives a later change time to replace this one.
	if s.Cursor != change.CursorClock && !worst.beforeStart && l.truth.Next(l.op.ID, l.op.Version) == nil {
		offer(l.delayNeeded() > 0, "a delay of "+roundUp(max(l.delayNeeded(), worst.delay))+" or more"+unpaged)
	}
	return fixes
}

// plainPollerFixes are for SQL that the lab cannot alter: they replace it. A pipeline
// may be a plain poller already, so it is told only of the lookback.
func (l *loss) plainPollerFixes() []string {
	poll := l.pollAfterCommit()
	if poll == nil || l.op.Removes() || l.op.Unstamped || !l.isLatestAt(poll) {
		return nil
	}
	behind := l.newestStamps()[l.pollIndex(poll)].Sub(l.op.UpdatedAt)
	switch {
	case behind < 0 && l.isPipeline():
		return nil
	case behind < 0:
		return []string{"a plain poller"}
	case l.isPipeline():
		return []string{lookbackFix(max(behind, l.worst().lookback))}
	}
	return []string{"a plain poller with " + lookbackFix(max(behind, l.worst().lookback))}
}

const longerLookback = "lookback longer than "

func lookbackFix(behind time.Duration) string {
	if behind == 0 {
		return "any lookback"
	}
	return "a " + longerLookback + roundUp(behind)
}

// delayNeeded is the delay that keeps the cursor below the change's stamp until its commit.
func (l *loss) delayNeeded() time.Duration {
	before := l.pollBefore(l.Poll)
	if before == nil {
		return 0
	}
	return before.At + l.settings.Skew - l.at(l.op.UpdatedAt)
}

// furthestCursor bounds where a cursor taken from the rows could stand after poll, or with nil at the start.
func (c *captureRun) furthestCursor(poll *change.Poll) (stamp change.Stamp, id int64) {
	stamp = c.firstCursor()
	for _, row := range c.truth.Initial { // a delay or a clock may start the cursor below some of these
		stamp, id = max(stamp, row.UpdatedAt), row.ID
	}
	if poll == nil {
		return stamp, id
	}
	for op := range c.truth.Changes {
		heldBack := c.settings.Delay > 0 && op.UpdatedAt >= poll.Range.Ceiling
		if (op.UpdatedAt > stamp || op.UpdatedAt == stamp && op.ID > id) && !heldBack && poll.Snapshot.Sees(op.XID) {
			stamp, id = op.UpdatedAt, op.ID
		}
	}
	return stamp, id
}

// pageMayTie reports whether a page could end on another row with the change's stamp, and the next skip it.
func (l *loss) pageMayTie() bool { return l.pagedStamps()[l.op.UpdatedAt] > 1 }

// pagedStamps counts the states that bear each stamp, for a poller whose pages can end among them.
func (c *captureRun) pagedStamps() map[change.Stamp]int {
	if s := c.settings; s.Page == 0 || s.Cursor == change.CursorKeyset {
		return nil
	}
	count := map[change.Stamp]int{}
	for _, row := range c.truth.Initial {
		count[row.UpdatedAt]++
	}
	for op := range c.truth.Changes {
		count[op.UpdatedAt]++
	}
	return count
}

// worstCase has the lengths that cover all of a capture's losses to its cursor.
// A length in a remedy reads as a setting, so one that covers a single loss would mislead.
type worstCase struct {
	losses          int
	lookback, delay time.Duration
	// beforeStart says that a lost stamp was no newer than the first cursor, which no delay mends.
	beforeStart bool
	// pageTies says that rereading in pages could lose one of them again.
	pageTies bool
}

func (c *captureRun) findWorstCase(index int) (w worstCase) {
	ctx := context.Background() // the run remembers what it read to find the loss
	fates, err := c.run.Fates(ctx, index)
	if err != nil {
		return w
	}
	newest, shared := c.newestStamps(), c.pagedStamps()
	missed := func(op *change.Operation) bool { // of a destination, no other change is known to be lost
		row, _ := findWrongRow(ctx, c.run, index, op.ID)
		return row != nil && row.Missed == op
	}
	for op := range c.truth.Changes {
		fate := fates[index].Fate(op)
		if fate != change.Tie && fate != change.BehindCursor || c.evidence.Comparison != nil && !missed(op) {
			continue
		}
		l := c.lossOf(op)
		if l.Poll == nil { // the files have been edited
			continue
		}
		stamp, cursor := l.op.UpdatedAt, l.Poll.Range.Cursor
		if l.userSQL() { // the lookback is for a plain poller, whose cursor may be further on
			cursor = newest[l.pollIndex(l.pollAfterCommit())]
		} else if stamp > l.Poll.Range.Floor { // only a page's end was in the way
			continue
		}
		w.losses++
		w.lookback, w.delay = max(w.lookback, cursor.Sub(stamp)), max(w.delay, l.delayNeeded())
		w.beforeStart = w.beforeStart || stamp <= l.firstCursor()
		w.pageTies = w.pageTies || shared[stamp] > 1
	}
	return w
}

// newestStamps returns, for each poll, where a plain poller's cursor could stand before it.
func (c *captureRun) newestStamps() []change.Stamp {
	polls := c.evidence.Polls
	newest := make([]change.Stamp, len(polls)+2)
	newest[0] = c.firstCursor()
	for op := range c.truth.Changes {
		next := 1 + sort.Search(len(polls), func(i int) bool { return polls[i].MaySee(op.XID) })
		newest[next] = max(newest[next], op.UpdatedAt)
	}
	for i := range polls {
		newest[i+1] = max(newest[i+1], newest[i])
	}
	return newest
}
