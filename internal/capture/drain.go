package capture

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

const (
	// maxWait is how long past the newest stamp a poller may go on returning nothing new.
	maxWait = 7 * 24 * time.Hour
	// maxClock is where the clock stops, well before a Duration would overflow.
	maxClock = 200 * 365 * 24 * time.Hour
)

// Newest returns the greatest stamp that any of the tables holds, or change.Null.
func Newest(ctx context.Context, conn *pgx.Conn, tables ...*table.Table) (newest change.Stamp, _ error) {
	for _, t := range tables {
		if NeedStamp(t) != nil {
			continue
		}
		var stamp change.Stamp
		sql := fmt.Sprintf(`SELECT max(%s)::timestamptz FROM %s`, t.Columns[t.Stamp].SQL, t.SQL)
		if err := conn.QueryRow(ctx, sql).Scan(&stamp); err != nil {
			return change.Null, fmt.Errorf("find the newest stamp: %w", err)
		}
		newest = max(newest, stamp)
	}
	return newest, nil
}

// NeedStamp returns a *change.UnavailableError unless the table has a stamp to poll by.
func NeedStamp(t *table.Table) error {
	if t.Stamp < 0 {
		return &change.UnavailableError{Reason: t.Name + " has no stamp column to poll by"}
	}
	if stamp := t.Columns[t.Stamp]; !stamp.Type.IsTimestamp() {
		reason := fmt.Sprintf("%s.%s is %s, not a timestamp", t.Name, stamp.Name, stamp.Type.Declared)
		return &change.UnavailableError{Reason: reason}
	}
	return nil
}

// Drain follows the poll at time at with more, for a poller whose page limit or
// delay the lab cannot know: lag is not loss. It polls while the poller is behind,
// and waits twice as long each time that it has not moved. Ahead is how far the
// newest stamp lies beyond the poller's clock.
func Drain(
	at, every, ahead time.Duration, behind func() bool, poll func(at time.Duration) (moved bool, err error),
) error {
	longest := max(maxWait, every) + max(0, ahead)
	for wait := every; behind() && wait <= longest; {
		at = min(at+wait, maxClock)
		if moved, err := poll(at); err != nil {
			return err
		} else if !moved {
			wait *= 2
		}
	}
	return nil
}
