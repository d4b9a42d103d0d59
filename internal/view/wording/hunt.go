package wording

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
)

// Hunt says in a sentence or two what a hunt came to.
func Hunt(h *result.Hunt) string {
	who := strings.TrimSpace(h.Pipeline + " " + h.Version)
	if h.Postgres != "" {
		who += " on PostgreSQL " + h.Postgres
	}
	size := humanize.Plural(h.Steps, "step") + " and " + humanize.Plural(h.Faults, "fault")
	switch {
	case h.Found:
		return fmt.Sprintf("Found a failure of %s, in %s: %s.", who, size, h.Finding.Cause)
	case h.Finding != nil:
		return fmt.Sprintf("Found no loss, but %s has no score in a scenario of %s.", who, size)
	case h.Interrupted:
		return fmt.Sprintf("Interrupted, with no failure of %s so far.", who)
	case h.Outcome() == result.Unknown:
		return fmt.Sprintf("Too little of what %s delivered could be judged.", who)
	}
	return fmt.Sprintf("Found no failure of %s, in %s.", who, size)
}

// HuntEffort says how far the search went.
func HuntEffort(h *result.Hunt) string {
	said := Phrases{fmt.Sprintf("Seed %d gave %s with %s, in %s and %s.", h.Seed, humanize.Plural(h.Cases, "case"),
		humanize.Plural(h.Changes, "change"), humanize.Plural(h.Runs, "run"),
		humanize.About(time.Duration(h.Seconds*float64(time.Second))))}
	said.AddIf(h.Unjudged > 0, humanize.Plural(h.Unjudged, "run")+" could not be judged.")
	said.AddIf(h.Retried > 0, humanize.Plural(h.Retried, "run")+" had no score at the first try.")
	said.AddIf(h.Unstruck > 0, humanize.Plural(h.Unstruck, "fault")+" could not be aimed.")
	said.AddIf(len(h.Accepted) > 0, "Set aside as known: "+strings.Join(h.Accepted, ", ")+".")
	said.AddIf(h.AcceptedRuns > 0, humanize.Plural(h.AcceptedRuns, "run")+" had only known failures.")
	return strings.Join(said, " ")
}

// HuntStory tells what a hunt has found, in paragraphs.
func HuntStory(h *result.Hunt) []string {
	f := h.Finding
	again := fmt.Sprintf("It went wrong again in %d of %s.", f.FailedAgain, humanize.Plural(f.Reruns, "rerun"))
	if f.Reruns == 0 {
		again = "It has not been run again."
	}
	if f.CutShort {
		again += " Shrinking was cut short."
	}
	story := slices.Concat([]string{Hunt(h), f.Why}, f.Faults, strings.Split(f.Story, "\n"), []string{f.Remedy, again})
	return slices.DeleteFunc(story, func(line string) bool { return line == "" })
}

// HuntOnward says how a later hunt can go on past a finding.
func HuntOnward(f *result.Finding) string {
	cause := strings.ReplaceAll(f.Cause, " ", "")
	if f.Kinds == "" {
		return "To hunt on past it, accept its cause, " + cause + "."
	}
	return "To hunt on past it, accept " + f.Kinds + "; or past any failure with its cause, " + cause + "."
}
