package textview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
)

// gradeMarks differ in shape, so that colour only repeats what they say.
type gradeMarks map[result.Grade]string

var (
	terminalMarks = gradeMarks{
		result.EveryChange: "●", result.FinalState: "◐", result.WrongCopy: "✗", result.Ungraded: "-",
	}
	markdownMarks = gradeMarks{
		result.EveryChange: "✅", result.FinalState: "🟡", result.WrongCopy: "❌", result.Ungraded: "➖",
	}

	gradeStyles = map[result.Grade]lipgloss.Style{
		result.EveryChange: good,
		result.FinalState:  lipgloss.NewStyle().Foreground(lipgloss.Yellow),
		result.WrongCopy:   bad,
		result.Ungraded:    faint,
	}
)

const repeatMark = "+"

type matrixText struct{ *result.Matrix }

// WriteMatrix draws the matrix. Markdown leaves out what differs between servers.
func WriteMatrix(w io.Writer, format Format, matrix *result.Matrix) error {
	m := matrixText{matrix}
	switch format {
	case JSON:
		return WriteJSON(w, matrix)
	case CSV:
		return m.spreadsheet().Write(w, format)
	case Markdown:
		return m.document(m.grid(markdownMarks), markdownMarks, false).Write(w, format)
	}
	return m.document(m.terminalGrid(), terminalMarks, true).Write(w, format)
}

func (m matrixText) document(grid Table, marks gradeMarks, local bool) Document {
	server := "PostgreSQL"
	if local {
		server += " " + m.Postgres
	}
	tools := Table{Header: []string{"strategy", "how it finds changes", "tools that work so"}}
	var defaults Terms
	for _, s := range m.Strategies {
		tools.Rows = append(tools.Rows, []string{s.Name, s.How, s.ModelledOn})
		if s.ToolDefaults != "" {
			defaults = append(defaults, Term{Name: s.Name, Meaning: s.ToolDefaults})
		}
	}
	w := m.Workload
	return Document{
		Heading("What each way of capturing changes survives"),
		Paragraph(fmt.Sprintf("%d hazards by %d strategies, each reading every %s, run on %s.",
			len(m.Hazards), len(m.Strategies), humanize.Duration(m.Every), server)),
		grid, m.legend(marks),
		Heading("What each costs"),
		Paragraph(fmt.Sprintf("On a table of %s, with %s spread evenly over %s. "+
			"Lag is the median, in scripted time; a log reader that streams does not wait for the minute.",
			humanize.Plural(w.Rows, "row"), humanize.Plural(w.Changes, "change"), humanize.Duration(w.Duration))),
		m.costs(local), tools,
		Paragraph(m.ToolsRun()), defaults,
	}
}

func (m matrixText) grid(marks gradeMarks) Table {
	t := Table{Header: []string{"hazard"}}
	whole, right := []string{"every change"}, []string{"right copy"}
	for i, total := range m.Totals() {
		t.Header = append(t.Header, m.Strategies[i].Name)
		if total.Unavailable != "" {
			whole, right = append(whole, marks[result.Ungraded]), append(right, marks[result.Ungraded])
			continue
		}
		whole, right = append(whole, strconv.Itoa(total.Whole)), append(right, strconv.Itoa(total.Right))
	}
	for _, hazard := range m.Hazards {
		row := []string{hazard.Name}
		for _, cell := range hazard.Cells {
			mark := marks[cell.Grade]
			if cell.Repeats() {
				mark += repeatMark
			}
			row = append(row, mark)
		}
		t.Rows = append(t.Rows, row)
	}
	t.Rows = append(t.Rows, whole, right)
	return t
}

// terminalGrid fits the grid in 100 columns, with headings broken at a hyphen and each mark centred below.
func (m matrixText) terminalGrid() Table {
	t := m.grid(terminalMarks)
	second, rule := make([]string, len(t.Header)), make([]string, len(t.Header))
	t.Header[0], t.Tight = "", true
	for _, hazard := range m.Hazards {
		rule[0] = max(rule[0], strings.Repeat("─", len(hazard.Name)))
	}
	for column := 1; column < len(t.Header); column++ {
		name := t.Header[column]
		cut := strings.Index(name, "-") + 1
		top, bottom := name[:cut], name[cut:]
		width := max(len(top), len(bottom))
		centre := func(text string) string {
			return strings.TrimRight(lipgloss.PlaceHorizontal(width, lipgloss.Center, text), " ")
		}
		t.Header[column], second[column], rule[column] = centre(top), centre(bottom), strings.Repeat("─", width)
		for _, row := range t.Rows[:len(m.Hazards)] {
			row[column] = strings.Repeat(" ", (width-1)/2) + row[column]
		}
		for _, row := range t.Rows[len(m.Hazards):] {
			row[column] = fmt.Sprintf("%*s", (width+1)/2, row[column])
		}
	}
	t.Rows = slices.Concat([][]string{second, rule}, slices.Insert(t.Rows, len(m.Hazards), rule))
	t.Paint = func(row, column int, cell string) string {
		switch hazard := row - 2; {
		case hazard < 0 || hazard == len(m.Hazards):
			return gradeStyles[result.Ungraded].Render(cell)
		case hazard < len(m.Hazards) && column > 0:
			return gradeStyles[m.Hazards[hazard].Cells[column-1].Grade].Render(cell)
		}
		return cell
	}
	return t
}

func (m matrixText) legend(marks gradeMarks) (terms Terms) {
	for _, grade := range result.Grades {
		terms = append(terms, Term{Name: marks[grade], Meaning: grade.Meaning()})
	}
	terms = append(terms, Term{Name: repeatMark, Meaning: "and some rows arrive more than once"})
	for i, total := range m.Totals() {
		s := m.Strategies[i]
		if why := cmp.Or(total.Unavailable, s.Cost.Unavailable); why != "" {
			terms = append(terms, Term{Name: marks[result.Ungraded], Meaning: s.Name + " is unavailable: " + why})
		}
	}
	return terms
}

func (m matrixText) costs(local bool) Table {
	counts := []measure.Measure{measure.Queries, measure.RowsScanned, measure.RowsDelivered, measure.Duplicates}
	t := Table{
		Header: slices.Concat([]string{"strategy", "captured"}, headings(counts), []string{"lag", "adds to writes"}),
		Right:  []bool{false, true, true, true, true, true, true},
	}
	for _, s := range m.Strategies {
		c, adds := &s.Cost.Capture, ""
		if c.Score == nil {
			continue
		}
		switch {
		case c.Cost.RowsWritten > 0:
			adds = humanize.Plural(c.Cost.RowsWritten, "trigger row")
		case c.Cost.LogBytes > 0 && local:
			adds = humanize.Bytes(c.Cost.LogBytes) + " of log decoded"
		case c.Cost.LogBytes > 0:
			adds = "a log to decode"
		case s.SoftDeletes:
			adds = "deleted rows stay"
		}
		row := []string{s.Name, humanize.Percent(c.Captured, c.Captured+c.TotalLost())}
		t.Rows = append(t.Rows, slices.Concat(row, cells(c, counts), []string{c.Humanize(measure.LagMedian), adds}))
	}
	return t
}

// costRow stands for the cost workload where a hazard's name goes.
const costRow = "cost-workload"

// spreadsheet has a row for each cell.
func (m matrixText) spreadsheet() Table {
	columns := slices.Concat([]measure.Measure{measure.Captured}, measure.Losses.Measures(), measure.Replica.Measures(),
		[]measure.Measure{
			measure.Duplicates, measure.Phantoms, measure.Queries, measure.RowsScanned, measure.RowsDelivered,
			measure.RowsWritten, measure.LogBytes, measure.LagMedian,
		})
	t := Table{Header: append([]string{"hazard", "strategy", "grade", "unavailable"}, csvHeader(columns)...)}
	add := func(hazard string, c result.Cell) {
		row := []string{hazard, c.Name, string(c.Grade), c.Unavailable}
		t.Rows = append(t.Rows, append(row, csvCells(&c.Capture, columns)...))
	}
	for _, hazard := range m.Hazards {
		for _, cell := range hazard.Cells {
			add(hazard.Name, cell)
		}
	}
	for _, s := range m.Strategies {
		add(costRow, s.Cost)
	}
	return t
}
