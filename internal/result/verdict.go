package result

import (
	"cmp"
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/tally"
)

// Verdict is what a run comes to. Every view leads with it.
type Verdict struct {
	Outcome Outcome `json:"outcome"`
	// Met and Missed count the expectations.
	Met    int `json:"met"`
	Missed int `json:"missed"`
	// Ranking has the captures that ran, the best first.
	Ranking []Standing `json:"ranking"`
}

// Outcome is a verdict in one word.
type Outcome string

// The outcomes.
const (
	// Pass is for an audited pipeline that met its expectations and left a right copy.
	Pass Outcome = "pass"
	// Fail is for any run that missed an expectation.
	Fail Outcome = "fail"
	// Refused is for a pipeline that would have passed, but for stopping with an error after it lost its slot.
	Refused Outcome = "refused"
	// Unknown is for a run that missed nothing, but could not be tried or judged as its scenario asks.
	Unknown Outcome = "unknown"
	// Measured claims none of these: a scenario may well expect its captures to lose.
	Measured Outcome = "measured"
)

// ExitCode is that of a command whose run comes to this.
func (o Outcome) ExitCode() int {
	switch o {
	case Fail:
		return 1
	case Unknown:
		return 3
	}
	return 0
}

// Unstruck lists the faults that did not strike. One that came after a refusal had nothing left to strike.
func (r *Result) Unstruck() (faults []fault.Outcome) {
	for i, f := range r.Faults {
		if !f.Struck && (r.Refusal == nil || i < r.Refusal.Fault) {
			faults = append(faults, f)
		}
	}
	return faults
}

// Audited reports whether the run's one capture is somebody else's.
func (r *Result) Audited() bool {
	return len(r.Captures) == 1 && r.Captures[0].Settings.Method == change.MethodOutside
}

// MostlyUnreadable returns the unreadable columns of the first table in which they are at least half, or nil.
func (c *Capture) MostlyUnreadable() []change.Unchecked {
	for _, first := range c.Unchecked {
		unreadable := slices.DeleteFunc(slices.Clone(c.Unchecked), func(u change.Unchecked) bool {
			return u.Table != first.Table || u.Why != change.Unreadable
		})
		if len(unreadable) > 0 && 2*len(unreadable) >= first.TableColumns {
			return unreadable
		}
	}
	return nil
}

// inDoubt reports whether too little of what the capture delivered could be judged for it to pass.
func (c *Capture) inDoubt() bool { return c.MayHaveLost || c.MostlyUnreadable() != nil }

// Standing is all that counts against one capture. Duplicates do not: delivery is at least once.
type Standing struct {
	Capture   string        `json:"capture"`
	Copy      tally.Replica `json:"copy"`
	Lost      int64         `json:"lost,omitempty"`
	Phantoms  int64         `json:"phantoms,omitempty"`
	Corrupt   int64         `json:"corrupt,omitempty"`
	Reordered int64         `json:"reordered,omitempty"`
	// InSnapshot, NotOwed and Indistinct count the changes that were neither captured nor lost.
	InSnapshot int64 `json:"in_snapshot,omitempty"`
	NotOwed    int64 `json:"not_owed,omitempty"`
	Indistinct int64 `json:"indistinct,omitempty"`
	// FinalOnly says that the history is unknown, so that only Copy was judged.
	FinalOnly bool `json:"final_only,omitempty"`
}

// WrongRows counts the rows in which the capture's copy differs from the table.
func (s Standing) WrongRows() int64 { return s.Copy.Wrong() }

// BadEvents counts the events that were made up, altered or out of order.
func (s Standing) BadEvents() int64 { return s.Phantoms + s.Corrupt + s.Reordered }

// Verdict judges the result as it stands, so a saved run of any release has one.
func (r *Result) Verdict() Verdict {
	v := Verdict{Outcome: Measured, Ranking: []Standing{}}
	for _, c := range r.Captures {
		switch {
		case c.FinalState != nil:
			v.Ranking = append(v.Ranking, Standing{Capture: c.Name, Copy: *c.FinalState, FinalOnly: true})
		case c.Score != nil:
			v.Ranking = append(v.Ranking, Standing{
				Capture: c.Name, Copy: c.Replica, Lost: c.TotalLost(), InSnapshot: c.InSnapshot, NotOwed: c.NotOwed,
				Phantoms: c.Phantoms, Corrupt: c.Corrupt, Reordered: c.Reordered, Indistinct: c.Indistinct,
			})
		}
	}
	slices.SortStableFunc(v.Ranking, func(a, b Standing) int {
		return cmp.Or(
			cmp.Compare(a.WrongRows(), b.WrongRows()),
			cmp.Compare(a.Lost, b.Lost),
			cmp.Compare(a.BadEvents(), b.BadEvents()))
	})
	for _, check := range r.Expectations {
		if check.Holds {
			v.Met++
		} else {
			v.Missed++
		}
	}
	kept := r.Audited() && v.Met > 0 && len(v.Ranking) == 1 && v.Ranking[0].Copy.Right()
	switch {
	case v.Missed > 0:
		v.Outcome = Fail
	case len(r.Unstruck()) > 0 || r.Snapshot == NotHeld,
		r.Audited() && (r.Captures[0].inDoubt() || r.Truth.AllNoOps()):
		v.Outcome = Unknown
	case kept && r.Refusal != nil:
		v.Outcome = Refused
	case kept:
		v.Outcome = Pass
	}
	return v
}
