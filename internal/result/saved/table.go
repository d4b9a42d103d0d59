package saved

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/script"
)

const bufferSize = 64 << 10

// table is a CSV file of values. One function lists its columns, and serves for
// the header, for writing and for reading, so the three cannot disagree.
type table[T any] struct{ columns func(*line, *T) }

func (t table[T]) header() []byte { return t.format(&line{header: true}, new(T)) }

// format returns value's line, which is good until l is used again.
func (t table[T]) format(l *line, value *T) []byte {
	l.out = l.out[:0]
	t.columns(l, value)
	l.out[len(l.out)-1] = '\n'
	return l.out
}

func (t table[T]) write(w io.Writer, values []T) error {
	_, err := w.Write(t.header())
	var l line
	for i := 0; i < len(values) && err == nil; i++ {
		_, err = w.Write(t.format(&l, &values[i]))
	}
	return err
}

// read yields the values of a file, as through passes it on. An error ends the sequence.
func (t table[T]) read(path string, through func(io.Reader) io.Reader) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var value T
		file, err := os.Open(path)
		if err == nil {
			defer func() { _ = file.Close() }() // nothing was written
			err = t.parse(through(file), &value, func() bool { return yield(value, nil) })
		}
		if err != nil {
			yield(value, badFolder("read %s: %w", path, err))
		}
	}
}

func unchanged(file io.Reader) io.Reader { return file }

func (t table[T]) parse(file io.Reader, value *T, next func() bool) (err error) {
	reader := csv.NewReader(bufio.NewReaderSize(file, bufferSize))
	reader.ReuseRecord = true
	if names, err := reader.Read(); err != nil || strings.Join(names, ",")+"\n" != string(t.header()) {
		return errors.New("its header is not the one that the lab wrote")
	}
	for l := new(line); ; {
		if l.in, err = reader.Read(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if t.columns(l, value); l.err != nil {
			number, column := reader.FieldPos(0)
			return &csv.ParseError{StartLine: number, Line: number, Column: column, Err: l.err}
		}
		if !next() {
			return nil
		}
	}
}

// load reads a whole file. Making room for the expected values spares a large
// one from being copied as it grows.
func (t table[T]) load(path string, expected int64) ([]T, error) {
	values := make([]T, 0, min(max(expected, 0), script.MaxOperations))
	for value, err := range t.read(path, unchanged) {
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// line copies one CSV line to or from a value's fields. With cells in in, it parses them.
// Otherwise it appends to out: the columns' names for a header, or else the values.
type line struct {
	in     []string
	out    []byte
	header bool
	err    error
}

// cell returns the next cell when reading. Otherwise it says whether to write a value.
func (l *line) cell(name string) (text string, read, write bool) {
	switch {
	case l.in != nil:
		text, l.in = l.in[0], l.in[1:]
		return text, true, false
	case l.header:
		l.out = append(append(l.out, name...), ',')
		return "", false, false
	}
	return "", false, true
}

// bytes copies a cell that is being read, with no allocation.
func (l *line) bytes(text string) []byte {
	l.out = append(l.out[:0], text...)
	return l.out
}

func (l *line) check(name string, err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("%s: %w", name, err)
	}
}

func number[N ~int | ~int64 | ~uint32 | ~uint64](l *line, name string, field *N) {
	if text, read, write := l.cell(name); read {
		n, err := strconv.ParseInt(text, 10, 64)
		*field = N(n)
		l.check(name, err)
	} else if write {
		l.out = append(strconv.AppendInt(l.out, int64(*field), 10), ',')
	}
}

func (l *line) flag(name string, field *bool) {
	if text, read, write := l.cell(name); read {
		var err error
		*field, err = strconv.ParseBool(text)
		l.check(name, err)
	} else if write {
		l.out = append(l.out, strconv.FormatBool(*field)[0], ',')
	}
}

func (l *line) stamp(name string, field *change.Stamp) {
	if text, read, write := l.cell(name); read {
		l.check(name, field.UnmarshalText(l.bytes(text)))
	} else if write {
		l.out, _ = field.AppendText(l.out) // it cannot fail
		l.out = append(l.out, ',')
	}
}

func (l *line) kind(name string, field *change.Kind) {
	if text, read, write := l.cell(name); read {
		l.check(name, field.UnmarshalText(l.bytes(text)))
	} else if write {
		l.out = append(append(l.out, field.String()...), ',')
	}
}

func (l *line) image(name string, field *change.Image) {
	if text, read, write := l.cell(name); read {
		l.check(name, field.UnmarshalText(l.bytes(text)))
	} else if write {
		l.out = append(append(l.out, field.String()...), ',')
	}
}

// text may come from an outside pipeline, so it is kept from being a formula.
func (l *line) text(name string, field *string) {
	if text, read, write := l.cell(name); read {
		*field = strings.TrimPrefix(text, "'")
	} else if write {
		l.out = append(appendCell(l.out, SpreadsheetText(*field)), ',')
	}
}

// appendCell quotes text if CSV needs that.
func appendCell(out []byte, text string) []byte {
	has := func(c byte) bool { return strings.IndexByte(text, c) >= 0 } // several times as fast as ContainsAny
	if !has(',') && !has('"') && !has('\n') && !has('\r') {
		return append(out, text...)
	}
	for part := range strings.SplitAfterSeq(text, `"`) {
		out = append(append(out, '"'), part...)
	}
	return append(out, '"')
}

// SpreadsheetText puts an apostrophe before text that a spreadsheet would take
// for a formula, or that begins with one already.
func SpreadsheetText(text string) string {
	if text != "" && strings.IndexByte("=+-@' \t\r\n", text[0]) >= 0 {
		return "'" + text
	}
	return text
}
