package table

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// NoteKey notes the values of the key in one of t's rows.
func (m *Meanings) NoteKey(t *Table, row Values) {
	for _, c := range t.KeyColumns() {
		v, _ := row.Get(c.Name)
		m.Note(c.Type, v)
	}
}

// OfKey returns the one spelling that a row's key shares with all that mean the same.
func (m *Meanings) OfKey(t *Table, row Values) string {
	parts := make([]string, len(t.Key))
	for i, c := range t.KeyColumns() {
		v, _ := row.Get(c.Name)
		parts[i] = escape(m.Of(c.Type, v))
	}
	return strings.Join(parts, "\t")
}

// Identify returns the ids of rows of t whose keys may be spelled otherwise than the server spells them.
// A key of no row gets a number that no script can use. Connect is called only if the server must be asked.
func (s *Set) Identify(
	ctx context.Context, connect func(context.Context) (*pgx.Conn, error), t *Table, rows []Values,
) ([]int64, error) {
	ids := make([]int64, len(rows))
	var asked Meanings
	var unknown []int
	for i, row := range rows {
		var known bool
		if ids[i], known = s.known(t, new(Meanings).OfKey(t, row)); !known {
			asked.NoteKey(t, row)
			unknown = append(unknown, i)
		}
	}
	if len(unknown) == 0 {
		return ids, nil
	}
	enrolled := s.keysOf(t)
	for _, key := range enrolled {
		asked.NoteKey(t, key)
	}
	conn, err := connect(ctx)
	if err == nil {
		err = asked.Learn(ctx, conn)
	}
	if err != nil {
		return nil, err
	}
	byMeaning := map[string]int64{}
	for id, key := range enrolled {
		byMeaning[asked.OfKey(t, key)] = id
	}
	for _, i := range unknown {
		meaning := asked.OfKey(t, rows[i])
		id, known := byMeaning[meaning]
		if !known {
			if id, known = s.known(t, meaning); !known {
				id = s.id(t, strings.ReplaceAll(meaning, "\x00", ""))
			}
		}
		s.mu.Lock()
		s.ids[rowKey{t.Number, new(Meanings).OfKey(t, rows[i])}], ids[i] = id, id // so that it is asked once
		s.mu.Unlock()
	}
	return ids, nil
}

func (s *Set) known(t *Table, key string) (id int64, known bool) {
	if id, err := strconv.ParseInt(key, 10, 64); t.Versioned && err == nil {
		return id, true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	id, known = s.ids[rowKey{t.Number, key}]
	return id, known
}

// keysOf returns the keys of t's rows, by id.
func (s *Set) keysOf(t *Table) map[int64]Values {
	s.mu.RLock()
	defer s.mu.RUnlock()
	keys := map[int64]Values{}
	for key, id := range s.ids {
		if key.table == t.Number && s.keys[id] == key.key {
			for i, text := range strings.Split(key.key, "\t") {
				keys[id] = append(keys[id], Value{Column: t.Columns[t.Key[i]].Name, Text: unescaper.Replace(text)})
			}
		}
	}
	return keys
}

// NewID returns an id for a row of no table, such as a query's sum, and a name for it that [Set.Keys] will have.
func (s *Set) NewID(t *Table, row Values) (id int64, key string) {
	var parts []string
	for _, c := range t.KeyColumns() {
		v, _ := row.Get(c.Name)
		parts = append(parts, c.Name+" = "+v.Excerpt(Value{}))
	}
	key = strings.Join(parts, ", ")
	return s.id(&Table{}, escape(key)), key
}
