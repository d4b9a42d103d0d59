package workshop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"text/template"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/pollcapture"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/explain"
	content "github.com/cdclab/cdclab/workshop"
)

// Check runs the attempt on server. A wrong answer is an Outcome; one that
// cannot run is an *input.Error or a *pollcapture.QueryError. A long check tells progress so.
func (a *Attempt) Check(ctx context.Context, server *pg.Server, progress io.Writer) (outcome *Outcome, err error) {
	if a.consumer != nil {
		return a.checkConsumer(ctx, server, progress)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout,
		a.errorf(0, "an answer that does less work", "the check was stopped after %s", checkTimeout))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	outcome, err = a.checkEveryCase(ctx, server, experiment.Options{Watch: func(p experiment.Progress) {
		if p.Delivered[0] > maxDelivered {
			stop(a.errorf(0, "reading only the rows that may have changed",
				"the check was stopped after %s rows delivered, which is far past the budget",
				humanize.Count(maxDelivered)))
		}
	}})
	limit, ok := errors.AsType[*input.Error](context.Cause(ctx))
	if ok && err != nil && !errors.Is(err, pg.ErrLeftBehind) {
		return nil, limit
	}
	if badQuery, ok := errors.AsType[*pollcapture.QueryError](err); ok {
		return nil, fmt.Errorf("%s: %w", humanize.Text(a.file), badQuery)
	}
	return outcome, err
}

// checkEveryCase stops at the first run that the answer fails: the ordinary one, or a worst case.
func (a *Attempt) checkEveryCase(
	ctx context.Context, server *pg.Server, options experiment.Options,
) (*Outcome, error) {
	check := func(s *scenario.Scenario) (*Outcome, error) {
		if a.Exercise.Kind == Count {
			return a.checkCount(ctx, server, s)
		}
		return experiment.RunTemporary(ctx, server, s, options, func(run *saved.Draft) (*Outcome, error) {
			return a.judgeCapture(ctx, s, &run.Run)
		})
	}
	outcome, err := check(a.scenario)
	if err != nil || !outcome.Passed() {
		return outcome, err
	}
	cases, err := a.worstCases()
	if err != nil {
		return nil, err
	}
	for _, s := range cases {
		earlier := outcome.Rules
		if outcome, err = check(s); err != nil {
			return nil, err
		}
		for i := range outcome.Rules {
			outcome.Rules[i].WorstCase = s.Name
		}
		if outcome.Rules = append(earlier, outcome.Rules...); !outcome.Passed() {
			outcome.WorstCase = s.About
			break
		}
	}
	return outcome, nil
}

// judgeCapture holds a run of s to its expectations.
func (a *Attempt) judgeCapture(ctx context.Context, s *scenario.Scenario, run *saved.Run) (_ *Outcome, err error) {
	capture := &run.Result.Captures[0]
	if capture.Unavailable != "" {
		if !s.SelectOnly {
			return nil, unavailable(capture.Unavailable)
		}
		return &Outcome{Note: "PostgreSQL refused this capture: " + capture.Unavailable +
			". Your role may only SELECT, and so cannot read the log. Choose another method."}, nil
	}

	outcome := &Outcome{}
	for i, expectation := range s.Expect {
		goal := slices.ContainsFunc(a.scenario.Expect[:a.goals], func(e scenario.Expectation) bool {
			return e.Measure == expectation.Measure
		})
		outcome.Rules = append(outcome.Rules, ruleOf(expectation, capture, goal, run.Result.Expectations[i].Holds))
	}
	// Explain a loss only if it breaks a goal: some exercises allow losses.
	for _, rule := range outcome.Rules {
		if fate, aboutLoss := rule.fate(); rule.Goal && !rule.Holds && aboutLoss {
			outcome.Losses = losses(run.Result)
			outcome.Story, err = lossStory(ctx, run, fate)
			break
		}
	}
	return outcome, err
}

// lossStory gives the story of a change with this fate, or else of one that could
// have been saved. It leaves out the remedy, which is the exercise.
func lossStory(ctx context.Context, run *saved.Run, fate change.Fate) (string, error) {
	for _, fate := range []change.Fate{fate, change.Tie, change.BehindCursor, change.Unstamped, change.NoFate} {
		if fate == change.Captured {
			continue
		}
		op, err := explain.FirstLoss(ctx, run, 0, fate)
		if err != nil {
			return "", err
		} else if op != nil {
			return explain.Loss(run, 0, op).Story, nil
		}
	}
	return "", nil
}

// unavailable is for a server that cannot run an exercise, whatever the answer.
func unavailable(reason string) error {
	return fmt.Errorf("read the log: %s\nTry: the lab's own server, with no --dsn or LAB_DSN", reason)
}

// worstCases returns the runs that expose an answer which passes only by luck.
// Each has the answer's capture, with outages and crashes of its own.
func (a *Attempt) worstCases() (cases []*scenario.Scenario, err error) {
	capture := a.scenario.Captures[0]
	funcs := template.FuncMap{"before": func(poll int, seconds float64) string {
		return strconv.FormatFloat(float64(poll)*capture.Every.Seconds()-seconds, 'f', 6, 64)
	}}
	for _, file := range a.Exercise.worstCaseFiles() {
		var text bytes.Buffer
		script := must(template.New(path.Base(file)).Funcs(funcs).ParseFS(content.Files, file))
		if err := script.Execute(&text, nil); err != nil {
			return nil, fmt.Errorf("prepare a worst case: %w", err)
		}
		s, err := scenario.Parse(file, text.Bytes(), scenario.Overrides{})
		if err != nil {
			return nil, fmt.Errorf("prepare a worst case: %w", err)
		}
		faults := s.Captures[0]
		s.Captures[0] = capture
		s.Captures[0].Outages, s.Captures[0].Crashes = faults.Outages, faults.Crashes
		cases = append(cases, s)
	}
	return cases, nil
}
