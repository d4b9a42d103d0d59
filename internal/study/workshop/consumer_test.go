package workshop

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/study/scorecard"
)

// mistake is a solution with one edit, and what it earns in the one trial that is there to catch it.
type mistake struct {
	name, old, new string
	trial, want    string
}

const (
	keepUnchanged = "value for column, value in row.items() if value != UNCHANGED}"
	stopIfLost    = `fail("the slot is lost, and with it every change since the last confirmation")`
	storeUpdate   = "sink.update(message.table, storable(message.new), message.old)"
)

var mistakes = map[int][]mistake{
	12: {
		{"no copy", "sink.insert(table, row)", "pass", "snapshot-updates", "snapshot-updates"},
		{"the slot as proof", `not remembers("copied")`, "not slot_exists()", "kill-mid-snapshot", "kill-mid-snapshot"},
		{"no truncate", "sink.truncate(table)  #", "#", "snapshot-again", "snapshot-again"},
		{"a copy at each start", `not remembers("copied")`, "True", "snapshot-updates", "after-a-restart"},
	},
	13: {
		{"a fresh copy", stopIfLost, "first_copy()", "drop-slot-idle", "drop-slot-idle"},
		{"a stop at each restart", "elif not slot_exists()", "else", "kill-idle", "kill-idle"},
	},
	14: {
		{"no NULLs", "value != UNCHANGED", "value not in (UNCHANGED, None)", "unchanged-toast", "a-real-null"},
		{
			"delete and insert", storeUpdate,
			"sink.delete(message.table, message.old) if message.old else None; " +
				"sink.update(message.table, storable(message.new))",
			"key-change-toast", "key-change-toast",
		},
		{
			"the value as it is now", keepUnchanged, `current(row) if value == UNCHANGED else value
        for column, value in row.items()}
def current(row):
    for now in select(tables()[0]):
        if now["id"] == row["id"]:
            return now["payload"]`,
			"key-change-toast", "after-a-restart",
		},
	},
	15: {
		{"no confirmation", "confirm(message.end)", "pass", "truncate", "never confirms"},
		{"an empty confirmation", "confirm(message.end)", "confirm(1)", "truncate", "never confirms"},
	},
}

// starterFails has the trials that each starter fails. In exercise 15 each is for a bug of its own.
var starterFails = map[int]string{
	12: "snapshot-updates snapshot-again kill-mid-snapshot",
	13: "drop-slot-idle",
	14: "unchanged-toast key-change-toast",
	15: "rewritten-rows truncate kill-mid-snapshot kill-undelivered table-types",
}

func checkConsumer(t *testing.T, server *pg.Server, e Exercise, answer string) (*Outcome, error) {
	t.Helper()
	attempt, err := e.Attempt(e.File, []byte(answer))
	if err != nil {
		t.Fatal(err)
	}
	return attempt.Check(t.Context(), server, io.Discard)
}

// requireFailures wants exactly these trials to count against the answer, or else a note with these words.
// A fault waits only so long for a consumer to make its mistake, so on a busy machine a wrong one gets more tries.
func requireFailures(t *testing.T, server *pg.Server, e Exercise, answer, want string) *Outcome {
	t.Helper()
	for tries := 1; ; tries++ {
		outcome, err := checkConsumer(t, server, e, answer)
		if err != nil {
			t.Fatal(err)
		}
		var failed []string
		for _, trial := range outcome.Scorecard.Pipelines[0].Trials {
			if trial.Troubled() {
				failed = append(failed, trial.Name)
			}
			if trial.Troubled() && trial.Group == worstCaseGroup && outcome.WorstCase == "" {
				t.Errorf("nothing describes %s", trial.Name)
			}
		}
		got, noted := strings.Join(failed, " "), outcome.Note != "" && strings.Contains(outcome.Note, want)
		if (got == want || noted) && outcome.Passed() == (want == "") {
			return outcome
		} else if want == "" || tries == 4 {
			t.Fatalf("failed %q, want %q: %s %+v", got, want, outcome.Note, outcome.Scorecard)
		}
	}
}

func TestOnlyASoundConsumerPasses(t *testing.T) {
	for _, e := range Exercises()[len(partOne()):] {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			// Another test's open transaction would hold up a new slot.
			server, e := pgtest.Own(t, pg.Options{}), *e
			if len(must(scorecard.Select(e.Then))) > 0 { // the whole scorecard takes a minute
				e.Then = []string{"failover-idle"}
			}
			requireFailures(t, server, e, string(e.Starter()), starterFails[e.Number])
			solved := requireFailures(t, server, e, string(e.Solution()), "")
			if e.Then != nil && solved.Scorecard.Pipelines[0].Trial(e.Then[0]) == nil {
				t.Error("the solution did not go on to the later trials")
			}
			for _, m := range mistakes[e.Number] {
				t.Run(m.name, func(t *testing.T) {
					if !slices.Contains(e.Trials, m.trial) {
						t.Fatal("the exercise does not have", m.trial)
					}
					e := e
					e.Trials, e.Then = []string{m.trial}, nil
					requireFailures(t, server, e, strings.Replace(string(e.Solution()), m.old, m.new, 1), m.want)
				})
			}
		})
	}
}

func TestFaultsInAConsumerAreTheLearners(t *testing.T) {
	t.Parallel()
	server, e := pgtest.Own(t, pg.Options{}), *exercise(t, 12)
	e.Trials = []string{"basics"}
	for answer, want := range map[string]string{
		"pass":                              "the pipeline ended",
		"\nwhile True: pass":                "consumer.star: line 2: Starlark computation cancelled: too many steps",
		"def f():\n  confirm(1)\nf()":       "line 2: confirm: the stream has not begun",
		"for m in stream(): pass":           "does not exist",
		`sink.truncate("orders")`:           `"orders" is not one of tables()`,
		`sink.insert(tables()[0], {"a":1})`: `the column "a" is 1, and the sink takes only a string or None`,
		`select(tables()[0], "no'such")`:    "invalid snapshot identifier",
	} {
		_, err := checkConsumer(t, server, e, answer)
		requireFault(t, err, want)
	}
}

func TestPartTwoIsOptional(t *testing.T) {
	dir := t.TempDir()
	if _, _, err := Init(dir); err != nil {
		t.Fatal(err)
	}
	tutor := Tutor{must(Open(dir)), io.Discard, io.Discard}
	pass := func(exercises ...*Exercise) {
		for _, e := range exercises {
			must(tutor.replace(e, e.Solution()))
			if err := tutor.writeProgress(e.Name+passedFile, e.Solution()); err != nil {
				t.Fatal(err)
			}
		}
	}
	require := func(current int, nextStep string) {
		t.Helper()
		if e, step := tutor.Current(), tutor.nextStep(exercise(t, 11)); e.Number != current ||
			!strings.Contains(step, nextStep) {
			t.Errorf("at exercise %d, and told %q; want %d and %q", e.Number, step, current, nextStep)
		}
	}
	pass(partOne()[1:]...)
	require(1, "Next, read 01-")
	pass(exercise(t, 1))
	require(12, "Part two is optional")

	for _, e := range Exercises()[len(partOne()):] { // which leaves the folder of an earlier release
		if err := os.RemoveAll(filepath.Join(dir, e.Name)); err != nil {
			t.Fatal(err)
		}
	}
	require(11, "lab workshop init .")
	if written, _, err := Init(dir); written != 8 || err != nil {
		t.Errorf("wrote %d files: %v", written, err)
	}
	require(12, "Part two is optional")
}
