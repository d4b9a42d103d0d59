package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
)

// maxFaults is how many a view lists for people. JSON and CSV have them all.
const maxFaults = 50

// FaultLine is a fault of a result, in words.
type FaultLine struct {
	fault.Outcome
	Number int
	// Asked is what the scenario asked for, Came what came of it, and Lost the losses that it is behind.
	Asked, Came string
	Lost        int64
}

func (l FaultLine) String() string { return l.Asked + ": " + l.Came }

// Faults lists a result's faults in order. Of too many it prefers those that missed or did harm, and more says so.
func Faults(r *result.Result) (lines []FaultLine, more string) {
	for i := range r.Faults {
		lines = append(lines, faultLine(r, i))
	}
	if len(lines) <= maxFaults {
		return lines, ""
	}
	routine := func(l FaultLine) int {
		if l.Struck && l.Lost == 0 {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(lines, func(a, b FaultLine) int { return cmp.Compare(routine(a), routine(b)) })
	lines = lines[:maxFaults]
	slices.SortFunc(lines, func(a, b FaultLine) int { return cmp.Compare(a.Number, b.Number) })
	return lines, fmt.Sprintf("Showing %d of %s. The JSON has them all.", maxFaults,
		humanize.Plural(len(r.Faults), "fault"))
}

// FaultsOf lists on one line every fault that was meant for a capture.
func FaultsOf(r *result.Result, capture string) string {
	var lines Phrases
	for i, f := range r.Faults {
		if f.Capture == "" || f.Capture == capture {
			lines = append(lines, faultLine(r, i).String())
		}
	}
	return strings.Join(lines, " | ")
}

func faultLine(r *result.Result, i int) FaultLine {
	f := r.Faults[i]
	l := FaultLine{Outcome: f, Number: i + 1, Asked: asked(f), Came: "did not strike"}
	for _, c := range r.Scored() {
		l.Lost += c.LostByFault[l.Number]
	}
	if f.Struck {
		l.Came = "struck at " + Clock(f.StruckAt)
		if f.For > 0 && f.EndedAt > f.StruckAt {
			l.Came += ", until " + Clock(f.EndedAt)
		}
	}
	came := Phrases{l.Came}
	came.AddIf(f.Note != "", f.Note)
	came.AddIf(l.Lost > 0, humanize.Plural(l.Lost, "change")+" lost")
	came.AddIf(r.Refusal != nil && r.Refusal.Fault == l.Number, "the capture stopped with an error")
	l.Came = strings.Join(came, "; ")
	return l
}

func asked(f fault.Outcome) string {
	parts := Phrases{string(f.Kind)}
	parts.AddIf(f.Capture != "", "of "+f.Capture)
	parts = append(parts, "at "+Clock(f.At))
	parts.AddIf(f.When != "" && f.When != fault.CaughtUp, "when "+string(f.When))
	parts.AddIf(f.For > 0, "for "+humanize.Duration(f.For))
	return strings.Join(parts, " ")
}

// Clock shows milliseconds only where there are some.
func Clock(at change.Seconds) string {
	if time.Duration(at)%time.Second < time.Millisecond {
		return humanize.Clock(at, time.Second)
	}
	return humanize.Clock(at, time.Millisecond)
}

// Tried says what an audit that did not fail was put through, and what it was not.
// Of any run, it says what was left unchecked.
func Tried(r *result.Result) string {
	if !r.Audited() || r.Verdict().Outcome == result.Fail {
		return uncheckedByCapture(r)
	}
	changes := r.Truth.Changes
	if c := &r.Captures[0]; c.Score != nil {
		changes -= c.NotOwed + c.Indistinct
	}
	tried := Phrases{humanize.Plural(changes, "change") + " on PostgreSQL " + r.Postgres}
	var not, kinds Phrases
	seen := map[fault.Moment]bool{}
	for _, kind := range fault.Kinds {
		var moments Phrases
		for _, when := range fault.Moments {
			if slices.ContainsFunc(r.Faults, func(f fault.Outcome) bool {
				return f.Struck && f.Kind == kind && f.When == when
			}) {
				moments, seen[when] = append(moments, string(when)), true
			}
		}
		tried.AddIf(moments != nil, fmt.Sprintf("%s (%s)", kind, strings.Join(moments, ", ")))
		kinds.AddIf(moments == nil, string(kind))
	}
	if len(seen) == 0 {
		not = Phrases{"any fault, of the pipeline or the server"}
	} else {
		var moments Phrases
		for _, when := range fault.Moments {
			moments.AddIf(!seen[when], string(when))
		}
		not.AddIf(kinds != nil, strings.Join(kinds, ", "))
		not.AddIf(moments != nil, "a fault when "+strings.Join(moments, " or "))
	}
	tried.AddIf(r.Snapshot == result.QuietSnapshot, "a snapshot of a quiet table")
	tried.AddIf(r.Snapshot == result.HeldSnapshot, "a snapshot under writes")
	not.AddIf(r.Snapshot == "", "a snapshot")
	not.AddIf(r.Snapshot == result.QuietSnapshot || r.Snapshot == result.NotHeld, "a snapshot under writes")
	not = append(not, unchecked(&r.Captures[0])...)
	text := "Tried: " + strings.Join(tried, "; ") + "."
	if not != nil {
		text += " Not tried: " + strings.Join(not, "; ") + "."
	}
	return text
}

// WhyUnknown says what kept a run from being tried or judged as its scenario asks.
func WhyUnknown(r *result.Result) string {
	var sentences Phrases
	if missed := r.Unstruck(); len(missed) > 0 {
		f := missed[0]
		why := cmp.Or(f.Note, "its moment never came")
		sentences = Phrases{fmt.Sprintf("The %s did not strike: %s.", asked(f), why)}
		sentences.AddIf(len(missed) > 1, "Nor did "+humanize.Plural(len(missed)-1, "other fault")+".")
	}
	sentences.AddIf(r.Snapshot == result.NotHeld, "No snapshot was held half-way through while the script wrote.")
	sentences.AddIf(r.Audited() && r.Captures[0].MayHaveLost,
		"Some states of a row cannot be told apart, and fewer events came than there were changes.")
	sentences.AddIf(r.Audited() && r.Truth.AllNoOps(), "No write touched a row: each found none, or was refused.")
	sentences = append(sentences, mostlyUnreadable(r)...)
	return strings.Join(sentences, " ")
}

func refusal(r *result.Result) string {
	if r.Refusal == nil || r.Refusal.Fault < 1 || r.Refusal.Fault > len(r.Faults) {
		return ""
	}
	f := r.Faults[r.Refusal.Fault-1]
	return fmt.Sprintf("When the %s at %s took its slot, %s stopped with an error, which is right.",
		f.Kind, Clock(f.StruckAt), r.Refusal.Capture)
}

// WrongByCause follows what is said of a destination: "; its wrong rows: 2 acked_early". It may be empty.
func WrongByCause(c *result.Capture) string {
	var counts Phrases
	for _, fate := range slices.Concat(change.Losses, []change.Fate{change.Joined}) {
		counts.AddIf(c.WrongByCause[fate] > 0, humanize.Count(c.WrongByCause[fate])+" "+fate.String())
	}
	if counts == nil {
		return ""
	}
	return "; its wrong rows: " + strings.Join(counts, ", ")
}
