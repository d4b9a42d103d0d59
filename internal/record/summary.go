package record

import (
	"fmt"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/script"
)

// Summary describes a recording that was saved.
type Summary struct {
	// Script is the CSV's path. Strategies is that of a scenario which replays it
	// against each strategy, or empty if the name was taken.
	Script, Strategies    string
	Changes, Transactions int
	// Every lists intervals that suit the recording's length, shortest first.
	Every []time.Duration
	// Notes say what was guessed, and where the script differs from what happened.
	Notes []string

	// first and last are commits, on the script's clock.
	first, last time.Duration
	margins     margins
	zone, fast  time.Duration
	// guessedKept counts the updates taken to have kept a stamp, and early the new stamps from before the start.
	guessedKept, early int
}

func (s *Summary) count(e entry, step script.Step, c clock) {
	if e.op == change.Commit {
		s.margins.commit()
		s.Transactions++
		return
	}
	if s.Changes++; s.Changes == 1 {
		s.first = step.At
	}
	s.last = step.At
	switch stamp := e.stamp - c.zone; {
	case e.stamping == unknownStamp && step.Stamping == script.StampKeep:
		s.guessedKept++
		s.margins.addGuess(step.At, c.place(stamp))
	case step.Stamping == script.StampNow && e.op != change.Delete && e.op != change.Truncate:
		s.margins.add(step.At, step.At+step.Shift)
		if e.stamping != noStamp && stamp <= c.firstCursor {
			s.early++
		}
	}
}

func (s *Summary) addNotes(r *reader, c counts, full bool) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
		}
	}
	counted := func(n int, noun, format string) { note(n > 0, format, humanize.Plural(n, noun)) }
	zone := time.Time{}.In(time.FixedZone("", int(s.zone.Seconds()))).Format("UTC-07:00")

	note(full, "The recording stopped early: %v.", errFull)
	note(r.dropped, "The recording stopped early: the table was dropped.")
	note(r.table.Stamp.Name == "", "No stamps were recorded, so the replay stamps each write at its commit: "+
		"a poller's best case. --stamp-column names a column.")
	note(s.zone != 0, "The stamp column has no zone. Going by its values, it was read as %s.", zone)
	note(s.fast > time.Second, "A stamp is ahead of its commit, so a writer's clock was taken to be %s fast.",
		humanize.About(s.fast))
	note(r.lag > 0, "A subscription fills the table, so every stamp was made older by %s, the most that it can "+
		"have lagged.", humanize.About(r.lag))
	counted(s.early, "new stamp", "The log does not say where a cursor stood at the start, so it was taken to have "+
		"reached %s from before then. On a quiet table, or if every writer's clock is slow, fewer were lost.")
	counted(s.guessedKept, "update", "Taken to have left the stamp alone: %s with a stamp from before the recording "+
		"or from the future, of rows whose old stamp is not in the log. REPLICA IDENTITY FULL would put it there.")
	note(s.early+s.guessedKept > 0 && r.table.Stamp.Zoneless, "If the writers use another zone, name it in PGTZ.")
	counted(c.emptiedLeaves, "truncated partition", "Recorded as deletes of the rows seen in them: %s.")
	counted(c.sharedKeys, "time", "The replay may overstate ghost rows: two rows held one key for a moment, %s.")
	counted(c.leftOut, "delete or truncate", "Left out, as the replayed table has nothing to remove by then: %s.")
	counted(c.keylessDeletes, "delete", "Recorded as deletes of rows not seen before: "+
		"%s made while the table had no key.")
	note(r.reshaped, "Partitions came or went, or another table took the name. "+
		"The log lacks the rows that they brought or took.")
}
