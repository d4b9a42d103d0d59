//go:build unix

package scorecard_test

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/pipeline/consumertest"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/study/scorecard"
	"github.com/cdclab/cdclab/internal/study/studytest"
)

var cross = flag.Bool("cross", false, "put every bug and every sound variant through every trial")

// catches names a trial that each planted bug fails.
var catches = map[string]string{
	"confirm-on-receipt":   "kill-undelivered",
	"confirm-queued":       "kill-undelivered-open",
	"confirm-keepalive":    "kill-undelivered",
	"confirm-past-end":     "kill-idle-open",
	"no-flush-on-stop":     "stop-undelivered",
	"get-changes":          "kill-undelivered",
	"checkpoint-first":     "kill-undelivered",
	"resume-from-now":      "kill-idle",
	"resume-past-end":      "kill-idle-open",
	"new-slot":             "drop-slot-idle",
	"temporary-slot":       "cut-idle",
	"copy-after-lost-slot": "drop-slot-idle",
	"copy-before-slot":     "snapshot-updates",
	"slot-means-copied":    "kill-mid-snapshot",
	"copy-over-old-rows":   "snapshot-again",
	"page-by-offset":       "snapshot-deletes",
	"skip-by-row-lsn":      "kill-idle-open",
	"drop-when-full":       "block-idle",
	"skip-half-read":       "cut-mid-transaction",
	"ignore-truncate":      "truncate",

	"numeric-through-float":  "table-types",
	"null-as-empty":          "table-types",
	"null-large-value":       "unchanged-toast",
	"columns-by-place":       "drop-column",
	"list-partitions":        "attached-partition",
	"deliver-aborted-stream": "streamed-abort",

	"confirm-mid-transaction": "large-undelivered",
	"abort-whole-stream":      "streamed-savepoint",
	"forget-old-key":          "key-change",
	"deletes-first":           "rewritten-rows",
	"merge-over-insert":       "unchanged-toast",
	"ignore-schema":           "table-same-name",
	"null-as-default":         "table-types",
	"bigint-through-float":    "huge-keys",
	"julian-snapshot":         "table-types",
	"stop-at-empty-page":      "snapshot-again",
}

func consumer(t *testing.T, name string) *pipeline.Pipeline {
	t.Helper()
	p, err := consumertest.Pipeline(name)
	if err != nil {
		t.Fatal(err)
	}
	return &p
}

func score(t *testing.T, p *pipeline.Pipeline, only ...string) *result.ScoredPipeline {
	t.Helper()
	trials, err := scorecard.Select(only)
	if err != nil {
		t.Fatal(err)
	}
	entrants := []*scorecard.Entrant{{Pipeline: p, Audit: studytest.Auditor(t), Jobs: scorecard.DefaultJobs()}}
	card, err := scorecard.Run(t.Context(), entrants, trials, func(*scorecard.Entrant, result.Trial) {})
	if err != nil {
		t.Fatal(err)
	}
	return &card.Pipelines[0]
}

func TestEveryPlantedBugFails(t *testing.T) {
	for _, bug := range consumertest.AllBugs {
		t.Run(bug.Name, func(t *testing.T) {
			catch, only := catches[bug.Name], "*"
			if !*cross {
				t.Parallel()
				only = catch
			}
			scored := score(t, consumer(t, bug.Name), only)
			trial := scored.Trial(catch)
			if trial.Verdict != result.Fail || !strings.Contains(trial.Cause, bug.Cause) {
				t.Errorf("%s: %s (%s), want fail (%s): %s", catch, trial.Verdict, trial.Cause, bug.Cause, trial.Why)
			}
			t.Logf("failed %d of %d", scored.Count(result.Fail), len(scored.Trials))
		})
	}
}

func TestASoundConsumerNeverFails(t *testing.T) {
	variants := []string{"snapshot"} // every trial applies to it
	if *cross {
		variants = slices.Sorted(maps.Keys(consumertest.Sound))
	}
	for _, name := range variants {
		t.Run(name, func(t *testing.T) {
			p := consumer(t, name)
			if name == "failover" && score(t, consumer(t, "sound"), "basics").Postgres < "17" {
				t.Skip("a failover slot needs PostgreSQL 17")
			}
			for _, trial := range score(t, p, "*").Trials {
				losesSlot := trial.Fault == "drop-slot" || trial.Fault == "failover"
				switch {
				case trial.Verdict == result.Pass:
				case trial.Cause == result.SlotLost && losesSlot:
				case trial.Cause == result.NoSnapshot && !p.Snapshot:
				default:
					t.Errorf("%s: %s (%s): %s %s", trial.Name, trial.Verdict, trial.Cause, trial.Why, trial.Story)
				}
			}
		})
	}
}

func TestTablesOfOneNameAreKeptApart(t *testing.T) {
	const trial = "table-same-name"
	subscription, err := pipeline.Builtin("subscription")
	if err != nil {
		t.Fatal(err)
	}
	if got := score(t, subscription, trial).Trial(trial); got.Verdict != result.Pass {
		t.Errorf("a subscription: %s (%s): %s", got.Verdict, got.Cause, got.Why)
	}
	schemaless := consumer(t, "sound")
	schemaless.Command = []string{"sh", "-c", `"$0" | while read -r line; do
		printf '%s\n' "${line%%\"schema\":*}\"table\":${line#*\"table\":}"; done`, schemaless.Command[0]}
	if got := score(t, schemaless, trial).Trial(trial); got.Verdict != result.NotApplicable {
		t.Errorf("events with no schema: %s (%s): %s", got.Verdict, got.Cause, got.Why)
	}
}
