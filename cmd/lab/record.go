package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/shell"
	"github.com/cdclab/cdclab/internal/record"
	"github.com/cdclab/cdclab/internal/table"
)

func recordCommand() *cobra.Command {
	var (
		flags         serverFlags
		options       record.Options
		length, stamp string
		megabytes     uint32
		tables        []string
	)
	cmd := &cobra.Command{
		Use:   "record --table TABLE",
		Short: "Record a real table's writes, as a script to replay",
		Long: `Follow a table's log, and write its workload as a CSV script: times, operations,
transactions, renumbered keys, and how each stamp stood to its commit. No value
or real key goes into the file. lab advise then says how to capture the table.

The table is never read, written or altered. The recording makes only a temporary
slot, and gives up if that holds back too much log. Ctrl-C keeps what was recorded.`,
		Example: `  lab record --dsn postgres://me@localhost/shop --table orders --for 10m -o orders.csv
  lab record --table 'sales."Order Lines"' --stamp-column modified --publication cdc
  lab advise orders.csv --every 5m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if len(tables) > 1 {
				return usagef("--table: a recording is of one table\nTry: a lab record for each")
			}
			if options.Table = strings.Join(tables, ""); options.Table == "" {
				return usagef("name a table\nTry: lab record --table orders")
			}
			if megabytes == 0 {
				return usagef("--max-log: the least is 1")
			}
			if options.For, err = parseDuration("for", length); err != nil {
				return err
			}
			options.StampColumn, options.MaxLog = given(cmd, "stamp-column", &stamp), int64(megabytes)<<20
			options.Progress = cmd.ErrOrStderr()
			server, err := flags.openGiven(cmd)
			if err != nil {
				return err
			}
			summary, err := record.Run(cmd.Context(), server, options)
			switch {
			case summary != nil:
				showRecording(cmd.OutOrStdout(), summary, replayCommand(flags.DSN))
			case errors.Is(err, record.ErrNoChanges) && cmd.Context().Err() != nil:
				cmd.PrintErrln("lab:", record.ErrNoChanges) // the error itself shows only as "interrupted"
			}
			return errors.Join(err, server.Close())
		},
	}
	set := cmd.Flags()
	flags.addGiven(cmd)
	set.StringArrayVar(&tables, "table", nil, "the `TABLE`, as SQL spells it")
	set.StringVar(&length, "for", "10m", "the `time` to record for")
	set.StringVarP(&options.Out, "out", "o", "recording.csv", "write the script to this new `FILE`")
	set.StringVar(&stamp, "stamp-column", "",
		"the `COLUMN` that a poller would read by (default: "+table.DefaultStamp+")")
	set.StringVar(&options.Publication, "publication", "",
		"read through the publication of this `NAME`, on a server that lacks test_decoding")
	set.Uint32Var(&megabytes, "max-log", record.DefaultMaxLog>>20,
		"give up if the server holds back this many `MB` of log for the recording")
	return cmd
}

// replayCommand keeps a replay off the recorded server, where LAB_DSN would send it.
func replayCommand(recorded string) string {
	if recorded == os.Getenv("LAB_DSN") {
		return "LAB_DSN= lab"
	}
	return "lab"
}

func showRecording(out io.Writer, s *record.Summary, lab string) {
	fmt.Fprintf(out, "Recorded %s in %s to %s.\n",
		humanize.Plural(s.Changes, "change"), humanize.Plural(s.Transactions, "transaction"), humanize.Text(s.Script))
	for _, note := range s.Notes {
		fmt.Fprintln(out, note)
	}
	var every []string
	for _, interval := range s.Every {
		every = append(every, humanize.Duration(interval))
	}
	script := shell.Quote(humanize.Text(s.Script))
	fmt.Fprintf(out, "\nWhat to set, with --every as your poller's interval:\n  %s advise %s --every %s\n",
		lab, script, every[len(every)-1])
	fmt.Fprintf(out, "What each interval would have lost:\n  %s run %s --every %s\n",
		lab, script, strings.Join(every, ","))
	if s.Strategies != "" {
		fmt.Fprintf(out, "And each strategy, in a scenario to edit:\n  %s run %s\n",
			lab, shell.Quote(humanize.Text(s.Strategies)))
	}
}
