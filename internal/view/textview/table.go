package textview

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result/saved"
)

// Table is rows of plain text. It is drawn here for a terminal, CSV or Markdown, and by htmlview for a page.
type Table struct {
	Header []string
	// A row may be short, and so may Right, which says which columns are aligned right.
	Rows  [][]string
	Right []bool
	// Tight leaves one space between columns, not two.
	Tight bool
	// Paint, if set, adds colour to a cell on a terminal.
	Paint func(row, column int, cell string) string
}

// Write draws the table.
func (t Table) Write(w io.Writer, format Format) error {
	if format == CSV {
		return t.Stream(w, format, slices.Values(t.Rows))
	}
	return Document{t}.Write(w, format)
}

// batchRows is how many of a stream's rows are laid out at once.
const batchRows = 1000

// Stream draws the table with rows in place of its own, in constant memory and
// with no colour. A column widens when a later batch of rows needs it to.
func (t Table) Stream(w io.Writer, format Format, rows iter.Seq[[]string]) error {
	lines, widths := t.head(format), make([]int, len(t.Header))
	for row := range rows {
		if lines = append(lines, t.escape(format, row)); len(lines) == batchRows {
			if _, err := io.WriteString(w, t.render(format, lines, widths)); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	_, err := io.WriteString(w, t.render(format, lines, widths))
	return err
}

func (t Table) text(format Format) string {
	lines := t.head(format)
	for _, row := range t.Rows {
		lines = append(lines, t.escape(format, row))
	}
	if format != Markdown {
		t.paint(lines)
	}
	return strings.TrimSuffix(t.render(format, lines, make([]int, len(t.Header))), "\n")
}

// head returns the header, with the rule that Markdown needs below it.
func (t Table) head(format Format) [][]string {
	if format != Markdown {
		return [][]string{t.escape(format, t.Header)}
	}
	rule := make([]string, len(t.Header))
	for column := range rule {
		if rule[column] = "---"; t.right(column) {
			rule[column] = "--:"
		}
	}
	return [][]string{t.escape(format, t.Header), rule}
}

// escape returns a whole row, in which users' text stays text.
func (t Table) escape(format Format, row []string) []string {
	line := make([]string, len(t.Header))
	for column, cell := range row {
		switch format {
		case CSV:
			line[column] = spreadsheetCell(cell)
		case Markdown:
			line[column] = markdownText(cell)
		default:
			line[column] = humanize.Text(cell)
		}
	}
	return line
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// spreadsheetCell keeps text from being a formula or driving a terminal. All else stays as it is, line ends too,
// since a cell may be a key to look up.
func spreadsheetCell(cell string) string {
	if strings.HasPrefix(cell, "-") && negativeNumber.MatchString(cell) {
		return cell
	}
	return saved.SpreadsheetText(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !unicode.IsSpace(r) {
			return unicode.ReplacementChar
		}
		return r
	}, cell))
}

func (t Table) paint(lines [][]string) {
	for i, line := range lines {
		for column, cell := range line {
			if i == 0 && cell != "" {
				line[column] = faint.Render(cell)
			} else if i > 0 && t.Paint != nil {
				line[column] = t.Paint(i-1, column, cell)
			}
		}
	}
}

// render lays out escaped lines. It first grows widths to fit them.
func (t Table) render(format Format, lines [][]string, widths []int) string {
	if format == CSV {
		var out strings.Builder
		_ = csv.NewWriter(&out).WriteAll(lines) // a strings.Builder cannot fail
		return out.String()
	}
	for _, line := range lines {
		for column, cell := range line {
			widths[column] = max(widths[column], width(cell))
		}
	}
	text, between := make([]string, len(lines)), "  "
	if t.Tight {
		between = " "
	}
	for i, line := range lines {
		for column, cell := range line {
			if gap := strings.Repeat(" ", widths[column]-width(cell)); t.right(column) {
				line[column] = gap + cell
			} else {
				line[column] = cell + gap
			}
		}
		if format == Markdown {
			text[i] = "| " + strings.Join(line, " | ") + " |\n"
		} else {
			text[i] = strings.TrimRight(strings.Join(line, between), " ") + "\n"
		}
	}
	return strings.Join(text, "")
}

func (t Table) right(column int) bool { return column < len(t.Right) && t.Right[column] }

// width counts the columns that text takes. Plain ASCII takes a short cut, as a stream has millions of cells.
func width(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return lipgloss.Width(text)
		}
	}
	return len(text)
}
