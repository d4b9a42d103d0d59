package scenario

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
)

// Overrides changes a scenario as it is loaded, from flags or a form. Its values
// meet the same checks as a file's. A nil field changes nothing.
type Overrides struct {
	// Every replaces the captures with DefaultCaptures at these intervals.
	Every []time.Duration
	// Captures replaces the captures.
	Captures []capture.Settings
	// Cursor, Lookback and Delay are set in each poller that reads by stamp, after Every.
	Cursor          change.Cursor
	Lookback, Delay *time.Duration
	// Pipeline replaces the captures and the expectations, whatever Every and Captures say.
	Pipeline *pipeline.Pipeline

	// Schema, Tables and StampColumn replace the scenario's. Values and Settings are added to its own.
	Schema           Schema
	Tables           []string
	StampColumn      string
	Values, Settings Assignments

	Rows     *int
	Duration *time.Duration
	Live     bool
	Writers  *int
	// SoftDeletes, like Live, can only turn its setting on.
	SoftDeletes bool

	// These need a workload. A zero Hot, Burst or Transactions turns it off.
	Operations       *int
	Deletes, Inserts *float64
	Seed             *uint32
	Hot              *script.Hot
	Burst            *script.Burst
	Transactions     *script.Transactions
}

// override applies o, and drops the about and the expectations that no longer hold.
// It drops the keys that it replaces from root too, so that no later problem is blamed on their lines.
func (s *Scenario) override(p *input.Problems, root *input.Node, o Overrides) {
	if s.overrideWrites(p, root, o) {
		s.Expect, s.About = nil, ""
	}
	if o.Pipeline != nil {
		root.Drop("captures")
		s.setPipeline(p, o.Pipeline)
		s.requireAnyTable(p, o.Schema != Schema{})
		return
	}
	before := s.Captures
	if s.overrideCaptures(p, root, o); !reflect.DeepEqual(before, s.Captures) {
		s.About = ""
		s.keepExpectations(before)
	}
}

func (s *Scenario) overrideWrites(p *input.Problems, root *input.Node, o Overrides) (changed bool) {
	top := overrider{p, root, s.fields(), &changed}
	set(top, "rows", &s.Rows, o.Rows)
	set(top, "duration", &s.Duration, o.Duration)
	set(top, "writers", &s.Writers, o.Writers)
	if o.Rows != nil && s.Workload == nil && !root.Has("rows") {
		changed = true // from the rows that the steps imply
	}
	if o.Live && !s.Live {
		s.Live, changed = true, true
	}
	if o.SoftDeletes && !s.SoftDeletes {
		s.SoftDeletes, changed = true, true
	}

	w := s.Workload
	inner := overrider{p, root.Get("workload"), nil, &changed}
	if w == nil {
		w = &script.Workload{}
	} else {
		inner.fields = w.Fields()
	}
	set(inner, "operations", &w.Operations, o.Operations)
	set(inner, "deletes", &w.Deletes, o.Deletes)
	set(inner, "inserts", &w.Inserts, o.Inserts)
	set(inner, "seed", &w.Seed, o.Seed)
	set(inner, "hot", &w.Hot, o.Hot)
	set(inner, "burst", &w.Burst, o.Burst)
	set(inner, "transactions", &w.Transactions, o.Transactions)
	return changed
}

func (s *Scenario) overrideCaptures(p *input.Problems, root *input.Node, o Overrides) {
	captures := o.Captures
	if len(o.Every) > 0 {
		if len(captures) > 0 {
			p.Add(0, "every and a list of captures do not go together: each replaces the scenario's captures")
		}
		if slices.Min(o.Every) < time.Microsecond {
			p.Add(0, "every: %s is below the least, 1us", humanize.Duration(slices.Min(o.Every)))
			return
		}
		captures = DefaultCaptures(o.Every...)
	}
	if o.Cursor != "" || o.Lookback != nil || o.Delay != nil {
		if len(captures) == 0 {
			captures = s.Captures
		}
		captures = o.tunePollers(p, slices.Clone(captures))
	}
	if len(captures) > 0 {
		root.Drop("captures")
		capturesField(&s.Captures).Read(p, writeCaptures(captures))
	}
	if p.Count() == 0 {
		s.completeCaptures(p, nil)
	}
}

func (o *Overrides) tunePollers(p *input.Problems, captures []capture.Settings) []capture.Settings {
	found := false
	for i := range captures {
		if c := &captures[i]; c.Method == change.MethodPoll && c.Query == "" && readsStamps(c.Cursor) {
			found, c.Cursor = true, cmp.Or(o.Cursor, c.Cursor)
			c.Lookback, c.Delay = *cmp.Or(o.Lookback, &c.Lookback), *cmp.Or(o.Delay, &c.Delay)
		}
	}
	if !found {
		p.Add(0, "cursor, lookback and delay are for a poller that reads by stamp, and this scenario has none").
			Try = "adding --every 1m"
	}
	return captures
}

// overrider sets the fields of one mapping. It has none for an absent workload.
type overrider struct {
	problems *input.Problems
	node     *input.Node
	fields   []input.Field
	changed  *bool
}

// set checks a value by writing it as a file would have it, and reading it back.
func set[T comparable](o overrider, key string, target, value *T) {
	if value == nil {
		return
	}
	i := slices.Index(input.Keys(o.fields), key)
	if i < 0 {
		o.problems.Add(0, "%s is for a generated workload, and this scenario has a written script", key)
		return
	}
	before := *target
	*target = *value
	if n := o.fields[i].Write(); n.Kind == input.Single || !o.fields[i].IsZero() {
		o.fields[i].Read(o.problems, n)
	}
	if *target != before {
		*o.changed = true
		o.node.Drop(key)
	}
}

// keepExpectations keeps those whose capture is as it was.
func (s *Scenario) keepExpectations(before []capture.Settings) {
	find := func(captures []capture.Settings, name string) *capture.Settings {
		if i := slices.IndexFunc(captures, func(c capture.Settings) bool { return c.Name == name }); i >= 0 {
			return &captures[i]
		}
		return nil
	}
	s.Expect = slices.DeleteFunc(s.Expect, func(e Expectation) bool {
		return !reflect.DeepEqual(find(before, e.Capture), find(s.Captures, e.Capture))
	})
}
