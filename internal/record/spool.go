package record

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg/catalog"
)

// entry is a step whose times are still the server's, in microseconds since 1970.
type entry struct {
	at, stamp int64
	id, to    int32
	op        change.Kind
	stamping  stamping
	// before is the stamp that row id had at the start, if hasBefore. With unknownStamp it is a guess.
	before    int64
	hasBefore bool
}

// stamping is what the log shows of a write's stamp.
type stamping uint8

const (
	noStamp      stamping = iota // the step takes no stamp, or the table has none
	newStamp                     // it is new, or differs from the row's last
	sameStamp                    // it equals the row's last
	unknownStamp                 // the row's last is not in the log
	clearedStamp                 // it is NULL
)

const entrySize = 35

// spool holds the entries on disk until the recording ends. Only then can the
// clock be worked out, and a transaction that was cut short be left out.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	// whole is how many of the added entries belong to whole transactions.
	added, whole int64
	// newIDs, once set, renumbers the rows as they are read back.
	newIDs []int32
}

// newSpool makes one beside out, and so shows early that out can be written.
func newSpool(out string) (*spool, error) {
	file, err := os.CreateTemp(filepath.Dir(out), ".lab-record-*")
	if err != nil {
		return nil, catalog.Refuse("-o with a folder that exists, and that you may write in",
			"write %s: %v", out, withoutPath(err))
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing; Windows waits for discard
	return &spool{file: file, writer: bufio.NewWriterSize(file, 1<<16)}, nil
}

func (s *spool) add(e entry) error {
	b := s.writer.AvailableBuffer()
	b = binary.NativeEndian.AppendUint64(b, uint64(e.at))
	b = binary.NativeEndian.AppendUint64(b, uint64(e.stamp))
	b = binary.NativeEndian.AppendUint32(b, uint32(e.id))
	b = binary.NativeEndian.AppendUint32(b, uint32(e.to))
	b = binary.NativeEndian.AppendUint64(b, uint64(e.before))
	b = append(b, byte(e.op), byte(e.stamping), 0)
	if e.hasBefore {
		b[entrySize-1] = 1
	}
	s.added++
	if _, err := s.writer.Write(b); err != nil {
		return fmt.Errorf("store the recording: %w", withoutPath(err))
	}
	return nil
}

func (s *spool) commit(at int64) error {
	err := s.add(entry{at: at, op: change.Commit})
	s.whole = s.added
	return err
}

// each visits the entries of whole transactions, in order.
func (s *spool) each(visit func(entry)) error {
	if err := s.writer.Flush(); err != nil {
		return fmt.Errorf("store the recording: %w", withoutPath(err))
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.whole*entrySize), 1<<16)
	b := make([]byte, entrySize)
	for range s.whole {
		if _, err := io.ReadFull(reader, b); err != nil {
			return fmt.Errorf("reread the recording: %w", withoutPath(err))
		}
		e := entry{
			at: int64(binary.NativeEndian.Uint64(b)), stamp: int64(binary.NativeEndian.Uint64(b[8:])),
			id: int32(binary.NativeEndian.Uint32(b[16:])), to: int32(binary.NativeEndian.Uint32(b[20:])),
			before: int64(binary.NativeEndian.Uint64(b[24:])),
			op:     change.Kind(b[32]), stamping: stamping(b[33]), hasBefore: b[34] == 1,
		}
		if s.newIDs != nil {
			e.id, e.to = s.newIDs[e.id], s.newIDs[e.to]
		}
		visit(e)
	}
	return nil
}

func (s *spool) discard() {
	_ = s.file.Close() // nothing in it is needed any more
	_ = os.Remove(s.file.Name())
}
