// Package script holds the writes of an experiment: steps made in code, read
// from CSV or generated, and the checker that they pass.
//
// A Script is guaranteed to run to its end on a fresh table: no insert meets an
// existing row, no write waits on another transaction, and every transaction
// ends. The checker never says what a step did: only the server does.
package script

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
)

// The limits of a script.
const (
	MaxOperations = 20_000_000
	MaxRows       = 10_000_000
	// MaxOpen bounds open transactions, as each takes a connection.
	MaxOpen = 64
	// maxRange bounds the rows of one statement, which go to the server in one message.
	maxRange = 1_000_000
)

// Script is what the mutator applies.
type Script struct {
	// Initial lists the rows that exist at the start, in ascending order.
	Initial []int64
	Stamps  InitialStamps
	// Steps are in time order.
	Steps []Step
	// Statements holds those of the SQL steps.
	Statements []string
	Tables     Tables
}

// FirstTable stands in a statement for the name of the first table, so that a script can change any schema.
const FirstTable = "${LAB_TABLE}"

// Statement returns that of an SQL step, ready to run.
func (s *Script) Statement(step Step) string {
	return strings.ReplaceAll(s.Statements[step.To], FirstTable, s.Tables.names()[0])
}

// Texts spells the script as a file has it, with the initial stamps first.
func (s *Script) Texts() iter.Seq[Text] {
	return func(yield func(Text) bool) {
		for _, steps := range [][]Step{s.Stamps, s.Steps} {
			for step := range Folded(steps) {
				if !yield(s.spell(step)) {
					return
				}
			}
		}
	}
}

// Folded gives steps as they are written. A range is one step that Continues, from ID to To, and has no transaction
// if it is all that its own does. Steps that are folded already stay as they are.
func Folded(steps []Step) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		var begun int32
		for i := 0; i < len(steps); i++ {
			step := steps[i]
			step.Continues = step.Continues && step.To != 0
			for ; i+1 < len(steps) && steps[i+1].Continues && steps[i+1].To == 0; i++ {
				step.Continues, step.To = true, steps[i+1].ID
			}
			if step.Txn > begun {
				begun = step.Txn
				commit := Step{At: step.At, Op: change.Commit, Txn: begun}
				if step.Continues && i+1 < len(steps) && steps[i+1] == commit {
					step.Txn = 0
					i++
				}
			}
			if !yield(step) {
				return
			}
		}
	}
}

func (s *Script) spell(step Step) Text {
	table, number := s.Tables.split(step.ID)
	step.ID = number
	_, step.To = s.Tables.split(step.To)
	text := step.text()
	if step.Op == change.SQL && step.To < int64(len(s.Statements)) { // one with none is refused when it is read
		text[sqlKey] = s.Statements[step.To]
	} else if len(s.Tables) > 1 && (step.Writes() || number != 0) {
		text[tableKey] = s.Tables[table]
	}
	return text
}

// Options describes the tables that a script runs on, and for how long.
type Options struct {
	Tables Tables
	// Rows 1 to Rows of each table exist at the start. With InferRows, the steps say which do.
	Rows      int
	InferRows bool
	// Duration is a time after the last step. Zero is the limit for any time.
	Duration time.Duration
	// Connections is how many transactions may be open at once. Zero is MaxOpen.
	Connections int
	// SoftDeletes makes a delete mark its row, and so keep its key in the table.
	SoftDeletes bool
	// ReaderHeld, if set, reports the times at which the generator may not lock a table.
	ReaderHeld func(at time.Duration) bool
}

// defaultStamp is that of an initial row which no Initial step covers.
const defaultStamp = -time.Second

// InitialStamps are a script's Initial steps, in order of ID.
type InitialStamps []Step

// Of returns the stamp that an initial row starts with, from time zero.
func (s InitialStamps) Of(id int64) time.Duration {
	byID := func(step Step, id int64) int { return cmp.Compare(step.ID, id) }
	if i, named := slices.BinarySearchFunc(s, id, byID); named {
		return s[i].Shift
	}
	return s.ofOthers()
}

func (s InitialStamps) ofOthers() time.Duration {
	if len(s) > 0 && s[0].ID == 0 {
		return s[0].Shift
	}
	return defaultStamp
}

// FirstCursor returns where c's cursor begins, from time zero: at the newest
// initial stamp, or short of it if c's clock would not have let it get that far.
func (s InitialStamps) FirstCursor(c capture.Settings) time.Duration {
	cursor := s.ofOthers()
	for _, step := range s {
		cursor = max(cursor, step.Shift)
	}
	if c.Cursor == change.CursorClock { // it moves on, however old the rows are
		cursor = max(cursor, defaultStamp)
	}
	if c.Cursor == change.CursorClock || c.Delay > 0 {
		cursor = min(cursor, c.Skew-c.Delay-time.Microsecond)
	}
	return max(cursor, s.ofOthers())
}
