// Package workshop checks a learner's answers, and keeps their folder.
//
// A check is an ordinary experiment, or trials of the scorecard. Its scenario, goal
// and budget come from the binary, and the learner's file sets only what the exercise
// is about. No function here replaces a learner's work without saving a copy.
//
// It is for learning, not for exams: solutions are there for the asking, and
// progress is a set of plain files.
package workshop

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/scenario"
	content "github.com/cdclab/cdclab/workshop"
)

// Exercise is one folder of the package workshop at the module's root.
type Exercise struct {
	Number int `yaml:"-"`
	// Name is the folder's, such as 05-late-commit, and Title the README's.
	Name, Title string `yaml:"-"`

	Minutes int
	// File is the one that the learner edits, and Kind what it holds.
	File string
	Kind Kind
	// Optional are the keys that may be set besides the starter's, or left out.
	Optional []string
	// Choices narrows the values of some keys.
	Choices map[string][]string
	// Goal and Budget are rules, as scenario.ParseExpect reads them.
	Goal, Budget string
	// Trials are a Consumer's goal, as scorecard.Select reads them. Then are tried once those are green.
	Trials, Then []string
	Hints        []string
	Learned      string
}

// Kind is what a learner's file holds.
type Kind string

// The kinds.
const (
	Settings   Kind = "settings"   // keys of the scenario's capture
	Query      Kind = "query"      // the capture's SQL
	Prediction Kind = "prediction" // figures of the capture's result
	Count      Kind = "count"      // SQL that counts the changes in a change table
	Consumer   Kind = "consumer"   // a program that reads the log, in Starlark
)

// inPartTwo reports whether e is in the workshop's optional second part.
func (e *Exercise) inPartTwo() bool { return e.Kind == Consumer }

// Exercises returns them all, in order.
var Exercises = sync.OnceValue(func() (all []*Exercise) {
	for i, file := range must(fs.Glob(content.Files, "*/exercise.yaml")) {
		e := &Exercise{Number: i + 1, Name: path.Dir(file)}
		heading, _, _ := strings.Cut(string(e.file(readme)), "\n")
		e.Title = strings.TrimPrefix(heading, fmt.Sprintf("# %d. ", e.Number))
		if err := yaml.Load(e.file("exercise.yaml"), e, yaml.WithKnownFields()); err != nil {
			panic(fmt.Errorf("read %s: %w", file, err))
		}
		all = append(all, e)
	}
	return all
})

// Find returns an exercise by its number, its name, or the start of its name or of a word in it.
func Find(name string) (*Exercise, error) {
	// A shell completes a name to a folder, or to the file in it.
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '/' || r == '\\' })
	var found []*Exercise
	var names []string
	for _, e := range Exercises() {
		if slices.Contains(words, e.Name) {
			return e, nil
		}
		if len(words) == 1 && e.matches(words[0]) {
			found, names = append(found, e), append(names, e.Name)
		}
	}
	switch len(found) {
	case 0:
		return nil, &input.Error{
			Cause: fmt.Sprintf("no exercise is called %.60q", name),
			Try:   fmt.Sprintf("a number from 1 to %d, or a name from lab workshop list", len(Exercises())),
		}
	case 1:
		return found[0], nil
	}
	cause := fmt.Sprintf("%q fits %s", name, humanize.List(names))
	return nil, &input.Error{Cause: cause, Try: "the exercise's number"}
}

func (e *Exercise) matches(name string) bool {
	if number, err := strconv.Atoi(name); err == nil {
		return number == e.Number
	}
	return strings.Contains("-"+e.Name, "-"+name)
}

// Starter is the learner's file as it begins.
func (e *Exercise) Starter() []byte { return e.file(e.File) }

// Solution is a learner's file that passes.
func (e *Exercise) Solution() []byte { return e.file("solution" + path.Ext(e.File)) }

func (e *Exercise) scenario() *scenario.Scenario {
	return must(scenario.Parse(e.Name+".yaml", e.file("scenario.yaml"), scenario.Overrides{}))
}

func (e *Exercise) worstCaseFiles() []string {
	return must(fs.Glob(content.Files, path.Join(e.Name, "worst-*.yaml")))
}

func (e *Exercise) file(name string) []byte {
	return must(content.Files.ReadFile(path.Join(e.Name, name)))
}

// must is for the embedded files, all of which the tests read.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
