package advise

import (
	"fmt"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
)

const (
	// mostIntervals bounds a lookback or a delay that is worth having.
	mostIntervals = 1000
	// A choice is replayed only if it reads at most mostRows, or ten for each change.
	mostRows = 10_000_000
)

func (st *study) poller(name string) capture.Settings {
	return capture.Settings{Name: name, Method: change.MethodPoll, Cursor: change.CursorTimestamp, Every: st.Every}
}

// pollerWith gives a poller a lookback or a delay, as its name says.
func (st *study) pollerWith(name string, length time.Duration) capture.Settings {
	c := st.poller(name)
	if name == result.LookbackChoice {
		c.Lookback = length
	} else {
		c.Delay = length
	}
	return c
}

// choices lists those that can't be set, or their cost foreseen, until the workload is known.
func (st *study) choices() (choices []capture.Settings) {
	if lookback := st.advice.ProposedLookback; lookback != nil {
		choices = append(choices, st.pollerWith(result.LookbackChoice, time.Duration(*lookback)))
	}
	if delay := st.advice.ProposedDelay; delay != nil {
		choices = append(choices, st.pollerWith(result.DelayChoice, time.Duration(*delay)))
	}
	xmin := st.poller(result.XminChoice)
	xmin.Cursor = change.CursorXmin
	return append(choices, xmin, capture.Settings{Name: result.DiffChoice, Method: change.MethodDiff, Every: st.Every})
}

func (st *study) affordable(choices []capture.Settings) []capture.Settings {
	return slices.DeleteFunc(slices.Clone(choices), func(c capture.Settings) bool { return st.tooCostly(c) != "" })
}

// tooCostly says why a poller is not worth replaying, if it is not.
func (st *study) tooCostly(c capture.Settings) string {
	if (c.Lookback+c.Delay)/c.Every > mostIntervals {
		return "it is over " + humanize.Count(mostIntervals) + " intervals long"
	}
	changes := st.advice.Truth.Changes
	reads := int64(st.writes.Duration/c.Every+1) * int64(st.rows)
	if c.Cursor == change.CursorTimestamp {
		reads = min(reads, (changes+int64(st.rows))*int64(c.Lookback/c.Every))
	}
	if reads > max(mostRows, 10*changes) {
		return "it would read up to " + humanize.Plural(reads, "row")
	}
	return ""
}

// addChoice holds a choice to the goal: in its replay, and against what only luck would have spared it there.
func (st *study) addChoice(c result.Capture) {
	a := &st.advice
	meets := c.Score != nil && c.Replica.Right() && (a.Goal == pipeline.RightCopy || c.TotalLost() == 0)
	if s := c.Settings; s.Method == change.MethodPoll || s.Method == change.MethodDiff {
		byStamp := s.Cursor == change.CursorTimestamp
		switch {
		case a.Goal == pipeline.EveryChange && a.Truth.Inserts < a.Truth.Changes,
			s.Method == change.MethodPoll && a.Unmendable.Deletes+a.Unmendable.KeyChanges > 0,
			byStamp && a.Unmendable.Unstamped > 0,
			c.Name == result.PlainChoice && a.LateCommits+a.OpenAtStart > 0,
			// A delay holds back a row that is stamped in the future until that time.
			meets && s.Delay > 0 && c.Lag != nil && (time.Duration(c.Lag.Worst)-s.Delay)/s.Every > mostIntervals:
			meets = false
		}
	}
	a.Choices = append(a.Choices, result.Choice{Capture: c, MeetsGoal: meets})
}

// proofs returns a poller with the least setting, and one with a tick less. Both poll at the worst moments.
func (st *study) proofs(name string, b bound) []capture.Settings {
	if b.least == 0 || b.least > longest {
		return nil
	}
	enough, short := st.pollerWith(name, b.least), st.pollerWith(name, b.least-tick)
	enough.ExtraPolls = b.polls
	if short.Lookback+short.Delay == 0 { // with no delay at all, a cursor is worst off where it is with no lookback
		enough.ExtraPolls = slices.Sorted(slices.Values(slices.Concat(b.polls, st.needs.lookback.polls)))
	}
	if st.tooCostly(enough) != "" {
		enough.Every = st.writes.Duration + b.least
	}
	enough.Name, short.Name = "least-"+name, result.ShorterProof+name
	short.Every, short.ExtraPolls = enough.Every, enough.ExtraPolls
	return []capture.Settings{enough, short}
}

// checkProofs withholds advice that its replay did not bear out.
func checkProofs(proofs []result.Capture) error {
	for i, proof := range proofs {
		if lost, shorter := proof.LostLate(), i%2 == 1; shorter != (lost > 0) {
			return fmt.Errorf("prove the advice: the replay of %s lost %s, which is a bug in the lab",
				proof.Name, humanize.Plural(lost, "late commit"))
		}
	}
	return nil
}
