package textview

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// verdictLook is how a verdict is drawn. The words differ, so that colour only repeats what they say.
var verdictLook = map[result.Outcome]struct {
	word, emoji string
	style       lipgloss.Style
}{
	result.Pass:          {"pass", "✅", good},
	result.Fail:          {"FAIL", "❌", bad},
	result.Refused:       {"refused", "🛑", lipgloss.NewStyle().Foreground(lipgloss.Cyan)},
	result.Unknown:       {"unknown", "❓", lipgloss.NewStyle().Foreground(lipgloss.Yellow)},
	result.NotApplicable: {"-", "➖", faint},
}

const acceptedMark = "*"

// WriteScorecard draws the grids of verdicts, then each failure with the command that repeats it, then the totals.
func WriteScorecard(w io.Writer, format Format, card *result.Scorecard) error {
	switch format {
	case JSON:
		return WriteJSON(w, &struct {
			Verdict result.Outcome `json:"verdict"`
			*result.Scorecard
		}{card.Outcome(), card})
	case CSV:
		return scorecardSheet(card).Write(w, format)
	case JUnit:
		return writeJUnit(w, card)
	}
	return Scorecard(format, card).Write(w, format)
}

// Scorecard is what WriteScorecard draws for a terminal or in Markdown.
func Scorecard(format Format, card *result.Scorecard) Document {
	var grids, findings, totals Document
	grids = verdictTables(wording.TrialGrid(card), format)
	for i := range card.Pipelines {
		p := &card.Pipelines[i]
		grids = append(grids, verdictTables(wording.FaultGrid(p), format)...)
		for _, f := range wording.Findings(p) {
			title := fmt.Sprintf("%s, %s: %s", p.Name, humanize.Plural(len(f.Trials), "trial"), f.Title)
			findings = append(findings, Heading(title), failures(f.Trials))
		}
		totals = append(totals, Lead(wording.Score(p)), Paragraph(strings.Join(wording.ScoreNotes(p), " ")))
	}
	details := slices.Concat(grids, Document{verdictLegend(card, format)}, findings)
	switch {
	case format != Markdown: // a terminal is read from its end, and a page from its top
		return slices.Concat(details, totals)
	case len(card.Pipelines) == 1:
		return slices.Concat(totals, details)
	}
	return slices.Concat(Document{overview(card)}, details, Document{Heading("Totals")}, totals)
}

// overview has a line for each pipeline.
func overview(card *result.Scorecard) Table {
	verdicts := []result.Outcome{result.Pass, result.Fail, result.Refused, result.Unknown}
	t := Table{
		Header: slices.Concat([]string{"pipeline", "version", "held to"}, input.Strings(verdicts), []string{"causes"}),
		Right:  []bool{false, false, false, true, true, true, true},
	}
	for _, p := range card.Pipelines {
		row := []string{p.Name, p.Version, p.Promises}
		for _, verdict := range verdicts {
			row = append(row, strconv.Itoa(p.Count(verdict)))
		}
		var causes []string
		for _, trial := range p.Trials {
			if trial.Verdict == result.Fail {
				causes = append(causes, strings.Split(trial.Cause, ", ")...)
			}
		}
		slices.Sort(causes)
		t.Rows = append(t.Rows, append(row, strings.Join(slices.Compact(causes), ", ")))
	}
	return t
}

func verdictMark(t *result.Trial, format Format) (mark string) {
	if t == nil {
		return ""
	}
	if mark = verdictLook[t.Verdict].word; format == Markdown {
		mark = verdictLook[t.Verdict].emoji
	}
	if t.Accepted && t.Troubled() {
		mark += acceptedMark
	}
	return mark
}

// verdictTables draws a grid, for a terminal in as many parts as its width needs.
func verdictTables(grid wording.Grid, format Format) (tables Document) {
	if grid.Rows == nil {
		return nil
	} else if grid.Title != "" { // the grid of faults fits
		return Document{Heading(grid.Title), verdictTable(grid, 0, len(grid.Columns), format)}
	}
	const longestName, longestMark = 30, len("refused*")
	first, used := 0, longestName
	for i, name := range grid.Columns {
		needs := 2 + max(width(name), longestMark)
		if used += needs; used > textWidth && i > first && format != Markdown {
			tables = append(tables, verdictTable(grid, first, i, format))
			first, used = i, longestName+needs
		}
	}
	return append(tables, verdictTable(grid, first, len(grid.Columns), format))
}

func verdictTable(grid wording.Grid, from, to int, format Format) Table {
	t, indent := Table{Header: append([]string{""}, grid.Columns[from:to]...), Tight: grid.Title != ""}, ""
	var cells [][]wording.Cell
	for _, row := range grid.Rows {
		if row.Heading != "" {
			t.Rows, cells = append(t.Rows, []string{row.Heading}), append(cells, nil)
			indent = "  "
		}
		line := []string{indent + row.Name}
		for _, cell := range row.Cells[from:to] {
			line = append(line, verdictMark(cell.Trial, format))
		}
		t.Rows, cells = append(t.Rows, line), append(cells, row.Cells[from:to])
	}
	t.Paint = func(row, column int, text string) string {
		switch {
		case text != "" && cells[row] == nil:
			return bold.Render(text)
		case text != "" && column > 0:
			return verdictLook[cells[row][column-1].Verdict].style.Render(text)
		}
		return text
	}
	return t
}

// openSuffix ends the name of a trial that has a transaction open across its fault.
const openSuffix = "-open"

// verdictLegend explains the marks that are in use.
func verdictLegend(card *result.Scorecard, format Format) (terms Terms) {
	var trials []result.Trial
	for _, p := range card.Pipelines {
		trials = append(trials, p.Trials...)
	}
	explain := func(mark, meaning string, used func(result.Trial) bool) {
		if slices.ContainsFunc(trials, used) {
			terms = append(terms, Term{Name: mark, Meaning: meaning})
		}
	}
	for _, verdict := range result.TrialVerdicts {
		explain(verdictMark(&result.Trial{Verdict: verdict}, format), wording.TrialMeanings[verdict],
			func(t result.Trial) bool { return t.Verdict == verdict })
	}
	explain(acceptedMark, "accepted as known", func(t result.Trial) bool { return t.Accepted && t.Troubled() })
	explain(openSuffix, "the same fault, while an older transaction is open",
		func(t result.Trial) bool { return strings.HasSuffix(t.Moment, openSuffix) })
	return terms
}

// failures lists like failures, each with a command that is never wrapped, so that it can be pasted.
type failures []*result.Trial

func (trials failures) text(format Format) string {
	var blocks []string
	if first := trials[0]; first.Verdict == result.Fail && first.Story != "" {
		blocks = append(blocks, Paragraph("In "+first.Name+": "+first.Story+" "+first.Remedy).text(format), "")
	}
	for _, t := range trials {
		command := humanize.Text(t.Command)
		if format == Markdown {
			blocks = append(blocks, Terms{{Name: t.Name, Meaning: t.Why}}.text(format), "", "      "+command, "")
		} else {
			blocks = append(blocks, wrap(t.Name+": "+t.Why, textWidth))
			if command != "" {
				blocks = append(blocks, "    "+faint.Render(command))
			}
		}
	}
	return strings.TrimSpace(strings.Join(blocks, "\n"))
}

func scorecardSheet(card *result.Scorecard) Table {
	sheet := Table{Header: []string{
		"pipeline", "version", "group", "trial", "verdict", "accepted", "lost", "wrong_rows", "cause", "why", "run",
		"command",
	}}
	for _, p := range card.Pipelines {
		for _, t := range p.Trials {
			sheet.Rows = append(sheet.Rows, []string{
				p.Name, p.Version, t.Group, t.Name, string(t.Verdict), strconv.FormatBool(t.Accepted),
				strconv.FormatInt(t.Lost, 10), strconv.FormatInt(t.WrongRows, 10), t.Cause, t.Why, t.Run, t.Command,
			})
		}
	}
	return sheet
}
