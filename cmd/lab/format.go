package main

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
)

// html is the format of the commands that have a page.
const html textview.Format = "html"

// addFormat gives cmd a --format flag, with the terminal table as its default.
func addFormat(cmd *cobra.Command, format *textview.Format, more ...textview.Format) {
	addFormatOf(cmd, format, slices.Concat(textview.Formats, more)...)
}

func addFormatOf(cmd *cobra.Command, format *textview.Format, choices ...textview.Format) {
	*format = textview.Terminal
	cmd.Flags().Var(formatFlag{format, choices}, "format", "one of "+strings.Join(input.Strings(choices), ", "))
	completeFlag(cmd, "format", cobra.FixedCompletions(input.Strings(choices), cobra.ShellCompDirectiveNoFileComp))
}

type formatFlag struct {
	*textview.Format
	choices []textview.Format
}

// Set takes a format's name in any case.
func (f formatFlag) Set(name string) (err error) {
	*f.Format, err = input.ParseChoice(name, f.choices...)
	return err
}

// show prints a value with the view that the format calls for.
func show[T any](
	cmd *cobra.Command, format textview.Format, value T,
	text func(io.Writer, textview.Format, T) error, page func(T) (*htmlview.Article, error),
) error {
	if format != html {
		return text(cmd.OutOrStdout(), format, value)
	}
	article, err := page(value)
	if err != nil {
		return err
	}
	return article.Write(cmd.OutOrStdout())
}
