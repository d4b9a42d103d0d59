package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/table"
)

// joinable reports whether both sides are in one database, with unique indexes that a join can follow side by side.
func (c *Check) joinable() bool {
	shape := c.comparison.Shape
	isKey := func(s *side) bool {
		return slices.EqualFunc(s.table.KeyColumns(), shape.Key, func(own table.Column, place int) bool {
			return quoted(own.Name) == s.columns[place].sql && s.columns[place].as != "text"
		})
	}
	return c.CopyServer == nil && isKey(c.source) && isKey(c.copy)
}

// A table's unique index does not cover those that inherit from it.
const planJoin = `
	SELECT NOT EXISTS (SELECT FROM pg_class WHERE oid IN ($1, $2) AND relkind = 'r' AND relhassubclass), (
		SELECT bounds[cardinality(bounds) / 2] FROM pg_stats, CAST(histogram_bounds::text AS text[]) AS bounds
		WHERE schemaname = $3 AND tablename = $4 AND attname = $5 LIMIT 1)`

// siftByJoin has the server join the sides, half of the keys on each connection.
// It leaves to siftByHash the tables that it cannot vouch for, and those that differ in too many rows.
func (c *Check) siftByJoin(ctx context.Context) (sifted, error) {
	shape, source := c.comparison.Shape, c.source.table
	var unique bool
	var middle *string
	err := c.source.conn.QueryRow(ctx, planJoin, source.OID, c.copy.table.OID, source.Schema, source.Name,
		shape.Columns[shape.Key[0]].Name).Scan(&unique, &middle)
	if err != nil {
		return sifted{}, c.source.blame(err)
	} else if !unique {
		return c.siftByHash(ctx)
	}
	// Each connection holds its own side's lock. A wait for the other's, behind DDL that waits for it, has no end.
	for _, s := range []*side{c.source, c.copy} {
		if s.exec(ctx, `SAVEPOINT locks; LOCK `+c.source.from+`, `+c.copy.from+` IN ACCESS SHARE MODE NOWAIT`) != nil {
			if err := s.exec(ctx, `ROLLBACK TO locks`); err != nil {
				return sifted{}, err
			}
			return c.siftByHash(ctx)
		}
	}
	halves := []half{{by: c.source, within: "$1::text IS NULL", bound: middle}}
	if first := c.source.columns[shape.Key[0]].as; middle != nil {
		halves = []half{
			{by: c.source, within: "key0 < $1::" + first, bound: middle},
			{by: c.copy, within: "key0 >= $1::" + first, bound: middle},
		}
	}
	group, joining := errgroup.WithContext(ctx)
	for i := range halves {
		group.Go(func() error { return c.joinHalf(joining, &halves[i]) })
	}
	if err := group.Wait(); err != nil {
		return sifted{}, err
	}
	found, suspects := sifted{}, make(keys, len(shape.Key))
	for _, h := range halves {
		found.rows += h.rows
		for i := range suspects {
			suspects[i] = append(suspects[i], h.suspects[i]...)
		}
	}
	if len(suspects[0]) > mostKeys {
		return c.siftByHash(ctx)
	}
	found.source = c.source.withKeys(shape, suspects, c.source.where)
	found.copy = c.copy.withKeys(shape, suspects, c.copy.where)
	return found, nil
}

// half is the part of a join that runs on one side's connection.
type half struct {
	by *side
	// within is the condition that a key is in this half, with bound as its $1.
	within string
	bound  *string

	suspects keys
	rows     int64
}

func (c *Check) joinHalf(ctx context.Context, h *half) error {
	shape := c.comparison.Shape
	var sourceList, copyList, keyNames, keyTexts []string
	differs := []string{"s.key0 IS NULL", "c.key0 IS NULL"}
	for i, s := range c.source.columns {
		name, collation := fmt.Sprint("value", i), ""
		if s.as == "text" {
			collation = ` COLLATE "C"`
		}
		if part := slices.Index(shape.Key, i); part >= 0 {
			name = fmt.Sprint("key", part)
		} else if !slices.Contains(c.comparison.Carried, i) {
			differs = append(differs, fmt.Sprintf("s.%s IS DISTINCT FROM c.%[1]s", name))
		}
		sourceList = append(sourceList, s.common()+collation+" AS "+name)
		copyList = append(copyList, c.copy.columns[i].common()+collation+" AS "+name)
	}
	for part := range shape.Key {
		keyNames = append(keyNames, fmt.Sprint("key", part))
		keyTexts = append(keyTexts, fmt.Sprint("key", part, "::text"))
	}
	within := func(s *side, list []string) string {
		return `(SELECT * FROM (` + s.selects(strings.Join(list, ", "), s.where) + `) AS side WHERE ` + h.within + `)`
	}
	// The count comes first, so that a mistake in the user's condition is laid at the right side's door.
	source := within(c.source, sourceList)
	if err := h.by.conn.QueryRow(ctx, `SELECT count(*) FROM `+source+` AS s`, h.bound).Scan(&h.rows); err != nil {
		return c.source.blame(err)
	}
	rows, _ := h.by.conn.Query(ctx, fmt.Sprintf(`SELECT %s FROM %s AS s FULL JOIN %s AS c USING (%s) WHERE %s LIMIT %d`,
		strings.Join(keyTexts, ", "), source, within(c.copy, copyList), strings.Join(keyNames, ", "),
		strings.Join(differs, " OR "), mostKeys+1), h.bound)
	for h.suspects = make(keys, len(shape.Key)); rows.Next(); {
		for i, text := range rows.RawValues() {
			h.suspects[i] = append(h.suspects[i], string(text))
		}
	}
	c.read.Add(h.rows)
	return c.copy.blame(rows.Err())
}
