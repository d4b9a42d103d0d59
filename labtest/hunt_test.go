package labtest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/labtest"
)

// failures is a test that keeps its errors.
type failures struct {
	*testing.T
	text string
}

func (f *failures) Error(args ...any) { f.text += fmt.Sprint(args...) }

func TestHunt(t *testing.T) {
	lab := labtest.Lab{Poll: naivePoller, Promises: "right_copy"}
	search := labtest.Search{Runs: 4, Jobs: 2, Accept: []string{
		"transaction", "rekey", "truncate", "keep_stamp", "clear_stamp", "shift_stamp", "coarse_stamps",
		"add_column", "rename_column", "drop_column", "retype_column", "soft_deletes", "missing", "stale",
	}}
	failed := &failures{T: t}
	labtest.Hunt(failed, lab, search)
	if !strings.Contains(failed.text, "steps:\n      - {at: 10s, op: delete, id: 1}\n\n") {
		t.Errorf("want a lone delete in:\n%s", failed.text)
	}
	search.Accept = append(search.Accept, "delete")
	labtest.Hunt(t, lab, search)
}
