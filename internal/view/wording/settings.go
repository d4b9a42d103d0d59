package wording

import (
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
)

var cursors = map[change.Cursor]string{
	change.CursorTimestamp: "updated_at > cursor",
	change.CursorInclusive: "updated_at >= cursor",
	change.CursorKeyset:    "(updated_at, id) > cursor",
	change.CursorClock:     "updated_at > own clock",
	change.CursorXmin:      "xmin >= cursor",
	change.CursorID:        "id > cursor",
}

// Capture says how a capture works, and which version it is if that is known.
func Capture(c *result.Capture) string {
	if c.Version != "" {
		return "version " + c.Version + ", " + Settings(c.Settings)
	}
	return Settings(c.Settings)
}

// Settings says how a capture works: "updated_at > cursor every 1m, lookback 2m".
func Settings(s capture.Settings) string {
	how := cursors[s.Cursor]
	switch {
	case s.Query != "":
		how = "own query"
	case s.Method == change.MethodDiff:
		how = "compares the whole table"
	case s.Method == change.MethodTrigger:
		how = "reads a trigger's table"
	case s.Method == change.MethodOutside:
		how = "outside pipeline"
	case s.ChangeTable:
		how = "reads a change table"
	case s.Method == change.MethodWAL:
		how = "reads the log"
	}
	if s.Every > 0 {
		how += " every " + humanize.Duration(s.Every)
	}
	parts := Phrases{how}
	parts.AddIf(s.Lookback > 0, "lookback "+humanize.Duration(s.Lookback))
	parts.AddIf(s.Delay > 0, "delay "+humanize.Duration(s.Delay))
	parts.AddCount(int64(len(s.ExtraPolls)), "extra poll")
	parts.AddIf(s.Page > 0, "pages of "+humanize.Count(s.Page))
	parts.AddIf(s.Skew > 0, "clock "+humanize.Duration(s.Skew)+" fast")
	parts.AddIf(s.Skew < 0, "clock "+humanize.Duration(-s.Skew)+" slow")
	parts.AddIf(s.Confirm == change.ConfirmBeforeStore, "confirms, then stores")
	parts.AddIf(s.Confirm == change.ConfirmAfterStore, "stores, then confirms")
	parts.AddIf(s.SinkDelay > 0, humanize.Duration(s.SinkDelay)+" an event")
	parts.AddIf(s.Retention > 0, "retention "+humanize.Duration(s.Retention))
	var down time.Duration
	for _, outage := range s.Outages {
		down += outage.To - outage.From
	}
	parts.AddIf(down > 0, "down for "+humanize.Duration(down))
	parts.AddIf(len(s.Crashes) == 1, "1 crash")
	parts.AddIf(len(s.Crashes) > 1, humanize.Count(len(s.Crashes))+" crashes")
	return strings.Join(parts, ", ")
}
