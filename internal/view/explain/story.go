// Package explain tells what happened to one row: its writes and commits, the
// polls, faults and positions in the log that decided their fates, why each
// loss was lost, and what would have caught it.
//
// Every sentence is built from a run's evidence, and a remedy is named only if
// the evidence shows that it works. A remedy is about one change: it may lose
// others. For a live run it describes the run that happened, not the next one.
//
// To explain a new fate, write its why and its remedy, and add a line to explainers.
package explain

import (
	"context"
	"slices"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
)

// MaxWrites is the most writes that a Story tells.
const MaxWrites = 12

// Story is one row's part in a run.
type Story struct {
	Scenario string `json:"scenario"`
	result.Row
	// Initial says that the row existed at the start.
	Initial bool `json:"initial"`
	// Focus is the version of the write that was asked about, or of the row's first loss.
	Focus int64 `json:"focus_version,omitempty"`
	// Earlier and Later count the row's writes on either side of those told.
	Earlier int `json:"earlier_writes"`
	Later   int `json:"later_writes"`
	// Entries are in time order.
	Entries  []Entry   `json:"entries"`
	Captures []Account `json:"captures"`
	// WrongRow says how the row came to be wrong in a destination, or in a copy that lost none of its changes.
	WrongRow *result.WrongRow `json:"wrong_row,omitempty"`
}

// Account is what one capture made of the changes told.
type Account struct {
	Name        string           `json:"name"`
	Settings    capture.Settings `json:"settings"`
	Unavailable string           `json:"unavailable,omitempty"`
	Outcomes    []Outcome        `json:"outcomes"`
	Losses      []result.Example `json:"losses"`
	// Phantoms are the row's events of no committed change, up to MaxWrites.
	Phantoms []result.Example `json:"phantoms,omitempty"`
	// BlindToOldKey says that the row left by a change of key, which the capture has no way to report.
	BlindToOldKey bool `json:"blind_to_old_key,omitempty"`

	// stories are those of Losses, with their times not yet formatted.
	stories []text
}

// Outcome is the fate of one change.
type Outcome struct {
	Version int64       `json:"version"`
	Fate    change.Fate `json:"fate"`
}

// rowStory answers a resolved question. With no Version it centres on the row's first loss to the Fate.
func rowStory(ctx context.Context, run *saved.Run, q Question) (*Story, error) {
	// The fates of a capture that got all right need no reading.
	losers := slices.DeleteFunc(slices.Clone(q.Captures), func(i int) bool { return flawless(&run.Result.Captures[i]) })
	fates, err := run.Fates(ctx, losers...)
	if err != nil {
		return nil, err
	}
	writes := writesTo(run, q.ID)
	focus := slices.IndexFunc(writes, func(op *change.Operation) bool {
		lostIt := func(i int) bool {
			return run.Result.Captures[i].Score != nil && isLossTo(fates[i].Fate(op), q.Fate)
		}
		return op.Version == q.Version || q.Version == 0 && slices.ContainsFunc(losers, lostIt)
	})
	from := max(0, min(focus-MaxWrites/3, len(writes)-MaxWrites))
	to := min(from+MaxWrites, len(writes))
	s := &Story{
		Scenario: run.Result.Scenario, Row: run.Row(q.ID), Initial: isInitial(run.Truth, q.ID),
		Earlier: from, Later: len(writes) - to,
	}
	if focus >= 0 {
		s.Focus = writes[focus].Version
	}
	writes = writes[from:to]
	keyLeft := slices.ContainsFunc(writes, func(op *change.Operation) bool {
		return op.IsChange() && op.Did == change.Rekey && op.OldID == q.ID && run.Truth.Next(q.ID, op.Version) == nil
	})

	line := writerTimeline(run, q.ID, writes)
	for _, i := range q.Captures {
		c := &run.Result.Captures[i]
		account := Account{
			Name: c.Name, Settings: c.Settings, Unavailable: c.WhyNoHistory(),
			Outcomes: []Outcome{}, Losses: []result.Example{},
			BlindToOldKey: keyLeft && c.Settings.Method == change.MethodPoll,
		}
		if c.Score != nil {
			if err := account.fill(run, i, fates[i], writes, &line, len(q.Captures) == 1); err != nil {
				return nil, err
			}
		}
		if err := account.addPhantoms(ctx, run, i, q.ID, &line); err != nil {
			return nil, err
		}
		if hasWrongRows(c) && s.WrongRow == nil && len(account.Losses) == 0 {
			row, err := findWrongRow(ctx, run, i, q.ID)
			if row != nil {
				s.WrongRow, err = tellWrongRow(run, i, row, &line)
			}
			if err != nil {
				return nil, err
			}
		}
		s.Captures = append(s.Captures, account)
	}
	s.Entries = line.entries()
	for _, account := range s.Captures {
		for i, story := range account.stories {
			account.Losses[i].Story = story.format(line.clockUnit())
		}
	}
	return s, nil
}

// flawless reports whether a capture's counts leave nothing to look for in its events.
func flawless(c *result.Capture) bool {
	return !hasWrongRows(c) && (c.Score == nil || c.TotalLost()+c.Phantoms+c.InSnapshot+c.NotOwed+c.Indistinct == 0)
}

// fill enters the fate of each change, and adds to line what the capture did about its
// losses, or with all about every change. With no fates, it lost nothing.
func (a *Account) fill(
	run *saved.Run, capture int, fates *saved.Fates, writes []*change.Operation, line *timeline, all bool,
) error {
	c, err := readCapture(run, capture, slices.DeleteFunc(slices.Clone(writes), func(op *change.Operation) bool {
		return fates == nil || fates.Fate(op) != run.Evidence[capture].FateOfCorrupt()
	})...)
	for _, op := range writes {
		if !op.IsChange() {
			continue
		}
		l, outcome := c.lossOf(op), Outcome{op.Version, change.Captured}
		if fates != nil {
			outcome.Fate = fates.Fate(op)
		}
		a.Outcomes = append(a.Outcomes, outcome)
		switch {
		case outcome.Fate.Lost():
			example, story := l.explain()
			a.Losses, a.stories = append(a.Losses, example), append(a.stories, story)
			line.addCapture(l, outcome)
		case outcome.Fate != change.Captured:
			line.addExcuse(c, outcome)
		case all:
			line.addCapture(l, outcome)
		}
	}
	return err
}

// writesTo lists every write aimed at row id, changes or not, and the truncates that removed it.
func writesTo(run *saved.Run, id int64) (writes []*change.Operation) {
	isRow := run.Row(id).ID > 0
	for i := range run.Truth.Operations {
		op := &run.Truth.Operations[i]
		truncated := op.Did == change.Truncate && run.Truth.Next(id, op.Version-1) == op
		if truncated || isRow && (op.ID == id || op.OldID == id) {
			writes = append(writes, op)
		}
	}
	return writes
}
