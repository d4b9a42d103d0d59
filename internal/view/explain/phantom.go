package explain

import (
	"context"
	"fmt"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/tally"
)

// firstPhantom tells of the first that any of these captures delivered. It is nil if none did.
func firstPhantom(ctx context.Context, run *saved.Run, captures []int) (*result.Example, error) {
	for _, i := range captures {
		if c := &run.Result.Captures[i]; c.Score != nil && c.Phantoms > 0 {
			judgment, err := run.Judge(ctx, i)
			if err != nil || len(judgment.FirstPhantoms) == 0 {
				return nil, err
			}
			return new(tellPhantom(run, c.Name, &judgment.FirstPhantoms[0])), nil
		}
	}
	return nil, nil
}

// addPhantoms enters those of row id. Those of row 0 are the truncates.
func (a *Account) addPhantoms(ctx context.Context, run *saved.Run, capture int, id int64, line *timeline) error {
	if c := &run.Result.Captures[capture]; c.Score != nil && c.Phantoms == 0 || flawless(c) {
		return nil
	}
	judgment, err := run.Judge(ctx, capture)
	if err != nil {
		return err
	}
	for i := range judgment.FirstPhantoms {
		if p := &judgment.FirstPhantoms[i]; phantomRow(p).ID == id && len(a.Phantoms) < MaxWrites {
			a.Phantoms = append(a.Phantoms, tellPhantom(run, a.Name, p))
			what := say("delivers " + plain(describePhantom(run, p)) + ": a phantom")
			line.add(a.Name, Arrival, p.Event.At, what).rank = ranks[Passed]
		}
	}
	return nil
}

func phantomRow(p *tally.Phantom) *change.Row {
	if p.Event.Kind == change.Delete {
		return &p.Event.Before
	}
	return &p.Event.Row
}

func describePhantom(run *saved.Run, p *tally.Phantom) string {
	switch row := phantomRow(p); p.Event.Kind {
	case change.Truncate:
		return "a truncate"
	case change.Delete:
		return fmt.Sprintf("a delete of row %s", run.Row(row.ID))
	default:
		if row.Version == change.UnknownVersion && run.Result.Tables != nil {
			return fmt.Sprintf("a state of row %s", run.Row(row.ID))
		}
		return fmt.Sprintf("row %s as v%d", run.Row(row.ID), row.Version)
	}
}

// tellPhantom returns an example with no Fate, as only a change has one.
func tellPhantom(run *saved.Run, capture string, p *tally.Phantom) result.Example {
	e := result.Example{Capture: capture, Row: run.Row(phantomRow(p).ID)}
	story := say("It delivered " + plain(describePhantom(run, p)))
	switch {
	case p.Was == tally.RolledBack && p.Op != nil:
		if p.Op.ID == phantomRow(p).ID {
			e.Version = p.Op.Version
		}
		story = story.and(", but that "+verb(p.Op)+" was rolled back at @", p.Op.Ended)
		e.Remedy = "Deliver a change only once its transaction has committed. If the server streams transactions " +
			"in progress, hold their changes until the commit, and discard them at an abort, a savepoint's too."
	case p.Was == tally.NotTruncated:
		story = story.and(", and no committed truncate accounts for it")
		e.Remedy = "Deliver a truncate only where one committed, or to open a fresh copy of the whole table."
	case p.Was == tally.NotDeleted:
		story = story.and(", and no committed delete accounts for it")
		e.Remedy = "Deliver a delete only where one committed, with the key of the row that went."
	default:
		story = story.and(", which no committed write made")
		e.Remedy = "Look at which tables it reads, and at how it converts the id and the version."
		if e.Table != "" {
			e.Remedy = "Look at which tables it reads, and at how it converts keys and values."
		}
	}
	e.Story = story.and(".").String()
	return e
}
