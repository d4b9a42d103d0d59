package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// unwatchedRows is how many rows a parent gets that is not watched.
const unwatchedRows = 8

// recipe says how to write the rows of one table.
type recipe struct {
	*Table
	watched, hasMarkers bool
	// edges says that its values include their types' edge cases.
	edges bool
	// choices has an entry for each of the Columns.
	choices []*choice
	// ownParents are the tables in which each row needs a parent to itself.
	ownParents []*recipe
	// enrolled maps each key to its row's number.
	enrolled *sync.Map
}

// choice is how one column gets its values. With no formula, it is left to the server.
type choice struct {
	Column
	formula formula
	// options are the formulas that the column's own constraints allow, the best first.
	options []formula
	// fixed values depend on the row's number alone, and unique ones differ from row to row.
	fixed, unique bool
	// server leaves it to its default or its generation, and linked to a foreign key into its own table.
	server, linked bool
	// defaulted has an insert take the column's default. Updates still change it.
	defaulted bool
	// payload marks the table's large column, and stamp the one that takes a Write's Stamp.
	payload, stamp bool
}

func (r *recipe) key(number string) (a Assignments) {
	for _, place := range r.Key {
		c := r.choices[place]
		a.Columns, a.Values = append(a.Columns, c.SQL), append(a.Values, c.formula.sql(number, "0"))
	}
	return a
}

func (r *recipe) assign(w Write, wanted func(*choice) bool) (a Assignments) {
	for _, c := range r.choices {
		switch {
		case c.stamp && w.Stamp != "":
			a.Columns, a.Values = append(a.Columns, c.SQL), append(a.Values, w.Stamp)
		case c.formula != "" && wanted(c):
			a.Columns, a.Values = append(a.Columns, c.SQL), append(a.Values, c.formula.sql(w.Number, w.Version))
		}
	}
	return a
}

func (r *recipe) insert(w Write) Assignments {
	return r.assign(w, func(c *choice) bool { return !c.defaulted })
}

func (r *recipe) update(w Write, keepPayload bool) Assignments {
	a := r.assign(w, func(c *choice) bool { return !c.fixed && (!keepPayload || !c.payload) })
	if len(a.Columns) == 0 { // an UPDATE must set something
		return r.key(w.Number)
	}
	return a
}

// insertMany takes an array of numbers, one of stamps, and a version.
func (r *recipe) insertMany() string {
	const stamp = `nullif(set_config('` + StampSetting + `', given.stamp::text, true), '')::timestamptz`
	a := r.insert(Write{Number: "given.number", Version: "given.version", Stamp: stamp})
	sql := fmt.Sprintf(`
		INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE
		SELECT %s
		FROM (SELECT *, $3::bigint FROM unnest($1::bigint[], $2::timestamptz[])) AS given (number, stamp, version)`,
		r.SQL, strings.Join(a.Columns, ", "), strings.Join(a.Values, ", "))
	if !r.watched { // the schema may have given it rows, and its keys may repeat
		sql += ` ON CONFLICT DO NOTHING`
	}
	return sql
}

// numbersAmong returns the numbers of this table's rows among ids, in order and once each.
func (r *recipe) numbersAmong(ids []int64) (numbers []int64) {
	for _, id := range ids {
		if table, number := change.SplitID(id); r.watched && table == r.Number && number != 0 {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// refusal returns the server's error if it is about a statement or its values, and not about the server.
func refusal(err error) *pgconn.PgError {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if ok && !slices.Contains([]string{"08", "53", "57", "58", "XX"}, refused.Code[:2]) {
		return refused
	}
	return nil
}

// blame asks the user for a value if the server has refused the lab's. The column may be unknown.
func (r *recipe) blame(c Column, err error) error {
	refused := refusal(err)
	if refused == nil {
		return err
	}
	for _, other := range r.Columns {
		if c.Name == "" && (refused.ColumnName == other.Name || strings.Contains(refused.Detail, "("+other.Name+")=")) {
			c = other
		}
	}
	return r.needsValue(c, refused.Message)
}

func (r *recipe) needsValue(c Column, why string) error {
	name, example := r.Name+"."+c.Name, `'text-' || id`
	switch {
	case c.Name == "":
		name += "COLUMN"
	case slices.Contains(numberTypes, c.Type.Name):
		example = `100 + id`
	case !slices.Contains(textTypes, c.Type.Name):
		example = `'...'::` + c.Type.Declared
	}
	cause := "the lab cannot invent values for " + name
	if c.Name == "" {
		cause = "the lab cannot invent rows for " + r.Name
	}
	return &input.Error{
		Cause: humanize.Text(cause + ": " + why),
		Try: humanize.Text(fmt.Sprintf(`an SQL expression of your own, such as --value "%s=%s", `+
			`in which id is the row's number and version the write's`, name, example)),
	}
}

// Blame turns the server's refusal of a write to t into an *input.Error that asks for a value. Any other error is
// returned as it is.
func (v *Inventor) Blame(t *Table, err error) error { return v.recipe(t).blame(Column{}, err) }
