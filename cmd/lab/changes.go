package main

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/changes"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func changesCommand() *cobra.Command {
	var (
		row    rowFlags
		name   string
		format textview.Format
	)
	cmd := &cobra.Command{
		Use:   "changes [RUN]",
		Short: "Print a run's change table, with before and after images",
		Long: `Print what a log reader stored in a saved run, by default the latest, laid out
like a SQL Server change table: operation 1 is a delete, 2 an insert, and an
update takes two rows, 3 before and 4 after. It needs no server.`,
		Example: `  lab changes --id 42
  lab changes --format csv > changes.csv
  lab run replica-identity && lab changes   what the default identity leaves out`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := findRun(cmd, args)
			if err != nil {
				return err
			}
			id, err := row.find(run)
			if err != nil {
				return err
			}
			capture, err := findChangeTable(run.Result, name)
			if err != nil {
				return err
			}
			notes, err := changes.Write(cmd.Context(), cmd.OutOrStdout(), format, run, capture, row.table, id)
			if errors.Is(err, syscall.EPIPE) { // the reader, such as head, has closed the pipe
				return nil
			} else if err != nil {
				return err
			}
			if format != textview.Terminal {
				return notes.Write(cmd.ErrOrStderr(), textview.Terminal)
			}
			fmt.Fprintln(cmd.OutOrStdout())
			return notes.Write(cmd.OutOrStdout(), format)
		},
	}
	row.add(cmd)
	cmd.Flags().StringVar(&name, "capture", "",
		"the log reader or trigger with this `NAME` (default: the first log reader)")
	addFormat(cmd, &format)
	completeFlag(cmd, "capture", completeCapture)
	return cmd
}

func findChangeTable(res *result.Result, name string) (int, error) {
	first := slices.IndexFunc(res.Captures, func(c result.Capture) bool {
		return changes.Lists(c) && c.Settings.Method == change.MethodWAL
	})
	if first < 0 {
		first = slices.IndexFunc(res.Captures, changes.Lists)
	}
	if first < 0 {
		return 0, usagef("no log reader or trigger ran, so the run has no change table\n" +
			"Try: a run with a capture of method wal, on a server that allows it")
	}
	if name == "" {
		return first, nil
	}
	i, err := findCapture(res, name)
	if err == nil && !changes.Lists(res.Captures[i]) {
		err = usagef("capture %q has no change table: only a log reader or a trigger has\nTry: --capture %q",
			name, res.Captures[first].Name)
	}
	return i, err
}
