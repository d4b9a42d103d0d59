//go:build unix

package scorecard_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/cdclab/cdclab/internal/pipeline/consumertest"
)

var reportedFailure = regexp.MustCompile("(?m)`lab audit ([\\w-]+)[^`]*` \\| `([\\w-]+)` \\|$")

// The page of real failures may name only the trials that TestEveryPlantedBugFails runs.
func TestEachReportedFailureNamesTheTrialThatFindsIt(t *testing.T) {
	page, err := os.ReadFile("../../../docs/failures.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]bool{}
	for _, row := range reportedFailure.FindAllStringSubmatch(string(page), -1) {
		trial, bug := row[1], row[2]
		if listed[bug] = true; trial != catches[bug] {
			t.Errorf("the page finds %s with %s, and the tests with %q", bug, trial, catches[bug])
		}
	}
	for _, bug := range consumertest.ReportedBugs {
		if !listed[bug.Name] {
			t.Errorf("the page has no row for %s", bug.Name)
		}
	}
}
