package result

import (
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/tally"
)

// AdviceFormat is the version of the advice's JSON.
const AdviceFormat = 1

// The names of the choices.
const (
	PlainChoice    = "plain"
	LookbackChoice = "lookback"
	DelayChoice    = "delay"
	XminChoice     = "xmin"
	DiffChoice     = "diff"
	TriggerChoice  = "trigger"
	LogChoice      = "wal"
)

// ShorterProof begins the name of a proof with too short a setting.
const ShorterProof = "shorter-"

// Advice is what a workload needs of a poller, and how each way to capture it fared.
type Advice struct {
	Format   int              `json:"format"`
	Scenario string           `json:"scenario"`
	Postgres string           `json:"postgres"`
	Command  string           `json:"command,omitempty"`
	Goal     pipeline.Promise `json:"goal"`
	Every    change.Seconds   `json:"every_seconds"`
	// Recommendation names one of Choices, or is empty if none met the goal.
	Recommendation string `json:"recommendation"`

	// Lookback and Delay are the least that lose no late commit, wherever the polls fall. The proposed ones
	// have a margin. Each is nil if none is enough.
	Lookback         *change.Seconds `json:"lookback_seconds"`
	Delay            *change.Seconds `json:"delay_seconds"`
	ProposedLookback *change.Seconds `json:"proposed_lookback_seconds"`
	ProposedDelay    *change.Seconds `json:"proposed_delay_seconds"`
	// LateCommits counts the changes that a plain poller could pass over. LatestCommit is the most that any
	// commit trails its stamp.
	LateCommits  int64          `json:"late_commits"`
	LatestCommit change.Seconds `json:"latest_commit_seconds"`
	// OpenAtStart counts the writes that seem unstamped only because their transactions began before the recording.
	OpenAtStart int64      `json:"open_at_start"`
	Unmendable  Unmendable `json:"unmendable"`

	Workload Workload     `json:"workload"`
	Truth    tally.Totals `json:"truth"`
	Choices  []Choice     `json:"choices"`
	// Proofs are pairs: a poller with a least setting, and one with a microsecond less.
	Proofs []Capture `json:"proofs"`
}

// Unmendable counts the changes that no lookback or delay can be sure to bring.
type Unmendable struct {
	// Deletes includes truncates.
	Deletes    int64 `json:"deletes"`
	KeyChanges int64 `json:"key_changes"`
	Unstamped  int64 `json:"unstamped"`
	// Overwritten is by the plain poller's replay.
	Overwritten int64 `json:"overwritten"`
}

// Choice is one way to capture the workload. One that was not replayed is Unavailable, and meets no goal.
type Choice struct {
	Capture
	MeetsGoal bool `json:"meets_goal"`
}

// Best returns the first of these choices that meets the goal, or nothing.
func (a *Advice) Best(names ...string) string {
	for _, name := range names {
		if slices.ContainsFunc(a.Choices, func(c Choice) bool { return c.Name == name && c.MeetsGoal }) {
			return name
		}
	}
	return ""
}

// WithoutLog returns the best choice for a table whose stamps will not do, and whose log can't be read.
func (a *Advice) WithoutLog() string { return a.Best(XminChoice, DiffChoice, TriggerChoice) }

// LostLate counts the changes that a poller lost because its cursor had reached their stamps.
func (c *Capture) LostLate() int64 { return c.Lost[change.BehindCursor] + c.Lost[change.Tie] }
