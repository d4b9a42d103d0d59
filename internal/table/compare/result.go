package compare

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

// Result is what a [Check] found.
type Result struct {
	Source string `json:"source"`
	Copy   string `json:"copy"`
	// Key names the columns that pair rows, Columns all that were compared, and Stamp the one that dates a row.
	Key     []string `json:"key"`
	Columns []string `json:"columns"`
	Stamp   string   `json:"stamp_column,omitempty"`
	Where   string   `json:"where,omitempty"`
	Verdict Verdict  `json:"verdict"`

	// Rows counts the source's, at the first look.
	Rows     int64 `json:"rows"`
	Missing  int64 `json:"missing"`
	Stale    int64 `json:"stale"`
	Ghost    int64 `json:"ghost"`
	Repeated int64 `json:"repeated"`
	// Late rows differed and are not wrong. The Unconfirmed among them were not seen to arrive.
	Late        int64 `json:"late"`
	Unconfirmed int64 `json:"unconfirmed"`

	// Waited is from the first look to the last. Behind is set if the copy had not caught up with the first by then.
	Waited change.Seconds `json:"waited_seconds"`
	Behind change.Seconds `json:"behind_seconds,omitempty"`

	Causes    []Group                 `json:"causes"`
	Sums      []Sum                   `json:"sums,omitempty"`
	Unchecked map[string]change.Doubt `json:"unchecked,omitempty"`

	watch *watch
	// wrong has the keys of the wrong rows, in their order.
	wrong []string
}

// Verdict is Unknown if the copy is so far behind that late rows cannot be told from wrong ones.
type Verdict string

// The verdicts.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Unknown Verdict = "unknown"
)

// Wrong counts the wrong rows.
func (r *Result) Wrong() int64 { return r.Missing + r.Stale + r.Ghost + r.Repeated }

// Group is the wrong rows that have one likely cause.
type Group struct {
	Cause
	Rows int64 `json:"rows"`
}

// Sum adds up a column. Wrong is what the wrong rows add to the copy's total; late ones account for the rest.
type Sum struct {
	Column string `json:"column"`
	Source string `json:"source"`
	Copy   string `json:"copy"`
	Wrong  string `json:"wrong_by"`

	// differing is the excess of all rows that differed at the first look, and wrong that of the wrong ones.
	differing, wrong big.Rat
}

// WrongRow is a wrong row. Source and Copy have the values that differ in a stale one.
type WrongRow struct {
	Kind              change.Flaw
	Cause             string
	Key, Source, Copy table.Values
}

// Each yields the first wrong rows in the order of their keys, or with a limit of 0 all, until yield says no.
func (r *Result) Each(limit int, yield func(WrongRow) bool) error {
	w := r.watch
	for _, key := range r.wrong[:min(cmp.Or(limit, len(r.wrong)), len(r.wrong))] {
		d, err := w.latest(w.suspects[key])
		if err != nil {
			return err
		}
		row := WrongRow{Kind: d.Kind, Cause: w.cause(w.suspects[key], d).Name}
		for _, place := range w.shape.Key {
			row.Key = append(row.Key, d.row()[place])
		}
		for _, place := range d.Columns {
			row.Source, row.Copy = append(row.Source, d.Source[place]), append(row.Copy, d.Copy[place])
		}
		if !yield(row) {
			break
		}
	}
	return nil
}

func (c *Check) newResult() *Result {
	shape := c.comparison.Shape
	r := &Result{
		Source: cmp.Or(c.source.table.SQL, "the source query"), Copy: "the command's output",
		Key: namesOf(shape.KeyColumns()), Where: c.Where, Causes: []Group{}, watch: &c.watch,
	}
	if c.copy != nil {
		r.Copy = c.copy.table.SQL
	}
	for i, column := range shape.Columns {
		if i == shape.Stamp {
			r.Stamp = column.Name
		}
		if !slices.Contains(c.comparison.Carried, i) {
			r.Columns = append(r.Columns, column.Name)
		}
	}
	for _, place := range c.comparison.Sums {
		r.Sums = append(r.Sums, Sum{Column: shape.Columns[place].Name})
	}
	return r
}

// judge counts the suspects that are left.
func (w *watch) judge(r *Result) error {
	counts := map[change.Flaw]*int64{
		change.Missing: &r.Missing, change.Stale: &r.Stale, change.Ghost: &r.Ghost, change.Repeated: &r.Repeated,
	}
	byCause := map[Cause]int64{}
	for key, s := range w.suspects {
		if w.mayBeLate(s) {
			r.Unconfirmed++
			continue
		}
		d, err := w.latest(s)
		if err != nil {
			return err
		}
		r.wrong = append(r.wrong, key)
		*counts[d.Kind]++
		byCause[w.cause(s, d)]++
		for i := range d.Excess {
			r.Sums[i].wrong.Add(&r.Sums[i].wrong, &d.Excess[i])
		}
	}
	slices.SortFunc(r.wrong, w.keyOrder())
	for _, cause := range slices.SortedFunc(maps.Keys(byCause), func(a, b Cause) int {
		return cmp.Or(cmp.Compare(byCause[b], byCause[a]), strings.Compare(a.Name, b.Name))
	}) {
		r.Causes = append(r.Causes, Group{cause, byCause[cause]})
	}
	for i := range r.Sums {
		r.Sums[i].spell()
	}
	if r.Late, r.Verdict = w.arrived+r.Unconfirmed, Pass; r.Wrong() > 0 {
		r.Verdict = Fail
	}
	if w.looks > 0 {
		r.Waited = change.Seconds(time.Since(w.start))
	}
	if len(w.suspects) > 0 && w.behind() {
		if w.last.copy != change.Null {
			r.Behind = change.Seconds(time.Duration(w.last.source-w.last.copy) * time.Microsecond)
		}
		if w.undecided() {
			r.Verdict = Unknown
		}
	}
	return nil
}

// keyOrder puts a shorter number first. It is for the reader: nothing depends on it.
func (w *watch) keyOrder() func(a, b string) int {
	var isNumber []bool
	for _, column := range w.shape.KeyColumns() {
		isNumber = append(isNumber, family(column.Type) == "number")
	}
	return func(a, b string) (order int) {
		for i := 0; i < len(isNumber) && order == 0; i++ {
			var x, y string
			x, a, _ = strings.Cut(a, "\t")
			y, b, _ = strings.Cut(b, "\t")
			if order = strings.Compare(x, y); isNumber[i] {
				order = cmp.Or(len(x)-len(y), order)
			}
		}
		return order
	}
}

// spell gives each figure at least the source's decimals.
func (s *Sum) spell() {
	_, decimals, _ := strings.Cut(s.Source, ".")
	text := func(n *big.Rat) string {
		exact, _ := n.FloatPrec()
		return n.FloatString(max(exact, len(decimals)))
	}
	source, _ := new(big.Rat).SetString(s.Source)
	s.Copy, s.Wrong = text(source.Add(source, &s.differing)), text(&s.wrong)
}
