// Package experiment runs one scenario: it prepares the table, opens the
// captures, drives the clock, and has the tally score what they delivered.
//
// It is the lab's only runner. The matrix, the workshop, the page, audits and
// labtest differ in the scenario that they bring and in how they show the result.
// Every capture is drained before the tally, so lag is never taken for loss; if
// anything keeps a run from that, there is an error and no score.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/mutator"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/tally"
)

// Options are what a run takes besides its scenario. All are optional.
type Options struct {
	// Command is recorded in the result as the way to repeat the run.
	Command string
	// ExcuseUnavailable leaves unchecked the expectations of a capture that the
	// server does not allow. Otherwise it misses them all.
	ExcuseUnavailable bool
	// Stdin and Messages are for a pipeline that runs elsewhere: its events, and the variables that it needs.
	Stdin    io.Reader
	Messages io.Writer
	// Began is told the name of the run on the server, before any capture is opened.
	Began func(run string) error
	// Watch is told of progress, several times a second, from one goroutine.
	Watch func(Progress)
	// Inspect is called once the run is scored, while its tables are still there.
	Inspect func(context.Context, *pg.Scratch) error
	// Kept, if set, has the tables left in place, with the operation log and the
	// log's change table filled in. It is given the psql command that reaches them.
	Kept func(psql string)
}

// experiment is one run in progress.
type experiment struct {
	Server   *pg.Server
	Scratch  *pg.Scratch
	scenario *scenario.Scenario
	options  Options
	draft    *saved.Draft

	clock  clock
	tables *table.Set
	// inventor is nil for items.
	inventor *table.Inventor
	mutator  *mutator.Mutator
	tracks   []*track
	// logical says that positions in the log are noted. Outcomes has an entry for each of the scenario's faults.
	logical  bool
	outcomes []fault.Outcome
}

// Run runs s in a fresh schema of server, and completes draft with what it
// found. Nothing of the run is left on the server, unless options.Kept is set.
func Run(
	ctx context.Context, server *pg.Server, s *scenario.Scenario, draft *saved.Draft, options Options,
) (err error) {
	if firstServerFault(s) != "" {
		action := fmt.Sprintf("run %q, which has a %s", s.Name, firstServerFault(s))
		if err := server.RequireThrowaway(action); err != nil {
			return err
		}
	}
	if risks := s.Risks(); len(risks) > 0 {
		action := fmt.Sprintf("run %q, which %s", s.Name, humanize.List(risks))
		if err := server.RequireDisposable(action); err != nil {
			return err
		}
	}
	scratch, err := server.NewScratch(ctx, scratchOptions(s))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(pg.Explain(err), scratch.Close()) }()
	if options.Began != nil {
		if err := options.Began(scratch.Name); err != nil {
			return err
		}
	}

	e := &experiment{Server: server, Scratch: scratch, scenario: s, options: options, draft: draft}
	watcher := watch(options.Watch, s)
	defer watcher.stop()

	var truth *tally.Truth
	err = e.guardStandbys(ctx, func(ctx context.Context) (err error) {
		truth, err = e.perform(ctx, watcher)
		return err
	})
	if err != nil {
		return e.unfinished(err)
	}
	watcher.enter(Scoring, e)
	if err := e.score(ctx, truth); err != nil {
		return err
	}
	draft.Result.Postgres, draft.Result.Command = server.Version, options.Command
	if options.Inspect != nil {
		if err := options.Inspect(ctx, scratch); err != nil {
			return err
		}
	}
	if options.Kept != nil {
		return e.keep(ctx)
	}
	return nil
}

// perform is the part of a run that needs the server.
func (e *experiment) perform(ctx context.Context, watcher *watcher) (_ *tally.Truth, err error) {
	defer func() { err = cmp.Or(err, e.close()) }()
	if err := e.prepare(ctx); err != nil {
		return nil, err
	}
	if err := e.openCaptures(ctx); err != nil {
		return nil, err
	}
	watcher.enter(Writing, e)
	if err := e.replay(ctx); err != nil {
		return nil, err
	}
	history, err := e.mutator.History(ctx, e.Scratch.Conn)
	if err != nil {
		return nil, err
	}
	return e.truthOf(ctx, history)
}

// prepare makes the table that every capture starts from.
func (e *experiment) prepare(ctx context.Context) (err error) {
	s := e.scenario
	if err := e.configureServer(ctx); err != nil {
		return err
	}
	if err := e.createTables(ctx); err != nil {
		return err
	}
	// Some hosts tell a position in the log only if it is there to be decoded.
	if e.logical = len(s.Faults) > 0; s.Pipeline != nil && !e.logical {
		const ask = `SELECT current_setting('wal_level') = 'logical'`
		if err := e.Scratch.Conn.QueryRow(ctx, ask).Scan(&e.logical); err != nil {
			return fmt.Errorf("read wal_level: %w", err)
		}
	}
	if err := e.prepareFailover(ctx); err != nil {
		return err
	}
	script := s.Script()
	if err := e.clock.set(ctx, e.Scratch.Conn, s.Live); err != nil {
		return err
	}
	if err := e.fillTables(ctx, script); err != nil {
		return err
	}
	config := mutator.Config{
		Tables: e.tables, Inventor: e.inventor,
		Conn: e.Scratch.AuthorConfig(), Precision: s.Precision, SoftDeletes: s.SoftDeletes,
		PayloadBytes: s.PayloadBytes, Locate: e.logical, Durable: firstServerFault(s) != "",
	}
	if e.mutator, err = mutator.Open(ctx, config, script); err != nil {
		return err
	}
	if s.Live {
		if err := e.mutator.ConnectWriters(ctx, s.Writers); err != nil {
			return err
		}
	}
	return e.mutator.Populate(ctx, e.clock.stamp(0))
}

// close disconnects the writers first: a capture may be waiting on their locks.
func (e *experiment) close() (err error) {
	if e.mutator != nil {
		e.mutator.Close()
	}
	for _, t := range e.tracks {
		err = cmp.Or(err, t.close())
	}
	return err
}
