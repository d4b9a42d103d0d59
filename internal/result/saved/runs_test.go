package saved

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/tally"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// draft returns a finished run of one insert, whose capture delivered events.
func draft(t *testing.T, out, name string, events ...change.Event) *Draft {
	t.Helper()
	d, err := NewDraft(out, name)
	must(t, err)
	t.Cleanup(d.Discard)
	spool, err := d.Spool(0)
	must(t, err)
	for _, event := range events {
		must(t, spool.Write(event), spool.Commit(), spool.Write(change.Event{Kind: change.Truncate}), spool.Rollback())
	}
	must(t, spool.Write(change.Event{Kind: change.Reset}), spool.Close())

	truth := tally.NewTruth(nil, []change.Operation{{Version: 1, ID: 1, Did: change.Insert, Committed: true}}, nil)
	captures := []result.Capture{{Name: "c", Score: &tally.Score{Delivered: int64(len(events))}, Cost: &change.Cost{}}}
	res := &result.Result{Format: result.Format, Scenario: name, Truth: truth.Totals(), Captures: captures}
	d.Complete(res, truth, Record{Evidence: make([]change.Evidence, 1)})
	return d
}

func TestOnlyCommittedEventsComeBackAndTextStaysText(t *testing.T) {
	var want, got []change.Event
	for _, text := range []string{"", "=1+1", "'quoted", "-2", "a,\"b\"\nc", " @x", "\xff"} {
		row := change.Row{ID: 1<<63 - 1, Version: 3, Payload: text, UpdatedAt: 1e15 + 1, Deleted: true}
		want = append(
			want,
			change.Event{
				Kind:   change.Update,
				Row:    row,
				Before: row,
				Image:  change.FullImage,
				At:     1,
				Lag:    2,
				LSN:    1<<63 + 5,
				Index:  4,
			},
		)
	}
	d := draft(t, t.TempDir(), "", want...)
	for event, err := range d.Events(0) {
		must(t, err)
		got = append(got, event)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if text, _ := os.ReadFile(filepath.Join(d.Dir, eventsFile(0))); strings.Contains(string(text), ",=") {
		t.Errorf("a cell is a formula:\n%s", text)
	}
}

func TestEventsAboutARowSkipOnlyThoseOfOthers(t *testing.T) {
	var all, want []change.Event
	for _, text := range []string{"", `"a"`, "a\nupdate,1\nb", strings.Repeat("update,", bufferSize)} {
		own, other := change.Row{ID: 7, Payload: text}, change.Row{ID: 77, Payload: text}
		about := []change.Event{
			{Kind: change.Insert, Row: own},
			{Kind: change.Update, Row: other, Before: own},
			{Kind: change.Truncate},
			{Kind: change.Reset},
		}
		want = append(want, about...)
		all = append(append(all, about...), change.Event{Kind: change.Update, Row: other})
	}
	var got []change.Event
	var skipped, others int64
	for event, err := range draft(t, t.TempDir(), "", all...).EventsAbout(0, 7, &skipped) {
		must(t, err)
		if event.Row.ID == 77 && event.Before.ID == 0 {
			others++
		} else {
			got = append(got, event)
		}
	}
	if !cmp.Equal(want, got) || skipped != 2 || others != 2 {
		t.Errorf("got %d of the row's %d events, and %d others; skipped %d", len(got), len(want), others, skipped)
	}
}

func TestStretchesHaveEachLineOnce(t *testing.T) {
	const header, lines = "n\n", "1\n22\n333333333\n4\n5"
	path := filepath.Join(t.TempDir(), "lines")
	must(t, os.WriteFile(path, []byte(header+lines), 0o666))
	file, err := os.Open(path)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	for count := int64(1); count < 30; count++ {
		var got []string
		for _, stretch := range stretches(file, []byte(header), count) {
			text, err := io.ReadAll(stretch)
			must(t, err)
			got = append(got, strings.Fields(string(text))[1:]...)
		}
		if strings.Join(got, "\n") != lines {
			t.Errorf("%d stretches have %q", count, got)
		}
	}
}

func TestRunAppearsWholeAndOverwritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	first, second := draft(t, "", "../first"), draft(t, "", "../first")
	must(t, first.Attach(resultFile, first.Result.WriteJSON))
	if _, err := Open(""); !errors.Is(err, ErrFolder) {
		t.Errorf("a draft was taken for a run: %v", err)
	}
	second.destination = first.destination // as if both began in the same second
	must(t, first.Save(), second.Save(), os.Chtimes(filepath.Join(first.Dir, resultFile), time.Time{}, time.Unix(1, 0)))
	if latest, err := Open(""); err != nil || latest.Dir != first.Dir+"-2" || filepath.Dir(latest.Dir) != Home {
		t.Errorf("the latest run is %+v, %v", latest, err)
	}

	must(t, os.Mkdir("empty", 0o777))
	for _, out := range []string{"new", "empty"} {
		late := draft(t, out, "")
		theirs := filepath.Join(out, operationsFile)
		must(t, os.MkdirAll(out, 0o777), os.WriteFile(theirs, []byte("theirs"), 0o666))
		err := late.Save()
		late.Discard()
		text, _ := os.ReadFile(theirs)
		if entries, _ := os.ReadDir(out); err == nil || string(text) != "theirs" || len(entries) != 1 {
			t.Errorf("%s: saved with error %v, leaving %q among %v", out, err, text, entries)
		}
	}
}

func TestDamagedRunIsRefusedWithTheCause(t *testing.T) {
	for want, damage := range map[string]struct{ file, old, new string }{
		"format 3":                   {resultFile, `"format": 2`, `"format": 3`},
		"lacks some":                 {resultFile, `"cost"`, `"price"`},
		"do not agree":               {operationsFile, "\n1,", "\n7,"},
		"line 2, column 1: did":      {operationsFile, "insert", "upset"},
		"header":                     {initialFile, "id,", "ID;"},
		"it has 1 events":            {resultFile, `"rows_delivered": 1`, `"rows_delivered": 2`},
		"wrong number of fields":     {eventsFile(0), "\ninsert,", "\ninsert"},
		"evidence.json: invalid cha": {evidenceFile, "{", "["},
	} {
		d := draft(t, t.TempDir(), "", change.Event{Kind: change.Insert})
		must(t, d.Save())
		path := filepath.Join(d.Dir, damage.file)
		text, err := os.ReadFile(path)
		must(t, err, os.WriteFile(path, []byte(strings.Replace(string(text), damage.old, damage.new, 1)), 0o666))

		run, err := Open(d.Dir)
		if err == nil {
			err = run.Load()
		}
		if err == nil {
			_, err = run.Judge(t.Context(), 0)
		}
		if !errors.Is(err, ErrFolder) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestKeptFatesCountOnlyWhileTheyAndTheResultAreAsSaved(t *testing.T) {
	for name, c := range map[string]struct {
		file, old, new string
		want           change.Fate
	}{
		"as saved":          {fatesFile(0), "", "", change.Tie},
		"an edited fate":    {fatesFile(0), "tie", "delete", change.Unexplained},
		"a fate too few":    {fatesFile(0), "AA==", "", change.Unexplained},
		"cut short":         {fatesFile(0), "}}\n", "", change.Unexplained},
		"with no checksum":  {fatesFile(0), "crc32", "sum", change.Unexplained},
		"of another result": {resultFile, "first", "second", change.Unexplained},
	} {
		d := draft(t, t.TempDir(), "first")
		// The events give no tie, so that fate shows that the file was believed.
		must(t, d.Keep(fatesFile(0), Fates{Names: []change.Fate{change.Tie}, Codes: []byte{0}}), d.Save())
		path := filepath.Join(d.Dir, c.file)
		text, err := os.ReadFile(path)
		must(t, err, os.WriteFile(path, []byte(strings.Replace(string(text), c.old, c.new, 1)), 0o666))
		run, err := Open(d.Dir)
		must(t, err)
		fates, err := run.Fates(t.Context(), 0)
		must(t, err)
		if got := fates[0].Fate(&d.Truth.Operations[0]); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
