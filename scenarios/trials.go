package scenarios

import "embed"

// TrialFiles holds trials/NAME.yaml for each trial that is not among Names. They have no captures of their own.
//
//go:embed trials/*.yaml
var TrialFiles embed.FS

// Group is a heading of the scorecard, with the scenarios that it tries.
type Group struct {
	Name, Title string
	Trials      []string
}

// Scorecard lists the trials of lab scorecard.
var Scorecard = []Group{
	{"quiet", "A quiet day", []string{"basics", "busy-table", "rollback", "savepoint", "rewritten-rows"}},
	{"polling", "Polling hazards", []string{
		"overwrite", "hard-delete", "soft-delete", "short-lived-row", "late-commit", "long-transaction",
		"tie", "page-tie", "bulk-update", "null-stamp", "slow-clock",
	}},
	{"schema", "Keys and schema changes", []string{
		"key-change", "truncate", "huge-keys", "replica-identity",
		"add-column", "drop-column", "rename-column", "retype-column",
	}},
	{"large", "Large values and transactions", []string{
		"large-values", "unchanged-toast", "unchanged-toast-full", "key-change-toast",
		"streamed-commit", "streamed-abort", "streamed-savepoint", "large-undelivered",
	}},
	{"snapshots", "Snapshots", []string{
		"first-copy", "snapshot-updates", "snapshot-deletes", "snapshot-open-transaction", "snapshot-again",
		"large-snapshot-again",
		"kill-mid-snapshot", "stop-mid-snapshot", "cut-mid-snapshot", "hang-mid-snapshot",
		"restart-mid-snapshot", "crash-mid-snapshot", "drop-slot-mid-snapshot", "failover-mid-snapshot",
	}},
	{"pipeline-faults", "Faults of the pipeline", append(
		atEachMoment("kill", "stop", "cut", "hang", "block"), "deletes-while-away",
	)},
	{"server-faults", "Faults of the server", atEachMoment("restart", "crash", "drop-slot", "failover")},
	{"tables", "Other tables", []string{
		"table-types", "table-uuid-key", "table-composite-key", "table-partitions", "table-shop", "table-same-name",
		"changed-columns", "moved-row", "attached-partition", "cascade",
	}},
}

// TrialNames lists the trials of every group.
func TrialNames() (names []string) {
	for _, group := range Scorecard {
		names = append(names, group.Trials...)
	}
	return names
}

// atEachMoment names each fault's trials: alone, and with a transaction open across it.
func atEachMoment(faults ...string) (names []string) {
	for _, fault := range faults {
		for _, moment := range []string{"idle", "undelivered", "mid-transaction"} {
			names = append(names, fault+"-"+moment, fault+"-"+moment+"-open")
		}
	}
	return names
}
