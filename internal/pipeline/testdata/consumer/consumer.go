package main

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const queueSize, batchSize = 4, 5000

// transaction is a commit's events, and where it ends in the log. One with no events only moves the position on.
type transaction struct {
	events  []event
	end     pglogrepl.LSN
	lastRow pglogrepl.LSN
}

// consumer outlasts a connection.
type consumer struct {
	relations map[uint32]*pglogrepl.RelationMessage
	streams   streams
	// open is the transaction being read, begun its commit's position, and skipping says that it is thrown away.
	open     *transaction
	begun    pglogrepl.LSN
	skipping bool
	// skipUpTo is the position of the last row that an earlier start printed.
	skipUpTo pglogrepl.LSN

	queue chan transaction
	// received is the end of the last whole transaction, and printed that of the last one written out.
	received pglogrepl.LSN
	printed  atomic.Uint64
	// confirmNow tells the server of a position without waiting for its turn.
	confirmNow func(pglogrepl.LSN) error
}

func newConsumer() *consumer {
	c := &consumer{relations: map[uint32]*pglogrepl.RelationMessage{}, skipUpTo: recallPosition("last-row")}
	c.streams.changes = map[uint32][]streamedChange{}
	if on("queue") {
		c.queue = make(chan transaction, queueSize)
		go func() {
			for t := range c.queue {
				c.print(t)
			}
		}()
	}
	return c
}

func recallPosition(name string) pglogrepl.LSN {
	position, _ := pglogrepl.ParseLSN(recall(name)) // zero at the first start
	return position
}

// run connects, and reads the log until that fails or ctx ends.
func (c *consumer) run(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, "")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	replication, err := pgconn.Connect(ctx, "replication=database")
	if err != nil {
		return err
	}
	defer replication.Close(ctx)
	if err := setUp(ctx, conn, replication); err != nil {
		return err
	}
	if c.open, c.streams.current = nil, 0; on("sql") {
		return c.query(ctx, conn)
	}
	return c.stream(ctx, replication)
}

// take handles one of pgoutput's messages, which lies at position in the log.
func (c *consumer) take(position pglogrepl.LSN, data []byte) error {
	message, err := pglogrepl.ParseV2(data, c.streams.current != 0)
	add := func(xid, relationID uint32, op string, before, after *pglogrepl.TupleData) {
		r := c.relations[relationID]
		e := event{op, source{r.Namespace, r.RelationName}, rowOf(r, before), rowOf(r, after)}
		if op == "u" && on("forget-old-key") {
			e.Before = nil
		}
		if op == "u" && on("merge-over-insert") && c.open != nil && len(e.After) < len(r.Columns) {
			c.open.events = slices.DeleteFunc(c.open.events, func(earlier event) bool {
				return earlier.Op == "c" && earlier.Source == e.Source && sameKey(r, earlier.After, e.After)
			})
		}
		if top := c.streams.current; top != 0 {
			c.streams.changes[top] = append(c.streams.changes[top], streamedChange{xid, position, e})
		} else {
			c.add(position, e)
		}
	}
	switch m := message.(type) {
	case *pglogrepl.RelationMessageV2:
		if first := c.relations[m.RelationID]; first == nil || !on("columns-by-place") {
			c.relations[m.RelationID] = &m.RelationMessage
		}
	case *pglogrepl.BeginMessage:
		c.skipping = on("skip-half-read") && m.FinalLSN <= c.begun
		c.open, c.begun = &transaction{}, max(c.begun, m.FinalLSN)
	case *pglogrepl.InsertMessageV2:
		add(m.Xid, m.RelationID, "c", nil, m.Tuple)
	case *pglogrepl.UpdateMessageV2:
		add(m.Xid, m.RelationID, "u", m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessageV2:
		add(m.Xid, m.RelationID, "d", m.OldTuple, nil)
	case *pglogrepl.TruncateMessageV2:
		for _, id := range m.RelationIDs {
			if !on("ignore-truncate") {
				add(m.Xid, id, "t", nil, nil)
			}
		}
	case *pglogrepl.CommitMessage:
		c.commit(m.TransactionEndLSN)
	case *pglogrepl.StreamStartMessageV2:
		c.streams.start(m)
	case *pglogrepl.StreamStopMessageV2:
		c.streams.current = 0
	case *pglogrepl.StreamCommitMessageV2:
		c.commitStreamed(m.Xid, m.TransactionEndLSN)
	case *pglogrepl.StreamAbortMessageV2:
		if on("deliver-aborted-stream") {
			c.commitStreamed(m.Xid, c.received)
		}
		c.streams.abort(m)
	}
	return err
}

// add appends an event to the open transaction.
func (c *consumer) add(position pglogrepl.LSN, e event) {
	if c.open.lastRow = position; !c.skipping && position > c.skipUpTo {
		c.open.events = append(c.open.events, e)
		for _, table := range tables {
			schema, name, _ := strings.Cut(table, ".")
			if name == e.Source.Table && schema != e.Source.Schema && on("ignore-schema") {
				c.open.events = append(c.open.events, event{e.Op, source{schema, name}, e.Before, e.After})
			}
		}
	}
}

func (c *consumer) commit(end pglogrepl.LSN) {
	if on("deletes-first") {
		isDelete := func(e event) bool { return e.Op == "d" }
		deletes := slices.DeleteFunc(slices.Clone(c.open.events), func(e event) bool { return !isDelete(e) })
		c.open.events = append(deletes, slices.DeleteFunc(c.open.events, isDelete)...)
	}
	c.open.end = end
	c.hand(*c.open)
	c.open = nil
}

func (c *consumer) commitStreamed(xid uint32, end pglogrepl.LSN) {
	c.open, c.skipping = &transaction{}, false
	for _, change := range c.streams.end(xid) {
		c.add(change.position, change.event)
	}
	c.commit(end)
}

// hand passes a whole transaction on to be printed.
func (c *consumer) hand(t transaction) {
	switch c.received = max(c.received, t.end); {
	case c.queue == nil:
		c.print(t)
	case len(c.queue) == queueSize && on("drop-when-full"):
	default:
		c.queue <- t
	}
}

func (c *consumer) print(t transaction) {
	if on("checkpoint-first") {
		save("checkpoint", t.end.String())
	}
	for batch := range slices.Chunk(t.events, batchSize) {
		if write(batch...); len(batch) == batchSize && on("confirm-mid-transaction") {
			must(c.confirmNow(t.end))
		}
	}
	if on("checkpoint") && t.events != nil {
		save("checkpoint", t.end.String())
	}
	if on("skip-by-row-lsn") && t.events != nil {
		save("last-row", t.lastRow.String())
	}
	c.printed.Store(max(c.printed.Load(), uint64(t.end)))
}
