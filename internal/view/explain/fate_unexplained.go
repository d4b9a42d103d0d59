package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/view/wording"
)

func whyUnexplained(l *loss) text {
	switch next := l.truth.Next(l.op.ID, l.op.Version); {
	case l.corrupt != nil:
		wrong := cmp.Or(l.wrongValues(l.op.ID, l.op.Version), l.wrongColumns())
		return say("; its event arrived with the wrong " + plain(wrong))
	case l.Poll != nil && l.evidence.ReadsTable: // this and the next: a run saved before the fate skipped existed
		return say("; the poll at @ could see it, and did not return it", l.Poll.At)
	case l.evidence.ReadsTable && l.pollAfterCommit() != nil:
		return say(" with the stamp @, and no poll read as far as that", l.at(l.op.UpdatedAt))
	case next != nil && !l.op.Removes():
		return say(" and stood until the "+verb(next)+" at @; no event for it arrived", next.Ended)
	}
	return say(", and no event for it arrived")
}

// wrongValues names the columns that the capture got wrong in one version of a row, each with both values.
func (c *captureRun) wrongValues(id, version int64) string {
	return c.mismatches(id, version, func(m change.Mismatch) string {
		return fmt.Sprintf("%s (%s in place of %s)", wording.Column(m.Column, m.Before), m.Got, m.Want)
	})
}

func (c *captureRun) mismatches(id, version int64, word func(change.Mismatch) string) string {
	var wrong []string
	for _, m := range c.evidence.Lookup.Mismatches {
		if m.Version == version && (version > 0 || m.ID == id) && !slices.Contains(wrong, word(m)) {
			wrong = append(wrong, word(m))
		}
	}
	if wrong == nil {
		return ""
	}
	return humanize.List(wrong)
}

// wrongColumns names those in which the corrupt event differs from the change that it reports.
func (l *loss) wrongColumns() string {
	e, op := l.corrupt, l.op
	if l.truth.Tables != nil {
		name := func(m change.Mismatch) string { return wording.Column(m.Column, m.Before) }
		return cmp.Or(l.mismatches(op.ID, op.Version, name), "values")
	}
	got, want := e.Row.State(), op.State()
	if op.Removes() || got == want {
		return "before image"
	}
	if got.UpdatedAt == change.Infinity { // what an event gets for a value that could not be read
		return "updated_at or deleted flag, which could not be read"
	}
	var wrong []string
	for i, differs := range []bool{
		got.ID != want.ID, got.Digest != want.Digest, got.UpdatedAt != want.UpdatedAt, got.Deleted != want.Deleted,
	} {
		if differs {
			wrong = append(wrong, []string{"id", "payload", "updated_at", "deleted flag"}[i])
		}
	}
	return humanize.List(wrong)
}

func remedyUnexplained(l *loss) string {
	remedy := "The evidence points to no setting."
	switch {
	case l.corrupt != nil:
		remedy = "The capture saw the change, so look at how it converts values."
	case l.evidence.ReadsTable && l.userSQL():
		return remedyCursor(l)
	case l.evidence.ReadsTable:
		return l.pollerRemedy()
	}
	for _, c := range l.run.Result.Captures {
		if c.Score != nil && c.TotalLost() == 0 {
			return remedy + " In the same run, " + c.Name + " caught it."
		}
	}
	return remedy
}
