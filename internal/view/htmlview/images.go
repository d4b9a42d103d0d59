package htmlview

import (
	"fmt"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// images shows what each kind of capture delivered for the same early changes.
type images struct {
	Headline    string
	Changes     []imagedChange
	ChangeTable string
	// Changes are a sample of AllChanges, and so many Captures of AllCaptures.
	AllChanges            int64
	Captures, AllCaptures int
}

type imagedChange struct {
	*change.Operation
	Row        result.Row
	Deliveries []delivery
}

// delivery is a capture's event for a change, or the fate that it met instead.
type delivery struct {
	Capture       string
	Fate          change.Fate
	Before, After table.Values
}

// The start of a run is all that is searched, however long the run and however wide its rows.
const (
	earlyOperations = 500
	earlyEvents     = 20_000
	earlyBytes      = 16 << 20
	payloadShown    = 24
)

func imagesOf(run *saved.Run, captures []judgedCapture) (*images, error) {
	var kinds []judgedCapture // one of each method: the first with before images, if any has them
	for _, c := range captures {
		i := slices.IndexFunc(kinds, func(k judgedCapture) bool { return k.Settings.Method == c.Settings.Method })
		if i < 0 {
			kinds = append(kinds, c)
		} else if kinds[i].BeforeImages == 0 && c.BeforeImages > 0 {
			kinds[i] = c
		}
	}
	view := &images{
		ChangeTable: wording.ChangeTable(run.Result),
		AllChanges:  run.Result.Truth.Changes, Captures: len(kinds), AllCaptures: len(captures),
	}
	view.Headline = "No capture delivered the row as it was before"
	if i := slices.IndexFunc(kinds, func(c judgedCapture) bool { return c.BeforeImages > 0 }); i >= 0 {
		view.Headline = kinds[i].Name + " delivered the row as it was, and as it became"
	}
	for _, did := range []change.Kind{change.Update, change.Delete} {
		op := mostCaptured(run, kinds, did)
		if op == nil {
			continue
		}
		shown := imagedChange{Operation: op, Row: run.Row(op.ID)}
		for _, c := range kinds {
			d, err := deliveryOf(run, c, op)
			if err != nil {
				return nil, err
			}
			if d != nil {
				shown.Deliveries = append(shown.Deliveries, *d)
			}
		}
		if slices.ContainsFunc(shown.Deliveries, func(d delivery) bool { return d.Fate == change.Captured }) {
			view.Changes = append(view.Changes, shown)
		}
	}
	if len(view.Changes) == 0 {
		return nil, nil
	}
	return view, nil
}

// mostCaptured returns the earliest change of a kind that the most captures have, or nil.
func mostCaptured(run *saved.Run, captures []judgedCapture, did change.Kind) (best *change.Operation) {
	most := 0
	for i := range min(len(run.Truth.Operations), earlyOperations) {
		op, n := &run.Truth.Operations[i], 0
		for _, c := range captures {
			if op.Did == did && c.judgment.Fate(op) == change.Captured {
				n++
			}
		}
		if n > most {
			best, most = op, n
		}
	}
	return best
}

// deliveryOf returns nil if the change arrived, but not among the capture's early events.
func deliveryOf(run *saved.Run, c judgedCapture, op *change.Operation) (*delivery, error) {
	d := &delivery{Capture: c.Name, Fate: c.judgment.Fate(op)}
	if d.Fate != change.Captured {
		return d, nil
	}
	events, bytes := 0, 0
	for event, err := range run.Events(c.index) {
		if err != nil {
			return nil, err
		}
		if isEventOf(run, &event, op) {
			if event.Image != change.NoImage {
				d.Before = imageOf(run, event.Before, event.Image == change.FullImage, false)
			}
			if event.Kind != change.Delete {
				d.After = imageOf(run, event.Row, true, event.Partial)
			}
			return d, nil
		}
		events, bytes = events+1, bytes+len(event.Row.Payload)+len(event.Before.Payload)
		if events > earlyEvents || bytes > earlyBytes {
			break
		}
	}
	return nil, nil
}

func isEventOf(run *saved.Run, event *change.Event, op *change.Operation) bool {
	if event.Kind != change.Delete {
		return event.Row.ID == op.ID && event.Row.Version == op.Version
	}
	// Any key image of the row's deletes looks the same. A whole one names the state that was removed.
	return op.Did == change.Delete && event.Before.ID == op.ID &&
		(event.Image == change.KeyImage || run.Truth.Next(op.ID, event.Before.Version) == op)
}

// imageOf words a row as an event carried it.
func imageOf(run *saved.Run, row change.Row, whole, partial bool) (shown table.Values) {
	add := func(column, text string) {
		if len(text) > payloadShown {
			text = fmt.Sprintf("%.*s… (%s)", payloadShown, text, humanize.Bytes(int64(len(text))))
		}
		shown = append(shown, table.Value{Column: column, Text: text})
	}
	switch items := run.Result.Tables == nil; {
	case !whole && items:
		add("id", fmt.Sprint(row.ID))
		add("the rest", "not sent")
	case !whole:
		shown = table.Values{{Column: "key", Text: run.Row(row.ID).Key}, {Column: "the rest", Text: "not sent"}}
	case !items:
		for _, v := range table.Decode(row.Payload) {
			if v.Form == table.Null {
				v.Text = "NULL"
			}
			add(v.Column, v.Text)
		}
	default:
		stamp := "NULL"
		if row.UpdatedAt != change.Null {
			stamp = humanize.Clock(row.UpdatedAt.Sub(run.Zero), time.Millisecond)
		}
		if partial {
			row.Payload = "(unchanged)"
		}
		add("id", fmt.Sprint(row.ID))
		add("version", fmt.Sprint(row.Version))
		add("payload", row.Payload)
		if add("updated_at", stamp); row.Deleted {
			add("deleted", "true")
		}
	}
	return shown
}
