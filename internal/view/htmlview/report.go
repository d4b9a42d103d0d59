package htmlview

import (
	"context"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// File is the name of the report in a saved run.
const File = "report.html"

// shortRun bounds a run whose changes are shown one by one. Shares and trends begin above it.
const shortRun = 100

// report is what report.html shows. A nil section has nothing to say, and is left out.
type report struct {
	*result.Result
	Fates []change.Fate

	Bars      []bar
	Strikes   *faults
	WrongRows *wrongRows
	Sweep     *sweep
	Day       *lossOverTime
	Timelines []*timeline
	// Stories counts what Timelines is a sample of.
	Stories int
	Images  *images
	Lag     *lag
	Cost    *measureTable
	Replica *replica
	Checks  *checks
}

// Report draws a run. Of a fresh run's events it reads only the first few.
func Report(ctx context.Context, run *saved.Run) (*Article, error) {
	judged, err := judge(ctx, run)
	if err != nil {
		return nil, err
	}
	r := run.Result
	view := report{Result: r, Fates: wording.Fates(r), Bars: barsOf(r), Strikes: faultsOf(r), Checks: checksOf(r)}
	if view.WrongRows, err = wrongRowsOf(ctx, run); err != nil {
		return nil, err
	}
	if len(judged) > 0 && r.Truth.Operations > 0 {
		view.Sweep, view.Day = sweepOf(r), lossOverTimeOf(r)
		view.Lag, view.Replica = lagOf(r), replicaOf(r)
		view.Cost = measureTableOf(r, r.NonZero(measure.Cost.Measures()...))
		if view.Timelines, err = timelinesOf(ctx, run, judged, &run.Truth.Operations[0]); err != nil {
			return nil, err
		}
		view.Stories = len(view.Timelines)
		view.Timelines = view.Timelines[:min(view.Stories, maxTimelines)]
		if view.Images, err = imagesOf(run, judged); err != nil {
			return nil, err
		}
	}
	return draw(r.Scenario, "report.html", view)
}

// Matched counts the rows of the published table that the run gave exactly.
func (r report) Matched() (n int) {
	for _, row := range r.Published {
		if row.Measured == row.Published {
			n++
		}
	}
	return n
}
