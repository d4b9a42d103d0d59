package matrix

import (
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
)

// Every is the interval of every strategy, the log's too, so that none wins by looking more often.
const Every = time.Minute

// Strategies lists the columns of the matrix, unmeasured.
func Strategies() []result.Strategy {
	poller := func(cursor change.Cursor) capture.Settings {
		return capture.Settings{Method: change.MethodPoll, Cursor: cursor}
	}
	plain := poller(change.CursorTimestamp)
	lookback, delay := plain, plain
	lookback.Lookback, delay.Delay = 2*time.Minute, 2*time.Minute
	return []result.Strategy{
		{
			Name: "timestamp", Settings: plain,
			How: "updated_at > the last stamp seen", ModelledOn: "Kafka Connect JDBC (timestamp)",
			ToolDefaults: "Kafka Connect JDBC, in every mode here, refuses a stamp column that can be NULL.",
		},
		{
			Name: "inclusive", Settings: poller(change.CursorInclusive),
			How: "updated_at >= the last stamp seen", ModelledOn: "Meltano and Singer taps, dlt, dbt",
			Pipelines: []string{"tap-postgres", "dlt", "dbt"},
			ToolDefaults: "None of the three reads in pages, so they pass page-tie. " +
				"dlt drops the rows at its cursor that it has already loaded.",
		},
		{
			Name: "keyset", Settings: poller(change.CursorKeyset),
			How: "(updated_at, id) > the last pair", ModelledOn: "Kafka Connect JDBC (timestamp+incrementing)",
		},
		{
			Name: "clock", Settings: poller(change.CursorClock),
			How: "updated_at > the time of the last poll", ModelledOn: "Logstash JDBC (sql_last_value)",
			ToolDefaults: "Logstash runs your SQL, so the comparison is yours.",
		},
		{
			Name: "lookback", Settings: lookback,
			How: "rereads the 2m below its cursor", ModelledOn: "dlt (lag=120)",
			ToolDefaults: "dlt has no lookback unless lag is set.",
		},
		{
			Name: "delay", Settings: delay,
			How: "leaves the newest 2m for later", ModelledOn: "Kafka Connect JDBC (timestamp, delayed)",
			ToolDefaults: "Kafka Connect JDBC has no delay unless timestamp.delay.interval.ms is set. " +
				"It reads the database's clock, not its own.",
		},
		{
			Name: "soft-deletes", Settings: plain, SoftDeletes: true,
			How: "timestamp; a delete only marks its row", ModelledOn: "any poller, with the application's help",
		},
		{
			Name: "id", Settings: poller(change.CursorID),
			How: "id > the greatest id seen", ModelledOn: "Kafka Connect JDBC (incrementing)",
		},
		{
			Name: "xmin", Settings: poller(change.CursorXmin),
			How: "scans for rows of newer transactions", ModelledOn: "Airbyte (xmin)",
		},
		{
			Name: "diff", Settings: capture.Settings{Method: change.MethodDiff},
			How: "compares the table with the last poll", ModelledOn: "dbt snapshots (check, with hard_deletes)",
			ToolDefaults: "dbt ignores deleted rows unless hard_deletes is invalidate or new_record.",
		},
		{
			Name: "trigger", Settings: capture.Settings{Method: change.MethodTrigger},
			How: "empties a table that a trigger fills", ModelledOn: "SymmetricDS (capturing truncates)",
			ToolDefaults: "SymmetricDS misses truncates unless postgres.trigger.capture.truncate.event is true.",
		},
		{
			Name:     "wal",
			Settings: capture.Settings{Method: change.MethodWAL, Confirm: change.ConfirmWithData},
			How:      "decodes the write-ahead log", ModelledOn: "Debezium (skipped.operations=none)",
			Pipelines: []string{"debezium-tuned"},
			ToolDefaults: "Debezium skips truncates unless skipped.operations is none. " +
				"After a crash it may deliver changes again.",
		},
	}
}

// Captures returns the captures that put the strategy in the place of a scenario's own.
//
// Part of a hazard may lie in the settings of its own captures. So the strategy takes
// the first one's page size and clock skew, and gets a capture for each different set
// of outages, crashes and sink delay. In a row of the matrix there is just one.
func Captures(s *result.Strategy, hazard *scenario.Scenario) (captures []capture.Settings) {
	c, first := s.Settings, hazard.Captures[0]
	c.Every = Every
	if c.Method == change.MethodPoll {
		c.Page = first.Page
	}
	if c.Cursor == change.CursorClock || c.Delay > 0 {
		c.Skew = first.Skew
	}
	for _, own := range hazard.Captures {
		c.Name, c.Outages, c.Crashes = s.Name+"-"+own.Name, own.Outages, own.Crashes
		if c.Method == change.MethodWAL {
			c.SinkDelay = own.SinkDelay
		}
		if !slices.ContainsFunc(captures, func(other capture.Settings) bool {
			return slices.Equal(c.Outages, other.Outages) && slices.Equal(c.Crashes, other.Crashes) &&
				c.SinkDelay == other.SinkDelay
		}) {
			captures = append(captures, c)
		}
	}
	if len(captures) == 1 {
		captures[0].Name = s.Name
	}
	return captures
}
