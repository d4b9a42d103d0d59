package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/scenarios"
)

// Load reads a built-in scenario by its name, or a YAML or CSV file by its path.
// The empty name is the reference day, or with o.Live the live scenario.
func Load(nameOrPath string, o Overrides) (*Scenario, error) {
	if IsBuiltin(nameOrPath) {
		return LoadBuiltin(nameOrPath, o)
	}
	p := &input.Problems{File: nameOrPath}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(nameOrPath, `./\`) {
		for _, extension := range []string{".yaml", ".yml", ".csv"} {
			if _, err := os.Stat(nameOrPath + extension); err == nil {
				return nil, &input.Error{
					Cause: "no scenario is named " + input.Quote(nameOrPath),
					Try:   "the file's whole name, " + humanize.Text(nameOrPath+extension),
				}
			}
		}
		return LoadBuiltin(nameOrPath, o)
	} else if err != nil {
		p.AddError(0, err)
		return nil, p.Err()
	}
	defer func() { _ = file.Close() }()
	return read(p, file, o, true)
}

// Parse reads a scenario from memory: CSV if filename says so, or else YAML. It
// opens no file, and so refuses a path under script or schema.
func Parse(filename string, data []byte, o Overrides) (*Scenario, error) {
	return read(&input.Problems{File: filename}, bytes.NewReader(data), o, false)
}

func read(p *input.Problems, r io.Reader, o Overrides, onDisk bool) (*Scenario, error) {
	switch strings.ToLower(filepath.Ext(p.File)) {
	case ".csv", ".tsv", ".txt":
		return build(p, &input.Node{Kind: input.Mapping}, o,
			attachments{scriptFile: p.File, addSteps: func(d *script.Draft) { d.ReadCSV(p, r) }})
	case ".xlsx", ".xls", ".ods", ".numbers":
		p.Add(0, "a workbook is not a script").Try = "saving the sheet as CSV"
		return nil, p.Err()
	}
	root := input.ReadYAML(p, r)
	if root == nil {
		return nil, p.Err()
	}
	sources := slices.DeleteFunc([]string{"steps", "script", "workload"},
		func(key string) bool { return !root.Has(key) })
	switch {
	case root.Kind != input.Mapping:
		p.Add(root.Line, "a scenario must be %s, not %s", input.Mapping, root.Kind).
			Try = "a name that ends in .csv, if this is a CSV script"
		return nil, p.Err()
	case len(sources) == 0:
		p.Add(0, "a scenario needs one of steps, script and workload")
	case len(sources) > 1:
		p.Add(root.LineOf(sources[1]), "%s and %s do not go together: a scenario has one source of writes",
			sources[0], sources[1])
	}
	a := attachments{schema: schemaOf(p, root, onDisk), scriptFile: p.File}
	n := root.Get("script")
	if n == nil {
		return build(p, root, o, a)
	}
	var path string
	if input.Text("script", &path).Read(p, n); !onDisk {
		p.Add(n.Line, "script names a file, and none can be opened here").Try = "the steps themselves, under steps"
	}
	path = beside(p.File, path)
	a.scriptFile, a.addSteps = path, func(d *script.Draft) {
		file, err := os.Open(path)
		if err != nil {
			p.AddError(n.Line, input.ForKey("script", err))
			return
		}
		defer func() { _ = file.Close() }()
		p.In(path, func() { d.ReadCSV(p, file) })
	}
	return build(p, root, o, a)
}

// nameOf names a scenario after its file.
func nameOf(file string) string {
	base := filepath.Base(file)
	if name, err := input.ParseName(strings.TrimSuffix(base, filepath.Ext(base))); err == nil {
		return name
	}
	return "scenario"
}

// Builtin describes a scenario that comes with the lab.
type Builtin struct {
	Name, About string
	// Hazard marks a row of the matrix.
	Hazard bool
}

// Builtins lists the built-in scenarios, in an order to learn them in.
func Builtins() []Builtin {
	var builtins []Builtin
	for _, name := range scenarios.Names {
		s, err := LoadBuiltin(name, Overrides{})
		if err != nil {
			panic(fmt.Sprintf("a built-in scenario is broken: %v", err))
		}
		builtins = append(builtins, Builtin{s.Name, s.About, s.Hazard})
	}
	return builtins
}

// IsBuiltin reports whether Load takes name for a built-in scenario.
func IsBuiltin(name string) bool { return name == "" || slices.Contains(builtinNames, name) }

var builtinNames = slices.Concat(scenarios.Names, scenarios.TrialNames())

// LoadBuiltin is Load for a name that must not be taken as a path.
func LoadBuiltin(name string, o Overrides) (*Scenario, error) {
	if name == "" && o.Live {
		name = "live"
	} else if name == "" {
		name = "reference-day"
	}
	source, err := Source(name)
	if err != nil {
		return nil, err
	}
	s, err := Parse(name, source, o)
	if err == nil {
		err = s.checkStatements(source)
	}
	return s, err
}

// Source returns a built-in scenario's file, comments and all.
func Source(name string) ([]byte, error) {
	if slices.Contains(scenarios.Names, name) {
		return scenarios.Files.ReadFile(name + ".yaml")
	}
	if slices.Contains(builtinNames, name) {
		return scenarios.TrialFiles.ReadFile("trials/" + name + ".yaml")
	}
	try := "lab list"
	if near := input.Nearest(name, builtinNames); near != "" {
		try = near + ", or " + try
	}
	return nil, &input.Error{Cause: "no scenario is named " + input.Quote(name), Try: try}
}
