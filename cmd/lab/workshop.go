package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/study/workshop"
)

func workshopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "workshop",
		Short: "Learn what CDC loses, from exercises that check themselves",
		Long: `Ninety minutes of exercises for people who know SQL. Each is a README and one
small file to edit, and is checked on a real PostgreSQL. In an optional second
part, of an hour, you mend a consumer of the log until its scorecard is green.

Run these in the workshop's folder, or in an exercise's. NAME is an exercise's
number, or its name or part of it. Without NAME you get the exercise whose folder
you are in, or else the first that has not passed.`,
		Example: `  lab workshop init my-workshop
  cd my-workshop
  lab workshop check
  lab workshop check --watch
  lab workshop hint 5`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		workshopInitCommand(),
		&cobra.Command{
			Use: "list", Short: "List the exercises, and your progress", Args: cobra.NoArgs,
			RunE: onExercise(func(t workshop.Tutor, _ *workshop.Exercise) error { return t.List() }),
		},
		workshopCheckCommand(),
		exerciseCommand("hint", "Show one more hint", workshop.Tutor.Hint),
		workshopSolutionCommand(),
		exerciseCommand("reset", "Put an exercise back as it began, and keep a copy of your work",
			workshop.Tutor.Reset),
	)
	return cmd
}

func workshopInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init DIR",
		Short:   "Write the exercises into a folder, overwriting nothing",
		Example: "  lab workshop init my-workshop",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			written, kept, err := workshop.Init(args[0])
			if err != nil {
				return err
			}
			out, dir := cmd.OutOrStdout(), humanize.Text(filepath.Clean(args[0]))
			if dir == "." {
				dir = "this folder"
			}
			fmt.Fprintf(out, "The %d exercises are in %s.\n", len(workshop.Exercises()), dir)
			if kept > 0 {
				fmt.Fprintf(out, "Wrote %s, and left %s already there untouched.\n",
					humanize.Plural(written, "file"), humanize.Count(kept))
			}
			first := filepath.Join(workshop.Exercises()[0].Name, "README.md")
			_, err = fmt.Fprintf(out, "In %s, read README.md and then %s.\n", dir, first)
			return err
		},
	}
}

func workshopCheckCommand() *cobra.Command {
	var flags serverFlags
	var watch bool
	var cmd *cobra.Command
	cmd = exerciseCommand("check", "Check your answer on a real PostgreSQL", func(
		t workshop.Tutor, e *workshop.Exercise,
	) (err error) {
		var server *pg.Server
		connect := func() (_ *pg.Server, err error) {
			if server == nil {
				server, err = flags.open(cmd)
			}
			return server, err
		}
		defer func() {
			if server != nil {
				err = errors.Join(err, server.Close())
			}
		}()
		if watch {
			return checkOnSave(cmd, t, e, connect)
		}
		passed, err := t.Check(cmd.Context(), e, connect)
		if err == nil && !passed {
			return missedError(fmt.Sprintf("exercise %d has not passed yet", e.Number))
		}
		return err
	})
	cmd.Long = `Check your answer on a real PostgreSQL. The exit code is 0 if it passes, 1 if it
misses its goal or budget, and 2 if it cannot run.`
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "check again on each save: of NAME, or else of any exercise")
	flags.add(cmd)
	return cmd
}

// checkOnSave checks first, and then each exercise that is saved, until Ctrl-C.
func checkOnSave(cmd *cobra.Command, t workshop.Tutor, first *workshop.Exercise, connect workshop.Connect) error {
	if _, err := connect(); err != nil {
		return err
	}
	ctx, watched, what := cmd.Context(), workshop.Exercises(), "every exercise"
	if cmd.Flags().NArg() > 0 {
		watched, what = []*workshop.Exercise{first}, t.Path(first, first.File)
	}
	return t.Watch(ctx, first, watched, func(e *workshop.Exercise) error {
		_, err := t.Check(ctx, e, connect)
		switch {
		case ctx.Err() != nil && !errors.Is(err, pg.ErrLeftBehind):
			return nil
		case isUsage(err): // the next save may fix it
			printError(cmd, err)
		case err != nil:
			return err
		}
		cmd.PrintErrf("\n--- Watching %s. Save a change to check it; Ctrl-C stops. ---\n\n", what)
		return nil
	})
}

func workshopSolutionCommand() *cobra.Command {
	var write bool
	var cmd *cobra.Command
	cmd = exerciseCommand("solution", "Show an answer that passes", func(t workshop.Tutor, e *workshop.Exercise) error {
		if write {
			return t.Solve(e)
		}
		if _, err := cmd.OutOrStdout().Write(e.Solution()); err != nil {
			return err
		}
		cmd.PrintErrf("\nTo put this in %s: lab workshop solution %d --write\n", t.Path(e, e.File), e.Number)
		return nil
	})
	cmd.Flags().BoolVar(&write, "write", false, "put it in your file, and keep a copy of your work")
	return cmd
}

type exerciseAction func(workshop.Tutor, *workshop.Exercise) error

func exerciseCommand(name, short string, action exerciseAction) *cobra.Command {
	const examples = "  lab workshop %[1]s\n  lab workshop %[1]s 5\n  lab workshop %[1]s late-commit"
	return &cobra.Command{
		Use:               name + " [NAME]",
		Short:             short,
		Example:           fmt.Sprintf(examples, name),
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeExercise,
		RunE:              onExercise(action),
	}
}

// onExercise finds the learner's folder, and the exercise that they mean.
func onExercise(action exerciseAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		folder, err := workshop.Open(".")
		if err != nil {
			return err
		}
		tutor := workshop.Tutor{Folder: folder, Out: cmd.OutOrStdout(), Progress: cmd.ErrOrStderr()}
		e := tutor.Current()
		if len(args) > 0 && args[0] != "." {
			if e, err = workshop.Find(args[0]); err != nil {
				return err
			}
		}
		return action(tutor, e)
	}
}
