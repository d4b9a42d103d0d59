package replication

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const reportEvery = 100 * time.Millisecond

// reporter is the writing half of a replication connection. It has a goroutine
// of its own because the server hangs up on a consumer that stays silent for
// wal_sender_timeout, as one with a slow sink would.
//
// A sender can be a synchronous standby only while its last report holds a flush
// position, which is also the only way to confirm. So the reporter sends one only
// as far as the guard has just approved, and withdraws it in the same write. The
// setting may then change at any moment, and no commit is released or held up.
type reporter struct {
	conn      *pgconn.PgConn
	socket    *socket
	guard     *standbyGuard
	confirmed atomic.Uint64
	// hurry asks for a report ahead of the next tick.
	hurry chan struct{}
	// failure is why the reports have ended, and refusal the same if the guard ended them.
	failure, refusal atomic.Pointer[error]
	cancel           func()
	running          sync.WaitGroup

	writing sync.Mutex
	// allowed says that the server is streaming, and so listens to reports.
	allowed bool
	// flushed is the last flush position sent.
	flushed LSN
}

func startReporter(conn *pgconn.PgConn, socket *socket, guard *standbyGuard, senderTimeout time.Duration) *reporter {
	every := min(reportEvery, socket.timeout/4)
	if senderTimeout > 0 {
		every = min(every, senderTimeout/4)
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &reporter{conn: conn, socket: socket, guard: guard, hurry: make(chan struct{}, 1), cancel: cancel}
	r.running.Go(func() {
		err := r.run(ctx, every)
		r.failure.Store(&err)
	})
	return r
}

func (r *reporter) allow(allowed bool) {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.allowed = allowed
}

// stop returns once nothing is writing, and nothing will.
func (r *reporter) stop() {
	r.cancel()
	r.allow(false)
	r.running.Wait()
}

func (r *reporter) run(ctx context.Context, every time.Duration) error {
	for tick := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		case <-r.hurry:
		}
		if err := r.guard.approve(ctx, LSN(r.confirmed.Load())); err != nil {
			// A stream that cannot confirm would hold back the log for ever.
			r.refusal.Store(&err)
			_ = r.socket.conn.Close()
			return err
		}
		// Asking for a reply is what tells a quiet server from a dead one.
		if err := r.send(r.guard.safe, r.socket.watchdog.Waiting()); err != nil {
			return err // the reading half will find out why
		}
	}
}

// send confirms up to safe if that is further than before, and in any case sends a heartbeat.
func (r *reporter) send(safe LSN, wantReply bool) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if !r.allowed {
		return nil
	}
	reports := encodeReports(&r.flushed, safe, LSN(r.confirmed.Load()), wantReply)

	_ = r.socket.conn.SetWriteDeadline(time.Now().Add(r.socket.timeout))
	if err := r.conn.Frontend().SendUnbufferedEncodedCopyData(reports); err != nil {
		return fmt.Errorf("report the position: %w", err)
	}
	return nil
}

var postgresEpoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// appendReport encodes a standby status update. pglogrepl cannot leave the flush position out.
func appendReport(buffer []byte, written, flushed LSN, wantReply bool) []byte {
	clock := time.Since(postgresEpoch).Microseconds()
	report, _ := binary.Append(nil, binary.BigEndian, struct { // every field has a fixed size
		Tag                       byte
		Written, Flushed, Applied LSN
		Clock                     int64
		WantReply                 bool
	}{pglogrepl.StandbyStatusUpdateByteID, written, flushed, flushed, clock, wantReply})
	buffer, _ = (&pgproto3.CopyData{Data: report}).Encode(buffer) // fails only past a gigabyte
	return buffer
}

// encodeReports confirms up to safe, if that is past flushed, and then withdraws the flush position.
func encodeReports(flushed *LSN, safe, written LSN, wantReply bool) (reports []byte) {
	if safe > *flushed {
		reports, *flushed = appendReport(reports, safe, safe, false), safe
	}
	// With no flush position, a server that is shutting down waits for the write position.
	return appendReport(reports, written, 0, wantReply)
}
