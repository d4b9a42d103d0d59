package experiment

import (
	"context"
	"errors"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
)

// action is something that a poller does. Those due at one instant happen in this order.
type action uint8

const (
	crash action = iota
	stop         // an outage begins
	idle         // in place of a poll, during an outage
	poll
	lastPoll
)

// schedule works out a poller's actions as they come.
type schedule struct {
	every time.Duration
	// tick is the time of the next poll. The last poll is the first at or after end.
	tick, end time.Duration
	// extra polls, crashes and outages are those still to come, and downUntil is the end of the latest outage to begin.
	extra     []time.Duration
	crashes   []time.Duration
	outages   []capture.Outage
	downUntil time.Duration
	// idles says that the ticks go on during an outage.
	idles bool
}

// newSchedule puts the last poll after the script, the poller's delay, and its crashes and outages.
func newSchedule(c capture.Settings, duration time.Duration, idles bool) schedule {
	s := schedule{
		every: c.Every, tick: c.Every, end: duration + c.Delay,
		extra: c.ExtraPolls, crashes: c.Crashes, outages: c.Outages, idles: idles,
	}
	for _, at := range c.Crashes {
		s.end = max(s.end, at)
	}
	for _, outage := range c.Outages {
		s.end = max(s.end, outage.To)
	}
	return s
}

func (s *schedule) next() time.Duration {
	at := s.tick
	if len(s.extra) > 0 {
		at = min(at, s.extra[0])
	}
	if len(s.crashes) > 0 {
		at = min(at, s.crashes[0])
	}
	if len(s.outages) > 0 {
		at = min(at, s.outages[0].From)
	}
	return at
}

// pop returns the action that is due at next, and moves past it.
func (s *schedule) pop() action {
	switch at := s.next(); {
	case len(s.crashes) > 0 && s.crashes[0] == at:
		s.crashes = s.crashes[1:]
		return crash
	case len(s.outages) > 0 && s.outages[0].From == at:
		s.downUntil, s.outages = s.outages[0].To, s.outages[1:]
		if !s.idles {
			s.tick = max(s.tick, (s.downUntil + s.every - 1).Truncate(s.every))
		}
		return stop
	case len(s.extra) > 0 && s.extra[0] == at:
		s.extra = s.extra[1:]
		return poll
	case at >= s.end:
		s.tick = never
		return lastPoll
	case at < s.downUntil:
		s.tick += s.every
		return idle
	default:
		s.tick += s.every
		return poll
	}
}

// poller is the actor that drives a capture.Poller by its schedule.
type poller struct {
	*track
	schedule
	// tooSoon reports that it is not yet time for the last poll: a fault lasts, or live writers are late.
	tooSoon func() bool
	// nextStep is set if polls may read while the scripted clock goes on. It returns the time of the next step.
	nextStep func() time.Duration
	// outage is the capture's own, while it lasts.
	outage *fault.Attempt
}

func (p *poller) next() time.Duration {
	if p.outage != nil {
		return min(p.downUntil, p.schedule.next())
	}
	return p.schedule.next()
}

func (e *experiment) newPoller(t *track, tooSoon func() bool) *poller {
	_, idles := t.capture.(capture.Idler)
	p := &poller{track: t, schedule: newSchedule(t.settings, e.scenario.Duration, idles), tooSoon: tooSoon}
	// A trigger's reader writes, and its open transaction would hold back an xmin cursor.
	if _, ok := t.capture.(capture.Snapshotter); ok && !e.scenario.Live && t.settings.Method != change.MethodTrigger {
		p.nextStep = e.mutator.NextAt
	}
	return p
}

func (p *poller) act(ctx context.Context, now time.Duration) error {
	return p.between(func() error { return p.actAlone(ctx, now) })
}

func (p *poller) actAlone(ctx context.Context, now time.Duration) error {
	if outage := p.outage; outage != nil && p.next() == p.downUntil {
		p.outage, outage.Now = nil, now
		return p.blame(p.capture.(fault.Target).Recover(ctx, outage))
	}
	switch action := p.pop(); {
	case action == poll && p.next() <= now: // like any timer, drop the ticks that a slow poll has missed
		return nil
	case action == lastPoll && p.tooSoon():
		p.tick = now + p.every
		return p.do(ctx, poll, now)
	case action == poll && p.nextStep != nil && p.nextStep() < p.next():
		// Once a poll has its snapshot, later writes cannot reach it, so it reads while the script goes on.
		if err := p.capture.(capture.Snapshotter).TakeSnapshot(ctx, now); err != nil {
			return p.blame(err)
		}
		p.reading.Go(func() error { return p.do(ctx, poll, now) })
		return nil
	default:
		return p.do(ctx, action, now)
	}
}

func (p *poller) do(ctx context.Context, action action, now time.Duration) (err error) {
	switch c := p.capture.(capture.Poller); action {
	case crash:
		err = p.crash(ctx, now)
	case stop:
		p.outage = ownFault(fault.Stop, now, max(p.downUntil-now, 1))
		err = c.(fault.Target).Strike(ctx, p.outage)
	case idle:
		err = c.(capture.Idler).Idle(ctx, now)
	case poll, lastPoll:
		if err = c.Poll(ctx, now); err == nil && action == lastPoll {
			err = c.Drain(ctx, now)
		}
	}
	return p.blame(err)
}

// crash kills the capture: a poller between its polls, and a log consumer between storing and confirming a batch.
func (p *poller) crash(ctx context.Context, now time.Duration) error {
	target, kill := p.capture.(fault.Target), ownFault(fault.Kill, now, 0)
	if p.settings.Confirm == change.ConfirmBeforeStore {
		kill.When = fault.Undelivered
	}
	if p.settings.Method == change.MethodWAL {
		if err := target.Await(ctx, kill); err != nil && !errors.Is(err, fault.ErrNotYet) {
			return err
		}
	}
	if err := target.Strike(ctx, kill); err != nil {
		return err
	}
	return target.Recover(ctx, kill)
}

// ownFault is a capture's crash or outage. It strikes at its time, whatever the script is doing.
func ownFault(kind fault.Kind, now, length time.Duration) *fault.Attempt {
	f := fault.Fault{Kind: kind, When: fault.CaughtUp, At: now, For: length}
	return &fault.Attempt{Fault: f, Now: now, Struck: true}
}
