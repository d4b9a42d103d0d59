package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/scenarios"
)

// scorecardFile is a scorecard's JSON, beside the runs of its trials.
const scorecardFile = "scorecard.json"

type scorecardFlags struct {
	server       serverFlags
	format       textview.Format
	only, accept []string
	jobs         int64
	out          string
	list, saved  bool
}

func scorecardCommand() *cobra.Command {
	var f scorecardFlags
	cmd := &cobra.Command{
		Use:   "scorecard [NAME | FILE]... [--events FORMAT -- COMMAND...]",
		Short: "Put your pipeline through every trial",
		Long: `Audit a pipeline in every trial: the polling hazards, each fault at each moment,
snapshots, large values and schema changes. It is a built-in pipeline, a pipeline
file, or a command with the flags of lab audit. Name several to compare them.

It prints a grid of verdicts, and each failure with the command that repeats it.
It exits 1 if a trial fails, and else 3 if one has no score or none applied.`,
		Example: `  lab scorecard debezium
  lab scorecard mine.yaml --only 'kill-*,snapshots'
  lab scorecard mine.yaml --accept truncate --format junit > scorecard.xml
  lab scorecard --events wal2json --plugin wal2json -- \
      sh -c 'pg_recvlogical -d $PGDATABASE -S $LAB_SLOT --start --no-loop -f -'
  lab scorecard --saved one.json two.json --format html > scorecard.html`,
		ValidArgsFunction: cobra.FixedCompletions(pipeline.BuiltinNames(), cobra.ShellCompDirectiveDefault),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.only, "only", []string{"*"}, "run only these `TRIALS`: names, groups, or patterns with *")
	flags.StringSliceVar(&f.accept, "accept", nil, "do not count these `TRIALS`, which are known to fail")
	flags.Int64Var(&f.jobs, "jobs", 0, "how many trials run at once (default: four for each core, up to 16)")
	flags.BoolVar(&f.list, "list", false, "list the trials, and run none")
	flags.BoolVar(&f.saved, "saved", false, "draw one scorecard from the JSON files of earlier ones, and run nothing")
	addFormat(cmd, &f.format, textview.JUnit, html)
	flags.StringVar(&f.out, "out", "",
		"save the runs in this new or empty `DIR` (default: a new folder in "+saved.Home+")")
	_ = cmd.MarkFlagDirname("out") // the flag exists
	addAuditorFlags(cmd)
	f.server.add(cmd)
	for _, flag := range []string{"only", "accept"} {
		completeFlag(cmd, flag, cobra.FixedCompletions(scenarios.TrialNames(), cobra.ShellCompDirectiveNoFileComp))
	}
	return cmd
}

func (f *scorecardFlags) run(cmd *cobra.Command, args []string) error {
	trials, err := scorecard.Select(f.only)
	if err == nil && len(trials) == 0 {
		err = errors.New("it names no trial")
	}
	if err != nil {
		return usagef("--only: %w", err)
	}
	accepted, err := scorecard.Select(f.accept)
	if err != nil {
		return usagef("--accept: %w", err)
	}
	if err := requirePositive(cmd, "jobs"); err != nil {
		return err
	}

	var card *result.Scorecard
	switch {
	case f.list:
		return listTrials(cmd.OutOrStdout(), trials)
	case f.saved:
		card, err = readScorecards(args, trials, accepted)
	default:
		card, err = f.score(cmd, args, trials, accepted)
	}
	if err == nil {
		err = show(cmd, f.format, card, textview.WriteScorecard, htmlview.Scorecard)
	}
	if err != nil {
		return err
	}
	if !f.saved {
		cmd.PrintErrf("Saved in %s. Any trial's folder there opens with lab explain.\n", f.out)
	}
	switch card.Outcome() {
	case result.Fail:
		return missedError("a trial failed")
	case result.Unknown:
		return errors.New("the verdict is unknown, as a trial has no score or none applied")
	}
	return nil
}

// score runs the trials, and saves the scorecard beside their runs.
func (f *scorecardFlags) score(
	cmd *cobra.Command, args []string, trials, accepted []scorecard.Trial,
) (*result.Scorecard, error) {
	if err := f.server.readEnvironment(cmd); err != nil {
		return nil, err
	}
	f.server.Spares = new(pg.Spares)
	defer f.server.Spares.Close()
	entrants, err := f.entrants(cmd, args, accepted)
	if err != nil {
		return nil, err
	}
	if f.out, err = saved.NewFolder(f.out, "scorecard"); err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(f.out) }() // if it is empty

	finished, all := 0, len(entrants)*len(trials)
	card, err := scorecard.Run(cmd.Context(), entrants, trials, func(e *scorecard.Entrant, t result.Trial) {
		if finished++; t.Verdict != result.NotApplicable {
			cmd.PrintErrf("%*d/%d  %s  %s: %s\n", len(fmt.Sprint(all)), finished, all,
				humanize.Text(e.Pipeline.Name), t.Name, t.Verdict)
		}
	})
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(f.out, scorecardFile))
	if err != nil {
		return nil, err
	}
	return card, errors.Join(textview.WriteScorecard(file, textview.JSON, withoutArguments(card)), file.Close())
}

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

var typedPrograms = regexp.MustCompile(`(?s)( --destination-command| --) .*`)

// withoutArguments is a scorecard as it is saved. Like a run, it keeps no program's arguments, which may be secret.
func withoutArguments(card *result.Scorecard) *result.Scorecard {
	kept := &result.Scorecard{}
	for _, p := range card.Pipelines {
		p.Trials = slices.Clone(p.Trials)
		for i, t := range p.Trials {
			p.Trials[i].Command = typedPrograms.ReplaceAllString(t.Command, "$1 ...")
		}
		kept.Pipelines = append(kept.Pipelines, p)
	}
	return kept
}

// readScorecards joins saved scorecards. A later file's verdict replaces an earlier one's for the same pipeline.
func readScorecards(paths []string, trials, accepted []scorecard.Trial) (*result.Scorecard, error) {
	if len(paths) == 0 {
		return nil, usagef("--saved needs the files that --format json wrote, or the folders of scorecards")
	}
	var pipelines []result.ScoredPipeline
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, scorecardFile)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, usage(err)
		}
		var card result.Scorecard
		text, err := io.ReadAll(input.UTF8(file))
		if err := cmp.Or(err, file.Close(), json.Unmarshal(text, &card), scorecard.Check(&card)); err != nil {
			return nil, usagef("%s is not a scorecard: %w\nTry: what lab scorecard --format json wrote",
				input.Quote(path), err)
		}
		pipelines = append(pipelines, card.Pipelines...)
	}
	return scorecard.Join(pipelines, trials, accepted), nil
}

func listTrials(w io.Writer, trials []scorecard.Trial) error {
	var list textview.Document
	for _, group := range scenarios.Scorecard {
		var terms textview.Terms
		for _, t := range trials {
			if t.Group == group.Title {
				terms = append(terms, textview.Term{Name: t.Name, Meaning: t.About})
			}
		}
		if terms != nil {
			list = append(list, textview.Heading(group.Title+" ("+group.Name+")"), terms)
		}
	}
	return append(list, textview.Paragraph("Print one with: lab list NAME")).Write(w, textview.Terminal)
}
