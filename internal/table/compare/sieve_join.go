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
	const mostSelected = 1664 // by one query, and the join selects both sides
	return c.CopyServer == nil && 2*len(shape.Columns) <= mostSelected && isKey(c.source) && isKey(c.copy)
}

// A table's unique index does not cover those that inherit from it.
const planJoin = `
	SELECT NOT EXISTS (SELECT FROM pg_class WHERE oid IN ($1, $2) AND relkind = 'r' AND relhassubclass), (
		SELECT bounds[cardinality(bounds) / 2] FROM pg_stats, CAST(histogram_bounds::text AS text[]) AS bounds
		WHERE schemaname = $3 AND tablename = $4 AND attname = $5 LIMIT 1)`

// siftByJoin has the server join the sides, half of the keys on each connection.
// It leaves to siftByHash the tables that it cannot vouch for.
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
	kept := make(parts, 2*len(halves))
	found := sifted{source: kept[:len(halves)].rows, copy: kept[len(halves):].rows, kept: kept}
	group, joining := errgroup.WithContext(ctx)
	for i := range halves {
		group.Go(func() error { return c.joinHalf(joining, &halves[i], &kept[i], &kept[len(halves)+i]) })
	}
	err = group.Wait()
	for _, h := range halves {
		found.rows += h.rows
	}
	return found, err
}

// rows reads those that a join has kept.
func (p parts) rows(_ context.Context, shape *table.Table, yield func(table.Values) error) (err error) {
	for i := 0; i < len(p) && err == nil; i++ {
		err = p[i].drain(func(record []byte) error {
			fields := unread(record)
			return yield(fields.row(shape))
		})
	}
	return err
}

// half is the part of a join that runs on one side's connection.
type half struct {
	by *side
	// within is the condition that a key is in this half, with bound as its $1.
	within string
	bound  *string
	// rows counts the source's.
	rows int64
}

// joinHalf keeps the rows of each side that may differ.
func (c *Check) joinHalf(ctx context.Context, h *half, sourceRows, copyRows *spool) error {
	shape := c.comparison.Shape
	var sourceList, copyList, wholeSource, wholeCopy []string
	keyNames := make([]string, len(shape.Key))
	differs := []string{"s.key0 IS NULL", "c.key0 IS NULL"}
	for i, s := range c.source.columns {
		copied, name, own, collation := c.copy.columns[i], fmt.Sprint("value", i), fmt.Sprint("own", i), ""
		if s.as == "text" {
			collation = ` COLLATE "C"`
		}
		if part := slices.Index(shape.Key, i); part >= 0 {
			name = fmt.Sprint("key", part)
			keyNames[part] = name
		} else if !slices.Contains(c.comparison.Carried, i) {
			differs = append(differs, fmt.Sprintf("s.%s IS DISTINCT FROM c.%[1]s", name))
		}
		sourceList = append(sourceList, s.common()+collation+" AS "+name, s.sql+" AS "+own)
		copyList = append(copyList, copied.common()+collation+" AS "+name, copied.sql+" AS "+own)
		wholeSource, wholeCopy = append(wholeSource, "s."+own), append(wholeCopy, "c."+own)
	}
	within := func(s *side, list []string) string {
		return `(SELECT * FROM (` + s.selects(strings.Join(list, ", "), s.where) + `) AS side WHERE ` + h.within + `)`
	}
	// The count comes first, so that a mistake in the user's condition is reported as the source's.
	source := within(c.source, sourceList)
	if err := h.by.conn.QueryRow(ctx, `SELECT count(*) FROM `+source+` AS s`, h.bound).Scan(&h.rows); err != nil {
		return c.source.blame(err)
	}
	rows, _ := h.by.conn.Query(ctx, fmt.Sprintf(`SELECT %s FROM %s AS s FULL JOIN %s AS c USING (%s) WHERE %s`,
		strings.Join(slices.Concat(wholeSource, wholeCopy), ", "), source, within(c.copy, copyList),
		strings.Join(keyNames, ", "), strings.Join(differs, " OR ")), h.bound)
	defer rows.Close()
	row, record := make(table.Values, len(shape.Columns)), []byte(nil)
	for rows.Next() {
		for side, to := range []*spool{sourceRows, copyRows} {
			for i := range row {
				row[i] = selectedValue(rows, side*len(row)+i, shape.Columns[i].Type)
			}
			if row[shape.Key[0]].Form == table.Null { // the side lacks the row
				continue
			}
			record = appendRow(record[:0], row)
			if err := to.add(record); err != nil {
				return err
			}
		}
	}
	c.read.Add(h.rows)
	return c.copy.blame(rows.Err())
}
