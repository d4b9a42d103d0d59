package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/scenarios"
)

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list [NAME]",
		Short: "List the built-in scenarios, or print one's file",
		Example: `  lab list
  lab list late-commit > mine.yaml   start a scenario of your own from one`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listBuiltins(cmd.OutOrStdout())
			}
			source, err := scenario.Source(args[0])
			if err == nil {
				_, err = cmd.OutOrStdout().Write(source)
			}
			return err
		},
	}
}

func listBuiltins(w io.Writer) error {
	var list textview.Document
	builtins := scenario.Builtins()
	for _, topic := range scenarios.Topics {
		var terms textview.Terms
		for _, builtin := range builtins {
			if slices.Contains(topic.Names, builtin.Name) {
				terms = append(terms, textview.Term{Name: builtin.Name, Meaning: builtin.About})
			}
		}
		list = append(list, textview.Heading(topic.Title), terms)
	}
	return append(list, textview.Paragraph("Run one with: lab run NAME")).Write(w, textview.Terminal)
}
