package record

import (
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/input"
)

func TestKept(t *testing.T) {
	const start = 1000*second + 300*millisecond
	c := clock{firstCursor: start - 1, zero: start}
	for name, test := range map[string]struct {
		entry
		want bool
	}{
		"the same stamp":          {entry{stamping: sameStamp, stamp: start + 7, at: start + 99}, true},
		"the same second, in it":  {entry{stamping: sameStamp, stamp: 1001 * second, at: 1002*second - 1}, false},
		"the same second, later":  {entry{stamping: sameStamp, stamp: 1001 * second, at: 1002 * second}, true},
		"first seen, from before": {entry{stamping: unknownStamp, stamp: start - 1}, true},
		"first seen, from since":  {entry{stamping: unknownStamp, stamp: start, at: start + 1}, false},
		"first seen, from ahead":  {entry{stamping: unknownStamp, stamp: start + hour, at: start}, true},
		"first seen, in second 0": {entry{stamping: unknownStamp, stamp: 1000 * second, at: start}, false},
		"set, however old":        {entry{stamping: newStamp, stamp: 1}, false},
	} {
		if got := c.kept(test.entry); got != test.want {
			t.Errorf("%s: kept is %t", name, got)
		}
	}
}

func TestShiftsStayWithinTheLimit(t *testing.T) {
	for _, stamp := range []int64{-farStamp, farStamp} {
		step := clock{}.step(entry{stamping: newStamp, stamp: stamp, at: (MaxFor + 2*input.Day).Microseconds()})
		if step.Shift.Abs() > input.MaxTime {
			t.Errorf("a shift of %s", step.Shift)
		}
	}
}

func TestCommitTimesNeverGoBack(t *testing.T) {
	var tr transcriber
	tr.begin(time.UnixMicro(20))
	if tr.begin(time.UnixMicro(10)); tr.at != 20 {
		t.Errorf("the second commit is at %d, before the first", tr.at)
	}
}
