package pipeline

import "github.com/cdclab/cdclab/internal/change"

// replay notices a pipeline that has gone back to older events. Until it has
// caught up again its copy is stale, though it delivers nothing new.
type replay struct {
	oneTable bool
	// latest holds the version of each row's last write, unless a removal followed.
	latest map[int64]int64
	// rewound holds the rows that repeats have altered since the last new event, each with its version then.
	rewound map[int64]int64
}

// removed stands for the version of a row that is not in latest.
const removed = -1

// note takes an event, and reports whether it is a repeat that altered a row.
func (r *replay) note(kind change.Kind, id, version int64, isNew bool) (altered bool) {
	switch kind {
	case change.Truncate, change.Reset:
		emptied, _ := change.SplitID(id)
		for id := range r.latest {
			if table, _ := change.SplitID(id); table == emptied || r.oneTable {
				altered = r.set(id, removed, isNew) || altered
			}
		}
	case change.Delete:
		altered = r.set(id, removed, isNew)
	default:
		altered = r.set(id, version, isNew)
	}
	return altered
}

func (r *replay) set(id, version int64, isNew bool) (altered bool) {
	was, there := r.latest[id]
	if !there {
		was = removed
	}
	if r.latest[id] = version; version == removed {
		delete(r.latest, id)
	}
	if isNew || was == version {
		return false
	}
	if r.rewound == nil {
		r.rewound = map[int64]int64{}
	}
	if newest, behind := r.rewound[id]; !behind {
		r.rewound[id] = was
	} else if newest == version {
		delete(r.rewound, id)
	}
	return true
}
