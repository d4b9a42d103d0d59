// Package scenarios holds the built-in scenarios. Each is an ordinary scenario
// file, with no Go of its own: copy one to begin yours.
package scenarios

import "embed"

// Files holds NAME.yaml for each of Names.
//
//go:embed *.yaml
var Files embed.FS

// Topic is a heading, with the names of its scenarios.
type Topic struct {
	Title string
	Names []string
}

// Topics lists the scenarios, in an order to learn them in.
var Topics = []Topic{
	{"Start here", []string{"reference-day"}},
	{"How polling fails", []string{
		"overwrite", "hard-delete", "soft-delete", "short-lived-row", "late-commit", "long-transaction",
		"id-cursor", "tie", "page-tie", "repeats", "bulk-update", "null-stamp", "slow-clock", "poller-clock-ahead",
		"rollback", "key-change", "truncate",
	}},
	{"Uneven workloads", []string{"nightly-batch", "hot-rows", "live"}},
	{"What reading the log depends on", []string{
		"change-table", "replica-identity", "slow-consumer", "consumer-crash",
		"retention", "pinned-log", "change-table-retention", "no-log-access",
	}},
	{"Faults that catch a careless consumer", []string{
		"early-ack", "resume-position", "blocked-sink", "snapshot-writes", "lost-slot", "server-crash", "failover",
		"every-fault",
	}},
	{"Large values, long transactions and schema changes", []string{
		"unchanged-toast", "unchanged-toast-full", "streamed-commit", "streamed-abort", "streamed-savepoint",
		"add-column", "drop-column", "rename-column", "retype-column",
	}},
	{"Other tables", []string{"changed-columns", "moved-row", "attached-partition", "cascade", "stale-join"}},
}

// Names lists the scenarios of every topic.
var Names = func() (names []string) {
	for _, topic := range Topics {
		names = append(names, topic.Names...)
	}
	return names
}()
