package pipeline

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
)

// program is the part of a pipeline that the lab starts and can end: a command, or Go code.
type program interface {
	// run runs it once: a stream until it is signalled or ctx ends, or a tool to its end.
	run(context.Context, Source) error
	// signal delivers a fault.Kill or a fault.Stop, and reap then ends whatever is left.
	signal(context.Context, *fault.Attempt) error
	reap() error
	// holdOutput reports whether the program will now stand still at its next event, until releaseOutput.
	holdOutput() bool
	// releaseOutput lets it go on: until enough has come out, or with nil for good.
	releaseOutput(enough func() bool)
	close()
}

// goCode is a Func. It cannot be sent SIGKILL, so a kill takes away its connections and its output, and then ends
// its context.
type goCode struct {
	f       Func
	deliver func(change.Event) error
	// delivering is locked for the length of a hold.
	delivering sync.RWMutex
	held       atomic.Bool
	limit      limit
	cancel     atomic.Pointer[context.CancelCauseFunc]
}

var errKilled = errors.New("the pipeline has been killed")

// returnedError is to Go code what an *exec.ExitError is to a command.
type returnedError struct{ error }

func (e returnedError) Unwrap() error { return e.error }

func (c *goCode) run(ctx context.Context, source Source) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.cancel.Store(&cancel)
	err := c.f(ctx, source, func(e change.Event) error {
		c.limit.wait()
		c.delivering.RLock()
		defer c.delivering.RUnlock()
		if errors.Is(context.Cause(ctx), errKilled) {
			return errKilled
		}
		return c.deliver(e)
	})
	if err != nil {
		return returnedError{err}
	}
	return nil
}

func (c *goCode) signal(_ context.Context, attempt *fault.Attempt) error {
	if cancel := c.cancel.Load(); cancel != nil && attempt.Kind == fault.Kill {
		(*cancel)(errKilled)
	} else if cancel != nil {
		(*cancel)(nil)
	}
	return nil
}

func (c *goCode) holdOutput() bool {
	c.delivering.Lock()
	c.held.Store(true)
	return true
}

func (c *goCode) releaseOutput(enough func() bool) {
	c.limit.set(enough)
	if c.held.Swap(false) {
		c.delivering.Unlock()
	}
}

func (c *goCode) reap() error { return nil }
func (c *goCode) close()      {}
