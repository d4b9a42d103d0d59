package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// A row counts as gone if one of these flags is true in it, or one of these stamps is set.
var (
	deletedFlags = []string{
		"deleted", "is_deleted", "_deleted", "__deleted", "_is_deleted", "_fivetran_deleted", "_peerdb_is_deleted",
	}
	deletedStamps = []string{"deleted_at", "_deleted_at", "_sdc_deleted_at", "_ab_cdc_deleted_at"}
)

// marksDeletes reports whether a column of the source is such a mark, and so no value to compare.
func marksDeletes(c table.Column) bool {
	name := strings.ToLower(c.Name)
	return c.Type.Name == "bool" && slices.Contains(deletedFlags, name) ||
		c.Type.IsTimestamp() && slices.Contains(deletedStamps, name)
}

// layout says where a side has each column of the shape. It passes over the others, unless they mark deletes.
type layout struct {
	shape *table.Table
	names []string
	// places has -1 for a column that is not there.
	places, flags, stamps []int
}

// newLayout finds a name as it is, or else in another case: a warehouse may fold it.
func newLayout(shape *table.Table, names []string) (*layout, error) {
	l := &layout{shape: shape, names: names}
	for _, c := range shape.Columns {
		place := slices.Index(names, c.Name)
		if place < 0 {
			place = slices.IndexFunc(names, func(n string) bool {
				return strings.EqualFold(n, c.Name) && shape.Index(n) < 0
			})
		}
		if place >= 0 && slices.Contains(names[place+1:], names[place]) {
			return nil, &input.Error{Cause: "it has two columns named " + input.Quote(names[place])}
		}
		l.places = append(l.places, place)
	}
	for i, name := range names {
		switch name = strings.ToLower(name); {
		case slices.Contains(l.places, i):
		case slices.Contains(deletedFlags, name):
			l.flags = append(l.flags, i)
		case slices.Contains(deletedStamps, name):
			l.stamps = append(l.stamps, i)
		}
	}
	return l, nil
}

// fullLayout is newLayout for a side that names all its columns at once.
func fullLayout(shape *table.Table, names []string) (*layout, error) {
	l, err := newLayout(shape, names)
	if err != nil {
		return nil, err
	}
	return l, l.requireAll(func(i int) bool { return l.places[i] >= 0 })
}

// requireAll is the error for the first of the shape's columns that the side should have, and has not.
func (l *layout) requireAll(has func(i int) bool) error {
	for i, c := range l.shape.Columns {
		if !has(i) && !c.Optional {
			return l.lacks(i)
		}
	}
	return nil
}

// lacks is the error for the shape's column i.
func (l *layout) lacks(i int) error {
	return &input.Error{
		Cause: fmt.Sprintf("it lacks the source's column %s, and has %s",
			input.Quote(l.shape.Columns[i].Name), input.Quote(strings.Join(l.names, ","))),
		Try: "a --source-query with the columns that it is meant to have, under its names for them",
	}
}

var plainText = &table.Type{Name: "text", Base: "text"}

// deliver yields the row whose values cell gives by their place, unless it is marked as deleted.
func (l *layout) deliver(cell func(place int, as *table.Type) table.Value, yield func(table.Values) error) error {
	for _, place := range l.stamps {
		if v := cell(place, plainText); v.Form == table.Text && v.Text != "" {
			return nil
		}
	}
	for _, place := range l.flags {
		if v := cell(place, plainText); v.Form == table.Text {
			if deleted, err := strconv.ParseBool(v.Text); err != nil {
				return &input.Error{Cause: fmt.Sprintf("%s is %s, and not true or false",
					input.Quote(l.names[place]), input.Quote(v.Text))}
			} else if deleted {
				return nil
			}
		}
	}
	row := make(table.Values, len(l.places))
	for i, place := range l.places {
		if row[i].Form = table.Null; place >= 0 {
			row[i] = cell(place, l.shape.Columns[i].Type)
		}
		row[i].Column = l.shape.Columns[i].Name
	}
	for _, i := range l.shape.Key { // a key must be one thing or the other
		switch key := &row[i]; {
		case key.Form == table.Unreadable:
			return &input.Error{Cause: fmt.Sprintf("the key %s is %s, which cannot be read as %s",
				input.Quote(key.Column), input.Quote(key.Text), l.shape.Columns[i].Type.Base)}
		case key.Form != nullOrText:
		case l.shape.Columns[i].NotNull:
			key.Form = table.Text
		default:
			key.Form, key.Text = table.Null, ""
		}
	}
	return yield(row)
}
