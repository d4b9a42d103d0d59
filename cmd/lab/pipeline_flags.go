package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

func addPipelineFlags(cmd *cobra.Command) {
	flags, formats := cmd.Flags(), input.Strings(eventformat.Formats)
	flags.String("pipeline", "", "a built-in pipeline's `NAME`, or a YAML file; flags and a command override it")
	flags.String("events", "", "the `FORMAT` of the events: "+strings.Join(formats, ", "))
	flags.String("plugin", "", "create the slot LAB_SLOT with this output `plugin`, such as wal2json or pgoutput")
	flags.String("every", "", "call the command at each poll, this `interval` apart on the run's clock")
	flags.String("promises", "", "the `promise` to hold it to: every_change (the default) or right_copy")
	flags.Bool("snapshot", false, "it copies the initial rows itself, so its copy starts empty")
	flags.Bool("any-table", false, "it can follow tables other than items, so a scenario may have its own")
	flags.String("listen", "", "the `HOST:PORT` of the proxy through which it reaches the server (default: loopback)")
	flags.String("host", "", "its `NAME` for this machine, such as host.docker.internal")
	flags.String("from", "", "follow this new `FILE` for the events, or with - standard input, and start no command")
	flags.StringArray("destination", nil,
		"compare this `TABLE` by its final state, and read no events; one for each watched table, in their order")
	flags.String("destination-database", "", "the `database` that holds it (default: the lab's)")
	flags.String("destination-dsn", "",
		"the `URL` of the server that holds it (LAB_DESTINATION_DSN; default: the lab's)")
	flags.String("destination-command", "", "a `LINE` of shell that prints the destination as JSON or CSV")
	flags.String("destination-null", "", "the `TEXT` that stands for NULL in that CSV")
	flags.String("source-query", "", "compare the destination with this `SQL`, such as a join, in place of a table")
	flags.StringSlice("key", nil, "the `COLUMNS` that tell the query's rows apart (default: the first table's key)")
	flags.String("env-file", "", "with no command, write the variables to this new `FILE` once the table is there")
	flags.String("timeout", humanize.Duration(pipeline.DefaultTimeout),
		"give up once the pipeline has delivered nothing new for this `time`")
	flags.String("start-timeout", "", "the same from each start to its first event, a `time` (default: --timeout if "+
		"that is given, else "+humanize.Duration(pipeline.DefaultStartTimeout)+")")
	flags.String("settle", humanize.Duration(pipeline.DefaultSettle),
		"after the last marker, wait until nothing new has come for this `time`")
	completeFlag(cmd, "pipeline", cobra.FixedCompletions(pipeline.BuiltinNames(), cobra.ShellCompDirectiveDefault))
	completeFlag(cmd, "events", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// pipelineFromFlags reads --pipeline, lays the other flags and the command over it, and checks the result.
func pipelineFromFlags(cmd *cobra.Command, command []string) (_ *pipeline.Pipeline, err error) {
	given := cmd.Flags().Changed
	value := func(flag string) string { return cmd.Flag(flag).Value.String() }
	p := pipeline.New()
	if given("pipeline") {
		if p, err = pipeline.Resolve(value("pipeline")); err != nil {
			return nil, err
		}
	}

	// A flag also replaces the keys of the file that it cannot go with.
	if given("destination") || given("destination-command") {
		p.Events, p.From = "", ""
	}
	if given("events") || given("from") {
		p.Destination = pipeline.Destination{}
	}
	if given("from") {
		if p.Command, p.Every = nil, 0; len(p.Start) == 0 {
			p.Files, p.Stop, p.Kill = nil, nil, nil
		}
	}
	if len(command) > 0 {
		p.Command, p.Dir, p.Expand, p.From = command, "", false, ""
		p.Start, p.Stop, p.Kill, p.Sink, p.BuiltinFolder = nil, nil, nil, nil, ""
		p.Installer, p.Needs = pipeline.Installer{}, nil
	}

	for _, flag := range []string{
		"events", "every", "promises", "snapshot", "any-table", "listen", "host", "timeout", "start-timeout", "settle",
	} {
		if given(flag) {
			if err := p.Set(strings.ReplaceAll(flag, "-", "_"), value(flag)); err != nil {
				return nil, fmt.Errorf("--%w", err)
			}
		}
	}
	for flag, field := range map[string]*string{
		"plugin": &p.Plugin, "from": &p.From, "env-file": &p.EnvFile, "source-query": &p.Destination.Query,
		"destination-database": &p.Destination.Database, "destination-dsn": &p.Destination.DSN,
	} {
		if given(flag) {
			*field = value(flag)
		}
	}
	destinationFromFlags(cmd, &p.Destination)
	return p, p.Check()
}

func destinationFromFlags(cmd *cobra.Command, d *pipeline.Destination) {
	flags := cmd.Flags()
	if flags.Changed("destination") {
		d.Tables, _ = flags.GetStringArray("destination") // it is of that type
	}
	if flags.Changed("key") {
		d.Key, _ = flags.GetStringSlice("key")
	}
	if line := cmd.Flag("destination-command"); line.Changed {
		d.Command = []string{"sh", "-c", line.Value.String()}
	}
	if null := cmd.Flag("destination-null"); null.Changed {
		d.Null = new(null.Value.String())
	}
	if len(d.Tables) > 0 && len(d.Command) == 0 {
		d.DSN = cmp.Or(d.DSN, os.Getenv("LAB_DESTINATION_DSN"))
	}
}

// splitAtDash parts the lab's arguments from the pipeline's command, which follows --.
func splitAtDash(cmd *cobra.Command, all []string) (args, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return all[:dash], all[dash:]
	}
	return all, nil
}
