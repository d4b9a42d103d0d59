package workshop

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/workshop/starconsumer"
)

// What an answer may ask of the server. Each is far past every budget.
const (
	maxPolls     = 1000
	maxScanned   = 1_500_000
	maxDelivered = 100_000
	queryTimeout = 2 * time.Second
	checkTimeout = 20 * time.Second
)

var timeKeys = []string{"every", "lookback", "delay", "retention"}

// Attempt is a learner's answer, read and ready to check.
type Attempt struct {
	Exercise *Exercise
	// file is what messages call the answer.
	file string
	// scenario has one capture, and expects first the goals and then the budget.
	scenario *scenario.Scenario
	goals    int
	// sql is the answer to a Count, and consumer that to a Consumer, which has no scenario.
	sql      string
	consumer *starconsumer.Program
}

// Attempt reads an answer. It needs no server, and every error is the learner's to fix.
func (e *Exercise) Attempt(file string, data []byte) (*Attempt, error) {
	text, err := decode(file, data)
	if err != nil {
		return nil, err
	}
	if e.Kind == Consumer {
		return e.readConsumer(file, text)
	}
	s := e.scenario()
	goals := must(scenario.ParseExpect(s.Captures[0].Name, e.Goal))
	s.Expect = slices.Concat(goals, must(scenario.ParseExpect(s.Captures[0].Name, e.Budget)))
	a := &Attempt{Exercise: e, file: file, scenario: s, goals: len(goals)}

	switch e.Kind {
	case Settings:
		err = a.readCapture(text)
	case Query:
		err = a.readQuery(text)
	case Prediction:
		err = a.readPrediction(text)
	case Count:
		a.sql, err = text, a.checkSQL(text, typography)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

func (a *Attempt) readCapture(text string) error {
	settings, err := a.readSettings(text)
	if err != nil {
		return err
	}
	s := a.scenario
	c, err := scenario.ChangeCapture(s.Captures[0], a.file, settings)
	if err != nil {
		return err
	}
	s.Captures[0] = c
	if c.Every == 0 {
		return nil
	}
	polls := int64((s.Duration + c.Delay) / c.Every)
	try := "a longer time for every"
	if c.Delay > s.Duration {
		try = "a shorter delay"
	}
	if polls > maxPolls {
		return a.errorf(0, try, "polling every %s would take %s polls, which is too far past the budget to run",
			humanize.Duration(c.Every), humanize.Count(polls))
	}
	if (c.Method == change.MethodDiff || c.Cursor == change.CursorXmin) && polls*int64(s.Rows) > maxScanned {
		return a.errorf(0, try, "this would scan the whole table %s times, which is too far past the budget to run",
			humanize.Count(polls))
	}
	return nil
}

func (a *Attempt) readQuery(sql string) error {
	if err := a.checkSQL(sql, typography, namedCursor); err != nil {
		return err
	}
	c, err := scenario.ChangeCapture(a.scenario.Captures[0], a.file, []scenario.Setting{{Key: "query", Value: sql}})
	c.Query, c.Timeout = sql, queryTimeout // untrimmed, so that PostgreSQL's lines are the file's
	a.scenario.Captures[0] = c
	return err
}

func (a *Attempt) checkSQL(sql string, mistakes ...sqlMistake) error {
	if strings.Trim(sqlComment.ReplaceAllString(sql, ""), "; \t\n") == "" {
		return a.errorf(0, a.tryReset(), "the file holds no query")
	}
	for _, mistake := range mistakes {
		if err := mistake.find(sql); err != nil {
			return fmt.Errorf("%s: %w", humanize.Text(a.file), err)
		}
	}
	return nil
}

// readPrediction makes each of the learner's figures an exact expectation.
func (a *Attempt) readPrediction(text string) error {
	settings, err := a.readSettings(text)
	if err != nil {
		return err
	}
	for _, s := range settings {
		n, err := strconv.ParseInt(s.Value, 10, 64)
		if err != nil || n < 0 {
			return a.errorf(s.Line, "one whole number, such as 3", "%s: %.60q is not a count", s.Key, s.Value)
		}
		a.scenario.Expect = append(a.scenario.Expect, scenario.Expectation{
			Capture: a.scenario.Captures[0].Name, Measure: measure.Measure(s.Key),
			Bound: scenario.Bound{Min: n, Max: n},
		})
	}
	a.goals = len(a.scenario.Expect)
	return nil
}

// readSettings requires the starter's keys, and admits no others but the optional.
func (a *Attempt) readSettings(text string) ([]scenario.Setting, error) {
	e := a.Exercise
	text = indentedKey.ReplaceAllString(plainSpaces(text), "$1")
	settings, err := scenario.ParseSettings(a.file, []byte(text))
	if invalid, ok := errors.AsType[*input.Error](err); ok && invalid.Try == "" {
		invalid.Try = `one "key: value" a line, or ` + a.tryReset()
	}
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, s := range must(scenario.ParseSettings(e.File, e.Starter())) {
		if !slices.Contains(e.Optional, s.Key) {
			missing = append(missing, s.Key)
		}
	}
	allowed := slices.Concat(missing, e.Optional)
	for _, s := range settings {
		if !slices.Contains(allowed, s.Key) {
			return nil, a.errorf(s.Line, "", "%.60q is not a key of this exercise, which has only %s",
				s.Key, humanize.List(allowed))
		}
		if choices, ok := e.Choices[s.Key]; ok && !slices.Contains(choices, strings.ToLower(s.Value)) {
			return nil, a.errorf(s.Line, "one of "+strings.Join(choices, ", "),
				"%s: %.60q is not a choice in this exercise", s.Key, s.Value)
		}
		if n, err := strconv.ParseFloat(s.Value, 64); err == nil && n > 0 && slices.Contains(timeKeys, s.Key) {
			// A scenario would take it for seconds, which a learner seldom means.
			try := fmt.Sprintf("%[1]gs, %[1]gm, %[1]gh or %[1]gd", n)
			return nil, a.errorf(s.Line, try, "%s: %.60q has no unit", s.Key, s.Value)
		}
		missing = slices.DeleteFunc(missing, func(key string) bool { return key == s.Key })
	}
	if len(missing) > 0 {
		return nil, a.errorf(0, "a line for each, or "+a.tryReset(), "the file does not set %s", humanize.List(missing))
	}
	return settings, nil
}

func (a *Attempt) errorf(line int, try, format string, args ...any) error {
	return &input.Error{File: a.file, Line: line, Cause: fmt.Sprintf(format, args...), Try: try}
}

func (a *Attempt) tryReset() string {
	return fmt.Sprintf("lab workshop reset %d, to begin again", a.Exercise.Number)
}
