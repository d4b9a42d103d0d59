package labtest_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/labtest"
)

// TestScorecard runs itself again, to see a subtest fail.
func TestScorecard(t *testing.T) {
	const inner = "LABTEST_INNER_SCORECARD"
	if os.Getenv(inner) != "" {
		labtest.Scorecard(t, labtest.Lab{Poll: naivePoller, Promises: "right_copy"}, labtest.Trials{
			Only:   []string{"overwrite", "hard-delete", "late-commit", "add-column", "table-shop"},
			Accept: []string{"hard-*"}, Jobs: 2,
		})
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestScorecard$", "-test.v")
	cmd.Env = append(os.Environ(), inner+"=1")
	output, _ := cmd.CombinedOutput() // its exit code follows from what it prints
	for _, want := range []string{
		"--- PASS: TestScorecard/overwrite", "--- SKIP: TestScorecard/hard-delete",
		"--- FAIL: TestScorecard/late-commit", "--- SKIP: TestScorecard/table-shop", "left a wrong copy (1 stale)",
		"--- FAIL: TestScorecard/add-column", "refused: ", // as it cannot scan the new column
	} {
		if !strings.Contains(string(output), want) {
			t.Errorf("want %q in:\n%s", want, output)
		}
	}
}
