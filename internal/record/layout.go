package record

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/pg/replication"
)

// digest is the hash of a key. It is seeded afresh in each process, and never stored.
type digest uint64

var seed = maphash.MakeSeed()

// layout says where a leaf's messages have what the recording needs. Each leaf
// may have its columns in another order.
type layout struct {
	table *replication.Table
	// key is what a poller knows a row by, and identity what the log does.
	key, identity []int
	// stamp is -1 if there is no stamp column.
	stamp    int
	zoneless bool
}

// newLayout returns nil for no table, or one that lacks a column that the recording needs.
func newLayout(t *replication.Table, leaf *leafVersion, stamp catalog.Stamp) *layout {
	absent := func(name string) bool { return t.Index(name) < 0 }
	if t == nil || slices.ContainsFunc(leaf.requiredColumns(stamp), absent) {
		return nil
	}
	t = &replication.Table{OID: leaf.id, Columns: t.Columns}
	l := &layout{table: t, stamp: t.Index(stamp.Name), zoneless: stamp.Zoneless}
	for _, name := range leaf.Key {
		l.key = append(l.key, t.Index(name))
	}
	for i, column := range t.Columns {
		if column.Key {
			l.identity = append(l.identity, i)
		}
	}
	// The key will do if old rows come with it, unless two rows may share it for a moment.
	keyLogged := !slices.ContainsFunc(l.key, func(i int) bool { return !t.Columns[i].Key })
	if l.identity == nil || keyLogged && !leaf.Deferrable {
		l.identity = l.key
	}
	return l
}

// digest hashes some of a row's columns, and reports whether the message holds
// them all. A key is unique only within its leaf, so the leaf is part of it.
func (l *layout) digest(values []replication.Value, columns []int) (_ digest, whole bool) {
	var hash maphash.Hash
	hash.SetSeed(seed)
	maphash.WriteComparable(&hash, l.table.OID)
	whole = true
	for _, i := range columns {
		var head [5]byte
		head[0] = byte(values[i].Form)
		binary.BigEndian.PutUint32(head[1:], uint32(len(values[i].Data)))
		_, _ = hash.Write(head[:]) // it cannot fail
		_, _ = hash.Write(values[i].Data)
		whole = whole && values[i].Form == replication.Text
	}
	return digest(hash.Sum64()), whole
}

// sortKey orders rows as their keys do: integers by value, and all else by its first bytes.
func (l *layout) sortKey(values []replication.Value) string {
	const longest = 64
	var key []byte
	for _, i := range l.key {
		text := values[i].Data[:min(len(values[i].Data), longest)]
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			key = binary.BigEndian.AppendUint64(key, uint64(n)+1<<63)
		} else {
			key = append(append(key, text...), 0)
		}
	}
	return string(key)
}

// Stamps are microseconds since 1970. An infinite one becomes farStamp,
// which is past any script's limit, yet too small for arithmetic to overflow.
const (
	nullStamp = math.MinInt64
	farStamp  = 1 << 60
)

// readStamp takes a timestamp with no zone as UTC. Its errors quote no value.
func (l *layout) readStamp(values []replication.Value) (int64, error) {
	value := values[l.stamp]
	if value.Form != replication.Text {
		return nullStamp, nil
	}
	var stamp pgtype.Timestamptz
	var err error
	if l.zoneless {
		err = (*pgtype.Timestamp)(&stamp).Scan(string(value.Data))
	} else {
		err = stamp.Scan(string(value.Data))
	}
	switch {
	case err != nil:
		return 0, errors.New("read a stamp: the column's type has changed\nTry: a new recording")
	case stamp.InfinityModifier != pgtype.Finite:
		return int64(stamp.InfinityModifier) * farStamp, nil
	}
	const farSeconds = farStamp / 1_000_000
	return min(max(stamp.Time.Unix(), -farSeconds), farSeconds)*1e6 + int64(stamp.Time.Nanosecond()/1e3), nil
}
