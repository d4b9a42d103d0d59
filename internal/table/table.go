// Package table describes the tables under test, and turns their rows into the lab's own terms.
//
// The tally knows a row by a number and a state by a version. A real table has neither, so they are mapped at the
// edges: a key gives the number at once, and the values give the version once the run is over. The default table,
// items, is the simple case in which the key is the number and a column holds the version.
package table

import "slices"

// Table is a table as the catalog described it at one time. It is not changed once made.
type Table struct {
	Schema, Name string
	// SQL is its name, qualified and quoted.
	SQL string
	OID uint32
	// Number is its place in its Set, and part of its rows' ids.
	Number  int
	Columns []Column
	// Key holds the places in Columns of its primary key, or else of a unique key with no NULLs.
	Key []int
	// Stamp is the place of the column that a poller reads by, or -1.
	Stamp int
	// Versioned marks items, whose rows carry their own number and version.
	Versioned bool
	// Partitions has those at every level below it.
	Partitions []Partition
}

// Partition is a table that holds some of another's rows.
type Partition struct {
	OID          uint32
	Schema, Name string
}

// Column is one column of a Table.
type Column struct {
	Name string
	// SQL is its name, quoted.
	SQL string
	// Number is the catalog's for it, which a renaming keeps.
	Number int16
	Type   *Type
	// Generated says that the server computes it, and Identity that a sequence fills it.
	NotNull, Generated, Identity bool
	// Optional says that a copy may lack it, and then holds NULL there.
	Optional bool
}

// Type is a column's type. A domain has the Name, Base and all else of the type that it is built on.
type Type struct {
	// Declared is the type as a cast spells it, such as numeric(10,2) or a domain's name. Base is the same with no
	// domain and no limits, so that a cast to it rounds and refuses nothing.
	Declared, Base string
	// Name is the catalog's, such as int8 or timestamptz.
	Name string
	// Modifier holds a length, or a precision and scale, as the catalog encodes them. It is -1 for none.
	Modifier int32
	// Element is set for an array, and Labels for an enum.
	Element *Type
	Labels  []string
}

// IsTimestamp reports whether it is a timestamp, with a zone or without.
func (t *Type) IsTimestamp() bool { return t.Name == "timestamp" || t.Name == "timestamptz" }

// IsJSON reports whether it is json or jsonb.
func (t *Type) IsJSON() bool { return t.Name == "json" || t.Name == "jsonb" }

// Index returns the place of the named column, or -1.
func (t *Table) Index(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// Place returns that of the column with this Number, whatever it is now called, or -1.
func (t *Table) Place(number int16) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Number == number })
}

// KeyColumns returns the columns of the key, in its order.
func (t *Table) KeyColumns() []Column {
	columns := make([]Column, len(t.Key))
	for i, place := range t.Key {
		columns[i] = t.Columns[place]
	}
	return columns
}
