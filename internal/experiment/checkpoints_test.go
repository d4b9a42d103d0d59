package experiment

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
)

func TestManyTruncatesGetCheckpointsWhereThoseChangeNothing(t *testing.T) {
	var yaml strings.Builder
	yaml.WriteString("captures: [{name: log, method: wal}]\nsteps:\n")
	for i := 1; i <= 210; i++ {
		fmt.Fprintf(&yaml, "  - {at: %ds, op: insert, id: 1}\n  - {at: %[1]ds, op: truncate}\n", i)
	}
	s, err := scenario.Parse("test.yaml", []byte(yaml.String()), scenario.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	steps, limited := s.Script().Steps, *s
	limited.Log.KeepSegments = 1
	got := checkpointTimes(s, steps, true)
	if !slices.Equal(got, []time.Duration{100 * time.Second, 200 * time.Second}) {
		t.Errorf("got checkpoints at %v", got)
	}
	if checkpointTimes(s, steps, false) != nil || checkpointTimes(&limited, steps, true) != nil {
		t.Error("a given server, or a log with a limit, got checkpoints")
	}
	captured, err := RunTemporary(t.Context(), pgtest.Disposable(t), s, Options{},
		func(d *saved.Draft) (int64, error) { return d.Result.Captures[0].Captured, nil })
	if captured != 420 || err != nil {
		t.Errorf("captured %d changes of 420: %v", captured, err)
	}
}
