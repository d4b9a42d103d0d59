package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
)

// markersPerBarrier is enough rows to reach every partition or worker: a pipeline may keep order only within a key.
const markersPerBarrier = 128

// markerPrefix begins a marker's payload. The rest names the run, so that an earlier run's cannot pass for it.
const markerPrefix = "marker-"

// barrier is a set of marker rows. Once all have come out of a stream, so has whatever was written before them.
// Each table has its own. Their numbers count down from -1, close to the script's, as some snapshots plan their work
// by the range of the keys.
type barrier struct {
	// goal says what passing it shows, for an error.
	goal string
	// last says that the script is over. For a pipeline that selects by version, only then are the markers after its.
	last bool
	// unless, if set, ends the wait early.
	unless func() bool
}

// mark is where markers were written.
type mark struct {
	lsn      change.LSN
	snapshot change.Snapshot
}

// pass writes a barrier's markers, and waits until each has come out of the pipeline. Whenever the pipeline is quiet
// it writes them again: it may have begun reading late, lost some, or be filling a buffer.
//
// They stay in the table until the next ones are written, so that their commit is the last thing in the log. A
// transaction that is open across a fault then commits exactly where they end, which shows an error of one byte.
func (c *stream) pass(ctx context.Context, b barrier) error {
	numbers, all := c.inbox.newMarkers(), c.inbox.barrierSize()
	var first mark
	var writtenAt time.Time
	pause, round, arrived := 50*time.Millisecond, 0, 0
	err := c.await(ctx, b.goal, func(p progress) (_ bool, err error) {
		switch arrived = p.markersArrived; {
		case arrived >= all, b.unless != nil && b.unless():
			return true, nil
		case round > 0 && min(time.Since(p.lastNewAt), time.Since(writtenAt)) < pause:
			return false, nil
		}
		round, pause = round+1, min(pause*3/2, c.Timeout/8)
		version := 0
		if b.last {
			version = c.env.Writes + round
		}
		if c.marked, err = c.writeMarkers(ctx, numbers, version, p.cursor); round == 1 {
			first = c.marked
		}
		writtenAt = time.Now()
		return false, err
	})
	if timeout, ok := errors.AsType[timeoutError](err); ok {
		err = fmt.Errorf("%w: %d of %d marker rows arrived", timeout, arrived, all)
		if all > markersPerBarrier {
			err = fmt.Errorf("%w, and not all of those in %s", err, c.source.TableNames()[c.inbox.lagging()])
		}
	}
	if err == nil && arrived >= all {
		c.caughtUp, c.slotLost = first.snapshot, false
		c.readings.markersCameOut(first.lsn)
	}
	return err
}

// writeMarkers gives each marker a stamp of its own, beyond the pipeline's cursor. Before the script, those lie just
// after the initial rows' and short of time zero, so they move no cursor past a change.
func (c *stream) writeMarkers(
	ctx context.Context, numbers []int64, version int, cursor change.Stamp,
) (m mark, _ error) {
	if c.markerStamp = max(c.markerStamp, cursor); c.env.Live {
		c.markerStamp = max(c.markerStamp, c.env.Clock(c.env.Now()).Add(-time.Millisecond))
	}
	// In one order every time, a pipeline that drops every nth event would always drop the same marker.
	rand.Shuffle(len(numbers), func(i, j int) { numbers[i], numbers[j] = numbers[j], numbers[i] })
	var batch pgx.Batch
	// Not an update: a destination that has lost a marker's insert would pass over that.
	if c.queueMarkerRemoval(&batch); c.env.Inventor != nil {
		c.env.Inventor.QueueMarkers(&batch, numbers, int64(version), c.markerStamp)
	} else {
		batch.Queue(`
			INSERT INTO items (id, version, payload, updated_at)
			SELECT id, $2, $3, $4::timestamptz + n * interval '1 microsecond'
			FROM unnest($1::bigint[]) WITH ORDINALITY AS marker (id, n)`,
			numbers, version, c.inbox.markerPayload, c.markerStamp)
	}
	batch.Queue(locateSQL, c.env.Logical).QueryRow(func(row pgx.Row) error { return row.Scan(&m.lsn, &m.snapshot) })
	c.markerStamp += markersPerBarrier
	err := c.doOn(ctx, &c.author, "write the marker rows", func(ctx context.Context, conn *pgx.Conn) error {
		if err := c.enrollMarkers(ctx, conn, numbers); err != nil {
			return err
		}
		return conn.SendBatch(ctx, &batch).Close()
	})
	return m, err
}

// enrollMarkers makes their keys known, before they are first written.
func (c *stream) enrollMarkers(ctx context.Context, conn *pgx.Conn, numbers []int64) error {
	inventor, lowest := c.env.Inventor, slices.Min(numbers)
	if inventor == nil || lowest == c.lowestEnrolled {
		return nil
	}
	err := inventor.Enroll(ctx, conn, inventor.MarkerIDs(numbers))
	if err == nil && (c.env.HasFaults || c.holdsCopy()) {
		err = c.rows.learnMarkers(ctx, conn, inventor, numbers)
	}
	if err == nil {
		c.lowestEnrolled = lowest
	}
	return err
}

const locateSQL = `
	SELECT CASE WHEN $1 THEN pg_current_wal_insert_lsn() - '0/0' ELSE 0 END::bigint, pg_current_snapshot()::text`

func (c *stream) queueMarkerRemoval(batch *pgx.Batch) {
	if c.env.Inventor != nil {
		c.env.Inventor.QueueMarkerRemoval(batch, c.inbox.lowestMarker())
	} else {
		batch.Queue(`DELETE FROM items WHERE id BETWEEN $1 AND -1`, c.inbox.lowestMarker())
	}
}

func (c *stream) removeMarkers(ctx context.Context) error {
	var batch pgx.Batch
	c.queueMarkerRemoval(&batch)
	return c.doOn(ctx, &c.author, "remove the marker rows", func(ctx context.Context, conn *pgx.Conn) error {
		return conn.SendBatch(ctx, &batch).Close()
	})
}
