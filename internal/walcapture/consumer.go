// Package walcapture captures a run's tables from PostgreSQL's log.
//
// A Consumer delivers every committed change once, in commit order, across cut
// connections and server restarts. It loses changes only where its slot or its log is
// gone, or where its settings make it careless, and reports each loss with a
// change.Gap. What a before image holds is up to the table's replica identity.
//
// Package replication speaks the protocol. This one decides when to store, when to
// confirm, and what to do when the stream breaks.
package walcapture

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/table"
)

// closeTimeout is how long Close tries to drop the slot.
const closeTimeout = 5 * time.Second

// Config says how and where to read the log.
type Config struct {
	// Settings.Confirm defaults to change.ConfirmWithData.
	Settings capture.Settings
	// Conn has the lab's schema as its search_path.
	Conn              *pgx.ConnConfig
	Publication, Slot string
	Tables            *table.Set
	// Permanent makes a slot that survives a lost connection, so that the
	// consumer can come back. The loss of a temporary slot is an error.
	Permanent bool
	// Failover asks for a slot that survives a failover.
	Failover bool
	// LogIsLimited says that the server invalidates a slot that holds too much
	// log. A permanent slot then holds no more after a Poll than it must.
	LogIsLimited bool
	// Now reads the run's clock, for Event.At in Follow. It may be nil.
	Now func() time.Duration
	// SlotWouldWait reports whether the script holds a transaction open. A new
	// slot would wait for it, and the script for Poll, so a consumer that has
	// lost its slot stays down meanwhile. It may be nil. Follow never calls it.
	SlotWouldWait func() bool
	// Timeout is how long the server may stay silent, or out of reach, before
	// that is an error. It defaults to connection.DefaultTimeout.
	Timeout time.Duration
}

// Consumer reads one slot into one sink. Use either Follow, or Poll and the
// methods of a fault.Target, and from one goroutine at a time.
type Consumer struct {
	capture.Breaker
	config   Config
	sink     sinkWriter
	events   eventReader
	evidence change.Evidence

	// now gives the time of an event's arrival.
	now func() time.Duration

	link connection.OnDemand
	// stream is nil while the consumer is down, and streaming once it has started.
	stream    *replication.Stream
	streaming bool

	// position is where to resume. With change.ConfirmWithData it moves in the
	// same step as the sink's commit: a sink that outlives this process would
	// keep it in the same transaction.
	position replication.LSN
	// processed sees only transactions that the consumer is done with.
	processed change.Snapshot
	// skipped sees the transactions that are not to be delivered.
	skipped change.Snapshot

	// released is the segment of log in which releaseLog last moved the slot.
	released string

	ownsSlot bool
	// lost says that the consumer needs a new slot, and empty that its first copy is still to be stored.
	lost, empty bool
	// missed is why it will never read the log between processed and its next batch, if it will not.
	missed change.Fate

	// fault numbers the latest fault to strike.
	fault int
	// stopped says that an outage is under way, and restarted that a fault has cut the last connection.
	stopped, restarted bool
	// dying says that it will not live to confirm this batch, and dropping that it drops what it reads.
	dying, dropping bool
}

var (
	_ capture.Stream  = (*Consumer)(nil)
	_ capture.Builtin = (*Consumer)(nil)
)

// Open makes the slot: the consumer will deliver whatever commits from now on.
// The error is a *change.UnavailableError if the server does not allow that.
func Open(ctx context.Context, config Config, sink change.Sink) (*Consumer, error) {
	config.Settings.Confirm = cmp.Or(config.Settings.Confirm, change.ConfirmWithData)
	config.Timeout = cmp.Or(config.Timeout, connection.DefaultTimeout)
	c := &Consumer{
		config: config,
		events: eventReader{set: config.Tables, layouts: map[*replication.Table]*capture.Layout{}},
		link:   connection.OnDemand{Config: config.Conn, Timeout: config.Timeout},
		now:    func() time.Duration { return 0 },
	}
	c.Breaker = capture.Breaker{Sink: capture.PausingSink{Sink: sink}, Read: c.storeBatch, Cut: c.cut, ReadsLog: true}
	c.sink = sinkWriter{sink: &c.Sink, delay: config.Settings.SinkDelay}
	if err := c.open(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Consumer) open(ctx context.Context) error {
	conn, err := c.link.Conn(ctx)
	if err != nil {
		return err
	}
	if err := replication.Check(ctx, conn); err != nil {
		return err
	}
	if c.processed, err = capture.Snapshot(ctx, conn); err != nil {
		return err
	}
	slot, err := c.createSlot(ctx)
	c.position = slot.Start
	return err
}

// Evidence returns the polls, gaps and costs so far.
func (c *Consumer) Evidence() change.Evidence { return c.evidence }

// Close frees the connections, and returns once the slot is gone or the server
// has proved out of reach.
func (c *Consumer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = c.Sink.Abandon() // only a run that has failed leaves a batch paused
	c.closeStream()
	if c.ownsSlot && c.dropSlot(ctx) != nil {
		_ = c.dropSlot(ctx) // the first try may only have found the connection dead
	}
	c.disconnect()
}
