package workshop

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/scenario"
)

const (
	allRows = "SELECT * FROM items "
	keyset  = "method: poll\ncursor: keyset\n"
)

// edges has the answers on either side of each exercise's line: those that are
// only just right by its text, and those that an ordinary run may let through.
// Exercises 1, 4 and 7 leave nothing to luck, so their one run is their worst.
var edges = map[int]map[string]verdict{
	1: {
		"{captured: 4, overwritten: 5, delete: 1, ghost: 1}": {"overwritten, delete", "row 1"},
	},
	2: {
		"every: 4m48s": {},
		"every: 6m":    {},
		"every: 4m47s": {missed: "queries"},
		"every: 6m51s": {"lost (unlucky shift)", "replaced it"},
	},
	3: {
		"{method: diff, every: 25m}":   {},
		"{method: diff, every: 30m5s}": {missed: "lag_worst (just missed)"},
		"{method: poll, every: 30m}":   {"ghost", "delete of row"},
	},
	4: {
		"cursor: Keyset": {},
	},
	5: {
		newRows + " - interval '4 minutes'":                             {},
		newRows + " - interval '6 minutes'":                             {},
		allRows + "WHERE updated_at >= $1 - interval '240 seconds'":     {},
		newRows + " - interval '3m59s'":                                 {"lost (latest commit)", "moved the cursor"},
		allRows + "WHERE updated_at > now() - interval '6 minutes'":     {"lost (outage)", "insert of row"},
		allRows + "ORDER BY updated_at DESC LIMIT 140":                  {"lost (outage)", "insert of row"},
		allRows + "WHERE updated_at > least($1, now() - interval '6m')": {"lost (outage)", "insert of row"},
	},
	6: {
		newRows + " AND updated_at < now() - interval '4 minutes'":  {},
		newRows + " AND updated_at <= now() - interval '4 minutes'": {},
		newRows + " AND updated_at < now() - interval '6 minutes'":  {},
		newRows + " AND updated_at < now() - interval '3m59s'":      {"lost (latest commit)", "moved the cursor"},
		newRows + " AND updated_at < now() - interval '6m0.1s'":     {missed: "lag_worst"},
		allRows + "WHERE id > 10 AND updated_at >= now() - interval '5m' AND updated_at < now() - interval '4m'": {
			"lost (outage)", "insert of row",
		},
	},
	7: {
		"{cursor: keyset}":                     {"lost, stale", "left the stamp"},
		"{cursor: keyset, lookback: 33m1s}":    {missed: "rows_delivered"},
		"{cursor: timestamp, lookback: 33m2s}": {missed: "rows_delivered"},
	},
	8: {
		"SELECT count(*) FROM changes WHERE operation IN (1, 2, 3)":                  {},
		"SELECT sum(CASE WHEN operation > 2 THEN 0.5 ELSE 1 END) FROM changes":       {},
		"SELECT count(DISTINCT (lsn, id, operation)) FROM changes WHERE operation<4": {missed: "changes (odd day)"},
	},
	9: {
		"{confirm: after_store, every: 1m20s}": {},
		"{confirm: after_store, every: 2m30s}": {},
		"{confirm: after_store, every: 2m35s}": {missed: "duplicates (full batches)"},
		"{confirm: after_store, every: 6m30s}": {missed: "duplicates (full batches)"},
	},
	10: {
		"retention: 3d22h":    {},
		"retention: 5d":       {},
		"retention: 3d21h59m": {"lost (longest wait)", "keeps rows for 3d21h59m"},
		"retention: 3d20h":    {"lost (longest wait)", "keeps rows for 3d20h"},
	},
	11: {
		keyset + "every: 5m\ndelay: 3m":    {},
		keyset + "every: 7m\ndelay: 3m":    {},
		keyset + "every: 3m\ndelay: 7m":    {},
		keyset + "every: 5m\ndelay: 5m":    {},
		keyset + "every: 5m\ndelay: 2m15s": {"stale (latest commit)", "moved the cursor"},
		keyset + "every: 7m\ndelay: 2m59s": {"stale (latest commit)", "moved the cursor"},
		keyset + "every: 5m\ndelay: 5m1s":  {missed: "lag_worst"},
	},
}

func TestLuckDoesNotPass(t *testing.T) {
	for _, e := range Exercises() {
		for answer, want := range edges[e.Number] {
			t.Run(e.Name+"/"+answer, func(t *testing.T) {
				t.Parallel()
				want.require(t, e.Number, answer)
			})
		}
	}
}

func TestWorstCasesHoldOnlyToStatedRules(t *testing.T) {
	for _, e := range partOne() {
		attempt := must(e.Attempt(e.File, e.Solution()))
		for _, s := range must(attempt.worstCases()) {
			for _, rule := range s.Expect {
				stated := func(e scenario.Expectation) bool {
					return e.Measure == rule.Measure && e.Bound == rule.Bound
				}
				if !slices.ContainsFunc(attempt.scenario.Expect, stated) {
					t.Errorf("%s, %s: %+v is in neither the goal nor the budget", e.Name, s.Name, rule)
				}
			}
		}
	}
}

func TestALuckyPassOfAnEarlierReleaseIsForgotten(t *testing.T) {
	t.Parallel()
	dir, e, lucky := t.TempDir(), exercise(t, 2), []byte("every: 6m51s")
	if _, _, err := Init(dir); err != nil {
		t.Fatal(err)
	}
	tutor := Tutor{must(Open(dir)), io.Discard, io.Discard}
	if err := os.WriteFile(filepath.Join(dir, e.Name, e.File), lucky, 0o666); err != nil {
		t.Fatal(err)
	}
	if err := tutor.writeProgress(e.Name+passedFile, lucky); err != nil {
		t.Fatal(err)
	}
	passed, err := tutor.Check(t.Context(), e, func() (*pg.Server, error) { return pgtest.Disposable(t), nil })
	if passed || err != nil || tutor.Status(e) != Edited {
		t.Errorf("passed %v, error %v, status %s", passed, err, tutor.Status(e))
	}
}
