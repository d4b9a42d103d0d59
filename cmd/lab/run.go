package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/shell"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func runCommand() *cobra.Command {
	var flags scenarioFlags
	var runner runFlags
	var full bool
	cmd := &cobra.Command{
		Use:   "run [NAME | FILE]",
		Short: "Run a scenario, and show what each capture lost",
		Long: `Run a built-in scenario, a YAML scenario or a CSV script; by default, the
reference day. With no --dsn the lab starts a throwaway PostgreSQL. The run is
saved, for lab explain, lab changes and lab report.`,
		Example: `  lab run
  lab run late-commit
  lab run --every 10s,1m,1h --operations 100000 --deletes 0.2
  lab run ops.csv --format json
  lab run ops.csv --every 5m --lookback 2m
  lab run --live
  lab run --dsn postgres://me@localhost/scratch --keep`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			overrides, err := flags.overrides(cmd)
			if err != nil {
				return err
			}
			s, err := scenario.Load(optional(args), overrides)
			if err != nil {
				return notAScenario(optional(args), err)
			}
			// A server that forbids a capture fails the user's own expectations, but not a built-in scenario's.
			builtin := scenario.IsBuiltin(optional(args))
			runner.brief = !full && runner.format == textview.Terminal
			return runner.run(cmd, s, experiment.Options{Command: commandLine(cmd, args), ExcuseUnavailable: builtin})
		},
	}
	cmd.Flags().StringSliceVar(&flags.every, "every", nil,
		"poll at these `intervals`, such as 1m,5m,1h, beside the log")
	cmd.Flags().StringVar(&flags.lookback, "lookback", "", "have each poller reread this `time` below its cursor")
	cmd.Flags().StringVar(&flags.delay, "delay", "",
		"have each poller leave rows younger than this `time` for a later poll")
	cmd.Flags().StringVar(&flags.cursor, "cursor", "",
		"give each poller this `cursor`: timestamp, inclusive, keyset, clock, xmin or id")
	flags.add(cmd)
	cmd.Flags().BoolVar(&full, "full", false, "also print the costs, the lag, the faults and the story of a loss")
	runner.add(cmd)
	return cmd
}

// notAScenario replaces err, which would list every key as unknown, if the file describes a pipeline.
func notAScenario(file string, err error) error {
	if info, absent := os.Stat(file); absent != nil || !info.Mode().IsRegular() {
		return err // a named pipe cannot be read again
	}
	if p, unread := pipeline.Load(file); unread == nil && p.StartedByLab() {
		return usagef("%[1]s is a pipeline file, and not a scenario"+
			"\nTry: lab scorecard %[1]s, or lab audit --pipeline %[1]s", shell.Quote(file))
	}
	return err
}

// runFlags are shared by run and audit, each of which runs one scenario, saves it and shows it.
type runFlags struct {
	server serverFlags
	format textview.Format
	out    string
	keep   bool
	brief  bool
}

func (f *runFlags) add(cmd *cobra.Command) {
	addFormat(cmd, &f.format, html)
	cmd.Flags().StringVar(&f.out, "out", "",
		"save the run in this new or empty `DIR` (default: a new folder in "+saved.Home+")")
	cmd.Flags().BoolVar(&f.keep, "keep", false, "leave the tables in place, and say how to connect")
	_ = cmd.MarkFlagDirname("out") // the flag exists
	f.server.add(cmd)
}

func (f *runFlags) run(cmd *cobra.Command, s *scenario.Scenario, options experiment.Options) (err error) {
	tuneGC(s.Operations() + s.Rows)
	draft, err := saved.NewDraft(f.out, s.Name)
	if err != nil {
		return err
	}
	defer draft.Discard()
	server, err := f.server.open(cmd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	var psql string
	if f.keep {
		options.Kept = func(command string) { psql = command }
	}
	var erase func()
	options.Watch, erase = showProgress(cmd.ErrOrStderr(), s)
	err = runAndSave(cmd.Context(), server, f.server.DSN, s, draft, options)
	if erase(); err != nil {
		return err
	}
	if err := f.show(cmd, &draft.Run); err != nil {
		return fmt.Errorf("print the result, which is saved in %s: %w", draft.Dir, err)
	}
	cmd.PrintErrln("Saved in", draft.Dir)
	refused := func(c result.Capture) bool { return c.Unavailable != "" }
	if !server.Throwaway && !s.SelectOnly && slices.ContainsFunc(draft.Result.Captures, refused) {
		cmd.PrintErrln("A capture was unavailable. On the same server, lab doctor says how to allow it.")
	}

	if f.keep {
		cmd.PrintErrf("The tables items, operations and changes are kept. Connect with:\n\n  %s\n\n", psql)
		if server.Throwaway {
			cmd.PrintErrln("The server stays up until Ctrl-C.")
			<-cmd.Context().Done()
		} else {
			cmd.PrintErrln("Remove them with lab clean --kept, and the same --dsn or LAB_DSN.")
		}
	}
	if outcome := draft.Result.Verdict().Outcome; outcome.ExitCode() != exitOK {
		return outcomeError(outcome)
	}
	return nil
}

func (f *runFlags) show(cmd *cobra.Command, run *saved.Run) error {
	if !f.brief {
		return showRun(cmd, f.format, run)
	}
	var folder string
	if f.out != "" { // otherwise it is the latest run
		folder = " " + shell.Quote(f.out)
	}
	next := textview.Terms{
		{Name: "lab explain" + folder, Meaning: "tells why a change was lost, and what would have caught it"},
		{Name: "lab report" + folder, Meaning: "adds costs and lag; the saved " + htmlview.File + " has it as a page"},
	}
	return append(textview.Brief(run.Result), next).Write(cmd.OutOrStdout(), f.format)
}

// tuneGC has a large run collect garbage early. Its heap is a few long
// arrays with no pointers, which cost nothing to scan and a lot to double.
func tuneGC(rowsAndOperations int) {
	if rowsAndOperations > 500_000 {
		debug.SetGCPercent(10)
	}
}
