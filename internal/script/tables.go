package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// Tables names the tables that a script writes, in the order of their numbers. With none it writes items.
type Tables []string

func (t Tables) count() int { return max(1, len(t)) }

func (t Tables) names() []string {
	if len(t) == 0 {
		return []string{"items"}
	}
	return t
}

// split is change.SplitID, but for items, whose ids may use every bit.
func (t Tables) split(id int64) (table int, number int64) {
	if len(t) == 0 {
		return 0, id
	}
	return change.SplitID(id)
}

// place moves a step's rows to the named table, by default the first.
func (t Tables) place(step *Step, name string) error {
	if len(t) > 0 && max(step.ID, step.To) > change.MaxRowNumber {
		return fmt.Errorf("with a schema, a row's number is at most %s", humanize.Count(change.MaxRowNumber))
	}
	if name == "" {
		return nil
	}
	table, err := t.number(name)
	if step.ID = change.RowID(table, step.ID); step.To != 0 {
		step.To = change.RowID(table, step.To)
	}
	return err
}

// number finds a table by its name as the scenario spells it, or else by a looser one that only it has.
func (t Tables) number(name string) (int, error) {
	t = t.names()
	if i := slices.Index(t, name); i >= 0 {
		return i, nil
	}
	loose := func(name string) string {
		return strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(name, `"`, "")), "public.")
	}
	matches := func(known string) bool { return loose(known) == loose(name) }
	if i := slices.IndexFunc(t, matches); i >= 0 && !slices.ContainsFunc(t[i+1:], matches) {
		return i, nil
	}
	return 0, &input.Error{Cause: "the scenario has no table " + input.Quote(name), Try: input.Suggest(name, t)}
}

// row names a row for a message.
func (t Tables) row(id int64) string {
	table, number := t.split(id)
	if len(t) > 1 {
		return fmt.Sprintf("row %d of %s", number, humanize.Text(t[table]))
	}
	return "row " + strconv.FormatInt(number, 10)
}

// firstRows lists the ids of each table's rows from 1 to n.
func (t Tables) firstRows(n int) []int64 {
	ids := make([]int64, n*t.count())
	for i := range ids {
		ids[i] = change.RowID(i/n, int64(i%n+1))
	}
	return ids
}
