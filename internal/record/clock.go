package record

import (
	"cmp"
	"math"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
)

// Lengths of time, in the microseconds of an entry.
const (
	millisecond int64 = 1000
	second            = 1000 * millisecond
	minute            = 60 * second
	hour              = 60 * minute

	// Every zone is a whole number of zoneSteps from UTC, and at most widestZone.
	zoneStep, widestZone = 15 * minute, 14 * hour
	// A stamp that leads its commit by up to fastestClock may come from a fast clock.
	fastestClock = 24 * hour
	// farthestStamp bounds a stamp's distance from time zero, and leaves every shift within a script's limit.
	farthestStamp = int64((input.MaxTime - 2*MaxFor) / time.Microsecond)
)

// clock maps the server's times and the table's stamps to a script's.
type clock struct {
	// zone is how far ahead of UTC a column with no zone is written.
	zone int64
	// zero is the script's time zero: the start of the recording.
	zero int64
	// lag is how long after its time a commit may have become visible. Every stamp is made that much older.
	lag int64
	// fast is how far ahead of the server's clock a writer's may be. None is taken
	// to be slow: the log cannot tell that from backdated writes, which lose.
	fast int64
	// firstCursor is the newest stamp that the writers can have set before time zero. The log
	// does not say where a poller's cursor stood, and there it loses the most.
	firstCursor int64
}

func newClock(spool *spool, began time.Time, lag time.Duration, sessionZone *int64) (c clock, err error) {
	if sessionZone != nil {
		if c.zone, err = findZone(spool, *sessionZone); err != nil {
			return c, err
		}
	}
	var precision int64
	c.zero, c.lag = began.UnixMicro(), lag.Microseconds()
	err = spool.each(func(e entry) {
		if e.stamping == noStamp || e.stamping == clearedStamp {
			return
		}
		stamp := e.stamp - c.zone
		lead := stamp - e.at
		// A stamp that may have been kept shows no fast clock, only how timestamp(0) rounds up.
		recent := stamp+precisionOf(stamp) > c.zero && lead <= precisionOf(stamp)/2
		if recent || e.stamping == newStamp && abs(lead) <= fastestClock {
			precision, c.fast = min(cmp.Or(precision, second), precisionOf(stamp)), max(c.fast, lead)
		}
	})
	switch precision = max(precision, 1); {
	case c.fast > precision/2:
		c.fast += precision - 1 // what the stamp may have lost by being cut
	case c.fast > 0:
		c.fast = precision / 2
	}
	c.firstCursor = c.zero + c.fast - 1
	c.firstCursor -= c.firstCursor % precision
	return c, err
}

// findZone returns the zone that most stamps suggest. One that may be old suggests a
// zone only by matching it closely, and counts for less. Backdated stamps look
// like a zone to the west, so only UTC and the session's zone are believed there.
func findZone(spool *spool, sessionZone int64) (zone int64, err error) {
	votes := map[int64]int64{}
	err = spool.each(func(e entry) {
		ahead := e.stamp - e.at
		nearest := int64(math.Round(float64(ahead)/float64(zoneStep))) * zoneStep
		switch {
		case abs(nearest) > widestZone:
		case e.stamping == newStamp:
			votes[nearest] += script.MaxOperations
		case e.stamping == unknownStamp && abs(ahead-nearest) < 5*second:
			votes[nearest]++
		}
	})
	west, east := min(0, sessionZone), max(0, sessionZone)
	zone = east
	for candidate := -widestZone; candidate <= widestZone; candidate += zoneStep {
		if votes[candidate] > votes[zone] {
			zone = candidate
		}
	}
	if zone == west {
		return zone, err
	}
	return max(zone, east), err
}

// step places e at its commit, since no poll could see it sooner. The shift then
// gives it the very stamp that it had, so that equal stamps stay equal.
func (c clock) step(e entry) script.Step {
	step := script.Step{At: duration(e.at - c.zero), Op: e.op, ID: int64(e.id), To: int64(e.to)}
	switch {
	case e.stamping == noStamp:
	case e.stamping == clearedStamp:
		step.Stamping = script.StampClear
	case c.kept(e):
		step.Stamping = script.StampKeep
	default:
		step.Shift = c.place(e.stamp-c.zone) - step.At
	}
	return step
}

// place returns a stamp's distance from time zero.
func (c clock) place(stamp int64) time.Duration {
	return duration(min(max(stamp-c.zero-c.lag, -farthestStamp), farthestStamp))
}

// initial returns the stamp that e's row had at the start, if e shows it.
func (c clock) initial(e entry) (_ script.Step, shown bool) {
	step := script.Step{Op: script.Initial, ID: int64(e.id), Shift: c.place(e.before - c.zone)}
	return step, e.hasBefore && (e.stamping != unknownStamp || c.kept(e))
}

// kept judges whether a write left the stamp as it was.
func (c clock) kept(e entry) bool {
	stamp := e.stamp - c.zone
	switch e.stamping {
	case sameStamp: // a tie instead, if the stamp is so coarse that a new one would be the same
		return abs(e.at-stamp) >= precisionOf(stamp)
	case unknownStamp: // no writer's clock can have given a stamp from before the start, or from the future
		jitter := min(c.fast, second) // a fast clock's lead varies with the time to commit
		return stamp+precisionOf(stamp)-1 <= c.firstCursor || stamp > e.at+c.fast+jitter
	}
	return false
}

// precisionOf is the precision that stamp seems to have been cut to.
func precisionOf(stamp int64) int64 {
	for _, unit := range []int64{second, millisecond} {
		if stamp%unit == 0 {
			return unit
		}
	}
	return 1
}

func abs(n int64) int64 { return max(n, -n) }

func duration(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
