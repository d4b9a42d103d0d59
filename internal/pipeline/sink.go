package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/cdclab/cdclab/internal/pg"
)

// withSink is a command that sends its events to a second one, which prints them. Faults strike only the first.
type withSink struct {
	*command
	sink    *command
	running *task
}

// startSink starts the pipeline's Sink, to run until close. An audit whose sink ends has no score.
func startSink(ctx context.Context, a *audit) (program, error) {
	c := a.command
	sink := &command{pipeline: new(*c.pipeline), dir: c.dir, env: c.env, read: a.decode, transcript: c.transcript}
	p := sink.pipeline
	p.Command, p.Start, p.Stop, p.Kill = p.Sink, nil, nil, nil
	if err := sink.reap(); err != nil {
		return c, err
	}
	return &withSink{command: c, sink: sink, running: startTask(ctx, func(ctx context.Context) error {
		err := sink.run(ctx, a.source)
		if !isInputError(err) {
			err = fmt.Errorf("the pipeline's sink ended: %w", cmp.Or(err, errors.New("exit status 0")))
		}
		a.inbox.locked(func() {
			if !a.inbox.closed {
				a.inbox.err = cmp.Or(a.inbox.err, err)
			}
		})
		return err
	})}, nil
}

// holdOutput cannot: the sink takes what it is given.
func (c *withSink) holdOutput() bool { return false }

func (c *withSink) close() {
	c.command.close()
	c.sink.close()
	c.running.stop()
}

const (
	maxPorts   = 20
	portPrefix = "LAB_PORT_"
)

// freePorts returns a variable for each of n ports that are free on loopback just now.
func freePorts(n int) (env []string, _ error) {
	for i := range n {
		listener, err := pg.ReservePort()
		if err != nil {
			return nil, err
		}
		_ = listener.Close() // it has accepted nobody
		env = append(env, fmt.Sprintf("%s%d=%d", portPrefix, i+1, listener.Addr().(*net.TCPAddr).Port))
	}
	return env, nil
}
