package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// prepareSource publishes the table, and makes the slot if the pipeline asks for one.
func (a *audit) prepareSource(ctx context.Context) (err error) {
	if err := a.allowPlugins(ctx); err != nil {
		return err
	}
	// A partition's changes bear its table's name, so that a pipeline need not know of partitions.
	publish := `CREATE PUBLICATION ` + a.source.Publication + ` FOR TABLE ` + a.source.TableList() +
		` WITH (publish_via_partition_root`
	if a.env.Server.Major >= 18 { // or under REPLICA IDENTITY FULL it refuses updates
		publish += `, publish_generated_columns = stored`
	}
	if err := a.exec(ctx, "create publication", publish+`)`); err != nil {
		return err
	}
	if a.triggers, err = a.countTriggers(ctx); err != nil {
		return err
	}
	if a.searchPath, err = a.chooseSearchPath(ctx); err != nil {
		return fmt.Errorf("read the search path: %w", err)
	}
	if a.Plugin == "" {
		return nil
	}
	return a.createSlot(ctx)
}

// allowPlugins lets a throwaway's new sessions load the plugin, and wal2json for
// a pipeline that makes its own slot. Recent minor versions load only those listed.
func (a *audit) allowPlugins(ctx context.Context) error {
	if !a.env.Server.Throwaway {
		return nil
	}
	const compose = `
		SELECT format('ALTER ROLE CURRENT_USER SET %s = %s, wal2json, %L', name, boot_val, $1::text)
		FROM pg_settings WHERE name = 'output_plugin_libraries'`
	var alter string
	err := a.env.Scratch.Conn.QueryRow(ctx, compose, cmp.Or(a.Plugin, "pgoutput")).Scan(&alter)
	if err == nil {
		_, err = a.env.Scratch.Conn.Exec(ctx, alter)
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return fmt.Errorf("allow the output plugin: %w", err)
	}
	return nil
}

func (a *audit) createSlot(ctx context.Context) error {
	if err := a.env.Server.RequireDisposable("make a permanent replication slot for the pipeline"); err != nil {
		return err
	}
	if err := a.control.Do(ctx, replication.Check); err != nil {
		// Not wrapped: an audit whose only capture is unavailable has no result.
		return errors.New("create slot: " + err.Error())
	}
	err := a.exec(ctx, "create slot", `SELECT pg_create_logical_replication_slot($1, $2)`, a.source.Slot, a.Plugin)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		return pg.Advise(err, fmt.Sprintf("install the plugin %q for PostgreSQL %d, "+
			"and list it in output_plugin_libraries if the server has that setting", a.Plugin, a.env.Server.Major))
	}
	return err
}

// chooseSearchPath puts the lab's schema last, so that plain items finds the table while a tool's own tables are made
// where they would be in production. Where that name is taken, it goes first: the pipeline must not read a user's.
// So it does where the role may make tables nowhere else, and for a destination with no place given, which then goes
// with the run and leaves the next one an empty start.
func (a *audit) chooseSearchPath(ctx context.Context) (path string, _ error) {
	if a.env.Inventor != nil { // the whole database is the run's
		return "public," + a.env.Scratch.Name, nil
	}
	conn, err := a.env.Server.Connect(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }() // it has only read
	const choose = `
		SELECT CASE WHEN to_regclass('items') IS NULL AND has_schema_privilege(current_schema(), 'CREATE') AND $2
		            THEN concat_ws(',', usual, $1::text)
		            ELSE concat_ws(',', $1::text, usual) END
		FROM nullif(nullif(current_setting('search_path'), ''), '""') AS usual`
	err = conn.QueryRow(ctx, choose, a.source.Schema, a.Destination.placed()).Scan(&path)
	return path, err
}

// do runs work on the control connection. The pipeline, or another session, could block it.
func (a *audit) do(ctx context.Context, doing string, work func(context.Context, *pgx.Conn) error) error {
	return a.doOn(ctx, &a.control, doing, work)
}

func (a *audit) doOn(
	ctx context.Context, session *connection.OnDemand, doing string, work func(context.Context, *pgx.Conn) error,
) error {
	limit := max(a.Timeout, 10*time.Second)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch err := session.Do(limited, work); {
	case err == nil:
		return nil
	case ctx.Err() == nil && limited.Err() != nil:
		return fmt.Errorf("%s: another session's open transaction held it up for over %s",
			doing, humanize.Duration(limit))
	default:
		return fmt.Errorf("%s: %w", doing, err)
	}
}

func (a *audit) exec(ctx context.Context, doing, sql string, args ...any) error {
	return a.do(ctx, doing, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
}

// flushLog commits something. Decoding reads only what is flushed, and the script's own commits do not wait for that.
func (a *audit) flushLog(ctx context.Context) error {
	const commit = `INSERT INTO markers VALUES ($1) ON CONFLICT (slot) DO UPDATE SET written = markers.written + 1`
	return a.exec(ctx, "flush the log", commit, a.source.Slot)
}

// locate returns where the log ends, and what has committed.
func (a *audit) locate(ctx context.Context) (m mark, err error) {
	err = a.do(ctx, "take a snapshot", func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, locateSQL, a.env.Logical).Scan(&m.lsn, &m.snapshot)
	})
	return m, err
}

// newestStamp returns the greatest in any of the tables.
func (a *audit) newestStamp(ctx context.Context) (change.Stamp, error) {
	conn, err := a.control.Conn(ctx)
	if err != nil {
		return change.Null, err
	}
	return capture.Newest(ctx, conn, a.env.Tables.Tables()...)
}

func (a *audit) countTriggers(ctx context.Context) (n int, err error) {
	const count = `SELECT count(*) FROM pg_trigger WHERE tgrelid = ANY ($1::text[]::regclass[]) AND NOT tgisinternal`
	err = a.do(ctx, "count the triggers", func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, count, a.source.TableNames()).Scan(&n)
	})
	return n, err
}
