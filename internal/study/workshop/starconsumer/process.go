package starconsumer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
	"github.com/cdclab/cdclab/internal/table"
)

// process is one start of a Program.
type process struct {
	ctx     context.Context
	program *Program
	source  pipeline.Source
	thread  starlark.Thread
	// loopErr is why a sequence has stopped the thread.
	loopErr error

	conn      *pgx.Conn
	stream    *replication.Stream
	streaming bool
	// firstCommit is the end of the first that the stream has brought.
	firstCommit, confirmed replication.LSN

	decoder eventformat.Decoder
	deliver func(change.Event) error
}

func start(
	ctx context.Context, program *Program, source pipeline.Source, deliver func(change.Event) error,
) (_ *process, err error) {
	p := &process{ctx: ctx, program: program, source: source, deliver: deliver}
	p.decoder = eventformat.Decoder{Format: eventformat.Wal2JSON, Tables: source.Tables}
	config := replication.Config{Conn: source.Conn, Publication: source.Publication, Slot: source.Slot}
	if p.stream, err = replication.Connect(ctx, config); err != nil {
		return nil, err
	}
	if p.conn, err = pgx.ConnectConfig(ctx, source.Conn); err != nil {
		p.stream.Close()
		return nil, err
	}
	return p, nil
}

func (p *process) close() {
	p.stream.Close()
	_ = p.conn.PgConn().Conn().Close() // as a process that ends would: it may be in the middle of a query
}

// globals are all that a program has besides the language. The README of the workshop's exercise 12 describes them.
func (p *process) globals() starlark.StringDict {
	globals := builtins(map[string]function{
		"slot_exists": p.slotExists, "create_slot": p.createSlot, "drop_slot": p.dropSlot,
		"tables": p.tables, "select": p.selectRows, "stream": p.follow, "confirm": p.confirm,
		"remember": p.remember, "remembers": p.remembers,
	})
	globals["sink"], globals[string(unchanged)] = p.sink(), unchanged
	return globals
}

func (p *process) slotExists(unpack unpack) (starlark.Value, error) {
	if err := unpack(); err != nil {
		return nil, err
	}
	state, err := replication.InspectSlot(p.ctx, p.conn, p.source.Slot)
	return starlark.Bool(!state.Lost), err
}

func (p *process) createSlot(unpack unpack) (starlark.Value, error) {
	if err := unpack(); err != nil {
		return nil, err
	} else if p.streaming {
		return nil, errors.New("create_slot: the stream has begun")
	}
	slot, err := p.stream.CreateSlot(p.ctx, replication.SlotOptions{Permanent: true, Export: true})
	return starlark.String(slot.Snapshot), err
}

func (p *process) dropSlot(unpack unpack) (starlark.Value, error) {
	if err := unpack(); err != nil {
		return nil, err
	}
	return starlark.None, replication.DropSlot(p.ctx, p.conn, p.source.Slot)
}

func (p *process) tables(unpack unpack) (starlark.Value, error) {
	var names []starlark.Value
	for _, t := range p.source.Tables.Tables() {
		names = append(names, tableName(t.Schema, t.Name))
	}
	return starlark.NewList(names), unpack()
}

func tableName(schema, name string) starlark.String { return starlark.String(schema + "." + name) }

func (p *process) table(name string) (*table.Table, error) {
	tables := p.source.Tables.Tables()
	i := slices.IndexFunc(tables, func(t *table.Table) bool { return string(tableName(t.Schema, t.Name)) == name })
	if i < 0 {
		return nil, fmt.Errorf("%.60q is not one of tables()", name)
	}
	return tables[i], nil
}

func (p *process) selectRows(unpack unpack) (starlark.Value, error) {
	var name, snapshot string
	if err := unpack("table", &name, "snapshot??", &snapshot); err != nil {
		return nil, err
	}
	t, err := p.table(name)
	if err != nil {
		return nil, err
	}
	if _, err = p.conn.Exec(p.ctx, `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`); err == nil && snapshot != "" {
		_, err = p.conn.Exec(p.ctx, `SET TRANSACTION SNAPSHOT $1`, pgx.QueryExecModeSimpleProtocol, snapshot)
	}
	if err != nil {
		return nil, fmt.Errorf("select: %w", err)
	}
	rows := p.conn.PgConn().ExecParams(p.ctx, `SELECT * FROM `+t.SQL, nil, nil, nil, nil)
	done := func() { // a broken connection fails the next call that needs it
		_, _ = rows.Close()
		_, _ = p.conn.Exec(p.ctx, `ROLLBACK`)
	}
	return &sequence{opaque: "rows", process: p, done: done, next: func() (starlark.Value, error) {
		if !rows.NextRow() {
			_, err := rows.Close()
			return nil, err
		}
		row := new(starlark.Dict)
		for i, text := range rows.Values() {
			value := replication.Value{Form: replication.Text, Data: text}
			if text == nil {
				value.Form = replication.Null
			}
			setColumn(row, rows.FieldDescriptions()[i].Name, value)
		}
		return row, nil
	}}, nil
}

var kinds = map[replication.Kind]starlark.String{
	replication.Begin: "begin", replication.Commit: "commit", replication.Idle: "idle",
	replication.Insert: "insert", replication.Update: "update", replication.Delete: "delete",
	replication.Truncate: "truncate",
}

func (p *process) follow(unpack unpack) (starlark.Value, error) {
	if err := unpack(); err != nil {
		return nil, err
	}
	if !p.streaming {
		if err := p.stream.Start(p.ctx, 0); err != nil {
			return nil, err
		}
		p.streaming = true
	}
	return &sequence{opaque: "stream", process: p, next: p.nextMessage, done: func() {}}, nil
}

// nextMessage gives it only the fields that its kind has.
func (p *process) nextMessage() (starlark.Value, error) {
	m, err := p.stream.Next(p.ctx)
	if err != nil {
		return nil, err
	}
	fields := starlark.StringDict{"kind": kinds[m.Kind]}
	switch m.Kind {
	case replication.Insert, replication.Update, replication.Delete:
		fields["table"] = tableName(m.Table.Schema, m.Table.Name)
		fields["old"], fields["new"] = rowOf(m.Table, m.Old, m.KeyOnly), rowOf(m.Table, m.New, false)
	case replication.Truncate:
		var names []starlark.Value
		for _, t := range m.Truncated {
			names = append(names, tableName(t.Schema, t.Name))
		}
		fields["tables"] = starlark.NewList(names)
	case replication.Commit, replication.Idle:
		fields["end"] = starlark.MakeUint64(uint64(m.End))
	}
	if m.Kind == replication.Commit && p.firstCommit == 0 {
		p.firstCommit = m.End
	}
	return starlarkstruct.FromStringDict(starlark.String("message"), fields), nil
}

func (p *process) confirm(unpack unpack) (starlark.Value, error) {
	var position replication.LSN
	if err := unpack("position", (*uint64)(&position)); err != nil {
		return nil, err
	} else if !p.streaming {
		return nil, errors.New("confirm: the stream has not begun")
	} else if position <= p.confirmed { // or each report would bring an idle message, and that another report
		return starlark.None, nil
	}
	if p.confirmed = position; 0 < p.firstCommit && p.firstCommit <= position {
		p.program.confirmed.Store(true)
	}
	p.stream.Confirm(position)
	return starlark.None, p.stream.Report()
}

func (p *process) remember(unpack unpack) (starlark.Value, error) {
	file, err := p.factFile(unpack)
	if err != nil {
		return nil, err
	}
	return starlark.None, os.WriteFile(file, nil, 0o600)
}

func (p *process) remembers(unpack unpack) (starlark.Value, error) {
	file, err := p.factFile(unpack)
	_, absent := os.Stat(file)
	return starlark.Bool(absent == nil), err
}

func (p *process) factFile(unpack unpack) (string, error) {
	var fact string
	err := unpack("fact", &fact)
	return filepath.Join(p.source.State, fmt.Sprintf("fact-%x", fact)), err
}
