package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// Meanings compares values by what they mean, however they are spelled: 1.50 is 1.5, and one instant is the same in
// any zone. The server reads them, many at a time: Note each value, Learn, and then ask. Until then a text is only
// the same as itself, and so is one that its type does not take. The zero Meanings is ready for use.
type Meanings struct {
	// byType is keyed by Type.Base.
	byType map[string]*spellings
}

// spellings are the texts of one type.
type spellings struct {
	sql      string
	meanings map[string]string
	noted    []string
}

// Note adds a value to those that Learn will ask about.
func (m *Meanings) Note(t *Type, v Value) {
	if v.Form != Text || t.isText() || t.isPlain(v.Text) {
		return
	}
	s := m.byType[t.Base]
	if s == nil {
		if m.byType == nil {
			m.byType = map[string]*spellings{}
		}
		s = &spellings{sql: t.meaningSQL("v"), meanings: map[string]string{}}
		m.byType[t.Base] = s
	}
	if _, known := s.meanings[v.Text]; !known {
		s.meanings[v.Text], s.noted = v.Text, append(s.noted, v.Text)
	}
}

// Learn has the server read the values noted. Conn is in UTC, and in no transaction, as a cast may fail.
func (m *Meanings) Learn(ctx context.Context, conn *pgx.Conn) error {
	for base, s := range m.byType {
		for batch := range slices.Chunk(s.noted, 4096) {
			if err := s.learn(ctx, conn, batch); err != nil {
				return fmt.Errorf("compare values of type %s: %w", base, err)
			}
		}
		s.noted = nil
	}
	return nil
}

// learn halves a batch that the server refuses, until it has the texts that are at fault.
func (s *spellings) learn(ctx context.Context, conn *pgx.Conn, texts []string) error {
	var meanings []string
	query := `SELECT array(SELECT ` + s.sql + ` FROM unnest($1::text[]) WITH ORDINALITY AS u (v, n) ORDER BY n)`
	err := conn.QueryRow(ctx, query, texts).Scan(&meanings)
	switch half := len(texts) / 2; {
	case err == nil:
		for i, text := range texts {
			s.meanings[text] = meanings[i]
		}
	case !blamesValue(err):
		return err
	case half > 0:
		if err := s.learn(ctx, conn, texts[:half]); err != nil {
			return err
		}
		return s.learn(ctx, conn, texts[half:])
	default:
		s.meanings[texts[0]] = "\x00" + texts[0] // no text of the server's has a NUL
	}
	return nil
}

// blamesValue goes by exclusion, as types refuse a text with all kinds of code.
func blamesValue(err error) bool {
	var e *pgconn.PgError
	return errors.As(err, &e) && e.SeverityUnlocalized == "ERROR" && !pgerrcode.IsOperatorIntervention(e.Code) &&
		!pgerrcode.IsInsufficientResources(e.Code) && !pgerrcode.IsInvalidTransactionState(e.Code)
}

// Of returns the one spelling that v shares with all values that mean the same.
func (m *Meanings) Of(t *Type, v Value) string {
	if v.Form != Text {
		return "\x00\x00" + v.Text
	}
	if s := m.byType[t.Base]; s != nil {
		if meaning, known := s.meanings[v.Text]; known {
			return meaning
		}
	}
	return v.Text
}

// Same reports whether two values of a type mean the same. An Unreadable one is for the caller to set aside.
func (m *Meanings) Same(t *Type, a, b Value) bool {
	return a.Form == b.Form && (a.Text == b.Text || m.Of(t, a) == m.Of(t, b))
}

// isText says that each spelling is a value of its own.
func (t *Type) isText() bool {
	return len(t.Labels) > 0 || slices.Contains([]string{"text", "varchar", "name", "char"}, t.Name)
}

// isPlain says that text is already the one spelling of its value, as most keys are.
func (t *Type) isPlain(text string) bool {
	switch t.Name {
	case "int2", "int4", "int8", "numeric":
		return text != "" && text[0] != '0' && strings.Trim(text, "0123456789") == ""
	case "uuid":
		var id pgtype.UUID
		return id.Scan(text) == nil && id.String() == text
	}
	return false
}

// meaningSQL turns v, an expression of type text, into the one spelling of its value.
// Where a cast would round digits away, the text stays as it is, and so differs from any that the server wrote.
func (t *Type) meaningSQL(v string) string {
	unlessRounded := func(decimals int, sql string) string {
		return fmt.Sprintf(`CASE WHEN %s ~ '[.][0-9]{%d}0*[1-9]' THEN %[1]s ELSE %[3]s::text END`, v, decimals, sql)
	}
	switch {
	case t.isText():
		return v
	case t.Element != nil && t.Element.Name != "box": // whose arrays have a delimiter of their own
		return fmt.Sprintf(`concat(array_dims(%s::text[]), array(SELECT %s FROM unnest(%[1]s::text[]) AS %[1]s_))`,
			v, t.Element.meaningSQL(v+"_"))
	}
	switch t.Name {
	case "int2", "int4", "int8", "numeric":
		return `trim_scale(` + v + `::numeric)::text`
	case "float4", "float8":
		return `(` + v + `::` + t.Name + ` + 0)::text` // -0 is 0
	case "money":
		return unlessRounded(2, v+`::money`)
	case "json", "jsonb": // its numbers lose their trailing zeros, and its strings are passed over
		return `regexp_replace(` + v + `::jsonb::text,
			$$("(?:[^"\\]|\\.)*")|(\.\d*[1-9])0+\M|\.0+\M$$, $$\1\2$$, 'g')`
	case "timestamp", "timestamptz":
		return unlessRounded(6, v+`::timestamptz`)
	case "date":
		return fmt.Sprintf(`CASE WHEN %[1]s !~ ':' THEN %[1]s::date::text
			WHEN %[1]s::timestamptz = %[1]s::date THEN %[1]s::date::text ELSE %[1]s END`, v)
	case "time":
		return unlessRounded(6, v+`::timetz`)
	case "timetz":
		return unlessRounded(6, `(`+v+`::timetz AT TIME ZONE 'UTC')`)
	case "interval":
		return unlessRounded(6, `justify_interval(`+v+`::interval)`)
	}
	return v + `::` + t.Base + `::text`
}
