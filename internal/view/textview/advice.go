package textview

import (
	"io"
	"slices"
	"strconv"

	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// WriteAdvice draws advice. A terminal has the recommendation last, where the eye lands, and Markdown first.
func WriteAdvice(w io.Writer, format Format, advice *result.Advice) error {
	switch format {
	case JSON:
		return WriteJSON(w, advice)
	case CSV:
		return adviceSpreadsheet(advice).Write(w, format)
	}
	a := wording.Advice{Advice: advice}
	terms := func(points []wording.Point) (terms Terms) {
		for _, point := range points {
			terms = append(terms, Term(point))
		}
		return terms
	}
	choices := Table{Header: a.ChoiceHeader(), Right: []bool{false, false, true, true, true, true}}
	for _, c := range a.Choices {
		choices.Rows = append(choices.Rows, a.Cells(c))
	}
	body := Document{Paragraph(a.Basis()), Heading("Late commits"), Paragraph(a.Late()), terms(a.Settings())}
	if beyond := a.Beyond(); beyond != nil {
		body = append(body, Heading("What no lookback or delay mends"), terms(beyond))
	}
	body = append(body, Heading("The choices"), choices, Paragraph(a.Caveat()))
	title, verdict := Document{Heading("Advice for " + a.Scenario)}, Document{Lead(a.Headline()), Paragraph(a.Reason())}
	if format == Markdown {
		return slices.Concat(title, verdict, body).Write(w, format)
	}
	return slices.Concat(title, body, verdict).Write(w, format)
}

// adviceSpreadsheet has a row for each choice, and for each proof.
func adviceSpreadsheet(a *result.Advice) Table {
	columns := slices.Concat([]measure.Measure{measure.Captured}, measure.Losses.Measures(), measure.Replica.Measures(),
		[]measure.Measure{measure.Duplicates, measure.RowsScanned, measure.RowsDelivered, measure.LagMedian})
	t := Table{Header: append(
		[]string{"choice", "recommended", "meets_goal", "lookback_seconds", "delay_seconds", "unavailable"},
		csvHeader(columns)...)}
	add := func(c *result.Capture, meetsGoal string) {
		t.Rows = append(t.Rows, append([]string{
			c.Name, strconv.FormatBool(c.Name == a.Recommendation), meetsGoal,
			seconds(c.Settings.Lookback), seconds(c.Settings.Delay), c.Unavailable,
		}, csvCells(c, columns)...))
	}
	for _, c := range a.Choices {
		add(&c.Capture, strconv.FormatBool(c.MeetsGoal))
	}
	for _, proof := range a.Proofs {
		add(&proof, "")
	}
	return t
}
