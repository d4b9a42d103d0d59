package consumertest

import "slices"

// Bug is a mistake of a kind that real consumers have made.
type Bug struct {
	// Name is its switch, and Beside has those of the sound variant that it is planted in.
	Name, Beside string
	// Cause is the fate of the changes that it loses, or "" if it only leaves wrong rows in the copy.
	Cause string
	// Scenario is a short one, in YAML, that exposes it in every run.
	Scenario string
}

// Bugs lists those that lose changes to a fault or in a snapshot.
var Bugs = []Bug{
	{"confirm-on-receipt", "", "acked_early", killUndelivered},
	{"confirm-queued", "queue", "acked_early", killUndelivered},    // on a timer
	{"confirm-keepalive", "queue", "acked_early", killUndelivered}, // with events pending
	{"confirm-past-end", "", "acked_early", killAcrossTransaction}, // by one byte
	{"no-flush-on-stop", "queue", "acked_early", stopUndelivered},  // confirms all that it has received
	{"get-changes", "sql", "acked_early", killUndelivered},         // which moves the slot as it reads

	{"checkpoint-first", "", "resumed_past", killUndelivered}, // and prints afterwards
	{"resume-from-now", "", "resumed_past", killCaughtUp},
	{"resume-past-end", "checkpoint", "resumed_past", killAcrossTransaction}, // by one byte

	{"new-slot", "", "log_gone", dropSlot}, // without a word
	{"temporary-slot", "", "log_gone", killCaughtUp},
	{"copy-after-lost-slot", "snapshot", "log_gone", dropSlotBeforeDelete}, // which mends the rows, but not the history

	{"copy-before-slot", "", "snapshot_gap", writeDuringCopy},
	{"slot-means-copied", "snapshot", "", killDuringCopy},
	{"copy-over-old-rows", "snapshot", "snapshot_gap", killDuringCopy}, // when it starts its copy again
	{"page-by-offset", "slot-then-copy", "", writeDuringCopy},

	{"skip-by-row-lsn", "", "dropped", killAcrossTransaction}, // though rows come in the order of their commits
	{"drop-when-full", "queue", "dropped", block},
	{"skip-half-read", "reconnect", "dropped", cutMidTransaction}, // a transaction that it has seen begin
	{"ignore-truncate", "", "dropped", truncate},
}

// TableBugs lists those that take real types, large values or a changing schema to show. Here Cause is the measure
// that counts the damage.
var TableBugs = []Bug{
	{"numeric-through-float", "", "corrupt", everyType},
	{"null-as-empty", "", "corrupt", everyType},
	{"null-large-value", "", "corrupt", keepLargeValue}, // which an update left alone
	{"columns-by-place", "", "corrupt", dropColumn},     // as they were at its start
	{"list-partitions", "", "dropped", attachPartition}, // at its start
	{"deliver-aborted-stream", "", "phantoms", abortStream},
}

// ReportedBugs lists those taken from the public reports in docs/failures.md. They have no Scenario but a trial of the
// scorecard, and Cause is the one that it gives.
var ReportedBugs = []Bug{
	{Name: "confirm-mid-transaction", Cause: "acked_early"}, // with the first batch of its events
	{Name: "abort-whole-stream", Cause: "dropped"},          // at a rollback to a savepoint
	{Name: "forget-old-key", Cause: "ghost"},
	{Name: "deletes-first", Cause: "reordered"},
	{Name: "merge-over-insert", Cause: "dropped"}, // an update that leaves out a large value
	{Name: "ignore-schema", Cause: "phantoms"},    // so a table gets its namesake's changes too
	{Name: "null-as-default", Cause: "corrupt"},
	{Name: "bigint-through-float", Cause: "corrupt"},
	{Name: "julian-snapshot", Beside: "snapshot", Cause: "corrupt"},
	{Name: "stop-at-empty-page", Beside: "snapshot", Cause: "snapshot_gap"},
}

// AllBugs has every list's.
var AllBugs = slices.Concat(Bugs, TableBugs, ReportedBugs)

// Find returns the bug of that name.
func Find(name string) (_ Bug, found bool) {
	for _, bug := range AllBugs {
		if bug.Name == name {
			return bug, true
		}
	}
	return Bug{}, false
}

const (
	everyType = `
schema: types
rows: 60
steps: [{at: 10s, op: update, id: 1..60}]`

	keepLargeValue = `
schema: uuid-key
replica_identity: default
payload_bytes: 8000
rows: 2
steps: [{at: 10s, op: update, id: 1, payload: keep}]`

	dropColumn = `
schema: uuid-key
rows: 2
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 20s, op: sql, sql: ALTER TABLE accounts DROP COLUMN payload}
  - {at: 30s, op: update, id: 2}`

	attachPartition = `
schema: partitions
rows: 2
steps:
  - at: 10s
    op: sql
    sql: ALTER TABLE events ATTACH PARTITION events_far FOR VALUES FROM (1000000000) TO (MAXVALUE)
  - {at: 20s, op: insert, id: 1000000001}
  - {at: 30s, op: update, id: 2}`

	abortStream = `
schema: uuid-key
settings: {logical_decoding_work_mem: 64kB}
rows: 2
steps:
  - {at: 10s, txn: big, op: insert, id: 3..1002}
  - {at: 20s, op: update, id: 2}
  - {at: 30s, txn: big, op: rollback}`
)

const (
	threeUpdates = `
rows: 10
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 30s, op: update, id: 2}
  - {at: 50s, op: update, id: 3}
`
	killCaughtUp    = threeUpdates + "faults: [{at: 20s, fault: kill}]"
	killUndelivered = threeUpdates + "faults: [{at: 20s, fault: kill, when: undelivered}]"
	stopUndelivered = threeUpdates + "faults: [{at: 20s, fault: stop, when: undelivered}]"
	dropSlot        = threeUpdates + "faults: [{at: 20s, fault: drop_slot}]"

	dropSlotBeforeDelete = `
rows: 10
steps: [{at: 30s, op: delete, id: 1}, {at: 50s, op: update, id: 2}]
faults: [{at: 20s, fault: drop_slot}]`

	transactionAroundUpdate = `
rows: 10
steps:
  - {at: 10s, txn: a, op: update, id: 1}
  - {at: 10s, txn: a, op: update, id: 2}
  - {at: 15s, op: update, id: 3}
  - {at: 30s, txn: a, op: commit}
  - {at: 40s, txn: b, op: update, id: 4}
  - {at: 45s, op: update, id: 5}
  - {at: 60s, txn: b, op: commit}
  - {at: 70s, op: update, id: 6}
`
	// Twice, as a record that the server writes of its own accord can come between a position and the commit.
	killAcrossTransaction = transactionAroundUpdate + "faults: [{at: 20s, fault: kill}, {at: 50s, fault: kill}]"
	cutMidTransaction     = transactionAroundUpdate + "faults: [{at: 20s, fault: cut, when: mid_transaction}]"

	writeDuringCopy = `
rows: 100
snapshot_until: 40s
steps:
  - {at: 10s, op: delete, id: 1}
  - {at: 30s, op: update, id: 2}
  - {at: 30s, op: delete, id: 3}
  - {at: 50s, op: update, id: 4}
`
	killDuringCopy = writeDuringCopy + "faults: [{at: 5s, fault: kill, when: mid_snapshot}]"

	block = `
rows: 10
steps:
  - {at: 21s, op: update, id: 1}
  - {at: 22s, op: update, id: 2}
  - {at: 23s, op: update, id: 3}
  - {at: 24s, op: update, id: 4}
  - {at: 25s, op: update, id: 5}
  - {at: 26s, op: update, id: 6}
  - {at: 27s, op: update, id: 7}
  - {at: 28s, op: update, id: 8}
  - {at: 50s, op: update, id: 9}
faults: [{at: 20s, fault: block, for: 20s}]`

	truncate = `
rows: 10
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 30s, op: truncate}
  - {at: 50s, op: insert, id: 11}`
)
