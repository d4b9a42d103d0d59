package tally

import (
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
)

// Truth is what really happened to the table, indexed by row. It is not
// modified once built, so many captures can be judged against it at once.
type Truth struct {
	// Initial and Final are the table at the start and at the end.
	Initial, Final []change.State
	// Operations holds version n at index n-1.
	Operations []change.Operation
	// Tables names them by number. It is empty for a run on items.
	Tables []string
	// Live says that the run's clock was the real one.
	Live bool
	// Faults are those that struck every capture, in order.
	Faults []Span

	// Rows are numbered from 0, the initial ones first and in their order.
	numbers map[int64]int32
	// histories lists, by row, the versions of the changes that touched it. Row
	// locks make that the order in which they committed.
	histories [][]int32
	// truncates lists the versions of each table's.
	truncates [][]int32
}

// Span is the time for which a fault was in force.
type Span struct {
	Number   int
	From, To time.Duration
}

// NewTruth indexes an operation log.
func NewTruth(initial []change.State, operations []change.Operation, final []change.State, tables ...string) *Truth {
	t := &Truth{Initial: initial, Final: final, Operations: operations, numbers: make(map[int64]int32, len(initial))}
	t.Tables, t.truncates = tables, make([][]int32, max(1, len(tables)))
	written := make([][]int32, len(t.truncates)) // by table, the rows that a truncate may find, some more than once
	for _, state := range initial {
		table := t.TableOf(state.ID)
		written[table] = append(written[table], t.number(state.ID))
	}
	touch := func(row int32, op *change.Operation) { t.histories[row] = append(t.histories[row], int32(op.Version)) }
	for op := range t.Changes {
		switch table := t.TableOf(op.ID); op.Did {
		case change.Truncate:
			t.truncates[table] = append(t.truncates[table], int32(op.Version))
			for _, row := range written[table] {
				if last := t.last(row); last == nil || !last.Removes() && t.numbers[last.ID] == row {
					touch(row, op)
				}
			}
			written[table] = written[table][:0]
		default:
			row := t.number(op.ID)
			touch(row, op)
			if op.Did == change.Rekey {
				touch(t.number(op.OldID), op)
			}
			if op.Did == change.Insert || op.Did == change.Rekey {
				written[table] = append(written[table], row)
			}
		}
	}
	return t
}

// number returns the number of row id, and gives a new row the next one.
func (t *Truth) number(id int64) int32 {
	row, known := t.numbers[id]
	if !known {
		row = int32(len(t.histories))
		t.numbers[id] = row
		t.histories = append(t.histories, nil)
	}
	return row
}

func (t *Truth) last(row int32) *change.Operation {
	if history := t.histories[row]; len(history) > 0 {
		return t.operation(history[len(history)-1])
	}
	return nil
}

func (t *Truth) operation(version int32) *change.Operation { return &t.Operations[version-1] }

// faultDuring returns the number of the first fault that was in force between two times, or 0.
func (t *Truth) faultDuring(from, to time.Duration) int {
	for _, f := range t.Faults {
		if f.From <= to && from <= f.To {
			return f.Number
		}
	}
	return 0
}

// written returns the operation that a capture's version names, or nil if the script has none.
func (t *Truth) written(version int64) *change.Operation {
	if version <= 0 || version > int64(len(t.Operations)) {
		return nil
	}
	return &t.Operations[version-1]
}

// split divides a row's history into the changes up to version and those after it.
func (t *Truth) split(id, version int64) (upTo, after []int32) {
	row, known := t.numbers[id]
	if !known {
		return nil, nil
	}
	history := t.histories[row]
	i, _ := slices.BinarySearch(history, int32(version+1))
	return history[:i], history[i:]
}

// Changes yields the operations that are changes, in the order of their versions.
func (t *Truth) Changes(yield func(*change.Operation) bool) {
	for i := range t.Operations {
		if op := &t.Operations[i]; op.IsChange() && !yield(op) {
			return
		}
	}
}

// Next returns the first change to row id after version, or nil.
func (t *Truth) Next(id, version int64) *change.Operation {
	if _, after := t.split(id, version); len(after) > 0 {
		return t.operation(after[0])
	}
	return nil
}

// State returns the row that version wrote, or for version 0 the initial row id.
func (t *Truth) State(id, version int64) (change.State, bool) {
	if version == 0 {
		if row, known := t.numbers[id]; known && int(row) < len(t.Initial) {
			return t.Initial[row], true
		}
	} else if op := t.written(version); op != nil && op.IsChange() && !op.Removes() {
		return op.State(), true
	}
	return change.State{}, false
}

// Replaced returns the state that op overwrote or removed.
func (t *Truth) Replaced(op *change.Operation) (change.State, bool) {
	id := op.ID
	if op.Did == change.Rekey {
		id = op.OldID
	}
	if earlier, _ := t.split(id, op.Version-1); len(earlier) > 0 {
		return t.State(id, int64(earlier[len(earlier)-1]))
	}
	return t.State(id, 0)
}

// removes reports whether op, a change in the history of row id, took that key away.
func removes(op *change.Operation, id int64) bool { return op.Removes() || op.ID != id }

// Totals counts the operation log. Operations is Changes + NoOps + RolledBack,
// and Changes is Inserts + Updates + Deletes + Truncates.
type Totals struct {
	Operations int64 `json:"operations"`
	Changes    int64 `json:"changes"`
	Inserts    int64 `json:"inserts"`
	// Updates includes changes of key.
	Updates    int64 `json:"updates"`
	Deletes    int64 `json:"deletes"`
	Truncates  int64 `json:"truncates,omitempty"`
	NoOps      int64 `json:"no_ops"`
	RolledBack int64 `json:"rolled_back"`
}

// AllNoOps reports whether there were writes, and none of them touched a row.
func (t Totals) AllNoOps() bool { return t.Operations > 0 && t.NoOps == t.Operations }

// Totals counts the operations by what they did.
func (t *Truth) Totals() Totals { return t.TotalsOf(-1) }

// TotalsOf counts those on one table, or with -1 on all.
func (t *Truth) TotalsOf(table int) (totals Totals) {
	for i := range t.Operations {
		op := &t.Operations[i]
		if table >= 0 && t.TableOf(op.ID) != table {
			continue
		}
		switch totals.Operations++; {
		case !op.Committed:
			totals.RolledBack++
		case op.Did == change.Nothing:
			totals.NoOps++
		case op.Did == change.Insert:
			totals.Inserts++
		case op.Did == change.Delete:
			totals.Deletes++
		case op.Did == change.Truncate:
			totals.Truncates++
		default:
			totals.Updates++
		}
	}
	totals.Changes = totals.Operations - totals.NoOps - totals.RolledBack
	return totals
}
