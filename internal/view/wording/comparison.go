package wording

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
)

// Comparison puts into words what lab compare found.
type Comparison struct {
	*compare.Result
	// Limit is the most wrong rows to list, or 0 for all.
	Limit int
}

// Headline is the verdict.
func (c Comparison) Headline() string {
	switch {
	case c.Verdict == compare.Unknown:
		return "No verdict: the copy has not caught up."
	case c.Verdict == compare.Fail:
		return "The copy has " + humanize.Plural(c.Wrong(), "wrong row") + "."
	case c.Unconfirmed > 0 || len(c.Unchecked) > 0:
		return "No wrong row was found, but not all could be checked."
	}
	return "The copy matches its source."
}

// Notes say what was compared, and what could not be seen.
func (c Comparison) Notes() (notes Phrases) {
	where := ""
	if c.Where != "" {
		where = " where " + c.Where
	}
	notes = append(notes, fmt.Sprintf("Compared %s of %s%s with %s, by %s, in %s.", humanize.Plural(c.Rows, "row"),
		c.Source, where, c.Copy, humanize.List(c.Key), humanize.Plural(len(c.Columns), "column")))
	notes.AddIf(c.Waited > 0, "Rows that differed were watched for "+humanize.About(c.Waited)+".")
	notes.AddIf(c.Behind > 0, "By its stamps, the copy is "+humanize.About(c.Behind)+" behind.")
	notes.AddIf(c.Verdict == compare.Unknown, "The pipeline may be slow or have stopped, so any of these rows may be "+
		"late or wrong. To tell, give --wait the longest that a change takes, such as a poller's interval.")
	notes.AddIf(c.Verdict != compare.Unknown && c.Unconfirmed > 0, "Of the late rows, "+humanize.Count(c.Unconfirmed)+
		" could not be confirmed: they were still on their way, or changed too fast to be seen equal.")
	for _, column := range slices.Sorted(maps.Keys(c.Unchecked)) {
		notes = append(notes, fmt.Sprintf("Some values of %s are unchecked: %s.", column, doubts[c.Unchecked[column]]))
	}
	return notes
}

// Listing is a table with a title. Its first Figures columns after the first are numbers.
type Listing struct {
	Title, Note string
	Header      []string
	Rows        [][]string
	Figures     int
}

// Listings are the counts, and any sums, causes and wrong rows.
func (c Comparison) Listings() ([]Listing, error) {
	counts := Listing{Header: []string{"kind", "rows", "meaning"}, Figures: 1, Rows: [][]string{
		{"missing", humanize.Count(c.Missing), "in the source only"},
		{"stale", humanize.Count(c.Stale), "in both, with other values"},
		{"ghost", humanize.Count(c.Ghost), "in the copy only"},
		{"repeated", humanize.Count(c.Repeated), "in the copy more than once"},
		{"late", humanize.Count(c.Late), "on their way, and not wrong"},
	}}
	sums := Listing{Title: "Sums", Header: []string{"column", "source", "copy", "wrong by"}, Figures: 3}
	for _, s := range c.Sums {
		sums.Rows = append(sums.Rows, []string{s.Column, s.Source, s.Copy, s.Wrong})
	}
	causes := Listing{
		Title: "Likely causes", Header: []string{"cause", "rows", "scenario", "meaning"}, Figures: 1,
		Note: "This is inference from the rows. To see a cause at work: lab run SCENARIO",
	}
	for _, g := range c.Causes {
		causes.Rows = append(causes.Rows, []string{g.Name, humanize.Count(g.Rows), g.Scenario, g.Meaning})
	}
	rows := Listing{
		Title:  "Wrong rows",
		Header: []string{strings.Join(c.Key, ", "), "kind", "cause", "column", "source", "copy"},
	}
	if c.Verdict == compare.Unknown {
		rows.Title = "Rows that differ"
	}
	if c.Limit > 0 && int64(c.Limit) < c.Wrong() {
		rows.Note = fmt.Sprintf("These are the first %s of %s. --format csv lists them all.",
			humanize.Count(c.Limit), humanize.Count(c.Wrong()))
	}
	err := c.Each(c.Limit, func(row compare.WrongRow) bool {
		lead := []string{strings.Join(Texts(row.Key), ", "), string(row.Kind), row.Cause}
		if row.Source == nil {
			rows.Rows = append(rows.Rows, append(lead, "", "", ""))
		}
		for i, want := range row.Source {
			got := row.Copy[i]
			rows.Rows = append(rows.Rows, append(lead, want.Column, want.Excerpt(got), got.Excerpt(want)))
			lead = make([]string, len(lead))
		}
		return true
	})
	return slices.DeleteFunc([]Listing{counts, sums, causes, rows}, func(l Listing) bool { return l.Rows == nil }), err
}

// Texts spells each value bare.
func Texts(values table.Values) (texts []string) {
	for _, v := range values {
		if v.Form == table.Null {
			v.Text = "NULL"
		}
		texts = append(texts, v.Text)
	}
	return texts
}
