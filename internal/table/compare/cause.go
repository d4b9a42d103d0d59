package compare

import (
	"slices"

	"github.com/cdclab/cdclab/internal/change"
)

// Cause is a likely reason for a wrong row, inferred from its stamps.
type Cause struct {
	Name    string `json:"cause"`
	Meaning string `json:"meaning"`
	// Scenario names a built-in scenario that shows it.
	Scenario string `json:"scenario,omitempty"`
}

var (
	deleted = Cause{"delete", "deleted from the source, which leaves a poller nothing to select", "hard-delete"}
	again   = Cause{"repeat", "delivered again, and appended in place of merged", "repeats"}
	joined  = Cause{"joined", "changed only in a joined column, which moves no stamp of this row", "stale-join"}

	unstamped    = Cause{"unstamped", "changed with the same stamp, or altered on the way", "bulk-update"}
	nullStamp    = Cause{"null_stamp", "its stamp is NULL, which is beyond no cursor", "null-stamp"}
	behindCursor = Cause{"behind_cursor", "stamped below the copy's newest, as when it commits late", "late-commit"}
	tie          = Cause{"tie", "stamped the same as the copy's newest, which > passes over", "tie"}
	notReached   = Cause{
		"not_reached", "stamped above the copy's newest: the pipeline has stopped, or needs a longer --wait",
		"slow-consumer",
	}
	unexplained = Cause{Name: "unexplained", Meaning: "there is no stamp to tell by; --stamp-column names one"}
)

func (w *watch) cause(s *suspect, d Difference) Cause {
	switch stamp := s.stamp; {
	case d.Kind == change.Repeated:
		return again
	case d.Kind == change.Ghost:
		return deleted
	case d.Kind == change.Stale && !slices.ContainsFunc(d.Columns, w.isOwn):
		return joined
	case w.shape.Stamp < 0:
		return unexplained
	case stamp == change.Null:
		return nullStamp
	case d.Kind == change.Stale && stampOf(w.shape, d.Copy) == stampOf(w.shape, d.Source):
		return unstamped
	case stamp < w.last.copy:
		return behindCursor
	case stamp == w.last.copy:
		return tie
	}
	return notReached
}

// isOwn reports whether a column may come from the table that the key comes from.
func (w *watch) isOwn(place int) bool {
	tableOf := func(place int) uint32 { return w.check.origins[w.shape.Columns[place].Name].Table }
	own, from := tableOf(w.shape.Key[0]), tableOf(place)
	return own == 0 || from == 0 || from == own
}
