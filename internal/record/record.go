// Package record follows a real table's log, and writes its workload as a script.
//
// The script loads, and replays with exactly the recorded number of changes. It
// holds times, verbs and renumbered keys: no value, name or address. The table
// is never read, written or altered, and all that is made on the server is a
// temporary slot, so not even a killed recording can fail a statement.
//
// Blind spots: the log holds no rollbacks, no rows that nobody writes, and no
// time for a statement but its commit's. It has the old stamp only under
// REPLICA IDENTITY FULL, and does not say where a poller's cursor stood. There
// the script takes the side that loses, and a Summary's notes say so.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
)

const (
	// DefaultMaxLog is the MaxLog of Options that have none.
	DefaultMaxLog = 1 << 30
	// MaxFor is the longest recording.
	MaxFor = 30 * input.Day
)

// Options say what to record.
type Options struct {
	// Table is spelt as in SQL.
	Table string
	// StampColumn is nil for the default, and empty for none.
	StampColumn *string
	// Publication names one that exists. Without it, the recording needs none.
	Publication string
	For         time.Duration
	// Out is the script's path, which must be free.
	Out string
	// MaxLog is how many bytes of log the slot may hold back.
	MaxLog int64
	// MaxChanges ends the recording before the transaction that would pass it.
	// It is at most, and by default, what a script may hold.
	MaxChanges int
	// Progress, if not nil, gets a line once writes are being recorded.
	Progress io.Writer
}

// ErrNoChanges ends a recording that saw none. A script needs one, so no file is written.
var ErrNoChanges = errors.New("no change to the table was recorded, so no file was written")

// Run records until o.For has passed or ctx ends, and either is a good end. If
// it has to give up, it returns what it had by then together with the error.
// What cannot be recorded, or not safely, is refused with an *input.Error.
func Run(ctx context.Context, server *pg.Server, o Options) (*Summary, error) {
	o.MaxLog = cmp.Or(o.MaxLog, DefaultMaxLog)
	o.MaxChanges = min(cmp.Or(o.MaxChanges, script.MaxOperations), script.MaxOperations)
	if o.For <= 0 || o.For > MaxFor {
		return nil, catalog.Refuse("--for 10m", "record for %s: the time must be above 0, and at most %s",
			humanize.Duration(o.For), humanize.Duration(MaxFor))
	}
	if err := checkFree(o.Out); err != nil {
		return nil, err
	}
	spool, err := newSpool(o.Out)
	if err != nil {
		return nil, err
	}
	defer spool.discard()

	t := newTranscriber(spool, o.MaxChanges)
	r, err := openReader(ctx, server, o, t)
	if err != nil {
		return nil, pg.Explain(err)
	}
	if o.Progress != nil {
		fmt.Fprintf(o.Progress, "Recording %s for %s. Ctrl-C stops early, and keeps what was recorded.\n",
			humanize.Text(r.table.Name), humanize.Duration(o.For))
	}
	ended := r.follow(ctx)
	r.close() // before saving, which takes a while for a long script
	full := errors.Is(ended, errFull)
	if ended != nil && !full {
		// Only the text is kept: once the recording has begun, no error is a refusal of the command.
		ended = errors.New("gave up early: " + pg.Explain(ended).Error())
	} else if t.committed.changes > 0 {
		ended = nil
	}
	if t.committed.changes == 0 {
		return nil, errors.Join(ended, ErrNoChanges)
	}
	spool.newIDs = t.keyOrder()
	summary, err := save(o.Out, spool, r.began, r.lag, r.sessionZone)
	if summary != nil {
		summary.addNotes(r, t.committed, full)
	}
	return summary, errors.Join(ended, err)
}
