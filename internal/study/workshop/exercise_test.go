package workshop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/scenario"
)

func TestEveryExerciseIsComplete(t *testing.T) {
	minutes := 0
	for _, e := range Exercises() {
		if !e.inPartTwo() {
			minutes += e.Minutes
		}
		text := string(e.file(readme))
		if !strings.HasPrefix(e.Name, fmt.Sprintf("%02d-", e.Number)) || strings.HasPrefix(e.Title, "#") {
			t.Errorf("%s, %q is not numbered %d", e.Name, e.Title, e.Number)
		}
		if len(e.Hints) < 3 || e.Learned == "" || e.Minutes == 0 {
			t.Errorf("%s lacks hints, a lesson or a time", e.Name)
		}
		wanted := []string{"`" + e.File + "`", fmt.Sprintf("lab workshop check %d\n", e.Number)}
		for _, rule := range must(scenario.ParseExpect("", e.Goal+","+e.Budget)) {
			if limit := rule.Bound.Max; rule.Measure == measure.LagWorst {
				wanted = append(wanted, strings.TrimSuffix(rule.Measure.Format(limit), "m")+" minute")
			} else if limit > 0 {
				wanted = append(wanted, " "+humanize.Count(limit))
			}
		}
		for _, words := range wanted {
			if !strings.Contains(text, words) {
				t.Errorf("%s: the README does not say %q", e.Name, words)
			}
		}
	}
	if minutes > 85 {
		t.Errorf("the exercises take %d of the ninety minutes, and leave none to begin and end", minutes)
	}
}

func TestFind(t *testing.T) {
	for name, want := range map[string]int{
		"1": 1, "01": 1, "10": 10, "05-late-commit": 5, "05-l": 5, "late-commit": 5, "Late": 5, "retention": 10,
		"./05-late-commit/": 5, `..\05-late-commit\query.sql`: 5,
	} {
		if e, err := Find(name); err != nil || e.Number != want {
			t.Errorf("Find(%q) = %v, %v; want exercise %d", name, e, err, want)
		}
	}
	for name, want := range map[string]string{
		"no": "06-no-repeats and 11-no-log", "0": "no exercise", "99": "no exercise", "": "no exercise",
	} {
		_, err := Find(name)
		requireFault(t, err, want)
	}
}
