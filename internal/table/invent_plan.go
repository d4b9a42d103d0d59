package table

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// planner makes the recipes of a run's tables, and of their parents.
type planner struct {
	*Inventor
	conn  *pgx.Conn
	edges bool
	// begun holds each table that has been come to, and done those whose recipe is whole, in order.
	begun map[uint32]*recipe
	done  []*recipe
	// names lists what the user may give a value to.
	names []string
}

func (v *Inventor) plan(ctx context.Context, conn *pgx.Conn, edges bool) ([]*recipe, error) {
	p := &planner{Inventor: v, conn: conn, edges: edges, begun: map[uint32]*recipe{}}
	for _, t := range v.set.Tables() {
		if _, err := p.visit(ctx, t); err != nil {
			return nil, err
		}
	}
	for _, r := range slices.Backward(p.done) {
		for _, parent := range r.ownParents {
			parent.hasMarkers = parent.hasMarkers || r.hasMarkers
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.options.Values)) {
		// Later in the run a column may have been dropped.
		if !slices.Contains(p.names, name) && v.all() == nil {
			cause := "a value is given for " + input.Quote(name) + ", which is not a column that the lab writes"
			return nil, &input.Error{Cause: cause, Try: input.Suggest(name, p.names)}
		}
	}
	return p.done, nil
}

func (p *planner) visit(ctx context.Context, t *Table) (*recipe, error) {
	if r := p.begun[t.OID]; r != nil {
		return r, nil
	}
	r := &recipe{Table: t, edges: p.edges, enrolled: &sync.Map{}}
	if i := slices.IndexFunc(p.set.Tables(), func(watched *Table) bool { return watched.OID == t.OID }); i >= 0 {
		r.Table, r.watched, r.hasMarkers = p.set.Tables()[i], true, true
	}
	p.begun[t.OID] = r
	rules, err := rulesOf(ctx, p.conn, t)
	if err != nil {
		return nil, err
	}
	s := &search{recipe: r, rules: rules, conn: p.conn, payloadBytes: p.options.PayloadBytes}
	s.classify()
	if r.watched && p.set.stamp != "" && r.Stamp >= 0 && !r.choices[r.Stamp].stamp && p.all() == nil {
		return nil, &input.Error{
			Cause: humanize.Text("the lab cannot stamp " + r.Name + "." + r.Columns[r.Stamp].Name),
			Try:   "a timestamp or timestamptz column that is neither generated nor part of a key",
		}
	}
	p.keepFormerKeys(s)
	if err := p.takeUsersValues(ctx, s); err != nil {
		return nil, err
	}
	for _, key := range rules.Foreign {
		if err := p.link(ctx, s, key); err != nil {
			return nil, err
		}
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	p.done = append(p.done, r)
	return r, nil
}

// keepFormerKeys has a row keep its key and its parents through a change of the schema.
func (p *planner) keepFormerKeys(s *search) {
	for _, former := range p.all() {
		if former.OID != s.OID || former.edges != s.edges {
			continue
		}
		s.enrolled, s.hasMarkers = former.enrolled, former.hasMarkers
		for _, old := range former.choices {
			if c := s.column(old.Number); c != nil && old.fixed && old.formula != "" {
				c.fixed, c.unique = true, old.unique
				c.settle(old.formula)
			}
		}
		// A write that breaks a check on those is refused, as an application's would be.
		s.rules.Checks = slices.DeleteFunc(s.rules.Checks, func(k check) bool {
			return !slices.ContainsFunc(s.columns(k.Columns), (*choice).open)
		})
	}
}

func (p *planner) takeUsersValues(ctx context.Context, s *search) error {
	for _, c := range s.choices {
		if c.Generated || c.stamp {
			continue
		}
		for _, name := range []string{s.Schema + "." + s.Name + "." + c.Name, s.Name + "." + c.Name, c.Name} {
			p.names = append(p.names, name)
			sql, given := p.options.Values[name]
			if !given || c.formula != "" {
				continue
			}
			const template = "(SELECT ($1\n)::$2 FROM (SELECT $id, $version) AS given (id, version))"
			c.settle(compose(template, sql, c.Type.Declared))
			c.unique, c.defaulted = true, false // the user answers for that
			if why, err := s.objection(ctx, []*choice{c}, s.checksOn(c), "true"); err != nil {
				return err
			} else if why != "" {
				return &input.Error{Cause: humanize.Text("the value given for " + name + " is refused: " + why)}
			}
		}
	}
	return nil
}

// link points a foreign key at a parent: rows 1 and 2 at the first, 3 and 4 at the second, and so on around the
// parent's initial rows. Where no two may share one, each has that of its own number.
func (p *planner) link(ctx context.Context, s *search, key foreignKey) error {
	t, err := Describe(ctx, p.conn, key.Parent, p.set.stamp)
	if err != nil {
		return err
	}
	columns := s.columns(key.Columns)
	optional := slices.IndexFunc(columns, func(c *choice) bool { return !c.NotNull })
	if t.OID == s.OID {
		s.selfKeys = append(s.selfKeys, key)
		for i, c := range columns {
			c.fixed, c.linked = true, c.linked || c.Number != key.Referenced[i]
		}
		return nil
	}
	if key.Circular && optional >= 0 {
		columns[optional].settle("NULL")
		return nil
	}
	parent, err := p.visit(ctx, t)
	if err != nil {
		return err
	}
	if !slices.Contains(p.done, parent) {
		return s.needsValue(columns[0].Column, "the foreign key "+key.Name+" is one of a circle, and none may be NULL")
	}
	s.hasMarkers = s.hasMarkers || parent.hasMarkers
	number, own := p.parentOf(parent), s.needsOwnParent(key)
	if own {
		number, s.ownParents = numberHole, append(s.ownParents, parent)
	}
	for i, c := range columns {
		at := slices.IndexFunc(parent.choices, func(c *choice) bool { return c.Number == key.Referenced[i] })
		if c.formula == "" {
			c.fixed, c.unique, c.defaulted = true, own, false
			c.settle(parent.choices[at].formula.of(number, "0"))
		}
	}
	return nil
}

func (p *planner) parentOf(parent *recipe) formula {
	rows := unwatchedRows
	if parent.watched {
		numbers := parent.numbersAmong(p.options.Initial)
		for rows = 0; rows < len(numbers) && numbers[rows] == int64(rows+1); {
			rows++
		}
	}
	number := compose(`((abs($id) + 1) / 2)`)
	if rows > 0 {
		number = compose(`(1 + ($1 - 1) % $2)`, number, rows)
	}
	if parent.hasMarkers {
		number = compose(`(CASE WHEN $id < 0 THEN $id ELSE $1 END)`, number)
	}
	return number
}
