package script

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant an *Error with %q", err, want)
	}
}

func read(text string, o Options) (*Script, error) {
	p := &input.Problems{File: "x.csv"}
	var d Draft
	d.ReadCSV(p, strings.NewReader(text))
	if p.Count() > 0 {
		return nil, p.Err()
	}
	return d.Check(p, o), p.Err()
}

func mustRead(t *testing.T, text string) *Script {
	t.Helper()
	s, err := read(text, Options{InferRows: true})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestNewChecksStepsAsAFileWould(t *testing.T) {
	got, err := newScript([]Step{
		{At: 2 * time.Second, Op: change.Commit, Txn: 7},
		{At: time.Second, Op: change.Update, ID: 4, Txn: 7},
		{Op: Initial, ID: 5, Shift: -time.Hour},
	}, Options{InferRows: true})
	same(t, nil, err)
	same(t, mustRead(t, "at,op,id,txn,stamp\n2,commit,,a\n1,update,4,a\n,initial,5,,-1h"), got)

	for want, step := range map[string]Step{
		"line 2: insert of row 1, which already exists": {Op: change.Insert, ID: 1},
		"line 2: update needs a value for id":           {Op: change.Update},
		"line 2: at: \"-1s\" is below the least":        {At: -time.Second, Op: change.Truncate},
		"line 2: initial takes no value for at":         {At: time.Second, ID: 1},
		"never ends":                                    {Op: change.Delete, ID: 1, Txn: 1},
	} {
		_, err := newScript([]Step{{Op: change.Update, ID: 1}, step}, Options{Rows: 1})
		refused(t, err, want)
	}
}

// newScript checks steps made in code as it would a file's, and sorts them by time.
// An error's line is the step's position, from 1.
func newScript(steps []Step, o Options) (*Script, error) {
	var p input.Problems
	d := Draft{Tables: o.Tables}
	d.AddScript(&p, &Script{Steps: steps, Tables: o.Tables})
	if p.Count() > 0 {
		return nil, p.Err()
	}
	return d.Check(&p, o), p.Err()
}
