//go:build unix

package pg

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// working starts a cluster from the binaries under test.
func working(t *testing.T, installed ...string) *cluster {
	t.Helper()
	installed = append(append(installed, os.Getenv("LAB_PG_BIN")), installedDirs()...)
	c, err := startCluster(t.Context(), Options{Progress: t.Output()}, installed,
		downloader{CacheDir: t.TempDir(), Offline: true})
	must(t, err)
	t.Cleanup(func() { must(t, c.close()) })
	return c
}

// scripts makes a bin folder of shell scripts that any user can run.
func scripts(t *testing.T, bodies map[string]string) string {
	dir, err := os.MkdirTemp("/tmp", "bin")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	for name, body := range bodies {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	}
	return dir
}

func unusable(t *testing.T) []string {
	return []string{
		scripts(t, map[string]string{"psql": "", "initdb": ""}),
		scripts(t, map[string]string{"postgres": "echo 'postgres (PostgreSQL) 13.9'", "initdb": ""}),
		scripts(t, map[string]string{"postgres": "echo 'libicu is missing' >&2; exit 127", "initdb": ""}),
		scripts(t, map[string]string{
			"postgres": "echo 'postgres (PostgreSQL) 19beta1'", "initdb": "echo 'no postgres.bki' >&2; exit 1",
		}),
	}
}

func TestUnusableInstallsDoNotHideAGoodOne(t *testing.T) {
	if c := working(t, unusable(t)...); c.postmaster.await(t.Context(), "ready") != nil {
		t.Error("the server is not up")
	}
}

func TestFailedDownloadSaysWhatToInstall(t *testing.T) {
	for want, mirror := range map[string]http.HandlerFunc{
		"SHA-256 mismatch": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("not PostgreSQL")) },
		"download failed":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(mirror)
		defer server.Close()
		var progress strings.Builder
		_, err := startCluster(t.Context(), Options{Progress: &progress}, unusable(t),
			downloader{CacheDir: t.TempDir(), BaseURL: server.URL, Client: server.Client()})
		if err == nil {
			t.Fatal("a server started")
		}
		for _, part := range []string{
			want, "Downloading", "13.9", "libicu", "postgres.bki", "Try: install one (apt install postgresql",
		} {
			if text := progress.String() + err.Error(); !strings.Contains(text, part) {
				t.Errorf("want %q in: %s", part, text)
			}
		}
	}
}

func TestBundleInAPrivateCacheRuns(t *testing.T) {
	installed := working(t)
	bundle := t.TempDir()
	must(t, os.Chmod(bundle, 0o700))
	must(t, os.Rename(scripts(t, map[string]string{
		"postgres": `exec "` + installed.bin("postgres") + `" "$@"`,
		"initdb":   `exec "` + installed.bin("initdb") + `" "$@"`,
	}), filepath.Join(bundle, "bin")))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")

	dir, err := newFolder()
	must(t, err)
	c := &cluster{folder: dir, port: 5432}
	defer func() { must(t, c.close()) }()
	must(t, c.useBundle(t.Context(), bundle))
	must(t, c.configure(t.Context(), Options{}))
	must(t, c.start(t.Context()))
}

func TestBundleThatCannotLoadSaysWhatItNeeds(t *testing.T) {
	bundle := t.TempDir()
	const loader = `echo "libc.so.6: version GLIBC_2.36 not found" >&2; exit 1`
	bin := scripts(t, map[string]string{"postgres": loader, "initdb": loader})
	must(t, os.Rename(bin, filepath.Join(bundle, "bin")))
	dir, err := newFolder()
	must(t, err)
	c := &cluster{folder: dir}
	defer func() { must(t, c.close()) }()
	if err := c.useBundle(t.Context(), bundle); err == nil || !strings.Contains(err.Error(), "needs glibc 2.36") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedTemplateIsReplaced(t *testing.T) {
	whole, err := working(t).templatePath()
	must(t, err)
	damaged, err := os.ReadFile(whole)
	must(t, err)
	for i := range 16 << 10 {
		damaged[len(damaged)/2+i] ^= 0xff
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	cache, err := os.UserCacheDir()
	must(t, err)
	template := filepath.Join(cache, "cdclab", filepath.Base(whole))
	must(t, errors.Join(os.MkdirAll(filepath.Dir(template), 0o700), os.WriteFile(template, damaged, 0o600)))

	stale := filepath.Join(cache, "cdclab", templatePrefix+"14-old.zip")
	must(t, os.WriteFile(stale, nil, 0o600))
	must(t, os.Chtimes(stale, time.Time{}, time.Now().Add(-2*templateLife)))

	working(t)
	must(t, (&folder{home: t.TempDir()}).unpack(template))
	if _, err := os.Stat(stale); err == nil {
		t.Error("a stale template is still there")
	}
}
