package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// chooseColumns makes the comparison's Shape.
func (c *Check) chooseColumns(ctx context.Context) (err error) {
	all := *c.source.table
	find := func(flag string, names ...string) []string {
		found, unknown := findColumns(&all, names)
		if unknown != nil {
			err = fmt.Errorf("%s: %w", flag, unknown)
		}
		return found
	}
	key, wanted, sums := find("--key", c.Key...), find("--columns", c.Columns...), find("--sum", c.Sums...)
	stamp := find("--stamp-column", c.Stamp)
	if err != nil {
		return err
	}
	if key == nil {
		if key, err = c.defaultKey(ctx); err != nil {
			return err
		}
	}
	all.Stamp = all.Index(append(stamp, table.DefaultStamp)[0])
	if all.Stamp >= 0 && !all.Columns[all.Stamp].Type.IsTimestamp() {
		if stamp != nil {
			return &input.Error{Cause: "--stamp-column: " + input.Quote(stamp[0]) + " is not a timestamp"}
		}
		all.Stamp = -1
	}
	source := &Source{Shape: &all}
	if err := source.SetKey(key); err != nil {
		return err
	}
	compared := func(column table.Column) bool {
		return wanted == nil || slices.Contains(slices.Concat(key, wanted, sums), column.Name)
	}
	shape := source.Without(func(column table.Column) bool {
		tellsAge := all.Index(column.Name) == all.Stamp && c.copy != nil && c.copy.has(column)
		// If this were left out, it would mark deletes in a command's output, and not in the source.
		looksLikeMark := c.copy == nil &&
			slices.Contains(slices.Concat(deletedFlags, deletedStamps), strings.ToLower(column.Name))
		return marksDeletes(column) || !compared(column) && !tellsAge && !looksLikeMark
	}).Shape
	c.comparison.Shape = shape
	for i, column := range shape.Columns {
		if !compared(column) {
			c.comparison.Carried = append(c.comparison.Carried, i)
			shape.Columns[i].Optional = c.copy == nil // a command need not print it
		}
	}
	for _, name := range sums {
		if t := all.Columns[all.Index(name)].Type; family(t) != "number" || t.Name == "money" {
			return &input.Error{Cause: fmt.Sprintf("--sum: %s is %s, and not a number", input.Quote(name), t.Declared)}
		}
		c.comparison.Sums = append(c.comparison.Sums, shape.Index(name))
	}
	return nil
}

// findColumns returns the source's own spelling of each name, which may be in quotes or in another case.
func findColumns(source *table.Table, names []string) (found []string, _ error) {
	for _, name := range names {
		if name = strings.Trim(strings.TrimSpace(name), `"`); name == "" {
			continue
		}
		place := source.Index(name)
		if place < 0 {
			place = slices.IndexFunc(source.Columns, func(c table.Column) bool {
				return strings.EqualFold(c.Name, name)
			})
		}
		if place < 0 {
			return nil, &input.Error{
				Cause: "the source has no column " + input.Quote(name),
				Try:   "one of " + humanize.Text(strings.Join(namesOf(source.Columns), ", ")),
			}
		}
		if name = source.Columns[place].Name; !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return found, nil
}

func namesOf(columns []table.Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// defaultKey is the table's, or else the copy's, or else that of the first table whose key the query selects.
func (c *Check) defaultKey(ctx context.Context) ([]string, error) {
	source := c.source.table
	if len(source.Key) > 0 {
		return namesOf(source.KeyColumns()), nil
	}
	if c.Query != "" && c.Table != "" {
		key, err := c.selectedKey(ctx, c.Table)
		if key != nil || err != nil {
			return key, err
		}
	}
	if c.copy != nil {
		if key, _ := findColumns(source, namesOf(c.copy.table.KeyColumns())); key != nil {
			return key, nil
		}
	}
	for _, column := range source.Columns {
		var name string
		if from := c.origins[column.Name].Table; from == 0 {
			continue
		} else if err := c.source.conn.QueryRow(ctx, `SELECT $1::oid::regclass::text`, from).Scan(&name); err != nil {
			return nil, c.source.blame(err)
		}
		if key, err := c.selectedKey(ctx, name); key != nil || err != nil {
			return key, err
		}
	}
	return nil, &input.Error{
		Cause: "the source has no primary key", Try: "--key, with columns that tell its rows apart",
	}
}

// selectedKey returns the query's names for the key of a table, if it selects all of that.
func (c *Check) selectedKey(ctx context.Context, name string) (key []string, _ error) {
	t, err := table.Describe(ctx, c.source.conn, name, "")
	if err != nil {
		return nil, c.source.blame(err)
	}
	for _, part := range t.KeyColumns() {
		place := slices.IndexFunc(c.source.table.Columns, func(column table.Column) bool {
			return c.origins[column.Name] == Origin{t.OID, part.Number}
		})
		if place < 0 {
			return nil, nil
		}
		key = append(key, c.source.table.Columns[place].Name)
	}
	return key, nil
}
