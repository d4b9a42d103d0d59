package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/study/matrix"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func matrixCommand() *cobra.Command {
	var (
		flags  serverFlags
		format textview.Format
	)
	cmd := &cobra.Command{
		Use:   "matrix",
		Short: "Run every way that polling fails against every fix",
		Long: `Run each hazard against each strategy, and show which get every change, which
only the final state, and which end with a wrong copy; then what each costs.

Each row is a built-in scenario: lab run NAME and lab explain show it closely.`,
		Example: `  lab matrix
  lab matrix --format html > matrix.html
  lab matrix --format markdown > matrix.md
  lab matrix --format csv --dsn postgres://me@localhost/scratch`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := flags.open(cmd)
			if err != nil {
				return err
			}
			stories := htmlview.MatrixStories{}
			var visit matrix.Visitor
			if format == html {
				visit = stories.Add
			}
			m, err := matrix.Measure(cmd.Context(), server, visit)
			if err := errors.Join(err, server.Close()); err != nil {
				return err
			}
			page := func(m *result.Matrix) (*htmlview.Article, error) { return htmlview.Matrix(m, stories) }
			return show(cmd, format, m, textview.WriteMatrix, page)
		},
	}
	addFormat(cmd, &format, html)
	flags.add(cmd)
	return cmd
}
