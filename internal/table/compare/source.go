package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// Source is what a copy is held against.
type Source struct {
	// Shape has the columns to compare. Query selects them, and any mark of a soft delete.
	Shape *table.Table
	Query string
	// Origins says where each column comes from, by its name.
	Origins map[string]Origin
	// Reads lists the relations that a query reads, through views too.
	Reads []uint32
}

// Origin is a column of a table. It is zero for a value that a query computes.
type Origin struct {
	Table  uint32
	Column int16
}

// OfTable returns a table as a source.
func OfTable(t *table.Table) *Source {
	s := &Source{Shape: t, Query: `SELECT * FROM ` + t.SQL, Origins: map[string]Origin{}}
	for _, c := range t.Columns {
		s.Origins[c.Name] = Origin{t.OID, c.Number}
	}
	return s.Without(marksDeletes)
}

// OfQuery describes a query without running it, on a connection that has just had its [Begin]. Its Shape has no key
// until [Source.SetKey]. A query that the server refuses is an *input.Error.
func OfQuery(ctx context.Context, conn *pgx.Conn, query string) (*Source, error) {
	s, err := describeQuery(ctx, conn, query)
	if err != nil {
		return nil, err
	}
	return s.Without(marksDeletes), nil
}

// describeQuery keeps the columns that mark deletes.
func describeQuery(ctx context.Context, conn *pgx.Conn, query string) (*Source, error) {
	described, err := conn.PgConn().Prepare(ctx, "", query, nil)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.SeverityUnlocalized == "ERROR" {
		return nil, &input.Error{Cause: "the source query: " + refusal.Message, Try: refusal.Hint}
	} else if err != nil {
		return nil, fmt.Errorf("describe the source query: %w", err)
	}
	if len(described.Fields) == 0 || len(described.ParamOIDs) > 0 {
		return nil, &input.Error{Cause: "the source query must return columns, and take no parameters"}
	}
	s := &Source{Shape: &table.Table{Stamp: -1}, Query: query, Origins: map[string]Origin{}}
	const locked = `SELECT array(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation')`
	if err := conn.QueryRow(ctx, locked).Scan(&s.Reads); err != nil {
		return nil, fmt.Errorf("describe the source query: %w", err)
	}
	for _, field := range described.Fields {
		if _, again := s.Origins[field.Name]; again {
			return nil, &input.Error{
				Cause: "the source query has two columns named " + input.Quote(field.Name),
				Try:   "AS, to give each the name that it has in the copy",
			}
		}
		c := table.Column{Name: field.Name}
		if c.Type, err = table.DescribeType(ctx, conn, field.DataTypeOID, field.TypeModifier); err != nil {
			return nil, fmt.Errorf("describe the source query: %w", err)
		}
		s.Shape.Columns = append(s.Shape.Columns, c)
		s.Origins[c.Name] = Origin{field.TableOID, int16(field.TableAttributeNumber)}
	}
	return s, nil
}

// SetKey names the columns by which rows are paired.
func (s *Source) SetKey(names []string) error {
	s.Shape.Key = nil
	for _, name := range names {
		place := s.Shape.Index(name)
		if place < 0 {
			return &input.Error{
				Cause: "the source has no column " + input.Quote(name) + " for the key",
				Try:   "--key, with the columns that tell its rows apart",
			}
		}
		s.Shape.Key = append(s.Shape.Key, place)
	}
	return nil
}

// Without returns the source with fewer columns to compare. Those of the key stay.
func (s *Source) Without(drop func(table.Column) bool) *Source {
	old, shape := s.Shape, *s.Shape
	shape.Columns, shape.Key, shape.Stamp = nil, nil, -1
	for i, c := range old.Columns {
		if slices.Contains(old.Key, i) || !drop(c) {
			shape.Columns = append(shape.Columns, c)
		}
	}
	for _, c := range old.KeyColumns() {
		shape.Key = append(shape.Key, shape.Index(c.Name))
	}
	if old.Stamp >= 0 {
		shape.Stamp = shape.Index(old.Columns[old.Stamp].Name)
	}
	return &Source{&shape, s.Query, s.Origins, s.Reads}
}

// WithOptional returns a source in which the columns that match are ones that a copy may lack.
func (s *Source) WithOptional(optional func(table.Column) bool) *Source {
	shape := *s.Shape
	shape.Columns = slices.Clone(shape.Columns)
	for i, c := range shape.Columns {
		shape.Columns[i].Optional = optional(c)
	}
	return &Source{&shape, s.Query, s.Origins, s.Reads}
}
