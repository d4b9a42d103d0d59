package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// DefaultStamp is the column that a poller reads by, unless another is named.
const DefaultStamp = "updated_at"

// A key is the primary one, or else the replica identity, or else the oldest that could be either.
const describeTable = `
	SELECT c.oid, nspname, relname, format('%I.%I', nspname, relname), coalesce((
		SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index
		WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND NOT EXISTS (
			SELECT FROM pg_attribute
			WHERE attrelid = c.oid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]) AND NOT attnotnull)
		ORDER BY indisprimary DESC, indisreplident DESC, indexrelid LIMIT 1), '{}')
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE c.oid = to_regclass($1)`

const describeColumns = `
	SELECT attname, quote_ident(attname), attnum, atttypid, atttypmod,
	       attnotnull, attgenerated <> '', attidentity <> ''
	FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

const describePartitions = `
	SELECT c.oid, nspname::text, relname::text
	FROM pg_partition_tree($1::oid) JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace
	WHERE level > 0`

const describeType = `
	SELECT format_type(oid, $2), format_type(oid, -1), typname, typbasetype, typtypmod,
	       CASE WHEN typcategory = 'A' THEN typelem ELSE 0 END,
	       array(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
	FROM pg_type t WHERE oid = $1`

// Describe reads a table or view from the catalog. Its name is spelled as in SQL, and its Key is empty if it has none.
// With no stamp named, it takes DefaultStamp if there is one. A name that is not there is an *input.Error.
func Describe(ctx context.Context, conn *pgx.Conn, name, stamp string) (*Table, error) {
	t := &Table{}
	var key []int16
	err := conn.QueryRow(ctx, describeTable, name).Scan(&t.OID, &t.Schema, &t.Name, &t.SQL, &key)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, &input.Error{
			Cause: "there is no table " + input.Quote(name),
			Try:   `its name as SQL spells it, such as orders or sales."Order Lines"`,
		}
	}
	if err == nil {
		t.Columns, err = columnsOf(ctx, conn, t.OID)
	}
	if err == nil {
		rows, _ := conn.Query(ctx, describePartitions, t.OID)
		t.Partitions, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Partition])
	}
	if err != nil {
		return nil, fmt.Errorf("describe the table %s: %w", input.Quote(name), err)
	}
	for _, number := range key {
		t.Key = append(t.Key, t.Place(number))
	}
	if t.Stamp = t.Index(stamp); stamp == "" {
		t.Stamp = t.Index(DefaultStamp)
	}
	return t, nil
}

func columnsOf(ctx context.Context, conn *pgx.Conn, table uint32) ([]Column, error) {
	var oids []uint32
	var modifiers []int32
	rows, _ := conn.Query(ctx, describeColumns, table)
	columns, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (c Column, err error) {
		var oid uint32
		var modifier int32
		err = row.Scan(&c.Name, &c.SQL, &c.Number, &oid, &modifier,
			&c.NotNull, &c.Generated, &c.Identity)
		oids, modifiers = append(oids, oid), append(modifiers, modifier)
		return c, err
	})
	for i := 0; i < len(columns) && err == nil; i++ {
		columns[i].Type, err = DescribeType(ctx, conn, oids[i], modifiers[i])
	}
	return columns, err
}

// DescribeType reads a type from the catalog, such as that of a query's column.
func DescribeType(ctx context.Context, conn *pgx.Conn, oid uint32, modifier int32) (*Type, error) {
	t := &Type{Modifier: modifier}
	var domainOf, element uint32
	var domainModifier int32
	err := conn.QueryRow(ctx, describeType, oid, modifier).
		Scan(&t.Declared, &t.Base, &t.Name, &domainOf, &domainModifier, &element, &t.Labels)
	switch {
	case err != nil:
		return nil, err
	case domainOf != 0:
		base, err := DescribeType(ctx, conn, domainOf, domainModifier)
		if err == nil {
			base.Declared = t.Declared
		}
		return base, err
	case element != 0:
		if t.Element, err = DescribeType(ctx, conn, element, modifier); err == nil {
			t.Base = t.Element.Base + "[]"
		}
	}
	return t, err
}
