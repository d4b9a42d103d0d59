package experiment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// lockLimit is how long a step may wait for its table's readers.
func (e *experiment) lockLimit() time.Duration {
	limit := pipeline.DefaultTimeout
	if p := e.scenario.Pipeline; p != nil {
		limit = max(cmp.Or(p.Timeout, limit), 5*time.Second)
	}
	if e.scenario.Live { // a fault that holds a reader ends by itself
		for _, f := range e.scenario.Faults {
			limit += f.For
		}
	}
	return limit
}

// watchTableLocks returns an error if a truncate or an SQL step waits too long for its table, and otherwise nil once
// the script is written. A lock_timeout would not do: a write that meets one counts as refused.
func (e *experiment) watchTableLocks(ctx context.Context, written <-chan struct{}) error {
	const stuck = `
		SELECT coalesce(min(relname), '') FROM pg_locks JOIN pg_class ON pg_class.oid = relation
		WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
		  AND coalesce(pg_partition_root(relation), relation) = ANY ($1::oid[])
		  AND mode = 'AccessExclusiveLock' AND waitstart < now() - $2::interval`
	session := connection.OnDemand{Config: e.Scratch.Config(), Timeout: e.Scratch.Timeout()}
	defer session.Close()
	limit := e.lockLimit()
	for ticks := time.Tick(limit / 5); ; {
		select {
		case <-written:
			return nil
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		var table string
		err := session.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, stuck, e.tables.OIDs(), limit).Scan(&table)
		})
		if err == nil && table != "" { // a fault may have the server down
			return fmt.Errorf("a truncate or an sql step has waited %s for its lock on %s, which a reader holds"+
				"\nTry: a pipeline that ends its transactions, or a time for the step when no fault holds it",
				humanize.Duration(limit), table)
		}
	}
}
