package workshop

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/pollcapture"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func exercise(t *testing.T, number int) *Exercise {
	t.Helper()
	e, err := Find(strconv.Itoa(number))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func partOne() []*Exercise {
	return slices.DeleteFunc(slices.Clone(Exercises()), (*Exercise).inPartTwo)
}

func check(t *testing.T, number int, answer string) (*Outcome, error) {
	t.Helper()
	e := exercise(t, number)
	attempt, err := e.Attempt(e.File, []byte(answer))
	if err != nil {
		return nil, err
	}
	return attempt.Check(t.Context(), pgtest.Disposable(t), io.Discard)
}

// verdict is what an answer should earn: exactly these rules missed, and a story with these words.
type verdict struct{ missed, story string }

func (want verdict) require(t *testing.T, number int, answer string) {
	t.Helper()
	outcome, err := check(t, number, answer)
	if err != nil {
		t.Fatal(err)
	}
	var missed []string
	for _, rule := range outcome.Rules {
		if !rule.Holds && rule.WorstCase != "" {
			missed = append(missed, string(rule.Measure)+" ("+rule.WorstCase+")")
		} else if !rule.Holds {
			missed = append(missed, string(rule.Measure))
		}
	}
	if !outcome.Passed() && exercise(t, number).Kind != Count && outcome.Story == "" &&
		len(outcome.missedCosts()) == 0 {
		t.Errorf("nothing explains the miss: %+v", outcome)
	}
	if got := strings.Join(missed, ", "); got != want.missed || outcome.Passed() != (want.missed == "") {
		t.Errorf("missed %q, want %q: %+v", got, want.missed, outcome)
	}
	if !strings.Contains(outcome.Story, want.story) || want.story == "" && outcome.Story != "" {
		t.Errorf("story %q, want %q", outcome.Story, want.story)
	}
}

const newRows = "SELECT * FROM items WHERE updated_at > $1"

// trials has, for each exercise, what its starter earns and what some plausible wrong answers do.
var trials = map[int]struct {
	starter verdict
	wrong   map[string]verdict
}{
	1: {verdict{"captured, overwritten, delete, ghost", "row 1"}, map[string]verdict{
		"{captured: 4, overwritten: 4, delete: 2, ghost: 2}": {"ghost", "delete of row"},
	}},
	2: {verdict{"lost", "replaced it"}, map[string]verdict{
		"every: 2m": {missed: "queries"},
	}},
	3: {verdict{"ghost", "delete of row"}, map[string]verdict{
		"{method: diff, every: 5m}": {missed: "rows_scanned"},
		"{method: diff, every: 8h}": {missed: "lag_worst"},
	}},
	4: {verdict{"lost", "page"}, map[string]verdict{
		"cursor: inclusive": {"lost, duplicates", "page"},
	}},
	5: {verdict{"lost", "moved the cursor"}, map[string]verdict{
		newRows + " - interval '1 minute'": {"lost", "moved the cursor"},
		"SELECT * FROM items":              {missed: "rows_scanned"},
		newRows + " AND false":             {"lost, lag_worst", "insert of row"},
	}},
	6: {
		verdict{missed: "duplicates, rows_scanned"},
		map[string]verdict{
			newRows + " AND updated_at < now() - interval '1 minute'": {"lost", "moved the cursor"},
			newRows + " AND updated_at < now() - interval '1 hour'":   {missed: "lag_worst"},
			// A window that ignores the cursor returns the rows that the ledger began with.
			"SELECT * FROM items WHERE updated_at > now() - interval '5m' AND updated_at <= now() - interval '4m'": {
				missed: "duplicates",
			},
		},
	},
	7: {verdict{"lost, stale", "left the stamp"}, map[string]verdict{
		"{cursor: timestamp, lookback: 1h}": {missed: "rows_delivered"},
	}},
	8: {verdict{missed: "changes"}, map[string]verdict{
		"SELECT count(*) / 2 FROM changes":        {missed: "changes"},
		"SELECT count(DISTINCT lsn) FROM changes": {missed: "changes"},
	}},
	9: {verdict{"lost", "crashed"}, map[string]verdict{
		"{confirm: after_store, every: 10m}": {missed: "duplicates"},
		"{confirm: before_store, every: 2m}": {"lost", "crashed"},
	}},
	10: {verdict{"lost", "keeps rows for 3d"}, map[string]verdict{
		"retention: 3d15h": {"lost", "keeps rows for 3d15h"},
		"retention: 30d":   {missed: "rows_kept"},
	}},
	11: {verdict{"missing, stale, ghost, lost", "stamp"}, map[string]verdict{
		"{method: poll, every: 5m, cursor: keyset, lookback: 4m}": {missed: "duplicates, queries, rows_scanned"},
		"{method: diff, every: 10m}":                              {missed: "rows_scanned"},
		"{method: poll, every: 5m, cursor: keyset, delay: 2m}":    {"missing, stale, ghost", "moved the cursor"},
		"{method: poll, every: 6m, cursor: keyset}":               {"missing, stale, ghost, lost", "moved the cursor"},
	}},
}

// A class may share a server, where any open transaction holds back the xmin cursor.
func TestAClassmatesTransactionFailsNoRightAnswer(t *testing.T) {
	server, e := pgtest.Own(t, pg.Options{}), exercise(t, 7)
	if _, err := pgtest.ScratchOn(t, server, pg.ScratchOptions{}).Conn.Exec(t.Context(),
		`BEGIN; SELECT pg_current_xact_id()`); err != nil {
		t.Fatal(err)
	}
	attempt, err := e.Attempt(e.File, e.Solution())
	if err != nil {
		t.Fatal(err)
	}
	if outcome, err := attempt.Check(t.Context(), server, io.Discard); err != nil || !outcome.Passed() {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

func TestOnlyARightAnswerPasses(t *testing.T) {
	for _, e := range partOne() {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			trial := trials[e.Number]
			if len(trial.wrong) == 0 {
				t.Fatal("no wrong answer is tried")
			}
			t.Run("starter", func(t *testing.T) { trial.starter.require(t, e.Number, string(e.Starter())) })
			t.Run("solution", func(t *testing.T) { verdict{}.require(t, e.Number, string(e.Solution())) })
			for answer, want := range trial.wrong {
				t.Run(answer, func(t *testing.T) { want.require(t, e.Number, answer) })
			}
		})
	}
}

func TestCopyingTheMeasuredCountDoesNotPass(t *testing.T) {
	t.Parallel()
	outcome, err := check(t, 8, "SELECT 42")
	if err != nil {
		t.Fatal(err)
	}
	verdict{missed: "changes (odd day)"}.require(t, 8, "SELECT "+outcome.Rules[0].Wanted)
}

func TestACountThatIsNotOneNumberShowsItsRows(t *testing.T) {
	t.Parallel()
	outcome, err := check(t, 8, "SELECT seq, operation FROM changes ORDER BY seq;")
	if err != nil {
		t.Fatal(err)
	}
	if outcome.Passed() || len(outcome.Rows.Rows) != shownRows ||
		!slices.Equal(outcome.Rows.Rows[1], []string{"2", "4"}) {
		t.Errorf("got %+v, with rows %+v", outcome, outcome.Rows)
	}
}

func TestTheLastSourceReallyRefusesTheLog(t *testing.T) {
	t.Parallel()
	outcome, err := check(t, 11, "{method: wal, every: 1m}")
	if err != nil {
		t.Fatal(err)
	}
	if outcome.Passed() || !strings.Contains(outcome.Note, "REPLICATION") {
		t.Errorf("got %+v", outcome)
	}
}

func TestFaultsInSQLAreTheLearners(t *testing.T) {
	for _, test := range []struct {
		number    int
		sql, want string
	}{
		{
			5, "\r\n\r\n-- é\r\nSELECT * FORM items",
			"query.sql: syntax error at or near \"FORM\"\nLINE 4: SELECT * FORM items\n                 ^",
		},
		{5, "DELETE FROM items RETURNING *", "read-only"},
		{5, "SELECT a.* FROM items a, generate_series(1, 2000)", "far past the budget"},
		{8, "\nSELECT count(*) FROM chnges", "count.sql: relation \"chnges\" does not exist\nLINE 2:"},
		{8, "DROP TABLE changes", "read-only"},
		{8, "COMMIT; DROP TABLE changes", "multiple commands"},
		{8, "SELECT pg_sleep(60)", "statement timeout"},
	} {
		t.Run(test.sql, func(t *testing.T) {
			t.Parallel()
			_, err := check(t, test.number, test.sql)
			requireFault(t, err, test.want)
		})
	}
}

func requireFault(t *testing.T, err error, want string) {
	t.Helper()
	_, inSQL := errors.AsType[*pollcapture.QueryError](err)
	_, inFile := errors.AsType[*input.Error](err)
	if !inSQL && !inFile || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want the learner's fault %q", err, want)
	}
}
