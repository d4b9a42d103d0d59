package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
)

// entrants reads the pipelines, gives each a name of its own, and installs their tools.
func (f *scorecardFlags) entrants(
	cmd *cobra.Command, args []string, accepted []scorecard.Trial,
) (entrants []*scorecard.Entrant, _ error) {
	auditors, err := readAuditors(cmd, args, f.server)
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, a := range auditors {
		p, base := a.pipeline, a.pipeline.Name
		for n := 2; slices.Contains(folders, saved.FolderName(p.Name)); n++ {
			p.Name = fmt.Sprintf("%s-%d", base, n)
		}
		folders = append(folders, saved.FolderName(p.Name))
		entrants = append(entrants, &scorecard.Entrant{
			Pipeline: p, Command: a.typedCommand, Accepted: slices.Concat(accepted, a.accepted), Jobs: a.jobs(f.jobs),
			Audit: func(ctx context.Context, s *scenario.Scenario) (*result.Result, string, error) {
				return a.audit(ctx, s, s.Name, filepath.Join(f.out, saved.FolderName(p.Name), s.Name))
			},
		})
		if err := install(cmd, p); err != nil {
			return nil, err
		}
	}
	return entrants, nil
}
