package wording

import (
	"fmt"
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
)

// Advice puts advice into words, for a reader who runs no pipeline.
type Advice struct{ *result.Advice }

// Point is a figure or a setting, with what it means.
type Point struct{ Name, Meaning string }

// choiceWords has each choice's label, the act of taking it, and what that costs beyond the measured figures.
var choiceWords = map[string]struct{ label, act, cost string }{
	result.PlainChoice:    {"plain polling", "poll", "an index on the timestamp"},
	result.LookbackChoice: {"lookback", "poll with a lookback of", "some rows arrive twice"},
	result.DelayChoice:    {"delay", "poll with a delay of", "the copy is that much older"},
	result.XminChoice:     {"poll by xmin", "poll by xmin", "a full scan at each poll"},
	result.DiffChoice:     {"full comparison", "compare the whole table at each poll", "all rows sent at each poll"},
	result.TriggerChoice:  {"trigger", "capture changes with a trigger", "a second write for every write"},
	result.LogChoice:      {"log-based CDC", "read the database's log (log-based CDC)", "a replication slot to watch"},
}

func (a Advice) withLength(choice, text string) string {
	switch choice {
	case result.LookbackChoice:
		return text + " " + humanize.Duration(*a.ProposedLookback)
	case result.DelayChoice:
		return text + " " + humanize.Duration(*a.ProposedDelay)
	}
	return text
}

func (a Advice) act(choice string) string { return a.withLength(choice, choiceWords[choice].act) }

// Headline is the recommendation.
func (a Advice) Headline() string {
	goal := "For a right copy"
	if a.Goal == pipeline.EveryChange {
		goal = "To get every change"
	}
	if a.Recommendation == "" {
		return goal + ", none of the choices that could be replayed is enough."
	}
	return goal + ", " + a.act(a.Recommendation) + "."
}

// Reason says why nothing simpler will do.
func (a Advice) Reason() string {
	switch a.Recommendation {
	case result.LookbackChoice:
		return "Every write here leaves a row with a new timestamp, so polling is enough. Have each poll read " +
			"again the last " + humanize.Duration(*a.ProposedLookback) + " below its cursor, and load by upsert. " +
			"If it reads in pages, page by timestamp and key."
	case result.DelayChoice:
		return "Every write here leaves a row with a new timestamp, so polling is enough, but no practical lookback is."
	}
	var missed Phrases
	missed.AddCount(a.Unmendable.Deletes, "delete")
	missed.AddCount(a.Unmendable.KeyChanges, "changed key")
	missed.AddCount(a.Unmendable.Unstamped, "unstamped write")
	missed.AddIf(a.Goal == pipeline.EveryChange && a.Truth.Inserts+a.Unmendable.Deletes < a.Truth.Changes,
		"any state that is replaced between two polls")
	text := "No practical lookback or delay covers the late commits here."
	if len(missed) > 0 {
		text = "However it is set, polling by timestamp can miss " + humanize.List(missed) + "."
	}
	if other := a.WithoutLog(); other != "" && other != a.Recommendation {
		text += " If the log can't be read, " + a.act(other) + "."
	}
	replayed := func(c result.Choice) bool { return c.Name == result.LookbackChoice && c.Score != nil }
	if a.LateCommits > 0 && slices.ContainsFunc(a.Choices, replayed) {
		text += " Meanwhile, " + a.act(result.LookbackChoice) + ", which stops the loss of late commits."
	}
	return text
}

// Basis says what was replayed.
func (a Advice) Basis() string {
	text := Workload(&result.Result{Workload: a.Workload, Truth: a.Truth}) +
		" They were replayed on PostgreSQL " + a.Postgres + ", with a poll every " + humanize.Duration(a.Every) + "."
	if a.OpenAtStart > 0 {
		text += " For " + humanize.Plural(a.OpenAtStart, "write") + " stamped just before the recording began, " +
			"the transaction is taken to have been open already."
	}
	return text
}

// Late says how many changes are at risk.
func (a Advice) Late() string {
	if a.LateCommits == 0 {
		return "No change committed behind a newer timestamp. One can whenever two transactions overlap, " +
			"so keep a margin."
	}
	return fmt.Sprintf("%s of %s became visible only after one with a later or equal timestamp. A plain poller "+
		"loses such a change, with no error, if it polls between the two. "+
		"No commit trailed its timestamp by more than about %s.",
		humanize.Count(a.LateCommits), humanize.Plural(a.Truth.Changes, "change"), humanize.About(a.LatestCommit))
}

// Settings gives the lookback and the delay, each with its proof.
func (a Advice) Settings() []Point {
	point := func(name string, least, proposed *change.Seconds, none string) Point {
		if least == nil {
			return Point{"No " + name, "is enough: " + none}
		}
		text := "The least is " + humanize.Duration(*least)
		shorter := func(c result.Capture) bool { return c.Name == result.ShorterProof+name }
		if i := slices.IndexFunc(a.Proofs, shorter); i >= 0 {
			text += ": replayed with polls at the worst moments, it lost no late commit, and a microsecond less lost " +
				humanize.Count(a.Proofs[i].LostLate())
		}
		return Point{Capital(name) + " " + humanize.Duration(*proposed), text + ". The rest is margin."}
	}
	return []Point{
		point(result.LookbackChoice, a.Lookback, a.ProposedLookback, "a timestamp is over five years behind another."),
		point(result.DelayChoice, a.Delay, a.ProposedDelay, "a write is stamped years ago, or before the start."),
	}
}

// Beyond lists what no lookback or delay mends, and what would.
func (a Advice) Beyond() (points []Point) {
	add := func(n int64, noun, meaning string) {
		if n > 0 {
			points = append(points, Point{humanize.Plural(n, noun), meaning})
		}
	}
	add(a.Unmendable.Deletes, "delete", "A removed row stays in the copy. Marking rows as deleted would mend that.")
	add(a.Unmendable.KeyChanges, "changed key", "The row stays in the copy under its old key too.")
	add(a.Unmendable.Unstamped, "unstamped write",
		"The timestamp was left alone or NULL, so no poll finds the change. A trigger that sets it would mend that.")
	add(a.Unmendable.Overwritten, "overwritten state",
		"The row changed again before a poll. That leaves the copy right, and its history incomplete.")
	return points
}

// ChoiceHeader names the cells of Cells.
func (Advice) ChoiceHeader() []string {
	return []string{"choice", "enough", "missed", "wrong rows", "rows read", "lag", "it costs"}
}

// Cells gives a choice's row of the table.
func (a Advice) Cells(c result.Choice) []string {
	words := choiceWords[c.Name]
	label, enough := a.withLength(c.Name, words.label), "no"
	if c.Score == nil {
		return []string{label, "-", "", "", "", "", "not replayed: " + c.Unavailable}
	} else if c.MeetsGoal {
		enough = "yes"
	}
	if s := c.Settings; s.Lookback > 0 && s.Lookback >= s.Every {
		words.cost = fmt.Sprintf("each row arrives about %d times", 1+s.Lookback/s.Every)
	}
	return []string{
		label, enough, humanize.Count(c.TotalLost()), humanize.Count(c.Replica.Wrong()),
		humanize.Count(max(c.Cost.RowsScanned, c.Delivered)), c.Humanize(measure.LagMedian), words.cost,
	}
}

// Caveat says how far the table can be trusted.
func (Advice) Caveat() string {
	return "A choice is enough if it meets the goal wherever its polls fall, and not by luck. A missed change " +
		"leaves no wrong row if a later one arrives. Lag is the median time from commit to delivery. A recording " +
		"has only the rows that were written, so a full scan of the real table costs more. The advice holds for " +
		"these writes: record the busiest hour and the nightly jobs too."
}
