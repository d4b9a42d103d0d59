package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/pg/doctor"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/shell"
	"github.com/cdclab/cdclab/internal/table"
)

// reader hands the table's changes to a transcriber. It is an ordinary session with
// a temporary slot, and no WAL sender, so the server never takes it for a standby.
type reader struct {
	options  Options
	server   *pg.Server
	conn     *pgx.Conn
	slot     string
	watchdog *watchdog
	table    catalog.Table
	// sessionZone is how far ahead of UTC, in microseconds, an application's session is. It is nil unless
	// the stamp has no zone.
	sessionZone *int64
	// began is when commits began to be recorded, by the server's clock.
	began time.Time

	// versions are the table's leaves, past and present, oldest first.
	versions []*leafVersion
	// known is how far into the log versions is complete, and read how far the log has been read.
	known, read position
	// missing says that the last check found no leaves, and dropped that the last two found none.
	missing, dropped bool
	// reshaped says that a leaf came or went during the recording.
	reshaped bool
	// lag is the most that a subscription can have delayed a commit.
	lag time.Duration

	transcriber *transcriber
	// named indexes versions for the read in progress, and txn is the transaction being read.
	named map[catalog.Relation][]*leafVersion
	txn   replication.Txn
}

// position is a place in the log, and the server's time when the log ended there.
type position struct {
	lsn replication.LSN
	at  time.Time
}

// A new slot waits for open transactions by waiting on their locks. The idle
// timeout frees the slot of a client that has stopped, if its watchdog has too.
const sessionSettings = `
	SET application_name = 'lab record';
	SET lock_timeout = '10s';
	SET idle_session_timeout = '5min';
	SET jit = off;
	SET extra_float_digits = 3`

// openReader returns once every later commit to the table will be read.
func openReader(ctx context.Context, server *pg.Server, o Options, t *transcriber) (*reader, error) {
	conn, err := server.ConnectSession(ctx)
	if err != nil {
		return nil, err
	}
	r := &reader{options: o, server: server, conn: conn, transcriber: t}
	r.slot = fmt.Sprint("cdclab_record_", conn.PgConn().PID())
	if err = r.inspect(ctx); err == nil {
		err = r.createSlot(ctx)
	}
	if err != nil {
		_ = conn.Close(context.Background()) // err is the one that matters
		return nil, err
	}
	r.watchdog = startWatchdog(server, r.slot, o.MaxLog)
	return r, nil
}

// inspect checks the server and the table, so that a refusal comes before the slot is created.
func (r *reader) inspect(ctx context.Context) (err error) {
	if _, err := r.conn.Exec(ctx, sessionSettings); err != nil {
		return fmt.Errorf("set up the session: %w", err)
	}
	if r.conn.PgConn().ParameterStatus("in_hot_standby") == "on" {
		return catalog.Refuse("connect to the primary", "record: the server is a standby")
	}
	if r.table, err = catalog.Find(ctx, r.conn, r.options.Table); err != nil {
		return err
	}
	r.table.Published = r.options.Publication != ""
	if err := r.findStamp(ctx); err != nil {
		return err
	}
	if err := r.findSessionZone(ctx); err != nil {
		return fmt.Errorf("find the server's time zone: %w", err)
	}
	if _, err := r.refreshLeaves(ctx); err != nil {
		return err
	}
	if len(r.versions) == 0 {
		return catalog.Refuse("a table that holds rows", "record %s: it has no partitions", r.table.Name)
	}
	if err := r.checkPublication(ctx); err != nil {
		return err
	}
	obstacles, err := doctor.SlotObstacles(ctx, r.server)
	for _, o := range obstacles {
		err = errors.Join(err, fmt.Errorf("read the log: %s\nTry: %s", humanize.Text(o.Cause), humanize.Text(o.Fix)))
	}
	return err
}

func (r *reader) findStamp(ctx context.Context) error {
	given := r.options.StampColumn
	name := *cmp.Or(given, new(table.DefaultStamp))
	if name == "" {
		return nil
	}
	const orNone = ", or --stamp-column= to record no stamps"
	const try = "--stamp-column with a timestamptz or timestamp column" + orNone
	other, err := r.table.FindStamp(ctx, r.conn, name)
	switch stamp := r.table.Stamp; {
	case err != nil:
		return err
	case other != "": // recorded with none, the table would be replayed as if its stamps were perfect
		return catalog.Refuse("the poller's column, such as --stamp-column "+shell.Quote(other)+orNone,
			"find the stamp: %s has no column %q", r.table.Name, name)
	case stamp.Name == "" && given != nil:
		return catalog.Refuse(try, "find the stamp: %s has no column %q", r.table.Name, name)
	case stamp.Name != "" && !stamp.Zoned && !stamp.Zoneless:
		return catalog.Refuse(try, "read stamps from %q: its type is %s, not a timestamp", name, stamp.Type)
	case stamp.Unlogged:
		return catalog.Refuse(try, "read stamps from %q: it is generated, and so not in the log", name)
	}
	return nil
}

// findSessionZone takes a connection of its own, since the lab's sessions are set to UTC.
func (r *reader) findSessionZone(ctx context.Context) error {
	if !r.table.Stamp.Zoneless {
		return nil
	}
	conn, err := r.server.Connect(ctx)
	if err != nil {
		return err
	}
	err = conn.QueryRow(ctx, `SELECT extract(timezone FROM now())::bigint * 1000000`).Scan(&r.sessionZone)
	return errors.Join(err, conn.Close(ctx))
}

func (r *reader) createSlot(ctx context.Context) error {
	plugin, otherwise := "test_decoding", r.publicationAdvice()
	if r.table.Published {
		plugin, otherwise = "pgoutput", "no --publication"
	}
	const create = `
		SELECT lsn - '0/0', clock_timestamp() FROM pg_create_logical_replication_slot($1, $2, temporary => true)`
	err := r.conn.QueryRow(ctx, create, r.slot, plugin).Scan((*uint64)(&r.known.lsn), &r.began)
	r.known.at = r.began
	r.read = r.known
	switch {
	case err == nil:
		return nil
	case sqlstate.Of(err) == pgerrcode.LockNotAvailable:
		return errors.New("create a slot: it waited too long for another session's open transaction" +
			"\nTry: again when that transaction has ended; pg_stat_activity shows it")
	case strings.Contains(err.Error(), plugin):
		return pg.Advise(fmt.Errorf("create a slot: %w", err), "have an administrator install "+plugin+
			", and list it in output_plugin_libraries if the server has that setting; or "+humanize.Text(otherwise))
	}
	return fmt.Errorf("create a slot: %w", err)
}

// close ends the session, and the slot goes with it.
func (r *reader) close() {
	_ = r.conn.Close(context.Background()) // the socket is closed even if this fails
	r.watchdog.wait()
}
