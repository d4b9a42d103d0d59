package mutator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/internal/table"
)

// alter runs an SQL step, and makes the procedure again for the tables that it leaves. No transaction is open.
func (m *Mutator) alter(ctx context.Context, step script.Step) error {
	m.altering.Lock()
	defer m.altering.Unlock()
	sql := m.script.Statement(step)
	place := fmt.Sprintf("the sql step at %s, %s", humanize.Duration(step.At), input.Quote(sql))
	if err := m.runStatement(ctx, sql); err != nil {
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.SeverityUnlocalized == "ERROR" {
			err = &input.Error{Cause: humanize.Text(refused.Message), Try: humanize.Text(refused.Hint)}
		}
		return at(place, err)
	}

	m.altered = true
	conn, err := pgx.ConnectConfig(ctx, m.cfg.Conn)
	if err != nil {
		return fmt.Errorf("connect after %s: %w", place, err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if err = m.tables.Refresh(ctx, conn); err == nil {
		err = m.checkKeys()
	}
	if err == nil && m.cfg.Inventor != nil {
		err = m.cfg.Inventor.Refresh(ctx, conn)
	}
	if err != nil {
		return at("after "+place, err)
	}
	return m.install(ctx, conn)
}

// at says where an error arose, and keeps a fault of the script apart from one of the server.
func at(place string, err error) error {
	if _, isInput := errors.AsType[*input.Error](err); isInput {
		return input.ForKey(place, err)
	}
	return fmt.Errorf("%s: %w", place, err)
}

// runStatement has a connection of its own, so that no setting passes between the statement and a writer.
func (m *Mutator) runStatement(ctx context.Context, sql string) error {
	conn, err := pgx.ConnectConfig(ctx, m.cfg.Conn)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	// A later write could hide such a change from the check of the final tables, and a capture would get the blame.
	const changedRows = `
		SELECT coalesce(min(root::regclass::text), '') FROM unnest($1::oid[]) AS root, pg_stat_xact_user_tables
		WHERE n_tup_ins + n_tup_upd + n_tup_del > 0 AND root = coalesce(pg_partition_root(relid), relid)`
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		var changed string
		_, err := tx.Exec(ctx, sql)
		if err == nil {
			err = tx.QueryRow(ctx, changedRows, m.tables.OIDs()).Scan(&changed)
		}
		if changed != "" {
			return &input.Error{
				Cause: "it changes rows of " + changed + ", which the operation log would not have",
				Try:   "steps such as update with id: 1..100 for the rows, and sql for the schema alone",
			}
		}
		return err
	})
	switch sqlstate.Of(err) {
	case pgerrcode.ActiveSQLTransaction, pgerrcode.InvalidTransactionTermination:
		_, err = conn.Exec(ctx, sql) // such as VACUUM, or CREATE INDEX CONCURRENTLY
	}
	return err
}

// checkKeys refuses a table in which the rows can no longer be found.
func (m *Mutator) checkKeys() error {
	for _, t := range m.tables.Tables() {
		was := m.tables.Shapes(t.Number)[0].KeyColumns()
		same := func(a, b table.Column) bool { return a.Number == b.Number }
		if !slices.EqualFunc(was, t.KeyColumns(), same) {
			return &input.Error{Cause: t.SQL + " no longer has the key by which the lab knows its rows"}
		}
		if t.Versioned && t.Index("version") < 0 {
			return &input.Error{Cause: "items no longer has its column version", Try: "a schema of your own"}
		}
	}
	return nil
}
