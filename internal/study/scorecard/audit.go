package scorecard

import (
	"context"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/explain"
)

// Audit runs a scenario for a caller that saves nothing. The result has the stories that a verdict tells.
func Audit(ctx context.Context, server *pg.Server, s *scenario.Scenario) (*result.Result, error) {
	withStories := func(run *saved.Draft) (*result.Result, error) {
		return run.Result, explain.AddStories(ctx, &run.Run)
	}
	return experiment.RunTemporary(ctx, server, s, experiment.Options{}, withStories)
}
