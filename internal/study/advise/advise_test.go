package advise_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/advise"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, yaml string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(yaml), scenario.Overrides{})
	must(t, err)
	return s
}

func adviceOn(t *testing.T, s *scenario.Scenario, every time.Duration, goal pipeline.Promise) *result.Advice {
	t.Helper()
	a, err := advise.Run(t.Context(), pgtest.Disposable(t), s, advise.Options{Every: every, Goal: goal})
	must(t, err)
	return a
}

func spell(length *change.Seconds) string {
	if length == nil {
		return "none"
	}
	return humanize.Duration(*length)
}

func TestAdvice(t *testing.T) {
	const late = `{at: 10s, txn: a, op: update, id: 1}, {at: 20s, op: update, id: 2}, {at: 30s, txn: a, op: commit}`
	for name, c := range map[string]struct {
		steps string
		goal  pipeline.Promise
		// want is the least lookback and delay, the proposed ones, and the recommendation.
		want string
	}{
		"no poll of the replay falls in the gap": {steps: late, want: "10.000001s 10s 1m 1m lookback"},
		"the late commit is soon overwritten": {
			steps: late + `, {at: 31s, op: update, id: 1}`, want: "10.000001s 10s 1m 1m lookback",
		},
		"the newer stamp is gone before the commit": {
			steps: late + `, {at: 22s, op: delete, id: 2}`, want: "10.000001s 2s 1m 1m wal",
		},
		"a long transaction that nobody passes": {
			steps: `{at: 10s, txn: a, op: update, id: 1}, {at: 50s, txn: a, op: commit}`, want: "0s 0s 2m 2m lookback",
		},
		"a tie": {
			steps: `{at: 10s, op: update, id: 1}, {at: 11s, op: update, id: 2, stamp: -1s}`,
			want:  "1us 1s 5s 5s lookback",
		},
		"a fast clock": {
			steps: `{at: 10s, op: update, id: 1, stamp: 5m}, {at: 20s, op: update, id: 2}`,
			want:  "4m50.000001s 1us 10m 5s lookback",
		},
		"a write from before the start": {
			steps: `{at: 10s, op: update, id: 1, stamp: -1m}`, want: "49.000001s none 2m none lookback",
		},
		"a row from the far future holds the cursor": {
			steps: `{op: initial, id: 2, stamp: 3000d}, {at: 10s, op: update, id: 1}`, want: "none 1us none 5s delay",
		},
		"a write to the far future would wait for ever": {
			steps: `{at: 5s, op: update, id: 2, stamp: 3000d}, {at: 10s, op: update, id: 1}`,
			want:  "none 1us none 5s wal",
		},
		"a backfill": {
			steps: `{op: initial, stamp: -90d}, {at: 5s, op: update, id: 2}, {at: 10s, op: update, id: 1, stamp: -30d}`,
			want:  "29d23h59m55.000001s 5s 60d 60d wal",
		},
		"a short-lived row that no poll meets": {
			steps: `{at: 10s, op: insert, id: 3}, {at: 20s, op: delete, id: 3}`, want: "0s 0s 5s 5s wal",
		},
		"an unstamped write that the lookback gets by luck": {
			steps: late + `, {at: 2s, op: update, id: 2, stamp: keep}`, want: "10.000001s 10s 1m 1m wal",
		},
		"a transaction that was open when a recording began": {
			steps: late + `, {op: initial, stamp: -90d}, {op: initial, id: 2, stamp: -0.5s}, ` +
				`{at: 1s, op: update, id: 2, stamp: keep}`,
			want: "10.000001s 10s 1m 1m lookback",
		},
		"every change to rows that are updated": {
			steps: late, goal: pipeline.EveryChange, want: "10.000001s 10s 1m 1m wal",
		},
		"every change to an outbox": {
			steps: `{at: 10s, op: insert, id: 3}`, goal: pipeline.EveryChange, want: "0s 0s 5s 5s lookback",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.goal == "" {
				c.goal = pipeline.RightCopy
			}
			a := adviceOn(t, parse(t, "rows: 2\nsteps: ["+c.steps+"]"), time.Minute, c.goal)
			got := fmt.Sprint(spell(a.Lookback), " ", spell(a.Delay), " ",
				spell(a.ProposedLookback), " ", spell(a.ProposedDelay), " ", a.Recommendation)
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

// Run proves that less would not do. This tries other polls than its own against the least.
func TestTheLeastHoldsWhereverPollsFall(t *testing.T) {
	const workload = `
{rows: 6, duration: 1m, precision: %s, soft_deletes: %t, workload: {operations: 25, seed: %d, deletes: 0.1,
 wrong_stamps: %g, key_changes: %g, truncates: 0.02, transactions: {size: 2, length: 9s, share: 0.5, rollbacks: 0.1}}}`
	for seed := range 8 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, soft := rand.New(rand.NewPCG(uint64(seed), 17)), seed%4 == 3
			s := parse(t, fmt.Sprintf(workload, []string{"1us", "5s"}[seed%2], soft, seed, float64(seed%3)/5,
				map[bool]float64{false: 0.1}[soft]))
			a := adviceOn(t, s, 20*time.Second, pipeline.RightCopy)
			if a.LateCommits == 0 || len(a.Proofs) == 0 {
				t.Fatal("the workload has no late commit")
			}

			var instants []time.Duration
			for _, step := range s.Script().Steps {
				instants = append(instants, step.At, step.At+time.Microsecond)
			}
			s.Captures = nil
			for _, share := range []float64{1, 0.3, 0.1} {
				c := capture.Settings{Method: change.MethodPoll, Cursor: change.CursorTimestamp, Every: time.Minute}
				c.ExtraPolls = slices.DeleteFunc(slices.Sorted(slices.Values(instants)),
					func(time.Duration) bool { return random.Float64() > share })
				lookback, delay := c, c
				lookback.Lookback = time.Duration(*a.Lookback)
				if s.Captures = append(s.Captures, lookback); a.Delay != nil {
					delay.Delay = time.Duration(*a.Delay)
					s.Captures = append(s.Captures, delay)
				}
			}
			captures, err := experiment.RunTemporary(t.Context(), pgtest.Disposable(t), s, experiment.Options{},
				func(draft *saved.Draft) ([]result.Capture, error) { return draft.Result.Captures, nil })
			must(t, err)
			for _, c := range captures {
				if c.LostLate() > 0 {
					t.Errorf("%+v lost %v", c.Settings, c.Lost)
				}
			}
		})
	}
}
