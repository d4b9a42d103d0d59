package mutator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/script"
)

// writer is one connection. It gathers steps and sends them to the procedure in apply.sql, many at a time.
type writer struct {
	*Mutator
	conn *pgx.Conn

	queued  []call
	answers pgtype.FlatArray[answer]
	// notices are those of effects, from the call in hand.
	notices []*pgconn.Notice
	// If inTxn, began is the scripted start of the current transaction, pending holds the versions that stand in it,
	// and savepoints how many did at each.
	inTxn      bool
	began      time.Duration
	pending    []int64
	savepoints []int
	// inBlock says that BEGIN has been sent, for a transaction that outlasts one call.
	inBlock bool

	// written holds, call by call, the open transaction's writes that touched a row and stand, if the mutator is
	// Durable. A nil is a savepoint.
	written [][]call
	// xid is the latest transaction id that the server has told this writer.
	xid uint64
	// commitAt is where the log ended before a COMMIT that has had no answer. Settled says that it did commit.
	commitAt change.LSN
	settled  bool
}

// call mirrors the SQL type step.
type call struct {
	Form                       int32
	Number, NewNumber, Version int64
	Payload                    string
	Stamp, Began               change.Stamp
	Contended                  bool
	Commits                    pgtype.Bool
	// shift is set for a write on the real clock, which goes alone and is stamped by the server.
	shift *time.Duration
}

func (m *Mutator) connect(ctx context.Context) (*writer, error) {
	w := &writer{Mutator: m}
	err := m.retry(ctx, func() error {
		err := w.dial(ctx)
		if err == nil && m.outage.Load() != nil { // it must not write before the others have been mended
			return errors.New("connect a writer: the server is restarting")
		}
		return err
	})
	if w.conn != nil {
		m.writers = append(m.writers, w)
	}
	return w, err
}

// dial gives the writer a new connection.
func (w *writer) dial(ctx context.Context) error {
	config := w.cfg.Conn.Copy()
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Code == effectCode {
			w.notices = append(w.notices, notice)
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect a writer: %w", err)
	}
	if w.conn != nil {
		_ = w.conn.Close(ctx) // it is broken
	}
	w.conn, w.inBlock = conn, false

	// The table starts out small and unanalysed; a plan made then must not scan it for ever.
	settings := `SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;`
	if w.cfg.Durable {
		settings += `SET synchronous_commit = local`
	} else {
		settings += `SET synchronous_commit = off`
	}
	if _, err := conn.Exec(ctx, settings); err != nil {
		return fmt.Errorf("set up a writer: %w", err)
	}
	conn.TypeMap().RegisterTypes(w.types)
	for _, name := range []string{"step", "_step", "answer", "_answer"}[len(w.types):] {
		loaded, err := conn.LoadType(ctx, name)
		if err != nil {
			return fmt.Errorf("load type %s: %w", name, err)
		}
		conn.TypeMap().RegisterType(loaded)
		w.types = append(w.types, loaded)
	}
	return nil
}

// queue adds a statement's writes to the next call.
func (w *writer) queue(j job, at time.Duration) {
	w.begin(at)
	form := int32(slices.Index(w.forms, w.formOf(j.rows)))
	for i, step := range j.rows {
		op := change.Operation{Version: j.version + int64(i), ID: step.ID, At: at, Asked: step.Op}
		op.Unstamped = step.Stamping != script.StampNow
		t, number := w.tables.Split(step.ID)
		c := call{Form: form, Number: number, NewNumber: number, Version: op.Version, Contended: j.contended}
		switch step.Op {
		case change.Rekey:
			op.ID, op.OldID = step.To, step.ID
			_, c.NewNumber = w.tables.Split(step.To)
		case change.Delete:
			_, op.Soft = w.softDelete(w.tables.Tables()[t])
		}
		switch {
		case op.Unstamped:
		case w.live:
			c.shift = new(step.Shift)
		default:
			c.Stamp = w.stampAt(w.began + step.Shift)
		}
		if w.versioned {
			c.Payload = payload(op.ID, op.Version, w.cfg.PayloadBytes)
			op.Digest = change.Digest(c.Payload)
		} else if !w.live {
			c.Began = w.stampAt(w.began)
		}
		w.log[op.Version-1] = op
		w.queued, w.pending = append(w.queued, c), append(w.pending, op.Version)
	}
}

func (w *writer) begin(at time.Duration) {
	if !w.inTxn {
		w.inTxn, w.began = true, at
	}
}

// stampAt rounds a scripted time down to the stamps' precision, before time zero too.
func (w *writer) stampAt(at time.Duration) change.Stamp {
	precision := w.cfg.Precision
	return w.Zero.Add(at - (at%precision+precision)%precision)
}

// queueEnd has the procedure end the current transaction, all of which is still queued.
// The end can be logged at once: if the server does otherwise, the whole call fails.
func (w *writer) queueEnd(how change.Kind, at time.Duration) {
	w.queued[len(w.queued)-1].Commits = pgtype.Bool{Bool: how == change.Commit, Valid: true}
	w.logEnd(how == change.Commit, at)
}

// flush sends what is queued and logs the answers. If that leaves a transaction
// unfinished, it is all that is queued, and it stays open on the connection.
func (w *writer) flush(ctx context.Context) error {
	if len(w.queued) == 0 {
		return nil
	}
	if err := w.send(ctx, w.queued); err != nil {
		return err
	}
	w.applied.Add(int64(len(w.queued)))
	w.queued = w.queued[:0]
	return nil
}

// newBatch begins with BEGIN if a transaction is to outlast it, and is not yet open on the connection.
func (w *writer) newBatch() *pgx.Batch {
	batch := &pgx.Batch{}
	if w.inTxn && !w.inBlock {
		batch.Queue(`BEGIN`)
		w.inBlock = true
	}
	return batch
}

func (w *writer) send(ctx context.Context, calls []call) error {
	sql, args := `CALL apply($1, NULL)`, []any{pgtype.FlatArray[call](calls)}
	if shift := calls[0].shift; shift != nil {
		sql = `CALL apply($1, date_bin($2, now() + $3, $4))`
		args = append(args, w.cfg.Precision, *shift, w.Zero)
	}
	batch := w.newBatch()
	batch.Queue(sql, args...).QueryRow(func(row pgx.Row) error { return row.Scan(&w.answers) })
	w.notices = nil
	err := w.conn.SendBatch(ctx, batch).Close()
	if err != nil {
		err = w.blame(calls[0], err)
	} else {
		err = w.record(calls)
	}
	if err != nil {
		return fmt.Errorf("apply the writes from number %d: %w", calls[0].Version, err)
	}

	var touched []call
	var versions []int64
	for i, c := range calls {
		if w.changes(c.Version) > 0 {
			if versions = append(versions, c.Version); w.cfg.Durable && w.inBlock {
				touched = append(touched, c)
			}
		}
		if c.Commits.Bool && w.cfg.Locate {
			w.logCommit(versions, change.LSN(w.answers[i].LSN.Int64))
		}
		if c.Commits.Valid {
			versions = versions[:0]
		}
	}
	if touched != nil {
		w.written = append(w.written, touched)
	}
	return nil
}

// applySavepoint sets a savepoint, or undoes the writes since the latest and releases it.
func (w *writer) applySavepoint(ctx context.Context, op change.Kind, at time.Duration) error {
	if err := w.flush(ctx); err != nil {
		return err
	}
	if w.begin(at); op == change.Savepoint {
		err := w.setSavepoint(ctx)
		if err == nil {
			w.savepoints = append(w.savepoints, len(w.pending))
		}
		return err
	}
	if _, err := w.conn.Exec(ctx, `ROLLBACK TO lab; RELEASE lab`); err != nil {
		return fmt.Errorf("roll back to a savepoint: %w", err)
	}
	last := len(w.savepoints) - 1
	kept := w.savepoints[last]
	for _, version := range w.pending[kept:] {
		w.log[version-1].Ended = at
	}
	w.pending, w.savepoints = w.pending[:kept], w.savepoints[:last]
	for i, calls := range slices.Backward(w.written) {
		if w.written = w.written[:i]; calls == nil {
			break
		}
	}
	return nil
}

func (w *writer) setSavepoint(ctx context.Context) error {
	batch := w.newBatch()
	batch.Queue(`SAVEPOINT lab`)
	if err := w.conn.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("set a savepoint: %w", err)
	}
	if w.cfg.Durable {
		w.written = append(w.written, nil)
	}
	return nil
}

// end commits or rolls back the transaction that is open on the connection, and
// returns whether the server says that it committed.
func (w *writer) end(ctx context.Context, how change.Kind) (committed bool, err error) {
	if err := w.flush(ctx); err != nil {
		return false, err
	}
	if committed = w.settled; !committed {
		if committed, err = w.sendEnd(ctx, how); err != nil {
			return false, fmt.Errorf("%s: %w", how, err)
		}
	}
	if committed && w.cfg.Locate {
		w.logCommit(w.pending, w.commitAt)
	}
	w.inBlock, w.written, w.commitAt, w.settled = false, nil, 0, false
	return committed, nil
}

func (w *writer) sendEnd(ctx context.Context, how change.Kind) (committed bool, err error) {
	if w.cfg.Locate && how == change.Commit {
		const locate = `SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint`
		if err := w.conn.QueryRow(ctx, locate).Scan(&w.commitAt); err != nil {
			return false, err
		}
	}
	tag, err := w.conn.Exec(ctx, strings.ToUpper(how.String()))
	return tag.String() == "COMMIT", err
}

// logCommit notes where in the log the transaction of these versions committed.
func (w *writer) logCommit(versions []int64, lsn change.LSN) {
	commit := fault.Commit{LSN: lsn}
	for _, version := range versions {
		if n := w.changes(version); n > 0 {
			w.log[version-1].LSN = lsn
			commit.Changes += n
		}
	}
	if commit.Changes > 0 {
		w.lastCommit.Store(&commit)
	}
}

func (w *writer) logEnd(committed bool, at time.Duration) {
	for _, version := range w.pending {
		w.log[version-1].Committed, w.log[version-1].Ended = committed, at
	}
	w.inTxn, w.pending, w.savepoints = false, w.pending[:0], nil
}
