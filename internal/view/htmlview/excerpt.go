package htmlview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/view/explain"
)

// The size of the timelines, whatever the run's.
const (
	maxTimelines = 8
	maxLanes     = 10
	maxWrites    = 8
)

// subject is the change that a timeline is about, and the capture that lost it.
type subject struct {
	op *change.Operation
	by judgedCapture
}

func (s subject) fate() change.Fate { return s.by.judgment.Fate(s.op) }

// timelinesOf draws the rows that best show what the run lost, its first loss
// first. If it lost nothing, they draw the row that fallback wrote.
func timelinesOf(
	ctx context.Context, run *saved.Run, captures []judgedCapture, fallback *change.Operation,
) (timelines []*timeline, err error) {
	subjects, err := subjectsOf(ctx, run, captures)
	if err != nil {
		return nil, err
	}
	if len(subjects) == 0 {
		subjects = []subject{{fallback, captures[0]}}
	}
	for _, s := range subjects {
		if !slices.ContainsFunc(timelines, s.explainedBy) {
			timelines = append(timelines, timelineOf(run, s, captures))
		}
	}
	return timelines, nil
}

// subjectsOf returns the first loss of each fate, and then in a short run all the others.
func subjectsOf(ctx context.Context, run *saved.Run, captures []judgedCapture) (subjects []subject, err error) {
	for _, fate := range change.Losses {
		var first subject
		for _, c := range captures {
			if c.Lost[fate] == 0 {
				continue
			}
			op, err := explain.FirstLoss(ctx, run, c.index, fate)
			if err != nil {
				return nil, err
			}
			if op != nil && (first.op == nil || op.Version < first.op.Version) {
				first = subject{op, c}
			}
		}
		if first.op != nil {
			subjects = append(subjects, first)
		}
	}
	slices.SortStableFunc(subjects, func(a, b subject) int { return cmp.Compare(a.op.Version, b.op.Version) })

	operations := run.Truth.Operations
	for i := 0; i < len(operations) && len(operations) < shortRun; i++ {
		for _, c := range captures {
			if s := (subject{&operations[i], c}); s.fate().Lost() {
				subjects = append(subjects, s)
			}
		}
	}
	return subjects, nil
}

// excerpt is the part of a row's life that a timeline shows.
type excerpt struct {
	from, to time.Duration
	writes   []*change.Operation
	// all counts the row's writes in the whole run.
	all int64
}

// excerptOf takes the whole of a short run, and of a long one the time in which the subject's fate was settled.
func excerptOf(run *saved.Run, s subject) excerpt {
	e := excerpt{from: s.op.At, to: s.op.Ended}
	cause := run.Truth.Cause(s.op, s.by.evidence)
	if cause.Poll != nil {
		e.to = max(e.to, cause.Poll.At)
	}
	if cause.Gap != nil {
		e.to = max(e.to, cause.Gap.At)
	}
	if cause.Reading != nil {
		e.to = max(e.to, cause.Reading.At)
	}
	if faults := run.Result.Faults; 0 < cause.Fault && cause.Fault <= len(faults) {
		struck := time.Duration(faults[cause.Fault-1].StruckAt)
		e.from, e.to = min(e.from, struck), max(e.to, struck)
	}
	margin := max((e.to-e.from)/8, s.by.Settings.Every/8, time.Millisecond)
	e.from, e.to = max(0, e.from-margin), e.to+margin
	if len(run.Truth.Operations) < shortRun {
		e.from, e.to = 0, max(e.to, time.Duration(run.Result.Workload.Duration))
	}

	var earlier, later []*change.Operation
	for i := range run.Truth.Operations {
		op := &run.Truth.Operations[i]
		touches := op.ID == s.op.ID || op.Did == change.Rekey && op.OldID == s.op.ID ||
			op.Did == change.Truncate && run.Truth.Next(s.op.ID, op.Version-1) == op
		if !touches {
			continue
		}
		switch e.all++; {
		case op.At < e.from || op.At > e.to:
		case op.Version < s.op.Version:
			earlier = append(earlier[max(0, len(earlier)-maxWrites):], op)
		case len(later) < maxWrites:
			later = append(later, op)
		}
	}
	room := max(maxWrites-len(later), 2)
	e.writes = append(earlier[max(0, len(earlier)-room):], later...)
	e.writes = e.writes[:min(len(e.writes), maxWrites)]
	slices.SortStableFunc(e.writes, func(a, b *change.Operation) int { return cmp.Compare(a.At, b.At) })
	return e
}
