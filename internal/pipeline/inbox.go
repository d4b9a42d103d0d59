package pipeline

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cdclab/cdclab/internal/change"
)

// inbox takes a pipeline's events. It keeps the markers out of the sink, and
// knows when something new last came, but judges nothing.
type inbox struct {
	clock func() time.Duration
	sink  change.Sink
	// versioned says that the table is items, and start is the newest stamp of the initial rows.
	versioned bool
	start     change.Stamp
	// markerPayload is that of this run's markers in items.
	markerPayload string

	mu sync.Mutex
	// markers counts those written so far to each table. Of the latest barrier's, arrived says which have come.
	markers int64
	arrived [][markersPerBarrier]bool
	// versions marks the script's writes that have come. others holds the events that bear no such version, up to
	// limit of them, so that a pipeline that makes events up cannot count as making progress for ever.
	versions []bool
	others   map[eventKey]struct{}
	limit    int
	replay   replay
	progress
	// After closed, nothing is taken.
	closed bool
	// call is nil in a stream.
	call *call
	err  error
}

type eventKey struct {
	kind        change.Kind
	id, version int64
}

// progress is how far a pipeline has come.
type progress struct {
	// newEvents counts what was delivered for the first time, and lastNewAt is when the latest was.
	newEvents int64
	lastNewAt time.Time
	// lastChangeAt is when the copy last changed without a new event. It is zero once a replay has caught up.
	lastChangeAt time.Time
	// rewound counts the rows that a replay has put back, and replayed its events, since the last new one.
	rewound, replayed int
	// cursor is the greatest stamp delivered.
	cursor change.Stamp
	// events counts those in the sink, and lastVersion is the version of the latest that had one. Where
	// versions are not yet known it is minus the count of events, and the look-up of versions replaces it.
	events, lastVersion int64
	// markersArrived counts those of the latest barrier.
	markersArrived int
	// begun says that the script may have written, and now is then the run's clock.
	begun bool
	now   time.Duration
}

// errEarlierRun is for an event that could stand in for a change that this run loses.
var errEarlierRun = errors.New("before the script had begun\nTry: start it with no events left from an earlier run")

var errClosed = errors.New("the audit has ended")

func newInbox(env Environment, sink change.Sink) *inbox {
	tables := env.Tables.Tables()
	limit := env.Rows + env.Writes + 1
	if !tables[0].Versioned { // it holds the script's writes too, with what they did to other tables
		limit *= 4 * len(tables)
	}
	return &inbox{
		versioned: tables[0].Versioned, start: env.Start,
		arrived: make([][markersPerBarrier]bool, len(tables)),
		clock:   env.Now, sink: sink, markerPayload: markerPrefix + rand.Text()[:8],
		versions: make([]bool, env.Writes+1), others: map[eventKey]struct{}{}, limit: limit,
		replay:   replay{oneTable: len(tables) == 1, latest: map[int64]int64{}},
		progress: progress{lastNewAt: time.Now(), cursor: env.Start},
	}
}

// deliver takes one event, from any goroutine. Its first error is also the audit's.
func (in *inbox) deliver(e change.Event) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return errClosed
	}
	if in.err == nil {
		in.err = in.take(&e)
	}
	return in.err
}

func (in *inbox) take(e *change.Event) error {
	row := &e.Row
	if e.Kind == change.Delete {
		row = &e.Before
	}
	if in.takeMarker(e.Kind, row) {
		return nil
	}

	before, version := in.newEvents, row.Version
	if !in.versioned {
		// Its values stand for its version, which is looked up after the run.
		version, in.lastVersion = int64(change.Digest(row.Payload)), -in.events-1
		if _, number := change.SplitID(row.ID); number > change.MaxRowNumber {
			// A key of no row is new only once: it may be a mangled marker, which is written again and again.
			version = 0
		}
		if !in.begun && e.Kind == change.Update && row.UpdatedAt > in.start {
			return fmt.Errorf("the pipeline delivered an update stamped %s %w", row.UpdatedAt, errEarlierRun)
		}
	}
	if in.versioned && e.Kind != change.Delete && 0 < version && version < int64(len(in.versions)) {
		if !in.begun {
			return fmt.Errorf("the pipeline delivered version %d of row %d %w", version, row.ID, errEarlierRun)
		}
		if in.lastVersion = row.Version; !in.versions[row.Version] {
			in.versions[row.Version] = true
			in.noteNew()
		}
	} else if known := len(in.others); known < in.limit {
		if in.others[eventKey{e.Kind, row.ID, version}] = struct{}{}; len(in.others) > known {
			in.noteNew()
		}
	}
	in.followReplay(e.Kind, row.ID, version, in.newEvents > before)
	in.advanceCursor(e.Row.UpdatedAt)
	if in.events++; in.call != nil {
		e.At = in.call.at
		in.call.note(e.Kind, row.ID, version)
	} else if in.begun {
		e.At = in.clock()
	}
	if err := in.sink.Write(*e); err != nil {
		return err
	}
	return in.sink.Commit()
}

func (in *inbox) followReplay(kind change.Kind, id, version int64, isNew bool) {
	if len(in.replay.latest) > in.limit { // more rows than the table ever had: the audit has failed already
		return
	}
	altered := in.replay.note(kind, id, version, isNew)
	switch in.rewound = len(in.replay.rewound); {
	case in.rewound == 0:
		in.lastChangeAt = time.Time{}
	case altered:
		in.lastChangeAt, in.replayed = time.Now(), min(in.replayed+1, in.limit)
	}
}

// isMarker reports whether the lab has written a marker with this id.
func (in *inbox) isMarker(id int64) bool {
	if id >= 0 || id == math.MinInt64 {
		return false
	}
	table, number := change.SplitID(id)
	return table < len(in.arrived) && number >= -in.markers
}

// takeMarker reports whether row is a marker.
func (in *inbox) takeMarker(kind change.Kind, row *change.Row) bool {
	if !in.isMarker(row.ID) {
		return false
	}
	table, number := change.SplitID(row.ID)
	payload := row.Payload // a pipeline that mangles it is judged by the script's rows, not here
	stale := strings.HasPrefix(payload, markerPrefix) && len(payload) == len(in.markerPayload) &&
		payload != in.markerPayload
	if i := number + in.markers; i < markersPerBarrier && !in.arrived[table][i] && kind != change.Delete && !stale {
		in.arrived[table][i] = true
		in.markersArrived++
		in.noteNew()
	}
	return true
}

// barrierSize is how many markers a barrier has, in all the tables.
func (in *inbox) barrierSize() int { return len(in.arrived) * markersPerBarrier }

// newMarkers returns the numbers for a new barrier.
func (in *inbox) newMarkers() (numbers []int64) {
	in.locked(func() {
		in.markers, in.markersArrived = in.markers+markersPerBarrier, 0
		clear(in.arrived)
		for i := range int64(markersPerBarrier) {
			numbers = append(numbers, i-in.markers)
		}
	})
	return numbers
}

// lagging returns the number of the first table that has not shown all of its markers.
func (in *inbox) lagging() (table int) {
	lacksOne := func(arrived [markersPerBarrier]bool) bool { return slices.Contains(arrived[:], false) }
	in.locked(func() { table = slices.IndexFunc(in.arrived, lacksOne) })
	return max(0, table)
}

func (in *inbox) lowestMarker() (id int64) {
	in.locked(func() { id = -in.markers })
	return id
}

func (in *inbox) noteNew() {
	in.newEvents, in.lastNewAt = in.newEvents+1, time.Now()
	in.lastChangeAt, in.rewound, in.replayed, in.replay.rewound = time.Time{}, 0, 0, nil
}

func (in *inbox) advanceCursor(stamp change.Stamp) {
	if stamp != change.Infinity {
		in.cursor = max(in.cursor, stamp)
	}
}

// locked changes or reads the inbox between two events.
func (in *inbox) locked(f func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	f()
}

func (in *inbox) status() (p progress, err error) {
	in.locked(func() { p, err = in.progress, in.err })
	if p.begun {
		p.now = in.clock()
	}
	return p, err
}

func (in *inbox) close() { in.locked(func() { in.closed = true }) }

// closeIfStill closes the inbox if for this long nothing new has come and the copy has not changed.
func (in *inbox) closeIfStill(settle time.Duration) (closed bool) {
	in.locked(func() {
		closed = min(time.Since(in.lastNewAt), time.Since(in.lastChangeAt)) >= settle
		in.closed = closed
	})
	return closed
}

// beginScript admits events of the script's writes.
func (in *inbox) beginScript() { in.locked(func() { in.begun = true }) }

// restartTimeout begins a wait for the pipeline, and returns how many new events there have been.
func (in *inbox) restartTimeout() (newEvents int64) {
	in.locked(func() { newEvents, in.lastNewAt = in.newEvents, time.Now() })
	return newEvents
}

// beginCall notes the events to come in c, and returns the progress before it.
func (in *inbox) beginCall(c *call) (before progress) {
	in.locked(func() { before, in.call = in.progress, c })
	return before
}
