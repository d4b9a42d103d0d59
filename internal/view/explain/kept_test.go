package explain_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/explain"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func TestWhatARunKeepsTellsTheSameStoriesFromFewerFiles(t *testing.T) {
	const mixed = `
rows: 20
duration: 10m
workload: {operations: 200, deletes: 0.2, seed: 1}
captures: [{name: slow, method: poll, every: 2m}, {name: fast, method: poll, every: 10s}, {name: log, method: wal}]`
	for _, source := range []string{"late-commit", mixed} {
		draft := must(saved.NewDraft(filepath.Join(t.TempDir(), "run"), ""))
		t.Cleanup(draft.Discard)
		must(0, experiment.Run(t.Context(), pgtest.Disposable(t), parse(t, source), draft, experiment.Options{}))
		must(0, explain.AddStories(t.Context(), &draft.Run))
		must(0, explain.KeepAnswer(t.Context(), draft))
		must(0, draft.Save())

		without := func(patterns ...string) *saved.Run {
			dir := t.TempDir()
			must(0, os.CopyFS(dir, os.DirFS(draft.Dir)))
			for _, pattern := range patterns {
				for _, file := range must(filepath.Glob(filepath.Join(dir, pattern))) {
					must(0, os.Remove(file))
				}
			}
			return must(saved.Open(dir))
		}
		retold := without("story.json", "fates-*")
		check := func(run *saved.Run, q explain.Question) {
			t.Helper()
			for _, format := range []textview.Format{textview.Markdown, textview.JSON} {
				var got, want strings.Builder
				must(0, must(explain.Answer(t.Context(), run, q)).Write(&got, format))
				must(0, must(explain.Answer(t.Context(), retold, q)).Write(&want, format))
				if diff := cmp.Diff(want.String(), got.String()); diff != "" {
					t.Errorf("%+v: %s", q, diff)
				}
			}
		}
		check(without("*.csv"), explain.Question{})
		check(without("events-*"), explain.Question{Captures: []int{0}})
		whole := without()
		for op := range draft.Truth.Changes {
			check(whole, explain.Question{ID: op.ID, Version: op.Version})
		}
	}
}
