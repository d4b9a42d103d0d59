// Package compare holds a table, or a query, against its copy.
//
// Rows are paired by the meaning of their keys, and never by their order, so the two sides may differ in collation
// and in types. The source's server says what a value means. Both sides go to temporary files, which are split by
// key until a part fits in memory.
//
// A [Comparison] takes both sides to be at rest: a row that is still on its way is as wrong as one that is lost.
// A [Check] is for real tables, which are large and busy. It has the servers set aside the rows that are certainly
// equal, gives the others to a Comparison, and looks at those again until it can tell the late from the wrong.
package compare

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math/big"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// Rows reads one side. It yields each row's values in the order of shape's columns, and leaves out the rows that
// are marked as deleted.
type Rows func(ctx context.Context, shape *table.Table, yield func(table.Values) error) error

// Difference is one wrong row.
type Difference struct {
	Kind change.Flaw
	// Key is the same however a side spells the row's key.
	Key string
	// Source is nil for a ghost, and Copy for a missing row.
	// A repeated row has its last Copy, and may have no Source.
	Source, Copy table.Values
	// Columns holds the places of those that differ in a stale row.
	Columns []int
	// Excess is what the copy has more than the source, in each of the Comparison's Sums.
	Excess []big.Rat
}

// row returns the values of a side that has the row.
func (d *Difference) row() table.Values {
	if d.Source == nil {
		return d.Copy
	}
	return d.Source
}

// Summary is what a comparison covered.
type Summary struct {
	// Rows counts the source's.
	Rows int64
	// Unchecked gives the reason for each column, by its name, that had values which could be right or wrong.
	Unchecked map[string]change.Doubt
}

// Comparison holds Copy against Source.
type Comparison struct {
	// Shape has the source's columns and its key.
	Shape        *table.Table
	Source, Copy Rows
	// Conn reaches the source's server. It is in UTC, in no transaction, and not in use by Source or Copy.
	Conn *pgx.Conn
	// Report is given each wrong row once, in no particular order.
	Report func(Difference) error
	// Right, if set, is given each right row, with its [Difference.Key].
	Right func(key string, source table.Values)
	// Sums holds the places of columns to add up, and Carried of those that are read and not compared.
	Sums, Carried []int
	// PartBytes is how much of the two sides is in memory at once. Zero is 8 MiB.
	PartBytes int64

	summary Summary
	// spellsEmpty says that the copy has an empty text which could not be a NULL.
	spellsEmpty bool
}

// Run reads both sides to their ends, and only then reports. A source with a key twice is an *input.Error.
func (c *Comparison) Run(ctx context.Context) (Summary, error) {
	c.summary = Summary{Unchecked: map[string]change.Doubt{}}
	var source, copied spool
	defer source.close()
	defer copied.close()
	err := c.load(ctx, c.Copy, &copied, func(v table.Value) {
		c.spellsEmpty = c.spellsEmpty || v.Form == table.Text && v.Text == ""
	})
	if err == nil {
		err = c.load(ctx, c.Source, &source, func(table.Value) {})
	}
	if c.summary.Rows = source.records; err == nil {
		err = c.join(ctx, &source, &copied, 0)
	}
	return c.summary, err
}

// The server is asked about this many rows at once, or about fewer if they are large.
const batchRows, batchBytes = 4096, 1 << 20

// valueBytes is about what a value takes in memory, besides its text.
const valueBytes = 64

// load files each row under the meaning of its key.
func (c *Comparison) load(ctx context.Context, rows Rows, to *spool, note func(table.Value)) error {
	var batch []table.Values
	var meanings table.Meanings
	var record []byte
	size := 0
	flush := func() error {
		err := meanings.Learn(ctx, c.Conn)
		for i := 0; i < len(batch) && err == nil; i++ {
			record = appendRow(appendText(record[:0], meanings.OfKey(c.Shape, batch[i])), batch[i])
			err = to.add(record)
		}
		batch, meanings, size = batch[:0], table.Meanings{}, 0
		return err
	}
	err := rows(ctx, c.Shape, func(row table.Values) error {
		for _, v := range row {
			note(v)
			size += len(v.Text) + valueBytes
		}
		meanings.NoteKey(c.Shape, row)
		if batch = append(batch, row); len(batch) < batchRows && size < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// join splits both sides alike until they fit. The copies of one key cannot be split, but only one is ever kept.
func (c *Comparison) join(ctx context.Context, source, copied *spool, depth int) error {
	const mostParts, deepest = 32, 4
	limit := c.PartBytes
	if limit == 0 {
		limit = 8 << 20
	}
	size := source.size() + copied.size() + (source.records+copied.records)*int64(len(c.Shape.Columns))*valueBytes
	count := min(size/limit*2, mostParts)
	if count == 0 || depth == deepest {
		return c.pair(ctx, source, copied)
	}
	sources, copies := make(parts, count), make(parts, count)
	defer sources.close()
	defer copies.close()
	seed := maphash.MakeSeed()
	dealTo := func(to parts) func([]byte) error {
		return func(record []byte) error {
			fields := unread(record)
			return cmp.Or(to.add(maphash.String(seed, fields.text()), record), ctx.Err())
		}
	}
	err := cmp.Or(source.drain(dealTo(sources)), copied.drain(dealTo(copies)))
	for i := 0; i < len(sources) && err == nil; i++ {
		err = c.join(ctx, &sources[i], &copies[i], depth+1)
	}
	return err
}

// pair compares one part.
func (c *Comparison) pair(ctx context.Context, source, copied *spool) error {
	rows := map[string]*Difference{}
	err := source.drain(func(record []byte) error {
		fields := unread(record)
		key, row := fields.text(), fields.row(c.Shape)
		if rows[key] != nil {
			return c.keyIsRepeated(row)
		}
		rows[key] = &Difference{Kind: change.Missing, Key: key, Source: row}
		c.addUp(rows[key], row, (*big.Rat).Sub)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	var meanings table.Meanings
	err = copied.drain(func(record []byte) error {
		fields := unread(record)
		key, row := fields.text(), fields.row(c.Shape)
		d := rows[key]
		switch {
		case d == nil:
			d = &Difference{Kind: change.Ghost, Key: key, Copy: row}
			rows[key] = d
		case d.Copy != nil:
			d.Kind, d.Copy = change.Repeated, row
		default:
			d.Kind, d.Copy = change.Stale, row
			for i, v := range d.Copy {
				if v.Text != d.Source[i].Text {
					meanings.Note(c.Shape.Columns[i].Type, table.Value{Text: v.Text})
					meanings.Note(c.Shape.Columns[i].Type, d.Source[i])
				}
			}
		}
		c.addUp(d, row, (*big.Rat).Add)
		return ctx.Err()
	})
	if err == nil {
		err = meanings.Learn(ctx, c.Conn)
	}
	for _, d := range rows {
		if err != nil {
			break
		}
		for i := 0; d.Kind == change.Stale && i < len(d.Copy); i++ {
			if !slices.Contains(c.Carried, i) && c.differs(&meanings, &c.Shape.Columns[i], d.Source[i], d.Copy[i]) {
				d.Columns = append(d.Columns, i)
			}
		}
		if d.Kind != change.Stale || len(d.Columns) > 0 {
			d.Copy = inPublicForms(d.Copy)
			err = c.Report(*d)
		} else if c.Right != nil {
			c.Right(d.Key, d.Source)
		}
	}
	return err
}

// addUp counts one side's row toward d's Excess. What is no finite number counts as nothing.
func (c *Comparison) addUp(d *Difference, row table.Values, add func(sum, a, b *big.Rat) *big.Rat) {
	if d.Excess == nil && len(c.Sums) > 0 {
		d.Excess = make([]big.Rat, len(c.Sums))
	}
	for i, place := range c.Sums {
		if n, ok := new(big.Rat).SetString(row[place].Text); ok {
			add(&d.Excess[i], &d.Excess[i], n)
		}
	}
}

// differs reports whether got is certainly not want. If it could be either, its column is unchecked.
func (c *Comparison) differs(meanings *table.Meanings, column *table.Column, want, got table.Value) bool {
	switch asText := (table.Value{Text: got.Text}); {
	case got.Form == table.Unreadable && want.Form != table.Null:
		c.summary.Unchecked[column.Name] = change.Unreadable
	case got.Form != nullOrText:
		return !meanings.Same(column.Type, want, got)
	case got.Text == "" && c.spellsEmpty:
		return want.Form != table.Null
	case want.Form == table.Null && !takes(column.Type, got.Text):
	case want.Form == table.Null || meanings.Same(column.Type, want, asText):
		c.summary.Unchecked[column.Name] = change.NullOrText
	default:
		return true
	}
	return false
}

// nullOrText is the Form of a value that its writer would spell the same if it were NULL.
const nullOrText = table.Unreadable + 1

// takes reports whether one of the spellings of NULL is also a value of the type.
func takes(t *table.Type, text string) bool {
	return t.IsJSON() && text == "null" || slices.Contains(t.Labels, text) ||
		slices.Contains([]string{"text", "varchar", "bpchar", "name", "citext"}, t.Name)
}

// inPublicForms makes each value that may be NULL or a text Unreadable.
func inPublicForms(row table.Values) table.Values {
	for i := range row {
		row[i].Form = min(row[i].Form, table.Unreadable)
	}
	return row
}

func (c *Comparison) keyIsRepeated(row table.Values) error {
	var names, values []string
	for _, place := range c.Shape.Key {
		names, values = append(names, c.Shape.Columns[place].Name), append(values, row[place].Text)
	}
	return &input.Error{
		Cause: fmt.Sprintf("the source has more than one row whose %s is %s",
			humanize.Text(strings.Join(names, ", ")), input.Quote(strings.Join(values, ", "))),
		Try: "--key, with columns that tell its rows apart",
	}
}
