//go:build unix

package pipeline_test

import (
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shell runs a script with the server's own programs first on its path.
func shell(server *pg.Server, script string) []string {
	return []string{"sh", "-c", `PATH=$0:$PATH; ` + script, filepath.Dir(server.Bin("psql"))}
}

// perform audits a built-in scenario, and returns the pipeline's part of the result.
func perform(
	t *testing.T, server *pg.Server, name string, every time.Duration, p pipeline.Pipeline,
) (*result.Capture, error) {
	t.Helper()
	p.Every = every
	s, err := scenario.LoadBuiltin(name, scenario.Overrides{Pipeline: &p})
	if err != nil {
		t.Fatal(err)
	}
	return only(run(t, server, s))
}

// performYAML audits the scenario in source.
func performYAML(t *testing.T, server *pg.Server, source string, p pipeline.Pipeline) (*saved.Run, error) {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(source), scenario.Overrides{Pipeline: &p})
	if err != nil {
		t.Fatal(err)
	}
	return run(t, server, s)
}

func run(t *testing.T, server *pg.Server, s *scenario.Scenario) (*saved.Run, error) {
	t.Helper()
	draft, err := saved.Temporary()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(draft.Discard)
	return &draft.Run, experiment.Run(t.Context(), server, s, draft, experiment.Options{Messages: io.Discard})
}

// only returns the one capture of a run.
func only(run *saved.Run, err error) (*result.Capture, error) {
	if err != nil {
		return nil, err
	}
	return &run.Result.Captures[0], nil
}

// meets returns a check of perform's results against rules.
func meets(t *testing.T, rules string) func(*result.Capture, error) {
	return func(c *result.Capture, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		expect, err := scenario.ParsePipelineRules(pipeline.New(), rules)
		if err != nil {
			t.Fatal(err)
		}
		for _, rule := range expect {
			if n, measured := c.Value(rule.Measure); !measured || !rule.Bound.Holds(n) {
				t.Errorf("%s is %d (measured: %t), want %s", rule.Measure, n, measured, rule.Rule())
			}
		}
	}
}

const (
	lossless  = pipeline.EveryChangeRules
	rightCopy = pipeline.RightCopyRules
	flawless  = lossless + ",duplicates=0"
)
