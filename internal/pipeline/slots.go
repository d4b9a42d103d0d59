package pipeline

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/fault/proxy"
	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pg/replication"
)

// slot is one of the pipeline's replication slots.
type slot struct {
	Name      string
	Confirmed change.LSN
	Active    bool
}

func anyActive(slots []slot) bool {
	return slices.ContainsFunc(slots, func(s slot) bool { return s.Active })
}

const slotsSQL = `
	SELECT slot_name, coalesce(confirmed_flush_lsn - '0/0', 0)::bigint, active
	FROM pg_replication_slots WHERE slot_type = 'logical' AND (starts_with(slot_name, $1) OR slot_name = $2)`

// slots returns those whose names begin with LAB_SLOT, and the one that the pipeline last read.
func (a *audit) slots(ctx context.Context) (slots []slot, err error) {
	err = a.do(ctx, "look at the pipeline's slot", func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, slotsSQL, a.source.Slot, a.readings.slotName())
		slots, err = pgx.CollectRows(rows, pgx.RowToStructByPos[slot])
		return err
	})
	if !a.env.Server.Throwaway { // a slot of another name may be somebody else's too
		slots = slices.DeleteFunc(slots, func(s slot) bool { return !strings.HasPrefix(s.Name, a.source.Slot) })
	}
	return slots, err
}

func (a *audit) dropSlots(ctx context.Context) error {
	slots, err := a.slots(ctx)
	for i := 0; i < len(slots) && err == nil; i++ {
		err = a.do(ctx, "drop the pipeline's slot", func(ctx context.Context, conn *pgx.Conn) error {
			return replication.DropSlot(ctx, conn, slots[i].Name)
		})
	}
	return err
}

// checkWaitsForScript returns fault.ErrNotYet if the pipeline is making a slot, which waits for the transaction that
// the script holds open.
func (a *audit) checkWaitsForScript(ctx context.Context) error {
	if a.env.Live || !a.env.InTransaction() {
		return nil
	}
	// Other people's new slots wait for it too. One that bears no run's name may be the pipeline's only where nobody
	// else works.
	const waits = `
		SELECT EXISTS (
			SELECT FROM pg_replication_slots JOIN pg_stat_activity AS maker ON maker.pid = active_pid
			JOIN pg_stat_activity AS blocker ON blocker.pid = ANY (pg_blocking_pids(active_pid))
			WHERE blocker.application_name = $1
			  AND (maker.application_name = $1 OR starts_with(slot_name, $1) OR $2 AND slot_name !~ '^cdclab_'))`
	var waiting bool
	err := a.do(ctx, "see what the pipeline waits for", func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, waits, a.env.Scratch.Name, a.env.Server.Disposable).Scan(&waiting)
	})
	if waiting {
		return fault.ErrNotYet
	}
	return err
}

// readingLog is the pipeline's readings of the log, as the proxy has seen them. It is safe for many goroutines.
type readingLog struct {
	audit *audit

	mu sync.Mutex
	// conn is its own, as the proxy calls while the control connection is in use.
	conn    connection.OnDemand
	entries []*readingEntry
}

type readingEntry struct {
	change.Reading
	seen  *proxy.Reading
	began time.Time
	ended bool
}

// real reports whether the server had the slot, and let the pipeline read it.
func (e *readingEntry) real() bool { return e.seen.Accepted() && e.Slot != 0 }

// begin notes where the slot stands, before the pipeline can move it.
func (l *readingLog) begin(ctx context.Context, seen *proxy.Reading) {
	a := l.audit
	p, _ := a.inbox.status()
	entry := &readingEntry{seen: seen, began: time.Now()}
	entry.Reading = change.Reading{At: p.now, Fault: int(a.struck.Load()), NewSlot: seen.NewSlot, From: seen.From}
	l.end()
	l.mu.Lock()
	defer l.mu.Unlock()
	const position = `
		SELECT coalesce(min(confirmed_flush_lsn) - '0/0', 0)::bigint FROM pg_replication_slots
		WHERE slot_name = $1 OR $1 = '' AND starts_with(slot_name, $2)`
	_ = l.conn.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error { // without it, a loss is only unexplained
		return conn.QueryRow(ctx, position, seen.Slot, a.source.Slot).Scan(&entry.Slot)
	})
	l.entries = append(l.entries, entry)
}

// latest calls f for the latest real reading, if there is one.
func (l *readingLog) latest(f func(*readingEntry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range slices.Backward(l.entries) {
		if e.real() {
			f(e)
			return
		}
	}
}

// end credits the latest reading with the events so far, and with no later ones.
func (l *readingLog) end() {
	p, _ := l.audit.inbox.status()
	l.latest(func(e *readingEntry) {
		if !e.ended {
			e.ended, e.LastVersion = true, p.lastVersion
		}
	})
}

func (l *readingLog) markersCameOut(at change.LSN) { l.latest(func(e *readingEntry) { e.Marked = at }) }

func (l *readingLog) any() (found bool) {
	l.latest(func(*readingEntry) { found = true })
	return found
}

func (l *readingLog) sent() (position change.LSN) {
	l.latest(func(e *readingEntry) { position = e.seen.Sent() })
	return position
}

func (l *readingLog) slotName() (name string) {
	l.latest(func(e *readingEntry) { name = e.seen.Slot })
	return name
}

// since counts the readings that began after a fault had struck.
func (l *readingLog) since(fault int) (accepted, refused int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.Fault >= fault && e.real() {
			accepted++
		} else if e.Fault >= fault && e.seen.Refused() {
			refused++
		}
	}
	return accepted, refused
}

// retries counts the latest streams that began after a time, with the slot at one and the same position.
func (l *readingLog) retries(after time.Time) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range slices.Backward(l.entries) {
		isQuery := e.seen.Slot == ""
		if isQuery || e.began.Before(after) || e.Slot != l.entries[len(l.entries)-1].Slot {
			break
		} else if e.real() {
			n++
		}
	}
	return n
}

// evidence returns the real readings.
func (l *readingLog) evidence() (readings []change.Reading) {
	l.end()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.Sent, e.Confirmed = e.seen.Sent(), e.seen.Confirmed(); e.real() {
			readings = append(readings, e.Reading)
		}
	}
	return readings
}

// close ends the log's connection. The next reading opens another.
func (l *readingLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn.Close()
}
