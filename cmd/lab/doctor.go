package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pg/doctor"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/view/textview"
)

func doctorCommand() *cobra.Command {
	var (
		flags  serverFlags
		format textview.Format
		tables []string
		stamp  string
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say which capture methods a server allows, and how to allow the rest",
		Long: `Say which capture methods a server and a role allow, with the exact fix for each obstacle.
It knows the switches of Amazon RDS and Aurora, Google Cloud SQL, Azure, Neon and Supabase.

With --table, also say what will hurt that table's capture: its key, its stamp column,
cascades, large values and long transactions, from the catalogs and statistics alone.

It only reads, so it is safe on any server.`,
		Example: `  lab doctor --dsn postgres://me@db.example.com/app
  lab doctor --dsn postgres://me@db.example.com/app --table orders
  lab doctor --dsn "host=db.example.com user=me dbname=app" --format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(tables) > 1 || len(tables) == 0 && stamp != "" {
				return usagef("--table: name one table\nTry: lab doctor --table orders, and again for each other")
			}
			server, err := flags.openGiven(cmd)
			if err != nil {
				return err
			}
			findings, err := doctor.Examine(cmd.Context(), server)
			if err == nil && tables != nil {
				findings.Table, err = doctor.ExamineTable(cmd.Context(), server, tables[0], stamp)
			}
			if err := errors.Join(err, server.Close()); err != nil {
				return err
			}
			if format == textview.JSON {
				return textview.WriteJSON(cmd.OutOrStdout(), &findings)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), findings)
			return err
		},
	}
	flags.addGiven(cmd)
	cmd.Flags().StringArrayVar(&tables, "table", nil, "also examine this `TABLE`, as SQL spells it")
	cmd.Flags().StringVar(&stamp, "stamp-column", "",
		"the `COLUMN` that a poller would read by (default: "+table.DefaultStamp+")")
	cmd.Flags().BoolVar(&flags.Disposable, "disposable", false,
		"judge the server as one that the lab may hurt (LAB_DISPOSABLE)")
	addFormatOf(cmd, &format, textview.Terminal, textview.JSON)
	return cmd
}
