package record

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
)

// lostToProposed saves a recording of one write a second, each to a row of its own and with
// its stamp this far ahead of its commit. It replays that for one of the proposed captures, polling after every write.
func lostToProposed(t *testing.T, name string, how stamping, leads ...time.Duration) map[change.Fate]int64 {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path, began := filepath.Join(t.TempDir(), "out.csv"), time.UnixMicro(1_800_000_000_123_456)
	spool, err := newSpool(path)
	must(err)
	defer spool.discard()
	for i, lead := range leads {
		at := began.UnixMicro() + int64(i)*second + 100*millisecond
		e := entry{at: at, stamp: at + lead.Microseconds(), id: int32(i + 1), op: change.Update, stamping: how}
		e.before, e.hasBefore = e.stamp, how == unknownStamp
		must(spool.add(e))
		must(spool.commit(at))
	}
	summary, err := save(path, spool, began, 0, nil)
	must(err)
	s, err := scenario.Load(summary.Strategies, scenario.Overrides{})
	must(err)
	s.Captures = slices.DeleteFunc(s.Captures, func(c capture.Settings) bool { return c.Name != name })
	s.Captures[0].Every = time.Second
	draft, err := saved.Temporary()
	must(err)
	defer draft.Discard()
	must(experiment.Run(t.Context(), pgtest.Disposable(t), s, draft, experiment.Options{}))
	return draft.Result.Captures[0].Lost
}

func TestProposedLookbackLosesNoStampedWrite(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	check := func(how stamping, leads ...time.Duration) {
		if lost := lostToProposed(t, "lookback", how, leads...); len(lost) > 0 {
			t.Errorf("stamps %v from their commits: lost %v", leads, lost)
		}
	}
	check(newStamp, 1320*ms, -850*ms) // neither is as far from its commit as they are from each other
	check(newStamp, 0, -2000*ms)      // exactly a round lookback behind the cursor
	check(unknownStamp, -850*ms, 1320*ms, -850*ms)

	random := rand.New(rand.NewPCG(20260818, 4))
	for i := range 24 {
		how, scales := newStamp, []time.Duration{ms, time.Second, time.Minute, time.Hour, input.Day, 400 * input.Day}
		if i%3 == 0 { // a first update with a much older stamp is taken to have kept it
			how, scales = unknownStamp, scales[:4]
		}
		scales = scales[:2+random.IntN(len(scales)-1)]
		leads := make([]time.Duration, 2+random.IntN(8))
		for j := range leads {
			scale := scales[random.IntN(len(scales))]
			leads[j] = time.Duration(random.Int64N(int64(2*scale))) - scale
		}
		check(how, leads...)
	}
}

// A delay would have kept a real cursor short of a transaction that was open at the start.
func TestProposedDelayCoversALateCommitAtTheStart(t *testing.T) {
	t.Parallel()
	if lost := lostToProposed(t, "delay", newStamp, -850*time.Millisecond, 0); len(lost) > 0 {
		t.Errorf("lost %v", lost)
	}
}
