package table

import (
	"slices"

	"github.com/cdclab/cdclab/internal/change"
)

// AddMismatch notes in found that m's column has got, or with nil nothing, in place of want.
func AddMismatch(found *change.Lookup, m change.Mismatch, got *Value, want Value) {
	all := found.Mismatches
	if len(all) >= change.MaxMismatches && slices.ContainsFunc(all, func(earlier change.Mismatch) bool {
		return earlier.Column == m.Column && earlier.Table == m.Table
	}) {
		return
	}
	m.Got, m.Want = "nothing", want.Excerpt(Value{})
	if got != nil {
		m.Got, m.Want = got.Excerpt(want), want.Excerpt(*got)
	}
	found.Mismatches = append(all, m)
}

// Excerpt quotes a value, or of a long one the part at which it departs from other.
func (v Value) Excerpt(other Value) string {
	const width, lead = 80, 20
	if v.Form == Null {
		return "NULL"
	}
	text, theirs, common := []rune(v.Text), []rune(other.Text), 0
	if len(text) <= width {
		return "'" + string(text) + "'"
	}
	for common < min(len(text), len(theirs)) && text[common] == theirs[common] {
		common++
	}
	from := max(0, common-lead)
	to := min(from+width, len(text))
	shown := string(text[from:to])
	if from > 0 {
		shown = "…" + shown
	}
	if to < len(text) {
		shown += "…"
	}
	return "'" + shown + "'"
}
