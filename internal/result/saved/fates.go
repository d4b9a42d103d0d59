package saved

import (
	"context"
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/tally"
)

// Fates is the part of a judgment that most views need. A run keeps it, so that they need not read its events.
type Fates struct {
	// Names lists the fates that occur, and Codes has each operation's place in that list.
	Names []change.Fate `json:"fates"`
	Codes []byte        `json:"operations"`
	// WrongRows are the ids that the copy has wrong, in order.
	WrongRows []int64 `json:"wrong_rows"`
}

func fatesOf(judgment *tally.Judgment) *Fates {
	f := &Fates{Codes: make([]byte, len(judgment.Fates))}
	for i, fate := range judgment.Fates {
		if !slices.Contains(f.Names, fate) {
			f.Names = append(f.Names, fate)
		}
		f.Codes[i] = byte(slices.Index(f.Names, fate))
	}
	for i := range judgment.WrongRows {
		f.WrongRows = append(f.WrongRows, judgment.WrongRows[i].ID)
	}
	return f
}

// Fate returns what became of op.
func (f *Fates) Fate(op *change.Operation) change.Fate { return f.Names[f.Codes[op.Version-1]] }

// Fates loads the run, and returns those of these captures. What it returns runs parallel to Result.Captures.
// A capture whose fates the run has not kept is judged.
func (r *Run) Fates(ctx context.Context, captures ...int) ([]*Fates, error) {
	if err := r.Load(); err != nil {
		return nil, err
	}
	var unjudged []int
	for _, i := range captures {
		if r.fates[i] == nil && !r.ReadKept(fatesFile(i), &r.fates[i]) {
			unjudged = append(unjudged, i)
		}
	}
	judgments, err := r.JudgeEach(ctx, unjudged)
	if err != nil {
		return nil, err
	}
	for _, i := range unjudged {
		r.fates[i] = fatesOf(judgments[i])
	}
	return r.fates, nil
}

// attachFates keeps those of each capture that has been judged.
func (d *Draft) attachFates() error {
	for i, judgment := range d.judgments {
		if judgment == nil {
			continue
		}
		if err := d.Keep(fatesFile(i), fatesOf(judgment)); err != nil {
			return err
		}
	}
	return nil
}
