package compare

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// nullSpellings are what one program or another writes for NULL.
var nullSpellings = []string{"", "NULL", "null", `\N`}

func readCSV(r *bufio.Reader, null *string, shape *table.Table, yield func(table.Values) error) error {
	file := csvFile{reader: r}
	header, err := file.next()
	if err != nil {
		return err
	}
	var names []string
	quotesAll := true // then its quotes do not tell a text from a NULL
	for _, f := range header {
		names, quotesAll = append(names, strings.TrimSpace(f.text)), quotesAll && f.quoted
	}
	l, err := fullLayout(shape, names)
	if err != nil && len(header) == 1 {
		return file.refuse(input.Quote(names[0]) + " is not a header with commas")
	}
	var fields []field
	cell := func(place int, as *table.Type) table.Value {
		switch f := fields[place]; {
		case null != nil && !f.quoted && f.text == *null:
			return table.Value{Form: table.Null}
		case null == nil && (!f.quoted || quotesAll) && slices.Contains(nullSpellings, f.text):
			return table.Value{Form: nullOrText, Text: f.text}
		}
		return textValue(as, fields[place].text)
	}
	for err == nil {
		switch fields, err = file.next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case len(fields) != len(header):
			has := humanize.Plural(len(fields), "field")
			err = file.refuse(fmt.Sprintf("it has %s, and the header has %d", has, len(header)))
		default:
			err = atLine(file.start, l.deliver(cell, yield))
		}
	}
	return err
}

// csvFile reads RFC 4180. encoding/csv does not say which fields had quotes, and turns a value's CRLF into LF.
type csvFile struct {
	reader *bufio.Reader
	// lines counts those read, and start is the one on which the latest record began.
	lines, start int
}

type field struct {
	text   string
	quoted bool
}

// next returns the next record, or io.EOF.
func (f *csvFile) next() (fields []field, _ error) {
	rest, err := f.record()
	if err == nil && !strings.Contains(rest, `"`) { // as most are, and this is several times as fast
		for text := range strings.SplitSeq(rest, ",") {
			fields = append(fields, field{text: text})
		}
		return fields, nil
	}
	for more := err == nil; more; {
		match := csvField.FindStringSubmatch(rest)
		if match == nil {
			return nil, f.refuse("a quote stands inside a field, or is never closed")
		}
		text, quoted := strings.CutPrefix(match[1], `"`)
		if quoted {
			text = strings.ReplaceAll(text[:len(text)-1], `""`, `"`)
		}
		fields, rest, more = append(fields, field{text, quoted}), rest[len(match[0]):], match[2] == ","
	}
	return fields, err
}

var csvField = regexp.MustCompile(`^("(?:[^"]|"")*"|[^",]*)(,|$)`)

// record returns the text up to the next end of a line that is outside quotes. It passes over empty lines.
func (f *csvFile) record() (string, error) {
	var text []byte
	f.start = f.lines + 1
	for quotes := 0; len(text) <= maxRowBytes; {
		part, err := f.reader.ReadSlice('\n')
		text, quotes = append(text, part...), quotes+bytes.Count(part, []byte(`"`))
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil && (len(text) == 0 || !errors.Is(err, io.EOF)) {
			return "", err
		}
		if f.lines++; quotes%2 == 1 && err == nil {
			continue
		}
		if line := bytes.TrimRight(text, "\r\n"); len(line) > 0 {
			return string(line), nil
		}
		text, f.start = nil, f.lines+1
	}
	return "", f.refuse(tooLarge)
}

func (f *csvFile) refuse(cause string) error {
	return &input.Error{Line: f.start, Cause: cause, Try: "CSV with a header, commas and double quotes, or JSON"}
}
