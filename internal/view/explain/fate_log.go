package explain

import (
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// The fates of a change in a stretch of the log that its reader missed. The evidence is a Gap, which a built-in
// consumer reports of itself, or the Readings that the proxy saw of a pipeline.

func (l *loss) missedInLog() bool { return l.Gap != nil || l.Reading != nil }

// past reports whether a position in the log is beyond the change.
func (l *loss) past(position change.LSN) bool { return position > l.op.LSN }

// confirmation is how a slot came to stand beyond a change that had not come out.
type confirmation uint8

const (
	// offStream is by SQL, which takes changes from the slot or advances it.
	offStream confirmation = iota
	// inHand is of a change that the pipeline had been sent.
	inHand
	// oneByteOver is one byte beyond the record before the change's commit.
	oneByteOver
	// beyondSent is of log that the pipeline had not been sent.
	beyondSent
)

func (l *loss) confirmation() confirmation {
	switch r := l.Previous; {
	case r == nil || !l.past(r.Confirmed):
		return offStream
	case r.Confirmed == l.op.LSN+1:
		return oneByteOver
	case l.past(r.Sent):
		return inHand
	}
	return beyondSent
}

func whyAckedEarly(l *loss) text {
	f := l.struck(l.Fault)
	if l.Gap != nil && f == nil {
		return say("; the consumer confirmed it and crashed at @ before storing it, so it was never sent again",
			l.Gap.At)
	}
	how := inHand
	if l.Gap == nil {
		how = l.confirmation()
	}
	switch how {
	case oneByteOver:
		return say("; the pipeline had confirmed one byte too many, the first of this commit's record in the log").
			join(l.afterFault()).and("the server went on from there, and skipped it")
	case beyondSent:
		return say("; the pipeline had not been sent that commit, yet it confirmed a position " +
			humanize.Plural(int64(l.Previous.Confirmed-l.Previous.Sent), "byte") + " beyond all that it had been sent").
			join(l.afterFault()).and("the server went on from there, and skipped it")
	}
	why := say("; the server sent it, and " + l.reader() + " confirmed it")
	if how == offStream {
		why = say("; the slot was moved past it, by SQL and not on a stream")
	}
	if f != nil {
		why = why.and(", but it had not come out by ").join(theFault(f))
	}
	return why.and("; the server never sends again what is confirmed")
}

func remedyAckedEarly(l *loss) string {
	switch {
	case l.Gap != nil:
		return l.wouldCatch("storing the position with the data", "storing before confirming")
	case l.confirmation() == offStream:
		return "Read with pg_logical_slot_peek_changes, which leaves the slot where it is, " +
			"and call pg_replication_slot_advance only once the changes are stored."
	case l.confirmation() == inHand:
		return "Confirm a transaction only once it is stored: after the write or the flush has returned, " +
			"not when it is received or queued. While any is unstored, do not confirm a keepalive's position."
	}
	return "Confirm the end LSN of the last stored transaction as the server gave it: " +
		"add nothing to it, and do not use the server's current position."
}

func whyResumedPast(l *loss) text {
	why := say(", and the slot still had it").join(l.afterFault()).and(l.reader() + " asked to start beyond it")
	switch {
	case l.Gap != nil:
		return why
	case l.Reading.From == l.op.LSN+1:
		return why.and(", by one byte")
	case l.wasSent():
		return why.and("; it had been sent the change before, which had not come out")
	case l.Previous != nil && l.Previous.Sent != 0:
		return why.and(", and beyond all that it had been sent")
	}
	return why
}

// wasSent reports whether the reading before the one that skipped the change had been sent its commit.
func (l *loss) wasSent() bool { return l.Previous != nil && l.past(l.Previous.Sent) }

func remedyResumedPast(l *loss) string {
	const fromSlot = "Start from the slot (position 0/0), or from the end LSN of the last stored transaction"
	switch {
	case l.Gap == nil && l.Reading.From == l.op.LSN+1:
		return fromSlot + ", with nothing added."
	case l.wasSent():
		return fromSlot + ". Save a position with its data or after it, never before."
	}
	return fromSlot + ", never from the server's current position."
}

func whySnapshotGap(l *loss) text {
	if f := l.struck(l.Fault); f != nil {
		return say("; ").join(theFault(f)).and(" interrupted " + l.reader() + ", whose slot then began beyond this " +
			"change, and nothing that it copied made up for it")
	}
	return say(", after " + l.reader() + " had read its copy and before its slot began, so neither has it")
}

func remedySnapshotGap(l *loss) string {
	const slotFirst = "Make the slot first, and read the copy in the snapshot that it exports, or a later one."
	if l.struck(l.Fault) != nil {
		return "When a copy starts again, keep the first slot, or else empty the destination. " + slotFirst
	}
	return slotFirst
}

func whyDropped(l *loss) text {
	why := say("")
	if f := l.struck(l.Fault); f != nil {
		why = say(", at the time of ").join(theFault(f))
	}
	return why.and("; " + l.reader() + " read the log past it, and went on, but it never came out")
}

func remedyDropped(l *loss) string {
	const byRowLSN = "a test for repeats that goes by a row's LSN or a transaction's id: " +
		"only the commit's LSN and the place in the transaction name a change."
	switch f := l.struck(l.Fault); {
	case f != nil && f.Kind == fault.Block:
		return "When the output is blocked, stop reading and wait: discard nothing from a full queue, " +
			"and retry a write that fails."
	case f != nil:
		return "Look for a failed write that is not retried, or " + byRowLSN
	}
	return "Look at what becomes of this " + verb(l.op) + ": a publication, a plugin or a filter that leaves it out, " +
		"an error that is passed over, or " + byRowLSN
}

// reader is what a sentence calls the capture.
func (l *loss) reader() string {
	if l.isPipeline() {
		return "the pipeline"
	}
	return "the consumer"
}

// slotWasLost tells a slot that was dropped, or left behind, from log that outran a retention.
func (l *loss) slotWasLost() bool {
	f := l.struck(l.Fault)
	return f != nil && f.Kind.MayLoseSlot()
}

func whyLogGone(l *loss) text {
	switch {
	case l.slotWasLost():
		why := say("; ").join(theFault(l.struck(l.Fault))).and(" took the slot, and " + l.reader())
		if l.Gap != nil {
			return why.and(" started over at @ with a new one, which began beyond this change", l.Gap.At)
		}
		return why.and(" went on at @ with a new one, which began beyond this change", l.Reading.At)
	case l.Gap == nil:
		return l.afterFault().and("the pipeline went on at @ with a new slot, which began beyond this change",
			l.Reading.At)
	}
	why := say("; by @ ", l.Gap.At)
	if from, to, down := l.outage(l.op.Ended, l.Gap.At); down {
		why = say("; the reader was down from @ to @, and meanwhile ", from, to)
	} else if f := l.struck(l.Fault); f != nil {
		why = l.afterFault().and("by @ ", l.Gap.At)
	}
	dropped := "the server had dropped log that the slot still needed"
	if l.retentionFor(l.Gap) > 0 {
		kept := humanize.Duration(l.settings.Retention)
		dropped = "the change table, which keeps rows for " + kept + ", had dropped some unread"
	}
	return why.and(dropped + "; the reader started over from a copy of the table, which does not show this change")
}

func remedyLogGone(l *loss) string {
	const onLoss = "If the slot is missing, stop with an error, or copy the table again: " +
		"a copy mends the rows, though not their history."
	switch {
	case l.slotWasLost() && l.struck(l.Fault).Kind == fault.Failover:
		return "From PostgreSQL 17 on, a slot made with failover outlives its server. " + onLoss
	case l.slotWasLost():
		return "Nothing brings back the log of a dropped slot. " + onLoss
	case l.Gap == nil:
		return "Keep one permanent slot: a temporary one, or one that is made again at each start, " +
			"has nothing of the time between. " + onLoss
	case l.retentionFor(l.Gap) == 0:
		return l.wouldCatch("a server with no max_slot_wal_keep_size")
	}
	var longest time.Duration // a retention must cover every gap of the capture
	for _, gap := range l.evidence.Gaps {
		if gap.Cause == change.LogGone {
			longest = max(longest, l.retentionFor(&gap))
		}
	}
	return l.wouldCatch("a retention of " + roundUp(longest) + " or more")
}

// retentionFor is how long the change table had to keep the oldest row of the
// gap, as losing any makes the reader start over. It is 0 if retention was not the cause.
func (c *captureRun) retentionFor(gap *change.Gap) time.Duration {
	oldest := gap.At
	for op := range c.truth.Changes {
		if op.Ended < oldest && !gap.After.Sees(op.XID) {
			oldest = op.Ended
		}
	}
	if every := c.settings.Every; every > 0 && !c.truth.Live {
		oldest = oldest.Truncate(every) + every // a row's age counts from when it entered the table
	}
	if needed, kept := gap.At-oldest, c.settings.Retention; kept > 0 && needed > kept {
		return needed
	}
	return 0
}
