package replication

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

// Report is a standby status update: a client's word on how far it has got.
type Report struct {
	Written, Flushed LSN
	WantReply        bool
}

// ParseReport reads the body of a CopyData message, if that is a report.
func ParseReport(body []byte) (_ Report, ok bool) {
	const size = 34 // a tag, three positions, a clock and a flag
	if len(body) < size || body[0] != pglogrepl.StandbyStatusUpdateByteID {
		return Report{}, false
	}
	order := binary.BigEndian
	return Report{LSN(order.Uint64(body[1:])), LSN(order.Uint64(body[9:])), body[size-1] != 0}, true
}

// Relay passes on the reports of somebody else's replication connection in the way that a Stream sends its own, so
// that it never serves as a synchronous standby.
type Relay struct {
	guard           standbyGuard
	wanted, flushed LSN
}

// NewRelay is for the connection with that application_name. It asks the server through conn, under the same name.
func NewRelay(conn connection.OnDemand, application string) *Relay {
	conn.Config = conn.Config.Copy()
	conn.Config.RuntimeParams["application_name"] = application
	return &Relay{guard: standbyGuard{conn: conn}}
}

// Rewrite returns the messages to send, in one write, in place of a report. It waits up to patience for commits that
// real standbys have yet to acknowledge. What it cannot confirm by then, or with no patience, is left for a later one.
func (r *Relay) Rewrite(ctx context.Context, report Report, patience time.Duration) (_ []byte, err error) {
	if r.wanted = max(r.wanted, report.Flushed); patience > 0 {
		deadline := time.Now().Add(patience)
		err = wait.Until(ctx, reportEvery/10, func() (bool, error) {
			err := r.guard.approve(ctx, r.wanted)
			return r.guard.safe >= r.wanted || time.Now().After(deadline), err
		})
	}
	return encodeReports(&r.flushed, r.guard.safe, max(report.Written, report.Flushed), report.WantReply), err
}

// Close ends the Relay's own connection.
func (r *Relay) Close() { r.guard.conn.Close() }
