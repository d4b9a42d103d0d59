// Command lab shows, on a real PostgreSQL, what change data capture loses.
//
// It only reads flags, calls the packages under internal, and prints. Its exit code
// says whose fault a failure is, and no error that it prints holds a password.
package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "golang.org/x/crypto/x509roots/fallback" // CA certificates where the system has none, as in the container image

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed standard output must be an error that the lab cleans up after, not a signal that kills it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root, parsed := rootCommand(), false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		err = usagef("%w\nTry: %s --help", misuse(command, err), command.CommandPath())
	}
	return exitCode(ctx, command, err)
}

// misuse words what cobra found wrong with a command line.
func misuse(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		cause := invalid.Unwrap()
		if list, ok := errors.AsType[*csv.ParseError](cause); ok {
			cause = list.Err // a flag has no lines
		}
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, cause)
	}
	args := cmd.Flags().Args()
	if wrong := cmd.ValidateArgs(args); wrong != nil && wrong.Error() == err.Error() && !cmd.HasSubCommands() {
		return fmt.Errorf("found %s, and the usage is: %s", humanize.Plural(len(args), "argument"), cmd.UseLine())
	}
	return err
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "lab",
		Short: "See what change data capture loses, on a real PostgreSQL",
		Long: `lab finds what change data capture (CDC) loses. It replays a script of writes on
a real PostgreSQL, while pollers and readers of the write-ahead log (WAL, or
"the log") copy the table. It then compares what each one got with what was
committed, and gives every lost change a cause.

Exit codes: 0 it ran and its expectations hold, 1 an expectation was missed,
2 bad input or usage, 3 the lab could not finish, or could not inject a fault.`,
		Example: `  lab run               a day of 20,000 writes, five pollers and the log
  lab list              the built-in scenarios
  lab run late-commit   one way that polling loses a row
  lab explain           the story of a lost change in the latest run
  lab scorecard lab     every trial, on the example pipeline`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("See what is lost:", runCommand(), explainCommand(), reportCommand(), changesCommand(), listCommand(),
		matrixCommand(), serveCommand(), workshopCommand())
	group("Test your pipeline:", scorecardCommand(), auditCommand(), huntCommand(), pipelinesCommand())
	group("Check your own database:", compareCommand(), recordCommand(), adviseCommand(), doctorCommand())
	root.AddCommand(cleanCommand(), versionCommand(), guardCommand())
	refuseUnknownTopics(root)
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags = false
	}
	return root
}

// refuseUnknownTopics makes lab help NONSENSE and lab completion NONSENSE bad usage. Cobra would exit 0.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // it has just been added
	help.PreRunE = func(_ *cobra.Command, topic []string) error {
		found, rest, err := root.Find(topic)
		if err = cmp.Or(err, cobra.NoArgs(found, rest)); err != nil {
			return usagef("%s\nTry: %s --help", strings.TrimSpace(err.Error()), found.CommandPath())
		}
		return nil
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	// Cobra checks the arguments only of a command that runs.
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the lab's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "lab version", version())
			return err
		},
	}
}

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return fmt.Sprintf("%s, built with %s", info.Main.Version, info.GoVersion)
}
