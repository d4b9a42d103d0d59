package textview

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// WriteComparison draws what lab compare found. CSV has the wrong rows alone.
func WriteComparison(w io.Writer, format Format, c wording.Comparison) error {
	switch format {
	case JSON:
		return comparisonJSON(w, c)
	case CSV:
		return comparisonCSV(w, c)
	}
	listings, err := c.Listings()
	if err != nil {
		return err
	}
	document := Document{Lead(c.Headline()), Paragraph(strings.Join(c.Notes(), " "))}
	for _, l := range listings {
		if l.Title != "" {
			document = append(document, Heading(l.Title))
		}
		right := append([]bool{false}, slices.Repeat([]bool{true}, l.Figures)...)
		document = append(document, Table{Header: l.Header, Rows: l.Rows, Right: right}, Paragraph(l.Note))
	}
	return document.Write(w, format)
}

func comparisonCSV(w io.Writer, c wording.Comparison) error {
	var unread error
	header := slices.Concat(c.Key, []string{"kind", "cause", "columns"})
	err := Table{Header: header}.Stream(w, CSV, func(yield func([]string) bool) {
		unread = c.Each(c.Limit, func(row compare.WrongRow) bool {
			columns := strings.Join(columnsOf(row.Source), ",")
			return yield(append(wording.Texts(row.Key), string(row.Kind), row.Cause, columns))
		})
	})
	return cmp.Or(err, unread)
}

// wrongRowJSON has each value as text, or null.
type wrongRowJSON struct {
	Key     map[string]*string `json:"key"`
	Kind    change.Flaw        `json:"kind"`
	Cause   string             `json:"cause"`
	Columns []string           `json:"columns,omitempty"`
	Source  map[string]*string `json:"source,omitempty"`
	Copy    map[string]*string `json:"copy,omitempty"`
}

// comparisonJSON streams the wrong rows, as the last member of the result.
func comparisonJSON(w io.Writer, c wording.Comparison) error {
	var head bytes.Buffer
	if err := WriteJSON(&head, c.Result); err != nil {
		return err
	}
	if _, err := io.WriteString(w, strings.TrimSuffix(head.String(), "\n}\n")+",\n  \"wrong_rows\": "); err != nil {
		return err
	}
	var unread error
	err := StreamJSON(w, func(yield func(wrongRowJSON) bool) {
		unread = c.Each(c.Limit, func(r compare.WrongRow) bool {
			return yield(wrongRowJSON{
				byName(r.Key), r.Kind, r.Cause, columnsOf(r.Source), byName(r.Source), byName(r.Copy),
			})
		})
	}, func() error { return unread })
	if err == nil {
		_, err = io.WriteString(w, "}\n")
	}
	return err
}

func columnsOf(values table.Values) (names []string) {
	for _, v := range values {
		names = append(names, v.Column)
	}
	return names
}

func byName(values table.Values) map[string]*string {
	named := map[string]*string{}
	for _, v := range values {
		if named[v.Column] = nil; v.Form != table.Null {
			named[v.Column] = &v.Text
		}
	}
	return named
}
