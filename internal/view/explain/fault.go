package explain

import (
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/tally"
)

// struck returns the fault with this number, or nil. A capture's own crashes and outages are told from its settings.
func (c *captureRun) struck(number int) *fault.Outcome {
	faults := c.run.Result.Faults
	if number < 1 || number > len(faults) {
		return nil
	}
	f := &faults[number-1]
	if !f.Struck || f.Capture != "" && !c.isPipeline() || !slices.Contains(fault.Kinds, f.Kind) {
		return nil
	}
	return f
}

// theFault names one in a sentence: "the kill at 0:40".
func theFault(f *fault.Outcome) text {
	return say("the "+string(f.Kind)+" at @", time.Duration(f.StruckAt))
}

// afterFault opens a clause with the fault behind the loss, if there was one.
func (l *loss) afterFault() text {
	if f := l.struck(l.Fault); f != nil {
		return say("; after ").join(theFault(f)).and(", ")
	}
	return say("; ")
}

// faultWhileItStood reports whether one was in force between an overwritten change and the next.
func (l *loss) faultWhileItStood() bool {
	return slices.ContainsFunc(l.truth.Faults, func(f tally.Span) bool {
		return f.From <= l.By.Ended && l.op.Ended < f.To
	})
}

// faultThatCostAPoll numbers one that was in force when a poll came due that would have seen an overwritten change.
func (l *loss) faultThatCostAPoll() int {
	every, poll := l.settings.Every, l.pollAfterCommit()
	if every == 0 || poll != nil && l.isLatestAt(poll) {
		return 0
	}
	for i, f := range l.run.Result.Faults {
		due := max(l.op.Ended, time.Duration(f.StruckAt)-1).Truncate(every) + every
		if f.Struck && f.Capture == "" && due <= l.By.Ended && due < time.Duration(f.EndedAt) {
			return i + 1
		}
	}
	return 0
}

// faultBehindPoll is a last sentence for a poller's loss that a fault had a part in.
func (l *loss) faultBehindPoll() text {
	f := l.struck(l.Fault)
	switch {
	case f == nil || l.missedInLog():
		return text{}
	case f.EndedAt > f.StruckAt:
		return say(" Behind it was ").join(theFault(f)).and(", which lasted until @.", time.Duration(f.EndedAt))
	}
	return say(" Behind it was ").join(theFault(f)).and(".")
}

var moments = map[fault.Moment]string{
	fault.Undelivered:    ", with changes undelivered",
	fault.MidTransaction: ", part-way through a transaction",
	fault.MidSnapshot:    ", part-way through the first copy",
}

// addFault enters a fault, which is no one capture's. It does nothing with nil.
func (t *timeline) addFault(f *fault.Outcome) {
	if f == nil {
		return
	}
	what := say(string(f.Kind) + moments[f.When])
	if f.EndedAt > f.StruckAt {
		what = what.and(", until @", time.Duration(f.EndedAt))
	}
	m := t.add("", Fault, time.Duration(f.StruckAt), what)
	if f.EndedAt > f.StruckAt {
		m.Until = new(f.EndedAt)
	}
	m.rank = faultRank(f)
}

// faultRank places a fault among the script's steps of the same instant: before them, unless it waited for one.
func faultRank(f *fault.Outcome) int {
	if f.When.NeedsCommit() || f.StruckAt > f.At {
		return ranks[Fault]
	}
	return 0
}

// addExcuse enters why a change that no event reported is no loss.
func (t *timeline) addExcuse(c *captureRun, outcome Outcome) {
	var m *moment
	if first := c.evidence.FirstCopy; outcome.Fate == change.InSnapshot && first != nil {
		m = t.addFirstCopy(c)
	} else if refusal := c.evidence.Refusal; outcome.Fate == change.NotOwed && refusal != nil {
		t.addFault(c.struck(refusal.Fault))
		m = t.add(c.name, Refusal, refusal.At, say("stops with an error, as its slot is gone"))
	} else {
		return
	}
	m.Outcomes = append(m.Outcomes, outcome)
}

// addLeftOut enters the first copy, and the faults that struck during it.
func (t *timeline) addLeftOut(c *captureRun) {
	for i, f := range c.run.Result.Faults {
		if f.When == fault.MidSnapshot {
			t.addFault(c.struck(i + 1))
		}
	}
	if c.evidence.FirstCopy != nil {
		t.addFirstCopy(c)
	}
}

func (t *timeline) addFirstCopy(c *captureRun) *moment {
	return t.add(c.name, Copy, c.evidence.FirstCopy.At, say("has finished its first copy"))
}
