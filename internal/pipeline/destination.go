package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
	"github.com/cdclab/cdclab/internal/table"
)

// destination is a Destination during a run. The lab watches it for progress and markers, and compares it at the end.
type destination struct {
	audit *audit
	// config reaches its server, and printer is set if a command prints it instead.
	config  *pgx.ConnConfig
	printer *printer
	// labPID is a session of the lab's in the source's database.
	labPID uint32

	// watcher looks at the targets. They are as they were when the source's tables had as many shapes as described.
	watcher   *session
	watching  []*target
	described int
	// absent says why the latest look came to nothing, if it did.
	absent error
	// last is the copy at the latest look, written under the inbox's lock, and seen holds it at every one.
	last fingerprint
	seen map[fingerprint]bool
	// afterCall is the copy as a tool's last good call left it.
	afterCall fingerprint

	// locker holds the lock, while there is one.
	locker atomic.Pointer[session]
	// settled is the comparison of a stream's copy, once that has held still.
	settled *findings
}

// openDestination refuses one that would pass whatever the pipeline did.
func openDestination(ctx context.Context, a *audit) (_ *destination, err error) {
	d := &destination{audit: a, config: a.env.Server.Config(), seen: map[fingerprint]bool{}}
	d.labPID, d.config.Database = a.env.Scratch.Conn.PgConn().PID(), a.env.Scratch.Config().Database
	if a.Destination.DSN != "" {
		if d.config, err = pg.ParseDSN(a.Destination.DSN); err != nil {
			return nil, fmt.Errorf("read the destination's DSN: %w", err)
		}
	}
	d.config.Database = cmp.Or(a.Destination.Database, d.config.Database)
	d.config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // a prepared statement would stay in a pooler
	if len(a.Destination.Command) > 0 {
		d.printer = &printer{audit: a}
	}
	d.watcher = d.session()
	if err = d.checkStart(ctx); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *destination) checkStart(ctx context.Context) error {
	if err := d.describe(ctx); err != nil {
		return err
	}
	for _, t := range d.watching {
		if t.watched == nil && d.audit.Every == 0 {
			return InputError{errors.New("the source query's key is that of no watched table, " +
				"so no marker row can show when a stream has caught up\nTry: --every, or another --key")}
		}
		err := d.watcher.copyRows(t.name)(ctx, t.Shape, func(table.Values) error {
			return InputError{errors.New("it already has rows, and an earlier run's could pass for this one's" +
				"\nTry: an empty table, or one that the pipeline creates")}
		})
		if isAbsent(err) {
			d.absent = cmp.Or(d.absent, err)
		} else if err != nil {
			return t.wrap(err)
		}
	}
	return nil
}

// describe follows changes of the schema. Until the end it asks only for the columns that the source has had all
// along: the pipeline may have yet to follow.
func (d *destination) describe(ctx context.Context) error {
	tables := d.audit.env.Tables
	shapes := len(tables.Shapes(0))
	if shapes == d.described {
		return nil
	}
	targets, err := d.watcher.targets(ctx)
	if err != nil {
		return err
	}
	for i, earlier := range d.watching {
		targets[i].Source = targets[i].Without(func(c table.Column) bool { return earlier.Shape.Index(c.Name) < 0 })
	}
	d.audit.inbox.locked(func() { d.watching, d.described = targets, shapes })
	return nil
}

// watch looks at the copy until ctx ends, and rests for longer than each look took.
func (d *destination) watch(ctx context.Context) error {
	for took := time.Duration(0); wait.Sleep(ctx, max(d.pause(), 3*took)) == nil; {
		began := time.Now()
		// A fault may have taken a server down. If that lasts, the pipeline's timeout ends the audit.
		if err := d.look(ctx); err != nil && (d.audit.struck.Load() == 0 || isInputError(err)) {
			return err
		}
		took = time.Since(began)
	}
	return context.Cause(ctx)
}

func (d *destination) pause() time.Duration {
	if d.audit.Every > 0 { // during a call, a look only puts off the timeout
		return d.audit.Timeout / 20
	}
	p, _ := d.audit.inbox.status()
	return wait.Pause(askEvery, p.lastNewAt)
}

// watchCall watches the copy while a tool runs once. A command waits its turn: its lock on a file could fail the tool.
func (d *destination) watchCall(ctx context.Context, call func(context.Context) error) error {
	before := d.afterCall
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	if d.printer == nil {
		watcher.Go(func() { _ = d.watch(watching) }) // an error that lasts will show in the look below
	}
	err := call(ctx)
	stop()
	if watcher.Wait(); err != nil {
		return err
	}
	// Compare only after the call: a full refresh empties the table while it runs.
	if err = d.look(ctx); err != nil && d.audit.struck.Load() > 0 { // a fault may have ended the connection
		err = d.look(ctx)
	}
	if d.last != before {
		d.audit.inbox.locked(d.audit.inbox.noteNew)
	}
	d.afterCall = d.last
	return err
}

// look delivers the markers that the copy holds, and tells the inbox of any other progress.
func (d *destination) look(ctx context.Context) error {
	if err := d.describe(ctx); err != nil {
		return err
	}
	now := survey{session: d.watcher}
	var absent error
	for _, t := range d.watching {
		rows := now.of(t, d.watcher.copyRows(t.name))
		if err := rows(ctx, t.Shape, func(table.Values) error { return nil }); isAbsent(err) {
			absent = cmp.Or(absent, err)
		} else if err != nil {
			return t.wrap(err)
		}
	}
	d.absent = absent // only now, as the timeout that will quote it may cut a look short
	markers, err := d.markersPassed(ctx, now.markers)
	in := d.audit.inbox
	in.locked(func() {
		in.advanceCursor(now.newest)
		if now.fingerprint != d.last {
			in.lastChangeAt = time.Now()
		}
		if !d.seen[now.fingerprint] {
			in.lastNewAt = time.Now()
		}
		for _, id := range markers {
			in.takeMarker(change.Upsert, &change.Row{ID: id})
		}
		d.last, d.seen[now.fingerprint] = now.fingerprint, true
	})
	return err
}

// wrap names the target in an error, and says what to try.
func (t *target) wrap(err error) error {
	if err == nil {
		return nil
	}
	switch code := sqlstate.Of(err); {
	case code == pgerrcode.LockNotAvailable:
		err = fmt.Errorf("%w\nTry: end the transaction that has locked it, or a longer --timeout", err)
	case code == pgerrcode.InvalidName, code == pgerrcode.SyntaxError, errors.As(err, new(*input.Error)):
		err = InputError{err}
	}
	return fmt.Errorf("read the destination %q: %w", t.name, err)
}

func (d *destination) close() { d.watcher.close() }
