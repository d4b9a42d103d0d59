package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/explain"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func explainCommand() *cobra.Command {
	var (
		question  explain.Question
		row       rowFlags
		captures  []string
		fate      string
		format    textview.Format
		listWrong bool
	)
	cmd := &cobra.Command{
		Use:   "explain [RUN]",
		Short: "Tell one row's story: why a change was lost, and what would have caught it",
		Long: `Tell one row's story from a saved run, by default the latest: its writes and
commits, the polls, faults and positions in the log that decided their fates,
and for each loss why it happened and what to change. It needs no server.`,
		Example: `  lab explain                                  the loss that the summary ended with
  lab explain --id 42                          one row, in every capture
  lab explain --capture poll-1h --fate delete  the first such loss
  lab explain --wrong-rows --format csv        every row that a copy has wrong
  lab explain lab-runs/mine --id 42 --format json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := requirePositive(cmd, "version"); err != nil {
				return err
			}
			if question.Fate, err = parseLoss(fate); err != nil {
				return err
			}
			run, err := openRun(cmd, args)
			if err != nil {
				return err
			}
			if question.ID, err = row.find(run); err != nil {
				return err
			} else if row.table != "" && row.id == "" {
				return usagef("--table says which table --id is in\nTry: --id as well")
			}
			for _, name := range captures {
				i, err := findCapture(run.Result, name)
				if err != nil {
					return err
				}
				if !slices.Contains(question.Captures, i) {
					question.Captures = append(question.Captures, i)
				}
			}
			if listWrong {
				listed, err := explain.WriteWrongRows(cmd.Context(), cmd.OutOrStdout(), format, run, question)
				if err == nil && listed == 0 {
					cmd.PrintErrln("No row is wrong there.")
				}
				return err
			}
			story, err := explain.Answer(cmd.Context(), run, question)
			if err != nil {
				return err
			}
			if story == nil {
				cmd.PrintErrln("No change was lost there. --id N tells the story of any row.")
			}
			return story.Write(cmd.OutOrStdout(), format)
		},
	}
	flags := cmd.Flags()
	row.add(cmd)
	flags.StringArrayVar(&captures, "capture", nil, "only the capture with this `NAME`; may be repeated")
	flags.StringVar(&fate, "fate", "", "the first loss with this `FATE`, such as behind_cursor")
	flags.Int64Var(&question.Version, "version", 0, "the write with this number, which the story shows as v1, v2, ...")
	flags.BoolVar(&listWrong, "wrong-rows", false, "list the rows that a copy has wrong, in place of a story")
	addFormat(cmd, &format)
	completeFlag(cmd, "capture", completeCapture)
	completeFlag(cmd, "fate", completeFate)
	return cmd
}

// rowFlags name a row of a saved run.
type rowFlags struct{ table, id string }

func (f *rowFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.id, "id", "", "only the row with this `KEY`, or else this number in the script")
	cmd.Flags().StringVar(&f.table, "table", "", "the table with this `NAME`, in a run that has several")
}

// find returns the row's id, or 0 if none was named.
func (f *rowFlags) find(run *saved.Run) (int64, error) {
	id, err := run.FindRow(f.table, f.id)
	if err != nil {
		return 0, usage(err)
	}
	return id, nil
}

func parseLoss(name string) (fate change.Fate, err error) {
	key := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	if name != "" && (fate.UnmarshalText([]byte(key)) != nil || fate == change.NoFate || fate == change.Captured) {
		var losses []string
		for _, loss := range change.Losses {
			losses = append(losses, loss.String())
		}
		err = usagef("no loss is named %q\nTry: %s", name, input.Suggest(key, losses))
	}
	return fate, err
}
