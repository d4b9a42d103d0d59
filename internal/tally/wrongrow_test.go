package tally

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cdclab/cdclab/internal/change"
)

func TestTheFirstWrongRow(t *testing.T) {
	h := withRows(2).write(1, at(1)).write(1, at(2)).delete(2).write(3, at(4))
	state := func(version int) change.State { return h.log[version-1].State() }
	madeUp := change.Event{Kind: change.Upsert, Row: change.Row{ID: 8}}
	for name, c := range map[string]struct {
		events []change.Event
		want   *WrongRow
	}{
		"right":   {h.events, nil},
		"stale":   {h.pick(2, 1), &WrongRow{ID: 1, Copy: state(1), Table: state(2)}},
		"ghost":   {h.pick(1, 2), &WrongRow{ID: 2, Copy: h.initial[1], Table: gone}},
		"missing": {h.pick(1, 2, 3), &WrongRow{ID: 3, Copy: gone, Table: state(4)}},
		"invented": {append(h.pick(1, 2, 3, 4), madeUp), &WrongRow{
			ID: 8, Copy: madeUp.Row.State(), Table: gone, Invented: true,
		}},
	} {
		var got *WrongRow
		if rows := Judge(h.truth(), slices.Values(c.events), &change.Evidence{}).WrongRows; len(rows) > 0 {
			got = &rows[0]
		}
		if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(WrongRow{}, "Kind", "Missed", "Cause")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
