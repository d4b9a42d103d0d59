package record

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/pg/replication"
)

// leafVersion is a leaf as it was between two places in the log, which names each table as
// it was called then. The catalogs are checked only now and then, so the versions
// before and after a change overlap.
type leafVersion struct {
	catalog.Leaf
	// id stays the same when the leaf is renamed, or another table takes its name.
	id          uint32
	from, until replication.LSN
	// layout is that of the last message, and described the table that it was made from.
	layout    *layout
	described *replication.Table
}

const noEnd = math.MaxUint64

func (v *leafVersion) covers(lsn replication.LSN) bool { return v.from <= lsn && lsn <= v.until }

// requiredColumns returns the columns without which a write cannot be recorded.
func (v *leafVersion) requiredColumns(stamp catalog.Stamp) []string {
	if stamp.Name == "" {
		return v.Key
	}
	return append(slices.Clip(v.Key), stamp.Name)
}

// findEnd gives the end of the log, and whether the table is being altered. A commit is in the log
// before the catalogs show it, long before if it waits for a standby. Until then only its locks show it.
const findEnd = `
	WITH RECURSIVE ` + catalog.Tree + `
	SELECT pg_current_wal_flush_lsn() - '0/0', clock_timestamp(), EXISTS (
		SELECT FROM pg_locks GROUP BY virtualtransaction
		HAVING bool_or(locktype = 'transactionid')
		   AND bool_or(relation IN (TABLE tree) AND granted
		               AND mode IN ('ShareUpdateExclusiveLock', 'AccessExclusiveLock')))`

// advance moves known to the end of the log, unless the table is being altered.
func (r *reader) advance(ctx context.Context) (end position, changed bool, err error) {
	var altering bool
	err = r.conn.QueryRow(ctx, findEnd, r.table.OID).Scan((*uint64)(&end.lsn), &end.at, &altering)
	if err != nil {
		return r.known, false, fmt.Errorf("find the end of the log: %w", err)
	}
	if changed, err = r.refreshLeaves(ctx); !altering {
		r.known = end
	}
	return end, changed, err
}

// refreshLeaves checks the table as it is now, and brings versions up to date.
func (r *reader) refreshLeaves(ctx context.Context) (changed bool, err error) {
	leaves, err := r.table.Leaves(ctx, r.conn)
	// One check is not enough, since another table may be about to take the name.
	r.dropped, r.missing = r.missing && len(leaves) == 0, len(leaves) == 0
	if err != nil || len(leaves) == 0 {
		return false, err
	}
	gone := map[uint32]*leafVersion{}
	for _, v := range r.current() {
		gone[v.OID] = v
	}
	var fresh []*leafVersion
	for _, l := range leaves {
		if cause, try := l.Obstacle(); cause != "" {
			return false, catalog.Refuse(try, "record %s: %s", l.Name, cause)
		}
		if v := gone[l.OID]; v == nil || !reflect.DeepEqual(v.Leaf, l) {
			fresh = append(fresh, &leafVersion{Leaf: l, id: l.OID, from: r.known.lsn, until: noEnd})
		} else {
			delete(gone, l.OID)
		}
	}
	if len(fresh)+len(gone) == 0 {
		return false, nil
	}
	var now uint64
	if err := r.conn.QueryRow(ctx, `SELECT pg_current_wal_insert_lsn() - '0/0'`).Scan(&now); err != nil {
		return false, fmt.Errorf("find the end of the log: %w", err)
	}
	vacated := map[catalog.Relation]uint32{}
	for oid, v := range gone {
		v.until = replication.LSN(now)
		if !slices.ContainsFunc(fresh, func(next *leafVersion) bool { return next.OID == oid }) {
			vacated[v.Relation], r.reshaped = v.id, true
		}
	}
	for _, v := range fresh {
		if v.OID == r.table.OID {
			v.id = 0 // the table itself, whichever bears its name
		}
		if before := gone[v.OID]; before != nil {
			v.id = before.id
		} else if id, taken := vacated[v.Relation]; taken {
			v.id = id
		} else if len(r.versions) > 0 {
			r.reshaped = true
		}
	}
	r.versions = append(r.versions, fresh...)
	return true, nil
}

// current returns the leaves that the last check found.
func (r *reader) current() []*leafVersion {
	return slices.DeleteFunc(slices.Clone(r.versions), func(v *leafVersion) bool { return v.until != noEnd })
}
