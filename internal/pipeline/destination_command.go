package pipeline

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"sync"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/table"
	"github.com/cdclab/cdclab/internal/table/compare"
)

// printer runs the command that prints a destination.
type printer struct {
	audit *audit
	// One runs at a time, as it may lock a file.
	mu sync.Mutex
}

// rows takes a command that fails to have found no table yet.
func (p *printer) rows(name string) compare.Rows {
	return func(ctx context.Context, shape *table.Table, yield func(table.Values) error) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		a := p.audit
		limit := max(a.Timeout, a.StartTimeout)
		slow := fmt.Errorf("its command did not end in %s\nTry: a longer --start-timeout", humanize.Duration(limit))
		ctx, cancel := context.WithTimeoutCause(ctx, limit, slow)
		defer cancel()
		cmd, err := p.build(ctx, name)
		if err != nil {
			return err
		}
		said := transcript{secrets: a.transcript.secrets}
		cmd.Stderr = &said.stderr
		exit, err := compare.ReadCommand(cmd, a.Destination.Null, shape, yield)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case exit != nil:
			return absentError{fmt.Errorf("the destination's command failed: %w%s", exit, &said)}
		}
		return err
	}
}

// build gives the command the pipeline's variables, but leads it past the proxy, where a fault would strike it.
func (p *printer) build(ctx context.Context, name string) (*exec.Cmd, error) {
	a, c := p.audit, p.audit.command
	if c == nil {
		inherited := without((&exec.Cmd{Dir: a.Dir}).Environ(), overridden...)
		c = &command{pipeline: a.Pipeline, dir: a.Dir, env: append(inherited, a.variables()...)}
	}
	env := slices.Concat(c.env, a.env.Scratch.Env(a.env.Conn, a.searchPath), []string{"LAB_DESTINATION=" + name})
	return c.build(ctx, a.Destination.Command, env)
}
