// Package changes prints a capture's events as the rows of a change table.
//
// It streams, so its memory does not grow with the run. It shows what the
// capture stored, repeats and gaps included, and a value that the log did not
// carry is shown as unknown, never as empty or zero.
package changes

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/internal/view/wording"
	"github.com/cdclab/cdclab/internal/walcapture/changetable"
)

// Lists reports whether a capture ran and has a change table: it read the log, or a trigger's table.
func Lists(c result.Capture) bool {
	return c.Score != nil && (c.Settings.Method == change.MethodWAL || c.Settings.Method == change.MethodTrigger)
}

// listing is one pass over a capture's events.
type listing struct {
	ctx     context.Context
	run     *saved.Run
	capture int
	// id is 0 for every row, and table -1 for every table.
	id    int64
	table int
	err   error

	// byOperation counts the rows listed, and withoutOld those of them that lack their old values.
	byOperation [changetable.Reset + 1]int64
	withoutOld  int64
}

// Write prints the change table of a capture, or the part of it that a table's name, or an id above 0,
// asks for. It returns notes on how to read what it printed.
func Write(
	ctx context.Context, w io.Writer, format textview.Format, run *saved.Run, capture int, table string, id int64,
) (textview.Document, error) {
	if id != 0 {
		table = run.Row(id).Table
	}
	l := &listing{ctx: ctx, run: run, capture: capture, id: id, table: slices.Index(run.Result.TableNames(), table)}
	err := run.LoadKeys()
	switch {
	case err != nil:
		return nil, err
	case run.Result.Tables != nil:
		err = l.writeTables(w, format)
	case format == textview.JSON:
		err = l.writeJSON(w)
	case format == textview.CSV:
		err = textview.Table{Header: csvColumns}.Stream(w, format, l.cells(csvCells))
	default:
		err = textview.Table{Header: columns, Right: right}.Stream(w, format, l.cells(readableCells))
	}
	if l.err != nil {
		return nil, l.err
	}
	return l.notes(), err
}

// rows yields the change table, and leaves in l.err what cut it short.
func (l *listing) rows(yield func(changetable.Row) bool) {
	var delivered int64
	events := l.run.Events(l.capture)
	if l.id != 0 {
		events = l.run.EventsAbout(l.capture, l.id, &delivered)
	}
	for event, err := range events {
		if l.err = err; err == nil {
			l.err = l.ctx.Err()
		}
		if l.err != nil {
			return
		}
		if event.Kind != change.Reset {
			delivered++
		}
		everyRow := event.Kind == change.Truncate || event.Kind == change.Reset
		if l.id != 0 && !everyRow && event.Row.ID != l.id && event.Before.ID != l.id {
			continue
		}
		id := cmp.Or(event.Row.ID, event.Before.ID)
		if table, _ := change.SplitID(id); l.table >= 0 && table != l.table {
			continue
		}
		for _, row := range changetable.Rows(event) {
			row.ID = cmp.Or(row.ID, id) // even with no image, it is of some table
			if l.byOperation[row.Operation]++; !everyRow && row.Image != change.FullImage {
				l.withoutOld++
			}
			if !yield(row) {
				return
			}
		}
	}
	if want := l.run.Result.Captures[l.capture].Delivered; delivered != want {
		l.err = fmt.Errorf("%w: %s has %d of the capture's %d events", saved.ErrFolder, l.run.Dir, delivered, want)
	}
}

func (l *listing) notes() textview.Document {
	n := l.byOperation
	var rows int64
	for _, count := range n {
		rows += count
	}
	c := &l.run.Result.Captures[l.capture]
	if rows == 0 && l.id != 0 {
		text := fmt.Sprintf("%s stored no change to row %s.", c.Name, l.run.Row(l.id))
		return textview.Document{textview.Paragraph(text)}
	}

	updates, copied := n[changetable.After], n[changetable.Merge]+n[changetable.Reset]
	var terms wording.Phrases
	terms.AddCount(n[changetable.Insert], "insert")
	terms.AddCount(n[changetable.Delete], "delete")
	terms.AddCount(n[changetable.Truncate], "truncate")
	terms.AddIf(updates > 0, "2 x "+humanize.Plural(updates, "update"))
	terms.AddIf(copied > 0, humanize.Plural(copied, "row")+" from starting over")
	count := fmt.Sprintf("%s stored %s for %s", c.Name,
		humanize.Plural(rows, "row"), humanize.Plural(rows-updates-copied, "change"))
	if updates > 0 {
		count += ", because each update takes two, before and after"
	}
	if rows > 0 {
		count += ": " + strings.Join(terms, " + ")
	}
	notes := textview.Document{textview.Paragraph(count + ".")}
	if c.Duplicates+c.TotalLost() > 0 {
		lost, repeats := humanize.Plural(c.TotalLost(), "change"), humanize.Plural(c.Duplicates, "duplicate")
		notes = append(notes, textview.Paragraph(
			"It is not the whole history, once: in this run it lost "+lost+" and stored "+repeats+"."))
	}
	if l.withoutOld > 0 {
		notes = append(notes, textview.Paragraph("The old values are missing from "+
			humanize.Plural(l.withoutOld, "row")+". Under the default replica identity the log has no before image "+
			"of an update, and only the key of a deleted row. REPLICA IDENTITY FULL logs them."))
	}
	return notes
}
