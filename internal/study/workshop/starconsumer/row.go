package starconsumer

import (
	"encoding/json"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/cdclab/cdclab/internal/pg/replication"
)

// unchanged stands for a large value that an update left alone, and the log therefore lacks.
const unchanged = opaque("UNCHANGED")

func rowOf(t *replication.Table, values []replication.Value, keyOnly bool) starlark.Value {
	if len(values) == 0 {
		return starlark.None
	}
	row := new(starlark.Dict)
	for i, v := range values {
		if c := t.Columns[i]; c.Key || !keyOnly {
			setColumn(row, c.Name, v)
		}
	}
	return row
}

func setColumn(row *starlark.Dict, name string, v replication.Value) {
	var value starlark.Value = starlark.String(v.Data)
	switch v.Form {
	case replication.Null:
		value = starlark.None
	case replication.Unchanged:
		value = unchanged
	}
	_ = row.SetKey(starlark.String(name), value) // any string can be a key
}

// row is a dict on its way to the sink, as wal2json would list it.
type row []column

type column struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
}

// Unpack implements starlark.Unpacker.
func (r *row) Unpack(value starlark.Value) error {
	dict, ok := value.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("got %s, want a row", value.Type())
	}
	for key, value := range dict.Entries() {
		name, _ := starlark.AsString(key) // any other key names no column
		if text, ok := starlark.AsString(value); ok {
			*r = append(*r, column{name, &text})
		} else if value == starlark.None {
			*r = append(*r, column{name, nil})
		} else {
			return fmt.Errorf("the column %s is %.40s, and the sink takes only a string or None", key, value.String())
		}
	}
	return nil
}

// event is one call of the sink, in wal2json's format 2.
type event struct {
	Action string `json:"action"`
	Schema string `json:"schema"`
	Table  string `json:"table"`
	Old    row    `json:"identity"`
	New    row    `json:"columns"`
}

func (p *process) sink() starlark.Value {
	method := func(action string, parameters func(e *event) []any) function {
		return func(unpack unpack) (starlark.Value, error) {
			e := event{Action: action}
			if err := unpack(append([]any{"table", &e.Table}, parameters(&e)...)...); err != nil {
				return nil, err
			}
			return starlark.None, p.store(e)
		}
	}
	return &starlarkstruct.Module{Name: "sink", Members: builtins(map[string]function{
		"insert":   method("I", func(e *event) []any { return []any{"row", &e.New} }),
		"update":   method("U", func(e *event) []any { return []any{"row", &e.New, "old??", &e.Old} }),
		"delete":   method("D", func(e *event) []any { return []any{"old", &e.Old} }),
		"truncate": method("T", func(*event) []any { return nil }),
	})}
}

func (p *process) store(e event) error {
	t, err := p.table(e.Table)
	if err != nil {
		return err
	}
	e.Schema, e.Table = t.Schema, t.Name
	line, _ := json.Marshal(e) // it holds only strings
	return p.decoder.Value(line, p.deliver)
}
