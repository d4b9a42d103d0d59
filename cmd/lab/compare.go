package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/table/compare"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/textview"
	"github.com/cdclab/cdclab/internal/view/wording"
)

type compareFlags struct {
	compare.Check
	server                       serverFlags
	copyDSN, command, null, wait string
	limit                        int64
	format                       textview.Format
}

func compareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare --table TABLE --copy TABLE",
		Short: "Find the rows that are wrong in a real copy of a table",
		Long: `Compare a table, or a query, with its copy. Count and list the rows that are
missing, stale, ghosts or repeated, with their likely causes. Rows that are still
on their way are late, and not wrong. It needs only SELECT, and writes nothing.

Exit codes: 0 no row is wrong, 1 a row is wrong, 2 bad input or usage, 3 it could
not finish, or the copy is too far behind to tell.`,
		Example: `  lab compare --dsn postgres://me@localhost/shop --table orders --copy wh.orders
  lab compare --table orders --copy-dsn postgres://me@warehouse/dwh --sum total --wait 5m
  lab compare --source-query "$(cat report.sql)" --copy report --format csv > wrong.csv
  lab compare --table orders --copy-command 'duckdb -readonly -json wh.db "FROM orders"'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.read(cmd); err != nil {
				return err
			}
			if err := f.open(cmd); err != nil {
				return err
			}
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	f.server.addGiven(cmd)
	flags.StringVar(&f.Table, "table", "", "the source's `TABLE` or view, as SQL spells it")
	flags.StringVar(&f.Query, "source-query", "", "the `SQL` that selects what the copy is meant to hold")
	flags.StringVar(&f.Copy, "copy", "", "the copy's `TABLE` or view (default with --copy-dsn: the source's name)")
	flags.StringVar(&f.copyDSN, "copy-dsn", "", "the `URL` of the copy's database, if it is another (LAB_COPY_DSN)")
	flags.StringVar(&f.command, "copy-command", "", "a `LINE` for sh that prints the copy, as JSON or CSV")
	flags.StringVar(&f.null, "copy-null", "", "the `TEXT` that stands for NULL in that CSV")
	flags.StringSliceVar(&f.Key, "key", nil, "pair rows by these `COLUMNS` (default: the primary key)")
	flags.StringSliceVar(&f.Columns, "columns", nil, "compare only these `COLUMNS`")
	flags.StringVar(&f.Where, "where", "", "compare only the rows that meet this `CONDITION`")
	flags.StringSliceVar(&f.Sums, "sum", nil, "add up these `COLUMNS` on both sides")
	flags.StringVar(&f.Stamp, "stamp-column", "", "the `COLUMN` that dates a row (default updated_at)")
	flags.StringVar(&f.wait, "wait", "",
		"the longest `time` that a change takes to arrive; 0 if both are at rest (default 10s, up to 1m if behind)")
	flags.Int64Var(&f.limit, "limit", 0, "list at most `N` wrong rows (default 20; in HTML 1000, in JSON and CSV all)")
	addFormat(cmd, &f.format, html)
	return cmd
}

// read completes the check from the flags.
func (f *compareFlags) read(cmd *cobra.Command) (err error) {
	if f.command != "" {
		f.Command, f.Messages = []string{"sh", "-c", f.command}, cmd.ErrOrStderr()
		f.Null = given(cmd, "copy-null", &f.null)
	} else if f.copyDSN = cmp.Or(f.copyDSN, os.Getenv("LAB_COPY_DSN")); f.copyDSN != "" {
		f.Copy = cmp.Or(f.Copy, f.Table)
	}
	switch {
	case f.Table == "" && f.Query == "":
		return usagef("name the source\nTry: --table orders, or --source-query SQL")
	case f.command == "" && f.Copy == "":
		return usagef("name the copy\nTry: --copy wh.orders, --copy-dsn URL or --copy-command LINE")
	case f.command != "" && f.Copy+f.copyDSN != "":
		return usagef("a copy that a command prints takes no --copy or --copy-dsn")
	case f.command == "" && cmd.Flags().Changed("copy-null"):
		return usagef("--copy-null is for the CSV that a --copy-command prints")
	}
	if f.Wait, f.Patience = 10*time.Second, time.Minute; cmd.Flags().Changed("wait") {
		if f.Wait, err = parseDuration("wait", f.wait); err != nil {
			return err
		}
		if f.Patience = 0; f.Wait < 0 {
			return usagef("--wait: the least is 0")
		}
	}
	limits := map[textview.Format]int64{textview.Terminal: 20, textview.Markdown: 20, html: 1000}
	f.limit = cmp.Or(f.limit, limits[f.format])
	return requirePositive(cmd, "limit")
}

// open reaches the servers. A given one needs no closing.
func (f *compareFlags) open(cmd *cobra.Command) (err error) {
	f.server.Timeout = 10 * time.Minute // a scan of a large table may find nothing to send for long
	if f.Server, err = f.server.openGiven(cmd); err != nil || f.copyDSN == "" {
		return err
	}
	if f.CopyServer, err = pg.Open(cmd.Context(), pg.Options{DSN: f.copyDSN, Timeout: f.Server.Timeout}); err != nil {
		return fmt.Errorf("the copy: %w", err)
	}
	return nil
}

func (f *compareFlags) run(cmd *cobra.Command) error {
	debug.SetGCPercent(50) // the heap is mostly rows that stay
	defer f.Close()
	stop := showStatus(cmd.ErrOrStderr(), f.Status)
	found, err := f.Run(cmd.Context())
	if stop(); err != nil {
		return pg.Explain(err)
	}
	view := wording.Comparison{Result: found, Limit: int(f.limit)}
	switch err := show(cmd, f.format, view, textview.WriteComparison, htmlview.Comparison); {
	case err != nil:
		return err
	case found.Verdict == compare.Fail:
		return missedError("the copy has wrong rows")
	case found.Verdict == compare.Unknown:
		return errors.New("the copy is too far behind to tell late rows from wrong ones\nTry: --wait 5m, or longer")
	}
	return nil
}
