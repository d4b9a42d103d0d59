package mutator

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Survive calls restart, which takes the server down and brings it back, and then does what an application would:
// it reconnects, finds out what became of each commit that had no answer, and redoes the transactions that were open.
// Live writers go on until the server fails them. The mutator must be Durable.
func (m *Mutator) Survive(ctx context.Context, restart func() error) error {
	m.altering.Lock()
	defer m.altering.Unlock()
	lastXID, err := m.lastFinishedXID(ctx)
	if err != nil {
		return err
	}
	over := make(chan struct{})
	m.outage.Store(&over)
	if err := restart(); err != nil {
		return err
	}
	m.gate.Lock()
	defer m.gate.Unlock()
	for _, w := range m.writers {
		if err := w.dial(ctx); err != nil {
			return err
		}
		lastXID = max(lastXID, w.xid)
	}
	// After a crash, ids that never reached the log are given out again. The tally tells transactions apart by their
	// ids, and looks them up in snapshots from before, so those are used up first.
	const skip = `DO $$ BEGIN WHILE txid_current() < %d LOOP ROLLBACK; END LOOP; ROLLBACK; END $$`
	if _, err := m.writers[0].conn.Exec(ctx, fmt.Sprintf(skip, lastXID)); err != nil {
		return fmt.Errorf("skip used transaction ids: %w", err)
	}
	for _, w := range m.writers {
		if err := w.resume(ctx); err != nil {
			return err
		}
	}
	m.outage.Store(nil)
	close(over)
	return nil
}

func (m *Mutator) lastFinishedXID(ctx context.Context) (xid uint64, err error) {
	conn, err := pgx.ConnectConfig(ctx, m.cfg.Conn)
	if err == nil {
		defer func() { _ = conn.Close(ctx) }()
		err = conn.QueryRow(ctx, `SELECT txid_snapshot_xmax(txid_current_snapshot()) - 1`).Scan(&xid)
	}
	if err != nil {
		return 0, fmt.Errorf("read the latest transaction id: %w", err)
	}
	return xid, nil
}

// retry does work again after an outage that has failed it. Only a live writer meets one, and it holds the gate.
func (m *Mutator) retry(ctx context.Context, work func() error) error {
	for {
		err := work()
		outage := m.outage.Load()
		if err == nil || outage == nil || ctx.Err() != nil {
			return err
		}
		m.gate.RUnlock()
		select {
		case <-*outage:
		case <-ctx.Done():
		}
		m.gate.RLock()
	}
}

// resume puts the transaction that the writer had open back as it was, unless it turns out to have committed.
func (w *writer) resume(ctx context.Context) error {
	if len(w.written) == 0 {
		return nil
	}
	if w.commitAt != 0 && slices.ContainsFunc(w.written, func(calls []call) bool { return calls != nil }) {
		// If the log was cut short before the commit, the id may be somebody else's by now. If not, the log has the
		// transaction's writes, and so the id is still its own.
		const ask = `
			SELECT CASE WHEN pg_last_wal_replay_lsn() - '0/0' < $1::bigint THEN false
			            ELSE txid_status($2) = 'committed' END`
		if err := w.conn.QueryRow(ctx, ask, w.commitAt, w.xid).Scan(&w.settled); err != nil {
			return fmt.Errorf("settle the commit of transaction %d: %w", w.xid, err)
		}
	}
	// Only the writes that touched a row are redone: its locks kept those rows as they were, and no others.
	written := w.written
	if w.written = nil; w.settled {
		return nil
	}
	w.commitAt = 0
	for i, calls := range written {
		if calls == nil {
			if err := w.setSavepoint(ctx); err != nil {
				return err
			}
		} else if err := w.send(ctx, calls); err != nil {
			return err
		} else if len(w.written) <= i || len(w.written[i]) != len(calls) {
			return fmt.Errorf("redo the writes from number %d: their rows have changed", calls[0].Version)
		}
	}
	return nil
}
