package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
	"github.com/cdclab/cdclab/internal/table"
)

// batch is the capture for a tool that runs once and exits.
type batch struct {
	*audit
	// current is the call under way, if any. Only a fault, or a copy that is held, leaves one running.
	current *call
	// progressed says that the latest call delivered something new, or went on with an unfinished replay.
	progressed bool
	// inForce is the fault that has struck and not yet ended, and copying says that the first copy is unfinished.
	inForce *fault.Attempt
	copying bool
	// aimed says that a call stands at a fault's moment, and waits to be struck.
	aimed bool
}

var (
	_ capture.Poller = (*batch)(nil)
	_ capture.Copier = (*batch)(nil)
)

// call is one run of the tool.
type call struct {
	*task
	at       time.Duration
	began    time.Time
	snapshot change.Snapshot
	before   progress
	// disturbed says that the script or a fault came in between, so that the call is no evidence of a poll.
	disturbed bool
	// awaited says that it has been given its time to end during a fault.
	awaited bool

	// versions holds the version of each row that it delivered, or -1 for a delete.
	versions map[int64]int64
	// twice lists the rows that came in more than one state.
	twice     []int64
	truncated bool
}

func (c *call) note(kind change.Kind, id, version int64) {
	if kind == change.Delete {
		version = -1
	}
	if earlier, again := c.versions[id]; again && earlier != version {
		c.twice = append(c.twice, id)
	}
	c.versions[id] = version
	c.truncated = c.truncated || kind == change.Truncate
}

// openBatch calls the tool before the script, so that it can take a snapshot or make a slot.
func openBatch(ctx context.Context, a *audit) (capture.Capture, error) {
	c := &batch{audit: a, copying: true}
	a.evidence.UserSQL = true
	if a.holdsCopy() {
		a.holdCopy()
	}
	if err := c.copy(ctx, 0); err != nil {
		c.Close()
		return nil, err
	}
	c.copyHeld = c.copying
	c.inbox.beginScript()
	return c, nil
}

// copy calls the tool until it has made its first copy, or the proxy holds it. It may take one page a call.
func (c *batch) copy(ctx context.Context, at time.Duration) error {
	held := func() bool { return c.holdsCopy() && c.proxy.Status().Holding }
	for again := true; again; again = c.progressed && (c.Snapshot || c.holdsCopy()) {
		if done, err := c.complete(ctx, at, held); err != nil || !done {
			return err
		}
	}
	if c.copying = false; c.holdsCopy() {
		c.proxy.Release()
	}
	c.noteFirstCopy()
	// A tool that has a slot or a trigger reads a history.
	slots, err := c.slots(ctx)
	if err != nil {
		return err
	}
	triggers, err := c.countTriggers(ctx)
	c.evidence.ReadsTable = len(slots) == 0 && triggers <= c.triggers
	return err
}

// FinishCopy implements capture.Copier.
func (c *batch) FinishCopy(ctx context.Context, at time.Duration) error {
	if !c.copying {
		return nil
	}
	c.proxy.Release()
	if err := c.copy(ctx, at); err != nil || !c.copying {
		return err
	}
	return fault.ErrNotYet
}

// Poll implements capture.Poller.
func (c *batch) Poll(ctx context.Context, at time.Duration) error {
	switch {
	case c.copying, c.aimed:
		return nil
	case c.inForce != nil:
		return c.pollDuringFault(ctx, at)
	}
	_, err := c.complete(ctx, at, nil)
	return err
}

// complete sees a call through to a good end: the one under way and then a fresh one, and after a fault as many as
// it takes. It is not done if it has left a call running, as until said yes or the tool waits for the script.
func (c *batch) complete(ctx context.Context, at time.Duration, until func() bool) (done bool, _ error) {
	for failures := 0; c.evidence.Refusal == nil; {
		if c.current == nil {
			if err := c.start(ctx, at); err != nil {
				return false, err
			}
		}
		call := c.current
		if err := c.await(ctx, until); isFailure(err) {
			return false, c.failed(call, err)
		} else if c.current != nil {
			return false, nil
		}
		switch {
		case call.err == nil && !call.disturbed:
			return true, nil
		case call.err == nil:
			continue
		case c.struck.Load() == 0 || isInputError(call.err):
			return false, c.failed(call, call.err)
		case failures >= c.allowedFailures() && !c.refuses(call.err):
			return false, c.failed(call, call.err)
		}
		if err := wait.Sleep(ctx, restartPause(failures)); err != nil {
			return false, err
		}
		failures++
	}
	c.progressed = false
	return true, nil
}

func (c *batch) failed(call *call, err error) error {
	c.releaseOutput()
	call.stop()
	return c.explain(fmt.Errorf("the call at %s: %w", humanize.Clock(call.at, time.Millisecond), err))
}

// start begins a call.
func (c *batch) start(ctx context.Context, at time.Duration) error {
	call := &call{at: at, began: time.Now(), versions: map[int64]int64{}}
	source := c.source
	source.Now = c.env.Start.Time()
	if call.disturbed = c.inForce != nil; !call.disturbed { // during a fault the server may be down
		if err := c.flushLog(ctx); err != nil {
			return err
		}
		began, err := c.locate(ctx)
		if err != nil {
			return err
		}
		call.snapshot = began.snapshot
	}
	if call.before = c.inbox.beginCall(call); call.before.begun {
		source.Now = c.env.Clock(at).Time()
	}
	source.Cursor = call.before.cursor.Time()
	call.task = startTask(ctx, func(ctx context.Context) error {
		if c.destination == nil {
			return c.program.run(ctx, source)
		}
		return c.destination.watchCall(ctx, func(ctx context.Context) error { return c.program.run(ctx, source) })
	})
	c.current = call
	return nil
}

// await waits for the current call to end, and then clears it. It leaves it running if until says yes, or with
// fault.ErrNotYet. How the call itself ended is in its err.
func (c *batch) await(ctx context.Context, until func() bool) error {
	call := c.current
	c.inbox.restartTimeout()
	for {
		call.awaitEnd(ctx, wait.Pause(askEvery, call.began))
		ended := call.ended()
		p, err := c.inbox.status()
		limit := c.timeout(!p.begun && p.newEvents == 0)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case ended:
			c.current = nil
			return c.record(ctx, call, p)
		case until != nil && until():
			call.disturbed = true
			return nil
		case time.Since(p.lastNewAt) > limit:
			return timeoutError("the pipeline neither ended nor delivered anything new for " + humanize.Duration(limit))
		}
		if err := c.checkWaitsForScript(ctx); err != nil {
			call.disturbed = true
			return err
		}
	}
}

// record adds a call that has ended to the evidence.
func (c *batch) record(ctx context.Context, call *call, after progress) (err error) {
	call.stop()
	before := call.before
	c.progressed = after.newEvents > before.newEvents || after.rewound > 0 && after.replayed > before.replayed
	if call.err != nil || call.disturbed {
		return nil
	}
	if c.reaction, c.caughtUp = time.Since(call.began), call.snapshot; c.copying {
		return nil
	}
	if accepted, _ := c.readings.since(int(c.struck.Load())); accepted > 0 {
		c.slotLost = false
	}
	poll := change.Poll{At: call.at, Snapshot: call.snapshot, Range: change.RangeOfCursor(before.cursor, after.cursor)}
	if c.env.Live {
		end, err := c.locate(ctx)
		if err != nil {
			return err
		}
		poll.End = &end.snapshot
	}
	c.evidence.Polls = append(c.evidence.Polls, poll)
	if c.evidence.ReadsTable {
		c.evidence.ReadsTable, err = c.fitsTable(ctx, call)
	}
	return err
}

// fitsTable reports whether queries of the table could have returned what a call did.
// They give two states of a row only if it was written after the call began.
func (c *batch) fitsTable(ctx context.Context, call *call) (bool, error) {
	var twice []int64
	var truncated bool
	if c.inbox.locked(func() { twice, truncated = call.twice, call.truncated }); truncated || len(twice) == 0 {
		return !truncated, nil
	} else if !c.env.Live {
		return false, nil
	}
	var writers []*uint32 // nil for a row that is gone
	err := c.do(ctx, "find when rows were last written", func(ctx context.Context, conn *pgx.Conn) (err error) {
		for _, t := range c.env.Tables.Tables() {
			match, numbers := "id = given.number", twice
			if !t.Versioned {
				match, numbers = c.env.Inventor.Key(t, "given.number").Where(), numbersIn(t, twice)
			}
			const ask = `SELECT (SELECT xmin FROM %s WHERE %s) FROM unnest($1::bigint[]) AS given (number)`
			rows, _ := conn.Query(ctx, fmt.Sprintf(ask, t.SQL, match), numbers)
			if writers, err = pgx.AppendRows(writers, rows, pgx.RowTo[*uint32]); err != nil {
				return err
			}
		}
		return nil
	})
	began := call.snapshot
	wroteBefore := func(xid *uint32) bool { return xid != nil && began.Sees(began.Widen(*xid)) }
	return !slices.ContainsFunc(writers, wroteBefore), err
}

// numbersIn returns the numbers of t's rows among ids.
func numbersIn(t *table.Table, ids []int64) (numbers []int64) {
	for _, id := range ids {
		if of, number := change.SplitID(id); of == t.Number && number <= change.MaxRowNumber {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Drain goes on calling, as the tool may take one page a call or keep a delay:
// while it delivers something new, and ever later while the table holds a stamp
// beyond its cursor.
func (c *batch) Drain(ctx context.Context, at time.Duration) error {
	newest, err := c.newestStamp(ctx)
	if err != nil {
		return err
	}
	behind := func() bool {
		p, _ := c.inbox.status()
		return c.evidence.Refusal == nil && (c.progressed || p.cursor < newest)
	}
	ahead := newest.Sub(c.env.Clock(at))
	err = capture.Drain(at, c.Every, ahead, behind, func(at time.Duration) (bool, error) {
		err := c.Poll(ctx, at)
		return c.progressed, err
	})
	if err != nil {
		return err
	}
	return c.finish(ctx)
}

func (c *batch) Evidence() change.Evidence {
	if !c.evidence.ReadsTable {
		for i := range c.evidence.Polls {
			c.evidence.Polls[i].Range = change.Range{}
		}
	}
	return c.audit.Evidence()
}

func (c *batch) Close() {
	c.inbox.close()
	if c.releaseOutput(); c.current != nil {
		c.current.stop()
	}
	c.audit.Close()
}
