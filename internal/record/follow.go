package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

const (
	// checkEvery is how often the catalogs are read, and readEvery how often the
	// log is. Each read decodes again from where the slot can restart, and leaves
	// a few lines in the server's log. A short recording does both more often.
	checkEvery = time.Second
	readEvery  = 5 * time.Second
	// maxCommitLag is how long after the time that it bears a commit may reach the log.
	maxCommitLag = time.Minute
	// drainTimeout is how long Ctrl-C waits for what had committed by then.
	drainTimeout = 10 * time.Second
)

// follow transcribes the log until the time is up or interrupt ends, and then
// what had committed by that moment.
func (r *reader) follow(interrupt context.Context) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	defer cancel()
	defer context.AfterFunc(interrupt, func() { time.AfterFunc(drainTimeout, cancel) })()

	err := r.run(ctx, interrupt.Done())
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("the last commits were still unread %s after Ctrl-C", humanize.Duration(drainTimeout))
	case err != nil && r.conn.IsClosed():
		if r.watchdog.wait(); errors.Is(r.watchdog.err, errMaxLog) {
			return r.watchdog.err
		}
	}
	return err
}

func (r *reader) run(ctx context.Context, interrupted <-chan struct{}) error {
	start, timeUp := time.Now(), time.After(r.options.For)
	var nextRead time.Time
	for over := false; !over; {
		pause := min(readEvery, 100*time.Millisecond+time.Since(start)/10)
		select {
		case <-r.watchdog.done:
			return r.watchdog.err
		case <-time.After(min(pause, checkEvery)):
		case <-timeUp:
			over = true
		case <-interrupted:
			over = true
		}
		if over = over || r.dropped; over {
			if err := r.flush(ctx); err != nil {
				return err
			}
		}
		end, changed, checkErr := r.advance(ctx)
		if over = over || checkErr != nil; over {
			r.known = end
		}
		if !over && !changed && time.Now().Before(nextRead) {
			continue
		}
		began := time.Now()
		if err := r.catchUp(ctx); err != nil || checkErr != nil {
			return cmp.Or(checkErr, err)
		}
		// Wait longer after a slow read, to limit the load on the server.
		nextRead = time.Now().Add(max(pause, min(3*time.Since(began), 2*readEvery)))
		if err := r.checkPublication(ctx); err != nil && (changed || sqlstate.Of(err) != pgerrcode.LockNotAvailable) {
			// The leaf that the publication lacks may have just been dropped.
			if changed, _ := r.refreshLeaves(ctx); !changed && !r.missing {
				return err
			}
		}
	}
	return nil
}

// flush waits until all that has committed is on disk, since only that can be decoded.
// Taking a transaction id writes a commit record, which makes the server flush soon.
func (r *reader) flush(ctx context.Context) error {
	var end string
	err := r.conn.QueryRow(ctx, `SELECT pg_current_wal_insert_lsn()::text, pg_current_xact_id()`).Scan(&end, nil)
	if err == nil {
		err = wait.Until(ctx, 5*time.Millisecond, func() (flushed bool, err error) {
			err = r.conn.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn() >= $1::text::pg_lsn`, end).Scan(&flushed)
			return flushed, err
		})
	}
	if err != nil {
		return fmt.Errorf("find the end of the log: %w", err)
	}
	return nil
}

// catchUp reads the log as far as the table's leaves are known.
func (r *reader) catchUp(ctx context.Context) (err error) {
	if r.known.lsn > r.read.lsn {
		r.versions = slices.DeleteFunc(r.versions, func(v *leafVersion) bool { return v.until < r.read.lsn })
		r.named = map[catalog.Relation][]*leafVersion{}
		for _, v := range r.versions {
			r.named[v.Relation] = append(r.named[v.Relation], v)
		}
		if r.table.Published {
			err = r.readPublication(ctx)
		} else {
			err = r.readTestDecoding(ctx)
		}
	}
	r.read = r.known
	return err
}

// each visits the rows of a query whose parameters are the slot, where to stop, and what to read.
func (r *reader) each(ctx context.Context, sql string, what any, columns []any, visit func() error) error {
	rows, _ := r.conn.Query(ctx, sql, r.slot, r.known.lsn.String(), what)
	_, err := pgx.ForEachRow(rows, columns, visit)
	if sqlstate.Of(err) != "" {
		return fmt.Errorf("read the log: %w", err)
	}
	return err
}

func (r *reader) begin(txn replication.Txn) error {
	if behind := r.read.at.Sub(txn.Committed); behind > maxCommitLag {
		return fmt.Errorf("a commit bears a time %s behind the server's clock, as a lagging subscription's do"+
			"\nTry: record on the publisher", humanize.About(behind))
	}
	r.txn = txn
	r.transcriber.begin(slices.MaxFunc([]time.Time{r.began, txn.Committed}, time.Time.Compare))
	return nil
}

// describer gives the columns of a change, or nil if the change does not fit this version.
type describer func(*leafVersion) *replication.Table

// write transcribes a change to the named table, if that was then a leaf of the recorded one.
func (r *reader) write(name catalog.Relation, msg *replication.Message, describe describer) (err error) {
	for _, v := range r.named[name] {
		if !v.covers(r.txn.LSN) {
			continue
		}
		if t := describe(v); t == nil || t != v.described {
			layout := newLayout(t, v, r.table.Stamp)
			if layout == nil {
				err = catalog.Refuse("a new recording", "a key or stamp column of %s was renamed or dropped", v.Name)
				continue
			}
			v.layout, v.described = layout, t
		}
		if v.Subscribed {
			r.lag = max(r.lag, r.known.at.Sub(r.txn.Committed))
		}
		return r.transcriber.write(v.layout, msg)
	}
	return err
}

func (r *reader) truncate(names []catalog.Relation) error {
	emptied := map[uint32]bool{}
	for _, name := range names {
		for _, v := range r.named[name] {
			if v.covers(r.txn.LSN) {
				emptied[v.id] = true
			}
		}
	}
	switch {
	case len(emptied) == 0:
		return nil
	case slices.ContainsFunc(r.versions, func(v *leafVersion) bool { return v.covers(r.txn.LSN) && !emptied[v.id] }):
		return r.transcriber.emptyLeaves(emptied)
	}
	return r.transcriber.truncate()
}
