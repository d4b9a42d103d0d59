package tally

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/change"
)

// located has write n commit at position 100n.
func (h *history) located() *history {
	for i := range h.log {
		h.log[i].LSN = change.LSN(100 * (i + 1))
	}
	return h
}

type readings = []change.Reading

func TestReadingsNameTheCause(t *testing.T) {
	h := withRows(3).write(1, at(1)).write(2, at(2)).write(3, at(3)).located() // the one at 200 is lost
	held := change.Reading{Slot: 50, Sent: 250, Confirmed: 200, LastVersion: 1}
	acked := change.Reading{Slot: 50, Sent: 250, Confirmed: 201, LastVersion: 1}
	again := func(slot, from change.LSN) change.Reading {
		return change.Reading{Fault: 1, Slot: slot, From: from, Sent: 400, Marked: 350}
	}
	newSlot := change.Reading{Fault: 1, Slot: 250, NewSlot: true}
	for name, c := range map[string]struct {
		readings       readings
		want           change.Fate
		reading, fault int
	}{
		"confirmed past it":           {readings{acked, again(201, 0)}, change.AckedEarly, 1, 1},
		"confirmed just up to it":     {readings{held, again(200, 200)}, change.Dropped, 1, 0},
		"confirmed, with no fault":    {readings{acked, {Slot: 201}}, change.Dropped, 0, 0},
		"a crash moved the slot back": {readings{acked, again(50, 201)}, change.AckedEarly, 1, 1},
		"and it was sent again":       {readings{acked, again(50, 0)}, change.Dropped, 1, 0},
		"passed before the crash": {
			readings{acked, {Fault: 1, Slot: 250}, {Fault: 2, Slot: 50}}, change.AckedEarly, 1, 1,
		},
		"asked to start one byte on":   {readings{held, again(200, 201)}, change.ResumedPast, 1, 1},
		"saved past it, with no fault": {readings{held, {Slot: 200, From: 250}}, change.Dropped, 0, 0},
		"began past what it was sent":  {readings{{Sent: 150}, {Slot: 50, From: 250}}, change.ResumedPast, 1, 0},
		"a new slot":                   {readings{held, newSlot}, change.LogGone, 1, 1},
		"a new slot, once confirmed":   {readings{acked, newSlot}, change.AckedEarly, 1, 1},
		"a new slot that had it":       {readings{held, {Slot: 200, NewSlot: true, Marked: 350}}, change.Dropped, 1, 0},
		"the first slot began later":   {readings{{Slot: 201, NewSlot: true}}, change.SnapshotGap, 0, 0},
		"the first slot began in time": {readings{{Slot: 200, NewSlot: true, Marked: 350}}, change.Dropped, 0, 0},
		"a later one came out": {
			readings{{Slot: 50, Sent: 350, Confirmed: 350, LastVersion: 3}, again(350, 0)}, change.Dropped, 0, 0,
		},
		"a later one came, but not from the log": {
			readings{{Slot: 50, Sent: 150, LastVersion: 3}, newSlot}, change.LogGone, 1, 1,
		},
		"the last reading was sent it": {readings{held}, change.Dropped, 0, 0},
		"no reading was sent it":       {readings{{Slot: 50, Sent: 200, LastVersion: 1}}, change.Unexplained, -1, 0},
		"SQL took it, then a fault":    {readings{{Slot: 50}, {Fault: 1, Slot: 250}}, change.AckedEarly, 1, 1},
		"SQL took it, long after one":  {readings{{Fault: 1, Slot: 50}, {Fault: 1, Slot: 250}}, change.Dropped, 0, 0},
		"no readings":                  {nil, change.Unexplained, -1, 0},
	} {
		j := Judge(h.truth(), slices.Values(h.pick(1, 3)), &change.Evidence{Readings: c.readings})
		got, want := j.Cause(&h.log[1]), (*change.Reading)(nil)
		if c.reading >= 0 {
			want = &c.readings[c.reading]
		}
		if got.Fate != c.want || got.Reading != want || got.Fault != c.fault || j.Lost[c.want] != 1 {
			t.Errorf("%s: got %+v, want %s by reading %d and fault %d", name, got, c.want, c.reading, c.fault)
		}
		if c.fault != 0 && j.LostByFault[c.fault] != 1 || c.fault == 0 && j.LostByFault != nil {
			t.Errorf("%s: the losses by fault are %v", name, j.LostByFault)
		}
		row := j.WrongRows[0]
		if row.ID != 2 || row.Kind != change.Stale || row.Missed != &h.log[1] || row.Cause != got {
			t.Errorf("%s: the wrong row is %+v", name, row)
		}
	}
}

func TestOneTransactionIsInOrderOfVersion(t *testing.T) {
	h := withRows(3).write(1, at(1)).write(2, at(1)).write(3, at(1))
	for i := range h.log {
		h.log[i].LSN = 100
	}
	evidence := change.Evidence{
		Readings: readings{{Slot: 50, Sent: 150, Confirmed: 150, LastVersion: 2}, {Fault: 1, Slot: 150}},
	}
	want := lost{change.Dropped: 1, change.AckedEarly: 1}
	if diff := cmp.Diff(want, h.judge(h.pick(2), evidence).Lost); diff != "" {
		t.Error(diff)
	}
}

func TestADropNamesTheFaultInForce(t *testing.T) {
	truth := withRows(1).write(1, at(1)).write(1, at(2)).write(1, at(3)).located().truth()
	truth.Faults = []Span{{Number: 4, From: 2 * time.Second, To: 2 * time.Second}}
	j := Judge(truth, slices.Values([]change.Event{}), &change.Evidence{Readings: readings{{Slot: 50, Marked: 350}}})
	if diff := cmp.Diff(map[int]int64{4: 1}, j.LostByFault); diff != "" || j.Lost[change.Dropped] != 3 {
		t.Error(diff, j.Lost)
	}
}

func TestUnversionedEventsPassOverWhatAFaultTook(t *testing.T) {
	h := withRows(1).delete(1).write(1, at(2)).truncate().write(1, at(4)).delete(1).write(2, at(6)).truncate().located()
	evidence := change.Evidence{Readings: readings{{Slot: 50}, {Fault: 1, Slot: 450, NewSlot: true, Marked: 800}}}
	want := Score{Captured: 3, Lost: lost{change.LogGone: 4}, LostByFault: map[int]int64{1: 4}}
	if diff := cmp.Diff(want, h.judge(keysOnly(h.pick(5, 6, 7)), evidence)); diff != "" {
		t.Error(diff)
	}
}

func TestARefusalOwesNothingAfterItsFault(t *testing.T) {
	h := withRows(3).write(1, at(1)).delete(2).write(2, at(3)).delete(2).write(4, at(5))
	refusal := change.Evidence{Refusal: &change.Refusal{CaughtUp: seeing(2)}}
	madeUp := change.Event{Kind: change.Insert, Row: change.Row{ID: 4, Version: 99}}
	for name, c := range map[string]struct {
		events   []change.Event
		evidence change.Evidence
		want     Score
	}{
		"all that it owed": {h.pick(1, 2), refusal, Score{Captured: 2, NotOwed: 3}},
		"and more":         {h.pick(1, 2, 3), refusal, Score{Captured: 3, NotOwed: 2}},
		"less": {
			h.pick(2), refusal,
			Score{Captured: 1, NotOwed: 3, Lost: lost{change.Unexplained: 1}, Replica: Replica{Stale: 1}},
		},
		"a row made up": {
			append(h.pick(1, 2), madeUp), refusal,
			Score{Captured: 2, NotOwed: 3, Phantoms: 1, Replica: Replica{Stale: 1}},
		},
		"during its first copy": {
			nil, change.Evidence{Refusal: &change.Refusal{}, FirstCopy: &change.FirstCopy{}}, Score{NotOwed: 5},
		},
	} {
		if diff := cmp.Diff(c.want, h.judge(keysOnly(c.events), c.evidence)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestADestinationsWrongRowsHaveCauses(t *testing.T) {
	h := withRows(4).write(1, at(1)).delete(2).write(5, at(3)).write(5, at(4)).located()
	copied := withRows(4).copyOf()
	evidence := change.Evidence{
		FinalOnly: true, FirstCopy: &change.FirstCopy{Ready: seeing(0)},
		Readings: readings{{Slot: 50, Sent: 350, Confirmed: 350}, {Fault: 1, Slot: 350, Sent: 500, Marked: 450}},
	}
	evidence.Comparison = &change.Comparison{Differences: []change.Difference{
		{ID: 1, Kind: change.Stale},
		{ID: 2, Kind: change.Ghost},
		{ID: 3, Kind: change.Repeated},
		{ID: 4, Kind: change.Missing},
		{ID: 5, Kind: change.Missing},
	}}
	events := []change.Event{{Kind: change.Reset}, copied[0], copied[1], copied[2]}
	j := Judge(h.truth(), slices.Values(events), &evidence)
	type told struct {
		ID, Missed int64
		Kind       change.Flaw
		Fate       change.Fate
	}
	var got []told
	for _, row := range j.WrongRows {
		if got = append(got, told{row.ID, 0, row.Kind, row.Cause.Fate}); row.Missed != nil {
			got[len(got)-1].Missed = row.Missed.Version
		}
	}
	want := []told{
		{1, 1, change.Stale, change.AckedEarly},
		{2, 2, change.Ghost, change.AckedEarly},
		{3, 0, change.Repeated, change.NoFate},
		{4, 0, change.Missing, change.SnapshotGap},
		{5, 3, change.Missing, change.AckedEarly}, // the update found no row
	}
	diff := cmp.Diff(want, got) + cmp.Diff(Replica{Missing: 2, Stale: 1, Ghost: 1, Repeated: 1}, j.Replica) +
		cmp.Diff(lost{change.AckedEarly: 3, change.SnapshotGap: 1}, j.WrongByCause())
	if diff != "" {
		t.Error(diff)
	}
}

func TestPhantomsSayWhatTheyWere(t *testing.T) {
	h := withRows(1).write(1, at(1))
	h.log[0].Committed = false
	remove := func(id int64) change.Event {
		return change.Event{Kind: change.Delete, Before: change.Row{ID: id}, Image: change.KeyImage}
	}
	events := []change.Event{
		h.events[0],
		{Kind: change.Insert, Row: change.Row{ID: 1, Version: 9}},
		remove(7), remove(1),
		{Kind: change.Truncate},
	}
	var got []Origin
	truth := NewTruth(h.initial, h.log, h.initial)
	for _, p := range Judge(truth, slices.Values(events), &change.Evidence{}).FirstPhantoms {
		got = append(got, p.Was)
	}
	if diff := cmp.Diff([]Origin{RolledBack, NeverWritten, NeverWritten, NotDeleted, NotTruncated}, got); diff != "" {
		t.Error(diff)
	}
}

func TestASkipNamesAFaultUpToItsPoll(t *testing.T) {
	truth := withRows(1).write(1, at(1)).truth()
	polls := []change.Poll{{At: time.Minute, Snapshot: seeing(1)}}
	for struck, want := range map[time.Duration]int{0: 0, time.Minute: 1, time.Hour: 0} {
		truth.Faults = []Span{{Number: 1, From: struck, To: struck}}
		got := truth.Cause(&truth.Operations[0], &change.Evidence{Polls: polls, ReadsTable: true, UserSQL: true})
		if got.Fate != change.Skipped || got.Fault != want {
			t.Errorf("a fault at %s: got %+v", struck, got)
		}
	}
}
