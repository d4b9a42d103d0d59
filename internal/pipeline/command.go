package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/process"
)

// command is a pipeline's program, with all that lasts from one start of it to the next.
type command struct {
	pipeline *Pipeline
	dir      string
	env      []string
	// read takes the standard output to its end.
	read       func(io.Reader) error
	transcript *transcript

	group   atomic.Pointer[process.Group]
	output  atomic.Pointer[output]
	started atomic.Bool
	// ending runs the pipeline's own stop or kill command, until reap. cancelAfterDeath is nil if it has neither.
	ending           *task
	cancelAfterDeath func()
}

// overridden are variables of the lab's own environment that would lead a client elsewhere than PGHOST.
var overridden = []string{"PGHOSTADDR", "PGSERVICE"}

// encrypted are those that would keep it from the proxy, which does not speak TLS.
var encrypted = []string{"PGCHANNELBINDING", "PGREQUIREAUTH", "PGSSLNEGOTIATION", "PGSSLROOTCERT"}

func newCommand(a *audit) (_ *command, err error) {
	c := &command{pipeline: a.Pipeline, dir: a.Dir, read: a.decode, transcript: &a.transcript}
	if !a.printsEvents() || len(a.Sink) > 0 {
		c.read = func(r io.Reader) error {
			_, err := io.Copy(io.Discard, r)
			return err
		}
	}
	if a.BuiltinFolder != "" {
		if c.dir, err = a.state.unpack(a.Folder()); err != nil {
			return nil, err
		}
	}
	inherited := without((&exec.Cmd{Dir: c.dir}).Environ(), overridden...)
	if a.proxy != nil {
		inherited = without(inherited, encrypted...)
	}
	secrets := []string{"PGPASSWORD=" + a.source.Conn.Password, "LAB_STATE=" + a.source.State}
	ports, err := freePorts(a.Ports)
	if err != nil {
		return nil, err
	}
	c.env = slices.Concat(inherited, a.variables(), secrets, ports)
	if a.tool != "" {
		c.env = append(c.env, "LAB_TOOL="+a.tool)
	}
	for _, entry := range a.Env {
		if entry, err = expand(entry, c.env); err != nil {
			return nil, err
		}
		c.env = append(c.env, entry)
	}
	for _, file := range a.Files {
		text, err := expand(file.Text, c.env)
		if err == nil {
			err = writeInside(a.state.path(), file.Name, text)
		}
		if err != nil {
			return nil, InputError{fmt.Errorf("write %q to LAB_STATE: %w", file.Name, err)}
		}
	}
	if words := firstGiven(a.Kill, a.Stop); words != nil {
		cmd, err := c.build(context.Background(), words, c.env)
		if err == nil {
			c.cancelAfterDeath, err = process.AfterDeath(cmd)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, c.reap()
}

func firstGiven(commands ...[]string) []string {
	if i := slices.IndexFunc(commands, func(words []string) bool { return len(words) > 0 }); i >= 0 {
		return commands[i]
	}
	return nil
}

// reap lets the pipeline's own stop command finish, kills every process, and makes a group for the next ones.
func (c *command) reap() error {
	if ending := c.ending; ending != nil {
		<-ending.done
		if c.ending = nil; ending.err != nil {
			return ending.err
		}
	}
	group, err := process.NewGroup()
	if err != nil {
		return fmt.Errorf("make a process group for the pipeline: %w", err)
	}
	if old := c.group.Swap(group); old != nil {
		old.Close()
	}
	return nil
}

func (c *command) close() {
	for _, words := range [][]string{c.pipeline.Stop, c.pipeline.Kill} { // both fail for one that is down already
		if len(words) > 0 && c.started.Load() && c.runHook(context.Background(), words) == nil {
			break
		}
	}
	if c.group.Load().Close(); c.cancelAfterDeath != nil {
		c.cancelAfterDeath()
	}
}

// build prepares one start of a program.
func (c *command) build(ctx context.Context, words []string, env []string) (_ *exec.Cmd, err error) {
	args := slices.Clone(words)
	for i := 0; c.pipeline.Expand && i < len(args); i++ {
		if args[i], err = expand(args[i], env); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.dir, env, stopGrace
	return cmd, nil
}

// run starts the program, and reads its standard output to the end. It returns once the program has exited, which
// it asks for when ctx ends.
func (c *command) run(ctx context.Context, source Source) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	words, env := c.pipeline.Command, c.env
	again := c.started.Swap(true)
	if again { // at the first start, a sink may have spoken already
		c.transcript.reset()
	}
	if len(words) == 0 || again && len(c.pipeline.Start) > 0 {
		words = c.pipeline.Start
	}
	if c.pipeline.Every > 0 {
		now, cursor := source.Now.Format(time.RFC3339Nano), source.Cursor.Format(time.RFC3339Nano)
		env = append(slices.Clip(env), "LAB_NOW="+now, "LAB_CURSOR="+cursor)
	}
	cmd, err := c.build(ctx, words, env)
	if err != nil {
		return err
	}
	group := c.group.Load()
	out, messagesRead, err := c.start(group, cmd)
	if err != nil {
		return err
	}
	defer func() { _ = out.pipe.Close() }()

	exited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		if err != nil { // its children may hold the pipe open
			group.Interrupt()
			out.release()
			time.AfterFunc(stopGrace, cancel)
		}
		exited <- err
	}()
	defer context.AfterFunc(ctx, func() {
		group.Interrupt()
		_ = out.pipe.Close()
		out.release()
	})()

	err = c.read(io.TeeReader(out, &c.transcript.stdout))
	// If the output has only ended, the exit status says why.
	unreadable := ctx.Err() == nil && err != nil && !errors.Is(err, errCutShort)
	if unreadable {
		cancel()
	}
	if exit := <-exited; exit != nil && !unreadable {
		err = exit
	}
	select {
	case <-messagesRead:
	case <-time.After(stopGrace / 10): // a process in the background still has standard error
	}
	return err
}

// start uses pipes of its own and not cmd's, so that a command may leave its work to a process in the background.
func (c *command) start(group *process.Group, cmd *exec.Cmd) (_ *output, messagesRead <-chan struct{}, _ error) {
	events, stdout, err := os.Pipe()
	if err != nil {
		return nil, nil, fmt.Errorf("start the pipeline: %w", err)
	}
	messages, stderr, err := os.Pipe()
	if err != nil {
		return nil, nil, fmt.Errorf("start the pipeline: %w", errors.Join(err, events.Close(), stdout.Close()))
	}
	out := &output{pipe: events}
	c.output.Store(out)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err = group.Start(cmd)
	_, _ = stdout.Close(), stderr.Close() // the command has its own
	if err != nil {
		_, _ = events.Close(), messages.Close()
		return nil, nil, InputError{fmt.Errorf("start the pipeline: %w", err)}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.Copy(&c.transcript.stderr, messages) // it ends when the group does
		_ = messages.Close()
	}()
	return out, done, nil
}

// canBeEnded reports whether signal has anything to act on, once the command itself has exited.
func (c *command) canBeEnded() bool {
	return len(c.pipeline.Stop)+len(c.pipeline.Kill) > 0 || c.group.Load().Occupied()
}

// signal runs the pipeline's own command for the fault, if it has one, and otherwise signals its processes.
func (c *command) signal(ctx context.Context, attempt *fault.Attempt) error {
	switch stop, kill := c.pipeline.Stop, c.pipeline.Kill; {
	case len(kill) > 0 && (attempt.Kind == fault.Kill || len(stop) == 0):
		if attempt.Kind != fault.Kill {
			attempt.Note = "done with its kill command, as it has no other"
		}
		return c.runHook(ctx, kill)
	case len(stop) > 0:
		if attempt.Kind != fault.Stop {
			attempt.Note = "done with its stop command, as it has no other"
		}
		// It may wait for the pipeline, which may wait for the lab to let go of its output or its connections.
		c.ending = startTask(ctx, func(ctx context.Context) error { return c.runHook(ctx, stop) })
		c.ending.awaitEnd(ctx, stopGrace)
	case attempt.Kind == fault.Kill:
		c.group.Load().Close()
	default:
		c.group.Load().Interrupt()
	}
	return nil
}

// runHook runs a stop or kill command. It has a group of its own, as the pipeline's is signalled when that exits.
func (c *command) runHook(ctx context.Context, words []string) error {
	ctx, cancel := context.WithTimeout(ctx, max(c.pipeline.Timeout, 2*shutdownGrace))
	defer cancel()
	cmd, err := c.build(ctx, words, c.env)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = &c.transcript.stderr, &c.transcript.stderr
	if err := process.Run(cmd); err != nil {
		return fmt.Errorf("run the command that ends the pipeline: %w", err)
	}
	return nil
}

func (c *command) holdOutput() bool {
	out := c.output.Load()
	return out != nil && out.hold()
}

func (c *command) releaseOutput(enough func() bool) {
	if out := c.output.Load(); out != nil {
		out.releaseUntil(enough)
	}
}
