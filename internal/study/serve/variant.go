package serve

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/internal/study/matrix"
)

// load makes the variant of base that the request asks for. If there is none, it blames a setting.
func (r *request) load(base *scenario.Scenario) {
	o := r.overrides(base)
	var err error
	if r.scenario, err = scenario.LoadBuiltin(r.Scenario, o); err != nil {
		r.blame(base)
		return
	}
	r.needsFile = o.Captures != nil || o.Burst != nil
	switch changes := humanize.List(r.changes("%s set to %s")); {
	case r.Mistake != "":
		r.scenario.About = base.About + " " + mistakeNamed(r.Mistake).About
	case changes == "":
	case base.Hazard: // its description is about its writes alone, and so still true
		r.scenario.About = base.About + " Here with " + changes + "."
	default:
		r.scenario.About = "The scenario " + r.Scenario + ", with " + changes + "."
	}
}

// blame finds the first setting with which the scenario no longer loads.
func (r *request) blame(base *scenario.Scenario) {
	s := r.original
	for _, key := range r.keys() {
		_ = s.set(key, r.text(key)) // it has been read once
		if _, err := scenario.LoadBuiltin(r.Scenario, s.overrides(base)); err != nil {
			if e, ok := errors.AsType[*input.Error](err); ok {
				err = &input.Error{Cause: e.Cause, Try: e.Try} // with no line, as the user has seen no file
			}
			r.Problems[key] = fmt.Sprintf("In %s, %v", r.Scenario, err)
			return
		}
	}
}

// overrides turns base into the scenario of these settings.
func (s settings) overrides(base *scenario.Scenario) scenario.Overrides {
	own := settingsOf(base)
	o := scenario.Overrides{
		Rows: override(s.Rows, own.Rows), Operations: override(s.Operations, own.Operations),
		Deletes: override(s.Deletes, own.Deletes),
	}
	if s.Burst != own.Burst {
		o.Burst = &script.Burst{}
		if from := (base.Duration / 12).Truncate(time.Millisecond); s.Burst > 0 { // on a day, 02:00 to 04:00
			o.Burst = &script.Burst{From: from, To: 2 * from, Share: s.Burst}
		}
	}
	switch strategy := strategyNamed(s.Strategy); {
	case s.Mistake != "":
		o.Captures = mistakeNamed(s.Mistake).captures()
	case strategy != nil:
		o.Captures, o.SoftDeletes = strategyAndLog(strategy, base, s.Every), strategy.SoftDeletes
	case slices.Equal(s.Every, own.Every):
	case len(own.Every) == 0 || reflect.DeepEqual(base.Captures, scenario.DefaultCaptures(own.Every...)):
		o.Every = s.Every
	default:
		o.Captures = atIntervals(base.Captures, s.Every)
	}
	return o
}

func override[T comparable](value, original T) *T {
	if value == original {
		return nil
	}
	return &value
}

var strategies = matrix.Strategies()

func strategyNamed(name string) *result.Strategy {
	if i := slices.IndexFunc(strategies, func(s result.Strategy) bool { return s.Name == name }); i >= 0 {
		return &strategies[i]
	}
	return nil
}

// strategyAndLog returns a strategy at each interval, and the log to compare it with. The log is
// down whenever the strategy is, and streams if it never is.
func strategyAndLog(strategy *result.Strategy, base *scenario.Scenario, list intervals) []capture.Settings {
	captures := matrix.Captures(strategy, base)
	if log := strategyNamed("wal"); strategy != log {
		for _, c := range matrix.Captures(log, base) {
			if len(c.Outages)+len(c.Crashes) == 0 {
				c.Every = 0
			}
			captures = append(captures, c)
		}
	}
	if len(list) == 0 {
		list = intervals{matrix.Every}
	}
	return atIntervals(captures, list)
}

// atIntervals returns each kind of capture at each interval. A stream has none, and stays as it is.
func atIntervals(own []capture.Settings, list intervals) (captures []capture.Settings) {
	for _, c := range own {
		if c.Every == 0 {
			captures = append(captures, c)
			continue
		}
		stem := strings.TrimSuffix(c.Name, "-"+humanize.Duration(c.Every))
		for _, every := range list {
			c.Name, c.Every = stem+"-"+humanize.Duration(every), every
			same := func(other capture.Settings) bool { return reflect.DeepEqual(c, other) }
			if !slices.ContainsFunc(captures, same) {
				captures = append(captures, c)
			}
		}
	}
	return captures
}
