package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/advise"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func adviseCommand() *cobra.Command {
	var (
		flags       serverFlags
		format      textview.Format
		every, goal string
	)
	cmd := &cobra.Command{
		Use:   "advise NAME | FILE",
		Short: "Find the lookback or delay that a workload needs, and recommend a way to capture it",
		Long: `From a recording or any scenario, find the least lookback and the least delay that
lose no late commit wherever the polls fall, prove each by a replay, and add a
margin. Say what no poller can mend and what each choice costs, and recommend one.`,
		Example: `  lab advise orders.csv --every 5m
  lab advise orders.csv --every 5m --goal every_change
  lab advise orders.csv --every 5m --format html > advice.html
  lab advise late-commit --format json`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var o advise.Options
			if o.Goal, err = input.ParseChoice(goal, pipeline.RightCopy, pipeline.EveryChange); err != nil {
				return usagef("--goal: %w", err)
			}
			if o.Every, err = parseDuration("every", every); err != nil {
				return err
			}
			s, err := scenario.Load(args[0], scenario.Overrides{Every: []time.Duration{o.Every}})
			if err != nil {
				return err
			}
			tuneGC(s.Operations() + s.Rows)
			server, err := flags.open(cmd)
			if err != nil {
				return err
			}
			var erase func()
			s.Live = false // advice is always replayed on the scripted clock, which has one bar
			o.Watch, erase = showProgress(cmd.ErrOrStderr(), s)
			advice, err := advise.Run(cmd.Context(), server, s, o)
			erase()
			if err := errors.Join(err, server.Close()); err != nil {
				return err
			}
			advice.Command = commandLine(cmd, args)
			return show(cmd, format, advice, textview.WriteAdvice, htmlview.Advice)
		},
	}
	cmd.Flags().StringVar(&every, "every", "1m", "the `interval` between your polls")
	cmd.Flags().StringVar(&goal, "goal", string(pipeline.RightCopy), "the `goal`: right_copy or every_change")
	addFormat(cmd, &format, html)
	flags.add(cmd)
	return cmd
}
