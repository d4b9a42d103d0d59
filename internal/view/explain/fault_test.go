package explain_test

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/pipeline/consumertest"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/explain"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func audit(t *testing.T, p pipeline.Pipeline, source string) *saved.Run {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(source), scenario.Overrides{Pipeline: &p})
	if err != nil {
		t.Fatal(err)
	}
	return perform(t, s, experiment.Options{})
}

var (
	lsnPattern    = regexp.MustCompile(`\b[0-9A-F]+/[0-9A-F]{2,}\b`)
	columnPattern = regexp.MustCompile(`(\S)  +`)
)

// told returns a story for a golden file. Positions differ from run to run, so each is
// given only as at or before the commit's, or as past it.
func told(t *testing.T, run *saved.Run, q explain.Question) string {
	t.Helper()
	var out strings.Builder
	story := must(explain.Answer(t.Context(), run, q))
	if err := story.Write(&out, textview.Terminal); err != nil || story == nil {
		t.Fatalf("no story (%v) of %+v", err, run.Result.Captures[0].Score)
	}
	_, atCommit, _ := strings.Cut(out.String(), "; LSN ")
	commit, _ := pglogrepl.ParseLSN(lsnPattern.FindString(atCommit))
	text := lsnPattern.ReplaceAllStringFunc(out.String(), func(lsn string) string {
		if must(pglogrepl.ParseLSN(lsn)) > commit {
			return "(>C)"
		}
		return "(<=C)"
	})
	return columnPattern.ReplaceAllString(text, "$1  ") + "\n\n"
}

// expose returns a run in which a bug of the test consumer did harm. It allows for a second try, as
// one byte too many is harmless if the server has just written a record of its own to the log.
func expose(t *testing.T, name string) *saved.Run {
	t.Helper()
	bug, _ := consumertest.Find(name)
	for range 2 {
		if run := audit(t, must(consumertest.Pipeline(name)), bug.Scenario); !run.Result.Holds() {
			return run
		}
	}
	t.Fatalf("%s did no harm", name)
	return nil
}

func TestEachBugHasItsStory(t *testing.T) {
	for _, name := range []string{
		"confirm-on-receipt", "confirm-past-end", "get-changes", "checkpoint-first", "resume-from-now",
		"resume-past-end", "new-slot", "temporary-slot", "copy-before-slot", "slot-means-copied", "drop-when-full",
		"skip-half-read", "ignore-truncate",
	} {
		t.Run(name, func(t *testing.T) {
			var q explain.Question
			if name == "slot-means-copied" { // how many rows it had printed when it was killed is up to the machine
				q.ID = 100
			}
			golden(t, "bugs/"+name+".txt", told(t, expose(t, name), q))
		})
	}
}

func TestAChangeThatIsNoLossSaysWhy(t *testing.T) {
	refused := audit(t, must(consumertest.Pipeline("sound")), `
rows: 3
steps: [{at: 10s, op: update, id: 1}, {at: 30s, op: update, id: 1}]
faults: [{at: 20s, fault: drop_slot}]`)
	copied := audit(t, must(consumertest.Pipeline("snapshot")), `
rows: 100
snapshot_until: 40s
steps: [{at: 10s, op: update, id: 1}, {at: 10s, op: update, id: 1}, {at: 50s, op: update, id: 1}]
faults: [{at: 5s, fault: kill, when: mid_snapshot}]`)
	golden(t, "excuses.txt", told(t, refused, explain.Question{})+
		told(t, copied, explain.Question{Fate: change.InSnapshot}))
}

// inventing is a pipeline that polls the whole table, and also delivers these events.
func inventing(phantoms ...change.Event) pipeline.Pipeline {
	poll := func(ctx context.Context, source pipeline.Source, emit func(change.Event) error) error {
		conn, err := pgx.ConnectConfig(ctx, source.Conn)
		if err != nil {
			return err
		}
		var row change.Row
		rows, _ := conn.Query(ctx, `SELECT id, version, payload, updated_at FROM items`)
		_, err = pgx.ForEachRow(rows, []any{&row.ID, &row.Version, &row.Payload, &row.UpdatedAt}, func() (err error) {
			for i := 0; row.Version == 2 && i < len(phantoms) && err == nil; i++ {
				err = emit(phantoms[i])
			}
			return cmp.Or(err, emit(change.Event{Kind: change.Upsert, Row: row}))
		})
		return errors.Join(err, conn.Close(ctx))
	}
	return pipeline.Pipeline{Name: "mine", Func: poll, Every: time.Minute}
}

func TestAPhantomHasAStory(t *testing.T) {
	const script = `
rows: 2
duration: 1m
steps:
  - {at: 10s, txn: a, op: update, id: 1}
  - {at: 20s, txn: a, op: rollback}
  - {at: 30s, op: update, id: 2}`
	var text strings.Builder
	for _, phantom := range []change.Event{
		{Kind: change.Upsert, Row: change.Row{ID: 1, Version: 1}},
		{Kind: change.Upsert, Row: change.Row{ID: 77, Version: 99}},
		{Kind: change.Delete, Before: change.Row{ID: 1}, Image: change.KeyImage},
		{Kind: change.Truncate},
	} {
		run := audit(t, inventing(phantom), script)
		story := told(t, run, explain.Question{})
		if e := run.Result.Example; e == nil || e.Fate != change.NoFate || !strings.Contains(e.Story, "It delivered") {
			t.Errorf("the example of %+v is %+v", phantom, e)
		}
		text.WriteString(story)
	}
	golden(t, "phantoms.txt", text.String())
}

func TestAPollersLossNamesTheFaultThatCostItAPoll(t *testing.T) {
	run := perform(t, parse(t, `
rows: 2
steps:
  - {at: 57s, op: update, id: 1}
  - {at: 65s, op: update, id: 2}
  - {at: 70s, op: update, id: 2}
  - {at: 70s, op: update, id: 1}
faults: [{at: 55s, fault: kill, for: 30s}]
captures: [{name: poll, method: poll}]`), experiment.Options{})
	golden(t, "poller-fault.txt", told(t, run, explain.Question{ID: 1})+told(t, run, explain.Question{ID: 2}))
}

func TestADestinationsWrongRowsHaveCauses(t *testing.T) {
	load := func(ctx context.Context, source pipeline.Source, _ func(change.Event) error) error {
		conn, err := pgx.ConnectConfig(ctx, source.Conn)
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, `
			CREATE TABLE IF NOT EXISTS copy AS TABLE items;
			CREATE TEMPORARY TABLE batch AS SELECT * FROM items WHERE updated_at > (SELECT max(updated_at) FROM copy);
			DELETE FROM copy WHERE id IN (SELECT id FROM batch) AND id <> 4;
			INSERT INTO copy TABLE batch`)
		return errors.Join(err, conn.Close(ctx))
	}
	p := pipeline.Pipeline{Name: "mine", Func: load, Every: time.Minute}
	p.Destination.Tables = []string{"copy"}
	run := audit(t, p, `
rows: 5
steps:
  - {at: 10s, op: delete, id: 1}
  - {at: 30s, txn: a, op: update, id: 3}
  - {at: 40s, op: update, id: 4}
  - {at: 70s, txn: a, op: commit}
  - {at: 80s, op: rekey, id: 5, to: 6}`)
	golden(t, "destination.txt", listed(t, run, explain.Question{}, textview.CSV)+told(t, run, explain.Question{})+
		told(t, run, explain.Question{Fate: change.BehindCursor})+told(t, run, explain.Question{ID: 4})+
		told(t, run, explain.Question{ID: 5}))
}

func listed(t *testing.T, run *saved.Run, q explain.Question, formats ...textview.Format) string {
	t.Helper()
	var out strings.Builder
	for _, format := range formats {
		must(explain.WriteWrongRows(t.Context(), &out, format, run, q))
		out.WriteString("\n")
	}
	return out.String()
}

func TestWrongRowsAreListedInEveryFormat(t *testing.T) {
	run := perform(t, parse(t, `
rows: 4
steps:
  - {at: 10s, op: delete, id: 1}
  - {at: 20s, op: rekey, id: 2, to: 20}
  - {at: 30s, txn: a, op: update, id: 3}
  - {at: 30s, txn: a, op: insert, id: 5}
  - {at: 40s, op: update, id: 4}
  - {at: 70s, txn: a, op: commit}
captures: [{name: "=1+1|*a*", method: poll}, {method: wal}]`), experiment.Options{})
	golden(t, "wrong-rows.txt", listed(t, run, explain.Question{}, textview.Formats...)+
		listed(t, run, explain.Question{Fate: change.Deleted}, textview.CSV)+
		listed(t, run, explain.Question{Captures: []int{1}}, textview.JSON))
}

func TestAConfirmationFarBeyondWhatWasSentIsNotTakenForOneInHand(t *testing.T) {
	run := expose(t, "confirm-past-end")
	run.Evidence[0].Readings[0].Confirmed += 99 // as if it had added a message's length
	story := explain.Loss(run, 0, lostBy(t, run, 0)[0]).Story
	if !strings.Contains(story, "had not been sent that commit") || !strings.Contains(story, "100 bytes beyond") {
		t.Error(story)
	}
}
