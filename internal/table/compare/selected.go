package compare

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/table"
)

// Begin starts a transaction that can only read, and in which any server spells values alike. The caller rolls it
// back. Its settings end with it: behind a pooler, they would otherwise reach other clients.
func Begin(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.PgConn().Exec(ctx, `
		BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
		SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres';
		SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL client_encoding = 'UTF8'`).ReadAll()
	return err
}

// Selected reads a side with a query, on a connection that has had its [Begin].
func Selected(conn *pgx.Conn, query string, args ...any) Rows {
	return func(ctx context.Context, shape *table.Table, yield func(table.Values) error) error {
		// All comes in text, and nothing is left prepared.
		rows, _ := conn.Query(ctx, query, append([]any{pgx.QueryExecModeExec}, args...)...)
		defer rows.Close()
		more, fields := rows.Next(), rows.FieldDescriptions()
		if rows.Err() != nil {
			return rows.Err()
		}
		var names []string
		for _, field := range fields {
			names = append(names, field.Name)
		}
		l, err := fullLayout(shape, names)
		cell := func(place int, as *table.Type) table.Value { return selectedValue(rows, place, as) }
		for ; more && err == nil; more = err == nil && rows.Next() {
			err = l.deliver(cell, yield)
		}
		if err != nil {
			return err
		}
		return rows.Err()
	}
}

// selectedValue reads one value of the row in hand.
func selectedValue(rows pgx.Rows, place int, as *table.Type) table.Value {
	switch text, oid := rows.RawValues()[place], rows.FieldDescriptions()[place].DataTypeOID; {
	case text == nil:
		return table.Value{Form: table.Null}
	case (oid == pgtype.JSONOID || oid == pgtype.JSONBOID) && (as.Element != nil || as.Name == "hstore"):
		return textValue(as, string(text)) // as many loaders store those
	default:
		return table.Value{Text: string(text)}
	}
}
