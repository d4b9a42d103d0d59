package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/scenarios"
)

func parse(t *testing.T, file, text string) *Scenario {
	t.Helper()
	s, err := Parse(file, []byte(text), Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func builtin(t *testing.T, name string, o Overrides) *Scenario {
	t.Helper()
	s, err := Load(name, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Scenario{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant an *Error with %q", err, want)
	}
}

func roundTrip(t *testing.T, s *Scenario) {
	t.Helper()
	data, err := s.YAML()
	if err != nil {
		t.Fatal(err)
	}
	same(t, s, parse(t, "again.yaml", string(data)))
}

const oneStep = "steps: [{at: 10s, op: update, id: 1}]\n"

const everyKey = `
name: "all: of it"
about: |
  Two "lines",
  # and a tab:	é
hazard: true
rows: 0
duration: 1h
precision: 1s
replica_identity: default
access: select-only
payload_bytes: 1_000
log: {segment_every: 10m, keep_segments: 4}
steps:
  - {at: 2, op: REKEY, id: 9007199254740993, to: 010, stamp: keep}
  - {at: "00:00:01", op: insert, id: 9007199254740993, txn: a, stamp: -5m}
  - {at: 1s, op: commit, txn: a}
  - {at: 3s, op: upsert, id: 1, txn: a, stamp: clear}
  - {at: 3.0000019, op: rollback, txn: a}
  - {at: 4s, op: truncate}
captures:
  - &fast {name: a, cursor: clock, lookback: 1m, delay: 2m, skew: -3s, page: 7}
  - {<<: *fast, name: b, every: 5m, outages: [{from: 20m, to: 30m}, {from: 0, to: 1m}], crashes: [40m, 30m]}
  - {query: "SELECT * FROM items WHERE updated_at > $1 AND payload <> 'current_date'"}
  - {method: wal, confirm: before_store, sink_delay: 2ms}
  - {name: "null", method: wal, change_table: true, retention: 1d}
expect:
  a: {lost: {delete: "> 2"}, replica: {ghost: <= 5}, lag: {p99: < 2s}, cost: {queries: 1..5}}
  wal: {unavailable: true}
`

func TestEveryKey(t *testing.T) {
	const big = 1<<53 + 1
	s := parse(t, "x.yaml", everyKey)
	same(t, &script.Script{Initial: []int64{}, Steps: []script.Step{
		{At: time.Second, Op: change.Insert, ID: big, Txn: 1, Shift: -5 * time.Minute},
		{At: time.Second, Op: change.Commit, Txn: 1},
		{At: 2 * time.Second, Op: change.Rekey, ID: big, To: 10, Stamping: script.StampKeep},
		{At: 3 * time.Second, Op: change.Upsert, ID: 1, Txn: 2, Stamping: script.StampClear},
		{At: 3*time.Second + time.Microsecond, Op: change.Rollback, Txn: 2},
		{At: 4 * time.Second, Op: change.Truncate},
	}}, s.Script())
	same(t, capture.Settings{
		Name: "b", Method: change.MethodPoll, Every: 5 * time.Minute, Cursor: change.CursorClock,
		Lookback: time.Minute, Delay: 2 * time.Minute, Skew: -3 * time.Second, Page: 7,
		Outages: []capture.Outage{{From: 0, To: time.Minute}, {From: 20 * time.Minute, To: 30 * time.Minute}},
		Crashes: []time.Duration{30 * time.Minute, 40 * time.Minute},
	}, s.Captures[1])
	same(t, 10*time.Second, s.Captures[2].Timeout)
	var rules []string
	for _, e := range s.Expect {
		rules = append(rules, fmt.Sprint(e.Capture, " ", e.Measure, " ", e.Rule()))
	}
	same(t,
		[]string{"a delete >= 3", "a ghost <= 5", "a lag_p99 < 2s", "a queries 1..5", "wal unavailable = true"}, rules)
	roundTrip(t, s)
}

func TestDefaults(t *testing.T) {
	s := parse(t, "dir/mine.yaml", oneStep)
	same(t, "mine", s.Name)
	same(t, 10*time.Second+time.Microsecond, s.Duration)
	same(t, builtin(t, "", Overrides{}).Captures, s.Captures)
	same(t, 8, parse(t, "x.yaml", oneStep+"live: true").Writers)
	same(t, "live", builtin(t, "", Overrides{Live: true}).Name)
}

func TestWhenTheLogIsReadInBatches(t *testing.T) {
	const slot, log = "makes a permanent replication slot", "forces checkpoints and fills the log"
	for _, c := range []struct {
		top, keys string
		every     time.Duration
		risks     []string
	}{
		{"", "", 0, nil},
		{"", "sink_delay: 1ms, confirm: with_data", 0, nil},
		{"", "every: 5s", 5 * time.Second, nil},
		{"", "confirm: after_store", time.Minute, nil},
		{"", "crashes: [5s]", time.Minute, []string{slot}},
		{"", "outages: [{from: 1s, to: 5m}]", time.Minute, []string{slot}},
		{"", "change_table: true, crashes: [5s]", time.Minute, nil},
		{"log: {segment_every: 1s}", "", time.Minute, []string{slot, log}},
		{"access: select-only", "", 0, []string{"creates a role"}},
	} {
		s := parse(t, "x.yaml", oneStep+c.top+"\ncaptures: [{method: wal, "+c.keys+"}]")
		same(t, c.every, s.Captures[0].Every)
		same(t, c.risks, s.Risks())
	}
}

func TestBadYAML(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	capture := func(keys string) string { return oneStep + "captures:\n  - {" + keys + "}" }
	for _, c := range [][2]string{
		{"", "x.yaml: the file is empty"},
		{"at,op,id", "must be a mapping"},
		{"rows: 1", "needs one of steps, script and workload"},
		{oneStep + "workload: {}", "line 2: steps and workload do not go together"},
		{"script: /etc/hosts", "line 1: script names a file"},
		{oneStep + "rowz: 1", "line 2: unknown key \"rowz\"\nTry: rows"},
		{oneStep + "rows: 1\nrows: 2", `line 3: the key "rows" is given twice`},
		{oneStep + "rows: [1]", "line 2: rows must be a single value, not a list"},
		{oneStep + "duration: soon", `line 2: duration: "soon" is not a time`},
		{oneStep + "writers: 2", "line 2: writers is for a live scenario"},
		{oneStep + `name: "\e[31m"`, "control character"},
		{oneStep + "---\nrows: 1", "line 2: a second YAML document"},
		{oneStep + "expect:\n  wal:\n    lost: >= 1", "line 4: not valid YAML"},
		{oneStep + "expect:\n  wal: {lost: >= 1}", "Try: quotes round a bound"},
		{oneStep + "expect:\n  wall: {lost: 0}", "line 3: unknown capture \"wall\"\nTry: wal"},
		{oneStep + "expect:\n  wal: {replica: {tie: 0}}", `line 3: unknown measure "tie"`},
		{oneStep + "expect:\n  wal: {tie: 1, lost: {tie: 0}}", "two rules for tie"},
		{"steps: []", "no writes"},
		{"steps:\n - at:1s\n   op: update", "Try: a space after each key's colon"},
		{"steps: [{at:1s, op: update, id: 1}]", "Try: a space after each key's colon"},
		{"steps:\n - at: 1s\n  op: update", "Try: the same indent"},
		{"steps:\n - at: 1s\n    op: update", "Try: the same indent"},
		{oneStep + "about: Test: one", "Try: quotes round a text"},
		{oneStep + "captures:\n  method: wal", `Try: "- " before`},
		{"steps: [{at: 1787000000, op: update, id: 1}]", "looks like a Unix time\nTry: "},
		{"steps: [{at: 1787000000123, op: update, id: 1}]", "looks like a Unix time"},
		{"steps: [{at: 1, op: update, id: 1, stamp: null}]", "stamp takes keep, clear or a shift"},

		{capture("name: a"), "line 3: a capture needs a method"},
		{capture("method: diff, page: 3"), "page is for method poll, not diff"},
		{capture("method: poll, confirm: with_data"), "confirm is for method wal"},
		{capture("method: poll, every: 0"), `every: "0" is below the least`},
		{capture("cursor: xmin, lookback: 1m"), "lookback does not go with cursor xmin"},
		{capture("query: x, page: 1"), "page does not go with query"},
		{capture("skew: 1m"), "skew needs cursor: clock or a delay"},
		{capture("timeout: 1m"), "timeout is for a poller with its own query"},
		{capture("method: wal, retention: 1h"), "retention needs change_table"},
		{capture("method: wal, change_table: true, confirm: after_store"), "confirm does not go with change_table"},
		{
			capture("query: select CURRENT_TIMESTAMP"),
			"line 3: \"CURRENT_TIMESTAMP\" reads the real clock, and this scenario's is scripted\nTry: now()",
		},
		{capture("method: wal, outages: [{from: 5s}]"), "an outage needs the key to"},
		{capture("method: wal, outages: [{from: 5s, to: 5s}]"), "must end after it begins"},
		{capture("method: wal, outages: [{from: 1, to: 5}, {from: 4, to: 6}]"), "overlaps"},
		{capture("method: wal, outages: [{from: 1, to: 5}], crashes: [1]"), "the crash at 1s is in the outage"},
		{capture("method: wal, crashes: [61]"), "comes after the last poll"},
		{capture("method: wal") + "\n  - {method: wal}", `line 4: two captures are named "wal"`},

		{"workload: {deletes: 5}", "not a share"},
		{"workload: {deletes: NaN}", "not a share"},
		{"workload: {deletes: 0.6, inserts: 50%}", "add up to more than 1"},
		{"workload: {hot: {rows: 5000, share: 1}}", "more rows than the 5000 hot ones"},
		{"workload: {burst: {from: 23h, to: 25h, share: 1}}", "must be a part of the duration"},
		{"rows: 0\nworkload: {}", "needs rows"},

		{"workload: {operations: 20000001}", "past the limit of 20,000,000"},
		{"workload: {}\nrows: 10000001", "past the limit of 10,000,000"},
		{"workload: {}\npayload_bytes: 1000000", "past the limit of 16 GiB"},
		{"workload: {}\nduration: 11000d", "past the limit of 10 years"},
		{"workload: {}\nlog: {segment_every: 1s}", "86,400 segments"},
		{"workload: {}\ncaptures: [{method: diff, every: 1ms}]", "poll 86,400,000 times"},
		{capture("method: diff, outages: [{from: 0, to: 3000d}]"), "poll 4,320,000 times"},
		{oneStep + "captures: [" + strings.Repeat("{}, ", 65) + "]", "65 captures are past the limit"},
		{bomb, "more than the limit of 1,000,000 values"},
		{"a: &a [*a]", "inside its own anchor"},
		{strings.Repeat("[", 99) + strings.Repeat("]", 99), "nest deeper"},
		{strings.Repeat("#", input.MaxYAMLBytes+1), "larger than the limit"},
	} {
		_, err := Parse("x.yaml", []byte(c[0]), Overrides{})
		refused(t, err, c[1])
	}
}

func TestProblemsAreCapped(t *testing.T) {
	_, err := Parse("x.csv", []byte("at,op,id\n"+strings.Repeat("1,update,x\n", 50)), Overrides{})
	same(t, 10, strings.Count(err.Error(), "x.csv: line"))
	refused(t, err, "and more")
}

func TestOverrides(t *testing.T) {
	plain := builtin(t, "", Overrides{})
	same(t, plain, builtin(t, "", Overrides{Rows: new(5000), Seed: new(uint32(20260818)), Burst: &script.Burst{}}))

	s := builtin(t, "", Overrides{Every: []time.Duration{time.Minute, 90 * time.Second}})
	same(t, "poll-1m30s", s.Captures[1].Name)
	same(t, true, s.IsReferenceDay())
	same(t, slices.Concat(plain.Expect[:3], plain.Expect[15:]), s.Expect)

	s = builtin(t, "", Overrides{Captures: []capture.Settings{{Name: "poll-1m", Method: change.MethodPoll, Page: 5}}})
	same(t, time.Minute, s.Captures[0].Every)
	same(t, 0, len(s.Expect))

	for _, o := range []Overrides{
		{Deletes: new(0.0)},
		{Seed: new(uint32(0))},
		{Duration: new(time.Hour)},
		{Hot: &script.Hot{Rows: 5, Share: 0.5}},
		{Transactions: &script.Transactions{Size: 3, Length: time.Second, Share: 0.5}},
	} {
		s = builtin(t, "", o)
		same(t, false, s.IsReferenceDay())
		same(t, 0, len(s.Expect))
		roundTrip(t, s)
	}
	same(t, true, builtin(t, "nightly-batch", Overrides{Burst: &script.Burst{}}).IsReferenceDay())

	for want, o := range map[string]Overrides{
		"seed is for a generated workload":     {Seed: new(uint32(1))},
		`rows: "-1" is below the least`:        {Rows: new(-1)},
		"every: 0s is below the least":         {Every: []time.Duration{0}},
		`two captures are named "poll-1m"`:     {Every: []time.Duration{time.Minute, time.Minute}},
		"page is for method poll":              {Captures: []capture.Settings{{Method: change.MethodWAL, Page: 1}}},
		"at 1m10s is not before the duration,": {Duration: new(time.Minute)},
	} {
		_, err := Load("late-commit", o)
		refused(t, err, want)
	}
}

func TestLoad(t *testing.T) {
	_, err := Load("late-comit", Overrides{})
	refused(t, err, "Try: late-commit")
	_, err = Load("absent.yaml", Overrides{})
	refused(t, err, "absent.yaml: ")
	_, err = LoadBuiltin("../scenarios/tie", Overrides{})
	refused(t, err, "no scenario is named")
}

func TestLongScriptIsSavedBesideItsScenario(t *testing.T) {
	generated := builtin(t, "", Overrides{
		Operations: new(fewSteps), Transactions: &script.Transactions{Size: 3, Length: time.Hour, Share: 0.5},
	}).Script()
	generated.Steps[0].Shift = -1500 * time.Millisecond
	var text bytes.Buffer
	same(t, nil, generated.WriteCSV(&text))
	s := parse(t, "ops.csv", text.String())
	same(t, generated.Steps, s.Script().Steps)

	dir := t.TempDir()
	same(t, 2, len(s.Files()))
	for _, file := range s.Files() {
		text.Reset()
		same(t, nil, file.Write(&text))
		same(t, nil, os.WriteFile(filepath.Join(dir, file.Name), text.Bytes(), 0o600))
	}
	same(t, s, builtin(t, filepath.Join(dir, ScenarioFile), Overrides{}))
}

func TestBuiltins(t *testing.T) {
	files, _ := fs.Glob(scenarios.Files, "*.yaml")
	same(t, len(files), len(scenarios.Names))
	manual, err := os.ReadFile("../../docs/scenarios.md")
	same(t, nil, err)
	for i, b := range Builtins() {
		s := builtin(t, b.Name, Overrides{})
		if b.Name != scenarios.Names[i] || b.About == "" || len(s.Expect) == 0 {
			t.Errorf("%s needs its file's name, an about and an expect", scenarios.Names[i])
		}
		if !bytes.Contains(manual, []byte("`"+b.Name+"`")) {
			t.Errorf("the manual leaves out %s", b.Name)
		}
		if b.Hazard && len(s.Risks()) > 0 {
			t.Errorf("%s is in the matrix, but %v", b.Name, s.Risks())
		}
		roundTrip(t, s)
	}
}

func FuzzYAML(f *testing.F) {
	f.Add(everyKey)
	for _, name := range []string{"late-commit", "live", "retention", "nightly-batch"} {
		source, _ := Source(name)
		f.Add(string(source))
	}
	f.Fuzz(func(t *testing.T, text string) { fuzz(t, "x.yaml", text) })
}

// fuzz wants a harmless *Error, or a scenario that can be run and saved.
func fuzz(t *testing.T, file, text string) {
	s, err := Parse(file, []byte(text), Overrides{})
	if err != nil {
		refused(t, err, "")
		if message := strings.ReplaceAll(err.Error(), "\n", ""); message != humanize.Text(message) {
			t.Errorf("a control character in %q", message)
		}
		return
	}
	if s.Rows+s.Operations() < 20_000 && len(s.Script().Steps) < s.Operations() {
		t.Error("the script is short")
	}
	roundTrip(t, s)
}
