package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
)

// target is one table of a destination, with what it is held against.
type target struct {
	name string
	*compare.Source
	// watched is the table whose key it has, and so whose rows these are. It is nil for a query with another key.
	watched *table.Table
	// own gives watched's name for each column that comes from there.
	own map[string]string
}

// targets describes them as the source is now.
func (s *session) targets(ctx context.Context) (targets []*target, err error) {
	given, watched := s.audit.Destination, s.audit.env.Tables.Tables()
	if given.Query != "" {
		t := &target{name: append(slices.Clip(given.Tables), watched[0].Name)[0]}
		err = s.readSource(ctx, func(conn *pgx.Conn) (err error) {
			t.Source, err = compare.OfQuery(ctx, conn, given.Query)
			return err
		})
		if err == nil {
			err = t.trace(given.Key, watched)
		}
		return []*target{t}, err
	}
	var names []string
	destinations := s.audit.destinationNames()
	for i, w := range watched {
		t := &target{Source: compare.OfTable(w)}
		if i < len(destinations) {
			t.name = destinations[i]
		}
		t.belongTo(w, false)
		targets, names = append(targets, t), append(names, w.SQL)
	}
	if len(destinations) != len(watched) {
		return nil, InputError{fmt.Errorf("the lab watches %s, and that takes as many destinations, not %d"+
			"\nTry: a --destination for each in that order, --table for those to watch, or --source-query",
			humanize.List(names), len(destinations))}
	}
	return targets, nil
}

// trace sets a query's key, and finds the table that it is the key of.
func (t *target) trace(key []string, watched []*table.Table) error {
	if len(key) == 0 {
		key = t.keyOf(watched[0], false)
	}
	if len(key) == 0 {
		for _, c := range watched[0].KeyColumns() {
			key = append(key, c.Name)
		}
	}
	if err := t.SetKey(key); err != nil {
		return err
	}
	// The server does not trace a column through a view, a UNION or a cast. Then its name must do.
	for _, byName := range []bool{false, true} {
		for _, w := range watched {
			if slices.Equal(slices.Sorted(slices.Values(t.keyOf(w, byName))), slices.Sorted(slices.Values(key))) {
				t.belongTo(w, byName)
				return nil
			}
		}
	}
	return nil
}

// column returns the target's name for a column of w, or "".
func (t *target) column(w *table.Table, c table.Column, byName bool) string {
	for _, mine := range t.Shape.Columns {
		if t.Origins[mine.Name] == (compare.Origin{Table: w.OID, Column: c.Number}) {
			return mine.Name
		}
	}
	if byName && slices.Contains(t.Reads, w.OID) && t.Shape.Index(c.Name) >= 0 {
		return c.Name
	}
	return ""
}

// keyOf returns the target's names for w's key, if it has all of that.
func (t *target) keyOf(w *table.Table, byName bool) (names []string) {
	for _, c := range w.KeyColumns() {
		if names = append(names, t.column(w, c, byName)); names[len(names)-1] == "" {
			return nil
		}
	}
	return names
}

func (t *target) belongTo(w *table.Table, byName bool) {
	t.watched, t.own = w, map[string]string{}
	for i, c := range w.Columns {
		name := t.column(w, c, byName)
		if name != "" {
			t.own[name] = c.Name
		}
		if i == w.Stamp { // a query may give that name to the greatest of several stamps
			t.Shape.Stamp = t.Shape.Index(t.column(w, c, true))
		}
	}
}

// ownValues returns the part of a row that comes from the watched table, under its names there.
func (t *target) ownValues(row table.Values) (values table.Values) {
	for _, v := range row {
		if v.Column = t.own[v.Column]; v.Column != "" {
			values = append(values, v)
		}
	}
	return values
}

// joined returns the numbers of the other tables that can account for a wrong row, unless its own does.
func (t *target) joined(d compare.Difference, watched []*table.Table) []int {
	// Differing have a column in the query that is wrong, and unshown are read and have none in it.
	var differing, unshown, read []int
	for _, w := range watched {
		if w.Number == t.watched.Number || !slices.Contains(t.Reads, w.OID) {
			continue
		}
		isFrom := func(c table.Column) bool { return t.Origins[c.Name].Table == w.OID }
		switch read = append(read, w.Number); {
		case slices.ContainsFunc(d.Columns, func(i int) bool { return isFrom(t.Shape.Columns[i]) }):
			differing = append(differing, w.Number)
		case !slices.ContainsFunc(t.Shape.Columns, isFrom):
			unshown = append(unshown, w.Number)
		}
	}
	isOwn := func(i int) bool { return t.own[t.Shape.Columns[i].Name] != "" }
	switch {
	case d.Kind == change.Ghost: // the query may select by another table
		return read
	case d.Kind != change.Stale, slices.ContainsFunc(d.Columns, isOwn):
		return nil
	case len(differing) > 0:
		return differing
	case len(t.own) == len(t.watched.Key): // only computed columns differ, and nothing shows the row itself to be new
		return nil
	case len(unshown) > 0:
		return unshown
	}
	return read
}
