package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

var _ fault.Target = (*stream)(nil)

// confirming is how soon a pipeline confirms what has come out of it.
type confirming struct {
	measured, tooRare, slowerThanTimer bool
	period                             time.Duration
}

// confirmLimit is how long the lab waits for a pipeline's confirmation.
func (c *stream) confirmLimit() time.Duration { return max(3*time.Second, c.Settle) }

// Aim implements fault.Target.
func (c *stream) Aim(ctx context.Context, attempt *fault.Attempt) error {
	if attempt.When == fault.MidSnapshot {
		return cmp.Or(c.awaitCopyAgain(ctx), c.checkAim(ctx, attempt), c.awaitCopiedRows(ctx))
	}
	prepare := c.catchUpAndConfirm
	if !c.confirming.measured {
		prepare = c.measureConfirming
	}
	if err := prepare(ctx); err != nil {
		return c.fail(err)
	}
	if err := c.checkAim(ctx, attempt); err != nil {
		return err
	}
	if attempt.When.NeedsCommit() {
		return c.holdNextChange(ctx)
	}
	return c.fail(c.awaitStatusTimer(ctx, attempt))
}

// measureConfirming catches up twice: from one confirmation to the next shows the period of a pipeline's timer.
func (c *stream) measureConfirming(ctx context.Context) error {
	for range 2 {
		if err := c.catchUpAndConfirm(ctx); err != nil {
			return err
		}
	}
	c.confirming.measured, c.confirming.period = true, c.reaction
	return nil
}

// catchUpAndConfirm returns once the pipeline has nothing in hand, and learns how long it takes to get there.
func (c *stream) catchUpAndConfirm(ctx context.Context) error {
	began := time.Now()
	if err := c.pass(ctx, barrier{goal: "had caught up for a fault"}); err != nil {
		return err
	}
	if c.reaction = time.Since(began); c.confirming.tooRare || !c.readings.any() {
		return nil
	}
	confirmed, err := c.awaitConfirmed(ctx, c.marked.lsn, c.confirmLimit())
	if c.confirming.tooRare = !confirmed; confirmed { // its timer may have been about to fire
		c.reaction = max(time.Since(began), c.confirming.period)
	}
	return err
}

// awaitCopyAgain gives a pipeline whose copy a fault has ended the time to get half-way through the next.
func (c *stream) awaitCopyAgain(ctx context.Context) error {
	_, err := waitUpTo(ctx, time.Second+2*c.startTime, checkEvery, func() (bool, error) {
		ended, _ := c.supervisor.tend()
		return ended || c.proxy.Status().Holding, nil
	})
	return err
}

// awaitCopiedRows gives a held pipeline the time to deliver the rows that it has read. A fault that came at once could
// leave nothing of its first copy behind, and so nothing to go wrong. Some deliver none before they have read all.
func (c *stream) awaitCopiedRows(ctx context.Context) error {
	c.inbox.restartTimeout()
	return wait.Until(ctx, checkEvery, func() (bool, error) {
		p, _ := c.inbox.status()
		return time.Since(p.lastNewAt) > c.patience()+min(c.startTime, time.Second), nil
	})
}

// Await implements fault.Target.
func (c *stream) Await(ctx context.Context, attempt *fault.Attempt) error {
	if !attempt.When.NeedsCommit() {
		return nil
	}
	// Markers flush the commit to the log, and give a pipeline that works in batches a reason to go on.
	p, _ := c.inbox.status()
	if _, err := c.writeMarkers(ctx, c.inbox.newMarkers(), 0, p.cursor); err != nil {
		return err
	}
	holding := func() (bool, error) { return c.proxy.Status().Holding, nil }
	if !c.proxy.Status().Streaming { // a poller may have no use for the commit, such as a delete
		if yes, err := waitUpTo(ctx, c.patience(), checkEvery, holding); !yes {
			return cmp.Or(err, fault.ErrNotYet)
		}
	}
	err := c.await(ctx, "was sent the change that a fault was aimed at", func(progress) (bool, error) {
		return holding()
	})
	if c.confirming.tooRare {
		attempt.Note = "it confirms less often than every " + humanize.Duration(c.confirmLimit()) +
			", so an early confirmation would show only with a longer --settle"
	}
	if err == nil {
		err = c.bringToMoment(ctx, attempt)
	}
	return c.fail(err)
}

// Strike implements fault.Target.
func (c *stream) Strike(ctx context.Context, attempt *fault.Attempt) error {
	running := c.supervisor.excuse(attempt.Kind.EndsProcess())
	if attempt.Kind.EndsProcess() && running == nil {
		attempt.Note = c.endWorker(ctx)
	}
	c.starting = c.starting || running != nil
	return c.fail(c.strike(ctx, attempt, running))
}

// Recover implements fault.Target. The scripted clock then stands still until the pipeline is reading again, so that
// the changes made while it was down are the same in every run.
func (c *stream) Recover(ctx context.Context, attempt *fault.Attempt) error {
	if err := c.restore(ctx, attempt); err != nil || !attempt.Struck {
		return err
	}
	c.supervisor.resume(c.allowedFailures())
	var err error
	switch {
	case c.env.Live:
	case attempt.When == fault.MidSnapshot:
		err = c.awaitCopyAgain(ctx)
	case c.wasStreaming:
		err = c.await(ctx, "was reading again after a fault", func(progress) (bool, error) {
			status := c.proxy.Status()
			return status.Streaming || status.Holding, nil
		})
	}
	if !isFailure(err) {
		return nil
	}
	return c.fail(err)
}
