package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault/proxy"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/table"
)

// Environment is the run, as far as a pipeline's capture may know it.
type Environment struct {
	Server  *pg.Server
	Scratch *pg.Scratch
	// Tables are those to follow. Inventor writes their markers, and is nil for items.
	Tables   *table.Set
	Inventor *table.Inventor
	// Conn connects as the captures' role.
	Conn *pgx.ConnConfig
	// Start is the newest stamp of the initial rows.
	Start change.Stamp
	// Clock turns a time on the run's clock into a stamp, once the script has begun. Now reads that clock.
	Clock func(time.Duration) change.Stamp
	Now   func() time.Duration
	// The scenario's clock and size.
	Live         bool
	Rows, Writes int
	Duration     time.Duration
	// HasFaults says that the scenario has some, and HoldsSnapshot that its script begins during the first copy.
	HasFaults, HoldsSnapshot bool
	// Logical says that the server has a log to decode, and so tells positions in it.
	Logical bool
	// InTransaction reports whether the script holds a transaction open, on the scripted clock.
	InTransaction func() bool
	// Stdin is read if From is "-". Messages are for whoever starts a pipeline that runs elsewhere.
	Stdin    io.Reader
	Messages io.Writer
}

// audit is a Pipeline during a run: what a stream and a tool that runs once have in common.
type audit struct {
	*Pipeline
	env    Environment
	source Source
	// control is the lab's own connection. Author writes the markers, and so runs the triggers of the user's tables.
	control, author connection.OnDemand
	rows            rowFilter
	// triggers counts those that the tables had before the pipeline started.
	triggers   int
	inbox      *inbox
	decoder    eventformat.Decoder
	transcript transcript
	readings   readingLog
	evidence   change.Evidence
	faultState
	// searchPath is the one that a command is given. ownPassword says that the lab made its password up.
	searchPath  string
	ownPassword bool
	// tool is where the pipeline's Installer has put it.
	tool string

	// Each is nil unless the pipeline has one. A command is also the program.
	proxy       *proxy.Proxy
	state       *stateFolder
	program     program
	command     *command
	eventFile   *eventFile
	destination *destination
}

// Open starts a pipeline that has passed its Check, and returns once the script may begin.
func Open(ctx context.Context, p *Pipeline, env Environment, sink change.Sink) (capture.Capture, error) {
	name, first := env.Scratch.Name, env.Tables.Tables()[0]
	session := connection.OnDemand{Config: env.Scratch.Config(), Timeout: env.Scratch.Timeout()}
	a := &audit{
		Pipeline: new(*p), env: env, control: session, inbox: newInbox(env, sink),
		author:   connection.OnDemand{Config: env.Scratch.AuthorConfig(), Timeout: session.Timeout},
		source:   Source{Schema: first.Schema, Table: first.SQL, Tables: env.Tables, Publication: name, Slot: name},
		decoder:  eventformat.Decoder{Format: p.Events, Tables: env.Tables},
		rows:     rowFilter{tables: env.Tables},
		evidence: change.Evidence{FinalOnly: p.HasDestination()},
	}
	a.Log.follow(&a.transcript)
	a.readings.audit, a.readings.conn = a, session
	a.StartTimeout = cmp.Or(a.StartTimeout, a.Timeout, DefaultStartTimeout)
	a.Timeout = cmp.Or(a.Timeout, DefaultTimeout)
	if a.Snapshot { // the copy starts empty, so no stamp has been delivered
		a.inbox.cursor = longAgo
	}
	if err := a.prepare(ctx); err != nil {
		a.Close()
		return nil, err
	}
	if p.Every > 0 {
		return openBatch(ctx, a)
	}
	return openStream(ctx, a)
}

var longAgo = change.StampOf(time.Date(1970, time.January, 2, 0, 0, 0, 0, time.UTC))

func (a *audit) prepare(ctx context.Context) (err error) {
	if a.tool, err = a.Install(ctx, a.env.Messages); err != nil {
		return err
	}
	if err := a.prepareSource(ctx); err != nil {
		return err
	}
	if err := a.route(ctx); err != nil {
		return err
	}
	a.transcript.secrets = []string{a.env.Scratch.Config().Password, a.source.Conn.Password}
	if a.From != "" {
		a.eventFile = &eventFile{path: a.From, stdin: a.env.Stdin, restarts: a.StartedByLab()}
	}
	if a.StartedByLab() {
		err = a.prepareProgram(ctx)
	}
	if err == nil && a.HasDestination() {
		if a.destination, err = openDestination(ctx, a); err == nil {
			a.transcript.secrets = append(a.transcript.secrets, a.destination.config.Password)
		}
	}
	if err != nil || a.StartedByLab() {
		return err
	}
	return a.announce()
}

func (a *audit) prepareProgram(ctx context.Context) (err error) {
	if a.state, err = newStateFolder(os.TempDir()); err != nil {
		return fmt.Errorf("make a folder for the pipeline's state: %w", err)
	}
	if a.source.State = a.state.path(); a.Func != nil {
		a.program = &goCode{f: a.Func, deliver: a.inbox.deliver}
	} else if a.command, err = newCommand(a); err == nil {
		if a.program = a.command; len(a.Sink) > 0 {
			a.program, err = startSink(ctx, a)
		}
	}
	return err
}

// timeout returns how long the pipeline may deliver nothing new.
func (a *audit) timeout(starting bool) time.Duration {
	if starting {
		return a.StartTimeout
	}
	return a.Timeout
}

var errCutShort = errors.New("the pipeline's output ended inside an event")

// decode delivers the events in r. For a line that it cannot read, it says what to try.
func (a *audit) decode(r io.Reader) error {
	err := a.decoder.Read(r, a.inbox.deliver)
	line, unreadable := errors.AsType[*eventformat.LineError](err)
	switch {
	case !unreadable:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: %w", errCutShort, err)
	case errors.Is(err, eventformat.ErrNoSchema):
		return InputError{fmt.Errorf("read the pipeline's events: %w%s", err, a.transcript.quote(line.Text))}
	}
	return InputError{fmt.Errorf("read the pipeline's events as %s: %s%s"+
		"\nTry: another --events format, or send what is no event to standard error",
		a.Events, a.transcript.mask(humanize.Error(err)), a.transcript.quote(line.Text))}
}

// explain adds to a failure what the pipeline printed last, and what to try.
func (a *audit) explain(err error) error {
	if isInputError(err) || a.Func != nil {
		return err
	}
	_, timedOut := errors.AsType[timeoutError](err)
	var hint string
	switch {
	case timedOut && a.destination != nil && a.destination.absent != nil:
		err = fmt.Errorf("%w: %w", err, a.destination.absent)
		hint = "\nTry: have the pipeline create it, or check its name"
	case timedOut:
		if other := a.decoder.OtherTable; other != "" {
			err = fmt.Errorf("%w; it did deliver changes to %.80q, but the lab's table is %s",
				err, other, a.source.TableList())
		}
		hint = "\nTry: a longer --timeout or --start-timeout, or output that is not buffered; " +
			"the lab's marker rows, whose ids in items are negative, must get through"
	case errors.Is(err, errEnded) && a.From == "":
		hint = "\nTry: --every, if it is a tool that runs once and exits"
	}
	return fmt.Errorf("%w%s%s", err, a.transcript.String(), hint)
}

// settled reports whether the pipeline's result has held still for Settle, and if so takes no more events.
func (a *audit) settled(ctx context.Context) (bool, error) {
	if a.destination == nil {
		return a.inbox.closeIfStill(a.Settle), nil
	}
	return a.destination.compareIfSettled(ctx)
}

// finish takes no more events, and compares a destination with its source.
func (a *audit) finish(ctx context.Context) error {
	if a.inbox.close(); a.destination == nil {
		return nil
	}
	return a.destination.finish(ctx, a.inbox.sink, &a.evidence)
}

// Evidence implements capture.Capture.
func (a *audit) Evidence() change.Evidence {
	a.evidence.Readings = a.readings.evidence()
	return a.evidence
}

// Close lets go of all that the audit holds. The run's end drops the slot and the publication.
func (a *audit) Close() {
	a.inbox.close()
	if a.program != nil {
		a.program.close()
	}
	if a.state != nil {
		a.state.remove()
	}
	if a.destination != nil {
		a.destination.close()
	}
	if a.proxy != nil {
		a.proxy.Close()
	}
	a.readings.close()
	a.control.Close()
	a.author.Close()
}
