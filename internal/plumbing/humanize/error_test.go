package humanize_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

func TestErrorsLoseGosWordsAndKeepOurs(t *testing.T) {
	absent := &fs.PathError{Op: "open", Path: "a.csv", Err: fs.ErrNotExist}
	refused := &net.OpError{
		Op: "dial", Net: "tcp", Addr: &net.TCPAddr{IP: net.IPv6loopback, Port: 80},
		Err: os.NewSyscallError("connect", syscall.ECONNREFUSED),
	}
	get := &url.Error{Op: "Get", URL: "http://[::1]:80/", Err: refused}
	for want, err := range map[string]error{
		"load: a.csv: file does not exist\nTry: b.csv":             fmt.Errorf("load: %w\nTry: b.csv", absent),
		"read a.csv: file does not exist":                          fmt.Errorf("read a.csv: %w", absent),
		"a.csv: file does not exist\n[::1]:80: connection refused": errors.Join(absent, refused),
		"http://[::1]:80/: connection refused":                     get,
		"read GEOFF: nothing more came":                            fmt.Errorf("read GEOFF: %w", io.EOF),
		"found a stray ' '":                                        json.Unmarshal([]byte("tru e"), new(bool)),
		`found a stray '\''`:                                       json.Unmarshal([]byte("'a'"), new(string)),
	} {
		if got := humanize.Error(err); got != want {
			t.Errorf("%q became %q, want %q", err, got, want)
		}
	}
}
