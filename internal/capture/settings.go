package capture

import (
	"encoding/json"
	"time"

	"github.com/cdclab/cdclab/internal/change"
)

// Settings says how one capture works. A scenario gives them, the capture runs by them, and a result records them.
type Settings struct {
	Name   string        `json:"-"`
	Method change.Method `json:"method"`
	// Every is the time between polls, or zero for a stream.
	Every time.Duration `json:"-"`
	// Outages are in order and do not overlap. Crashes are in order, and outside them.
	Outages []Outage        `json:"outages,omitempty"`
	Crashes []time.Duration `json:"-"`

	// For a poller. Lookback rereads stamps below the cursor, Delay leaves the newest for later, and Skew is how far
	// its own clock is ahead.
	Cursor                change.Cursor `json:"cursor,omitempty"`
	Lookback, Delay, Skew time.Duration `json:"-"`
	// ExtraPolls are the times, in order, at which it polls besides those of Every.
	ExtraPolls []time.Duration `json:"-"`
	// Page is the most rows that a query returns, or 0 for all.
	Page int `json:"page,omitempty"`
	// Query is the user's own SQL, and Timeout how long it may run.
	Query   string        `json:"query,omitempty"`
	Timeout time.Duration `json:"-"`

	// For a log consumer. SinkDelay is the wall-clock time that storing each event takes.
	Confirm   change.Confirm `json:"confirm,omitempty"`
	SinkDelay time.Duration  `json:"-"`
	Mistake   Mistake        `json:"mistake,omitempty"`
	// ChangeTable puts a table between the consumer and its reader. Every, Outages and Crashes are then the reader's.
	// Retention is how long that table keeps a row, or zero for ever.
	ChangeTable bool          `json:"change_table,omitempty"`
	Retention   time.Duration `json:"-"`
}

// Mistake is what a careless log consumer does wrong.
type Mistake string

// The mistakes.
const (
	ResumeAtEnd     Mistake = "resume_at_end"     // it comes back at the end of the log, on a new slot if need be
	CopyBeforeSlot  Mistake = "copy_before_slot"  // it copies the table, and only then makes its slot
	DropWhenBlocked Mistake = "drop_when_blocked" // it drops what its sink does not take
)

// Outage is a time in which a capture is down: from From, up to but not including To.
type Outage struct{ From, To time.Duration }

// Interrupted reports whether the capture has outages or crashes.
func (s *Settings) Interrupted() bool { return len(s.Outages)+len(s.Crashes) > 0 }

// settingsJSON adds the times, which JSON spells in seconds.
type settingsJSON struct {
	untimed
	Every      change.Seconds   `json:"every_seconds,omitempty"`
	Crashes    []change.Seconds `json:"crashes_seconds,omitempty"`
	ExtraPolls []change.Seconds `json:"extra_polls_seconds,omitempty"`
	Lookback   change.Seconds   `json:"lookback_seconds,omitempty"`
	Delay      change.Seconds   `json:"delay_seconds,omitempty"`
	Skew       change.Seconds   `json:"skew_seconds,omitempty"`
	SinkDelay  change.Seconds   `json:"sink_delay_seconds,omitempty"`
	Retention  change.Seconds   `json:"retention_seconds,omitempty"`
}

type untimed Settings

// MarshalJSON implements json.Marshaler.
func (s Settings) MarshalJSON() ([]byte, error) {
	type seconds = change.Seconds
	spelled := settingsJSON{
		untimed(s), seconds(s.Every), convert[seconds](s.Crashes), convert[seconds](s.ExtraPolls),
		seconds(s.Lookback), seconds(s.Delay), seconds(s.Skew), seconds(s.SinkDelay), seconds(s.Retention),
	}
	return json.Marshal(spelled)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Settings) UnmarshalJSON(data []byte) error {
	var spelled settingsJSON
	err := json.Unmarshal(data, &spelled)
	*s = Settings(spelled.untimed)
	s.Every, s.Lookback = time.Duration(spelled.Every), time.Duration(spelled.Lookback)
	s.Delay, s.Skew = time.Duration(spelled.Delay), time.Duration(spelled.Skew)
	s.SinkDelay, s.Retention = time.Duration(spelled.SinkDelay), time.Duration(spelled.Retention)
	s.Crashes, s.ExtraPolls = convert[time.Duration](spelled.Crashes), convert[time.Duration](spelled.ExtraPolls)
	return err
}

func convert[To, From ~int64](times []From) (converted []To) {
	for _, at := range times {
		converted = append(converted, To(at))
	}
	return converted
}

type outageJSON struct {
	From change.Seconds `json:"from_seconds"`
	To   change.Seconds `json:"to_seconds"`
}

// MarshalJSON implements json.Marshaler.
func (o Outage) MarshalJSON() ([]byte, error) {
	return json.Marshal(outageJSON{change.Seconds(o.From), change.Seconds(o.To)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *Outage) UnmarshalJSON(data []byte) error {
	var spelled outageJSON
	err := json.Unmarshal(data, &spelled)
	*o = Outage{time.Duration(spelled.From), time.Duration(spelled.To)}
	return err
}
