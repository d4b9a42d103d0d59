package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
)

// reference is a foreign key from one watched table to another. Columns is parallel to those of the parent.
type reference struct {
	Child, Parent          uint32
	Columns, ParentColumns []string
}

const describeReferences = `
	SELECT conrelid, confrelid,
	       array(SELECT attname FROM unnest(conkey) WITH ORDINALITY AS k (attnum, n) JOIN pg_attribute USING (attnum)
	             WHERE attrelid = conrelid ORDER BY n),
	       array(SELECT attname FROM unnest(confkey) WITH ORDINALITY AS k (attnum, n) JOIN pg_attribute USING (attnum)
	             WHERE attrelid = confrelid ORDER BY n)
	FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY ($1) AND confrelid = ANY ($1) AND conrelid <> confrelid`

// Relate gives each difference the rows of its Joined tables that were ever its row's ancestors or descendants.
func (s *Set) Relate(ctx context.Context, conn *pgx.Conn, h *History, differences []change.Difference) error {
	if !slices.ContainsFunc(differences, func(d change.Difference) bool { return d.Joined != nil }) {
		return nil
	}
	parents, children, err := s.family(ctx, conn, h)
	if err != nil {
		return fmt.Errorf("follow the foreign keys: %w", err)
	}
	for i := range differences {
		d := &differences[i]
		for _, id := range slices.Concat(reach(parents, d.ID), reach(children, d.ID)) {
			if number, _ := change.SplitID(id); slices.Contains(d.Joined, number) {
				d.Related = append(d.Related, id)
			}
		}
	}
	return nil
}

// family links the rows by the foreign keys that lead to a table's key.
func (s *Set) family(ctx context.Context, conn *pgx.Conn, h *History) (parents, children map[int64][]int64, _ error) {
	oids := s.OIDs()
	rows, _ := conn.Query(ctx, describeReferences, oids)
	references, err := pgx.CollectRows(rows, pgx.RowToStructByPos[reference])
	if err != nil {
		return nil, nil, err
	}
	parents, children = map[int64][]int64{}, map[int64][]int64{}
	link := func(id int64, entry Entry) {
		for _, r := range references {
			if err != nil || entry.Table == nil || entry.Table.OID != r.Child {
				continue
			}
			var payload string
			payload, err = h.Archive.Payload(entry)
			values, key, table := Decode(payload), Values{}, s.Tables()[slices.Index(oids, r.Parent)]
			for i, name := range r.Columns {
				v, _ := values.Get(name)
				v.Column = r.ParentColumns[i]
				key = append(key, v)
			}
			text, _ := table.KeyOf(key)
			if parent, known := s.known(table, text); known && !slices.Contains(parents[id], parent) {
				parents[id], children[parent] = append(parents[id], parent), append(children[parent], id)
			}
		}
	}
	for i, entry := range h.InitialRows {
		link(h.Initial[i].ID, entry)
	}
	for i, entry := range h.Rows {
		if op := &h.Operations[i]; op.IsChange() {
			link(op.ID, entry)
		}
	}
	return parents, children, err
}

// reach lists the rows that links lead to from id, in any number of steps.
func reach(links map[int64][]int64, id int64) []int64 {
	found, seen := []int64{id}, map[int64]bool{id: true}
	for i := 0; i < len(found); i++ {
		for _, next := range links[found[i]] {
			if !seen[next] {
				found, seen[next] = append(found, next), true
			}
		}
	}
	return found[1:]
}
