package compare

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
)

// spool is a list of records that goes to a temporary file once it outgrows a buffer. The zero spool is empty.
type spool struct {
	file *os.File
	// buffer follows the bytes in the file.
	buffer           []byte
	written, records int64
}

const spoolBuffer, lengthBytes = 1 << 15, 4

// size is also the place of the next record.
func (s *spool) size() int64 { return s.written + int64(len(s.buffer)) }

func (s *spool) add(record []byte) (err error) {
	s.buffer = append(binary.LittleEndian.AppendUint32(s.buffer, uint32(len(record))), record...)
	if s.records++; len(s.buffer) < spoolBuffer {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "cdclab-compare-"); err != nil {
			return fmt.Errorf("make a file for the rows to compare: %w", err)
		}
		_ = os.Remove(s.file.Name()) // where an open file can be removed, not even a kill leaves it behind
	}
	if _, err := s.file.Write(s.buffer); err != nil {
		return fmt.Errorf("keep the rows to compare: %w", err)
	}
	if s.written, s.buffer = s.size(), s.buffer[:0]; len(record) > spoolBuffer {
		s.buffer = nil
	}
	return nil
}

// readAt fills record with the one that was added at place.
func (s *spool) readAt(record []byte, place int64) error {
	if place += lengthBytes; place > s.written {
		copy(record, s.buffer[place-s.written:])
	} else if _, err := s.file.ReadAt(record, place); err != nil {
		return fmt.Errorf("read the rows to compare: %w", err)
	}
	return nil
}

// drain yields each record, which is valid until the next, and then closes the spool.
func (s *spool) drain(yield func([]byte) error) error {
	defer s.close()
	all := io.MultiReader(io.NewSectionReader(s.file, 0, s.written), bytes.NewReader(s.buffer))
	r := bufio.NewReaderSize(all, int(min(s.size(), spoolBuffer)))
	length, record := make([]byte, lengthBytes), []byte(nil)
	for range s.records {
		_, err := io.ReadFull(r, length)
		if err == nil {
			record = resized(record, int(binary.LittleEndian.Uint32(length)))
			_, err = io.ReadFull(r, record)
		}
		if err != nil {
			return fmt.Errorf("read the rows to compare: %w", err)
		} else if err := yield(record); err != nil {
			return err
		}
	}
	return nil
}

func resized(record []byte, length int) []byte { return slices.Grow(record[:0], length)[:length] }

func (s *spool) close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name()) // nothing in it is needed
	}
	*s = spool{}
}

// parts is a spool that has been split by a hash of the key, so that a key is in the same part of each side.
type parts []spool

func (p parts) add(hash uint64, record []byte) error { return p[hash%uint64(len(p))].add(record) }

func (p parts) close() {
	for i := range p {
		p[i].close()
	}
}
