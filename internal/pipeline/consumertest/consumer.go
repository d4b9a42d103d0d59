// Package consumertest gives tests and the benchmark a log consumer with switchable bugs, as a real process. Its
// source is in ../testdata/consumer, and building it needs the go command and this module.
package consumertest

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
)

const source = "github.com/cdclab/cdclab/internal/pipeline/testdata/consumer"

// build returns the program's path in Go's build cache, so that there is nothing to clean up. Only a second go run
// is sure to take it from there.
var build = sync.OnceValues(func() (path string, _ error) {
	for range 2 {
		var complaint strings.Builder
		run := exec.Command("go", "run", "-exec", "echo", source)
		run.Stderr = &complaint
		output, err := run.Output()
		if err != nil {
			return "", fmt.Errorf("build the test consumer: %w\n%s", err, &complaint)
		}
		path = strings.TrimSpace(string(output))
	}
	return path, nil
})

// Pipeline returns the consumer that Sound or AllBugs lists under name. It has no Settle, as it keeps the
// log's order.
func Pipeline(name string) (pipeline.Pipeline, error) {
	switches, sound := Sound[name]
	if bug, found := Find(name); found {
		switches = bug.Beside + " " + name
	} else if !sound {
		return pipeline.Pipeline{}, fmt.Errorf("the test consumer has no bug or variant %q", name)
	}
	path, err := build()
	command := append([]string{path}, strings.Fields(switches)...)
	copies := slices.ContainsFunc(command, func(word string) bool {
		return word == "snapshot" || word == "slot-then-copy" || word == "copy-before-slot"
	})
	return pipeline.Pipeline{
		Name: name, Command: command, Events: eventformat.Debezium, Snapshot: copies, AnyTable: true,
	}, err
}

// Sound has the switches of each variant with no bug, by its name.
var Sound = map[string]string{
	"sound":          "",                           // prints each transaction, and then confirms it
	"queue":          "queue",                      // prints from a queue, and confirms on a timer
	"checkpoint":     "checkpoint",                 // resumes from a position of its own
	"reconnect":      "reconnect",                  // does not exit when it loses a connection
	"sql":            "sql",                        // peeks at the slot by SQL, and then advances it
	"snapshot":       "snapshot",                   // copies the table in the slot's own snapshot
	"slot-then-copy": "slot-then-copy",             // copies it in a later one
	"page-by-key":    "slot-then-copy page-by-key", // copies each page in a later one
	"failover":       "failover",                   // has a failover slot, and so needs PostgreSQL 17
}
