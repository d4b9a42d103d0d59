package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/scenarios"
)

func reportCommand() *cobra.Command {
	var format textview.Format
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Show a saved run again, in any format",
		Long: `Show a saved run again, by default the latest. It needs no server. The run's
folder already holds the page, as ` + htmlview.File + `.`,
		Example: `  lab report
  lab report --format html > report.html
  lab report lab-runs/mine --format markdown`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := openRun(cmd, args)
			if err != nil {
				return err
			}
			return showRun(cmd, format, run)
		},
	}
	addFormat(cmd, &format, html)
	return cmd
}

func showRun(cmd *cobra.Command, format textview.Format, run *saved.Run) error {
	page := func(*result.Result) (*htmlview.Article, error) { return htmlview.Report(cmd.Context(), run) }
	return show(cmd, format, run.Result, textview.Write, page)
}

// openRun is findRun for a command that may load the whole run.
func openRun(cmd *cobra.Command, args []string) (*saved.Run, error) {
	run, err := findRun(cmd, args)
	if err == nil {
		tuneGC(int(run.Result.Truth.Operations) + run.Result.Workload.Rows)
	}
	return run, err
}

// findRun opens the saved run that args name, or the latest.
// Its error recognizes a scenario's name or a row's id, typed in place of a run.
func findRun(cmd *cobra.Command, args []string) (*saved.Run, error) {
	name := optional(args)
	if _, err := os.Stat(filepath.Join(name, unfinishedFile)); err == nil && name != "" {
		return nil, usagef("open %q: that audit did not finish, so it has no score to show\nTry: read %s",
			name, filepath.Join(name, unfinishedFile))
	}
	run, err := saved.Open(name)
	if _, statErr := os.Stat(name); !errors.Is(err, saved.ErrFolder) || statErr == nil {
		return run, err
	}
	if slices.Contains(scenarios.Names, name) {
		return nil, usagef("%s is a scenario, not a saved run\nTry: lab run %[1]s, and then %s alone",
			name, cmd.CommandPath())
	}
	if _, notNumber := strconv.ParseInt(name, 10, 64); notNumber == nil && cmd.Flags().Lookup("id") != nil {
		return nil, usagef("no saved run is named %s\nTry: %s --id %[1]s, for that row", name, cmd.CommandPath())
	}
	return run, err
}

// findCapture returns the index of a capture that ran.
func findCapture(res *result.Result, name string) (int, error) {
	var names []string
	for i, c := range res.Captures {
		if c.Name == name && c.Score == nil {
			return 0, usagef("capture %q is unavailable: %s", name, humanize.Text(c.WhyNoHistory()))
		} else if c.Name == name {
			return i, nil
		}
		names = append(names, humanize.Text(c.Name))
	}
	return 0, usagef("the run has no capture %q\nTry: one of %s", name, strings.Join(names, ", "))
}
