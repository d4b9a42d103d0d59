package workshop

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Progress is a small file for each fact, so that two terminals cannot undo each
// other's. A file that is missing or damaged only means that the thing has not happened.
const (
	progressDir = ".progress"
	passedFile  = ".passed" // the answer that passed
	hintsFile   = ".hints"  // how many have been shown
	failedFile  = "failed"  // there once any check has failed
)

// Status is how far a learner is with an exercise.
type Status string

// The statuses. An answer that is edited after passing has to pass again.
const (
	Untouched Status = "to do"
	Edited    Status = "edited"
	Passed    Status = "passed"
)

// Status says how far the learner is with e.
func (f *Folder) Status(e *Exercise) Status {
	answer, err := f.answer(e)
	switch {
	case err != nil || bytes.Equal(answer, e.Starter()):
		return Untouched
	case len(answer) > 0 && bytes.Equal(answer, f.readProgress(e.Name+passedFile)):
		return Passed
	}
	return Edited
}

// next returns the first exercise from this one on, wrapping around, that has not passed; or nil.
// It finishes one part before it turns to the other.
func (f *Folder) next(from *Exercise) (other *Exercise) {
	for _, e := range slices.Concat(Exercises()[from.Number-1:], Exercises()[:from.Number-1]) {
		if !f.offers(e) || f.Status(e) == Passed {
			continue
		} else if e.inPartTwo() == from.inPartTwo() {
			return e
		}
		other = cmp.Or(other, e)
	}
	return other
}

func (f *Folder) hintsShown(e *Exercise) int {
	n, _ := strconv.Atoi(string(f.readProgress(e.Name + hintsFile)))
	return min(max(n, 0), len(e.Hints))
}

func (f *Folder) readProgress(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(f.root, progressDir, name))
	return data
}

func (f *Folder) writeProgress(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Join(f.root, progressDir), 0o777); err != nil {
		return fileError(err)
	}
	return fileError(os.WriteFile(filepath.Join(f.root, progressDir, name), data, 0o666))
}

func (f *Folder) clearProgress(name string) error {
	if err := os.Remove(filepath.Join(f.root, progressDir, name)); !errors.Is(err, fs.ErrNotExist) {
		return fileError(err)
	}
	return nil
}
