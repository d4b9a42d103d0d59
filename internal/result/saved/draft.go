package saved

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/plumbing/folderlock"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/tally"
)

const draftPrefix = ".cdclab-draft-"

// Draft is a run in the making, in a hidden folder beside or inside its destination.
type Draft struct {
	Run
	// Replay is how long the writes and the captures took. It is not saved: a result is the same every time.
	Replay time.Duration

	destination string
	// numbered says that the lab chose the destination, and may choose again.
	numbered bool
	hidden   string
	// lock is released if this run is killed, which lets a later run remove the draft.
	lock *os.File
}

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)

// FolderName makes a name safe for a folder.
func FolderName(name string) string {
	name = unsafeInName.ReplaceAllString(name, "-")
	return name[:min(len(name), 60)]
}

// NewFolder makes a folder for many runs, where NewDraft would put one.
func NewFolder(out, name string) (string, error) {
	d, err := NewDraft(out, name)
	if err != nil {
		return "", err
	}
	defer d.Discard()
	err = d.Publish()
	return d.Dir, err
}

// NewDraft reserves a place for a run of the named scenario: out, which must be
// new or empty, or with "" a new folder in Home.
func NewDraft(out, scenario string) (*Draft, error) {
	d := &Draft{destination: filepath.Clean(out), numbered: out == ""}
	if d.numbered {
		d.destination = filepath.Join(Home, time.Now().Format("20060102-150405-")+FolderName(scenario))
	}
	parent := filepath.Dir(d.destination)
	if !d.numbered {
		removeAbandoned(d.destination)
		switch entries, err := os.ReadDir(d.destination); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, badFolder("save to %q: %w\nTry: a new or empty folder", out, err)
		case len(entries) > 0:
			return nil, badFolder("save to %q: it already holds %q, and a run overwrites nothing\n"+
				"Try: a new or empty folder", out, entries[0].Name())
		default:
			parent = d.destination // it may be a mount point, which nothing can be renamed onto
		}
	}
	if err := d.create(parent, 0o777); err != nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err // its path may be the hidden folder, which means nothing to the user
		}
		return nil, badFolder("save to %q: %w\nTry: --out with a folder that you may write", d.destination, err)
	}
	return d, nil
}

// Temporary returns a draft for a run that will be read and discarded.
func Temporary() (*Draft, error) {
	d := &Draft{}
	if err := d.create(os.TempDir(), 0o700); err != nil {
		return nil, fmt.Errorf("make a folder for the run: %w", err)
	}
	return d, nil
}

func (d *Draft) create(parent string, mode fs.FileMode) (err error) {
	removeAbandoned(parent)
	d.hidden = filepath.Join(parent, draftPrefix+rand.Text())
	d.Dir = d.hidden
	if err := os.MkdirAll(d.hidden, mode); err != nil {
		return err
	}
	if d.lock, err = folderlock.Take(d.hidden); err != nil {
		d.Discard()
	}
	return err
}

// removeAbandoned removes the drafts that killed runs left in dir.
func removeAbandoned(dir string) {
	for _, draft := range folderlock.Abandoned(dir, draftPrefix) {
		_ = os.RemoveAll(draft) // what cannot be removed stays hidden
	}
}

// Complete gives the draft what the run found. Its events can then be judged.
func (d *Draft) Complete(res *result.Result, truth *tally.Truth, record Record) {
	d.Result, d.Truth, d.Record = res, truth, record
	d.judgments, d.fates = make([]*tally.Judgment, len(record.Evidence)), make([]*Fates, len(record.Evidence))
}

// Attach adds a file to the draft.
func (d *Draft) Attach(name string, write func(io.Writer) error) error {
	file, err := os.Create(filepath.Join(d.Dir, name))
	if err == nil {
		buffered := bufio.NewWriterSize(file, bufferSize)
		if err = write(buffered); err == nil {
			err = buffered.Flush()
		}
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", name, err)
	}
	return nil
}

// Save writes the rest of the run and moves it to its destination, which becomes Dir.
func (d *Draft) Save() error {
	var group errgroup.Group
	for name, write := range map[string]func(io.Writer) error{
		operationsFile: func(w io.Writer) error { return operations.write(w, d.Truth.Operations) },
		initialFile:    func(w io.Writer) error { return states.write(w, d.Truth.Initial) },
		finalFile:      func(w io.Writer) error { return states.write(w, d.Truth.Final) },
		evidenceFile:   func(w io.Writer) error { return json.NewEncoder(w).Encode(d.Record) },
		resultFile:     d.Result.WriteJSON,
	} {
		group.Go(func() error { return d.Attach(name, write) })
	}
	group.Go(d.attachFates)
	if d.Result.Tables != nil {
		group.Go(func() error { return d.Attach(keysFile, d.writeKeys) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return d.Publish()
}

// Publish moves the draft to its destination as it is. Short of Save it has no result, and is no saved run.
func (d *Draft) Publish() error {
	if err := folderlock.Release(d.lock); err != nil {
		return fmt.Errorf("save the run: %w", err)
	}
	move := d.rename
	if filepath.Dir(d.hidden) == d.destination {
		move = d.moveUp
	}
	if err := move(); err != nil {
		return fmt.Errorf("save the run: %w", err)
	}
	d.Dir = d.destination
	return nil
}

// Published reports whether the draft has reached its destination.
func (d *Draft) Published() bool { return d.Dir != d.hidden }

// rename never replaces anything: os.Rename refuses to put a folder in the place of a folder or a file.
func (d *Draft) rename() error {
	base := d.destination
	for n := 2; ; n++ {
		err := os.Rename(d.hidden, d.destination)
		if !d.numbered || !errors.Is(err, fs.ErrExist) {
			return err
		}
		d.destination = fmt.Sprintf("%s-%d", base, n)
	}
}

// moveUp empties the draft into the folder around it, result last.
func (d *Draft) moveUp() error {
	files, err := fs.Glob(os.DirFS(d.hidden), "*")
	if err != nil {
		return err
	}
	if i := slices.Index(files, resultFile); i >= 0 {
		files = append(slices.Delete(files, i, i+1), resultFile)
	}
	for _, name := range files {
		if _, err := os.Lstat(filepath.Join(d.destination, name)); err == nil {
			return fmt.Errorf("%s has appeared in %s, and a run overwrites nothing", name, d.destination)
		}
	}
	for _, name := range files {
		if err := os.Rename(filepath.Join(d.hidden, name), filepath.Join(d.destination, name)); err != nil {
			return err
		}
	}
	return os.Remove(d.hidden)
}

// Discard removes the draft, unless it has been saved.
func (d *Draft) Discard() {
	_ = d.lock.Close()         // it may be closed already
	_ = os.RemoveAll(d.hidden) // what cannot be removed stays hidden
}
