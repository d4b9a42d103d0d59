package pipeline

import (
	"errors"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// Destination is the copy that a pipeline fills. The lab never writes to it.
type Destination struct {
	// Tables has one for each watched table, in their order, or one for Query. Each is spelled as in SQL. Without a
	// schema it is sought in one named as the lab's, then along the search path. With a Database, they are by
	// default the watched tables' own names.
	Tables []string
	// DSN is the lab's own server by default, and Database the one that DSN names.
	DSN, Database string

	// Query selects from the source what the destination is meant to hold. Key names the columns that tell its rows
	// apart, and by default they are the first watched table's key.
	Query string
	Key   []string

	// Command prints the table LAB_DESTINATION as JSON or CSV, for a destination outside PostgreSQL. Then Tables may be
	// left out. Null is what stands for NULL in its CSV.
	Command []string
	Null    *string
}

// HasDestination reports whether the lab sees only a copy's final state, and no events.
func (p *Pipeline) HasDestination() bool {
	return len(p.Destination.Tables)+len(p.Destination.Command) > 0 || p.Destination.Database != ""
}

// destinationNames returns the tables that the pipeline fills.
func (a *audit) destinationNames() (names []string) {
	if len(a.Destination.Tables) > 0 {
		return a.Destination.Tables
	}
	for _, watched := range a.env.Tables.Tables() {
		name := watched.Name
		if a.env.Tables.Shares(name) {
			name = watched.SQL
		}
		names = append(names, name)
	}
	return names
}

func (d *Destination) check() error {
	printed := len(d.Command) > 0
	switch {
	case !printed && len(d.Tables) == 0 && (d.Query != "" || d.DSN != "" && d.Database == ""):
		return errors.New("the destination has no table\nTry: --destination items")
	case printed && d.DSN+d.Database != "":
		return errors.New("a destination that a command prints takes no DSN or database")
	case !printed && d.Null != nil:
		return errors.New("--destination-null is for the CSV that a --destination-command prints")
	case d.Query == "" && len(d.Key) > 0:
		return errors.New("--key is that of a --source-query: a table is compared by its own")
	case d.Query != "" && len(d.Tables) > 1:
		return errors.New("a --source-query is held against one destination")
	}
	return nil
}

// placed reports whether the pipeline has been told where to put all of it, if it has one.
func (d *Destination) placed() bool {
	for _, name := range d.Tables {
		if d.DSN == "" && d.Database == "" && len(d.Command) == 0 && !strings.Contains(name, ".") {
			return false
		}
	}
	return true
}

// destinationField is a mapping, or the tables' names alone.
func destinationField(d *Destination) input.Field {
	null := input.Elsewhere("null")
	null.Read = func(problems *input.Problems, n *input.Node) {
		d.Null = new(string)
		verbatimField("null", d.Null).Read(problems, n)
	}
	tables := namesField("table", &d.Tables)
	f := input.Group("destination",
		tables, input.Text("database", &d.Database), verbatimField("dsn", &d.DSN),
		verbatimField("source_query", &d.Query), namesField("key", &d.Key), commandField("command", &d.Command), null)
	readMapping := f.Read
	f.Read = func(problems *input.Problems, n *input.Node) {
		if n.Kind != input.Mapping {
			tables.Read(problems, n)
		} else if readMapping(problems, n); !n.Has("table") && !n.Has("database") && !n.Has("command") {
			problems.Add(n.Line, "destination needs the key table, database or command")
		}
	}
	return f
}

// namesField is a list of names, or one alone.
func namesField(key string, names *[]string) input.Field {
	f := input.List(key, names, maxArguments, func(name *string) input.Field { return input.Text(key, name) })
	readList := f.Read
	f.Read = func(problems *input.Problems, n *input.Node) {
		if n.Kind != input.Single {
			readList(problems, n)
			return
		}
		*names = make([]string, 1)
		input.Text(key, &(*names)[0]).Read(problems, n)
	}
	return f
}
