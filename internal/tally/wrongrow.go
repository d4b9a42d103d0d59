package tally

import "github.com/cdclab/cdclab/internal/change"

// WrongRow is a row in which a copy differs from the table.
type WrongRow struct {
	ID int64
	// Copy and Table are the row in each. One that is absent is Deleted, and has no ID.
	Copy, Table change.State
	// Invented says that the row never had the copy's values.
	Invented bool
	Kind     change.Flaw
	// Missed is the change whose loss left the row wrong, and Cause why that was lost. If there is none, Cause.Fate
	// is SnapshotGap for an initial row that a first copy left out, NoFate for a Repeated one, Altered for one that a
	// destination has up to date but with other values, and else Unexplained.
	Missed *change.Operation
	Cause  Cause
	// Difference is what a destination's comparison found.
	Difference change.Difference
	// Joined says that Missed is a change to another table, and that the row itself is up to date.
	Joined bool
}

// addWrongRow counts a row and finds its cause, unless the capture did not owe it.
func (j *Judgment) addWrongRow(row WrongRow, m *matcher) {
	history, _ := m.truth.split(row.ID, int64(len(m.truth.Operations)))
	var last *change.Operation
	if len(history) > 0 {
		last = m.truth.operation(history[len(history)-1])
	}
	if refusal := m.evidence.Refusal; refusal != nil && row.Kind != change.Repeated && !row.Invented {
		neverCaughtUp := refusal.CaughtUp.Xmax == 0
		if neverCaughtUp || last != nil && !m.evidence.Owes(last) {
			return
		}
	}

	switch elsewhere := m.truth.missedElsewhere(&row); {
	case row.Kind == change.Repeated, row.Difference.Key != "":
	case elsewhere != nil:
		if row.Joined, row.Missed, row.Cause.Fate = true, elsewhere, change.Joined; j.causes.excuse(elsewhere) {
			row.Cause = j.causes.of(elsewhere)
		}
	case row.Kind == change.Stale && row.Difference.Columns != nil && row.Copy == row.Table:
		row.Cause.Fate = m.evidence.FateOfCorrupt()
	case last == nil && m.evidence.FirstCopy != nil && row.Kind == change.Missing && !m.copied[m.truth.numbers[row.ID]]:
		row.Cause.Fate = change.SnapshotGap
	case last == nil:
		row.Cause.Fate = change.Unexplained
	case m.evidence.FinalOnly && m.evidence.ReadsTable && last.Did == change.Rekey && last.OldID == row.ID:
		row.Missed, row.Cause.Fate = last, change.Deleted // whether or not a poll returned it under the new key
	case m.evidence.FinalOnly && row.Copy.Version < last.Version:
		row.Missed, row.Cause = j.missedByDestination(&row, history)
	case j.Fate(last).Lost(),
		// The first copy had the row under both its keys.
		last.OldID == row.ID && m.evidence.BeforeReady(last) && !m.oldKeyRemoved[last]:
		row.Missed, row.Cause = last, j.Cause(last)
	default:
		row.Cause.Fate = change.Unexplained
	}
	j.Replica.add(row.Kind)
	j.WrongRows = append(j.WrongRows, row)
}

// missedByDestination blames a row's last change. But a destination may pass over updates to a row that it lacks,
// so for a missing row it blames the insert, if a fault or a gap took that.
func (j *Judgment) missedByDestination(row *WrongRow, history []int32) (*change.Operation, Cause) {
	truth, i := j.causes.truth, len(history)-1
	last := truth.operation(history[i])
	for i > 0 && truth.operation(history[i]).Did == change.Update {
		i--
	}
	insert := truth.operation(history[i])
	if row.Kind == change.Missing && j.causes.excuse(insert) && !j.causes.excuse(last) {
		return insert, j.causes.of(insert)
	}
	return last, j.causes.of(last)
}

// WrongByCause counts the wrong rows that have a cause.
func (j *Judgment) WrongByCause() (counts map[change.Fate]int64) {
	for i := range j.WrongRows {
		if fate := j.WrongRows[i].Cause.Fate; fate != change.NoFate {
			if counts == nil {
				counts = map[change.Fate]int64{}
			}
			counts[fate]++
		}
	}
	return counts
}
