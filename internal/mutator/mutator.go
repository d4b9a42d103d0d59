// Package mutator applies a script as real transactions, and keeps the
// operation log: what the server said each statement did, and whether it
// committed. The log is the lab's ground truth, so nothing in it comes from the
// WAL or from a model of the tables, and in the end the tables are held against it.
//
// Rows that a foreign key's action or a trigger changes are operations of their own.
// A write touches nothing if a constraint or a trigger refuses it, or if it would
// wait for a lock that one of the script's other transactions holds.
//
// Commits are asynchronous. They are visible at once, but a server that crashes
// may take the last ones back, so only a Durable mutator outlives its connections.
package mutator

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/internal/table"
)

// Config says where and how to write.
type Config struct {
	// Conn has the scratch schema at the head of its search path.
	Conn   *pgx.ConnConfig
	Tables *table.Set
	// Inventor is nil for items.
	Inventor *table.Inventor

	Precision    time.Duration
	SoftDeletes  bool
	PayloadBytes int
	// Locate has each change's place in the log noted, for a pipeline's evidence and for aiming faults.
	Locate bool
	// Durable makes commits synchronous, and keeps what [Mutator.Survive] needs. It needs Locate.
	Durable bool
}

// Mutator applies one script, on the scripted clock with RunUntil or on the
// real one with RunLive.
type Mutator struct {
	// Zero is the stamp of time zero. It is set before the first step.
	Zero change.Stamp

	cfg    Config
	script *script.Script
	live   bool
	steps  []script.Step // those not yet begun
	forms  []form
	// inOrder says that one row's write may depend on another's, and altered that an SQL step has run.
	inOrder, altered bool

	ledger
	// numbered counts the writes given a version, and applied those that have run.
	numbered int64
	applied  atomic.Int64
	// lastCommit is the latest transaction that changed something, with Locate.
	lastCommit atomic.Pointer[fault.Commit]

	// Live writers share gate while they work, and Survive takes it to mend them. Outage closes once it has.
	gate   sync.RWMutex
	outage atomic.Pointer[chan struct{}]
	// altering keeps outages from an SQL step, which could not be settled or redone.
	altering sync.Mutex

	types   []*pgtype.Type
	writers []*writer
	// idle writers have no transaction; open maps a named transaction to its writer.
	idle []*writer
	open map[int32]*writer
}

// maxRangeBytes bounds the payloads of one range, which go to the server and back as single values.
const maxRangeBytes = 256 << 20

// Open connects a mutator for a script.
func Open(ctx context.Context, cfg Config, s *script.Script) (_ *Mutator, err error) {
	m := &Mutator{cfg: cfg, script: s, steps: s.Steps, open: map[int32]*writer{}}
	m.lastCommit.Store(new(fault.Commit))
	marked := func(t *table.Table) bool { _, found := t.DeleteMark(); return found }
	if cfg.SoftDeletes && !slices.ContainsFunc(cfg.Tables.Tables(), marked) {
		return nil, &input.Error{
			Cause: "no table has a column for soft deletes",
			Try:   "a boolean deleted or is_deleted, or a timestamp deleted_at",
		}
	}
	writes := 0
	for steps := s.Steps; len(steps) > 0; {
		rows := nextStatement(&steps)
		if !rows[0].Writes() {
			continue
		}
		if writes += len(rows); len(rows)*cfg.PayloadBytes > maxRangeBytes {
			return nil, &input.Error{
				Cause: fmt.Sprintf("a range of %d rows is past the limit of %d MiB", len(rows), maxRangeBytes>>20),
				Try:   "several shorter ranges in one transaction",
			}
		}
		if f := m.formOf(rows); !slices.Contains(m.forms, f) {
			m.forms = append(m.forms, f)
		}
	}
	if err = m.ledger.open(cfg.Tables, writes); err == nil {
		err = m.ConnectWriters(ctx, 1)
	}
	if err == nil {
		err = m.install(ctx, m.writers[0].conn)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// nextStatement takes the first of steps, and with it the rest of its range.
func nextStatement(steps *[]script.Step) (rows []script.Step) {
	n := 1
	for n < len(*steps) && (*steps)[n].Continues {
		n++
	}
	rows, *steps = (*steps)[:n], (*steps)[n:]
	return rows
}

func (m *Mutator) formOf(rows []script.Step) form {
	step := &rows[0]
	t, _ := m.cfg.Tables.Split(step.ID)
	return form{t, step.Op, step.KeepPayload, step.Stamping == script.StampKeep, len(rows) > 1}
}

// ConnectWriters connects writers until there are n, so that a live run starts with all of them.
func (m *Mutator) ConnectWriters(ctx context.Context, n int) error {
	for len(m.writers) < n {
		w, err := m.connect(ctx)
		if err != nil {
			return err
		}
		m.idle = append(m.idle, w)
	}
	return nil
}

// Populate inserts the initial rows of items, whose stamps count from zero, or reads those that the Inventor has made.
func (m *Mutator) Populate(ctx context.Context, zero change.Stamp) (err error) {
	if m.versioned {
		m.initial, err = m.fillItems(ctx, m.writers[0].conn, zero)
	} else {
		m.initial, err = m.read(ctx, m.writers[0].conn)
	}
	return err
}

// Progress returns how many writes have run, and how many there are. It may be
// called while the script runs.
func (m *Mutator) Progress() (applied, total int64) { return m.applied.Load(), int64(len(m.log)) }

// LastCommit returns the latest transaction that changed something. It may be called while the script runs.
func (m *Mutator) LastCommit() fault.Commit { return *m.lastCommit.Load() }

// Upcoming returns the steps that RunUntil has yet to apply.
func (m *Mutator) Upcoming() []script.Step { return m.steps }

// Log returns the script's own operations, without their effects on other rows. It is whole once the script has run.
func (m *Mutator) Log() []change.Operation { return m.log }

// Close disconnects, which rolls back whatever is open, and frees the History's Archive.
func (m *Mutator) Close() {
	for _, w := range m.writers {
		_ = w.conn.Close(context.Background()) // the socket closes even if the server cannot be told
	}
	_ = m.archive.Close() // nothing in it is needed any more
	m.steps = nil
}

// job is a statement on its way to a writer.
type job struct {
	// rows is one step, or those of a range. Version is the first one's, if they are writes.
	rows    []script.Step
	version int64
	// contended says that another transaction is open.
	contended bool
}

// newJob numbers a statement's writes.
func (m *Mutator) newJob(rows []script.Step) job {
	j := job{rows: rows, contended: len(m.open) > 1 || len(m.open) == 1 && m.open[rows[0].Txn] == nil}
	if rows[0].Writes() {
		j.version = m.numbered + 1
		m.numbered += int64(len(rows))
	}
	return j
}

// writerFor returns the writer that holds step's transaction. A transaction
// that has none takes the writer that has been idle longest.
func (m *Mutator) writerFor(ctx context.Context, step script.Step) (w *writer, err error) {
	if w = m.open[step.Txn]; w == nil {
		if len(m.idle) > 0 {
			w, m.idle = m.idle[0], m.idle[1:]
		} else if w, err = m.connect(ctx); err != nil {
			return nil, err
		}
	}
	if step.Txn == 0 || step.Ends() {
		delete(m.open, step.Txn)
		m.idle = append(m.idle, w)
	} else {
		m.open[step.Txn] = w
	}
	return w, nil
}
