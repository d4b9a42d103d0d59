package result

import (
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// MatrixFormat is the version of a Matrix's JSON.
const MatrixFormat = 1

// Matrix says how each strategy fared in each hazard, and what it costs.
type Matrix struct {
	Format     int        `json:"format"`
	Postgres   string     `json:"postgres"`
	Strategies []Strategy `json:"strategies"`
	Hazards    []Hazard   `json:"hazards"`
	// Workload is what the strategies' costs were measured on.
	Workload CostWorkload `json:"cost_workload"`
	// Every is the interval of every strategy.
	Every time.Duration `json:"-"`
}

// Strategy is a column of the matrix.
type Strategy struct {
	// Name is also that of its capture in each run.
	Name string `json:"name"`
	How  string `json:"how"`
	// ModelledOn names real tools that work this way. Pipelines are the built-in ones among them.
	ModelledOn string   `json:"modelled_on"`
	Pipelines  []string `json:"pipelines,omitempty"`
	// ToolDefaults says where those tools, as they come, would not earn the strategy's cells.
	ToolDefaults string `json:"tool_defaults,omitempty"`
	// SoftDeletes says that it changes the application, and so needs a run of its own.
	SoftDeletes bool `json:"soft_deletes,omitempty"`
	// Cost is measured on Matrix.Workload.
	Cost Cell `json:"cost"`
	// Settings are those of its capture, before a hazard adds outages and the like.
	Settings capture.Settings `json:"-"`
}

// Hazard is a row of the matrix: a built-in scenario that shows one way to lose a change.
type Hazard struct {
	Name    string `json:"name"`
	About   string `json:"about"`
	Changes int64  `json:"changes"`
	// Cells run parallel to Matrix.Strategies.
	Cells []Cell `json:"cells"`
}

// CostWorkload is an hour of evenly spread writes.
type CostWorkload struct {
	Workload
	Changes int64 `json:"changes"`
}

// Cell is one strategy's result in one run.
type Cell struct {
	Grade Grade `json:"grade"`
	Capture
}

// Grade is how a strategy fared.
type Grade string

// The grades. A strategy that the server does not allow is Ungraded.
const (
	EveryChange Grade = "every_change"
	FinalState  Grade = "final_state"
	WrongCopy   Grade = "wrong_copy"
	Ungraded    Grade = "unavailable"
)

// Grades lists those of a strategy that ran, best first.
var Grades = []Grade{EveryChange, FinalState, WrongCopy}

// Meaning says the grade in words.
func (g Grade) Meaning() string {
	return map[Grade]string{
		EveryChange: "every change", FinalState: "only the final state is right",
		WrongCopy: "the copy is wrong", Ungraded: "unavailable",
	}[g]
}

// NewCell grades a capture.
func NewCell(c Capture) Cell {
	c.LostByPeriod = nil
	switch {
	case c.Score == nil:
		return Cell{Ungraded, c}
	case !c.Replica.Right():
		return Cell{WrongCopy, c}
	case c.TotalLost()+c.Phantoms > 0:
		return Cell{FinalState, c}
	}
	return Cell{EveryChange, c}
}

// Repeats reports whether the strategy delivered a state more than once.
func (c *Cell) Repeats() bool { return c.Score != nil && c.Duplicates > 0 }

// ToolsRun says which of the strategies' tools have been run, and leads to their ToolDefaults.
func (m *Matrix) ToolsRun() string {
	var names []string
	for _, s := range m.Strategies {
		names = append(names, s.Pipelines...)
	}
	return "The lab has run " + humanize.List(names) + " themselves, and lab scorecard NAME does so again. " +
		"The rest are read from their docs or source. As they come, some tools differ from their column:"
}

// StrategyTotal is a strategy's score over all the hazards.
type StrategyTotal struct {
	// Unavailable is why it could not run in one of them. It then has no score, not a low one.
	Unavailable string
	// Whole and Right count the hazards in which it got every change, and a right copy.
	Whole, Right int
}

// Totals runs parallel to Strategies.
func (m *Matrix) Totals() []StrategyTotal {
	totals := make([]StrategyTotal, len(m.Strategies))
	for _, hazard := range m.Hazards {
		for i, cell := range hazard.Cells {
			switch total := &totals[i]; cell.Grade {
			case EveryChange:
				total.Whole++
				total.Right++
			case FinalState:
				total.Right++
			case Ungraded:
				total.Unavailable = cell.Unavailable
			case WrongCopy:
			}
		}
	}
	return totals
}
