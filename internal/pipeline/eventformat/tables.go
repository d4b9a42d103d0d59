package eventformat

import (
	"errors"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/cdclab/cdclab/internal/table"
)

// follow catches up with any change of the tables' columns.
func (d *Decoder) follow() {
	for i, t := range d.Tables.Tables() {
		if i == len(d.targets) {
			d.targets, d.tableVersions = append(d.targets, nil), append(d.tableVersions, map[int64]int64{})
		}
		if d.targets[i] == nil || d.targets[i].Table != t {
			d.targets[i] = newTarget(d.Tables.Shapes(i))
		}
	}
}

// lookUp returns the table that is so named or has such a partition, or nil.
func (d *Decoder) lookUp(named func(schema, name string) bool) (_ *target, partition string) {
	for _, t := range d.targets {
		if named(t.Schema, t.Name) {
			return t, ""
		}
		for _, shape := range t.shapes {
			for _, p := range shape.Partitions {
				if named(p.Schema, p.Name) {
					return t, p.Name
				}
			}
		}
	}
	return nil, ""
}

var errNoTable = errors.New(`it names no table, and the run has several: add one, such as "table": "orders"`)

// ErrNoSchema is for an event that could be of either of two tables.
var ErrNoSchema = errors.New(`it names no schema, and two tables have that name: add one, as in "east.orders"`)

// find returns the table of a change, or counts it and returns nil if that is none of the run's. A pipeline may
// leave out the schema, or give it as part of the name. With one table, it may leave out both.
func (d *Decoder) find(schema, name []byte) (t *target, _ error) {
	if len(name) == 0 && len(d.targets) > 1 {
		return nil, errNoTable
	}
	if len(schema) == 0 && d.Tables.Shares(string(name)) {
		return nil, ErrNoSchema
	}
	t, d.partition = d.lookUp(func(s, n string) bool {
		return (len(schema) == 0 || string(schema) == s) &&
			(len(name) == 0 || string(name) == n || len(name) > len(n) && string(name) == s+"."+n)
	})
	if t == nil { // LAB_TABLE has the name as SQL spells it
		if i := slices.IndexFunc(d.targets, func(t *target) bool { return t.SQL == string(name) }); i >= 0 {
			return d.targets[i], nil
		}
		d.Others++
		d.OtherTable = strings.TrimPrefix(string(schema)+"."+string(name), ".")
	}
	return t, nil
}

// isRow tells a row from an envelope, whose fields a table may have as columns.
func (d *Decoder) isRow(value *fastjson.Value) bool {
	return slices.ContainsFunc(d.targets, func(t *target) bool { return t.hasKey(value) })
}

// isColumn reports whether any of the tables has a column of this name.
func (d *Decoder) isColumn(name string) bool {
	return slices.ContainsFunc(d.Tables.Tables(), func(t *table.Table) bool { return t.Index(name) >= 0 })
}
