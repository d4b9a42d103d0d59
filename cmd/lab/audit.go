package main

import (
	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/scenario"
)

func auditCommand() *cobra.Command {
	var flags scenarioFlags
	var runner runFlags
	var expect string
	cmd := &cobra.Command{
		Use:   "audit [NAME | FILE] (--pipeline NAME|FILE | --events FORMAT -- COMMAND...)",
		Short: "Find out whether your own pipeline loses changes",
		Long: `Run a scenario, by default the reference day, with your pipeline as its capture.
The lab prepares the table and a publication, starts the command, and scores the
events that it prints. The command finds the table through libpq's PG* variables,
LAB_TABLE, LAB_SCHEMA, LAB_PUBLICATION and LAB_SLOT, and has the folder LAB_STATE.

Marker rows, whose ids are negative, show when it is ready and when it has caught
up. With --every it is instead called at each poll, with LAB_NOW and LAB_CURSOR.

It exits 1 on a wrong copy, a loss, a phantom, a wrong value or a row's changes
out of order, and 3 if the pipeline dies or never catches up. Repeats pass.`,
		Example: `  lab audit --events wal2json --plugin wal2json -- \
      sh -c 'pg_recvlogical -d $PGDATABASE -S $LAB_SLOT --start --no-loop -f -'
  lab audit late-commit --events rows --every 1m -- \
      sh -c "psql -XAtc \"SELECT to_json(items) FROM items WHERE updated_at > '\$LAB_CURSOR'\""
  lab audit late-commit --pipeline mine.yaml
  lab audit early-ack --pipeline debezium
  lab audit --events debezium --from events.jsonl --dsn postgres://me@db/scratch
  lab audit --destination items --destination-database replica --plugin pgoutput -- ./subscribe.sh
  lab audit --schema shop.sql --every 1m --destination wh.orders --source-query "$(cat orders.sql)" -- psql -f job.sql`,
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, command := splitAtDash(cmd, args)
			if len(args) > 1 {
				return usagef("an audit takes one scenario\nTry: -- before the pipeline's command")
			}
			p, err := pipelineFromFlags(cmd, command)
			if err != nil {
				return usage(err)
			}
			overrides, err := flags.overrides(cmd)
			if err != nil {
				return err
			}
			overrides.Pipeline = p
			s, err := scenario.Load(optional(args), overrides)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("expect") {
				if s.Expect, err = scenario.ParsePipelineRules(p, expect); err != nil {
					return usagef("--expect: %w", err)
				}
			}

			if err := install(cmd, p); err != nil {
				return err
			}

			line := commandLine(cmd, args) + programsOf(cmd, p, command).saved
			runner.server.TCP = p.StartedByLab() // not every driver can use a socket
			options := experiment.Options{Command: line, Stdin: cmd.InOrStdin(), Messages: cmd.ErrOrStderr()}
			return runner.run(cmd, s, options)
		},
	}
	addPipelineFlags(cmd)
	cmd.Flags().StringVar(&expect, "expect", "", "the `rules` to meet (default "+pipeline.EveryChangeRules+
		"; for a right copy "+pipeline.RightCopyRules+", and for a destination also repeated=0)")
	flags.add(cmd)
	runner.add(cmd)
	return cmd
}
