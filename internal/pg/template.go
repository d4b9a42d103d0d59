package pg

import (
	"archive/zip"
	"compress/flate"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/folderlock"
)

const (
	templatePrefix = "initdb-"
	// templateLife bounds the cache: upgrades and killed labs leave files that nothing reads.
	templateLife = 30 * 24 * time.Hour
)

var initdbFlags = []string{
	"--username=" + superuser, "--encoding=UTF8", "--locale=C", "--no-sync",
	"--auth=reject",   // until configure writes the real rules
	"--wal-segsize=1", // small segments make retention quick to stage
}

// initialize fills the data folder. initdb is most of a throwaway's start-up, so
// its output is cached: as a zip, whose checksums expose a damaged copy.
func (c *cluster) initialize(ctx context.Context) error {
	template, uncached := c.templatePath()
	if uncached == nil && c.unpack(template) == nil {
		return nil
	}
	if err := os.RemoveAll(c.data()); err != nil {
		return err
	}
	if _, err := c.run(ctx, "", "initdb", append([]string{"--pgdata=" + c.data()}, initdbFlags...)...); err != nil {
		return err
	}
	if uncached == nil {
		prune(filepath.Dir(template))
		_ = pack(c.data(), template) // without it the next start is only slower
	}
	return nil
}

// templatePath names the cached output of these very binaries.
func (c *cluster) templatePath() (string, error) {
	dir, err := folderlock.Cache()
	if err != nil {
		return "", err
	}
	binary, err := os.Stat(c.bin("postgres"))
	if err != nil {
		return "", err
	}
	if filepath.Dir(filepath.Dir(c.binDir)) == c.home {
		return "", errors.New("a private copy of the binaries is new at each start")
	}
	key := sha256.Sum256(fmt.Append(nil, c.binDir, binary.Size(), binary.ModTime().UnixNano(), initdbFlags))
	return filepath.Join(dir, fmt.Sprintf("%s%d-%x.zip", templatePrefix, c.major, key[:8])), nil
}

func prune(cache string) {
	entries, _ := os.ReadDir(cache) // a failure must not stop the run
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), templatePrefix) && time.Since(info.ModTime()) > templateLife {
			_ = os.Remove(filepath.Join(cache, entry.Name()))
		}
	}
}

// pack writes the template whole or not at all, since labs may start together.
func pack(data, template string) error {
	draft, err := os.CreateTemp(filepath.Dir(template), templatePrefix+"draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	archive := zip.NewWriter(draft)
	// Inflating compressed files would double the time to unpack.
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.NoCompression)
	})
	err = errors.Join(archive.AddFS(os.DirFS(data)), archive.Close(), draft.Close())
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), template)
}
