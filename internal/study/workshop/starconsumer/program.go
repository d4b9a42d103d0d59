// Package starconsumer runs a consumer of the log that is written in Starlark, a small dialect of Python, so that a
// learner needs nothing installed but the lab.
//
// Its functions are the steps of the replication protocol and a sink. They make up for no mistake: what is copied,
// stored and confirmed, and in what order, is up to the program. It can reach nothing else.
package starconsumer

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// maxSteps ends an endless loop in about a second. No trial takes a sound consumer a tenth as many.
const maxSteps = 50_000_000

// Program is a compiled consumer.
type Program struct {
	code      *starlark.Program
	confirmed atomic.Bool
}

// ErrEmpty is for a file that holds only comments.
var ErrEmpty = errors.New("the file holds no code")

var tabIndent, spaceIndent = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), regexp.MustCompile(`(?m)^ +[^\s#]`)

// Compile reads a consumer. Its error is ErrEmpty, or an *input.Error that names the line.
func Compile(file, text string) (*Program, error) {
	// Starlark takes a tab for eight spaces, so a line that an editor shows in one block could run in another.
	if tab := tabIndent.FindStringIndex(text); tab != nil && spaceIndent.MatchString(text) {
		line := strings.Count(text[:tab[0]], "\n") + 1
		return nil, &input.Error{File: file, Line: line, Cause: "tabs and spaces both indent", Try: "spaces alone"}
	}
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}
	tree, code, err := starlark.SourceProgramOptions(options, file, text, new(process).globals().Has)
	if bad, ok := errors.AsType[syntax.Error](err); ok {
		const try = "Python with no import, class, try, raise, is or f-string"
		return nil, &input.Error{File: file, Line: int(bad.Pos.Line), Cause: bad.Msg, Try: try}
	} else if bad, ok := errors.AsType[resolve.ErrorList](err); ok {
		return nil, &input.Error{File: file, Line: int(bad[0].Pos.Line), Cause: bad[0].Msg}
	} else if err != nil {
		return nil, &input.Error{File: file, Cause: err.Error()}
	} else if len(tree.Stmts) == 0 {
		return nil, ErrEmpty
	}
	return &Program{code: code}, nil
}

// HasConfirmed reports whether any run has confirmed a commit.
func (p *Program) HasConfirmed() bool { return p.confirmed.Load() }

// Run is a pipeline.Func. It runs the program from its first line, with nothing in memory, as a new process would.
// If the program stops with an error, that is an *input.Error that names the line.
func (p *Program) Run(ctx context.Context, source pipeline.Source, deliver func(change.Event) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	process, err := start(ctx, p, source, deliver)
	if err != nil {
		return err
	}
	defer process.close()
	process.thread.SetMaxExecutionSteps(maxSteps)
	context.AfterFunc(ctx, func() { process.thread.Cancel("it was stopped") })

	_, err = p.code.Init(&process.thread, process.globals())
	failure, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return err
	}
	located := &input.Error{File: p.code.Filename(), Cause: failure.Msg}
	if process.loopErr != nil {
		located.Cause = process.loopErr.Error()
	}
	for _, frame := range slices.Backward(failure.CallStack) {
		if located.Line = int(frame.Pos.Line); located.Line > 0 { // a built-in function has no line
			break
		}
	}
	return located
}

// function is one that a program may call. Unpack takes its parameters' names and places, as starlark.UnpackArgs does.
type function func(unpack unpack) (starlark.Value, error)

type unpack func(parameters ...any) error

func builtins(functions map[string]function) starlark.StringDict {
	all := starlark.StringDict{}
	for name, f := range functions {
		all[name] = starlark.NewBuiltin(name, func(
			_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple,
		) (starlark.Value, error) {
			return f(func(parameters ...any) error { return starlark.UnpackArgs(name, args, named, parameters...) })
		})
	}
	return all
}

// opaque is a value with only a name.
type opaque string

func (o opaque) String() string        { return string(o) }
func (o opaque) Type() string          { return string(o) }
func (o opaque) Freeze()               {}
func (o opaque) Truth() starlark.Bool  { return true }
func (o opaque) Hash() (uint32, error) { return starlark.String(o).Hash() }

// sequence is what a for loop reads from the server, one value at a time. Next returns nil at its end, and done is
// called however the loop ends.
type sequence struct {
	opaque
	process *process
	next    func() (starlark.Value, error)
	done    func()
}

func (s *sequence) Iterate() starlark.Iterator { return s }
func (s *sequence) Done()                      { s.done() }

func (s *sequence) Next(value *starlark.Value) bool {
	next, err := s.next()
	if err != nil { // a loop has no way to fail, and must not seem to have finished
		s.process.loopErr = err
		s.process.thread.Cancel(err.Error())
		return false
	}
	*value = next
	return next != nil
}
