package workshop

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// Outcome is how an attempt fared.
type Outcome struct {
	Rules []Rule
	// Note says why an answer could not be held to the rules.
	Note string
	// WorstCase describes the one that the answer failed, having passed the ordinary run.
	WorstCase string
	// Rows are the first that a Count returned, if they were not one number.
	Rows *textview.Table
	// Scorecard takes the place of a Consumer's rules.
	Scorecard *result.Scorecard
	// Losses counts the lost changes by fate, and Story says how one was lost.
	// Both are empty unless a loss made the answer miss a goal.
	Losses textview.Terms
	Story  string
}

// Passed reports whether every rule holds.
func (o *Outcome) Passed() bool {
	green := o.Scorecard == nil || o.Scorecard.Outcome() == result.Pass
	return green && o.Note == "" && !slices.ContainsFunc(o.Rules, func(r Rule) bool { return !r.Holds })
}

func (o *Outcome) blocks(e *Exercise) textview.Document {
	verdict := ": not yet"
	if o.Passed() {
		verdict = ": passed"
	}
	blocks := textview.Document{e.heading(verdict), textview.Paragraph(o.Note)}
	if o.Rows != nil {
		blocks = append(blocks, *o.Rows)
	}
	if o.Scorecard != nil {
		blocks = append(blocks, textview.Scorecard(textview.Terminal, o.Scorecard)...)
	}
	if len(o.Rules) > 0 {
		blocks = append(blocks, o.table(e.Kind))
	}
	if o.WorstCase != "" {
		const lead = "Your answer passes the ordinary run, but not this worst case. "
		blocks = append(blocks, textview.Paragraph(lead+o.WorstCase))
	}
	if missed := o.missedCosts(); len(missed) > 0 {
		blocks = append(blocks, missed)
	}
	if o.Story != "" {
		blocks = append(blocks, textview.Paragraph("The lost changes, by cause:"), o.Losses,
			textview.Paragraph("One of them: "+o.Story))
	}
	return blocks
}

func (o *Outcome) missedCosts() (terms textview.Terms) {
	for _, rule := range o.Rules {
		if meaning, ok := costs[rule.Measure]; ok && !rule.Holds {
			terms = append(terms, textview.Term{Name: rule.label(), Meaning: meaning})
		}
	}
	return terms
}

func (o *Outcome) table(kind Kind) textview.Table {
	table := textview.Table{Header: []string{"", "", "wanted", "seen", ""}, Right: []bool{false, false, true, true}}
	missed := "MISSED"
	switch kind {
	case Prediction:
		table.Header[2], table.Header[3], missed = "you said", "measured", "WRONG"
	case Count:
		table.Header[2], table.Header[3], missed = "committed", "your query", "WRONG"
	}
	for _, rule := range o.Rules {
		part, verdict := "budget", missed
		if rule.WorstCase != "" {
			part = "worst case: " + rule.WorstCase
		} else if rule.Goal {
			part = "goal"
		}
		if rule.Holds {
			verdict = "ok"
		}
		table.Rows = append(table.Rows, []string{part, rule.label(), rule.Wanted, rule.Seen, verdict})
	}
	table.Paint = func(row, column int, cell string) string {
		switch {
		case column < len(table.Header)-1:
			return cell
		case o.Rules[row].Holds:
			return lipgloss.NewStyle().Foreground(lipgloss.Green).Render(cell)
		}
		return lipgloss.NewStyle().Foreground(lipgloss.Red).Render(cell)
	}
	return table
}

func (e *Exercise) heading(suffix string) textview.Heading {
	return textview.Heading(fmt.Sprintf("%d. %s%s", e.Number, e.Title, suffix))
}

// Rule is a goal or a part of the budget, with the value seen.
type Rule struct {
	Measure      measure.Measure
	Goal         bool
	Wanted, Seen string
	Holds        bool
	// WorstCase names the run, unless it is the ordinary one.
	WorstCase string
}

// labels are the learners' words for the measures whose names are not plain.
var labels = map[measure.Measure]string{
	measure.Lost:          "changes lost",
	measure.Missing:       "missing rows",
	measure.Stale:         "stale rows",
	measure.Ghost:         "ghost rows",
	measure.RowsScanned:   "rows scanned",
	measure.RowsDelivered: "rows delivered",
	measure.RowsKept:      "rows held at once",
	measure.LagWorst:      "worst lag",
}

func (r Rule) label() string {
	return cmp.Or(labels[r.Measure], r.Measure.Heading(), string(r.Measure))
}

// costs say what drives each measure that a lost change does not explain.
var costs = map[measure.Measure]string{
	measure.Queries:       "one for each poll, page or batch, even an empty one",
	measure.RowsScanned:   "the rows that PostgreSQL read, added up over every poll",
	measure.RowsDelivered: "the rows passed on, added up over every poll, changed or not",
	measure.Duplicates:    "states that arrived again, or that the replica began with",
	measure.LagWorst:      "the longest that a change waited, from its commit to its delivery",
	measure.RowsKept:      "the change table at its largest: all that came within the retention",
}

// ruleOf describes an expectation, which in an exercise is an exact figure or an upper limit.
func ruleOf(e scenario.Expectation, capture *result.Capture, goal, holds bool) Rule {
	format := humanize.Count[int64]
	if e.Measure == measure.LagWorst {
		// Rounding up keeps a lag that is just too long from looking equal to its limit.
		format = func(n int64) string {
			return humanize.Duration((time.Duration(n) + time.Second - 1).Truncate(time.Second))
		}
	}
	rule := Rule{Measure: e.Measure, Goal: goal, Wanted: format(e.Bound.Max), Seen: "nothing arrived", Holds: holds}
	if e.Bound.Min != e.Bound.Max {
		rule.Wanted = "at most " + rule.Wanted
	}
	if n, measured := capture.Value(e.Measure); measured {
		rule.Seen = format(n)
	}
	return rule
}

// fate reports whether a lost change can break the rule, and with what fate. Captured stands for any.
func (r Rule) fate() (fate change.Fate, aboutLoss bool) {
	switch r.Measure {
	case measure.Ghost:
		return change.Deleted, true
	case measure.Lost, measure.Missing, measure.Stale:
		return change.Captured, true
	}
	err := fate.UnmarshalText([]byte(r.Measure))
	return fate, err == nil
}

// losses counts the capture's by fate, and says what each fate means.
func losses(r *result.Result) (terms textview.Terms) {
	for _, fate := range wording.Fates(r) {
		name := humanize.Count(r.Captures[0].Lost[fate]) + " " + fate.String()
		terms = append(terms, textview.Term{Name: name, Meaning: fate.Meaning()})
	}
	return terms
}
