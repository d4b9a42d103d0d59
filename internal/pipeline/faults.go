package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/fault/proxy"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

// Allows says why a fault could not be done to the pipeline, if it could not.
func (p *Pipeline) Allows(f fault.Fault) error {
	switch {
	case f.Kind.EndsProcess() && !p.StartedByLab():
		return fmt.Errorf("a %s needs a pipeline that the lab starts"+
			"\nTry: a command, or a pipeline file with the keys start and stop", f.Kind)
	case f.Kind == fault.Block && p.From != "":
		return errors.New("a block needs the pipeline's output or its destination, and a file takes all it is given")
	case f.Kind == fault.Block && len(p.Destination.Command) > 0:
		return errors.New("a block locks the destination, and the lab cannot lock one that a command prints")
	case f.When == fault.MidSnapshot && !p.Copies():
		return errors.New("mid_snapshot needs a pipeline that copies the initial rows\nTry: --snapshot, if it does")
	}
	return nil
}

// faultState is what an audit knows of the faults so far.
type faultState struct {
	// struck is the number of the latest fault that has struck.
	struck atomic.Int32
	// reaction is how long the pipeline lately took over a change, and startTime to get half-way through its copy.
	reaction, startTime time.Duration
	// caughtUp sees the changes that it has certainly had its chance to deliver.
	caughtUp change.Snapshot
	// outputHeld is set from holdOutput to releaseOutput.
	outputHeld atomic.Bool
	// wasStreaming and hadSlot describe the pipeline when the latest fault struck.
	wasStreaming, hadSlot bool
	// slotLost says that a fault took its slot, and that it has not caught up since.
	slotLost bool
	// copyHeld says that the proxy held it half-way through its first copy.
	copyHeld bool
	cutLater *time.Timer
}

// isFailure tells an error from a fault.Target's word that a fault must wait, or cannot strike.
func isFailure(err error) bool {
	_, missed := errors.AsType[fault.Missed](err)
	return err != nil && !missed && !errors.Is(err, fault.ErrNotYet)
}

// patience is how long to wait for something that the pipeline may never do.
func (a *audit) patience() time.Duration { return 100*time.Millisecond + a.reaction*3/2 }

// checkAim returns a fault.Missed if the fault would not touch the pipeline.
func (a *audit) checkAim(ctx context.Context, attempt *fault.Attempt) error {
	status, kind := a.proxy.Status(), attempt.Kind
	slots, err := a.slots(ctx)
	a.wasStreaming, a.hadSlot = status.Streaming, len(slots) > 0
	// Setting up through the proxy is not enough. A slot that is still being made is active too.
	bypasses := status.Accepted == 0 || anyActive(slots) && !a.readings.any() && !status.Holding
	switch {
	case err != nil:
		return err
	case a.evidence.Refusal != nil:
		return errRefused
	case bypasses && (attempt.When != fault.CaughtUp || kind == fault.Cut || kind == fault.Hang):
		return fault.Missed("the pipeline does not connect to PGHOST and PGPORT, where the lab's proxy is")
	case attempt.When == fault.MidSnapshot && !status.Holding:
		return fault.Missed("the pipeline was not copying the table")
	case kind == fault.DropSlot && !a.hadSlot && a.readings.any():
		return fault.Missed("the pipeline has no replication slot whose name begins with LAB_SLOT")
	case kind == fault.DropSlot && !a.hadSlot:
		return fault.NoSlot
	}
	return nil
}

// holdNextChange has the proxy stop at the next row, or at a commit that brings none, such as a truncate's.
func (a *audit) holdNextChange(ctx context.Context) error {
	end, err := a.locate(ctx)
	a.proxy.Hold(proxy.Hold{Before: end.lsn})
	return err
}

// bringToMoment lets a pipeline whose rows the proxy is holding go on as far as the fault's moment.
func (a *audit) bringToMoment(ctx context.Context, attempt *fault.Attempt) error {
	commit := attempt.Commit
	if attempt.When == fault.Undelivered && a.holdOutput(ctx) {
		a.proxy.Release()
	} else if attempt.When == fault.Undelivered {
		attempt.Note = "the lab cannot hold its output, so the changes were held on their way to it"
		return nil
	} else {
		rows := min(1, commit.Changes/2) // a query may return one row for many changes
		if a.proxy.Status().Streaming {
			rows = max(1, commit.Changes/2)
		}
		a.proxy.Hold(proxy.Hold{Rows: rows, Before: commit.LSN, Tear: true})
		// A stream is sure to reach the hold, however busy the machine.
		_, err := waitUpTo(ctx, a.Timeout, checkEvery, func() (bool, error) {
			status := a.proxy.Status()
			return status.Holding || !status.Streaming || a.readings.sent() > commit.LSN, nil
		})
		if err != nil {
			return err
		}
	}
	// A pipeline that confirms the commit now has made its mistake. Any other gets its time to do so.
	confirmed, err := a.awaitConfirmed(ctx, commit.LSN+1, a.patience())
	switch {
	case err != nil:
	case attempt.When == fault.MidTransaction && !a.proxy.Status().Holding:
		return cmp.Or(a.holdNextChange(ctx), fault.ErrNotYet)
	case attempt.When == fault.Undelivered && !confirmed && commit.Changes > keptBack:
		return a.letMostOut(ctx, commit)
	}
	return err
}

// keptBack is more events than a pipe and its reader's buffer have room for.
const keptBack = 2000

// letMostOut lets a log consumer deliver all but the end of a large commit. One that delivers in batches may confirm
// the whole commit with the first of them.
func (a *audit) letMostOut(ctx context.Context, commit fault.Commit) error {
	if a.destination != nil || !a.readings.any() {
		return nil
	}
	a.inbox.restartTimeout()
	before, _ := a.inbox.status()
	enough := func() bool {
		p, _ := a.inbox.status()
		return p.events-before.events >= int64(commit.Changes-keptBack)
	}
	a.program.releaseOutput(enough)
	err := wait.Until(ctx, checkEvery, func() (bool, error) {
		p, _ := a.inbox.status()
		return enough() || time.Since(p.lastNewAt) > time.Second+a.patience(), nil
	})
	if err == nil {
		_, err = a.awaitConfirmed(ctx, commit.LSN+1, a.patience())
	}
	return err
}

// awaitConfirmed reports whether the pipeline's slot reaches position. It waits for that until the pipeline has been
// sent nothing more for limit.
func (a *audit) awaitConfirmed(ctx context.Context, position change.LSN, limit time.Duration) (yes bool, err error) {
	sent, sentAt := a.readings.sent(), time.Now()
	err = wait.Until(ctx, 2*checkEvery, func() (bool, error) {
		slots, err := a.slots(ctx)
		yes = slices.ContainsFunc(slots, func(s slot) bool { return s.Confirmed >= position })
		if now := a.readings.sent(); now > sent && sent < position {
			sent, sentAt = now, time.Now()
		}
		a.proxy.Ping()
		return yes || time.Since(sentAt) > limit, err
	})
	return yes, err
}

// holdOutput reports whether the pipeline can now deliver nothing, until releaseOutput.
func (a *audit) holdOutput(ctx context.Context) bool {
	switch {
	case a.outputHeld.Load():
	case a.destination != nil:
		a.outputHeld.Store(a.destination.lock(ctx))
	case a.printsEvents():
		a.outputHeld.Store(a.program.holdOutput())
	}
	return a.outputHeld.Load()
}

func (a *audit) releaseOutput() {
	if held := a.outputHeld.Swap(false); held && a.destination != nil {
		a.destination.unlock()
	} else if held {
		a.program.releaseOutput(nil)
	}
}

// strike does the fault. Running is the task that runs the program, if the fault is to end one.
func (a *audit) strike(ctx context.Context, attempt *fault.Attempt, running *task) error {
	a.struck.Store(int32(attempt.Number))
	switch kind := attempt.Kind; {
	case kind == fault.Block:
		if !a.holdOutput(ctx) {
			attempt.Note = "the lab cannot hold its output, so the changes were held on their way to it"
			a.proxy.Hold(proxy.Hold{})
		} else if attempt.When != fault.MidSnapshot {
			a.proxy.Release()
		}
		return nil
	case kind.StopsServer():
		// A fast shutdown waits for a stream to confirm all that it was sent, which one that is held never does.
		a.proxy.Refuse()
		a.cutLater = time.AfterFunc(a.patience(), a.proxy.Cut)
		return nil
	case kind == fault.Hang:
		a.proxy.Hang()
	case running != nil:
		if err := a.endProgram(ctx, attempt, running); err != nil {
			return err
		}
	default:
		a.proxy.Cut()
	}
	a.releaseOutput()
	if attempt.Kind == fault.DropSlot {
		return a.dropSlots(ctx)
	}
	return nil
}

// endProgram returns once the program has gone, and all that it wrote has been read.
func (a *audit) endProgram(ctx context.Context, attempt *fault.Attempt, running *task) error {
	if attempt.Kind == fault.Kill {
		a.proxy.Hang() // it has no last word with the server, however long the signal takes
	}
	if err := a.program.signal(ctx, attempt); err != nil {
		return err
	}
	if attempt.Kind == fault.Kill {
		a.proxy.Cut()
	} else if attempt.When != fault.CaughtUp { // see whether it leaves without waiting for its output
		running.awaitEnd(ctx, a.patience())
	}
	if a.destination != nil && (attempt.Kind == fault.Kill || running.ended()) {
		a.destination.endWaiters(ctx)
	}
	a.releaseOutput()
	a.proxy.Release()
	if running.awaitEnd(ctx, shutdownGrace); !running.ended() && attempt.Kind == fault.Stop {
		attempt.Note = "it was still running after " + humanize.Duration(shutdownGrace) + ", and was killed"
	}
	err := a.program.reap()
	running.stop()
	// Its last confirmation may still be on its way to the server.
	_, _ = waitUpTo(ctx, time.Second, checkEvery, func() (bool, error) { return a.proxy.Status().Open == 0, nil })
	a.proxy.Cut()
	if isInputError(running.err) {
		return running.err
	}
	return err
}

// restore undoes all that Aim, Await and strike have done.
func (a *audit) restore(ctx context.Context, attempt *fault.Attempt) error {
	if a.cutLater != nil {
		a.cutLater.Stop()
	}
	if attempt.Struck && attempt.Kind.StopsServer() {
		a.control.Close()
		a.author.Close()
		a.readings.close()
	}
	disconnects := attempt.Struck && attempt.Kind != fault.Block
	if disconnects {
		a.proxy.Cut()
		a.readings.end()
	} else if attempt.Struck && !a.env.Live { // the script took no time, so let its changes pile up
		if err := cmp.Or(a.flushLog(ctx), wait.Sleep(ctx, a.patience())); err != nil {
			return err
		}
	}
	if attempt.When != fault.MidSnapshot {
		a.proxy.Release()
	} else if disconnects {
		a.holdCopy()
	}
	a.releaseOutput()
	defer a.proxy.Restore()
	if !disconnects {
		return nil
	}
	// The slot is free once the server has noticed. Until then it would refuse the pipeline, in some runs only.
	_, err := waitUpTo(ctx, stopGrace, checkEvery, func() (bool, error) {
		slots, err := a.slots(ctx)
		a.slotLost = a.slotLost || attempt.Kind.MayLoseSlot() && a.hadSlot && len(slots) == 0
		return !anyActive(slots), err
	})
	return err
}

func (a *audit) allowedFailures() int {
	if a.slotLost {
		return mostFailuresSlotLost
	}
	return mostFailures
}

// refuses reports, and records, that the pipeline has answered the loss of its slot with an error and read no
// further. Exit is the error that it has given up with, if it has.
func (a *audit) refuses(exit error) bool {
	if !a.slotLost || isInputError(exit) {
		return false
	}
	number := int(a.struck.Load())
	accepted, refused := a.readings.since(number)
	if accepted > 0 || exit == nil && refused <= mostFailuresSlotLost {
		return false
	}
	a.evidence.Refusal = &change.Refusal{At: a.env.Now(), Fault: number, CaughtUp: a.caughtUp}
	return true
}

// holdsCopy reports whether the script begins while the pipeline is half-way through its first copy.
func (a *audit) holdsCopy() bool { return a.env.HoldsSnapshot && a.Copies() }

func (a *audit) holdCopy() { a.proxy.Hold(proxy.Hold{Rows: a.env.Rows / 2}) }

// noteFirstCopy records that the pipeline has caught up for the first time.
func (a *audit) noteFirstCopy() {
	if p, _ := a.inbox.status(); a.Copies() {
		a.evidence.FirstCopy = &change.FirstCopy{At: p.now, Ready: a.caughtUp, Events: p.events, Held: a.copyHeld}
	}
}
