package record

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/pg/catalog"
)

// save writes the script to path, and a scenario of strategies beside it.
func save(path string, spool *spool, began time.Time, lag time.Duration, sessionZone *int64) (*Summary, error) {
	clock, err := newClock(spool, began, lag, sessionZone)
	if err != nil {
		return nil, err
	}
	s := &Summary{zone: duration(clock.zone), fast: duration(clock.fast)}
	w := &scriptWriter{Summary: s, clock: clock}
	if s.Script, err = create(path, func(out io.Writer) error { return w.writeTo(out, spool) }); err != nil {
		return nil, fmt.Errorf("write the script: %w", err)
	}
	s.chooseIntervals()
	if beside := strings.TrimSuffix(s.Script, filepath.Ext(s.Script)) + ".yaml"; free(beside) {
		if s.Strategies, err = create(beside, s.writeStrategies); err != nil {
			return s, fmt.Errorf("write the scenario of strategies: %w", err)
		}
	}
	return s, nil
}

func checkFree(path string) error {
	switch {
	case !strings.EqualFold(filepath.Ext(path), ".csv"):
		return catalog.Refuse("-o recording.csv", "write %s: lab run knows a script by a name that ends in .csv", path)
	case !free(path):
		return catalog.Refuse("-o with another name", "write %s: it exists, and the lab overwrites nothing", path)
	}
	return nil
}

func free(path string) bool {
	_, err := os.Lstat(path)
	return err != nil
}

// create writes a file atomically, and returns its name. That is path, or if
// someone has taken path during the recording, path with a number.
func create(path string, write func(io.Writer) error) (string, error) {
	draft, err := os.CreateTemp(filepath.Dir(path), ".lab-record-*")
	if err != nil {
		return "", withoutPath(err)
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return "", withoutPath(err)
	}
	ext := filepath.Ext(path)
	for n, name := 2, path; ; n, name = n+1, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, ext), n, ext) {
		claim, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		// Unlike a temporary file, this one has the permissions that the user's umask asks for.
		if info, err := claim.Stat(); err == nil {
			_ = os.Chmod(draft.Name(), info.Mode()) // some file systems have none
		}
		return name, errors.Join(claim.Close(), os.Rename(draft.Name(), name))
	}
}

// withoutPath leaves out the name of a temporary file, which would tell the user nothing.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
