package serve

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/wording"
	"github.com/cdclab/cdclab/scenarios"
)

const defaultScenario = "reference-day"

// request is a run that the page may ask for: a built-in scenario, with some of its settings changed.
type request struct {
	settings
	// Typed is what the address holds, right or wrong. Ignored quotes those of its keys that mean nothing here.
	Typed   url.Values
	Ignored []string
	// Problems is empty if the request can be run.
	Problems problems

	// original holds the built-in scenario's own settings.
	original settings
	scenario *scenario.Scenario
	// needsFile says that the command line has no flags for the changes.
	needsFile bool
	// runID tells one run on the real clock from another, as their counts differ.
	runID string
}

// problems says, by a setting's key, what is wrong with it.
type problems map[string]string

// parse reads a URL's query. A bad setting costs none of the others.
func parse(rawQuery string) *request {
	r := &request{Typed: splitQuery(rawQuery), Problems: problems{}}
	note := func(key string, err error) {
		if len(r.Typed[key]) > 1 {
			r.Problems[key] = "The address gives this setting more than once."
		} else if err != nil {
			r.Problems[key] = wording.Capital(err.Error())
		}
	}
	name := cmp.Or(r.Typed.Get("scenario"), defaultScenario)
	var unknown error
	if !offers(scenarios.Topics, name) && !offers(faultTopics, name) {
		name, unknown = defaultScenario, notOnTheMenu("scenario", name)
		if r.Typed.Has("mistake") {
			name = defaultFault
		}
	}
	note("scenario", unknown)
	base := builtin(name)
	r.settings, r.original, r.runID = settingsOf(base), settingsOf(base), r.Typed.Get("run")
	for _, key := range slices.Sorted(maps.Keys(r.Typed)) {
		if slices.Contains(r.original.keys(), key) {
			note(key, r.set(key, r.Typed.Get(key)))
		} else if key != "scenario" && key != "run" {
			r.Ignored = append(r.Ignored, input.Quote(key))
		}
	}
	if len(r.Problems) == 0 {
		r.load(base)
	}
	return r
}

// splitQuery is url.ParseQuery for an address that was typed, such as deletes=1% or every=1m;5m. It leaves out
// empty values.
func splitQuery(rawQuery string) url.Values {
	read := func(text string) string {
		if unescaped, err := url.QueryUnescape(text); err == nil {
			text = unescaped
		}
		if strings.ContainsAny(text, "@=") || strings.Contains(text, "://") {
			return "(a connection string)" // pasted by mistake, and its password must not come back in a message
		}
		return strings.TrimSpace(text)
	}
	values := url.Values{}
	for pair := range strings.SplitSeq(rawQuery, "&") {
		if key, value, _ := strings.Cut(pair, "="); read(value) != "" {
			values.Add(read(key), read(value))
		}
	}
	return values
}

// changes formats the key and the value of each setting that differs from the original.
func (r *request) changes(format string) (parts []string) {
	for _, key := range r.keys() {
		if text := r.text(key); text != r.original.text(key) {
			parts = append(parts, fmt.Sprintf(format, key, text))
		}
	}
	return parts
}

// address is the page's URL for the run. No setting needs escaping: each is in canonical form.
func (r *request) address() string {
	parts := r.changes("%s=%s")
	if r.Scenario != defaultScenario {
		parts = slices.Insert(parts, 0, "scenario="+r.Scenario)
	}
	if r.scenario.Live && r.runID != "" {
		parts = append(parts, "run="+url.QueryEscape(r.runID))
	}
	return strings.TrimSuffix("/?"+strings.Join(parts, "&"), "?")
}

// command repeats the run.
func (r *request) command() string {
	if r.needsFile {
		return "lab run " + scenario.ScenarioFile + "  # from Download the scenario"
	}
	return strings.Join(append([]string{"lab run", r.Scenario}, r.changes("--%s %s")...), " ")
}
