package compare

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

func noRows(context.Context, *table.Table, func(table.Values) error) error { return nil }

// inSnapshots runs look with a snapshot of each side, taken one right after the other.
func (c *Check) inSnapshots(ctx context.Context, look func() error) error {
	if c.copy != nil { // first, so that no lock on the source is held while a load is waited for
		if err := c.copy.begin(ctx); err != nil {
			return err
		}
	}
	if err := c.source.begin(ctx); err != nil {
		return err
	}
	onBoth := func(sql string) error {
		if err := c.source.exec(ctx, sql); err != nil || c.copy == nil {
			return err
		}
		return c.copy.exec(ctx, sql)
	}
	if err := onBoth(`SELECT`); err != nil {
		return err
	}
	if err := look(); err != nil {
		return err
	}
	return onBoth(`ROLLBACK`)
}

// compareAll reads both sides whole.
func (c *Check) compareAll(ctx context.Context, comparison Comparison) (Summary, error) {
	if c.copy == nil {
		comparison.Source, comparison.Copy = c.source.rows(c.source.where), c.printed
		return comparison.Run(ctx)
	}
	sift := c.siftByHash
	if c.joinable() {
		sift = c.siftByJoin
	}
	found, err := sift(ctx)
	defer found.kept.close()
	if err != nil {
		return Summary{}, err
	}
	comparison.Source, comparison.Copy = found.source, found.copy
	summary, err := comparison.Run(ctx)
	summary.Rows = found.rows
	return summary, err
}

// findsKeys reports whether rows can be read by their keys.
func (c *Check) findsKeys() bool {
	return c.copy != nil && !slices.ContainsFunc(c.comparison.Shape.Key, func(place int) bool {
		return !c.copy.columns[place].findsKeys()
	})
}

// compareKeys reads the rows that have these keys. Where the user's condition leaves a row on one side only, the
// other may have it with other values. So those are read again without it, and are then stale.
func (c *Check) compareKeys(ctx context.Context, comparison Comparison, wanted keys) error {
	shape, report := comparison.Shape, comparison.Report
	oneSided := make(keys, len(wanted))
	comparison.Report = func(d Difference) error {
		if c.source.where == everyRow || d.Kind != change.Missing && d.Kind != change.Ghost {
			return report(d)
		}
		oneSided.add(shape, d.row())
		return nil
	}
	run := func(wanted keys, where string) error {
		comparison.Source = c.source.withKeys(shape, wanted, where)
		comparison.Copy = c.copy.withKeys(shape, wanted, where)
		_, err := comparison.Run(ctx)
		return err
	}
	if err := run(wanted, c.source.where); err != nil {
		return err
	}
	comparison.Report = report
	return run(oneSided, everyRow)
}

func (c *Check) newest(ctx context.Context) (n newest, _ error) {
	stamp := c.comparison.Shape.Stamp
	if stamp < 0 {
		return n, nil
	}
	var group errgroup.Group
	if c.Patience > 0 { // the source's only tells whether the copy is behind
		group.Go(func() (err error) {
			n.source, err = c.source.newest(ctx, stamp)
			return err
		})
	}
	var err error
	if n.copy = c.printedNewest; c.copy != nil {
		n.copy, err = c.copy.newest(ctx, stamp)
	}
	err = cmp.Or(group.Wait(), err)
	return n, err
}

// printed reads the copy from the user's command.
func (c *Check) printed(ctx context.Context, shape *table.Table, yield func(table.Values) error) error {
	cmd := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	cmd.Stderr, cmd.WaitDelay = c.Messages, time.Second
	c.printedNewest = change.Null
	exit, err := ReadCommand(cmd, c.Null, shape, func(row table.Values) error {
		c.printedNewest = max(c.printedNewest, stampOf(shape, row))
		c.read.Add(1)
		return yield(row)
	})
	if exit != nil {
		return fmt.Errorf("the copy's command failed: %w", exit)
	} else if err != nil {
		return fmt.Errorf("the copy: %w", err)
	}
	return nil
}
