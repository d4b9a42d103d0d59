package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/plumbing/shell"
	"github.com/cdclab/cdclab/internal/scenario"
)

// scenarioFlags change a scenario from the command line.
type scenarioFlags struct {
	every                     []string
	cursor, lookback, delay   string
	duration, deletes         string
	rows, operations, writers int
	seed                      uint32
	live                      bool
	schema, stampColumn       string
	tables, values, settings  []string
}

func (f *scenarioFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.rows, "rows", 0, "rows in the table at the start")
	flags.IntVar(&f.operations, "operations", 0, "writes to generate")
	flags.StringVar(&f.deletes, "deletes", "", "the `share` of them that are deletes, such as 0.05 or 5%")
	flags.StringVar(&f.duration, "duration", "", "the `time` that the writes are spread over, such as 90s or 7d")
	flags.Uint32Var(&f.seed, "seed", 0, "the generator's seed")
	flags.BoolVar(&f.live, "live", false, "use the real clock, and concurrent writers")
	flags.IntVar(&f.writers, "writers", 0, "how many write at once in a live run")
	f.addTables(cmd)
}

func (f *scenarioFlags) addTables(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.schema, "schema", "", "make your own tables from the DDL in this `FILE`, or a built-in schema's")
	flags.StringArrayVar(&f.tables, "table", nil, "write and follow this `TABLE` of the schema; repeat it for several")
	flags.StringVar(&f.stampColumn, "stamp-column", "", "the `COLUMN` that a poller reads by (default updated_at)")
	flags.StringArrayVar(&f.values, "value", nil,
		"fill a column from id and version, as in orders.status=\"'new'\"; repeat `COLUMN=SQL` for several")
	flags.StringArrayVar(&f.settings, "setting", nil, "change a server's setting; repeat `NAME=VALUE` for several")
}

func (f *scenarioFlags) overrides(cmd *cobra.Command) (scenario.Overrides, error) {
	o := scenario.Overrides{
		Rows: given(cmd, "rows", &f.rows), Operations: given(cmd, "operations", &f.operations),
		Seed: given(cmd, "seed", &f.seed), Writers: given(cmd, "writers", &f.writers), Live: f.live,
		Cursor: change.Cursor(f.cursor),
	}
	var err error
	if o.Every, err = input.ParseIntervals(strings.Join(f.every, ",")); err != nil {
		return o, usagef("--every: %w", err)
	}
	if cmd.Flags().Changed("deletes") {
		deletes, err := input.ParseShare(f.deletes)
		if err != nil {
			return o, usagef("--deletes: %w", err)
		}
		o.Deletes = &deletes
	}
	if o.Duration, err = givenDuration(cmd, "duration", f.duration); err != nil {
		return o, err
	}
	if o.Lookback, err = givenDuration(cmd, "lookback", f.lookback); err != nil {
		return o, err
	}
	if o.Delay, err = givenDuration(cmd, "delay", f.delay); err != nil {
		return o, err
	}
	return o, f.overrideTables(cmd, &o)
}

func (f *scenarioFlags) overrideTables(cmd *cobra.Command, o *scenario.Overrides) (err error) {
	for _, list := range f.tables {
		if strings.Contains(list, `"`) { // a quoted name may hold a comma
			o.Tables = append(o.Tables, list)
		} else {
			o.Tables = append(o.Tables, strings.Split(list, ",")...)
		}
	}
	o.StampColumn = f.stampColumn
	if cmd.Flags().Changed("schema") {
		if o.Schema, err = scenario.ReadSchema(f.schema); err != nil {
			return usagef("--schema: %w", err)
		}
	}
	if o.Values, err = scenario.ParseAssignments(f.values); err != nil {
		return usagef("--value: %w", err)
	}
	if o.Settings, err = scenario.ParseAssignments(f.settings); err != nil {
		return usagef("--setting: %w", err)
	}
	return nil
}

// given returns value if the user set the flag, and otherwise nil.
func given[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

func givenDuration(cmd *cobra.Command, flag, text string) (*time.Duration, error) {
	if !cmd.Flags().Changed(flag) {
		return nil, nil
	}
	d, err := parseDuration(flag, text)
	return &d, err
}

func parseDuration(flag, text string) (time.Duration, error) {
	d, err := input.ParseDuration(text)
	if err != nil {
		return 0, usagef("--%s: %w", flag, err)
	}
	return d, nil
}

// optional returns a command's one optional argument.
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

func requirePositive(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if n, _ := cmd.Flags().GetInt64(name); cmd.Flags().Changed(name) && n < 1 {
			return usagef("--%s is %d\nTry: a number from 1", name, n)
		}
	}
	return nil
}

// unrecordedFlags lists the flags that say where a run happens or how it is shown, not what it is, and one that
// [programs] adds.
var unrecordedFlags = []string{
	"dsn", "pg-bin", "disposable", "out", "keep", "format", "full", "destination-dsn", "env-file",
	"only", "accept", "jobs", "destination-command",
}

// commandLine returns the command that repeats a run, without the flags in except.
func commandLine(cmd *cobra.Command, args []string, except ...string) string {
	words := append(strings.Fields(cmd.CommandPath()), args...)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch list, isList := flag.Value.(pflag.SliceValue); {
		case slices.Contains(unrecordedFlags, flag.Name), slices.Contains(except, flag.Name):
		case flag.Value.Type() == "stringArray": // its items may hold commas
			for _, item := range list.GetSlice() {
				words = append(words, "--"+flag.Name, item)
			}
		case isList:
			words = append(words, "--"+flag.Name, strings.Join(list.GetSlice(), ","))
		case flag.NoOptDefVal == "":
			words = append(words, "--"+flag.Name, flag.Value.String())
		case flag.Value.String() == flag.NoOptDefVal:
			words = append(words, "--"+flag.Name)
		}
	})
	return shell.Quote(words...)
}
