package record

import (
	"io"
	"path/filepath"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/scenario"
)

const (
	// longestLookback leaves out the stamps that a script cannot hold, such as infinity.
	longestLookback = 5 * 365 * input.Day
	// latestCommit is the longest that a transaction is taken to stay open.
	latestCommit = time.Hour
)

// margins finds the lookback and the delay that a script's writes need, at any interval.
// Its times and stamps count from time zero.
type margins struct {
	// cursor is the newest stamp that has committed, and newest the same with the transaction in hand.
	cursor, newest time.Duration
	// lookback is the most that a stamp trails the cursor, and delay the most that one trails its commit.
	// They differ: a stamp from the future takes the cursor ahead of the clock.
	lookback, delay time.Duration
}

func (m *margins) start(cursor time.Duration) { m.cursor, m.newest = cursor, cursor }

func (m *margins) commit() { m.cursor = m.newest }

// add takes in a write that set its stamp.
func (m *margins) add(at, stamp time.Duration) {
	if at-stamp <= latestCommit {
		m.delay = max(m.delay, at-stamp)
	}
	m.cover(stamp)
	m.newest = max(m.newest, stamp)
}

// addGuess takes in a write that only seems to have kept its stamp. If that is recent, it may be a late commit.
func (m *margins) addGuess(at, stamp time.Duration) {
	if at-stamp <= latestCommit {
		m.cover(stamp)
	}
}

func (m *margins) cover(stamp time.Duration) {
	if m.cursor-stamp <= longestLookback {
		m.lookback = max(m.lookback, m.cursor-stamp)
	}
}

// roundAbove returns the first of the usual intervals, or else of the whole days, that is longer than d.
func roundAbove(d time.Duration) time.Duration {
	for _, interval := range intervals {
		if interval > d {
			return interval
		}
	}
	return d.Truncate(input.Day) + input.Day
}

var intervals = []time.Duration{
	10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second,
	time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour,
}

// chooseIntervals takes the three longest that poll at least twice among the
// writes, and none that would poll so often that the replay drags.
func (s *Summary) chooseIntervals() {
	const mostPolls = 10_000
	for _, every := range intervals {
		if s.last/every <= mostPolls && (every <= (s.last-s.first)/2 || s.Every == nil) {
			s.Every = append(s.Every, every)
		}
	}
	s.Every = s.Every[max(0, len(s.Every)-3):]
}

// writeStrategies writes a scenario that replays the script against each way to capture it.
func (s *Summary) writeStrategies(out io.Writer) error {
	every := s.Every[len(s.Every)/2]
	strategies := scenario.Scenario{
		About: "A recorded workload, against each way to capture it.",
		Captures: []capture.Settings{
			{Name: "timestamp", Method: change.MethodPoll, Every: every},
			{Name: "inclusive", Method: change.MethodPoll, Every: every, Cursor: change.CursorInclusive},
			{Name: "keyset", Method: change.MethodPoll, Every: every, Cursor: change.CursorKeyset},
			{Name: "lookback", Method: change.MethodPoll, Every: every, Lookback: roundAbove(s.margins.lookback)},
			{Name: "delay", Method: change.MethodPoll, Every: every, Delay: roundAbove(s.margins.delay)},
			{Name: "xmin", Method: change.MethodPoll, Every: every, Cursor: change.CursorXmin},
			{Name: "diff", Method: change.MethodDiff, Every: every},
			{Name: "trigger", Method: change.MethodTrigger, Every: every},
			{Name: "wal", Method: change.MethodWAL},
		},
	}
	text, err := strategies.YAMLWithScript(filepath.Base(s.Script))
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}
