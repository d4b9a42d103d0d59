package pipeline

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// FileName is the name of the pipeline's file in a saved run.
const FileName = "pipeline.yaml"

const maxArguments = 1000

// Load reads a pipeline file. Flags may yet complete it, so the caller checks the whole.
func Load(path string) (_ *Pipeline, err error) {
	p := New()
	if p.Dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return p, p.load(path)
}

// load reads a file of the pipeline's folder, over its base if it has one.
func (p *Pipeline) load(path string) error {
	p.Expand = true
	problems := &input.Problems{File: path}
	root := p.readYAML(problems)
	if base := root.Get("base"); base != nil {
		p.readBase(problems, base)
	}
	p.readKeys(problems, root)
	if p.From != "" && p.From != "-" && !filepath.IsAbs(p.From) {
		p.From = filepath.Join(p.Dir, p.From)
	}
	return problems.Err()
}

func (p *Pipeline) readBase(problems *input.Problems, base *input.Node) {
	if base.Text != filepath.Base(base.Text) {
		problems.Add(base.Line, "base must be the name of a pipeline file in the same folder")
		return
	}
	problems.In(filepath.Join(filepath.Dir(problems.File), base.Text), func() {
		root := p.readYAML(problems)
		if root.Has("base") {
			problems.Add(root.LineOf("base"), "a base cannot have a base of its own")
		}
		p.readKeys(problems, root)
	})
	p.Name, p.About = "", "" // a result must not pass for its base's
}

func (p *Pipeline) readYAML(problems *input.Problems) *input.Node {
	open := func(path string) (fs.File, error) { return os.Open(path) }
	if p.BuiltinFolder != "" {
		open = func(path string) (fs.File, error) { return p.Folder().Open(filepath.Base(path)) }
	}
	file, err := open(problems.File)
	if err != nil {
		problems.AddError(0, err)
		return nil
	}
	defer func() { _ = file.Close() }()
	return input.ReadYAML(problems, file)
}

func (p *Pipeline) readKeys(problems *input.Problems, root *input.Node) {
	if root == nil {
		return
	}
	p.fields().Read(problems, root)
	for _, keys := range [][2]string{{"events", "destination"}, {"from", "destination"}, {"from", "command"}} {
		if root.Has(keys[0]) && root.Has(keys[1]) {
			line := min(root.Get(keys[0]).Line, root.Get(keys[1]).Line)
			problems.Add(line, "%s and %s do not go together", keys[0], keys[1])
		}
	}
}

// Set reads a flag's text as the value of the file's key.
func (p *Pipeline) Set(key, text string) error {
	var problems input.Problems
	p.fields().Read(&problems, &input.Node{Kind: input.Mapping, Children: []*input.Node{{Key: key, Text: text}}})
	return problems.Err()
}

// Write writes the pipeline as a file, without what could hold a password.
func (p *Pipeline) Write(w io.Writer) error {
	public := *p
	public.Files, public.Destination.DSN = nil, ""
	public.Listen, public.Host, public.Installer = "", "", Installer{}
	for _, words := range []*[]string{
		&public.Command, &public.Start, &public.Stop, &public.Kill, &public.Sink, &public.Destination.Command,
	} {
		if len(*words) > 0 {
			*words = []string{programOf(*words)}
		}
	}
	text, err := public.fields().Write().YAML()
	if err == nil {
		const note = "# The command's arguments, its files and any DSN are left out, as they may hold a password.\n"
		_, err = io.WriteString(w, note+string(text))
	}
	return err
}

// Program is the part of Command, or else of Start, that is safe to show and to save.
func (p *Pipeline) Program() string { return programOf(firstGiven(p.Command, p.Start)) }

func programOf(command []string) string { return humanize.Text(filepath.Base(command[0])) }

func (p *Pipeline) fields() input.Field {
	return input.Group("a pipeline",
		input.Name("name", &p.Name),
		input.Name("version", &p.Version),
		input.Name("about", &p.About),
		input.Elsewhere("base"),
		input.List("needs", &p.Needs, maxArguments, func(s *string) input.Field { return input.Name("needs", s) }),
		installField(&p.Installer),
		commandField("command", &p.Command),
		commandField("start", &p.Start),
		commandField("stop", &p.Stop),
		commandField("kill", &p.Kill),
		commandField("sink", &p.Sink),
		input.Integer("ports", &p.Ports, 0, maxPorts),
		input.Text("listen", &p.Listen),
		input.Name("host", &p.Host),
		filesField(&p.Files),
		envField(&p.Env),
		input.Choice("events", &p.Events, eventformat.Formats...),
		input.Text("from", &p.From),
		destinationField(&p.Destination),
		input.Duration("every", &p.Every, time.Microsecond, input.MaxTime),
		input.Name("plugin", &p.Plugin),
		input.Bool("snapshot", &p.Snapshot),
		input.Bool("any_table", &p.AnyTable),
		input.Choice("promises", &p.Promises, EveryChange, RightCopy),
		input.List("accept", &p.Accept, maxArguments, func(s *string) input.Field { return input.Name("accept", s) }),
		input.Duration("timeout", &p.Timeout, time.Microsecond, input.MaxTime),
		input.Duration("start_timeout", &p.StartTimeout, time.Microsecond, input.MaxTime),
		input.Duration("settle", &p.Settle, 0, input.MaxTime).Always(),
	)
}

func commandField(key string, command *[]string) input.Field {
	f := input.List(key, command, maxArguments, func(word *string) input.Field {
		return templateField("a word of the command", word)
	})
	readList := f.Read
	f.Read = func(problems *input.Problems, n *input.Node) {
		if n.Kind == input.Single {
			problems.Add(n.Line, "%s must be a list of words", key).Try = "[sh, -c, '...'] for a line of shell"
			return
		}
		readList(problems, n)
	}
	return f
}

func filesField(files *[]File) input.Field {
	f := input.Elsewhere("files") // they are never written
	f.Read = func(problems *input.Problems, n *input.Node) {
		ofBase := len(*files) // those are written first, so one of this file's may replace them
		for _, child := range n.ChildrenOf(problems, input.Mapping, "files") {
			file := File{Name: filepath.Clean(child.Key)}
			if !filepath.IsLocal(file.Name) || file.Name == "." {
				problems.Add(child.Line, "%s is not a file inside LAB_STATE", input.Quote(child.Key)).
					Try = "a relative path, such as config.json"
			} else if slices.ContainsFunc((*files)[ofBase:], func(f File) bool { return f.Name == file.Name }) {
				problems.Add(child.Line, "the file %s is given twice", input.Quote(file.Name))
			}
			templateField("the text of "+input.Quote(child.Key), &file.Text).Read(problems, child)
			*files = append(*files, file)
		}
	}
	return f
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func envField(env *[]string) input.Field {
	f := input.Elsewhere("env") // it is never written
	f.Read = func(problems *input.Problems, n *input.Node) {
		for _, child := range n.ChildrenOf(problems, input.Mapping, "env") {
			if !variableName.MatchString(child.Key) {
				problems.Add(child.Line, "%s is not the name of a variable", input.Quote(child.Key))
			}
			var value string
			templateField("the value of "+input.Quote(child.Key), &value).Read(problems, child)
			*env = append(*env, child.Key+"="+value)
		}
	}
	return f
}

func installField(installer *Installer) input.Field {
	copied := input.List("copy", &installer.Copy, maxArguments, func(name *string) input.Field {
		return input.Name("copy", name).Then(func(problems *input.Problems, n *input.Node) {
			if !fs.ValidPath(*name) {
				problems.Add(n.Line, "%s is not a file inside the pipeline's folder", input.Quote(*name)).
					Try = "a plain relative path, such as requirements.txt"
			}
		})
	})
	f := input.Group("install", copied, commandField("run", &installer.Run).Required())
	f.IsZero = func() bool { return len(installer.Run) == 0 }
	return f
}

// verbatimField is text that is neither trimmed nor quoted in an error, as it may hold a password.
func verbatimField(key string, text *string) input.Field {
	return input.Scalar(key, text, func(s string) (string, error) { return s, nil }, func(s string) string { return s })
}

var labVariables = []string{
	"LAB_SCHEMA", "LAB_TABLE", "LAB_TABLES", "LAB_PUBLICATION", "LAB_SLOT", "LAB_STATE",
	"LAB_TOOL", "LAB_NOW", "LAB_CURSOR", "LAB_DESTINATION",
}

// templateField is text with variables. One that the lab does not set must be in the lab's own environment.
func templateField(key string, text *string) input.Field {
	return verbatimField(key, text).Then(func(problems *input.Problems, n *input.Node) {
		for _, match := range variable.FindAllStringSubmatch(*text, -1) {
			name := match[1]
			_, inherited := os.LookupEnv(name)
			known := inherited || slices.Contains(labVariables, name) || strings.HasPrefix(name, portPrefix)
			if strings.HasPrefix(name, "LAB_") && !known {
				problems.Add(n.Line, "unknown variable %s", input.Quote(name)).
					Try = "one of " + strings.Join(labVariables, ", ")
			}
		}
	})
}
