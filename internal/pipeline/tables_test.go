//go:build unix

package pipeline_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pipeline/consumertest"
	"github.com/cdclab/cdclab/internal/result"
)

var builtinSchemas = []string{"types", "uuid-key", "composite-key", "partitions", "cascade", "shop"}

// everyStep has enough rows for each column to meet its type's edge values.
const everyStep = `
rows: 60
steps:
  - {at: 10s, op: update, id: 1..60}
  - {at: 20s, op: insert, id: 61..80}
  - {at: 30s, txn: a, op: update, id: 1, payload: keep}
  - {at: 30s, txn: a, op: delete, id: 70}
  - {at: 35s, txn: b, op: update, id: 3}
  - {at: 40s, txn: a, op: commit}
  - {at: 40s, txn: b, op: rollback}
  - {at: 50s, op: rekey, id: 71, to: 600}
`

func TestTheSoundConsumerPassesEveryTable(t *testing.T) {
	for _, schema := range builtinSchemas {
		t.Run(schema, func(t *testing.T) {
			r := auditConsumer(t, pgtest.Disposable(t), "snapshot", "schema: "+schema+everyStep)
			wantOutcome(t, r, result.Pass)
			if meets(t, flawless+",captured>=83")(&r.Captures[0], nil); len(r.Captures[0].Unchecked) > 0 {
				t.Errorf("unchecked: %+v", r.Captures[0].Unchecked)
			}
		})
	}
}

func TestTheSoundConsumerPassesTheHazardsOfTables(t *testing.T) {
	for _, name := range []string{
		"unchanged-toast", "unchanged-toast-full", "streamed-commit", "streamed-abort", "streamed-savepoint",
		"add-column", "drop-column", "rename-column", "retype-column", "changed-columns",
		"moved-row", "attached-partition", "cascade", "stale-join",
	} {
		t.Run(name, func(t *testing.T) {
			meets(t, flawless+",captured>=1")(perform(t, pgtest.Disposable(t), name, 0, consumer(t, "sound")))
		})
	}
}

func TestEachBugOfTablesIsNamed(t *testing.T) {
	columns := map[string]string{
		"numeric-through-float": "amount", "null-as-empty": "label",
		"null-large-value": "payload", "columns-by-place": "updated_at",
	}
	for _, bug := range consumertest.TableBugs {
		t.Run(bug.Name, func(t *testing.T) {
			r := auditConsumer(t, pgtest.Disposable(t), bug.Name, bug.Scenario)
			wantOutcome(t, r, result.Fail)
			c := &r.Captures[0]
			meets(t, bug.Cause+">=1")(c, nil)
			named := func(v result.CorruptValue) bool { return v.Column == columns[bug.Name] }
			if bug.Cause == "corrupt" && !slices.ContainsFunc(c.CorruptValues, named) || t.Failed() {
				t.Errorf("score: %+v\ncorrupt values: %#v", c.Score, c.CorruptValues)
			}
			wantOutcome(t, auditConsumer(t, pgtest.Disposable(t), "sound", bug.Scenario), result.Pass)
		})
	}
}

// The proxy must tell the script's rows from markers: in a stream, in a slot that is read by SQL, and in a copy.
func TestFaultsAreAimedOnAnyTable(t *testing.T) {
	for name, schema := range map[string]string{
		"confirm-on-receipt": "shop", "get-changes": "uuid-key", "skip-half-read": "composite-key",
		"copy-before-slot": "types", "page-by-offset": "partitions", "slot-means-copied": "uuid-key",
		"ignore-truncate": "composite-key", "skip-by-row-lsn": "cascade",
	} {
		t.Run(name, func(t *testing.T) {
			bug, _ := consumertest.Find(name)
			scenario := "schema: " + schema + bug.Scenario
			r := auditConsumer(t, pgtest.Disposable(t), name, scenario)
			if wantOutcome(t, r, result.Fail); bug.Cause != "" {
				meets(t, bug.Cause+">=1,unexplained=0,phantoms=0,corrupt=0")(&r.Captures[0], nil)
			}
			sound := map[string]string{"get-changes": "sql", "page-by-offset": "page-by-key"}[name]
			wantOutcome(t, auditConsumer(t, pgtest.Disposable(t), cmp.Or(sound, "snapshot"), scenario), result.Pass)
		})
	}
}

func TestMarkersWithMangledKeysAreNoProgress(t *testing.T) {
	const scenario = `
schema: CREATE TABLE huge (id bigint PRIMARY KEY CHECK (id > 9007199254740992), n integer, updated_at timestamptz)
tables: [huge]
rows: 10000
steps: [{at: 10s, op: update, id: 1}]`
	p := consumer(t, "bigint-through-float")
	p.Timeout, p.StartTimeout = time.Second, time.Second
	_, err := performYAML(t, pgtest.Disposable(t), scenario, p)
	if err == nil || !strings.Contains(err.Error(), "marker rows arrived") {
		t.Errorf("got %v, want a timeout", err)
	}
}
