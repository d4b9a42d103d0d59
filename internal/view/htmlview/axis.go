package htmlview

import (
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// axis places the times of an excerpt from left to right. It is linear, except
// that it stretches the time between writes that would otherwise overlap.
type axis struct {
	// times are the start, each write and the end, and places where they stand.
	times     []time.Duration
	places    []fraction
	stretched bool
}

func axisOf(e excerpt) axis {
	// With every second label raised, two gaps make room for one.
	const inset, minWriteGap = 0.04, labelWidth / 2
	a := axis{times: []time.Duration{e.from}, places: []fraction{inset}}
	span := fraction(1 - 2*inset)
	for i, op := range e.writes {
		a.stretched = a.stretched || i > 0 && span*ratio(op.At-a.times[i], e.to-e.from) < minWriteGap
		a.times = append(a.times, op.At)
	}
	a.times = append(a.times, e.to)
	var extra fraction // what each gap between writes gets, before time shares out the rest
	if a.stretched {
		extra = minWriteGap
	}
	gaps := len(e.writes) - 1
	for i, at := range a.times[1:] {
		timed := (span - extra*fraction(gaps)) * ratio(at-e.from, e.to-e.from)
		a.places = append(a.places, inset+extra*fraction(min(i, gaps))+timed)
	}
	return a
}

// place puts what happens at the instant of several writes with the first of them.
func (a axis) place(at time.Duration) fraction {
	switch i, _ := slices.BinarySearch(a.times, at); i {
	case 0:
		return a.places[0]
	case len(a.times):
		return a.places[i-1]
	default:
		return a.places[i-1] + (a.places[i]-a.places[i-1])*ratio(at-a.times[i-1], a.times[i]-a.times[i-1])
	}
}

// ticks labels as many of the polls as have room, and then the two ends if they have.
func (a axis) ticks(polls []change.Poll, unit time.Duration) (ticks []tick) {
	add := func(at time.Duration) {
		const characterWidth = 0.023 // on a phone
		x, label := a.place(at), humanize.Clock(at, unit)
		room := characterWidth * fraction(max(len(label), 7))
		if !slices.ContainsFunc(ticks, func(t tick) bool { return x.near(t.X, room) }) {
			ticks = append(ticks, tick{x, label})
		}
	}
	for _, poll := range polls {
		add(poll.At)
	}
	add(a.times[0])
	add(a.times[len(a.times)-1])
	return ticks
}
