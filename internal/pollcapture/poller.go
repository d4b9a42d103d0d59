// Package pollcapture holds the captures that ask the database at intervals:
// by stamp, by key, by transaction id, with the user's own query, by comparing whole
// tables, and from a table that a trigger fills.
//
// Each poll is real SQL under one snapshot, and leaves that snapshot and its
// cursor as evidence. All but the trigger see only the state that a row has at
// the poll; only the trigger and the comparison see that a row has gone.
package pollcapture

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/table"
)

// Config says how and where to poll. Its Method is MethodPoll, MethodDiff or MethodTrigger.
type Config struct {
	capture.Settings
	// Conn has the scratch schema at the head of its search path.
	Conn   *pgx.ConnConfig
	Tables *table.Set
	// FixedColumns says that nothing will alter the tables, so that their queries need be planned only once.
	FixedColumns bool
	// Start is the stamp of the initial rows, where every cursor begins.
	Start change.Stamp
	// Clock turns a time on the run's clock into a stamp.
	Clock func(at time.Duration) change.Stamp
}

// strategy is one way of finding what is new.
type strategy interface {
	// prepare readies a new connection.
	prepare(ctx context.Context, conn *pgx.Conn) error
	// read delivers what is new, and moves the strategy's cursor past it. If the first event fails, nothing moves.
	read(ctx context.Context, p *poll) error
}

// perTable is a strategy with a cursor for each table. One poll reads them all, under one snapshot.
type perTable []tableCursor

// tableCursor reads one table, p.table, as a strategy does.
type tableCursor interface {
	read(ctx context.Context, p *poll) error
}

func (cursors perTable) prepare(ctx context.Context, conn *pgx.Conn) error {
	if x, ok := cursors[0].(*byXmin); ok && x.page == 0 { // no index can help it
		return nil
	}
	return planAsIfLarge(ctx, conn)
}

func (cursors perTable) read(ctx context.Context, p *poll) error {
	for i, cursor := range cursors {
		p.table, p.more = p.set.Tables()[i], i < len(cursors)-1
		if err := cursor.read(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// Poller runs one strategy. It keeps its cursor with its data, so an outage or
// a crash makes it late and no more.
type Poller struct {
	capture.Breaker
	cfg      Config
	strategy strategy
	conn     *pgx.Conn
	meter    meter
	evidence change.Evidence
	// current is the poll that has begun, if any.
	current *poll
	// empty says that the first copy is still to be stored.
	empty bool
}

var (
	_ capture.Builtin     = (*Poller)(nil)
	_ capture.Snapshotter = (*Poller)(nil)
)

// Open connects a poller. It takes the table's present rows as delivered already.
func Open(ctx context.Context, cfg Config, sink change.Sink) (*Poller, error) {
	p := &Poller{cfg: cfg, evidence: change.Evidence{
		ReadsTable: cfg.Method != change.MethodTrigger, UserSQL: cfg.Query != "",
	}}
	p.Breaker = capture.Breaker{Sink: capture.PausingSink{Sink: sink}, Read: p.read, Cut: p.cut}
	conn, err := pgx.ConnectConfig(ctx, cfg.Conn)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	p.conn = conn
	if p.strategy, err = p.newStrategy(ctx); err == nil {
		err = p.strategy.prepare(ctx, conn)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Poller) newStrategy(ctx context.Context) (strategy, error) {
	switch {
	case p.cfg.Method == change.MethodTrigger:
		return newTrigger(ctx, p.conn, p.cfg)
	case p.cfg.Query != "":
		return &userQuery{cfg: p.cfg, cursor: p.cfg.Start}, nil
	}
	var cursors perTable
	for _, t := range p.cfg.Tables.Tables() {
		first := p.newPoll(0) // it is no part of the cost, and delivers nothing
		first.table, first.more, first.cost = t, true, new(change.Cost)
		var cursor tableCursor
		var err error
		switch {
		case p.cfg.Method == change.MethodDiff:
			cursor, err = newDiff(ctx, first)
		case p.cfg.Cursor == change.CursorXmin:
			cursor, err = newByXmin(ctx, p.conn, p.cfg.Page)
		case p.cfg.Cursor == change.CursorID:
			cursor, err = newByKey(ctx, first, p.cfg.Page)
		default:
			cursor, err = newByStamp(ctx, first, p.cfg)
		}
		if err != nil {
			return nil, err
		}
		cursors = append(cursors, cursor)
	}
	return cursors, nil
}

func (p *Poller) newPoll(at time.Duration) *poll {
	next := &poll{
		Poll: change.Poll{At: at}, now: p.now(at), conn: p.conn, set: p.cfg.Tables, cost: &p.evidence.Cost,
		fixedColumns: p.cfg.FixedColumns,
	}
	if others := len(p.cfg.Tables.Tables()) - 1; others > 0 && p.cfg.Method == change.MethodPoll {
		next.Others = make([]change.Range, others)
	}
	next.deliver = func(event change.Event) error {
		event.At = next.At
		return p.Sink.Write(event)
	}
	return next
}

// TakeSnapshot implements capture.Snapshotter. It connects first if the poller was down.
func (p *Poller) TakeSnapshot(ctx context.Context, at time.Duration) error {
	if p.Held() {
		return nil
	}
	if err := p.begin(ctx, at); err != nil {
		return err
	}
	return p.current.send(ctx)
}

func (p *Poller) connect(ctx context.Context) (err error) {
	if p.conn != nil {
		return nil
	}
	if p.conn, err = pgx.ConnectConfig(ctx, p.cfg.Conn); err != nil {
		return fmt.Errorf("reconnect: %w", err)
	}
	return p.strategy.prepare(ctx, p.conn)
}

func (p *Poller) begin(ctx context.Context, at time.Duration) error {
	if p.empty {
		if err := p.copyTable(ctx, at); err != nil {
			return err
		}
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	if err := p.meter.update(ctx, p.conn, p.cfg.Tables); err != nil {
		return err
	}
	p.current = p.newPoll(at)
	if polls := p.evidence.Polls; len(polls) > 0 { // an event's time names its poll, and a fault adds polls
		p.current.At = max(at, polls[len(polls)-1].At+time.Microsecond)
	}
	p.current.begin(p.meter.sql, p.cfg.Method == change.MethodTrigger)
	return nil
}

// Poll delivers what is new at time at. It begins the poll, unless TakeSnapshot has.
func (p *Poller) Poll(ctx context.Context, at time.Duration) error {
	if p.Held() {
		return nil
	}
	return p.read(ctx, at)
}

func (p *Poller) read(ctx context.Context, at time.Duration) error {
	if p.current == nil {
		if err := p.begin(ctx, at); err != nil {
			return err
		}
	}
	current := p.current
	p.current = nil
	if err := p.strategy.read(ctx, current); err != nil {
		return err
	}
	if err := current.commit(ctx); err != nil {
		return err
	}
	p.evidence.Polls = append(p.evidence.Polls, current.Poll)
	return p.Sink.Commit()
}

// Drain implements capture.Poller. Only a delay or the user's own SQL can hold rows back.
func (p *Poller) Drain(ctx context.Context, at time.Duration) error {
	query, ownSQL := p.strategy.(*userQuery)
	if !ownSQL && p.cfg.Delay == 0 {
		return nil
	}
	tables := p.cfg.Tables.Tables()
	if ownSQL {
		tables = tables[query.table : query.table+1]
	}
	newest, err := capture.Newest(ctx, p.conn, tables...)
	if err != nil {
		return err
	}

	if !ownSQL { // a stamp from the future, or a slow clock, outlasts the delay
		withheld := newest.Sub(p.now(at).Add(-p.cfg.Delay))
		if withheld < 0 {
			return nil
		}
		return p.Poll(ctx, at+(withheld/p.cfg.Every+1)*p.cfg.Every)
	}

	behind := func() bool { return query.cursor < newest }
	return capture.Drain(at, p.cfg.Every, newest.Sub(p.now(at)), behind, func(at time.Duration) (bool, error) {
		before := query.cursor
		err := p.Poll(ctx, at)
		return query.cursor != before, err
	})
}

// now is the time by the poller's own clock.
func (p *Poller) now(at time.Duration) change.Stamp { return p.cfg.Clock(at).Add(p.cfg.Skew) }

func (p *Poller) cut(context.Context, *fault.Attempt) error {
	if p.conn != nil {
		_ = p.conn.PgConn().Conn().Close() // an error here changes nothing: the connection is gone
	}
	p.Close()
	return nil
}

// Evidence returns where each poll looked, and what they cost.
func (p *Poller) Evidence() change.Evidence { return p.evidence }

// Close disconnects.
func (p *Poller) Close() {
	_ = p.Sink.Abandon() // only a run that has failed leaves a poll paused
	if p.conn != nil {
		_ = p.conn.Close(context.Background()) // the socket closes even if the server cannot be told
		p.conn = nil
	}
}

// planAsIfLarge makes the planner use an index wherever one serves, as it would
// for a table of real size, so that rows scanned mean the same in every scenario.
func planAsIfLarge(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
		SET plan_cache_mode = force_generic_plan`)
	if err != nil {
		return fmt.Errorf("set up the session: %w", err)
	}
	return nil
}
