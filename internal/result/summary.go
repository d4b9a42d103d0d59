package result

import (
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/internal/tally"
)

// periods is how many parts a run is cut into: the hours of a day.
const periods = 24

// New begins the result of a run of s: the truth, and each capture with no counts yet.
func New(s *scenario.Scenario, truth *tally.Truth) *Result {
	length := (s.Duration/periods + time.Microsecond - 1).Truncate(time.Microsecond)
	r := &Result{
		Format: Format, Scenario: s.Name, About: s.About, Clock: tally.Scripted, Truth: truth.Totals(),
		Workload: Workload{
			Rows: len(truth.Initial), Duration: change.Seconds(s.Duration), Precision: change.Seconds(s.Precision),
			SoftDeletes: s.SoftDeletes, DefaultIdentity: s.DefaultIdentity,
		},
		Periods: Periods{Length: change.Seconds(max(length, time.Microsecond)), Changes: make([]int64, periods)},
	}
	if s.Live {
		r.Clock, r.Workload.Writers = tally.WallClock, s.Writers
	}
	if w := s.Workload; w != nil {
		r.Workload.Seed, r.Workload.HotRows = &w.Seed, w.Hot.Rows
		if w.Burst != (script.Burst{}) {
			r.Workload.Burst = &Window{change.Seconds(w.Burst.From), change.Seconds(w.Burst.To)}
		}
	}
	r.Workload.Crowded = r.count(truth, r.Periods.Changes, (*change.Operation).IsChange)
	for _, settings := range s.Captures {
		name := settings.Name
		settings.Name, settings.Timeout = "", 0 // the JSON has neither, and a result must equal its saved copy
		r.Captures = append(r.Captures, Capture{Name: name, Settings: settings})
	}
	if s.Pipeline != nil {
		r.Captures[0].Version = s.Pipeline.Version
	}
	return r
}

// Enter fills in the counts of capture i. Different captures may be entered at once.
func (r *Result) Enter(i int, truth *tally.Truth, judgment *tally.Judgment, cost change.Cost) {
	c := &r.Captures[i]
	c.Score, c.Cost, c.LostByPeriod = &judgment.Score, &cost, make([]int64, periods)
	if c.Settings.Method == change.MethodWAL {
		c.ChangeRows = judgment.Delivered + judgment.Updates + judgment.Resets // an update takes two rows
	}
	lost := func(op *change.Operation) bool { return judgment.Fate(op).Lost() }
	c.LostCrowded = r.count(truth, c.LostByPeriod, lost)
}

// EnterFinalState records a capture of which only the copy is known. No change gets a fate.
func (r *Result) EnterFinalState(i int, judgment *tally.Judgment) {
	r.Captures[i].FinalState, r.Captures[i].WrongByCause = &judgment.Replica, judgment.WrongByCause()
}

// FaultSpans lists the faults that struck every capture, for the tally.
func (r *Result) FaultSpans() (spans []tally.Span) {
	for i, f := range r.Faults {
		if !f.Struck || f.Capture != "" {
			continue
		}
		from := f.StruckAt
		if r.Clock == tally.WallClock && f.When.NeedsCommit() { // what it was aimed at committed before it struck
			from = min(from, f.At)
		}
		to := max(f.StruckAt, f.EndedAt)
		spans = append(spans, tally.Span{Number: i + 1, From: time.Duration(from), To: time.Duration(to)})
	}
	return spans
}

// count adds the chosen operations to byPeriod, and returns how many were crowded.
func (r *Result) count(truth *tally.Truth, byPeriod []int64, chosen func(*change.Operation) bool) (crowded int64) {
	for i := range truth.Operations {
		if op := &truth.Operations[i]; chosen(op) {
			byPeriod[r.Periods.period(op)]++
			if r.Workload.isCrowded(op) {
				crowded++
			}
		}
	}
	return crowded
}
