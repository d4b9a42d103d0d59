// Package saved keeps a run in a folder: its result, its operation log, and each
// capture's events and evidence. That is enough to score it again, with no server.
//
// Events go to the folder as they arrive, so a run's memory does not grow with
// them. A folder is a run once it has a result.json, which comes last; it is
// safe from a killed lab, but not from a machine that loses power.
package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/tally"
)

// Home is where runs go by default, under the working directory.
const Home = "lab-runs"

const (
	resultFile     = "result.json"
	evidenceFile   = "evidence.json"
	operationsFile = "operations.csv"
	initialFile    = "initial.csv"
	finalFile      = "final.csv"
	keysFile       = "keys.csv"
)

// Captures are numbered in file names, as their own names are the user's text.
func eventsFile(capture int) string { return fmt.Sprintf("events-%d.csv", capture+1) }
func fatesFile(capture int) string  { return fmt.Sprintf("fates-%d.json", capture+1) }

// ErrFolder is wrapped by every error that choosing another folder would mend.
var ErrFolder = errors.New("bad run folder")

type folderError struct{ error }

func (e folderError) Unwrap() error { return e.error }

func (folderError) Is(target error) bool { return target == ErrFolder }

func badFolder(format string, args ...any) error { return folderError{fmt.Errorf(format, args...)} }

// Run is a finished run.
type Run struct {
	Dir    string
	Result *result.Result
	// Truth, Record and Keys are empty in an opened run until Load.
	Truth *tally.Truth
	Record
	// Keys has each row's real key by its id, unless the run is on items.
	Keys map[int64]string

	// resultSum is the checksum of an opened run's result.json.
	resultSum uint32
	judgments []*tally.Judgment
	fates     []*Fates
}

// Record is the content of evidence.json: where each capture looked.
type Record struct {
	// Zero is the stamp of time zero.
	Zero change.Stamp `json:"zero"`
	// Evidence runs parallel to Result.Captures.
	Evidence []change.Evidence `json:"captures"`
}

// Open reads the result of the run in dir, or with "" of the latest in Home.
// Dir may also be the name of a folder in Home.
func Open(dir string) (*Run, error) {
	if dir == "" {
		return latest()
	}
	r := &Run{Dir: dir}
	if !isRun(dir) {
		if r.Dir = filepath.Join(Home, dir); !isRun(r.Dir) {
			return nil, badFolder("open %q: it is not a saved run, as it has no %s\n"+
				"Try: a folder that lab run made, or no folder for the latest in %s", dir, resultFile, Home)
		}
	}
	var header struct{ Format int }
	if err := r.readJSON(resultFile, &header); err != nil {
		return nil, err
	}
	if header.Format < 1 || header.Format > result.Format {
		return nil, badFolder("open %q: it has format %d, and this lab reads formats 1 to %d\nTry: a newer lab",
			dir, header.Format, result.Format)
	}
	if err := r.readJSON(resultFile, &r.Result); err != nil {
		return nil, err
	}
	for _, c := range r.Result.Captures {
		if c.Score != nil && (c.Cost == nil || len(c.LostByPeriod) != len(r.Result.Periods.Changes)) {
			return nil, badFolder("read %s: capture %q lacks some of its figures: the file has been edited",
				filepath.Join(r.Dir, resultFile), c.Name)
		}
	}
	return r, nil
}

func isRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, resultFile))
	return err == nil
}

func latest() (*Run, error) {
	entries, err := os.ReadDir(Home)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, badFolder("find the latest run: %w", err)
	}
	var dir string
	var saved time.Time
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(Home, entry.Name(), resultFile))
		if err == nil && !strings.HasPrefix(entry.Name(), draftPrefix) && !info.ModTime().Before(saved) {
			dir, saved = filepath.Join(Home, entry.Name()), info.ModTime()
		}
	}
	if dir == "" {
		return nil, badFolder("find the latest run: there is none in %s\n"+
			"Try: lab run, or name the folder of a run", Home)
	}
	return Open(dir)
}

func (r *Run) readJSON(name string, into any) error {
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if name == resultFile {
		r.resultSum = crc32.ChecksumIEEE(data)
	}
	if err != nil {
		return badFolder("read %s: %w", filepath.Join(r.Dir, name), err)
	}
	return nil
}

// Load reads the Truth and the Record, unless the run has them already.
func (r *Run) Load() error {
	if r.Truth != nil {
		return nil
	}
	if err := r.readJSON(evidenceFile, &r.Record); err != nil {
		return err
	}
	initial, initialErr := states.load(filepath.Join(r.Dir, initialFile), int64(r.Result.Workload.Rows))
	log, logErr := r.loadOperations()
	final, finalErr := states.load(filepath.Join(r.Dir, finalFile), int64(r.Result.Workload.Rows))
	if err := errors.Join(initialErr, logErr, finalErr, r.LoadKeys()); err != nil {
		return err
	}
	whole := len(r.Evidence) == len(r.Result.Captures) && len(initial) == r.Result.Workload.Rows &&
		int64(len(log)) == r.Result.Truth.Operations
	for i := range log {
		whole = whole && log[i].Version == int64(i+1)
	}
	if !whole {
		return badFolder("read %s: its files do not agree with %s: one has been edited or cut short",
			r.Dir, resultFile)
	}
	r.Truth = tally.NewTruth(initial, log, final, r.Result.TableNames()...)
	r.Truth.Live, r.Truth.Faults = r.Result.Clock == tally.WallClock, r.Result.FaultSpans()
	for i := range r.Evidence {
		r.Evidence[i].Format1 = r.Result.Format == 1
	}
	r.judgments, r.fates = make([]*tally.Judgment, len(r.Evidence)), make([]*Fates, len(r.Evidence))
	return nil
}
