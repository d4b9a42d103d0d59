package table

import (
	"slices"

	"github.com/cdclab/cdclab/internal/change"
)

// image is a row as an event has it.
type image struct {
	id      int64
	payload string
	// keeps says that a column which it lacks keeps its value, and sparse that such a column says nothing at all.
	// Otherwise that column is NULL.
	keeps, sparse bool
	// late says that it may have been read after the table's columns changed.
	late bool

	values Values
	// same holds the states with its text, once it has been sought.
	same   []*state
	sought bool
	// placed has, for each column of shape, its value or nil.
	shape  *Table
	placed []*Value
}

func (im *image) decoded() Values {
	if im.values == nil {
		im.values = Decode(im.payload)
	}
	return im.values
}

// in lays the image's values out as the columns of shape, under whatever name each has had.
func (im *image) in(shape *Table, shapes []*Table) []*Value {
	if im.shape == shape {
		return im.placed
	}
	values := im.decoded()
	im.shape, im.placed = shape, make([]*Value, len(shape.Columns))
	for n := range values {
		v, i := &values[n], n
		if i >= len(shape.Columns) || shape.Columns[i].Name != v.Column {
			i = shape.Index(v.Column)
		}
		for _, other := range shapes {
			if there := other.Index(v.Column); i < 0 && there >= 0 {
				i = shape.Place(other.Columns[there].Number)
			}
		}
		if i >= 0 && (im.placed[i] == nil || shape.Columns[i].Name == v.Column) {
			im.placed[i] = v
		}
	}
	return im.placed
}

// finding is how an image differs from a state. Its numbers are places among the state's columns.
type finding struct {
	agreed      int
	wrong, kept []int
	unchecked   []change.Unchecked
}

// compare holds an image against a state, in the shape that the state had. It stops past limit wrong values.
func (l *lookup) compare(im *image, s *state, limit int) (f finding) {
	shape, want := s.entry.Table, l.valuesOf(s)
	shapes := l.set.Shapes(shape.Number)
	for i, got := range im.in(shape, shapes) {
		c := &shape.Columns[i]
		doubt := func(why change.Doubt) {
			f.unchecked = append(f.unchecked, change.Unchecked{
				Table: shape.Name, Column: c.Name, Why: why, TableColumns: len(shapes[0].Columns),
			})
		}
		switch {
		case got != nil && l.meanings.Same(c.Type, *got, want[i]):
			f.agreed++
		case got != nil && got.Form == Unreadable:
			doubt(change.Unreadable)
		case got == nil && im.sparse:
		case im.late && changedSince(shape, c, shapes):
			if got != nil && !im.sparse {
				doubt(change.ColumnChanged)
			}
		case got == nil && l.Evidence.FinalOnly: // a destination's rows have been compared already
		case got == nil && (c.Generated || !l.ClaimsColumns && !l.carried[tableColumn{shape.Number, c.Name}]):
			doubt(change.NotCarried) // the log has no generated columns, unless it is asked to
		case got == nil && im.keeps && s.replaced != nil && s.replaced.entry.Table.Place(c.Number) < 0:
			if l.carried[tableColumn{shape.Number, c.Name}] { // the column is new, and may have held this already
				doubt(change.ColumnChanged)
			} else if want[i].Form != Null {
				f.wrong = append(f.wrong, i)
			}
		case got == nil && im.keeps && s.replaced != nil:
			if l.agrees(s.replaced, c, want[i]) {
				f.kept = append(f.kept, i)
			} else {
				f.wrong = append(f.wrong, i)
			}
		case got != nil || want[i].Form != Null:
			f.wrong = append(f.wrong, i)
		}
		if len(f.wrong) > limit {
			break
		}
	}
	return f
}

// changedSince reports whether a column of shape was later dropped or given another type.
func changedSince(shape *Table, c *Column, shapes []*Table) bool {
	return slices.ContainsFunc(shapes[slices.Index(shapes, shape)+1:], func(later *Table) bool {
		i := later.Place(c.Number)
		return i < 0 || later.Columns[i].Type.Declared != c.Type.Declared
	})
}

// sameText returns the states that are spelled just as the image is.
func (l *lookup) sameText(im *image) []*state {
	if !im.sought {
		im.same, im.sought = l.byDigest[digestKey{im.id, change.Digest(im.payload)}], true
	}
	return im.same
}

// question is all that decides what nearest finds.
type question struct {
	id                  int64
	payload             string
	keeps, sparse, late bool
	limit               int
}

// nearest returns the states from which an image differs least, if that is in at most limit values.
func (l *lookup) nearest(im *image, limit int) (best []*state) {
	r := l.rows[im.id]
	if r == nil {
		return nil
	}
	asked := question{im.id, im.payload, im.keeps, im.sparse, im.late, limit}
	if found, known := l.searched[asked]; known {
		return found
	}
	search := func(states []*state) {
		agreed := 0
		for _, s := range states {
			switch f := l.compare(im, s, limit); {
			case len(f.wrong) > limit:
			case best == nil || len(f.wrong) < limit || f.agreed > agreed:
				best, limit, agreed = []*state{s}, len(f.wrong), f.agreed
			case f.agreed == agreed:
				best = append(best, s)
			}
		}
	}
	near := l.near(r, im.decoded())
	search(near)
	reshaped := len(l.set.Shapes(r.states[0].entry.Table.Number)) > 1 // so near may have gone by other names
	if (best == nil || limit > 0) && reshaped && len(near) < len(r.states) {
		best = nil
		search(r.states)
	}
	if len(best) > few || len(near) > few && len(near) == len(r.states) {
		l.searched[asked] = best
	}
	return best
}

// find returns the states that an image may be of. If it is not right, they are the nearest.
func (l *lookup) find(im *image) (states []*state, right, sameText bool) {
	if states = l.sameText(im); states != nil {
		return states, true, true
	}
	if states = l.nearest(im, 0); states != nil {
		return states, true, false
	}
	return l.nearest(im, maxColumns), false, false
}

// maxColumns is PostgreSQL's limit for a table.
const maxColumns = 1600

// trait is something that a state has or lacks, whatever the event.
type trait uint8

const (
	committed trait = iota
	updated
	removed
)

func (t trait) of(s *state) bool {
	return t == committed && s.committed() || t == updated && s.replaced != nil || t == removed && s.removal != nil
}

// narrowing knows a list of states by its place in memory.
type narrowing struct {
	list  **state
	trait trait
}

// prefer narrows states to those with a trait.
func (l *lookup) prefer(states []*state, t trait) []*state {
	if len(states) <= few {
		return narrow(states, t.of)
	}
	key := narrowing{&states[0], t}
	if l.preferred[key] == nil {
		l.preferred[key] = narrow(states, t.of)
	}
	return l.preferred[key]
}

// narrow returns the states that meet a condition, or all of them if none does.
func narrow(states []*state, meets func(*state) bool) []*state {
	if len(states) < 2 {
		return states
	}
	if met := slices.DeleteFunc(slices.Clone(states), func(s *state) bool { return !meets(s) }); len(met) > 0 {
		return met
	}
	return states
}
