package explain

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/tally"
)

// WorstCopy tells how a row of a wrong copy came to be wrong. It takes the worst
// copy that no loss accounts for, or else the worst of all. It is nil if all are right.
func WorstCopy(ctx context.Context, run *saved.Run) (*result.WrongRow, error) {
	wrong := slices.DeleteFunc(run.Result.Verdict().Ranking, func(s result.Standing) bool { return s.Copy.Right() })
	if len(wrong) == 0 {
		return nil, nil
	}
	slices.Reverse(wrong)
	chosen := wrong[max(0, slices.IndexFunc(wrong, func(s result.Standing) bool { return s.Lost == 0 }))]
	rows, err := wrongRows(ctx, run, Question{Captures: []int{run.Result.Index(chosen.Capture)}})
	if err != nil {
		return nil, err
	}
	for capture, row := range rows {
		return tellWrongRow(run, capture, row, new(timeline))
	}
	return nil, nil
}

func hasWrongRows(c *result.Capture) bool {
	return c.FinalState != nil && !c.FinalState.Right() || c.Score != nil && !c.Replica.Right()
}

// wrongRows yields those that q asks for, each with its capture's index, by capture and then by id.
func wrongRows(ctx context.Context, run *saved.Run, q Question) (iter.Seq2[int, *tally.WrongRow], error) {
	captures := slices.DeleteFunc(slices.Clone(q.captures(run.Result)), func(i int) bool {
		return !hasWrongRows(&run.Result.Captures[i])
	})
	judgments, err := run.JudgeEach(ctx, captures)
	return func(yield func(int, *tally.WrongRow) bool) {
		for _, capture := range captures {
			for i := range judgments[capture].WrongRows {
				row := &judgments[capture].WrongRows[i]
				asked := (q.ID == 0 || q.ID == row.ID) && (q.Fate == change.NoFate || q.Fate == row.Cause.Fate)
				if asked && !yield(capture, row) {
					return
				}
			}
		}
	}, err
}

// findWrongRow returns nil if the capture's copy has row id right. Only otherwise does it read the events.
func findWrongRow(ctx context.Context, run *saved.Run, capture int, id int64) (*tally.WrongRow, error) {
	fates, err := run.Fates(ctx, capture)
	if err != nil {
		return nil, err
	}
	i, wrong := slices.BinarySearch(fates[capture].WrongRows, id)
	if !wrong {
		return nil, nil
	}
	judgment, err := run.Judge(ctx, capture)
	if err != nil || i >= len(judgment.WrongRows) {
		return nil, err
	}
	return &judgment.WrongRows[i], nil
}

func lastChange(truth *tally.Truth, id int64) (last *change.Operation) {
	for op := truth.Next(id, 0); op != nil; op = truth.Next(id, op.Version) {
		last = op
	}
	return last
}

// leftOut reports whether the row stood from the start, and the first copy did not bring it.
func leftOut(row *tally.WrongRow) bool {
	return row.Missed == nil && row.Cause.Fate == change.SnapshotGap
}

func keyLeft(row *tally.WrongRow, last *change.Operation) bool {
	return last != nil && last.Did == change.Rekey && last.OldID == row.ID
}

// tellWrongRow says how a row came to be wrong in a capture's copy, and adds to line what bears on it.
func tellWrongRow(run *saved.Run, capture int, row *tally.WrongRow, line *timeline) (*result.WrongRow, error) {
	var suspects []*change.Operation
	if row.Missed != nil && row.Cause.Fate == run.Evidence[capture].FateOfCorrupt() {
		suspects = append(suspects, row.Missed)
	}
	c, err := readCapture(run, capture, suspects...)
	if err != nil {
		return nil, err
	}
	told := &result.WrongRow{Capture: c.name, Row: run.Row(row.ID), Kind: string(row.Kind)}
	last, destination := lastChange(run.Truth, row.ID), run.Result.Captures[capture].FinalState != nil
	if last != nil {
		told.Version = last.Version
	}

	switch {
	case row.Kind == change.Repeated:
		told.Story = fmt.Sprintf("The destination has row %s more than once.", told.Row)
		told.Remedy = "After a fault, changes come again: write by key, with an upsert, " +
			"and give the table a primary key. If it only appends, audit a view with the latest of each row."
		return told, nil
	case row.Difference.Key != "":
		told.Story = fmt.Sprintf("Against the source query, the destination's row for %s is %s%s.",
			row.Difference.Key, row.Kind, inColumns(" in ", row))
		told.Remedy = "Compute it again whenever a row behind it is written or deleted."
		return told, nil
	case row.Joined:
		told.Story, told.Remedy = staleJoin(run, row)
		return told, nil
	case leftOut(row):
		told.Story = fmt.Sprintf("Row %s was there from the start, and the first copy left it out.", told.Row)
		told.Remedy = "Copy the table in one snapshot, and page by key, not by OFFSET. " +
			"Count the copy as done only once its last row is stored."
		line.addLeftOut(c)
		return told, nil
	case keyLeft(row, last) && (c.settings.Method == change.MethodPoll || c.evidence.ReadsTable) && !row.Invented:
		told.Story, told.Remedy = oldKeyStays(run, last), "A diff, a trigger or the log would have removed it."
	case row.Missed != nil && (!destination || row.Cause.Fate != change.Unexplained):
		l := &loss{captureRun: c.inTableOf(row.ID), Cause: row.Cause, op: row.Missed}
		l.corrupt = c.corruptEvents[row.Missed]
		example, _ := l.explain()
		told.Story, told.Remedy = example.Story, example.Remedy
		line.addCapture(l, Outcome{row.Missed.Version, l.Fate})
	case destination:
		told.Remedy = "To see where the pipeline goes wrong, audit its events."
	case row.Invented && row.Copy.Digest == 0 && last != nil && last.Did == change.Rekey:
		told.Story = fmt.Sprintf("The last event for row %s left out a large value that had not changed, "+
			"and the copy had none under that key to keep.", told.Row)
		told.Remedy = "Deliver a change of key as one update with the old key, or take the value from " +
			"the before image of REPLICA IDENTITY FULL, or read it from the table."
	case row.Invented:
		told.Story = fmt.Sprintf("The last event for row %s had values that no committed write gave it.", told.Row)
		told.Remedy = "Deliver only committed rows, with their values unaltered."
	case keyLeft(row, last):
		told.Story = oldKeyStays(run, last)
		told.Remedy = "Deliver a change of key as a delete of the old key, and then the new row."
	default:
		told.Story, told.Remedy = outOfOrder(run, row, last)
	}
	if wrong := c.wrongValues(row.ID, row.Copy.Version); row.Invented && wrong != "" &&
		!strings.Contains(told.Story, wrong) {
		told.Story = strings.TrimSpace(told.Story + " The copy has the wrong " + wrong + ".")
	}
	if destination {
		told.Story = strings.TrimSpace(fmt.Sprintf("The table has %s, and the destination has %s%s. %s",
			describe(row.Table), describeCopy(row), inColumns(", wrong in ", row), told.Story))
	}
	return told, nil
}

func staleJoin(run *saved.Run, row *tally.WrongRow) (story, remedy string) {
	name, other := run.Row(row.ID), run.Row(row.Missed.ID).Table
	story = fmt.Sprintf("Row %s is wrong only%s, which the source query takes from %s.",
		name, inColumns(" in ", row), other)
	if row.Kind == change.Ghost {
		story = fmt.Sprintf("Row %s is unchanged, and the source query no longer selects it.", name)
	}
	story += fmt.Sprintf(" %s, and did not write that row of %s.", committed(run, row.Missed), name.Table)
	return story, fmt.Sprintf("Follow %s too, and join again the rows of %s that each of its changes bears on. "+
		"Or copy each table alone, and join in the destination.", other, name.Table)
}

// inColumns names the columns that differ after lead, if any are known.
func inColumns(lead string, row *tally.WrongRow) string {
	if row.Difference.Columns == nil {
		return ""
	}
	return lead + humanize.List(row.Difference.Columns)
}

func oldKeyStays(run *saved.Run, op *change.Operation) string {
	return fmt.Sprintf("%s, and nothing told the copy that key %s had gone.", committed(run, op), run.Row(op.OldID))
}

// outOfOrder tells of a row that is wrong though its last change, if it had one, arrived.
func outOfOrder(run *saved.Run, row *tally.WrongRow, last *change.Operation) (story, remedy string) {
	const inOrder = "Deliver each row's events in the order of their commits, and let a replay run on to the newest."
	name := run.Row(row.ID)
	if last == nil {
		return fmt.Sprintf("Nothing wrote to row %s, yet a delete or a truncate took it from the copy.", name),
			"Deliver a delete or a truncate only where one committed."
	}
	after := " and arrived; a delete or a truncate came after it."
	switch {
	case last.Did == change.Truncate:
		after = fmt.Sprintf(", and no event after %s removed row %s from the copy.", describe(row.Copy), name)
	case row.Copy.ID != 0:
		after = fmt.Sprintf(" as v%d and arrived; %s came after it, and the copy kept that.",
			last.Version, describe(row.Copy))
	}
	return committed(run, last).String() + after, inOrder
}

func describe(s change.State) string {
	switch {
	case s.ID == 0:
		return "no such row"
	case s.Version == 0:
		return "the initial row"
	}
	return fmt.Sprint("v", s.Version)
}

func describeCopy(row *tally.WrongRow) string {
	if row.Invented {
		return "values that no committed write gave the row"
	}
	return describe(row.Copy)
}
