package saved

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/cdclab/cdclab/internal/change"
)

// EventsAbout is Events, less most of those that have nothing to do with row id. It adds their number to skipped.
func (r *Run) EventsAbout(capture int, id int64, skipped *int64) iter.Seq2[change.Event, error] {
	return r.events(capture, func(file io.Reader) io.Reader {
		return &sieve{lines: bufio.NewReaderSize(file, bufferSize), id: fmt.Appendf(nil, ",%d,", id), skipped: skipped}
	})
}

// sieve blanks the lines of other rows' events, which is many times as fast as parsing them.
type sieve struct {
	lines   *bufio.Reader
	id      []byte
	skipped *int64

	unread []byte
	quotes int
	// within says that an event has begun and not ended: it is long, or has a line break in its text.
	within bool
}

var blankLine = []byte("\n")

func (s *sieve) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		line, err := s.lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && len(line) == 0 {
			return 0, err
		}
		s.quotes += bytes.Count(line, []byte(`"`))
		ends := err == nil && s.quotes%2 == 0
		if !s.within && ends && isOfOneRow(line) && !bytes.Contains(line, s.id) {
			line = blankLine
			*s.skipped++
		}
		s.unread, s.within = line, !ends
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func isOfOneRow(line []byte) bool {
	kind, _, _ := bytes.Cut(line, []byte(","))
	return string(kind) == change.Update.String() || string(kind) == change.Insert.String() ||
		string(kind) == change.Delete.String()
}
