package pg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

const (
	standbySlot = "cdclab_standby"
	slotsDir    = "pg_replslot"
)

// AddStandby gives the throwaway a streaming standby until Close. It restarts the server to copy its files, since
// not every installation has pg_basebackup.
func (s *Scratch) AddStandby(ctx context.Context) error {
	c := s.server.cluster
	err := s.restart(ctx, func(ctx context.Context) error {
		if err := s.shutDown(ctx); err != nil {
			return err
		}
		if err := errors.Join(c.removeStandby(), os.Mkdir(c.standbyData(), 0o700)); err != nil {
			return err
		}
		return errors.Join(os.CopyFS(c.standbyData(), os.DirFS(c.data())), c.account.chown(c.standbyData()),
			keepSlots(c.standbyData(), nil))
	})
	if err == nil {
		_, err = s.Conn.Exec(ctx, `SELECT pg_create_physical_replication_slot($1, true)`, standbySlot)
	}
	if err == nil {
		err = c.startStandby(ctx)
	}
	if err != nil {
		return fmt.Errorf("make a standby: %w", err)
	}
	return s.awaitStandby(ctx)
}

// FailOver shuts the primary down, promotes the standby once that has all of its log, and moves it to the primary's
// address. Only failover slots survive. The old primary becomes the next standby.
func (s *Scratch) FailOver(ctx context.Context) error {
	return s.restart(ctx, func(ctx context.Context) error {
		c := s.server.cluster
		if c.standby == nil {
			return errors.New("there is no standby")
		}
		if err := s.awaitStandby(ctx); err != nil {
			return err
		}
		// The column is there from PostgreSQL 17 on.
		const ask = `
			SELECT array(SELECT slot_name::text FROM pg_replication_slots s
			             WHERE slot_name = $1 OR to_jsonb(s) @> '{"failover": true}')`
		var surviving []string
		if err := s.Conn.QueryRow(ctx, ask, standbySlot).Scan(&surviving); err != nil {
			return fmt.Errorf("list the failover slots: %w", err)
		}
		if err := s.shutDown(ctx); err != nil {
			return err
		}
		if err := c.promote(ctx); err != nil {
			return fmt.Errorf("promote the standby: %w", err)
		}
		if err := c.swapRoles(surviving); err != nil {
			return fmt.Errorf("move the standby to the primary's address: %w", err)
		}
		return c.startStandby(ctx)
	})
}

// awaitStandby returns once the standby, if there is one, is streaming and has all that was in the log at the call.
func (s *Scratch) awaitStandby(ctx context.Context) error {
	c := s.server.cluster
	if c == nil || c.standby == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timeout())
	defer cancel()
	const ask = `
		SELECT coalesce($2, pg_current_wal_flush_lsn()::text), EXISTS (
			SELECT FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid
			WHERE slot_name = $1 AND state = 'streaming' AND sent_lsn >= $2::pg_lsn AND flush_lsn >= $2::pg_lsn)`
	var end *string
	err := wait.Until(ctx, time.Millisecond, func() (caughtUp bool, err error) {
		err = s.Conn.QueryRow(ctx, ask, standbySlot, end).Scan(&end, &caughtUp)
		return caughtUp, err
	})
	if err != nil {
		return c.standby.withLog(fmt.Errorf("wait for the standby: %w", err))
	}
	return nil
}

func (s *Scratch) dropStandby(ctx context.Context, conn *pgx.Conn) error {
	if !s.server.Throwaway || !s.exclusive {
		return nil
	}
	if err := s.server.cluster.removeStandby(); err != nil {
		return err
	}
	return replication.DropSlot(ctx, conn, standbySlot)
}

func (c *cluster) standbyData() string { return filepath.Join(c.home, "standby") }

// startStandby starts a standby that takes no connections, and keeps all of the log for the slots that it will get.
func (c *cluster) startStandby(ctx context.Context) (err error) {
	listen, port, primary := "", 1, "host="+quoteValue(c.home) // the port only names its socket
	if !hasSockets {
		probe, err := ReservePort()
		if err != nil {
			return err
		}
		listen, port = loopback, probe.Addr().(*net.TCPAddr).Port
		primary = "host=" + loopback + " passfile=" + quoteValue(c.passfile())
		_ = probe.Close() // nobody has connected
	}
	signal := filepath.Join(c.standbyData(), "standby.signal")
	if err := errors.Join(os.WriteFile(signal, nil, 0o600), c.account.chown(signal)); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standby, err = c.launch(ctx, c.standbyData(), "standby.log",
		"listen_addresses="+listen, fmt.Sprint("port=", port), "hot_standby=off", "wal_keep_size=1TB",
		fmt.Sprintf("primary_conninfo=%s port=%d user=%s", primary, c.port, superuser),
		"primary_slot_name="+standbySlot)
	return err
}

// promote has the standby replay all that it has received and begin a new timeline, and then shuts it down.
func (c *cluster) promote(ctx context.Context) error {
	if _, err := c.run(ctx, "", "pg_ctl", "promote", "--no-wait", "-D", c.standbyData()); err != nil {
		return err
	}
	if err := c.standby.await(ctx, "ready"); err != nil {
		return err
	}
	return c.shutDown(ctx, c.standby, nil)
}

// swapRoles exchanges the folders of two stopped servers. The new primary gets the surviving slots as they stood at
// the shutdown, with the snapshots that they start from, and what ALTER SYSTEM has set.
//
// The server's own slot synchronization would give the same at best: it passes over a slot that is behind the
// standby when it first looks, so the outcome of a run would depend on a race.
func (c *cluster) swapRoles(surviving []string) error {
	if err := keepSlots(c.data(), surviving); err != nil {
		return err
	}
	for _, name := range []string{slotsDir, "pg_logical/snapshots", "postgresql.auto.conf", "."} {
		a, b, aside := filepath.Join(c.data(), name), filepath.Join(c.standbyData(), name), c.data()+".aside"
		if err := errors.Join(os.Rename(a, aside), os.Rename(b, a), os.Rename(aside, b)); err != nil {
			return err
		}
	}
	return nil
}

// keepSlots removes every other slot from a stopped server.
func keepSlots(data string, names []string) error {
	slots, err := os.ReadDir(filepath.Join(data, slotsDir))
	for _, slot := range slots {
		if !slices.Contains(names, slot.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(data, slotsDir, slot.Name())))
		}
	}
	return err
}

func (c *cluster) removeStandby() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.standby.crash(context.Background())
	c.standby = nil
	return errors.Join(err, os.RemoveAll(c.standbyData()))
}
