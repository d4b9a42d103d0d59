package table

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cdclab/cdclab/internal/change"
)

// History is what happened to a run's tables, as the server told it.
type History struct {
	// Initial and Final are the rows at the start and at the end, in order of id. Each State is as it was written,
	// though the table's columns may have changed since. Operations holds version n at index n-1.
	Initial, Final []change.State
	Operations     []change.Operation

	// Archive holds the states' values, unless the table is Versioned. Then it and the two below are nil.
	Archive *Archive
	// InitialRows runs parallel to Initial, and Rows to Operations. One that left no row has the zero Entry.
	InitialRows, Rows []Entry
}

// Close frees the Archive.
func (h *History) Close() error { return h.Archive.Close() }

// Archive keeps rows in a temporary file, so that wide ones take no memory. It is safe for use by many goroutines.
type Archive struct {
	mu     sync.Mutex
	file   *os.File
	buffer *bufio.Writer
	size   int64
}

// Entry is a row's place in an Archive.
type Entry struct {
	// Table is as it was when the row was read.
	Table *Table
	// Partition is the oid of the table that holds the row.
	Partition      uint32
	offset, length int64
}

// NewArchive makes an empty archive.
func NewArchive() (*Archive, error) {
	file, err := os.CreateTemp("", "cdclab-rows-")
	if err != nil {
		return nil, fmt.Errorf("make a file for the rows written: %w", err)
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a kill leaves it behind
	return &Archive{file: file, buffer: bufio.NewWriterSize(file, 1<<16)}, nil
}

// Add keeps the payload of one of t's rows.
func (a *Archive) Add(t *Table, payload string) (Entry, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	entry := Entry{Table: t, offset: a.size, length: int64(len(payload))}
	a.size += entry.length
	if _, err := a.buffer.WriteString(payload); err != nil {
		return entry, fmt.Errorf("keep a row that was written: %w", err)
	}
	return entry, nil
}

// Payload returns a row as Values.Encode spelled it. Its change.Digest is that of the row's State.
func (a *Archive) Payload(entry Entry) (string, error) {
	a.mu.Lock()
	err := a.buffer.Flush()
	a.mu.Unlock()
	payload := make([]byte, entry.length)
	if err == nil {
		_, err = a.file.ReadAt(payload, entry.offset)
	}
	if err != nil {
		return "", fmt.Errorf("read a row that was written: %w", err)
	}
	return string(payload), nil
}

// Close removes the file. A nil Archive has none.
func (a *Archive) Close() error {
	if a == nil {
		return nil
	}
	err := a.file.Close()
	if _ = os.Remove(a.file.Name()); errors.Is(err, os.ErrClosed) {
		return nil
	}
	return err
}
