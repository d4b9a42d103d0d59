package pg

import (
	"context"
	"errors"
	"fmt"
)

// RestartServer shuts the throwaway down fast, and starts it again. Like all that stops the server, it needs an
// exclusive scratch, whose own sessions it opens again.
func (s *Scratch) RestartServer(ctx context.Context) error { return s.restart(ctx, s.shutDown) }

// CrashServer shuts the throwaway down immediately, and returns once it has recovered.
func (s *Scratch) CrashServer(ctx context.Context) error { return s.restart(ctx, s.server.Crash) }

func (s *Scratch) restart(ctx context.Context, stop func(context.Context) error) error {
	if err := s.server.RequireThrowaway("stop the server"); err != nil {
		return err
	}
	if !s.exclusive {
		return errors.New("refuse to stop a server that other runs may be using")
	}
	s.control.Lock()
	defer s.control.Unlock()

	// However this run ends, the next one needs the server up.
	ctx = context.WithoutCancel(ctx)
	if err := errors.Join(stop(ctx), s.server.Restart(ctx)); err != nil {
		return err
	}
	lease, err := s.server.takeLease(ctx, s.Name, true)
	if err != nil {
		return err
	}
	s.lease.stopPings()
	disconnect(s.lease.conn)
	s.lease = lease
	return s.reconnect(ctx)
}

// shutDown waits for the standby to receive all of the log, but not for any other reader.
func (s *Scratch) shutDown(ctx context.Context) error {
	const ask = `
		SELECT array(SELECT pid FROM pg_stat_replication
		             EXCEPT SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1)`
	var senders []int
	if err := s.Conn.QueryRow(ctx, ask, standbySlot).Scan(&senders); err != nil {
		return fmt.Errorf("list the WAL senders: %w", err)
	}
	c := s.server.cluster
	return c.shutDown(ctx, c.postmaster, senders)
}
