package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/hunt"
	"github.com/cdclab/cdclab/internal/view/textview"
)

const mostJobs = 256

type huntFlags struct {
	server                 serverFlags
	tables                 scenarioFlags
	format                 textview.Format
	length, shrinkFor, out string
	seed                   uint64
	runs, jobs             int64
	accept                 []string
}

func huntCommand() *cobra.Command {
	var f huntFlags
	cmd := &cobra.Command{
		Use:   "hunt [NAME | FILE] [--events FORMAT -- COMMAND...]",
		Short: "Search for a failure of your pipeline, and shrink it to a few lines",
		Long: `Audit a pipeline in random scenarios, made of every kind of write and fault that
its claims allow. It is a built-in pipeline, a pipeline file, or a command with
the flags of lab audit.

The first failure is shrunk, and saved as a scenario with its story. Ctrl-C keeps
the smallest so far. If there is none, the hunt says what it has covered.
It exits 1 on a failure, and else 3 if the pipeline died or hung.`,
		Example: `  lab hunt debezium --for 10m
  lab hunt mine.yaml --seed "$CI_NODE_INDEX" --accept truncate,kill+undelivered
  lab hunt --events wal2json --plugin wal2json -o found.yaml -- \
      sh -c 'pg_recvlogical -d $PGDATABASE -S $LAB_SLOT --start --no-loop -f -'`,
		ValidArgsFunction: cobra.FixedCompletions(pipeline.BuiltinNames(), cobra.ShellCompDirectiveDefault),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.length, "for", humanize.Duration(hunt.DefaultFor), "begin no run after this `time`")
	flags.Int64Var(&f.runs, "runs", 0, "stop after this many runs; with no --for, however long they take")
	flags.Uint64Var(&f.seed, "seed", 0, "the same `number` gives the same cases (default: a random one)")
	flags.StringSliceVar(&f.accept, "accept", nil,
		"go on past these `FAILURES`: kinds such as truncate or kill+undelivered, causes, trials or saved files")
	flags.StringVar(&f.shrinkFor, "shrink-for", humanize.Duration(hunt.DefaultShrinkFor),
		"keep the smallest failure so far after this `time`")
	flags.Int64Var(&f.jobs, "jobs", 0, "how many runs go at once (default: four for each core, up to 16)")
	flags.StringVarP(&f.out, "out", "o", "found.yaml", "write what it finds to this new `FILE`")
	addFormat(cmd, &f.format)
	addAuditorFlags(cmd)
	f.tables.addTables(cmd)
	f.server.add(cmd)
	completeFlag(cmd, "accept", cobra.FixedCompletions(hunt.Kinds, cobra.ShellCompDirectiveDefault))
	return cmd
}

func (f *huntFlags) run(cmd *cobra.Command, args []string) error {
	f.server.Spares = new(pg.Spares)
	defer f.server.Spares.Close()
	h, a, err := f.read(cmd, args)
	if err != nil {
		return err
	}
	if err := f.checkFile(cmd); err != nil {
		return usagef("--out: %w\nTry: the name of a new file, in a folder that you may write", err)
	}
	if err := install(cmd, a.pipeline); err != nil {
		return err
	}
	folder, err := saved.NewFolder("", "hunt")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(folder) }() // if it is empty
	var audits atomic.Int64
	h.Audit = func(ctx context.Context, s *scenario.Scenario) (*result.Result, string, error) {
		return a.audit(ctx, s, f.out, filepath.Join(folder, fmt.Sprint(audits.Add(1))))
	}
	h.Progress = func(line string) { cmd.PrintErrln(humanize.Text(line)) }
	cmd.PrintErrf("Hunting with --seed %d.\n", h.Seed)
	report, err := h.Run(cmd.Context())
	if err != nil {
		return err
	}

	if err = keepOnly(report.Finding, folder); report.Finding != nil {
		err = errors.Join(err, f.save(cmd, report, a))
	}
	if err := errors.Join(textview.WriteHunt(cmd.OutOrStdout(), f.format, report), err); err != nil {
		return err
	}
	switch report.Outcome() {
	case result.Fail:
		return missedError("the hunt found a failure")
	case result.Unknown:
		return errors.New("the verdict is unknown, as the pipeline had no score or too little was judged")
	}
	return nil
}

func (f *huntFlags) read(cmd *cobra.Command, args []string) (_ *hunt.Hunt, _ *auditor, err error) {
	h := &hunt.Hunt{Runs: int(f.runs)}
	if h.For, err = parseDuration("for", f.length); err != nil {
		return nil, nil, err
	} else if h.For <= 0 {
		return nil, nil, usagef("--for is %s\nTry: a length of time, such as 90s or 10m", f.length)
	} else if f.runs > 0 && !cmd.Flags().Changed("for") {
		h.For = 0
	}
	if h.ShrinkFor, err = parseDuration("shrink-for", f.shrinkFor); err != nil {
		return nil, nil, err
	}
	if err := errors.Join(requirePositive(cmd, "runs", "jobs"), f.server.readEnvironment(cmd)); err != nil {
		return nil, nil, err
	}
	if f.jobs > mostJobs {
		return nil, nil, usagef("--jobs is %d, and each has a server of its own\nTry: at most %d", f.jobs, mostJobs)
	}
	auditors, err := readAuditors(cmd, args, f.server, "for", "runs", "seed", "shrink-for")
	if err != nil {
		return nil, nil, err
	} else if len(auditors) > 1 {
		return nil, nil, usagef("a hunt takes one pipeline\nTry: -- before the pipeline's command")
	}
	a := auditors[0]
	overrides := scenario.Overrides{Pipeline: a.pipeline}
	if err := f.tables.overrideTables(cmd, &overrides); err != nil {
		return nil, nil, err
	}
	s, err := scenario.Load("", overrides) // only to check the tables
	if err != nil {
		return nil, nil, err
	}
	h.Seed, h.Pipeline, h.Given, h.Jobs = f.seed, s.Pipeline, hunt.TablesOf(s), a.jobs(f.jobs)
	if h.Guest, h.Disposable = f.server.DSN != "", f.server.Disposable; !cmd.Flags().Changed("seed") {
		h.Seed = rand.Uint64N(1_000_000)
	}
	h.Known.AcceptTrials(a.accepted)
	for _, name := range f.accept {
		if err := h.Known.Accept(name); err != nil {
			return nil, nil, usagef("--accept: %w", err)
		}
	}
	return h, a, nil
}

// createFile overwrites nothing. The default name gets a number if it is taken.
func (f *huntFlags) createFile(cmd *cobra.Command) (*os.File, error) {
	for n := 2; ; n++ {
		file, err := os.OpenFile(f.out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, os.ErrExist) || cmd.Flags().Changed("out") {
			return file, err
		}
		f.out = fmt.Sprintf("found-%d.yaml", n)
	}
}

// checkFile finds out now, and not after the hunt, whether a finding could be saved.
func (f *huntFlags) checkFile(cmd *cobra.Command) error {
	if ending := strings.ToLower(filepath.Ext(f.out)); ending != ".yaml" && ending != ".yml" {
		return errors.New("a scenario's name ends in .yaml")
	}
	file, err := f.createFile(cmd)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(f.out))
}

// save writes the finding's file. Another hunt may have taken the default name meanwhile.
func (f *huntFlags) save(cmd *cobra.Command, report *result.Hunt, a *auditor) error {
	file, err := f.createFile(cmd)
	if err != nil {
		return err
	}
	report.Finding.File, report.Finding.Command = f.out, a.typedCommand(f.out)
	if err := errors.Join(textview.WriteFinding(file, report, a.savedCommand(f.out)), file.Close()); err != nil {
		return err
	}
	cmd.PrintErrf("Saved as %s, and a run of it in %s.\n", f.out, report.Finding.Run)
	return nil
}

// keepOnly removes the folder of a hunt's runs, but for the run of what was found.
func keepOnly(found *result.Finding, folder string) error {
	if found == nil || found.Run == "" {
		return os.RemoveAll(folder)
	}
	runs, err := os.ReadDir(folder)
	for _, run := range runs {
		if path := filepath.Join(folder, run.Name()); path != found.Run {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
