package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// NextSegment moves the log to a new segment and forces a checkpoint, at which
// the server invalidates every slot that needs more than keepSegments segments
// before the new one. Zero means no limit. The limit is in force for this
// checkpoint alone, but for the whole server: use an exclusive scratch.
func (s *Scratch) NextSegment(ctx context.Context, keepSegments int) error {
	if err := s.server.RequireDisposable("force a checkpoint and limit the log"); err != nil {
		return err
	}
	s.control.Lock()
	defer s.control.Unlock()
	err := s.inGivenDatabase(ctx, func(r *leftovers) error {
		before, err := readComment(ctx, r.conn, r.name)
		if err != nil {
			return err
		}
		// Written even if nothing changes: the log leaves only a segment that holds something.
		if err = before.write(ctx, r.conn, r.name); err == nil {
			err = r.limitRetention(ctx, keepSegments, before)
		}
		if err == nil {
			err = s.awaitStandby(ctx) // the limit holds for its slot too
		}
		if err == nil {
			_, err = r.conn.Exec(ctx, `SELECT pg_switch_wal()`)
		}
		if err == nil {
			_, err = r.conn.Exec(ctx, `CHECKPOINT`)
		}
		restored := r.restoreSettings(ctx, len(before.former)) // if this fails too, Close tries again
		return cmp.Or(err, restored)
	})
	if err != nil {
		return Explain(fmt.Errorf("move to the next WAL segment: %w", err))
	}
	return nil
}

// Checkpoint forces one.
func (s *Scratch) Checkpoint(ctx context.Context) error {
	if err := s.server.RequireDisposable("force a checkpoint"); err != nil {
		return err
	}
	s.control.Lock()
	defer s.control.Unlock()
	return Explain(s.inGivenDatabase(ctx, func(r *leftovers) error {
		_, err := r.conn.Exec(ctx, `CHECKPOINT`)
		return err
	}))
}

const retention = "max_slot_wal_keep_size"

func (r *leftovers) limitRetention(ctx context.Context, keepSegments int, before schemaComment) error {
	if keepSegments == 0 && slices.ContainsFunc(before.former, func(s Setting) bool { return s.Name == retention }) {
		return nil // the scenario's own setting holds
	}
	const read = `
		SELECT pg_size_bytes(current_setting('wal_segment_size')) >> 20,
		       pg_size_bytes(current_setting('wal_keep_size')) >> 20,
		       setting::bigint, source = 'command line'
		FROM pg_settings WHERE name = $1`
	var segmentMB, alwaysKeptMB, limitMB int64
	var fixed bool
	if err := r.conn.QueryRow(ctx, read, retention).Scan(&segmentMB, &alwaysKeptMB, &limitMB, &fixed); err != nil {
		return err
	}
	wantMB := int64(-1)
	if keepSegments > 0 {
		wantMB = int64(keepSegments) * segmentMB
	}
	switch {
	case keepSegments > 0 && alwaysKeptMB > wantMB:
		return Advise(errors.New("wal_keep_size keeps more of the log than the scenario allows"),
			"set wal_keep_size to 0")
	case wantMB == limitMB:
		return nil
	case fixed:
		return Advise(errors.New(retention+" is fixed on the server's command line"), "start the server without it")
	}
	if err := r.changeSetting(ctx, Setting{retention, fmt.Sprintf("%dMB", wantMB)}); err != nil {
		return err
	}
	return r.reload(ctx)
}
