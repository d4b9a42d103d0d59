package scorecard

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/pipeline/eventformat"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/view/wording"
)

var whyNotApplicable = map[string]string{
	result.NoSnapshot:   "It does not say that it copies the initial rows, with --snapshot or snapshot: true.",
	result.NoAnyTable:   "It does not say that it follows any table, with --any-table or any_table: true.",
	result.NoSlot:       "It has no replication slot to drop.",
	result.NoRowsInHand: "The server copies its rows for it, so it never has some in hand.",
	result.NoStage:      "The lab may not do this to a server that it was given.",
}

func notApplicable(t result.Trial, cause string) result.Trial {
	t.Verdict, t.Cause, t.Why = result.NotApplicable, cause, whyNotApplicable[cause]
	return t
}

// captureName begins the runner's errors, and a scorecard has said it already.
var captureName = regexp.MustCompile(`^capture ".*?": `)

// Judge gives a trial's verdict to an audit of any scenario, from its result or its error. A trial is there for its
// fault or its snapshot, and has no score if that is missed. This judges whatever did happen.
func Judge(r *result.Result, err error) result.Trial {
	if err != nil {
		return judgeError(result.Trial{}, err)
	}
	happened := *r
	happened.Faults, happened.Circumstances = nil, result.Circumstances{}
	t := judge(result.Trial{}, &happened)
	t.Faults = faultLines(r)
	return t
}

// judgeError gives the verdict of a trial that has no score.
func judgeError(t result.Trial, err error) result.Trial {
	if errors.Is(err, pg.ErrNotDisposable) {
		t.Command = ""
		return notApplicable(t, result.NoStage)
	}
	if errors.Is(err, eventformat.ErrNoSchema) {
		t = notApplicable(t, result.NoAnyTable)
		t.Why = "Its events name no schema, so those of two tables with one name cannot be told apart."
		return t
	}
	t.Verdict, t.Cause = result.Unknown, result.NoScore
	if pipeline.GaveUp(err) {
		t.Verdict, t.Cause = result.Refused, result.Exited
	}
	first, rest, _ := strings.Cut(captureName.ReplaceAllString(humanize.Error(err), ""), "\n")
	t.Why, t.Story = wording.Capital(strings.TrimRight(first, ".:"))+".", rest
	return t
}

// judge gives the verdict of a trial that was scored.
func judge(t result.Trial, r *result.Result) result.Trial {
	verdict := r.Verdict()
	var standing result.Standing
	if len(verdict.Ranking) > 0 {
		standing = verdict.Ranking[0]
	}
	t.Verdict, t.Lost, t.WrongRows = verdict.Outcome, standing.Lost, standing.WrongRows()
	t.Faults = faultLines(r)

	switch unstruck := r.Unstruck(); {
	case len(unstruck) > 0 && unstruck[0].Note == string(fault.NoSlot):
		return notApplicable(t, result.NoSlot)
	case t.Verdict == result.Fail:
		t.Cause, t.Why = causeOfFailure(r), whyFailed(r, standing)
		t.Story, t.Remedy = storyOfFailure(r)
	case len(unstruck) > 0 && unstruck[0].Note == string(fault.NoRowsInHand),
		r.Snapshot == result.NotHeld && standing.FinalOnly && r.Captures[0].Settings.Every > 0:
		return notApplicable(t, result.NoRowsInHand)
	case len(unstruck) > 0 || r.Snapshot == result.NotHeld:
		t.Cause, t.Why = result.NotTried, wording.WhyUnknown(r)
	case t.Verdict == result.Unknown:
		t.Cause, t.Why = result.NotJudged, wording.WhyUnknown(r)
	case t.Verdict == result.Refused:
		t.Cause, t.Why = result.SlotLost, "It lost its slot and stopped with an error, which is right."
	case t.Verdict != result.Pass || r.Truth.Changes <= standing.InSnapshot+standing.NotOwed+standing.Indistinct:
		t.Verdict, t.Cause, t.Why = result.Unknown, result.NotJudged, "None of the trial's changes could be judged."
	default:
		t.Why = wording.Verdict(r)
	}
	return t
}

func faultLines(r *result.Result) (lines []string) {
	faults, _ := wording.Faults(r)
	for _, line := range faults {
		lines = append(lines, line.String())
	}
	return lines
}

// missed reports whether the pipeline broke its promise by that measure.
func missed(r *result.Result, m measure.Measure) bool {
	for _, check := range r.Expectations {
		if !check.Holds && check.Measure == m {
			return true
		}
	}
	return false
}

// causeOfFailure names the fates of the losses and the bad events that broke the promise, or else the wrong rows.
func causeOfFailure(r *result.Result) string {
	var causes wording.Phrases
	c := &r.Captures[0]
	for _, fate := range change.Losses {
		// A change that came only with wrong values is lost, and no fate says why.
		garbled := fate == change.Unexplained && missed(r, measure.Corrupt) && c.Corrupt >= c.Lost[fate]
		causes.AddIf(c.WrongByCause[fate] > 0 || missed(r, measure.Lost) && c.Lost[fate] > 0 && !garbled, fate.String())
	}
	for _, badEvents := range []measure.Measure{measure.Phantoms, measure.Corrupt, measure.Reordered} {
		causes.AddIf(missed(r, badEvents), string(badEvents))
	}
	if causes == nil {
		for _, check := range r.Expectations {
			causes.AddIf(!check.Holds, string(check.Measure))
		}
	} else { // no fate above explains these rows, so a hunt that accepts a fate must still see them
		causes.AddIf(c.WrongByCause[change.Joined] > 0, change.Joined.String())
		causes.AddIf(missed(r, measure.Repeated), string(measure.Repeated))
	}
	return strings.Join(causes, ", ")
}

func whyFailed(r *result.Result, s result.Standing) string {
	var did, sent wording.Phrases
	did.AddIf(s.Lost > 0, fmt.Sprintf("lost %s of %s",
		humanize.Count(s.Lost), humanize.Plural(r.Truth.Changes, "change")))
	sent.AddCount(s.Phantoms, "phantom")
	sent.AddCount(s.Corrupt, "corrupt event")
	sent.AddCount(s.Reordered, "reordered event")
	did.AddIf(sent != nil, "sent "+humanize.List(sent))
	did.AddIf(!s.Copy.Right(), "left a wrong copy ("+wording.Replica(s.Copy)+")")
	return "It " + humanize.List(did) + "."
}

// storyOfFailure tells of a loss only if the pipeline promised every change.
func storyOfFailure(r *result.Result) (story, remedy string) {
	switch {
	case r.Example != nil && missed(r, measure.Lost):
		return r.Example.Story, r.Example.Remedy
	case r.WrongRow != nil:
		return r.WrongRow.Story, r.WrongRow.Remedy
	}
	return "", ""
}
