package pg

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// unpack makes the data folder equal to the template. It dates each file that it writes, so that in a spare folder
// it can leave those that no server has written since.
func (f *folder) unpack(template string) error {
	file, err := os.Open(template)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing was written
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return err
	}
	date := info.ModTime().Add(-time.Hour) // this template's alone, and before any write
	lacking := map[string]*zip.File{}
	for _, entry := range archive.File {
		lacking[filepath.Join(f.data(), entry.Name)] = entry
	}
	if err := errors.Join(os.MkdirAll(f.data(), 0o700), f.discardChanged(lacking, date)); err != nil {
		return err
	}
	for _, entry := range archive.File { // a folder comes before its files
		if path := filepath.Join(f.data(), entry.Name); lacking[path] != nil {
			if err := extract(entry, path, date); err != nil {
				return err
			}
		}
	}
	return f.account.chown(f.data())
}

// discardChanged removes all that is not as it was unpacked, and takes the rest out of lacking.
func (f *folder) discardChanged(lacking map[string]*zip.File, date time.Time) error {
	return filepath.Walk(f.data(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == f.data() {
			return err
		}
		if entry := lacking[path]; entry != nil && entry.Mode().Type() == info.Mode().Type() &&
			(info.IsDir() || info.ModTime().Equal(date)) {
			delete(lacking, path)
			return nil
		}
		if err := os.RemoveAll(path); err != nil || !info.IsDir() {
			return err
		}
		return filepath.SkipDir
	})
}

func extract(entry *zip.File, path string, date time.Time) error {
	if !filepath.IsLocal(entry.Name) {
		return zip.ErrInsecurePath
	} else if entry.Mode().IsDir() {
		return os.Mkdir(path, 0o700)
	}
	from, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close(), os.Chtimes(path, time.Time{}, date))
}
