package compare

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/plumbing/process"
	"github.com/cdclab/cdclab/internal/table"
)

const (
	maxRowBytes = 64 << 20
	tooLarge    = "the row takes more than 64 MiB, or a quote in it is never closed"
)

// ReadPrinted reads the rows that a program printed, as [Rows] does: JSON objects, alone or in arrays, or else CSV
// with a header. Null is what stands for NULL in CSV. Without it, a field that may be NULL or a text is unchecked.
// What cannot be read is an *input.Error.
func ReadPrinted(printed io.Reader, null *string, shape *table.Table, yield func(table.Values) error) error {
	r := bufio.NewReaderSize(input.UTF8(printed), 1<<16)
	start, err := r.Peek(1 << 10)
	switch start = bytes.TrimSpace(start); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(start) == 0 || start[0] == '{' || start[0] == '[':
		return readJSON(r, shape, yield)
	}
	return readCSV(r, null, shape, yield)
}

// ReadCommand runs cmd, and reads its output with [ReadPrinted]. If it exits with an error, its rows do not count.
func ReadCommand(cmd *exec.Cmd, null *string, shape *table.Table, yield func(table.Values) error) (exit, err error) {
	printed, stdout := io.Pipe()
	cmd.Stdout = stdout
	exited := make(chan error, 1)
	go func() {
		exited <- process.Run(cmd)
		_ = stdout.Close() // it cannot fail
	}()
	err = ReadPrinted(printed, null, shape, yield)
	_, _ = io.Copy(io.Discard, printed) // or it could not exit
	if exit = <-exited; errors.Is(exit, exec.ErrWaitDelay) {
		exit = nil
	}
	return exit, err
}

// readJSON takes a column that some objects leave out to be NULL in those.
func readJSON(r io.Reader, shape *table.Table, yield func(table.Values) error) error {
	var parser fastjson.Parser
	var l *layout
	var names []string
	var cells []*fastjson.Value
	cell := func(place int, as *table.Type) table.Value { return jsonValue(as, cells[place]) }
	found, count := make([]bool, len(shape.Columns)), 0
	err := eachJSON(r, func(text []byte) error {
		count++
		value, err := parser.ParseBytes(text)
		if err != nil || value.Type() != fastjson.TypeObject {
			return &input.Error{Cause: fmt.Sprintf("row %d is %s, and not an object", count, input.Quote(string(text)))}
		}
		names, cells = names[:0], cells[:0]
		value.GetObject().Visit(func(name []byte, v *fastjson.Value) {
			names, cells = append(names, string(name)), append(cells, v)
		})
		if l == nil || !slices.Equal(names, l.names) {
			if l, err = newLayout(shape, slices.Clone(names)); err != nil {
				return err
			}
			for i, place := range l.places {
				if found[i] = found[i] || place >= 0; place < 0 && slices.Contains(shape.Key, i) {
					return l.lacks(i)
				}
			}
		}
		return l.deliver(cell, yield)
	})
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax || errors.Is(err, io.ErrUnexpectedEOF) {
		return &input.Error{
			Cause: fmt.Sprintf("what follows row %d is not JSON: %s", count, humanize.Error(err)),
			Try:   "an object for each row, and all else on standard error",
		}
	} else if err != nil || l == nil {
		return err
	}
	return l.requireAll(func(i int) bool { return found[i] })
}

// eachJSON yields values one at a time, and in place of an array its elements.
func eachJSON(r io.Reader, yield func([]byte) error) error {
	decoder := json.NewDecoder(r)
	var text json.RawMessage
	for inArray := false; ; {
		more := decoder.More()
		var next [1]byte
		_, _ = decoder.Buffered().Read(next[:]) // More has passed over any space
		var err error
		if !more || next[0] == '[' && !inArray {
			if _, err = decoder.Token(); errors.Is(err, io.EOF) && !inArray {
				return nil
			}
			inArray = more
		} else if err = decoder.Decode(&text); err == nil {
			err = yield(text)
		}
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
}

// jsonValue reads a value in any of the encodings that events have. JSON has one null for SQL's and its own.
func jsonValue(t *table.Type, value *fastjson.Value) table.Value {
	if t.IsJSON() && value.Type() == fastjson.TypeNull {
		return table.Value{Form: nullOrText, Text: "null"}
	}
	return eventformat.Value(t, "", value)
}

// textValue reads a value from a program that may not spell it as PostgreSQL does, and may spell a list as JSON.
func textValue(t *table.Type, text string) table.Value {
	if t.IsJSON() {
		return table.Value{Text: text}
	}
	if t.Element != nil {
		if list, err := fastjson.Parse(text); err == nil && list.Type() == fastjson.TypeArray {
			return jsonValue(t, list)
		}
	}
	return jsonValue(t, new(fastjson.Arena).NewString(text))
}

// atLine gives an *input.Error its place.
func atLine(line int, err error) error {
	if mistake, ok := errors.AsType[*input.Error](err); ok {
		mistake.Line = line
	}
	return err
}
