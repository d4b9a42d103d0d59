package scorecard

import (
	"errors"
	"net"

	"github.com/cdclab/cdclab/internal/pipeline"
)

// Admit refuses a pipeline that the lab cannot start afresh for each trial, or each run of a hunt.
func Admit(p *pipeline.Pipeline) error {
	switch {
	case !p.StartedByLab():
		return errors.New("the lab must start the pipeline afresh for each run, and this one has no command" +
			"\nTry: -- COMMAND, or a pipeline file with a command or with start and stop")
	case p.From != "":
		return errors.New("the lab cannot follow one file through many runs" +
			"\nTry: a pipeline that prints its events, or has a sink that does")
	}
	return nil
}

// TakesTurns reports whether two of the pipeline's trials would meet in one destination, or at one port.
func TakesTurns(p *pipeline.Pipeline) bool {
	_, port, _ := net.SplitHostPort(p.Listen) // a bad address is the first trial's error
	return p.Destination.DSN != "" || port != "" && port != "0"
}
