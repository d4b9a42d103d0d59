package experiment

import (
	"context"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
)

const truncatesPerCheckpoint = 100

// checkpoints is the actor that keeps each truncate as cheap as the first. A truncate leaves old rows in the catalog,
// which the next must walk past for as long as a slot holds them back. A slot lets go only once the log has listed the
// running transactions, as it does every 15 s, and at a checkpoint.
type checkpoints struct {
	scratch *pg.Scratch
	times   []time.Duration
}

// checkpointTimes has none where a checkpoint could change what is lost: it saves slots, and may invalidate them.
func checkpointTimes(s *scenario.Scenario, steps []script.Step, throwaway bool) (times []time.Duration) {
	if !throwaway || len(s.Faults)+len(s.Settings) > 0 || s.Log != (scenario.Log{}) {
		return nil
	}
	truncates := 0
	for i := range steps {
		if steps[i].Op != change.Truncate {
			continue
		}
		if truncates++; truncates%truncatesPerCheckpoint == 0 {
			times = append(times, steps[i].At)
		}
	}
	return times
}

func (c *checkpoints) next() time.Duration {
	if len(c.times) == 0 {
		return never
	}
	return c.times[0]
}

func (c *checkpoints) act(ctx context.Context, _ time.Duration) error {
	c.times = c.times[1:]
	return c.scratch.Checkpoint(ctx)
}
