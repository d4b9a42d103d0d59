package table

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// Items is the name of the default table.
const Items = "items"

// Set is the tables of one run, and the numbers of their rows. Writers and captures share it: it knows the catalog
// and which key belongs to which number, and nothing of the script. It is safe for use by many goroutines.
type Set struct {
	stamp string

	mu     sync.RWMutex
	tables []*Table
	// shapes holds every description that a table has had, the oldest first.
	shapes [][]*Table
	ids    map[rowKey]int64
	keys   map[int64]string
	// unknownKeys counts the keys that have come from a capture and belong to no row.
	unknownKeys int64
}

type rowKey struct {
	table int
	key   string
}

// Open describes the named tables, or with no names the lab's own, items.
func Open(ctx context.Context, conn *pgx.Conn, names []string, stamp string) (*Set, error) {
	s := &Set{stamp: stamp, ids: map[rowKey]int64{}, keys: map[int64]string{}}
	versioned := len(names) == 0
	if versioned {
		names = []string{Items}
	}
	for i, name := range names {
		t, err := Describe(ctx, conn, name, stamp)
		if err != nil {
			return nil, err
		}
		if len(t.Key) == 0 {
			return nil, &input.Error{
				Cause: t.SQL + " has no key by which to know a row",
				Try:   "a primary key, or a unique one on columns that are NOT NULL",
			}
		}
		t.Number, t.Versioned = i, versioned
		s.tables, s.shapes = append(s.tables, t), append(s.shapes, []*Table{t})
	}
	if stamp != "" && !slices.ContainsFunc(s.tables, func(t *Table) bool { return t.Stamp >= 0 }) {
		return nil, &input.Error{Cause: "no table has the stamp column " + input.Quote(stamp)}
	}
	return s, nil
}

// Refresh describes the tables again, after a statement that may have changed them.
func (s *Set) Refresh(ctx context.Context, conn *pgx.Conn) error {
	tables := slices.Clone(s.Tables())
	for i, old := range tables {
		t, err := Describe(ctx, conn, old.SQL, s.stamp)
		if err != nil {
			return err
		}
		if old.Stamp >= 0 && t.Stamp < 0 { // it may have been renamed
			t.Stamp = t.Place(old.Columns[old.Stamp].Number)
		}
		t.Number, t.Versioned, tables[i] = old.Number, old.Versioned, t
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables = tables
	for i, t := range tables {
		s.shapes[i] = append(s.shapes[i], t)
	}
	return nil
}

// Tables returns the tables as they are now, by Number.
func (s *Set) Tables() []*Table {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tables
}

// Split is change.SplitID, but for items, whose ids may use every bit.
func (s *Set) Split(id int64) (table int, number int64) {
	if s.Tables()[0].Versioned {
		return 0, id
	}
	return change.SplitID(id)
}

// OIDs returns those of the tables, by Number.
func (s *Set) OIDs() (oids []uint32) {
	for _, t := range s.Tables() {
		oids = append(oids, t.OID)
	}
	return oids
}

// Shares reports whether several tables have that name, each in a schema of its own.
func (s *Set) Shares(name string) bool {
	count := 0
	for _, t := range s.Tables() {
		if t.Name == name {
			count++
		}
	}
	return count > 1
}

// Shapes returns every description that a table has had, the oldest first. An event may be in any of them.
func (s *Set) Shapes(table int) []*Table {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.shapes[table]
}

// KeyOf spells the key among values, and reports whether it is all there.
func (t *Table) KeyOf(values Values) (key string, whole bool) {
	for i, place := range t.Key {
		v, found := values.Get(t.Columns[place].Name)
		if !found || v.Form != Text {
			return "", false
		}
		if i == 0 {
			key = escape(v.Text)
		} else {
			key += "\t" + escape(v.Text)
		}
	}
	return key, true
}

// Enroll gives a row's id to its key, as KeyOf spells it. That comes before the row is first written.
func (s *Set) Enroll(t *Table, key string, id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids[rowKey{t.Number, key}], s.keys[id] = id, key
}

// Key returns the real key of a row, for people to read, or "" if the id is the key.
func (s *Set) Key(id int64) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return readableKey(s.keys[id])
}

func readableKey(key string) string { return unescape(strings.ReplaceAll(key, "\t", ", ")) }

// Keys returns the real key of every row but the markers, by id.
func (s *Set) Keys() map[int64]string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	keys := make(map[int64]string, len(s.keys))
	for id, key := range s.keys {
		if id > 0 {
			keys[id] = readableKey(key)
		}
	}
	return keys
}

// Names returns what people call each table: its name, after its schema's if another has the same.
func (s *Set) Names() (names []string) {
	for _, t := range s.Tables() {
		name := t.Name
		if s.Shares(name) {
			name = t.Schema + "." + name
		}
		names = append(names, name)
	}
	return names
}

// id returns the number of the row with this key. A key of no row gets a number that no script can use.
func (s *Set) id(t *Table, key string) int64 {
	s.mu.RLock()
	id, known := s.ids[rowKey{t.Number, key}]
	s.mu.RUnlock()
	if known {
		return id
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if id, known = s.ids[rowKey{t.Number, key}]; !known {
		s.unknownKeys++
		id = change.RowID(t.Number, change.MaxRowNumber+s.unknownKeys)
		s.ids[rowKey{t.Number, key}], s.keys[id] = id, key
	}
	return id
}

// Row turns one of t's rows into the lab's terms. Unless t is Versioned, its Version is change.UnknownVersion and its
// Payload holds all the values. It fails if they lack the key.
func (s *Set) Row(t *Table, values Values) (row change.Row, err error) {
	key, whole := t.KeyOf(values)
	if !whole {
		return row, fmt.Errorf("a row of %s lacks its key", t.SQL)
	}
	if t.Stamp >= 0 {
		stamp, _ := values.Get(t.Columns[t.Stamp].Name)
		row.UpdatedAt = StampOf(stamp.Text)
	}
	if !t.Versioned {
		row.ID, row.Version, row.Payload = s.id(t, key), change.UnknownVersion, values.Encode()
		return row, nil
	}
	for _, v := range values {
		switch v.Column {
		case "version":
			row.Version, _ = strconv.ParseInt(v.Text, 10, 64) // a key alone has none
		case "payload":
			row.Payload = v.Text
		case "deleted":
			row.Deleted = v.Text == "t" || v.Text == "true"
		}
	}
	row.ID, err = strconv.ParseInt(key, 10, 64)
	return row, err
}

// StampOf reads a stamp, in UTC if it has no zone. One that cannot be read is Null here, and wrong among the values.
func StampOf(text string) (stamp change.Stamp) {
	// Nearly every stamp is in UTC, and as RFC 3339 it is read several times as fast.
	if day, clock, found := strings.Cut(strings.TrimSuffix(text, "+00"), " "); found {
		spelled := append(append(append(append(make([]byte, 0, 32), day...), 'T'), clock...), 'Z')
		if t := (time.Time{}); t.UnmarshalText(spelled) == nil {
			return change.StampOf(t)
		}
	}
	var t pgtype.Timestamptz
	if text != "" && (t.Scan(text) == nil || t.Scan(text+"+00") == nil) {
		_ = stamp.ScanTimestamptz(t) // it cannot fail
	}
	return stamp
}
