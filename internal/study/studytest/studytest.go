// Package studytest runs audits for the tests of the scorecard and the hunt.
package studytest

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
)

// Auditor returns an Audit that runs each scenario on a throwaway of its own, and saves nothing.
func Auditor(t testing.TB) func(context.Context, *scenario.Scenario) (*result.Result, string, error) {
	options := pg.Options{TCP: true, BinDir: os.Getenv("LAB_PG_BIN"), Spares: new(pg.Spares)}
	t.Cleanup(options.Spares.Close)
	return func(ctx context.Context, s *scenario.Scenario) (*result.Result, string, error) {
		server, err := pg.Open(ctx, options)
		if err != nil {
			return nil, "", err
		}
		r, err := scorecard.Audit(ctx, server, s)
		return r, "", errors.Join(err, server.Close())
	}
}
