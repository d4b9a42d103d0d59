package experiment

import (
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
)

const never = time.Duration(math.MaxInt64)

// actor is something that happens at times on the run's clock, beside the script's steps.
type actor interface {
	// next returns when to call act, or never. It may be the instant of the last call, to act twice in it.
	next() time.Duration
	// act does the one thing that is due. On the live clock, now may be later than next asked for.
	act(ctx context.Context, now time.Duration) error
}

// timeline holds a run's actors, in groups. Within one instant of the scripted clock the groups act in order, and
// the actors of a group side by side. The script's steps at that instant come last.
type timeline [][]actor

// replay applies the script with every capture beside it, and drains them all.
func (e *experiment) replay(ctx context.Context) error {
	if err := e.clock.set(ctx, e.Scratch.Conn, e.scenario.Live); err != nil {
		return err
	}
	e.mutator.Zero = e.clock.stamp(0)
	defer func(start time.Time) { e.draft.Replay = time.Since(start) }(time.Now())

	group, ctx := errgroup.WithContext(ctx)
	// written closes once the script has run, and over once the faults are over too.
	written, over := make(chan struct{}), make(chan struct{})
	faults, abandon := e.newInjector(ctx, written)
	defer abandon()
	var pollers []actor
	for _, t := range e.tracks {
		switch {
		case t.capture == nil:
		case t.settings.Every == 0:
			group.Go(func() error { return t.blame(t.capture.(capture.Stream).Follow(ctx, over)) })
		default:
			pollers = append(pollers, e.newPoller(t, func() bool {
				return !closed(faults.done) || e.scenario.Live && !closed(written)
			}))
		}
	}
	actors := timeline{
		{&segments{scratch: e.Scratch, log: e.scenario.Log, until: e.scenario.Duration}},
		{&checkpoints{e.Scratch, checkpointTimes(e.scenario, e.mutator.Upcoming(), e.Server.Throwaway)}},
		{faults},
		pollers,
	}

	if slices.ContainsFunc(e.mutator.Upcoming(), script.Step.LocksTable) {
		group.Go(func() error { return e.watchTableLocks(ctx, written) })
	}
	group.Go(func() (err error) {
		if e.scenario.Live {
			actors.startTimers(ctx, group, &e.clock)
			err = e.mutator.RunLive(ctx, e.clock.origin.Load().start)
		} else {
			err = e.runScripted(ctx, actors)
		}
		if err != nil {
			return err
		}
		faults.writtenAt = e.clock.now()
		close(written)
		select {
		case <-faults.done:
			close(over)
		case <-ctx.Done():
		}
		return nil
	})
	return group.Wait()
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// runScripted jumps from one instant to the next. At each, the steps before it have been applied and those at it
// have not, which makes every run the same.
func (e *experiment) runScripted(ctx context.Context, actors timeline) error {
	for {
		now, due := actors.earliest()
		if err := e.mutator.RunUntil(ctx, now); err != nil || now == never {
			return err
		}
		e.clock.scripted.Store(int64(now))
		if err := actTogether(ctx, due, now); err != nil {
			return err
		}
	}
}

// earliest returns the next instant, and who is due at it in the first group where any is.
func (t timeline) earliest() (now time.Duration, due []actor) {
	now = never
	for _, group := range t {
		found := false
		for _, a := range group {
			if at := a.next(); at < now {
				now, due, found = at, append(due[:0], a), true
			} else if at == now && found {
				due = append(due, a)
			}
		}
	}
	return now, due
}

func actTogether(ctx context.Context, due []actor, now time.Duration) error {
	if len(due) == 1 { // by far the commonest case, and waking a goroutine costs as much as a poll
		return due[0].act(ctx, now)
	}
	var group errgroup.Group
	for _, a := range due {
		group.Go(func() error { return a.act(ctx, now) })
	}
	return group.Wait()
}

// startTimers runs each actor on the live clock, in a goroutine of its own.
func (t timeline) startTimers(ctx context.Context, running *errgroup.Group, clock *clock) {
	for _, group := range t {
		for _, a := range group {
			running.Go(func() error {
				for a.next() != never {
					if err := wait.Sleep(ctx, a.next()-clock.now()); err != nil {
						return err
					}
					if err := a.act(ctx, clock.now()); err != nil {
						return err
					}
				}
				return nil
			})
		}
	}
}

// segments is the actor that moves the WAL to a new segment at intervals, and has the server drop the old ones.
type segments struct {
	scratch     *pg.Scratch
	log         scenario.Log
	last, until time.Duration
}

func (s *segments) next() time.Duration {
	if at := s.last + s.log.SegmentEvery; s.log.SegmentEvery > 0 && at <= s.until {
		return at
	}
	return never
}

func (s *segments) act(ctx context.Context, _ time.Duration) error {
	s.last = s.next()
	return s.scratch.NextSegment(ctx, s.log.KeepSegments)
}
