package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/scenarios"
)

// TrialMeanings says what each verdict of a trial means.
var TrialMeanings = map[result.Outcome]string{
	result.Pass:          "it kept its promise, and every fault struck",
	result.Fail:          "it broke its promise without a word",
	result.Refused:       "it stopped with an error, which after a lost slot is right",
	result.Unknown:       "no score: it hung, or a fault could not be aimed",
	result.NotApplicable: "it does not claim what the trial needs, or the server cannot stage it",
}

// NameAndVersion names a pipeline with its version.
func NameAndVersion(p *result.ScoredPipeline) string {
	return strings.TrimSpace(p.Name + " " + p.Version)
}

// Score sums up a pipeline's trials.
func Score(p *result.ScoredPipeline) string {
	applied := len(p.Trials) - p.Count(result.NotApplicable)
	if applied == 0 {
		return NameAndVersion(p) + " was not tried: no trial applied."
	}
	var accepted int
	for _, t := range p.Trials {
		if t.Accepted && t.Troubled() {
			accepted++
		}
	}
	counts := Phrases{fmt.Sprintf("passed %d of %s", p.Count(result.Pass), humanize.Plural(applied, "trial"))}
	counts.AddIf(p.Count(result.Fail) > 0, fmt.Sprintf("failed %d", p.Count(result.Fail)))
	counts.AddIf(p.Count(result.Refused) > 0, fmt.Sprintf("refused %d", p.Count(result.Refused)))
	counts.AddIf(p.Count(result.Unknown) > 0, fmt.Sprintf("has no score in %d", p.Count(result.Unknown)))
	text := fmt.Sprintf("%s %s, held to %s on PostgreSQL %s.",
		NameAndVersion(p), humanize.List(counts), p.Promises, p.Postgres)
	if accepted > 0 {
		text += fmt.Sprintf(" Accepted as known: %d.", accepted)
	}
	return text
}

// Finding is the trials in which a pipeline fared alike.
type Finding struct {
	Title  string
	Trials []*result.Trial
}

// Findings gathers the trials that count against a pipeline by their cause, the failures first and the accepted last.
func Findings(p *result.ScoredPipeline) []Finding {
	findings := gather(p, func(t *result.Trial) string {
		if !t.Troubled() {
			return ""
		}
		if t.Accepted {
			return fmt.Sprintf("%s, accepted (%s)", t.Verdict, t.Cause)
		}
		return fmt.Sprintf("%s (%s)", t.Verdict, t.Cause)
	})
	rank := func(f Finding) int {
		if f.Trials[0].Accepted {
			return len(result.TrialVerdicts)
		}
		return slices.Index(result.TrialVerdicts, f.Trials[0].Verdict)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(rank(a), rank(b)) })
	return findings
}

// ScoreNotes says why trials did not apply, and which accepted ones need no longer be.
func ScoreNotes(p *result.ScoredPipeline) (notes []string) {
	var mended []string
	for _, t := range p.Trials {
		if t.Accepted && !t.Troubled() && t.Verdict != result.NotApplicable {
			mended = append(mended, t.Name)
		}
	}
	if mended != nil {
		notes = append(notes, "Accepted, but no longer failing: "+strings.Join(mended, ", ")+".")
	}
	for _, f := range gather(p, func(t *result.Trial) string {
		if t.Verdict != result.NotApplicable {
			return ""
		}
		return t.Why
	}) {
		notes = append(notes, fmt.Sprintf("%s did not apply. %s", humanize.Plural(len(f.Trials), "trial"), f.Title))
	}
	return notes
}

// gather groups the trials by title, and leaves out those with none.
func gather(p *result.ScoredPipeline, titleOf func(*result.Trial) string) (findings []Finding) {
	for i := range p.Trials {
		t := &p.Trials[i]
		title := titleOf(t)
		if at := slices.IndexFunc(findings, func(f Finding) bool { return f.Title == title }); at >= 0 {
			findings[at].Trials = append(findings[at].Trials, t)
		} else if title != "" {
			findings = append(findings, Finding{title, []*result.Trial{t}})
		}
	}
	return findings
}

// Grid is a part of a scorecard. A cell is nil where there is no trial.
type Grid struct {
	Title   string
	Columns []string
	Rows    []GridRow
}

// GridRow is one line of a Grid. Heading is set where a group of trials begins.
type GridRow struct {
	Heading, Name string
	Cells         []Cell
}

// Cell is a pipeline's trial. Its Trial is nil if the pipeline was not put through it.
type Cell struct {
	Pipeline *result.ScoredPipeline
	*result.Trial
}

// TrialGrid has a row for each trial that is not in the grid of faults, and a column for each pipeline.
func TrialGrid(card *result.Scorecard) (grid Grid) {
	var trials []result.Trial
	for _, p := range card.Pipelines {
		grid.Columns = append(grid.Columns, p.Name)
		for _, t := range p.Trials {
			if t.Fault == "" && !slices.ContainsFunc(trials, func(u result.Trial) bool { return u.Name == t.Name }) {
				trials = append(trials, t)
			}
		}
	}
	order := scenarios.TrialNames()
	slices.SortStableFunc(trials, func(a, b result.Trial) int {
		return cmp.Compare(slices.Index(order, a.Name), slices.Index(order, b.Name))
	})
	for i, t := range trials {
		row := GridRow{Name: t.Name}
		if i == 0 || trials[i-1].Group != t.Group {
			row.Heading = t.Group
		}
		for p := range card.Pipelines {
			row.Cells = append(row.Cells, Cell{&card.Pipelines[p], card.Pipelines[p].Trial(t.Name)})
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

// FaultGrid has a column for each kind of fault, and a row for each moment. A trial's name is the two joined.
func FaultGrid(p *result.ScoredPipeline) Grid {
	grid := Grid{Title: "Faults: " + p.Name}
	var moments []string
	for _, t := range slices.Backward(p.Trials) { // so that those of snapshots, which lack a kind, decide no order
		if t.Fault != "" && !slices.Contains(grid.Columns, t.Fault) {
			grid.Columns = slices.Insert(grid.Columns, 0, t.Fault)
		}
		if t.Fault != "" && !slices.Contains(moments, t.Moment) {
			moments = slices.Insert(moments, 0, t.Moment)
		}
	}
	for _, moment := range moments {
		row := GridRow{Name: moment}
		for _, kind := range grid.Columns {
			row.Cells = append(row.Cells, Cell{p, p.Trial(kind + "-" + moment)})
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

// TrialStory tells all that is known of a trial, a line for each part.
func TrialStory(t *result.Trial) []string {
	lines := Phrases(slices.Concat([]string{t.About, t.Why}, t.Faults, []string{t.Story, t.Remedy}))
	lines.AddIf(t.Command != "", "Repeat it with: "+t.Command)
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
