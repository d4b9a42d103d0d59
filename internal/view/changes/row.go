package changes

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"strconv"
	"unicode/utf8"

	"github.com/jackc/pglogrepl"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/internal/walcapture/changetable"
)

var operations = [...]string{
	changetable.Delete: "delete", changetable.Insert: "insert",
	changetable.Before: "before", changetable.After: "after",
	changetable.Merge: "copy", changetable.Truncate: "truncate", changetable.Reset: "reset",
}

// position is what a row has, whatever its table.
type position struct {
	LSN       string `json:"lsn"`
	Ordinal   int    `json:"ordinal"`
	Operation int    `json:"operation"`
	Meaning   string `json:"meaning"`
	Image     string `json:"image"`
}

// record is a row of items as programs get it. What the log did not carry is nil.
type record struct {
	position
	ID        *int64  `json:"id"`
	Version   *int64  `json:"version"`
	UpdatedAt *string `json:"updated_at"`
	Deleted   *bool   `json:"deleted"`
	Payload   *string `json:"payload"`
}

func positionOf(row *changetable.Row) position {
	r := position{Ordinal: row.Index, Operation: row.Operation, Meaning: operations[row.Operation]}
	r.Image = row.Image.String()
	if row.LSN != 0 { // a trigger has no LSN
		r.LSN = pglogrepl.LSN(row.LSN).String()
	}
	return r
}

func recordOf(row *changetable.Row) record {
	r := record{position: positionOf(row)}
	if row.Image != change.NoImage {
		r.ID = &row.ID
	}
	if row.Image == change.FullImage {
		r.Version, r.Deleted = &row.Version, &row.Deleted
		if row.UpdatedAt != change.Null {
			r.UpdatedAt = new(row.UpdatedAt.String())
		}
		if !row.Partial {
			r.Payload = &row.Payload
		}
	}
	return r
}

// writeJSON writes an array, with a line for each row.
func (l *listing) writeJSON(w io.Writer) error {
	return textview.StreamJSON(w, func(yield func(record) bool) {
		l.rows(func(row changetable.Row) bool { return yield(recordOf(&row)) })
	}, func() error { return l.err })
}

func (l *listing) cells(of func(record) []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		l.rows(func(row changetable.Row) bool { return yield(of(recordOf(&row))) })
	}
}

var csvColumns = []string{
	"lsn", "ordinal", "operation", "meaning", "image", "id", "version", "updated_at", "deleted", "payload",
}

func (p position) csvCells() []string {
	return []string{p.LSN, strconv.Itoa(p.Ordinal), strconv.Itoa(p.Operation), p.Meaning, p.Image}
}

func csvCells(r record) []string {
	return append(r.csvCells(),
		orEmpty(r.ID, integer), orEmpty(r.Version, integer), orEmpty(r.UpdatedAt, verbatim),
		orEmpty(r.Deleted, strconv.FormatBool), orEmpty(r.Payload, verbatim))
}

var (
	columns = []string{"commit LSN", "ordinal", "operation", "id", "version", "updated_at", "payload"}
	right   = []bool{false, true, false, true, true}
)

// payloadWidth is how much of a payload people are shown.
const payloadWidth = 32

const unknown = "?"

func readableCells(r record) []string {
	cells := []string{r.LSN, strconv.Itoa(r.Ordinal), strconv.Itoa(r.Operation) + " " + r.Meaning}
	switch {
	case r.Operation >= changetable.Truncate:
		return append(cells, "", "", "", "")
	case r.ID == nil:
		return append(cells, unknown, unknown, unknown, "(not logged)")
	case r.Version == nil:
		return append(cells, integer(*r.ID), unknown, unknown, "(not logged: only the key)")
	}
	payload := "(not logged: unchanged)"
	if r.Payload != nil {
		payload = shorten(*r.Payload)
	}
	if *r.Deleted {
		payload += " (marked deleted)"
	}
	return append(cells, integer(*r.ID), integer(*r.Version), cmp.Or(orEmpty(r.UpdatedAt, verbatim), "NULL"), payload)
}

func shorten(text string) string {
	if utf8.RuneCountInString(text) <= payloadWidth {
		return text
	}
	return fmt.Sprintf("%.*s…", payloadWidth, text)
}

func orEmpty[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func integer(n int64) string { return strconv.FormatInt(n, 10) }

func verbatim(text string) string { return text }
