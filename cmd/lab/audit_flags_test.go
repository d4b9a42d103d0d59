//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/pipeline"
)

func TestFlagsOverrideAPipelineFile(t *testing.T) {
	t.Setenv("LAB_DESTINATION_DSN", "")
	dir := t.TempDir()
	path := filepath.Join(dir, "mine.yaml")
	if err := os.WriteFile(path, []byte("{command: [sh], events: rows, every: 1m, settle: 3s}"), 0o600); err != nil {
		t.Fatal(err)
	}
	parse := func(flags string) (*pipeline.Pipeline, error) {
		cmd := auditCommand()
		if err := cmd.ParseFlags(append([]string{"--pipeline", path}, strings.Fields(flags)...)); err != nil {
			t.Fatal(err)
		}
		return pipelineFromFlags(cmd, cmd.Flags().Args())
	}
	for flags, override := range map[string]func(*pipeline.Pipeline){
		"":                      func(*pipeline.Pipeline) {},
		"--settle 0 --every 1h": func(p *pipeline.Pipeline) { p.Settle, p.Every = 0, time.Hour },
		"--events SINGER":       func(p *pipeline.Pipeline) { p.Events = "singer" },
		"--promises right_copy": func(p *pipeline.Pipeline) { p.Promises = pipeline.RightCopy },
		"--destination copy":    func(p *pipeline.Pipeline) { p.Events, p.Destination.Tables = "", []string{"copy"} },
		"--from -":              func(p *pipeline.Pipeline) { p.Command, p.Every, p.From = nil, 0, "-" },
		"-- cat":                func(p *pipeline.Pipeline) { p.Command, p.Dir, p.Expand = []string{"cat"}, "", false },
	} {
		want := &pipeline.Pipeline{
			Command: []string{"sh"}, Dir: dir, Expand: true, Events: "rows",
			Every: time.Minute, Settle: 3 * time.Second,
		}
		override(want)
		got, err := parse(flags)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", flags, err, diff)
		}
	}
	for flags, want := range map[string]string{
		"--every 0":                     "--every: ",
		"--timeout 0":                   "--timeout: ",
		"--events xml":                  "is not one of airbyte, debezium",
		"--destination c --events rows": "neither --events nor --from",
		"--destination c --promises every_change": "cannot be checked",
		"--destination-dsn postgres://db":         "has no table",
		"--from - -- cat":                         "this one has a command",
		"--from - --every 1m":                     "needs a command",
		"-- ./absent":                             "start the pipeline",
	} {
		if _, err := parse(flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}
