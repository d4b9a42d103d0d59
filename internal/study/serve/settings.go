package serve

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
)

// settings are what the form holds. Those of a workload are zero for a written script.
type settings struct {
	Scenario         string
	Rows, Operations int
	Deletes, Burst   float64
	Every            intervals
	// Strategy names a column of the matrix, or is empty for the scenario's own captures.
	Strategy string
	// Mistake is the careless consumer's. Only the scenarios of the menu of faults have one.
	Mistake string
}

type intervals []time.Duration

func (list intervals) String() string {
	var texts []string
	for _, every := range list {
		texts = append(texts, humanize.Duration(every))
	}
	return strings.Join(texts, ",")
}

func (list intervals) sorted() intervals { return slices.Compact(slices.Sorted(slices.Values(list))) }

func settingsOf(s *scenario.Scenario) settings {
	own := settings{Scenario: s.Name}
	if offers(faultTopics, s.Name) {
		own.Mistake = mistakes[0].Name
		return own
	}
	if w := s.Workload; w != nil {
		own.Rows, own.Operations, own.Deletes, own.Burst = s.Rows, w.Operations, w.Deletes, w.Burst.Share
	}
	for _, c := range s.Captures {
		if c.Every > 0 {
			own.Every = append(own.Every, c.Every)
		}
	}
	own.Every = own.Every.sorted()
	return own
}

// keys names the settings that the scenario has, in the order of the form.
func (s settings) keys() []string {
	switch {
	case s.Mistake != "":
		return []string{"mistake"}
	case s.Operations == 0:
		return []string{"every", "strategy"}
	}
	return []string{"every", "strategy", "rows", "operations", "deletes", "burst"}
}

// text gives a setting in its canonical form.
func (s settings) text(key string) string {
	share := func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
	return map[string]string{
		"every": s.Every.String(), "strategy": s.Strategy, "mistake": s.Mistake,
		"rows": strconv.Itoa(s.Rows), "operations": strconv.Itoa(s.Operations),
		"deletes": share(s.Deletes), "burst": share(s.Burst),
	}[key]
}

// set reads one setting with the parsers of scenario files. An empty text changes nothing.
func (s *settings) set(key, text string) (err error) {
	switch {
	case text == "":
	case key == "rows":
		s.Rows, err = input.ParseCount(text, 1, script.MaxRows)
	case key == "operations":
		s.Operations, err = input.ParseCount(text, 1, script.MaxOperations)
	case key == "deletes":
		s.Deletes, err = input.ParseShare(text)
	case key == "burst":
		s.Burst, err = input.ParseShare(text)
	case key == "every":
		s.Every, err = parseIntervals(text)
	case key == "strategy" && strategyNamed(text) != nil:
		s.Strategy = text
	case key == "mistake" && mistakeNamed(text) != nil:
		s.Mistake = text
	default:
		err = notOnTheMenu(key, text)
	}
	return err
}

func notOnTheMenu(key, text string) error {
	return fmt.Errorf("no %s is named %s\nTry: one from the menu", key, input.Quote(text))
}

func parseIntervals(text string) (intervals, error) {
	parsed, err := input.ParseIntervals(text)
	switch list := intervals(parsed).sorted(); {
	case err != nil:
		return nil, err
	case len(list) == 0:
		return nil, errors.New("that names no interval\nTry: 30s, 5m, 1h")
	case list[0] < time.Millisecond:
		return nil, fmt.Errorf("%q is below the least interval, 1ms", humanize.Duration(list[0]))
	case len(list) > scenario.MaxCaptures:
		return nil, fmt.Errorf("that is %s intervals, and the page takes %d", humanize.Count(len(list)), maxIntervals)
	default:
		return list, nil
	}
}
