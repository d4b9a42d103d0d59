package serve

import (
	"slices"
	"strings"
	"sync"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/scenarios"
)

// group is a heading of a menu, with its scenarios.
type group struct {
	Title   string
	Choices []choice
}

type choice struct {
	settings
	About string
}

var scenarioMenu, faultMenu = menuOf(scenarios.Topics), menuOf(faultTopics)

func menuOf(topics []scenarios.Topic) func() []group {
	return sync.OnceValue(func() (menu []group) {
		for _, topic := range topics {
			g := group{Title: topic.Title}
			for _, name := range topic.Names {
				s := builtin(name)
				g.Choices = append(g.Choices, choice{settingsOf(s), s.About})
			}
			menu = append(menu, g)
		}
		return menu
	})
}

func offers(topics []scenarios.Topic, name string) bool {
	return slices.ContainsFunc(topics, func(t scenarios.Topic) bool { return slices.Contains(t.Names, name) })
}

// builtin loads a scenario that a menu offers.
func builtin(name string) *scenario.Scenario {
	s, err := scenario.LoadBuiltin(name, scenario.Overrides{})
	if err != nil {
		panic(err)
	}
	return s
}

const defaultFault = "kill-undelivered"

// faultTopics are the scorecard's trials of faults, which the page puts a careless and a careful consumer through.
var faultTopics = func() (topics []scenarios.Topic) {
	for _, g := range scenarios.Scorecard {
		if strings.HasSuffix(g.Name, "-faults") {
			topics = append(topics, scenarios.Topic{Title: g.Title, Names: g.Trials})
		}
	}
	return topics
}()

// mistake is what the careless consumer does wrong, by its name in a scenario file.
type mistake struct {
	Name, About string
	// CaughtBy is a fault that shows it.
	CaughtBy string
}

var mistakes = []mistake{
	{string(change.ConfirmBeforeStore), "The careless consumer confirms a change before storing it.", defaultFault},
	{string(capture.ResumeAtEnd), "The careless consumer comes back at the end of the log.", "kill-idle"},
	{string(capture.DropWhenBlocked), "The careless consumer drops what it cannot pass on.", "block-idle"},
}

func mistakeNamed(name string) *mistake {
	if i := slices.IndexFunc(mistakes, func(m mistake) bool { return m.Name == name }); i >= 0 {
		return &mistakes[i]
	}
	return nil
}

// captures returns two consumers of the log that differ only in the mistake.
func (m *mistake) captures() []capture.Settings {
	careful := strategyNamed("wal").Settings
	careless := careful
	careless.Name, careful.Name = "careless", "careful"
	if m.Name == string(change.ConfirmBeforeStore) {
		careless.Confirm = change.ConfirmBeforeStore
	} else {
		careless.Mistake = capture.Mistake(m.Name)
	}
	return []capture.Settings{careless, careful}
}
