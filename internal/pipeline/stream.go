package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

// stream is the capture for a pipeline that runs at its own pace.
type stream struct {
	*audit
	supervisor *supervisor
	// markerStamp is that of the latest marker row, and marked where the latest were written.
	markerStamp change.Stamp
	marked      mark
	// lowestEnrolled is the number of the latest marker whose key is known.
	lowestEnrolled int64
	// starting says that the pipeline has had no chance to deliver since it was started.
	starting bool
	// confirming is what the lab has learnt of how it confirms.
	confirming confirming
}

var (
	_ capture.Stream = (*stream)(nil)
	_ capture.Copier = (*stream)(nil)
)

var (
	errEnded   = errors.New("the pipeline ended")
	errRefused = fault.Missed("the pipeline had stopped, as its slot was lost")
)

// ErrKeepsFailing is for a pipeline that never exits, but starts over whenever it fails, as a subscription does.
var ErrKeepsFailing = errors.New("the pipeline kept failing")

// GaveUp reports whether an audit's error is one that the pipeline itself stopped with, unlike a hang.
func GaveUp(err error) bool {
	_, exited := errors.AsType[*exec.ExitError](err)
	_, returned := errors.AsType[returnedError](err)
	return exited || returned || errors.Is(err, ErrKeepsFailing)
}

// A few retries explain a timeout. After this many the lab does not wait for it.
const fewRetries, mostRetries = 3, 100

// openStream starts the pipeline, and returns once it is reading the table, or is held half-way through its copy.
func openStream(ctx context.Context, a *audit) (capture.Capture, error) {
	c := &stream{audit: a, markerStamp: a.env.Start, starting: true}
	a.evidence.WallClock = !a.env.Live // the scripted clock stands still for a stream, so it has no lag
	begin := c.awaitReady
	if a.holdsCopy() {
		// Markers that first came in mid-copy would shift its pages, and so undo a skip that the script had caused.
		if _, err := c.writeMarkers(ctx, a.inbox.newMarkers(), 0, a.env.Start); err != nil {
			a.Close()
			return nil, err
		}
		a.holdCopy()
		begin = c.awaitHalfCopy
	}
	c.supervisor = newSupervisor(ctx, a)
	if err := begin(ctx); err != nil {
		err = c.fail(err)
		c.Close()
		return nil, err
	}
	c.inbox.beginScript()
	return c, nil
}

// awaitReady returns once the pipeline is reading the table's changes.
func (c *stream) awaitReady(ctx context.Context) error {
	if err := c.passReady(ctx, nil); err != nil {
		return err
	}
	if c.noteFirstCopy(); c.env.Live && c.env.HasFaults && !c.holdsCopy() { // now, so that no fault is late for it
		if err := c.measureConfirming(ctx); err != nil {
			return err
		}
	}
	return c.removeMarkers(ctx)
}

func (c *stream) passReady(ctx context.Context, unless func() bool) error {
	ready := barrier{goal: "was ready", unless: unless}
	err := c.pass(ctx, ready)
	if err == nil && c.Copies() { // the first markers may have come out as part of the copy
		err = c.pass(ctx, ready)
	}
	return err
}

// awaitHalfCopy returns once the proxy holds the pipeline, or it has proved ready without reading half of the table.
func (c *stream) awaitHalfCopy(ctx context.Context) error {
	began := time.Now()
	holding := func() bool { return c.proxy.Status().Holding }
	err := c.passReady(ctx, holding)
	if err == nil { // it may copy the table beside its stream
		_, err = waitUpTo(ctx, max(time.Second, c.Settle), checkEvery, func() (bool, error) {
			ended, _ := c.supervisor.tend()
			return ended || holding(), nil
		})
	}
	c.copyHeld, c.startTime = holding(), time.Since(began)
	return err
}

// FinishCopy implements capture.Copier.
func (c *stream) FinishCopy(ctx context.Context, _ time.Duration) error {
	if !c.holdsCopy() || c.evidence.Refusal != nil {
		return nil
	}
	c.proxy.Release()
	if err := c.awaitReady(ctx); !errors.Is(err, errRefused) {
		return c.fail(err)
	}
	return nil
}

// Follow implements capture.Stream.
func (c *stream) Follow(ctx context.Context, written <-chan struct{}) error {
	for tick := time.Tick(askEvery); written != nil; {
		select {
		case <-written:
			written = nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
			// After a fault, whatever next waits for the pipeline finds out whether it was right to end.
			if ended, err := c.supervisor.tend(); ended && c.struck.Load() == 0 {
				return c.fail(endedBefore("had caught up", err))
			}
		}
	}
	if err := c.catchUp(ctx); err != nil && !errors.Is(err, errRefused) {
		return c.fail(err)
	}
	c.stop()
	if err := c.finish(ctx); err != nil {
		return err
	}
	return c.removeMarkers(ctx)
}

func (c *stream) catchUp(ctx context.Context) error {
	// A pipeline that selects by stamp must find the markers beyond wherever its cursor stands.
	newest, err := c.newestStamp(ctx)
	if err != nil {
		return err
	}
	c.markerStamp = max(c.markerStamp, newest)
	if !c.env.Live {
		c.markerStamp = max(c.markerStamp, c.env.Clock(c.env.Duration))
	}
	if err := c.pass(ctx, barrier{goal: "had caught up", last: true}); err != nil {
		return err
	}
	return wait.Until(ctx, askEvery, func() (bool, error) {
		ended, exit := c.supervisor.tend()
		p, err := c.inbox.status()
		switch {
		case err != nil:
			return false, err
		case exit != nil:
			return false, endedBefore("had caught up", exit)
		case ended:
			return true, nil
		}
		if settled, err := c.settled(ctx); settled || err != nil || time.Since(p.lastNewAt) <= c.Settle+c.Timeout {
			return settled, err
		}
		return false, fmt.Errorf("the copy kept changing, with nothing new, and never held still for %s"+
			"\nTry: --every, for a pipeline that starts over again and again", humanize.Duration(c.Settle))
	})
}

// await asks done until it says yes, while the pipeline lives and makes progress. It returns errRefused for one that
// has rightly stopped, and fault.ErrNotYet for one that waits for the script.
func (c *stream) await(ctx context.Context, goal string, done func(progress) (bool, error)) error {
	if c.evidence.Refusal != nil {
		return errRefused
	}
	before, askedAt := c.inbox.restartTimeout(), time.Now()
	return wait.Until(ctx, checkEvery, func() (bool, error) {
		ended, exit := c.supervisor.tend() // first, so that the inbox has all of an ended pipeline's events
		p, err := c.inbox.status()
		if err != nil {
			return false, err
		}
		c.starting = c.starting && p.newEvents == before
		if yes, err := done(p); yes || err != nil {
			return yes, err
		}
		limit := c.timeout(c.starting)
		timedOut := time.Since(p.lastNewAt) > limit
		switch retries := c.readings.retries(p.lastNewAt); {
		case c.refuses(exit):
			c.supervisor.stop()
			return false, errRefused
		case ended:
			return false, endedBefore(goal, exit)
		case retries >= mostRetries, timedOut && retries >= fewRetries:
			return false, fmt.Errorf("%w before it %s: again and again it began to read at the same position, "+
				"and delivered nothing\nTry: its log, or for a subscription the server's", ErrKeepsFailing, goal)
		case timedOut:
			return false, timeoutError(fmt.Sprintf("the pipeline delivered nothing new for %s before it %s",
				humanize.Duration(limit), goal))
		case time.Since(askedAt) > 2*askEvery:
			askedAt = time.Now()
			return false, c.checkWaitsForScript(ctx)
		}
		return false, nil
	})
}

func endedBefore(goal string, exit error) error {
	if isInputError(exit) {
		return exit
	} else if exit != nil {
		return fmt.Errorf("the pipeline failed before it %s: %w", goal, exit)
	}
	return fmt.Errorf("%w before it %s", errEnded, goal)
}

// fail stops the pipeline first, so that the error can quote all that it printed. What is no failure passes through.
func (c *stream) fail(err error) error {
	if !isFailure(err) {
		return err
	}
	c.stop()
	return c.explain(err)
}

func (c *stream) stop() {
	c.inbox.close()
	c.releaseOutput()
	c.supervisor.stop()
}

func (c *stream) Close() {
	c.stop()
	c.audit.Close()
}
