package saved

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/script"
)

// loadOperations reads a stretch of the log on each core, as every line is one operation and names its place.
// If the stretches do not add up, it reads the log again from the top, which finds the line at fault.
func (r *Run) loadOperations() ([]change.Operation, error) {
	layout, path, count := operations, filepath.Join(r.Dir, operationsFile), r.Result.Truth.Operations
	if r.Result.Format == 1 {
		layout = operationsOfFormat1
	}
	file, err := os.Open(path)
	if err != nil {
		return layout.load(path, count)
	}
	defer func() { _ = file.Close() }() // nothing was written

	log := make([]change.Operation, min(max(count, 0), script.MaxOperations))
	var group errgroup.Group
	var lines atomic.Int64
	for _, stretch := range stretches(file, layout.header(), int64(runtime.GOMAXPROCS(0))) {
		group.Go(func() error {
			var op change.Operation
			var n int64
			defer func() { lines.Add(n) }()
			return layout.parse(stretch, &op, func() bool {
				if n++; 1 <= op.Version && op.Version <= int64(len(log)) {
					log[op.Version-1] = op
				}
				return true
			})
		})
	}
	if group.Wait() != nil || lines.Load() != count {
		return layout.load(path, count)
	}
	return log, nil
}

// stretches cuts a file between lines, and gives each part after the first the header too.
func stretches(file *os.File, header []byte, count int64) (parts []io.Reader) {
	size, _ := file.Seek(0, io.SeekEnd) // after a failure here or below, the parts do not add up
	var from int64
	var head []byte
	for i := range count {
		to := max(from, size*(i+1)/count)
		rest, _ := bufio.NewReader(io.NewSectionReader(file, to, size)).ReadSlice('\n')
		to += int64(len(rest))
		parts = append(parts, io.MultiReader(bytes.NewReader(head), io.NewSectionReader(file, from, to-from)))
		from, head = to, header
	}
	return parts
}
