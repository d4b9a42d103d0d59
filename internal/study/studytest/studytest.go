// Package studytest runs audits for the tests of the scorecard and the hunt.
package studytest

import (
	"context"
	"errors"
	"os"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/explain"
)

// Audit runs a scenario on a throwaway of its own, and saves nothing.
func Audit(ctx context.Context, s *scenario.Scenario) (_ *result.Result, folder string, _ error) {
	server, err := pg.Open(ctx, pg.Options{TCP: true, BinDir: os.Getenv("LAB_PG_BIN")})
	if err != nil {
		return nil, "", err
	}
	read := func(draft *saved.Draft) (*result.Result, error) {
		return draft.Result, explain.AddStories(ctx, &draft.Run)
	}
	r, err := experiment.RunTemporary(ctx, server, s, experiment.Options{}, read)
	return r, "", errors.Join(err, server.Close())
}
