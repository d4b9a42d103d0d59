package scenario

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/tables"
)

// The limits of a scenario's tables.
const (
	maxTables      = 64
	maxSchemaBytes = 16 << 20
)

// Schema is the DDL that makes a scenario's tables. With the zero Schema there is one, items.
type Schema struct {
	// File is where it was read, for messages. For a Builtin it is the name.
	File    string
	SQL     string
	Builtin bool
}

// ReadSchema takes a built-in schema's name, a file's path, or the DDL itself.
func ReadSchema(source string) (Schema, error) { return readSchema(source, os.Open) }

func readSchema(source string, open func(string) (*os.File, error)) (Schema, error) {
	name := strings.TrimSpace(source)
	if name == "" {
		return Schema{}, errors.New("the value is empty")
	} else if isDDL(name) {
		return Schema{File: "schema", SQL: source}, nil
	}
	if ddl, _, found := tables.Read(name); found {
		return Schema{File: name, SQL: ddl, Builtin: true}, nil
	}
	file, err := open(name)
	if err != nil && !strings.ContainsAny(name, `./\`) {
		return Schema{}, &input.Error{
			Cause: "no file or built-in schema is named " + input.Quote(name), Try: input.Suggest(name, tables.Names),
		}
	} else if err != nil {
		return Schema{}, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(input.UTF8(file), maxSchemaBytes+1))
	if err != nil {
		return Schema{}, err
	}
	s, shown := Schema{File: file.Name(), SQL: string(data)}, humanize.Text(file.Name())
	switch {
	case len(data) > maxSchemaBytes:
		err = &input.Error{
			Cause: fmt.Sprintf("%s is past the limit of %d MiB", shown, maxSchemaBytes>>20),
			Try:   "pg_dump --schema-only",
		}
	case !utf8.Valid(data) || slices.Contains(data, 0):
		err = &input.Error{Cause: shown + " is not SQL in UTF-8", Try: "pg_dump --schema-only --format plain -E UTF8"}
	case strings.TrimSpace(s.SQL) == "":
		err = errors.New(shown + " is empty")
	}
	return s, err
}

// source gives the schema as ReadSchema takes it, with no file.
func (s Schema) source() string {
	if s.Builtin {
		return s.File
	} else if !isDDL(strings.TrimSpace(s.SQL)) {
		return s.SQL + "\n;"
	}
	return s.SQL
}

// isDDL tells a statement from a path.
func isDDL(text string) bool {
	return strings.Contains(text, "\n") || strings.HasSuffix(text, ";") ||
		strings.HasPrefix(strings.ToLower(text), "create ") && strings.HasSuffix(text, ")")
}

// schemaOf reads a scenario's key schema. A path counts from the scenario's folder.
func schemaOf(p *input.Problems, root *input.Node, onDisk bool) (s Schema) {
	open := func(path string) (*os.File, error) {
		if !onDisk {
			return nil, fmt.Errorf("%s is no built-in schema, and no file can be opened here", input.Quote(path))
		}
		return os.Open(beside(p.File, path))
	}
	if n := root.Get("schema"); n != nil {
		input.Scalar("schema", &s, func(text string) (Schema, error) { return readSchema(text, open) }, nil).Read(p, n)
	}
	return s
}

// beside resolves a path that a file names.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// HasSchema reports whether the scenario has other tables than items.
func (s *Scenario) HasSchema() bool { return s.Schema != Schema{} }

func (s *Scenario) tableFields() []input.Field {
	return []input.Field{
		{
			Key:    "schema",
			Read:   func(*input.Problems, *input.Node) {}, // schemaOf has, as it may open a file
			Write:  func() *input.Node { return &input.Node{Text: s.Schema.source()} },
			IsZero: func() bool { return !s.HasSchema() },
		},
		tablesField(&s.Tables),
		input.Name("stamp_column", &s.StampColumn),
		assignmentsField("values", &s.Values, input.ParseName, input.ParseText),
		assignmentsField("settings", &s.Settings, parseSettingName, parseSettingValue),
	}
}

// tablesField is a list of names, or one name alone.
func tablesField(names *[]string) input.Field {
	f := input.List("tables", names, maxTables, func(name *string) input.Field { return input.Name("tables", name) })
	read := f.Read
	f.Read = func(p *input.Problems, n *input.Node) {
		if n.Kind == input.Single && n.Text != "" {
			n = &input.Node{Kind: input.Sequence, Line: n.Line, Children: []*input.Node{n}}
		}
		read(p, n)
		for i, name := range *names {
			if name != "" && slices.Contains((*names)[:i], name) {
				p.Add(n.Line, "the table %s is given twice", input.Quote(name))
			}
		}
	}
	return f
}

// overrideTables comes before the steps are read, as they name the tables.
func (s *Scenario) overrideTables(p *input.Problems, root *input.Node, o Overrides) {
	s.fillTables()
	changed, replaced := false, []string(nil)
	if o.Schema != (Schema{}) && o.Schema.SQL != s.Schema.SQL {
		if s.Schema.Builtin {
			replaced = s.Tables
		}
		if s.Schema.Builtin || o.Schema.Builtin { // these spoke of other tables
			s.Tables, s.StampColumn, s.Values = nil, "", nil
		}
		s.Schema, changed = o.Schema, true
	}
	if len(o.Tables) > 0 && !slices.Equal(o.Tables, s.Tables) {
		s.Tables, changed = slices.Clone(o.Tables), true
		root.Drop("tables")
	}
	s.fillTables()
	if steps := root.Get("steps"); steps != nil {
		for _, step := range steps.Children { // a built-in schema's second table gives way to the second of the new
			if n := step.Get("table"); n != nil && !slices.Contains(s.Tables, n.Text) {
				if i := slices.Index(replaced, n.Text); 0 <= i && i < len(s.Tables) {
					n.Text = s.Tables[i]
				}
			}
		}
	}
	if o.StampColumn != "" && o.StampColumn != s.StampColumn {
		s.StampColumn, changed = o.StampColumn, true
	}
	s.Values, s.Settings = s.Values.with(o.Values), s.Settings.with(o.Settings)
	for _, f := range s.tableFields() {
		if !f.IsZero() {
			f.Check(p)
		}
	}
	if changed || len(o.Values)+len(o.Settings) > 0 {
		s.Expect, s.About = nil, ""
	}
}

// fillTables gives a built-in schema its own, unless some are named.
func (s *Scenario) fillTables() {
	if s.Schema.Builtin && len(s.Tables) == 0 {
		_, s.Tables, _ = tables.Read(s.Schema.File)
	}
}

// checkStatements refuses a built-in scenario whose SQL is for other tables than it has been given.
func (s *Scenario) checkStatements(source []byte) error {
	if !slices.ContainsFunc(s.written.Statements, func(sql string) bool {
		return !strings.Contains(sql, script.FirstTable)
	}) {
		return nil
	}
	own, err := Parse(s.Name, source, Overrides{})
	if err != nil || own.Schema.SQL == s.Schema.SQL {
		return err
	}
	return &input.Error{
		Cause: s.Name + " alters its own table by name, and so cannot run on another schema",
		Try:   "add-column, or a scenario of your own with op: sql",
	}
}

// checkTables refuses the keys that need a schema, and a schema that lacks its tables.
func (s *Scenario) checkTables(p *input.Problems, root *input.Node) {
	if s.HasSchema() {
		if len(s.Tables) == 0 {
			line := 0 // for --schema
			if n := root.Get("schema"); n != nil {
				line = n.Line
			}
			p.Add(line, "a schema needs the names of the tables to write and follow").
				Try = "--table orders, or in a scenario tables: [orders]"
		}
		return
	}
	for _, f := range s.tableFields() {
		if f.Key != "settings" && !f.IsZero() {
			p.Add(root.LineOf(f.Key), "%s is for the tables of a schema, and there is none", f.Key).
				Try = "--schema schema.sql, or in a scenario schema: schema.sql"
		}
	}
}
