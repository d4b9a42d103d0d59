package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/shell"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
)

// auditor does what lab audit does, again and again for one pipeline. The scorecard and the hunt share it.
type auditor struct {
	pipeline *pipeline.Pipeline
	// accepted has the trials that its file names as known failures.
	accepted []scorecard.Trial
	server   pg.Options
	// flags are those that lab audit would need.
	flags    string
	programs programs
}

// addAuditorFlags adds those of lab audit, but hides the two for a pipeline that the lab does not start.
func addAuditorFlags(cmd *cobra.Command) {
	addPipelineFlags(cmd)
	for _, flag := range []string{"from", "env-file"} {
		_ = cmd.Flags().MarkHidden(flag) // the flag exists
	}
}

// readAuditors reads each pipeline that args name as lab audit would, with the same flags and command.
// OwnFlags are those that mean nothing, or something else, to lab audit.
func readAuditors(
	cmd *cobra.Command, args []string, server serverFlags, ownFlags ...string,
) (auditors []*auditor, _ error) {
	args, command := splitAtDash(cmd, args)
	if named := cmd.Flag("pipeline"); named.Changed || len(args) == 0 {
		args = slices.Concat(args, []string{named.Value.String()})
	}
	server.TCP = true // not every driver can use a socket
	for _, name := range args {
		if name != "" {
			_ = cmd.Flags().Set("pipeline", name) // any text will do
		} else if len(command) == 0 && !cmd.Flag("from").Changed {
			return nil, usagef("name a pipeline" +
				"\nTry: its file, a name from lab pipelines, or --events FORMAT -- COMMAND")
		}
		p, err := pipelineFromFlags(cmd, command)
		if err == nil {
			err = scorecard.Admit(p)
		}
		if err != nil {
			return nil, usage(err)
		}
		accepted, err := scorecard.Select(p.Accept)
		if err != nil {
			return nil, usagef("%s: accept: %w", name, err)
		}
		_, file := filepath.Split(name)
		p.Name = cmp.Or(p.Name, strings.TrimSuffix(file, filepath.Ext(file)), pipeline.DefaultName)
		flags := strings.TrimPrefix(commandLine(cmd, nil, ownFlags...), cmd.CommandPath())
		auditors = append(auditors, &auditor{p, accepted, server.Options, flags, programsOf(cmd, p, command)})
	}
	return auditors, nil
}

// jobs returns how many audits may run at once, if the user has asked for so many, or with 0 has not.
func (a *auditor) jobs(asked int64) int {
	if a.server.DSN != "" || scorecard.TakesTurns(a.pipeline) {
		return 1
	}
	return cmp.Or(int(asked), scorecard.DefaultJobs())
}

// typedCommand audits a scenario, with all that the user typed but a password.
func (a *auditor) typedCommand(scenario string) string {
	return "lab audit " + shell.Quote(scenario) + a.flags + a.programs.typed
}

// savedCommand is for a file, and so leaves out the program's arguments, which may be secret.
func (a *auditor) savedCommand(scenario string) string {
	return "lab audit " + shell.Quote(scenario) + a.flags + a.programs.saved
}

// programs is the end of a command line, which has the user's own commands. Typed has all but a password, and saved
// no arguments.
type programs struct{ typed, saved string }

func programsOf(cmd *cobra.Command, p *pipeline.Pipeline, command []string) (end programs) {
	var words []string
	if line := cmd.Flag("destination-command"); line.Changed {
		words, end.saved = []string{"--destination-command", line.Value.String()}, " --destination-command ..."
	}
	if len(command) > 0 {
		words, end.saved = slices.Concat(words, []string{"--"}, command), end.saved+" -- "+p.Program()+" ..."
	}
	if words != nil {
		end.typed = " " + shell.Quote(withoutLiteralPasswords(words)...)
	}
	return end
}

// audit runs s, which lab audit knows by that name, on a server of its own. It returns out if it has saved the run
// there, or with an error the pipeline's log.
func (a *auditor) audit(
	ctx context.Context, s *scenario.Scenario, name, out string,
) (_ *result.Result, folder string, err error) {
	draft, err := saved.NewDraft(out, s.Name)
	if err != nil {
		return nil, "", err
	}
	defer draft.Discard()
	server, err := pg.Open(ctx, a.server)
	if err != nil {
		return nil, "", err
	}
	options := experiment.Options{Command: a.savedCommand(name)}
	err = errors.Join(runAndSave(ctx, server, a.server.DSN, s, draft, options), server.Close())
	if draft.Published() {
		folder = draft.Dir
	}
	if err != nil {
		return nil, folder, maskedError{err}
	}
	return draft.Result, folder, nil
}

// maskedError is an error whose text can go into a scorecard.
type maskedError struct{ error }

func (e maskedError) Error() string { return withoutPasswords(e.error) }
func (e maskedError) Unwrap() error { return e.error }

// withoutLiteralPasswords leaves one that is a shell's variable, so that the command still runs.
func withoutLiteralPasswords(words []string) (masked []string) {
	for _, word := range words {
		masked = append(masked, password.ReplaceAllStringFunc(word, func(match string) string {
			before := password.ReplaceAllString(match, "$1$2")
			if strings.HasPrefix(strings.TrimLeft(match[len(before):], "'"), "$") {
				return match
			}
			return before + "***"
		}))
	}
	return masked
}

// install fetches a pipeline's tool before any server starts.
func install(cmd *cobra.Command, p *pipeline.Pipeline) error {
	_, err := p.Install(cmd.Context(), cmd.ErrOrStderr())
	return err
}
