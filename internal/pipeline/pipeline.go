// Package pipeline makes somebody else's change data capture the capture of a run. A Pipeline describes it, whether
// it came from flags, a file or labtest, and Open starts it.
//
// What has not arrived yet is never scored as lost. A stream is ready, and later has caught up, when marker rows that
// the lab writes to the table have come out of it; a tool that runs once is called until it has nothing new. A
// pipeline that dies, or goes silent short of that, is an error and gets no score.
//
// Its blind spot is an event that is held back for longer than Settle, while later ones of every marker key go past.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/table"
)

// Pipeline describes a capture that the lab did not write. Its events come from Func, from Command's standard output
// or from From, unless a Destination is compared instead.
type Pipeline struct {
	// Name and Version are shown with the result.
	Name, Version string
	// About says in a line what it is.
	About string
	// Needs names the programs that must be on the PATH.
	Needs     []string
	Installer Installer
	// BuiltinFolder is the folder of a built-in pipeline. A copy of it takes Dir's place.
	BuiltinFolder string
	// Env is added to the commands' environment, each as NAME=value, with the variables filled in.
	Env []string

	// Command runs in Dir, or with "" in the lab's own folder. Expand fills in its ${LAB_...} and ${PG...}.
	Command []string
	Dir     string
	Expand  bool
	// Files are written to LAB_STATE before Command first starts.
	Files []File
	Func  Func
	// Start, Stop and Kill are commands for a pipeline that signals do not reach, such as one in a container. Start
	// takes Command's place from the second start on, or from the first if there is no Command.
	Start, Stop, Kill []string
	// Sink is what Command sends its events to, such as a broker with its reader. It prints them in Command's place,
	// and no fault touches it. Ports is how many free ones they need, as LAB_PORT_1 and so on.
	Sink  []string
	Ports int
	// Listen is the address of the lab's proxy, by default a free port on loopback. Host is the pipeline's name for it.
	Listen, Host string

	Events eventformat.Format
	// From is a file of events to follow, or "-" for standard input.
	From string
	// EnvFile is where to write the variables, for a pipeline that is started elsewhere.
	EnvFile     string
	Destination Destination

	// Every is the time between calls of a tool that runs once and exits, or zero for a stream.
	Every time.Duration
	// Plugin, if set, has the lab make the slot with this output plugin.
	Plugin   string
	Promises Promise
	// Snapshot says that it copies the initial rows itself, so that its copy starts empty.
	Snapshot bool
	// AnyTable says that it follows whichever tables it is told of, so that a scenario may bring its own.
	AnyTable bool
	// Accept names the trials of a scorecard that it is known to fail.
	Accept []string
	// Timeout is how long the pipeline may go without delivering anything new. Zero is DefaultTimeout.
	Timeout time.Duration
	// StartTimeout takes its place from each start to the first event. Zero is Timeout, or if that is zero too,
	// DefaultStartTimeout.
	StartTimeout time.Duration
	// Settle is how long a stream must deliver nothing new after its last marker.
	Settle time.Duration
	// Log, if set, is given what the command prints.
	Log *Log
}

// The defaults of a pipeline that flags or a file describe.
const (
	DefaultName         = "pipeline"
	DefaultTimeout      = time.Minute
	DefaultStartTimeout = 3 * time.Minute
	DefaultSettle       = time.Second
)

// New returns a pipeline with those defaults.
func New() *Pipeline { return &Pipeline{Settle: DefaultSettle} }

// File is a file that a command needs, such as its configuration. The variables in Text are filled in.
type File struct{ Name, Text string }

// Func is a pipeline written in Go. It may call deliver from any goroutine.
type Func func(ctx context.Context, source Source, deliver func(change.Event) error) error

// Source tells a pipeline where the table is.
type Source struct {
	// Conn has Schema on its search path.
	Conn *pgx.ConnConfig
	// Tables are all those to follow.
	Tables *table.Set
	// Table is the first of them, qualified by its Schema. The slot exists only with a Plugin, but one that the
	// pipeline makes under that name is dropped with the rest.
	Schema, Table, Publication, Slot string
	// State is a folder that lasts for the audit, across kills.
	State string
	// For a tool that runs once: Now is the run's clock, which in a scripted run is not the server's. Cursor is the
	// greatest stamp delivered so far, and at first the initial rows'.
	Now, Cursor time.Time
}

// TableNames spells each table as SQL does, with its schema.
func (s Source) TableNames() (names []string) {
	for _, t := range s.Tables.Tables() {
		names = append(names, t.SQL)
	}
	return names
}

// TableList joins those with commas.
func (s Source) TableList() string { return strings.Join(s.TableNames(), ",") }

// Promise is what a pipeline claims to deliver.
type Promise string

// The promises. With none, a pipeline is held to all that the lab can see of it.
const (
	EveryChange Promise = "every_change"
	RightCopy   Promise = "right_copy"
)

// The rules that hold a pipeline to each promise. Neither counts duplicates, as delivery is at least once.
const (
	EveryChangeRules = "lost=0,phantoms=0,corrupt=0,reordered=0," + RightCopyRules
	RightCopyRules   = "missing=0,stale=0,ghost=0"
)

// Rules returns the expectations that the pipeline must meet by default.
func (p *Pipeline) Rules() string {
	switch {
	case p.HasDestination():
		return RightCopyRules + ",repeated=0" // only a table can hold a key twice
	case p.Promises == RightCopy:
		return RightCopyRules
	}
	return EveryChangeRules
}

// Copies reports whether the pipeline makes a first copy of the table, as any that fills a destination must.
func (p *Pipeline) Copies() bool { return p.Snapshot || p.HasDestination() }

// StartedByLab reports whether the lab runs the pipeline, and does not only read what it delivers.
func (p *Pipeline) StartedByLab() bool { return p.Func != nil || len(p.Command)+len(p.Start) > 0 }

// printsEvents reports whether its events come from what the lab starts.
func (p *Pipeline) printsEvents() bool { return p.From == "" && !p.HasDestination() }

// Settings describes the pipeline as a scenario's capture.
func (p *Pipeline) Settings() capture.Settings {
	return capture.Settings{Name: cmp.Or(p.Name, DefaultName), Method: change.MethodOutside, Every: p.Every}
}

// InputError is a mistake in what the user gave the audit.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

func isInputError(err error) bool {
	_, is := errors.AsType[InputError](err)
	return is
}

// Check refuses a pipeline that makes no sense or could not start. It needs no server.
func (p *Pipeline) Check() error {
	if err := cmp.Or(p.Destination.check(), p.checkParts(), p.checkNeeds(), p.checkPaths()); err != nil {
		return InputError{err}
	}
	return nil
}

func (p *Pipeline) checkParts() error {
	command, table := len(p.Command) > 0, p.HasDestination()
	switch {
	case p.Every < 0 || p.Timeout < 0 || p.StartTimeout < 0 || p.Settle < 0:
		return errors.New("a pipeline's Every, Timeout and Settle cannot be negative")
	case table && (p.Events != "" || p.From != ""):
		return errors.New("--destination compares a table, so it takes neither --events nor --from")
	case table && p.Promises == EveryChange:
		return errors.New("a destination shows only its final state, so every_change cannot be checked" +
			"\nTry: --promises right_copy")
	case p.Func != nil:
		return nil
	case !table && !p.StartedByLab() && p.From == "":
		return errors.New("there is no pipeline to audit" +
			"\nTry: -- COMMAND, --pipeline FILE, --from FILE or --destination TABLE; lab audit --help has examples")
	case !table && p.Events == "":
		return errors.New("the events have no format\nTry: --events with one of " +
			strings.Join(input.Strings(eventformat.Formats), ", "))
	case len(p.Start) > 0 && len(p.Stop)+len(p.Kill) == 0:
		return errors.New("a pipeline with a start command needs one for stop or kill too")
	case !p.StartedByLab() && len(p.Stop)+len(p.Kill) > 0:
		return errors.New("a pipeline with a stop or kill command needs a command or a start command too")
	case p.StartedByLab() && p.EnvFile != "", command && p.From != "":
		return errors.New("--from and --env-file are for a pipeline that runs elsewhere, and this one has a command")
	case len(p.Sink) > 0 && (!p.StartedByLab() || !p.printsEvents() || p.Every > 0):
		return errors.New("a sink prints the events of a command that keeps running, " +
			"so it needs one, and goes with none of from, destination and every")
	case !command && p.Every > 0:
		return errors.New("--every needs a command to call")
	case !p.StartedByLab() && len(p.Files) > 0:
		return errors.New("files are written for a command, and this pipeline has none")
	}
	return nil
}

func (p *Pipeline) checkPaths() error {
	if _, err := os.Lstat(p.EnvFile); err == nil {
		return fmt.Errorf("--env-file: %q exists, and the lab overwrites nothing", p.EnvFile)
	}
	if p.From != "" {
		if err := checkEventFile(p.From); err != nil {
			return err
		}
	}
	return cmp.Or(p.checkProgram("start", p.Command), p.checkProgram("start", p.Start),
		p.checkProgram("stop", p.Stop), p.checkProgram("kill", p.Kill), p.checkProgram("start the sink of", p.Sink),
		p.checkProgram("read the destination of", p.Destination.Command))
}

func (p *Pipeline) checkProgram(verb string, words []string) error {
	if len(words) == 0 || p.Expand && variable.MatchString(words[0]) {
		return nil
	}
	program := words[0]
	if p.Dir != "" && filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(p.Dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		// Not quoted: a whole command line given as one word may hold a password.
		return fmt.Errorf("%s the pipeline: %w\nTry: the path of a program, or sh -c '...' for a line of shell",
			verb, errors.Unwrap(err))
	}
	return nil
}
