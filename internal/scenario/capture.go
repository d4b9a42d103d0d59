package scenario

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
)

// DefaultCaptures returns a plain poller for each interval, and the log. With no
// intervals it takes the reference day's five.
func DefaultCaptures(every ...time.Duration) []capture.Settings {
	if len(every) == 0 {
		every = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour}
	}
	var captures []capture.Settings
	for _, interval := range every {
		captures = append(captures, capture.Settings{
			Name: "poll-" + humanize.Duration(interval), Method: change.MethodPoll,
			Every: interval, Cursor: change.CursorTimestamp,
		})
	}
	return append(captures, capture.Settings{Name: "wal", Method: change.MethodWAL, Confirm: change.ConfirmWithData})
}

func captureField(c *capture.Settings) input.Field {
	return input.Group("a capture",
		input.Name("name", &c.Name),
		input.Choice("method", &c.Method, change.MethodPoll, change.MethodWAL, change.MethodDiff, change.MethodTrigger),
		input.Duration("every", &c.Every, time.Microsecond, input.MaxTime),
		input.Choice("cursor", &c.Cursor, change.CursorTimestamp, change.CursorInclusive, change.CursorKeyset,
			change.CursorClock, change.CursorXmin, change.CursorID),
		input.Duration("lookback", &c.Lookback, 0, input.MaxTime),
		input.Duration("delay", &c.Delay, 0, input.MaxTime),
		input.Duration("skew", &c.Skew, -input.MaxTime, input.MaxTime),
		input.Integer("page", &c.Page, 1, script.MaxRows+script.MaxOperations),
		input.List("extra_polls", &c.ExtraPolls, maxInterruptions, func(at *time.Duration) input.Field {
			return input.Duration("an extra poll", at, 0, input.MaxTime).Required()
		}),
		input.Text("query", &c.Query),
		input.Duration("timeout", &c.Timeout, time.Millisecond, input.Day),
		input.Choice("confirm", &c.Confirm,
			change.ConfirmWithData, change.ConfirmAfterStore, change.ConfirmBeforeStore),
		input.Choice("mistake", &c.Mistake, capture.ResumeAtEnd, capture.CopyBeforeSlot, capture.DropWhenBlocked),
		input.Duration("sink_delay", &c.SinkDelay, 0, time.Minute),
		input.Bool("change_table", &c.ChangeTable),
		input.Duration("retention", &c.Retention, time.Microsecond, input.MaxTime),
		input.List("outages", &c.Outages, maxInterruptions, func(o *capture.Outage) input.Field {
			return input.Group("an outage",
				input.Duration("from", &o.From, 0, input.MaxTime).Required(),
				input.Duration("to", &o.To, 0, input.MaxTime).Required())
		}),
		input.List("crashes", &c.Crashes, maxInterruptions, func(at *time.Duration) input.Field {
			return input.Duration("a crash", at, time.Microsecond, input.MaxTime).Required()
		}),
	).Then(func(p *input.Problems, n *input.Node) {
		checkCaptureKeys(c, p, n)
		checkInterruptions(c, p, n)
	})
}

// The keys that belong to one method.
var (
	pollKeys = []string{"cursor", "lookback", "delay", "skew", "page", "extra_polls", "query", "timeout"}
	walKeys  = []string{"confirm", "mistake", "sink_delay", "change_table", "retention"}
)

// checkCaptureKeys refuses the keys that would have no effect.
func checkCaptureKeys(c *capture.Settings, p *input.Problems, n *input.Node) {
	refuse := func(when bool, why string, keys ...string) {
		for _, key := range keys {
			if when && n.Has(key) {
				p.Add(n.LineOf(key), "%s %s", key, why)
			}
		}
	}
	if c.Method == "" {
		if !slices.ContainsFunc(pollKeys, n.Has) {
			p.Add(n.Line, "a capture needs a method: poll, wal, diff or trigger").
				Try = "method: poll, to read by updated_at"
			return
		}
		c.Method = change.MethodPoll
	}
	poll, wal, query := c.Method == change.MethodPoll, c.Method == change.MethodWAL, c.Query != ""
	refuse(!poll, "is for method poll, not "+string(c.Method), pollKeys...)
	refuse(!wal, "is for method wal, not "+string(c.Method), walKeys...)
	refuse(poll && query, "does not go with query: your SQL decides what is read",
		"cursor", "page", "lookback", "delay", "skew")
	refuse(poll && !query, "is for a poller with its own query", "timeout")
	refuse(poll && c.Outages != nil, "does not go with outages", "extra_polls")
	stampless := !readsStamps(c.Cursor)
	refuse(poll && stampless, "does not go with cursor "+string(c.Cursor)+", which reads no stamp",
		"lookback", "delay", "skew")
	refuse(poll && !query && !stampless && c.Cursor != change.CursorClock && c.Delay == 0,
		"needs cursor: clock or a delay, as nothing else reads the poller's clock", "skew")
	refuse(wal && !c.ChangeTable, "needs change_table: true", "retention")
	refuse(wal && c.ChangeTable, "does not go with change_table, which stores its position with the data", "confirm")
	refuse(wal && c.ChangeTable, "does not go with change_table, whose consumer makes none", "mistake")
}

func readsStamps(c change.Cursor) bool { return c != change.CursorXmin && c != change.CursorID }

func checkInterruptions(c *capture.Settings, p *input.Problems, n *input.Node) {
	slices.SortFunc(c.Outages, func(a, b capture.Outage) int { return cmp.Compare(a.From, b.From) })
	slices.Sort(c.ExtraPolls)
	slices.Sort(c.Crashes)
	c.Crashes = slices.Compact(c.Crashes)
	for i, o := range c.Outages {
		from, to := humanize.Duration(o.From), humanize.Duration(o.To)
		if o.To <= o.From {
			p.Add(n.LineOf("outages"), "the outage from %s to %s must end after it begins", from, to)
		} else if i > 0 && o.From < c.Outages[i-1].To {
			p.Add(n.LineOf("outages"), "the outage from %s to %s overlaps the one before", from, to)
		}
		if j, _ := slices.BinarySearch(c.Crashes, o.From); j < len(c.Crashes) && c.Crashes[j] < o.To {
			p.Add(n.LineOf("crashes"), "the crash at %s is in the outage from %s to %s",
				humanize.Duration(c.Crashes[j]), from, to)
		}
	}
}

// fillDefaults completes the capture. With batches, even a plain log consumer
// reads at intervals.
func fillDefaults(c *capture.Settings, batches bool) {
	streams := false
	switch {
	case c.Query != "":
		c.Timeout = cmp.Or(c.Timeout, 10*time.Second)
	case c.Method == change.MethodPoll:
		c.Cursor = cmp.Or(c.Cursor, change.CursorTimestamp)
	case c.Method == change.MethodWAL:
		c.Confirm = cmp.Or(c.Confirm, change.ConfirmWithData)
		streams = !batches && !c.Interrupted() && !c.ChangeTable && c.Confirm == change.ConfirmWithData
	}
	if !streams {
		c.Every = cmp.Or(c.Every, time.Minute)
	}
	if c.Method == change.MethodWAL {
		c.Name = cmp.Or(c.Name, "wal")
	}
	c.Name = cmp.Or(c.Name, string(c.Method)+"-"+humanize.Duration(c.Every))
}

// withoutDefaults is the capture less the defaults that a file need not, or may not, spell.
func withoutDefaults(c capture.Settings) capture.Settings {
	if c.Confirm == change.ConfirmWithData {
		c.Confirm = ""
	}
	if c.Cursor == change.CursorTimestamp {
		c.Cursor = ""
	}
	return c
}

var (
	commentsAndQuotes = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"`)
	realClock         = regexp.MustCompile(`(?i)\b((current_(timestamp|time|date)|localtime(stamp)?)\b|` +
		`((clock|statement|transaction)_timestamp|timeofday|pg_catalog\.now)\s*\(\s*\))`)
)

// checkClock refuses a query that would compare scripted stamps with the real time.
func checkClock(c *capture.Settings, p *input.Problems, n *input.Node) {
	if call := realClock.FindString(commentsAndQuotes.ReplaceAllString(c.Query, " ")); call != "" {
		p.Add(n.LineOf("query"), "%s reads the real clock, and this scenario's is scripted", input.Quote(call)).
			Try = "now(), which gives the poll's scripted time"
	}
}

// checkMistake refuses a mistake that the scenario gives no chance to make.
func (s *Scenario) checkMistake(c *capture.Settings, p *input.Problems, n *input.Node) {
	blocks := s.HasFault(func(k fault.Kind) bool { return k == fault.Block })
	switch line := n.LineOf("mistake"); {
	case c.Mistake == capture.ResumeAtEnd && len(s.Faults) == 0 && !c.Interrupted():
		p.Add(line, "%s needs a fault, a crash or an outage to resume from", c.Mistake)
	case c.Mistake == capture.CopyBeforeSlot && !s.HoldsSnapshot():
		p.Add(line, "%s needs snapshot_until, or there is no first copy", c.Mistake)
	case c.Mistake == capture.DropWhenBlocked && !blocks:
		p.Add(line, "%s needs a fault of the kind block", c.Mistake)
	}
}
