package labtest

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// Trials says how to run a Scorecard. The zero value runs every trial that applies, one at a time.
type Trials struct {
	// Only picks some trials, and Accept names those that are known to fail, which are then skipped if they do.
	// Each takes the names of trials, those of groups, and patterns with *.
	Only, Accept []string
	// AnyTable says that your code follows whichever Source.Tables it is given, and not only items.
	AnyTable bool
	// Jobs is how many trials may run at once. Above 1, your code must keep what it knows in Source.State or in
	// local variables. On a Server with a DSN they take turns.
	Jobs int
}

// Scorecard puts the code of a Lab through the trials of lab scorecard, with a subtest for each. One fails if your
// code breaks its promise or gets no score, and is skipped if it does not apply. The trials bring their own scenarios
// and tables, so the Lab must name none. Those that stop the server need a Lab with no Server.
func Scorecard(t *testing.T, lab Lab, trials Trials) {
	t.Helper()
	spares := new(pg.Spares)
	defer spares.Close()
	entrant, selected, err := trials.entrant(lab, spares)
	if err != nil {
		t.Fatal("labtest: ", err)
	}
	var tried, applied, broken atomic.Bool
	var group errgroup.Group
	group.SetLimit(entrant.Jobs)
	for _, trial := range selected {
		group.Go(func() error {
			if broken.Load() {
				return nil
			}
			t.Run(trial.Name, func(t *testing.T) {
				verdict, err := entrant.Try(t.Context(), trial)
				if tried.Store(true); err != nil {
					broken.Store(true)
					t.Fatal("labtest: ", err)
				}
				if verdict.Verdict != result.NotApplicable {
					applied.Store(true)
				}
				reportTrial(t, &verdict)
			})
			return nil
		})
	}
	_ = group.Wait() // the subtests have the errors
	if tried.Load() && !applied.Load() && !broken.Load() {
		t.Error("labtest: no trial applied")
	}
}

func reportTrial(t *testing.T, trial *result.Trial) {
	t.Helper()
	story := string(trial.Verdict) + ": " + strings.Join(wording.TrialStory(trial), "\n")
	switch {
	case trial.Verdict == result.NotApplicable:
		t.Skip(trial.Why)
	case trial.Troubled() && trial.Accepted:
		t.Skip("accepted ", story)
	case trial.Troubled():
		t.Error(story)
	case trial.Accepted:
		t.Log("accepted, but no longer failing")
	}
}

func (trials Trials) entrant(lab Lab, spares *pg.Spares) (e *scorecard.Entrant, selected []scorecard.Trial, err error) {
	if lab.Scenario+lab.Inline+lab.Schema+lab.StampColumn+lab.SourceQuery != "" || len(lab.Tables)+len(lab.Values) > 0 {
		return nil, nil, errors.New("a scorecard's trials bring their own scenarios and tables, so its Lab names none")
	}
	s, err := lab.load(new(caller).call) // only to check the Lab, and to learn what it claims
	if err != nil {
		return nil, nil, err
	}
	e = &scorecard.Entrant{Pipeline: s.Pipeline, Jobs: lab.jobs(s, trials.Jobs)}
	e.Pipeline.AnyTable = trials.AnyTable
	e.Audit = func(ctx context.Context, trial *scenario.Scenario) (*result.Result, string, error) {
		lab := lab
		lab.Scenario = trial.Name
		return lab.audit(ctx, spares)
	}
	if e.Accepted, err = scorecard.Select(trials.Accept); err != nil || len(trials.Only) == 0 {
		return e, scorecard.Trials(), err
	}
	selected, err = scorecard.Select(trials.Only)
	return e, selected, err
}

// jobs returns how many of the Lab's runs may go at once, if so many are asked for.
func (l Lab) jobs(s *scenario.Scenario, asked int) int {
	if l.Server.DSN != "" || scorecard.TakesTurns(s.Pipeline) {
		return 1
	}
	return max(asked, 1)
}

// audit is Run as the scorecard and the hunt call it.
func (l Lab) audit(ctx context.Context, spares *pg.Spares) (_ *result.Result, folder string, _ error) {
	r, err := l.run(ctx, spares)
	if err != nil {
		return nil, "", err
	}
	return r.scored, "", nil
}
