package htmlview

import (
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// faults is the run's faults on its clock, each on a line of its own.
type faults struct {
	Headline, More string
	Rows           []faultRow
	Ticks          [3]string
}

// faultRow spans the time that the fault lasted. One that did not strike stands where it was asked for.
type faultRow struct {
	wording.FaultLine
	X, Width fraction
}

func faultsOf(r *result.Result) *faults {
	lines, more := wording.Faults(r)
	if len(lines) == 0 {
		return nil
	}
	end, struck := max(r.Workload.Duration, 1), 0
	for _, f := range r.Faults {
		if end = max(end, f.At, f.EndedAt); f.Struck {
			struck++
		}
	}
	view := &faults{Headline: humanize.Count(struck) + " of " + humanize.Count(len(r.Faults)) + " struck", More: more}
	for i := range view.Ticks {
		view.Ticks[i] = humanize.About(end / 2 * change.Seconds(i))
	}
	for _, l := range lines {
		row := faultRow{FaultLine: l, X: ratio(l.At, end)}
		if l.Struck {
			row.X, row.Width = ratio(l.StruckAt, end), ratio(max(l.EndedAt-l.StruckAt, 0), end)
		}
		view.Rows = append(view.Rows, row)
	}
	return view
}

// strike is a fault on a lane.
type strike struct {
	X      fraction
	Number int
	Kind   string
	// Crowded says that on a narrow screen its number would run into the next fault.
	Crowded bool
}

// addFaults draws the scenario's faults that struck within the excerpt, and where the capture began to read its slot.
func (l *lane) addFaults(r *result.Result, c judgedCapture, e excerpt, axis axis) {
	for i, f := range r.Faults {
		from, to := time.Duration(f.StruckAt), time.Duration(f.EndedAt)
		if !f.Struck || f.Capture != "" || from > e.to || max(from, to) < e.from {
			continue
		}
		x := axis.place(from)
		if f.For > 0 {
			l.Outages = append(l.Outages, box{X: x, Width: max(axis.place(to)-x, 0)})
		}
		if last := len(l.Strikes) - 1; from >= e.from && (last < 0 || x-l.Strikes[last].X > minGap) {
			if last >= 0 {
				l.Strikes[last].Crowded = x.near(l.Strikes[last].X, labelWidth/3)
			}
			l.Strikes = append(l.Strikes, strike{X: x, Number: i + 1, Kind: string(f.Kind)})
		}
	}
	for _, reading := range c.evidence.Readings {
		x, last := axis.place(reading.At), len(l.Readings)-1
		if e.from <= reading.At && reading.At <= e.to && (last < 0 || x-l.Readings[last] > minGap) {
			l.Readings = append(l.Readings, x)
		}
	}
}
