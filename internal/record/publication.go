package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/pg/replication"
)

// readPublication takes the changes from pgoutput, for a host that lacks test_decoding.
func (r *reader) readPublication(ctx context.Context) error {
	const read = `
		SELECT data FROM pg_logical_slot_get_binary_changes($1, $2::text::pg_lsn, NULL,
			'proto_version', '1', 'publication_names', quote_ident($3))`
	var decoder replication.Decoder
	var data pgtype.DriverBytes
	return r.each(ctx, read, r.options.Publication, []any{&data}, func() error {
		msg, err := decoder.Decode(data)
		switch {
		case msg == nil:
			return err
		case msg.Kind == replication.Begin:
			return r.begin(msg.Txn)
		case msg.Kind == replication.Commit:
			return r.transcriber.commit()
		case msg.Kind == replication.Truncate:
			var names []catalog.Relation
			for _, t := range msg.Truncated {
				names = append(names, catalog.Relation{Schema: t.Schema, Table: t.Name})
			}
			return r.truncate(names)
		}
		name := catalog.Relation{Schema: msg.Table.Schema, Table: msg.Table.Name}
		return r.write(name, msg, func(*leafVersion) *replication.Table { return msg.Table })
	})
}

// publicationAdvice never proposes one that would make the table's writes fail.
// From PostgreSQL 18 on, any does if the replica identity holds a virtual column,
// and one with the default options if it holds a stored one.
func (r *reader) publicationAdvice() string {
	generated := slices.ContainsFunc(r.versions, func(v *leafVersion) bool { return v.IdentityGenerated })
	if generated && r.server.Major >= 18 {
		return "record on another server: a publication could make this table's UPDATE and DELETE fail, " +
			"since its replica identity holds a generated column"
	}
	return "have its owner run CREATE PUBLICATION recording FOR TABLE " + r.table.Name +
		", add --publication recording, and drop it afterwards: " +
		"while it exists, UPDATE and DELETE fail on any part with no replica identity"
}

// checkPublication refuses a given publication that would hide any change to the table.
func (r *reader) checkPublication(ctx context.Context) error {
	if !r.table.Published || r.missing {
		return nil
	}
	name, try := r.options.Publication, "no --publication; or "+r.publicationAdvice()
	unfit := func(format string, args ...any) error {
		return catalog.Refuse(try, "use publication %q: %s", name, fmt.Sprintf(format, args...))
	}
	var whole, viaRoot bool
	const describe = `
		SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot
		FROM pg_publication WHERE pubname = $1`
	switch err := r.conn.QueryRow(ctx, describe, name).Scan(&whole, &viaRoot); {
	case errors.Is(err, pgx.ErrNoRows):
		try = "a name from SELECT pubname FROM pg_publication"
		return unfit("this database has none of that name")
	case err != nil:
		return fmt.Errorf("inspect the publication: %w", err)
	case !whole:
		return unfit("it leaves out some of insert, update, delete and truncate")
	case viaRoot && r.table.Partitioned:
		return unfit("publish_via_partition_root hides a partition's truncates")
	}

	// PostgreSQL 14 has no row filters or column lists, nor the view's columns for them.
	const list = `
		SELECT format('%I.%I', schemaname, tablename), to_jsonb(t) ->> 'rowfilter' IS NOT NULL,
		       to_jsonb(t) -> 'attnames'
		FROM pg_publication_tables t WHERE pubname = $1`
	type member struct {
		Name     string
		Filtered bool
		Columns  []string
	}
	members := map[string]member{}
	rows, _ := r.conn.Query(ctx, list, name)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[member])
	if err != nil {
		return fmt.Errorf("inspect the publication: %w", err)
	}
	for _, m := range found {
		members[m.Name] = m
	}
	for _, l := range r.current() {
		m, covered := members[l.Name]
		if !covered {
			return unfit("it does not publish %s", l.Name)
		}
		if m.Filtered {
			return unfit("it filters the rows of %s", l.Name)
		}
		for _, column := range l.requiredColumns(r.table.Stamp) {
			if m.Columns != nil && !slices.Contains(m.Columns, column) {
				return unfit("it leaves out the column %q of %s", column, l.Name)
			}
		}
	}
	return nil
}
