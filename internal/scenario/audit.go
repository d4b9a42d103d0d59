package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result/measure"
)

// setPipeline puts a pipeline in place of the captures, and its promise in place of the expectations.
// The captures' crashes and outages become faults.
func (s *Scenario) setPipeline(p *input.Problems, audited *pipeline.Pipeline) {
	c := audited.Settings()
	input.Name("name", &c.Name).Check(p)
	if c.Every != 0 {
		input.Duration("every", &c.Every, time.Microsecond, input.MaxTime).Check(p)
	} else if !s.Live && s.Log.KeepSegments > 0 {
		p.Add(0, "audit a stream with %q: the scenario discards old log on the scripted clock, "+
			"which outruns any stream", s.Name).
			Try = "--every, with a tool that reads its slot and exits; or a scenario with no keep_segments"
	}
	expect, err := ParsePipelineRules(audited, audited.Rules())
	if err != nil {
		p.AddError(0, err)
	}
	for _, f := range interruptions(s.Captures) {
		if s.Faults = append(s.Faults, f); s.Duration != 0 { // they may lie as late as a capture's last poll
			s.Duration = max(s.Duration, f.At+time.Microsecond)
		}
	}
	s.Pipeline, s.Captures, s.Expect = audited, []capture.Settings{c}, expect
	s.About = "" // it speaks of the captures that are gone
}

// requireAnyTable refuses a schema to a pipeline that does not claim any table. To give it one is to claim that.
func (s *Scenario) requireAnyTable(p *input.Problems, givenSchema bool) {
	switch {
	case !s.HasSchema() || s.Pipeline.AnyTable:
	case givenSchema:
		s.Pipeline = new(*s.Pipeline)
		s.Pipeline.AnyTable = true // so that its saved file runs with the saved scenario
	default:
		p.Add(0, "the scenario %s has tables of its own, and the pipeline does not say that it follows any but items",
			input.Quote(s.Name)).
			Try = "--any-table, or any_table: true in its file, if it does"
	}
}

// ParsePipelineRules reads the rules that a pipeline must meet, such as "lost=0,duplicates<=5".
func ParsePipelineRules(p *pipeline.Pipeline, rules string) ([]Expectation, error) {
	given, err := ParseExpect(p.Settings().Name, rules)
	if err != nil {
		return nil, err
	}
	if len(given) == 0 {
		return nil, errors.New("there is no rule\nTry: " + p.Rules())
	}
	var distinct []Expectation
	for _, rule := range given {
		if !slices.Contains(distinct, rule) { // a user may join two sets of rules that overlap
			distinct = append(distinct, rule)
		}
		if p.HasDestination() && !slices.Contains(measure.Under("replica"), rule.Measure) {
			return nil, fmt.Errorf("%s needs the history, and a destination table has only its final state\nTry: %s",
				rule.Measure, p.Rules())
		}
	}
	return distinct, nil
}
