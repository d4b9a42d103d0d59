package pipeline

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// output is the lab's end of a command's standard output, which it can hold. A pipeline whose output is held stands
// still at its next write, with all that it has in hand. What it wrote before that has been delivered.
type output struct {
	pipe *os.File
	// reading is locked by each read, and for the length of a hold.
	reading sync.Mutex
	held    atomic.Bool
	// padded says that the pipe has been filled up with NULs, which no event holds.
	padded bool
	limit  limit
}

// limit holds a pipeline again once enough has come out of it.
type limit struct{ enough atomic.Pointer[func() bool] }

// set takes nil for no limit.
func (l *limit) set(enough func() bool) { l.enough.Store(&enough) }

func (l *limit) wait() {
	for enough := l.enough.Load(); enough != nil && *enough != nil && (*enough)(); enough = l.enough.Load() {
		time.Sleep(checkEvery)
	}
}

func (o *output) Read(p []byte) (int, error) {
	for {
		o.limit.wait()
		o.reading.Lock()
		n, err := o.pipe.Read(p)
		if o.padded {
			n = len(slices.DeleteFunc(p[:n], func(b byte) bool { return b == 0 }))
		}
		o.reading.Unlock()
		if n > 0 || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
}

// hold reports whether the command's next write will block.
func (o *output) hold() bool {
	if o.pipe.SetReadDeadline(time.Now()) != nil { // ends the read under way
		return false
	}
	o.reading.Lock()
	o.padded = true
	o.held.Store(true)
	if o.pipe.SetReadDeadline(time.Time{}) != nil || fill(o.pipe) != nil {
		o.release()
	}
	return o.held.Load()
}

func (o *output) release() { o.releaseUntil(nil) }

func (o *output) releaseUntil(enough func() bool) {
	o.limit.set(enough)
	if o.held.Swap(false) {
		o.reading.Unlock()
	}
}
