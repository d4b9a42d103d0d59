package mutator

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/script"
	"github.com/cdclab/cdclab/internal/table"
)

//go:embed apply.sql
var applySQL string

var applyTemplate = template.Must(template.New("apply").
	Funcs(template.FuncMap{"list": func(items []string) string { return strings.Join(items, ", ") }}).
	Parse(applySQL))

// form is what decides the text of a write's SQL. The procedure has a branch for each that the script uses.
type form struct {
	table                  int
	op                     change.Kind
	keepPayload, keepStamp bool
	// Range makes it one statement for all the steps of a call.
	Range bool
}

// procedure fills in apply.sql.
type procedure struct {
	Tables []*table.Table
	Forms  []branch
	Early  []earlyValue
	// Invented says that the tables are a schema's, Reacts that they have triggers or foreign keys, and Refuses that
	// those or their constraints may refuse a write. That costs a subtransaction for each.
	Invented, Reacts, Refuses bool
	Locate                    bool
	StampSetting, EffectCode  string
}

// branch applies a form by trying statements until one touches the row.
type branch struct {
	Table            *table.Table
	Truncates, Range bool
	Attempts         []statement
}

// statement is an INSERT, or else an UPDATE, or with nothing Assigned a DELETE.
type statement struct {
	Table            *table.Table
	Did              change.Kind
	Inserts, Range   bool
	Assigned         table.Assignments
	Where, Returning string
}

// earlyValue is an expression that is worked out for all of a call's steps at once, for those with one of the Forms.
type earlyValue struct {
	SQL   string
	Forms []string
}

// hoist takes the choices among edge values out of the statements, which would set them up anew for each write. An
// expression with a query in it stays, since it may read what an earlier step of the call wrote.
func (p *procedure) hoist() {
	for number, b := range p.Forms {
		for _, attempt := range b.Attempts {
			for i, sql := range attempt.Assigned.Values {
				if b.Range || !strings.Contains(sql, "CASE") || strings.Contains(sql, "SELECT") {
					continue
				}
				n := slices.IndexFunc(p.Early, func(v earlyValue) bool { return v.SQL == sql })
				if n < 0 {
					n, p.Early = len(p.Early), append(p.Early, earlyValue{SQL: sql})
				}
				p.Early[n].Forms = slices.Compact(append(p.Early[n].Forms, strconv.Itoa(number)))
				attempt.Assigned.Values[i] = "s.value_" + strconv.Itoa(n)
			}
		}
	}
}

const describeRules = `
	WITH watched AS (
		SELECT root AS oid FROM unnest($1::oid[]) AS root
		UNION SELECT relid FROM unnest($1::oid[]) AS root, pg_partition_tree(root))
	SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE watched) AND tgname !~ '^[!~]lab_'),
	       EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (TABLE watched) AND contype IN ('c', 'x'))
	    OR EXISTS (SELECT FROM pg_index WHERE indrelid IN (TABLE watched) AND indisunique AND NOT indisprimary)`

// install makes the procedure for the tables as they are now.
func (m *Mutator) install(ctx context.Context, conn *pgx.Conn) error {
	p := procedure{
		Tables: m.cfg.Tables.Tables(), Invented: m.cfg.Inventor != nil, Locate: m.cfg.Locate,
		StampSetting: table.StampSetting, EffectCode: effectCode,
	}
	if p.Invented {
		if err := conn.QueryRow(ctx, describeRules, m.tables.OIDs()).Scan(&p.Reacts, &p.Refuses); err != nil {
			return fmt.Errorf("read the tables' constraints: %w", err)
		}
		unstamped := func(step script.Step) bool { return step.Stamping != script.StampNow } // NOT NULL may object
		p.Refuses = p.Refuses || p.Reacts || slices.ContainsFunc(m.script.Steps, unstamped)
	}
	for _, f := range m.forms {
		p.Forms = append(p.Forms, m.branch(p.Tables[f.table], f))
	}
	p.hoist()
	var sql strings.Builder
	if err := applyTemplate.Execute(&sql, p); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, sql.String()); err != nil {
		return fmt.Errorf("make the procedure that writes: %w", err)
	}
	m.inOrder = p.Refuses
	return nil
}

func (m *Mutator) branch(t *table.Table, f form) branch {
	var values valueSource = itemsValues{}
	if m.cfg.Inventor != nil {
		values = m.cfg.Inventor
	}
	write := table.Write{Number: "s.new_number", Version: "s.version"}
	if !f.keepStamp {
		write.Stamp = "coalesce(s.stamp, apply.live_stamp)"
	}
	key := values.Key(t, "s.number")
	for i, column := range key.Columns {
		key.Columns[i] = "t." + column
	}
	base := statement{Table: t, Did: f.op, Range: f.Range, Where: key.Where()}
	base.Returning = "NULL, ROW(t.*, t.tableoid)::text"
	if t.Versioned && !f.Range && !f.keepPayload && !m.altered { // the step tells the rest
		base.Returning = "t.updated_at"
	}

	update, insert := base, base
	update.Did, update.Assigned = change.Update, values.Update(t, write, f.keepPayload)
	insert.Did, insert.Assigned, insert.Inserts = change.Insert, values.Insert(t, write), true
	inserts := []statement{insert}
	if mark, soft := m.softDelete(t); soft {
		update.Where += " AND NOT " + mark.IsSet("t")
		base.Where, base.Assigned = update.Where, with(update.Assigned, mark.Column, mark.Deleted(write.Version))
		revive := insert
		revive.Inserts, revive.Where = false, insert.Where+" AND "+mark.IsSet("t")
		asNew := table.Write{Number: write.Number, Version: write.Version, Stamp: cmp.Or(write.Stamp, "DEFAULT")}
		revive.Assigned = with(values.Update(t, asNew, false), mark.Column, mark.Live)
		inserts = []statement{revive, insert}
	} else if f.op == change.Insert {
		inserts[0].Where = ""
	}

	b := branch{Table: t, Truncates: f.op == change.Truncate, Range: f.Range}
	switch f.op {
	case change.Insert:
		b.Attempts = inserts
	case change.Upsert:
		b.Attempts = append([]statement{update}, inserts...)
	case change.Rekey:
		update.Did, update.Assigned = change.Rekey, values.Rekey(t, write, f.keepPayload)
		fallthrough
	case change.Update:
		b.Attempts = []statement{update}
	case change.Delete:
		b.Attempts = []statement{base}
	}
	return b
}

// softDelete returns the column by which a delete marks t's rows, if the run's deletes are soft and t has one.
func (m *Mutator) softDelete(t *table.Table) (_ table.DeleteMark, soft bool) {
	if !m.cfg.SoftDeletes {
		return table.DeleteMark{}, false
	}
	return t.DeleteMark()
}

// with gives a column a value, in place of any that it had.
func with(a table.Assignments, column, value string) table.Assignments {
	a.Columns, a.Values = slices.Clone(a.Columns), slices.Clone(a.Values)
	if i := slices.Index(a.Columns, column); i >= 0 {
		a.Values[i] = value
	} else {
		a.Columns, a.Values = append(a.Columns, column), append(a.Values, value)
	}
	return a
}
