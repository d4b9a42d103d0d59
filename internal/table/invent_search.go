package table

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// maxCombinations bounds the tries for one check of several columns.
const maxCombinations = 400

// search chooses a table's formulas. It has the server evaluate the table's own checks on samples of each.
type search struct {
	*recipe
	rules        rules
	conn         *pgx.Conn
	payloadBytes int
	// selfKeys are the foreign keys that point into the table itself.
	selfKeys []foreignKey
	// A witness is a column that no two writes to a row give the same value. Two share the rows between them.
	witnesses []*choice
}

var (
	constantDefault = regexp.MustCompile(`^('.*'(::[^']+)?|[\d.]+|true|false)$`)
	// Capture code takes a value in such a column for a delete.
	softDelete = regexp.MustCompile(`(?i)^_?(is_?)?deleted(_?(at|on))?$`)
)

func (s *search) column(number int16) *choice {
	if i := slices.IndexFunc(s.choices, func(c *choice) bool { return c.Number == number }); i >= 0 {
		return s.choices[i]
	}
	return nil
}

func (s *search) columns(numbers []int16) (columns []*choice) {
	for _, number := range numbers {
		if c := s.column(number); c != nil && !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (c *choice) settle(f formula) {
	if c.fixed {
		f = f.of(numberHole, "0")
	}
	c.formula = c.cast(f)
	c.options = []formula{c.formula}
}

func (c *choice) cast(f formula) formula { return compose("($1)::$2", f, c.Type.Declared) }

// open reports whether the column's formula is still to be found.
func (c *choice) open() bool { return c.formula == "" && !c.server && !c.stamp && !c.linked }

// classify gives each column its part.
func (s *search) classify() {
	for i, column := range s.Columns {
		c := &choice{Column: column}
		usual := s.rules.Defaults[c.Number]
		needed := slices.Contains(s.Key, i) || slices.Contains(s.rules.Referenced, c.Number)
		c.stamp = i == s.Stamp && !needed && !c.Generated && c.Type.IsTimestamp()
		c.fixed = needed || slices.ContainsFunc(s.rules.Unique, func(u uniqueSet) bool {
			return slices.Contains(u.Columns, c.Number)
		})
		c.defaulted = !c.fixed && constantDefault.MatchString(usual)
		computed := c.Identity || usual != "" && !constantDefault.MatchString(usual)
		c.server = c.Generated || !needed && !s.partitionsBy(c) &&
			(computed || softDelete.MatchString(c.Name) && (usual != "" || !c.NotNull))
		s.choices = append(s.choices, c)
	}
}

func (s *search) partitionsBy(c *choice) bool {
	return slices.ContainsFunc(s.rules.Checks, func(k check) bool {
		return k.Partition && slices.Contains(k.Columns, c.Number)
	})
}

// needsOwnParent reports whether some unique index can be satisfied only through this foreign key.
func (s *search) needsOwnParent(key foreignKey) bool {
	return slices.ContainsFunc(s.rules.Unique, func(u uniqueSet) bool {
		columns := s.columns(u.Columns)
		return slices.ContainsFunc(columns, func(c *choice) bool { return slices.Contains(key.Columns, c.Number) }) &&
			!slices.ContainsFunc(columns, func(c *choice) bool {
				foreign := slices.ContainsFunc(s.rules.Foreign, func(k foreignKey) bool {
					return slices.Contains(k.Columns, c.Number)
				})
				return c.unique || !foreign && seriesOf(c.Type).size > 1000
			})
	})
}

func (s *search) run(ctx context.Context) error {
	for _, u := range s.rules.Unique {
		if err := s.makeUnique(ctx, s.columns(u.Columns)); err != nil {
			return err
		}
	}
	s.choosePayload()
	// The widest types come first, and the payload last, so that the witness is one that every update can change.
	for _, c := range slices.SortedStableFunc(slices.Values(s.choices), byFitnessAsWitness) {
		if !c.open() {
			continue
		}
		if err := s.chooseOptions(ctx, c); err != nil {
			return err
		}
	}
	if len(s.witnesses) == 2 { // the first did not know that it would have help
		if err := s.chooseOptions(ctx, s.witnesses[0]); err != nil {
			return err
		}
	}
	s.linkSelf()
	var met []check
	for _, k := range s.rules.Checks {
		met = append(met, k)
		if err := s.meet(ctx, met); err != nil {
			return err
		}
	}
	s.linkSelf()
	return nil
}

// makeUnique has one of the columns differ from row to row: the last that can. The others repeat, as real ones do.
func (s *search) makeUnique(ctx context.Context, columns []*choice) error {
	if len(columns) == 0 || slices.ContainsFunc(columns, func(c *choice) bool { return c.unique || c.server }) {
		return nil
	}
	why := "it must be unique"
	// One that chooses the partition is better left to spread the rows among them.
	others := slices.DeleteFunc(slices.Clone(columns), s.partitionsBy)
	for _, c := range slices.Backward(slices.Concat(columns, others)) {
		if !c.open() {
			continue
		}
		options, objection, err := s.allowed(ctx, c, s.uniqueCandidates(c), "count(DISTINCT %s::text) = count(*)")
		if err != nil || len(options) > 0 {
			c.unique, c.options, c.formula = true, options, cmp.Or(options...)
			return err
		}
		why = cmp.Or(objection, why)
	}
	if !s.watched { // it gets as many rows as its key has room for
		return nil
	}
	if i := slices.IndexFunc(columns, func(c *choice) bool { return !c.NotNull && c.formula == "" }); i >= 0 {
		columns[i].settle("NULL")
		return nil
	}
	return s.needsValue(columns[len(columns)-1].Column, why)
}

// choosePayload takes the column named payload. If there is none to pad, it takes the last that can hold any amount.
func (s *search) choosePayload() {
	var chosen *choice
	for _, c := range s.choices {
		roomy := c.open() && !c.fixed && c.Type.Modifier < 0 && padding[c.Type.Name] != ""
		if roomy && (c.Name == "payload" || s.payloadBytes > 0 && len(s.checksOn(c)) == 0) {
			if chosen = c; c.Name == "payload" {
				break
			}
		}
	}
	if chosen != nil {
		chosen.payload, chosen.defaulted = true, chosen.defaulted && s.payloadBytes == 0
	}
}

func (s *search) chooseOptions(ctx context.Context, c *choice) error {
	candidates, err := s.candidates(ctx, c)
	if err != nil {
		return err
	}
	options, why, err := s.allowed(ctx, c, candidates, anyValues)
	if c.options, c.formula = options, cmp.Or(options...); err == nil && len(options) == 0 {
		return s.needsValue(c.Column, cmp.Or(why, "its type is "+c.Type.Declared))
	}
	return err
}

// linkSelf points each even row at the row before it. The others have no parent, or are their own.
func (s *search) linkSelf() {
	for _, key := range s.selfKeys {
		for i, number := range key.Columns {
			c, target := s.column(number), s.column(key.Referenced[i]).formula
			if !c.linked {
				continue
			}
			orphan := formula("NULL")
			if c.NotNull {
				orphan = target
			}
			c.settle(compose(`CASE WHEN $id > 0 AND $id % 2 = 0 THEN $1 ELSE $2 END`,
				target.of(compose("($id - 1)"), "0"), orphan))
		}
	}
}

// meet tries combinations of the last check's columns until all the checks hold.
func (s *search) meet(ctx context.Context, checks []check) error {
	last := checks[len(checks)-1]
	columns := slices.DeleteFunc(s.columns(last.Columns), func(c *choice) bool { return len(c.options) == 0 })
	why, err := s.objection(ctx, s.choices, checks, "true")
	if err != nil || why == "" || len(columns) == 0 {
		return err
	}
	tries := maxCombinations
	// Those that stray least from the best options come first: distance is the sum of their places.
	var try func(rest []*choice, distance int) bool
	try = func(rest []*choice, distance int) bool {
		if len(rest) == 0 {
			if distance > 0 || tries == 0 || err != nil {
				return false
			}
			tries--
			var objection string
			objection, err = s.objection(ctx, s.choices, checks, "true")
			return objection == ""
		}
		for i, option := range rest[0].options[:min(len(rest[0].options), distance+1)] {
			if rest[0].formula = option; tries > 0 && try(rest[1:], distance-i) {
				return true
			}
		}
		return false
	}
	for _, c := range columns {
		c.defaulted = false // what was tried is what must be written
	}
	for distance := range 16 {
		if try(columns, distance) {
			return err
		}
	}
	return cmp.Or(err, s.needsValue(columns[len(columns)-1].Column, why))
}

// checksOn returns the checks of this column alone.
func (s *search) checksOn(c *choice) []check {
	return slices.DeleteFunc(slices.Clone(s.rules.Checks), func(k check) bool {
		return !slices.Equal(k.Columns, []int16{c.Number})
	})
}

// allowed returns the candidates that the column's type and own checks accept, and what was wrong with the first
// that they did not. The samples must also meet a condition, in which %s is the column.
func (s *search) allowed(
	ctx context.Context, c *choice, candidates []formula, condition string,
) (options []formula, why string, _ error) {
	for _, candidate := range candidates {
		trial := *c
		trial.settle(candidate)
		objection, err := s.objection(ctx, []*choice{&trial}, s.checksOn(c), fmt.Sprintf(condition, c.SQL))
		if err != nil {
			return nil, "", err
		}
		if why = cmp.Or(why, objection); objection == "" {
			options = append(options, trial.formula)
		}
	}
	return options, why, nil
}

// samples stands for a run's writes: small and large versions, and a few markers.
const samples = `
	SELECT CASE WHEN i % 32 = 0 THEN -i / 32 ELSE i END, CASE i % 3 WHEN 0 THEN 0 WHEN 1 THEN i / 3 ELSE i * i * 601 END
	FROM generate_series(1::bigint, 128) AS i`

// objection evaluates the checks on samples of the columns, and says what is wrong, if anything.
func (s *search) objection(ctx context.Context, columns []*choice, checks []check, condition string) (string, error) {
	var values []string
	verdict := "CASE WHEN NOT (" + condition + ") THEN 'it must be unique'"
	for _, c := range columns {
		value := c.formula
		switch usual := s.rules.Defaults[c.Number]; {
		case c.stamp:
			value = c.cast("now()")
		case value == "" && usual != "" && !c.Generated && !strings.Contains(usual, "nextval("):
			value = c.cast(formula(usual))
		case value == "":
			value = formula("NULL::" + c.Type.Base)
		case c.NotNull:
			verdict += fmt.Sprintf(" WHEN count(%s) < count(*) THEN 'it may not be NULL'", c.SQL)
		}
		values = append(values, value.sql("given.number", "given.version")+" AS "+c.SQL)
	}
	for _, k := range checks {
		verdict += fmt.Sprintf(" WHEN bool_or(NOT (%s)) THEN %s", k.SQL, quote("the values tried break "+k.Name))
	}
	ask := fmt.Sprintf(`
		WITH sample AS MATERIALIZED (SELECT %s FROM (%s) AS given (number, version))
		SELECT %s ELSE '' END FROM sample`, strings.Join(values, ", "), samples, verdict)

	begin, end := "BEGIN READ ONLY; ", "ROLLBACK"
	if s.conn.PgConn().TxStatus() != 'I' {
		begin, end = "SAVEPOINT lab_sample; ", "ROLLBACK TO lab_sample; RELEASE lab_sample"
	}
	results, err := s.conn.PgConn().Exec(ctx, begin+ask).ReadAll()
	if _, ended := s.conn.Exec(ctx, end); ended != nil || err != nil && refusal(err) == nil {
		return "", fmt.Errorf("try values for %s: %w", s.SQL, cmp.Or(err, ended))
	}
	if err != nil {
		return refusal(err).Message, nil
	}
	return string(results[1].Rows[0][0]), nil
}

// anyValues is a condition for allowed that always holds: it only has the server compute every sample.
const anyValues = "count(%s) >= 0"
