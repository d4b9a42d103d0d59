package experiment

import (
	"context"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/scenario"
)

// firstServerFault returns the kind of the first fault that stops the server, or "".
func firstServerFault(s *scenario.Scenario) fault.Kind {
	for _, f := range s.Faults {
		if f.Kind.StopsServer() {
			return f.Kind
		}
	}
	return ""
}

// prepareFailover starts a standby, if a fault will need one.
func (e *experiment) prepareFailover(ctx context.Context) error {
	if !e.scenario.HasFault(func(k fault.Kind) bool { return k == fault.Failover }) {
		return nil
	}
	return e.Scratch.AddStandby(ctx)
}

// strikeServer takes the server down and brings it back, with the writers as they were.
func (e *experiment) strikeServer(ctx context.Context, kind fault.Kind) error {
	return e.mutator.Survive(ctx, func() error {
		switch kind {
		case fault.Crash:
			return e.Scratch.CrashServer(ctx)
		case fault.Failover:
			return e.Scratch.FailOver(ctx)
		default:
			return e.Scratch.RestartServer(ctx)
		}
	})
}

// scratchOptions says how much of the server the scenario needs to itself.
func scratchOptions(s *scenario.Scenario) pg.ScratchOptions {
	return pg.ScratchOptions{
		Exclusive: firstServerFault(s) != "" || s.Log != scenario.Log{} || len(s.Settings) > 0,
		Database:  s.HasSchema(),
		Confined:  s.HasSchema() && !s.Schema.Builtin || len(s.Values) > 0 || s.HasSQL(),
	}
}

// configureServer applies the scenario's settings, which closing the scratch puts back.
func (e *experiment) configureServer(ctx context.Context) error {
	var settings []pg.Setting
	for _, setting := range e.scenario.Settings {
		settings = append(settings, pg.Setting(setting))
	}
	if len(settings) == 0 {
		return nil
	}
	return e.Scratch.Configure(ctx, settings)
}
