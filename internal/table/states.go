package table

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/cdclab/cdclab/internal/change"
)

// States indexes every state that a History's rows had, so that an event can be looked up by its values.
// It serves one capture at a time.
type States struct {
	set      *Set
	archive  *Archive
	meanings Meanings
	// err is the first failure to read the archive.
	err error

	rows     map[int64]*row
	byDigest map[digestKey][]*state
	// loaded holds the states whose values are in memory, and loadedBytes is about their size.
	loaded      []*state
	loadedBytes int
}

const maxLoadedBytes = 32 << 20

type digestKey struct {
	id     int64
	digest uint32
}

// row has the states of one key, in order, those that were rolled back too.
type row struct {
	states  []*state
	deletes []*change.Operation
	// byValue is made once a long history has to be searched.
	byValue []holder
	// noted says that the meanings of its values have been asked for.
	noted bool
}

// state is a row as one write left it. An initial row has no op.
type state struct {
	change.State
	entry Entry
	op    *change.Operation
	// replaced is the state that op overwrote, and removal the change that took this one out of its place.
	replaced *state
	removal  *change.Operation
	// values are read when they are needed.
	values Values
}

func (s *state) committed() bool { return s.op == nil || s.op.Committed }

// NewStates indexes the history of a run whose tables are not Versioned.
func NewStates(set *Set, h *History) *States {
	x := &States{set: set, archive: h.Archive, rows: map[int64]*row{}, byDigest: map[digestKey][]*state{}}
	current := map[int64]*state{}
	add := func(s *state) {
		if x.rows[s.ID] == nil {
			x.rows[s.ID] = &row{}
		}
		key := digestKey{s.ID, s.Digest}
		x.rows[s.ID].states, x.byDigest[key] = append(x.rows[s.ID].states, s), append(x.byDigest[key], s)
		if s.committed() {
			current[s.ID] = s
		}
	}
	for i := range h.Initial {
		add(&state{State: h.Initial[i], entry: h.InitialRows[i]})
	}
	for i := range h.Operations {
		op := &h.Operations[i]
		old := current[cmp.Or(op.OldID, op.ID)]
		if op.Did == change.Insert && old != nil && !old.Deleted { // an insert overwrites only a soft-deleted row
			old = nil
		}
		if old != nil && op.IsChange() && (op.Removes() || op.Did == change.Rekey || op.Moved) {
			if old.removal = op; op.Did == change.Delete {
				x.rows[old.ID].deletes = append(x.rows[old.ID].deletes, op)
			}
		}
		if op.Did != change.Nothing && !op.Removes() {
			add(&state{State: op.State(), entry: h.Rows[i], op: op, replaced: old})
		}
	}
	return x
}

// valuesOf returns a state's values, in the order of its table's columns at the time.
func (x *States) valuesOf(s *state) Values {
	if s.values == nil {
		if x.loadedBytes > maxLoadedBytes {
			for _, old := range x.loaded {
				old.values = nil
			}
			x.loaded, x.loadedBytes = x.loaded[:0], 0
		}
		payload, err := x.archive.Payload(s.entry)
		x.loaded, x.loadedBytes = append(x.loaded, s), x.loadedBytes+len(payload)+40*len(s.entry.Table.Columns)
		if s.values = Decode(payload); err != nil {
			x.err, s.values = cmp.Or(x.err, err), make(Values, len(s.entry.Table.Columns))
		}
	}
	return s.values
}

// agrees reports whether s has want in column c. If s is from before c took its present form, it is taken to.
func (x *States) agrees(s *state, c *Column, want Value) bool {
	i := s.entry.Table.Place(c.Number)
	return i < 0 || s.entry.Table.Columns[i].Type.Declared != c.Type.Declared ||
		x.meanings.Same(c.Type, x.valuesOf(s)[i], want)
}

// few is the most states that are searched one by one.
const few = 32

// near returns the states of r that are worth comparing with values: in a long history, those that share a rare one.
func (x *States) near(r *row, values Values) (near []*state) {
	shape := r.states[0].entry.Table
	if len(r.states) <= few {
		return r.states
	}
	if r.byValue == nil {
		r.byValue = x.rareValues(r.states)
	}
	for _, v := range values {
		if i := shape.Index(v.Column); i >= 0 {
			sought := holder{value: x.hash(&shape.Columns[i], v)}
			n, _ := slices.BinarySearchFunc(r.byValue, sought, holder.compare)
			for ; n < len(r.byValue) && r.byValue[n].value == sought.value; n++ {
				near = append(near, r.states[r.byValue[n].state])
			}
		}
	}
	if near == nil {
		return r.states
	}
	slices.SortFunc(near, func(a, b *state) int { return cmp.Compare(a.Version, b.Version) })
	return slices.Compact(near)
}

// holder says that a row's state, by its place, has the value with this hash.
type holder struct {
	value uint64
	state int
}

func (h holder) compare(other holder) int { return cmp.Compare(h.value, other.value) }

var seed = maphash.MakeSeed()

func (x *States) hash(c *Column, v Value) uint64 {
	return maphash.Comparable(seed, [2]string{c.Name, x.meanings.Of(c.Type, v)})
}

// rareValues lists, in order, the values that few of states have. It is never nil.
func (x *States) rareValues(states []*state) []holder {
	var all []holder
	for n, s := range states {
		for i, v := range x.valuesOf(s) {
			all = append(all, holder{x.hash(&s.entry.Table.Columns[i], v), n})
		}
	}
	slices.SortFunc(all, holder.compare)
	rare := all[:0]
	for start, end := 0, 0; start < len(all); start = end {
		for end < len(all) && all[end].value == all[start].value {
			end++
		}
		if end-start <= few {
			rare = append(rare, all[start:end]...)
		}
	}
	return append([]holder{}, rare...)
}
