package main

import (
	"slices"

	"github.com/jackc/pglogrepl"
)

// streamedChange is an event of a transaction that the server sends before its end is known.
type streamedChange struct {
	// xid is that of the subtransaction that made it.
	xid      uint32
	position pglogrepl.LSN
	event    event
}

// streams holds the changes of each such transaction, until it commits or aborts.
type streams struct {
	changes map[uint32][]streamedChange
	// current is the transaction whose segment is being read, or zero.
	current uint32
}

func (s *streams) start(m *pglogrepl.StreamStartMessageV2) {
	if s.current = m.Xid; m.FirstSegment == 1 { // a new session starts each over
		s.changes[m.Xid] = nil
	}
}

// abort forgets a transaction, or the part of it since a savepoint.
func (s *streams) abort(m *pglogrepl.StreamAbortMessageV2) {
	if m.SubXid == m.Xid || on("abort-whole-stream") {
		delete(s.changes, m.Xid)
		return
	}
	s.changes[m.Xid] = slices.DeleteFunc(s.changes[m.Xid], func(c streamedChange) bool { return c.xid == m.SubXid })
}

// end returns all that a transaction still holds.
func (s *streams) end(xid uint32) []streamedChange {
	defer delete(s.changes, xid)
	return s.changes[xid]
}
