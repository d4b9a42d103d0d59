package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/pollcapture"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/explain"
)

const (
	exitOK = iota
	exitMissed
	exitUsage
	exitFailed
)

// missedError ends, with exit 1, a command whose output already says what was wrong.
type missedError string

func (e missedError) Error() string { return string(e) }

// outcomeError ends a command whose output already gives a verdict with an exit code of its own.
type outcomeError result.Outcome

func (e outcomeError) Error() string {
	if result.Outcome(e) == result.Unknown {
		return "the verdict is unknown, as the run was not tried as its scenario asks"
	}
	return "an expectation was missed"
}

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usage marks err as a mistake of the user's, which exits 2.
func usage(err error) error { return usageError{err} }

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// exitCode prints err, and says whose fault it is.
func exitCode(ctx context.Context, cmd *cobra.Command, err error) int {
	code := exitFailed
	outcome, judged := errors.AsType[outcomeError](err)
	switch {
	case err == nil:
		return exitOK
	case judged:
		code = result.Outcome(outcome).ExitCode()
	case is[missedError](err):
		code = exitMissed
	case ctx.Err() != nil && errors.Is(err, pg.ErrLeftBehind):
		err = fmt.Errorf("interrupted: %w", err)
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	case isUsage(err):
		code = exitUsage
	}
	printError(cmd, err)
	return code
}

func printError(cmd *cobra.Command, err error) {
	cmd.PrintErrln("lab:", withoutPasswords(err))
}

func withoutPasswords(err error) string {
	return password.ReplaceAllString(humanize.Error(err), "$1$2***")
}

// password matches one in a connection string that was typed where a name or a
// number belongs, and so comes back in a message, perhaps cut short.
var password = regexp.MustCompile(`(?i)(postgres(?:ql)?:/+[^:/@\s]*:)[^\s"]+|(password\s*=\s*)(?:'[^']*'?|[^\s"]+)`)

func isUsage(err error) bool {
	return is[usageError](err) || is[*input.Error](err) || is[*pollcapture.QueryError](err) ||
		is[pipeline.InputError](err) || is[*explain.NotFoundError](err) ||
		errors.Is(err, saved.ErrFolder) || errors.Is(err, pg.ErrBadDSN) || errors.Is(err, pg.ErrNotDisposable)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
