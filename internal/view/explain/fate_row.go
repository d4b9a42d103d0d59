package explain

import (
	"time"

	"github.com/cdclab/cdclab/internal/change"
)

// The fates of a change that the row itself hides from a poller: delete, unstamped and overwritten.

func whyDeleted(l *loss) text {
	poll := l.pollAfterCommit()
	if poll == nil {
		return say(", and no poll came after it")
	}
	if l.op.Did == change.Truncate {
		return say("; the poll at @ could not select the rows that had gone, and nothing said that they had", poll.At)
	}
	last, there := rowAt(l.truth, l.op.ID, poll)
	if _, known := rowAt(l.truth, l.op.ID, l.pollBefore(poll)); there {
		return say("; by the poll at @ the row was back, last written at @, and nothing said that it had gone",
			poll.At, last.Ended)
	} else if !known {
		return say("; the row had come and gone since the last look, so the poll at @ found no trace of it", poll.At)
	}
	return say("; the poll at @ had no row to select, and nothing said that one had gone", poll.At)
}

func remedyDeleted(l *loss) string {
	if l.op.Did == change.Delete && l.caughtIfStamped() {
		return l.pollerRemedy("soft deletes")
	}
	return l.pollerRemedy()
}

func whyUnstamped(l *loss) text {
	if l.op.UpdatedAt == change.Null {
		return say(" with a NULL stamp; the poll at @ compared stamps with its cursor, and NULL passes no comparison",
			l.Poll.At)
	}
	return say(" and left the stamp at @; the poll at @ read on from @, and the row did not look new",
		l.at(l.op.UpdatedAt), l.Poll.At, l.at(l.Poll.Range.Floor))
}

func remedyUnstamped(l *loss) string {
	if l.caughtIfStamped() {
		return l.pollerRemedy("setting updated_at in the write")
	}
	return l.pollerRemedy()
}

// caughtIfStamped reports whether the poller would have returned the change, had it left a correctly stamped row.
func (l *loss) caughtIfStamped() bool {
	if l.userSQL() {
		return false
	}
	s := l.settings
	began := l.op.At
	for i := range l.truth.Operations[:l.op.Version] {
		if op := &l.truth.Operations[i]; op.Ended == l.op.Ended { // a no-op has no transaction id to go by
			began = min(began, op.At)
		}
	}
	began = began.Truncate(time.Duration(l.run.Result.Workload.Precision))
	stamped := *l.op
	stamped.Soft, stamped.Unstamped, stamped.UpdatedAt = true, false, l.run.Zero.Add(began)

	cause := l.truth.Cause(&stamped, l.evidence)
	switch {
	case cause.Fate != change.Unexplained || cause.Poll == nil || s.Method == change.MethodDiff:
		return false
	case s.Cursor == change.CursorXmin, s.Cursor == change.CursorID:
		return true
	case s.Page > 0 && s.Cursor != change.CursorKeyset:
		return false
	}
	// Other writes would gain stamps too, and could take the cursor as far as the poll before.
	before := l.pollBefore(cause.Poll)
	return before == nil || began >= before.At || stamped.UpdatedAt >= before.Range.Ceiling
}

func whyOverwritten(l *loss) text {
	replaced, poll := replacedBy(l.By), l.pollAfterCommit()
	switch {
	case l.By.XID == l.op.XID:
		return say(" together with the " + verb(l.By) + " that replaced it, so no query could ever see it")
	case poll == nil:
		return replaced.and(", and no poll came between")
	case poll.Snapshot.Sees(l.By.XID):
		replaced = replaced.and(" before the next poll, at @", poll.At)
		if from, to, down := l.outage(l.op.Ended, l.By.Ended); down {
			return replaced.and("; the poller was down from @ to @", from, to)
		}
		return replaced
	case poll.MaySee(l.By.XID):
		return replaced.and(" while the poll that began at @ was running", poll.At)
	case l.userSQL(): // in a run saved before the fate skipped existed
		return say("; the poll at @ did not read as far as its stamp", poll.At).join(replaced)
	}
	return say("; the delay held it back at @", poll.At).join(replaced)
}

func replacedBy(op *change.Operation) text {
	return say("; the "+verb(op)+" that committed at @ replaced it", op.Ended)
}

func remedyOverwritten(l *loss) string { return l.pollerRemedy(l.intervalFixes()...) }

// intervalFixes put a poll between the change and the one that replaced it.
func (l *loss) intervalFixes() (fixes []string) {
	s, stood := l.settings, l.By.Ended-l.op.Ended
	_, _, down := l.outage(l.op.Ended, l.By.Ended)
	if down || l.faultWhileItStood() || stood < time.Microsecond || l.By.XID == l.op.XID {
		return nil
	}
	// More polls give the cursor more chances to pass the stamp, if another is ahead of it.
	safe := s.Method == change.MethodDiff || s.Cursor == change.CursorXmin ||
		!l.userSQL() && s.Cursor != change.CursorClock && s.Cursor != change.CursorID &&
			l.hasNewestStamp() && !l.pageMayTie()
	if poll := l.pollAfterCommit(); poll != nil && l.isLatestAt(poll) {
		if safe && s.Delay > 0 {
			return []string{"no delay"}
		}
		return nil
	}
	often := "every " + roundDown(stood) + " or less"
	switch {
	case stood >= s.Every, l.isPipeline(): // a live poller ran late, or its cursor is unknown
		return nil
	case safe && s.Delay == 0:
		return []string{"polling " + often}
	}
	return []string{"an xmin cursor polling " + often}
}

// hasNewestStamp reports whether the change's stamp is above all that committed before it.
func (l *loss) hasNewestStamp() bool {
	for op := range l.truth.Changes {
		if op.At >= l.op.Ended && !l.truth.Live { // on the scripted clock, all that follow began later still
			break
		}
		if op.UpdatedAt >= l.op.UpdatedAt && op.Ended < l.op.Ended {
			return false
		}
	}
	return l.op.UpdatedAt > l.firstCursor()
}
