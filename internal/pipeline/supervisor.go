package pipeline

import (
	"context"
	"sync"
	"time"
)

// After a fault, a pipeline that exits is started again, as its own supervisor would. The lab gives up once it has
// failed this many times in a row with nothing new, which takes about five seconds; or sooner if its slot is lost,
// as that will not mend.
const (
	mostFailures         = 8
	mostFailuresSlotLost = 2
)

func restartPause(failures int) time.Duration {
	return 10 * time.Millisecond << min(failures, mostFailures)
}

// supervisor keeps a stream running. It is safe for use by the fault under way and by Follow at once.
type supervisor struct {
	audit *audit
	// ctx is the audit's, which outlasts each call that may start the pipeline.
	ctx context.Context

	mu sync.Mutex
	// running is the program's latest start, and reader follows its destination or its file. Either may be nil.
	running, reader *task
	// down says that a fault has ended the program, and excused that one is in force.
	down, excused bool
	// allowed is how many failures in a row are answered with a new start. It is 0 before the first fault.
	allowed, failures int
	restartAt         time.Time
	eventsAtStart     int64
}

func newSupervisor(ctx context.Context, a *audit) *supervisor {
	s := &supervisor{audit: a, ctx: ctx}
	s.start()
	return s
}

// start starts what is not running.
func (s *supervisor) start() {
	a := s.audit
	if s.reader == nil && a.destination != nil {
		s.reader = startTask(s.ctx, a.destination.watch)
	} else if s.reader == nil && a.eventFile != nil {
		s.reader = startTask(s.ctx, func(ctx context.Context) error { return a.decode(a.eventFile.follow(ctx)) })
	}
	if a.program != nil {
		p, _ := a.inbox.status()
		s.eventsAtStart, s.restartAt = p.newEvents, time.Time{}
		s.running = startTask(s.ctx, func(ctx context.Context) error { return a.program.run(ctx, a.source) })
	}
}

// tend starts the pipeline again if that is due. It reports whether the pipeline has ended for good, and how.
func (s *supervisor) tend() (ended bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.down:
		return false, nil
	case s.reader.ended():
		return true, s.reader.err
	case !s.running.ended() || s.onlySetUp():
		return false, nil
	}
	if s.restartAt.IsZero() {
		if p, _ := s.audit.inbox.status(); p.newEvents > s.eventsAtStart {
			s.failures = 0
		}
		s.restartAt = time.Now().Add(restartPause(s.failures))
		s.failures++
	}
	if isInputError(s.running.err) || s.failures > s.allowed && !s.excused {
		return true, s.running.err
	}
	if time.Now().After(s.restartAt) {
		s.start()
	}
	return false, nil
}

// onlySetUp reports whether the command has exited and left the work to something else, such as a subscription.
func (s *supervisor) onlySetUp() bool {
	return s.running.ended() && s.running.err == nil && s.reader != nil
}

// excuse begins a fault. If that is to end the program, it returns the task that runs it, or nil if there is none.
func (s *supervisor) excuse(ending bool) *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.audit
	s.excused = true
	s.down = ending && (!s.onlySetUp() || a.command != nil && a.command.canBeEnded())
	if !s.down {
		return nil
	}
	return s.running
}

// resume ends a fault, and allows that many failures in a row from now on.
func (s *supervisor) resume(allowed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if file := s.audit.eventFile; s.down && file != nil && file.endAtEOF() { // the last line may be torn
		s.reader.awaitEnd(s.ctx, shutdownGrace)
		if !isInputError(s.reader.err) {
			s.reader = nil
		}
	}
	if s.down || s.running.ended() && !s.onlySetUp() && !isInputError(s.running.err) {
		s.start()
	}
	s.down, s.excused, s.allowed, s.failures = false, false, allowed, 0
}

// stop ends the pipeline for good.
func (s *supervisor) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = true
	for _, t := range []*task{s.running, s.reader} {
		if t != nil {
			t.stop()
		}
	}
}
