package main

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"
)

type event struct {
	Op     string `json:"op"`
	Source source `json:"source"`
	Before row    `json:"before"`
	After  row    `json:"after"`
}

type source struct {
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table"`
}

// write prints a line for each event, all in one call.
func write(events ...event) {
	var lines bytes.Buffer
	for _, e := range events {
		must(json.NewEncoder(&lines).Encode(e))
	}
	_, err := lines.WriteTo(os.Stdout)
	must(err)
}

type row map[string]any

// defaults has the constant default of each column, by its name, if a bug needs them.
var defaults = map[string][]byte{}

// set takes a value in PostgreSQL's text form, or nil for NULL.
func (r row) set(column string, oid uint32, text []byte) {
	if text == nil && on("null-as-default") {
		text = defaults[column]
	}
	switch {
	case text == nil && oid == pgtype.TextOID && on("null-as-empty"):
		r[column] = ""
	case oid == pgtype.NumericOID && text != nil && on("numeric-through-float"):
		n, _ := strconv.ParseFloat(string(text), 64)
		r[column] = strconv.FormatFloat(n, 'f', -1, 64)
	case oid == pgtype.Int8OID && text != nil && on("bigint-through-float"):
		r[column], _ = strconv.ParseFloat(string(text), 64)
	case text == nil:
		r[column] = nil
	case oid == pgtype.Int8OID, oid == pgtype.Int4OID:
		if r[column] = json.Number(text); !json.Valid(text) { // only when it has mixed its columns up
			r[column] = string(text)
		}
	case oid == pgtype.BoolOID:
		r[column] = string(text) == "t"
	default:
		r[column] = string(text)
	}
}

// rowOf leaves out a large value that has not changed.
func rowOf(relation *pglogrepl.RelationMessage, tuple *pglogrepl.TupleData) row {
	if tuple == nil {
		return nil
	}
	r := row{}
	for i, value := range tuple.Columns[:min(len(tuple.Columns), len(relation.Columns))] {
		if column := relation.Columns[i]; value.DataType != pglogrepl.TupleDataTypeToast || on("null-large-value") {
			r.set(column.Name, column.DataType, value.Data)
		}
	}
	return r
}

func sameKey(relation *pglogrepl.RelationMessage, a, b row) bool {
	return !slices.ContainsFunc(relation.Columns, func(column *pglogrepl.RelationMessageColumn) bool {
		return column.Flags == 1 && a[column.Name] != b[column.Name]
	})
}

// throughJulian reads a date or a timestamp as java.sql does, in the Julian calendar if it is before October 1582.
func throughJulian(oid uint32, text []byte) []byte {
	const n = len(time.DateOnly)
	if oid != pgtype.DateOID && oid != pgtype.TimestampOID && oid != pgtype.TimestamptzOID || len(text) < n {
		return text
	}
	day, err := time.Parse(time.DateOnly, string(text[:n]))
	if err != nil || string(text) >= "1582-10-15" {
		return text
	}
	day = day.AddDate(0, 0, day.Year()/100-day.Year()/400-2)
	return append(day.AppendFormat(nil, time.DateOnly), text[n:]...)
}
