package script

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// The limits of a CSV file.
const (
	maxLines     = 3 * MaxOperations
	maxTitleRows = 1000
	maxNoteLines = 100
)

// csvReader reads a CSV script a line at a time. Only a note can hold a line break,
// so a stray quote spoils one line and not the rest of the file.
type csvReader struct {
	*input.Problems
	line      int
	separator string
	// columns gives each column's index in Keys, or noteColumn.
	columns []int
	// tables says that the scenario has tables for a step to name.
	tables  bool
	cells   []string
	quoted  *bufio.Reader
	numbers numberStyles
}

// ReadCSV reads a script as a person types it, or a spreadsheet saves it.
func (d *Draft) ReadCSV(p *input.Problems, r io.Reader) {
	s := &csvReader{Problems: p, tables: len(d.Tables) > 0, quoted: bufio.NewReader(nil)}
	room := countLines(r)
	d.steps, d.positions = make([]Step, 0, room), make([]position, 0, room)
	lines := bufio.NewScanner(input.UTF8(r))
	lines.Split(scanLines)
	lines.Buffer(make([]byte, input.MaxTextBytes), input.MaxTextBytes)
	for !p.Full() && lines.Scan() {
		var text Text
		s.line++
		switch row, ok := s.joinNoteLines(lines); {
		case !ok:
			return
		case s.columns == nil:
			if s.readHeader(row); p.Count() > 0 {
				return
			}
		case !s.readRow(row, &text):
		case (d.times.style > fromStart || s.normalize(&text[atKey])) && s.normalize(&text[stampKey]):
			s.numbers.countSerial(text[atKey])
			d.Add(p, s.line, &text)
		}
		if d.writes > MaxOperations || len(d.steps) > 2*MaxOperations || s.line > maxLines {
			p.Add(s.line, "the script is past the limit of %s operations or %s lines",
				humanize.Count(MaxOperations), humanize.Count(maxLines))
			return
		}
		if len(d.initial) > MaxRows+1 {
			p.Add(s.line, "the script is past the limit of %s initial rows", humanize.Count(MaxRows))
			return
		}
		if s.columns == nil && s.line > maxTitleRows {
			break
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		p.Add(s.line+1, "the line is longer than the limit of %s bytes", humanize.Count(input.MaxTextBytes))
	case err != nil:
		p.AddError(0, err)
	case s.columns == nil:
		p.Add(0, "no line is a header with the columns at and op").Try = "a first line such as at,op,id"
	}
	s.numbers.settle(p, len(d.steps))
}

// readHeader takes the line as the header if some separator splits at and op
// from it. Whatever stands above that is a title, "sep=;" too.
func (s *csvReader) readHeader(line string) {
	if strings.HasPrefix(line, "#") {
		return
	}
	for _, s.separator = range []string{",", ";", "\t", "|"} {
		names, err := s.split(strings.ToLower(line))
		if err != nil || !slices.Contains(names, "at") || !slices.Contains(names, "op") {
			continue
		}
		for names[len(names)-1] == "" {
			names = names[:len(names)-1]
		}
		for _, name := range names {
			key := slices.Index(Keys, name)
			switch {
			case key == noteColumn:
				if meant := s.misspeltKey(name, names); meant != "" {
					s.Add(s.line, "unknown column %s", input.Quote(name)).
						Try = meant + ", or a name such as note for a column to pass over"
				}
			case key < plainKeys && slices.Contains(s.columns, key):
				s.Add(s.line, "the column %s is given twice", name)
			}
			s.columns = append(s.columns, key)
		}
		return
	}
}

// A spreadsheet's failed cell begins like a comment, but stands for a step.
var failedCell = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?]|#+)[,;\t|]`)

// readRow fills text, and reports whether the line holds a step.
func (s *csvReader) readRow(line string, text *Text) bool {
	if start := strings.TrimLeft(line, ` "`); strings.HasPrefix(start, "#") {
		if !failedCell.MatchString(start) || strings.Trim(start, "#,;\t|") == "" {
			if s.isNote(0) && s.hasOp(line) {
				s.Add(s.line, "the # could begin a comment, or this step's note").
					Try = "the notes in another column than the first"
			}
			return false
		}
	}
	cells, err := s.split(line)
	if err != nil {
		s.AddError(s.line, err)
		return false
	}
	for i, cell := range s.dropNoteOverflow(cells) {
		if i >= len(s.columns) && cell != "" {
			s.Add(s.line, "the value %s is in column %d, which has no name in the header", input.Quote(cell), i+1)
			return false
		} else if cell != "" && !s.isNote(i) {
			text[s.columns[i]] = cell
		}
	}
	if !s.readNotes(cells, text) {
		return false
	}
	headerAgain := strings.EqualFold(text[atKey], "at") && strings.EqualFold(text[opKey], "op")
	return *text != (Text{}) && !headerAgain
}

// scanLines is bufio.ScanLines, where a carriage return alone ends a line too.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// countLines counts the lines of a file that can be read twice. With the room
// for its steps made at once, a long script takes half the memory.
func countLines(r io.Reader) (lines int) {
	if file, ok := r.(io.ReaderAt); ok {
		chunk := make([]byte, 2*input.MaxTextBytes)
		for offset, found := 0, 1; found > 0 && lines < MaxOperations; offset += len(chunk) {
			n, _ := file.ReadAt(chunk, int64(offset)) // the second reading reports any error
			found = bytes.Count(chunk[:n], []byte("\n"))
			lines += found
		}
	}
	return lines
}

func (s *csvReader) split(line string) ([]string, error) {
	if strings.Contains(line, `"`) {
		err := s.splitQuoted(line, false)
		if errors.Is(err, csv.ErrBareQuote) && s.hasNotes() { // a typed note may quote a word
			err = s.splitQuoted(line, true)
		}
		if err != nil {
			return nil, errors.Unwrap(err)
		}
	} else {
		s.cells = slices.AppendSeq(s.cells[:0], strings.SplitSeq(line, s.separator))
	}
	for i, cell := range s.cells {
		s.cells[i] = strings.TrimSpace(cell)
	}
	return s.cells, nil
}

func (s *csvReader) splitQuoted(line string, lazy bool) (err error) {
	s.quoted.Reset(strings.NewReader(line))
	r := csv.NewReader(s.quoted)
	r.Comma, r.TrimLeadingSpace, r.LazyQuotes = rune(s.separator[0]), s.separator != "\t", lazy
	s.cells, err = r.Read()
	return err
}
