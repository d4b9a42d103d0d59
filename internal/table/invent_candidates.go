package table

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
)

// padding wraps noise for each type that can hold any amount of it.
var padding = map[string]string{
	"text": `$1`, "varchar": `$1`, "bytea": `convert_to($1, 'UTF8')`,
	"json": `json_build_object('noise', $1)`, "jsonb": `jsonb_build_object('noise', $1)`,
}

// noise is $2 characters that do not compress, so that they are really stored out of line.
const noise = `(SELECT left(string_agg(md5($1 || '-' || part), ''), $2) FROM generate_series(0, $2 / 32) AS part)`

// witnessTypes have room for a value for each write. Those whose edges matter least come first.
var witnessTypes = []string{
	"int4", "uuid", "text", "varchar", "int8", "timestamptz", "timestamp", "float8",
	"numeric", "jsonb", "json", "bytea",
}

func byFitnessAsWitness(a, b *choice) int {
	rank := func(c *choice) int {
		if i := slices.Index(witnessTypes, c.Type.Name); i >= 0 && !c.payload {
			return i
		}
		return len(witnessTypes)
	}
	return cmp.Compare(rank(a), rank(b))
}

// candidates lists formulas for a column, the most testing first and the tamest last.
func (s *search) candidates(ctx context.Context, c *choice) (list []formula, err error) {
	values := seriesOf(c.Type)
	// Within a row it differs from version to version, and a later column's is the greater: ends come after starts.
	count := compose(`(abs($id) * 7 + $version + $1)`, c.Number)
	within := func(size int64) formula { return compose(values.template, compose(`(1 + $1 % $2)`, count, size)) }
	if c.fixed {
		count = compose(`(abs($id) - 1)`)
	}
	if c.payload && s.payloadBytes > 0 {
		// An audit writes its markers by the hundred, again and again. Padded, they would swamp the pipeline.
		size := compose(`(CASE WHEN $id < 0 THEN 32 ELSE $1 END)`, max(32, s.payloadBytes))
		list = append(list, compose(padding[c.Type.Name], compose(noise, count, size)))
	}
	suggested, _, err := s.allowed(ctx, c, s.suggestions(c), anyValues)
	if err != nil {
		return nil, err
	}
	if len(suggested) > 0 && s.partitionsBy(c) && len(s.checksOn(c)) > 0 {
		list = append(list, pick(suggested, c.Type, count)) // which reaches every partition
	}

	var plain []formula
	if values.size > 0 {
		plain = []formula{within(values.size), within(min(values.size, 90))}
		if c.fixed {
			plain = []formula{within(min(values.size, 3))}
		}
		plain = append(plain, s.patterns(c, count)...)
	}
	if plain, _, err = s.allowed(ctx, c, plain, anyValues); err != nil {
		return nil, err
	}
	wide := len(plain) > 0 && values.size >= 1_000_000 && plain[0] == c.cast(within(values.size))
	if len(suggested) > 0 {
		plain = append(plain, pick(suggested, c.Type, count))
	}
	if wide && s.wantsAsWitness(c) {
		s.witnesses, c.defaulted = append(s.witnesses, c), false
	}
	if len(plain) > 0 && s.edges && !c.fixed {
		edgy, err := s.withEdges(ctx, c, plain[0], values.edges)
		if err != nil {
			return nil, err
		}
		list = append(list, edgy)
	}
	list = append(append(list, plain...), suggested[:min(len(suggested), 4)]...)
	if values.size > 0 { // for a check that wants it below another column, or above
		list = append(list, within(1), compose(values.template, min(values.size, 100_000_000)))
	}
	if usual := s.rules.Defaults[c.Number]; usual != "" && !c.fixed {
		list = append(list, formula(usual))
	}
	return append(list, "NULL"), nil
}

// wantsAsWitness takes the first column that can be one, and a second if every write is free to change that.
func (s *search) wantsAsWitness(c *choice) bool {
	tied := func(k check) bool { return len(k.Columns) > 1 && slices.Contains(k.Columns, c.Number) }
	free := !c.payload && !c.defaulted && !slices.ContainsFunc(s.rules.Checks, tied)
	return !c.fixed && (len(s.witnesses) == 0 || len(s.witnesses) == 1 && s.witnesses[0] != c && free)
}

// withEdges gives a third of the writes one of the edges that the column allows, but none where it is the row's
// witness. The columns of a row take their turns apart, and a hash keeps a script's rhythm from missing any.
func (s *search) withEdges(ctx context.Context, c *choice, plain formula, texts []string) (formula, error) {
	edges, _, err := s.allowed(ctx, c, append(literals(texts), "NULL"), anyValues)
	if err != nil || len(edges) == 0 {
		return plain, err
	}
	turn := compose(`(hashint8($id * 1000003 + $version * 101 + $1) & 1073741823)`, c.Number)
	when := compose(`$1 % 3 = 0`, turn)
	if i := slices.Index(s.witnesses, c); i >= 0 {
		when = compose(`($version = 0 OR $id % $1 <> $2) AND $3`, len(s.witnesses), i, when)
	}
	// Markers must get through whatever else a pipeline gets wrong.
	edge := pick(edges, c.Type, turn+" / 3")
	return compose(`CASE WHEN $id > 0 AND $1 THEN $2 ELSE $3 END`, when, edge, plain), nil
}

// uniqueCandidates lists formulas that differ from row to row. Markers count down from the top, or below zero.
func (s *search) uniqueCandidates(c *choice) (list []formula) {
	values := seriesOf(c.Type)
	if values.size == 0 {
		return nil
	}
	from := func(top int64) formula { return compose(`($id + CASE WHEN $id < 0 THEN $1 ELSE 0 END)`, top+1) }
	list = []formula{compose(values.template, from(min(values.size, 2*billion)))}
	patterns := s.patterns(c, from(min(values.size/4*3, 100_000_000)))
	if slices.Contains(numberTypes, c.Type.Name) {
		list = slices.Insert(list, 0, numberHole)
		for _, pattern := range patterns { // small markers get through a pipeline that rounds large keys
			list = append(list, compose(`CASE WHEN $id < 0 THEN $id ELSE $1 END`, pattern))
		}
	}
	return append(list, patterns...)
}

var constant = regexp.MustCompile(`'((?:[^']|'')*)'|\b(\d+(?:\.\d+)?)\b`)

// constants returns those in the checks that mention the column.
func (s *search) constants(c *choice) (texts []string) {
	sql := s.rules.Domains[c.Number]
	for _, k := range s.rules.Checks {
		if slices.Contains(k.Columns, c.Number) {
			sql += " " + k.SQL
		}
	}
	for _, match := range constant.FindAllStringSubmatch(sql, -1) {
		if text := strings.ReplaceAll(match[1]+match[2], "''", "'"); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts[:min(len(texts), 32)]
}

// suggestions are single values that the checks hint at: status IN ('new', 'paid'), qty > 0.
func (s *search) suggestions(c *choice) []formula {
	list := literals(s.constants(c))
	if slices.Contains(numberTypes, c.Type.Name) {
		for _, value := range slices.Clone(list) {
			list = append(list, compose(`$1::numeric + 1`, value), compose(`$1::numeric - 1`, value))
		}
	}
	return list
}

// patterns are series that the checks hint at: sku LIKE 'SKU-%', id > 1000, length(code) = 3, an email address.
func (s *search) patterns(c *choice, n formula) (list []formula) {
	constants := s.constants(c)
	text := slices.Contains(textTypes, c.Type.Name)
	letters := compose(`(SELECT string_agg(chr(65 + ($1 / (26 ^ place)::bigint % 26)::int), '')
		FROM generate_series(0, 7) AS place)`, n)
	for _, value := range constants {
		literal := quote(value)
		switch {
		case text && strings.Contains(value, "%"):
			list = append(list, compose(`replace($1, '%', $2::text)`, literal, n))
		case text && len(value) < 4:
			list = append(list, compose(`rpad($1, $2::int, 'A')`, letters, literal))
		case slices.Contains(numberTypes, c.Type.Name):
			list = append(list, compose(`$1::numeric + $2`, literal, n))
		case c.Type.IsTimestamp():
			list = append(list, compose(`$1::timestamptz + $2 * interval '1 ms'`, literal, n))
		}
	}
	if text && len(constants) > 0 {
		list = append(list, compose(`'user' || $1 || '@example.com'`, n), letters, compose(`lower($1)`, letters),
			compose(`$1::text`, n), compose(`left($1, 3)`, letters), compose(`left($1, 2)`, letters))
	}
	return list
}
