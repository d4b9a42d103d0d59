package workshop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/input"
	content "github.com/cdclab/cdclab/workshop"
)

const readme = "README.md"

// Folder is a learner's copy of the workshop.
type Folder struct {
	// root is the workshop's folder, and here the one that the learner is in.
	root, here string
}

// Init writes the workshop into dir. It counts the files that it wrote, and
// those that were there already, which it leaves as they are.
func Init(dir string) (written, kept int, err error) {
	names := []string{readme}
	for _, e := range Exercises() {
		names = append(names, e.Name+"/"+readme, e.Name+"/"+e.File)
	}
	for _, name := range names {
		created, err := create(filepath.Join(dir, name), must(content.Files.ReadFile(name)))
		if err != nil {
			return 0, 0, err
		} else if created {
			written++
		}
	}
	return written, len(names) - written, nil
}

// Open finds the workshop that dir is, or is inside.
func Open(dir string) (*Folder, error) {
	here, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for root := here; ; root = filepath.Dir(root) {
		if f := (&Folder{root, here}); slices.ContainsFunc(Exercises(), f.has) {
			return f, nil
		}
		if root == filepath.Dir(root) {
			return nil, &input.Error{
				Cause: "this is not a workshop's folder",
				Try:   "cd into yours, or make one with: lab workshop init my-workshop",
			}
		}
	}
}

func (f *Folder) has(e *Exercise) bool {
	_, err := os.Stat(filepath.Join(f.root, e.Name))
	return err == nil
}

// offers reports whether e is among the learner's. A folder is whole without part two.
func (f *Folder) offers(e *Exercise) bool { return !e.inPartTwo() || f.has(e) }

// enclosingExercise returns the exercise whose folder the learner is in, or nil.
func (f *Folder) enclosingExercise() *Exercise {
	below, _ := filepath.Rel(f.root, f.here) // here is under root
	name, _, _ := strings.Cut(filepath.ToSlash(below), "/")
	if i := slices.IndexFunc(Exercises(), func(e *Exercise) bool { return e.Name == name }); i >= 0 {
		return Exercises()[i]
	}
	return nil
}

// Path is that of an exercise's file, relative to the learner's working folder.
func (f *Folder) Path(e *Exercise, name string) string {
	path, _ := filepath.Rel(f.here, filepath.Join(f.root, e.Name, name)) // both are absolute, on one volume
	return path
}

// answer reads the learner's file, to just past the limit.
func (f *Folder) answer(e *Exercise) ([]byte, error) {
	file, err := os.Open(filepath.Join(f.root, e.Name, e.File))
	if errors.Is(err, fs.ErrNotExist) {
		try := fmt.Sprint("lab workshop reset ", e.Number)
		return nil, &input.Error{File: f.Path(e, e.File), Cause: "there is no such file", Try: try}
	} else if err != nil {
		return nil, fileError(err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxAnswerBytes+1))
	return data, fileError(err)
}

// replace puts data in the learner's file. If they had edited it, it returns the path of a copy.
func (f *Folder) replace(e *Exercise, data []byte) (copied string, err error) {
	dir := filepath.Join(f.root, e.Name)
	if _, err := create(filepath.Join(dir, readme), e.file(readme)); err != nil {
		return "", err
	}
	old, err := os.ReadFile(filepath.Join(dir, e.File))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fileError(err)
	}
	edited := len(old) > 0 && !bytes.Equal(old, e.Starter()) && !bytes.Equal(old, data)
	for n, ext := 1, filepath.Ext(e.File); edited && copied == ""; n++ {
		name := fmt.Sprintf("%s.saved-%d%s", strings.TrimSuffix(e.File, ext), n, ext)
		if created, err := create(filepath.Join(dir, name), old); err != nil {
			return "", err
		} else if created {
			copied = f.Path(e, name)
		}
	}
	// In place, so that the file keeps its owner and its mode.
	return copied, fileError(os.WriteFile(filepath.Join(dir, e.File), data, 0o666))
}

// create writes a file, unless it exists.
func create(path string, data []byte) (created bool, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return false, fileError(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, fileError(err)
	}
	_, err = file.Write(data)
	return true, fileError(errors.Join(err, file.Close()))
}

// fileError reports a file error as the learner's to fix, not as a failure of the lab.
func fileError(err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	mistake := &input.Error{File: failed.Path, Cause: failed.Err.Error()}
	if errors.Is(err, fs.ErrPermission) {
		mistake.Try = "a folder of your own; in a container, make it before you mount it, " +
			`and pass --user "$(id -u):$(id -g)"`
	}
	return mistake
}
