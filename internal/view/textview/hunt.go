package textview

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// WriteHunt draws what a hunt found, or else what it covered. CSV always has the latter.
func WriteHunt(w io.Writer, format Format, h *result.Hunt) error {
	switch {
	case format == JSON:
		return WriteJSON(w, &struct {
			Verdict result.Outcome `json:"verdict"`
			*result.Hunt
		}{h.Outcome(), h})
	case format == CSV:
		sheet := Table{Header: []string{"group", "kind", "count"}}
		for _, c := range h.Covered {
			sheet.Rows = append(sheet.Rows, []string{c.Group, c.Kind, strconv.FormatInt(c.Count, 10)})
		}
		return sheet.Write(w, format)
	case h.Finding == nil:
		return Document{Lead(wording.Hunt(h)), Paragraph(wording.HuntEffort(h)), coverage(h)}.Write(w, format)
	}
	story := wording.HuntStory(h)
	d := Document{Lead(story[0]), code(h.Finding.Scenario)}
	for _, paragraph := range story[1:] {
		d = append(d, Paragraph(paragraph))
	}
	d = append(d, Paragraph(wording.HuntEffort(h)+" "+wording.HuntOnward(h.Finding)))
	if h.Finding.Command != "" {
		d = append(d, Paragraph("Repeat it with:"), code(h.Finding.Command))
	}
	return d.Write(w, format)
}

// coverage counts the kinds of each group, and then names those that were never tried.
func coverage(h *result.Hunt) (terms Terms) {
	var untried []string
	for _, c := range h.Covered {
		count := c.Kind + " " + humanize.Count(c.Count)
		switch i := slices.IndexFunc(terms, func(t Term) bool { return t.Name == c.Group }); {
		case c.Count == 0:
			untried = append(untried, c.Kind)
		case i < 0:
			terms = append(terms, Term{Name: c.Group, Meaning: count})
		default:
			terms[i].Meaning += ", " + count
		}
	}
	if untried != nil {
		terms = append(terms, Term{Name: "not tried", Meaning: strings.Join(untried, ", ")})
	}
	return terms
}

// WriteFinding writes the scenario that a hunt found, under its story and a command as comments.
func WriteFinding(w io.Writer, h *result.Hunt, command string) error {
	var lines []string
	for _, paragraph := range wording.HuntStory(h) {
		lines = append(lines, strings.Split(wrap(paragraph, textWidth), "\n")...)
	}
	lines = append(lines, "", fmt.Sprintf("Shrunk from run %d of seed %d. Repeat it with:", h.Finding.Number, h.Seed),
		"  "+humanize.Text(command))
	for i, line := range lines {
		lines[i] = strings.TrimSpace("# " + line)
	}
	_, err := fmt.Fprintf(w, "%s\n%s", strings.Join(lines, "\n"), h.Finding.Scenario)
	return err
}

// code is lines that are never wrapped, so that they can be pasted. Their indent makes them code in Markdown too.
type code string

func (c code) text(Format) string {
	var lines []string
	for line := range strings.Lines(string(c)) {
		lines = append(lines, "    "+humanize.Text(strings.TrimSuffix(line, "\n")))
	}
	return strings.Join(lines, "\n")
}
