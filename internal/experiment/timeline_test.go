package experiment

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
)

func TestSchedule(t *testing.T) {
	names := []string{crash: "crash", stop: "stop", idle: "idle", poll: "poll", lastPoll: "last"}
	crashes := []time.Duration{20, 31}
	outage := []capture.Outage{{From: 10, To: 25}}
	for _, test := range []struct {
		settings capture.Settings
		idles    bool
		want     string
	}{
		{capture.Settings{}, false, "poll@10 poll@20 last@30"},
		{capture.Settings{Delay: 1}, false, "poll@10 poll@20 poll@30 last@40"},
		{capture.Settings{Crashes: crashes}, false, "poll@10 crash@20 poll@20 poll@30 crash@31 last@40"},
		{capture.Settings{ExtraPolls: []time.Duration{0, 15}}, false, "poll@0 poll@10 poll@15 poll@20 last@30"},
		{capture.Settings{Outages: outage}, false, "stop@10 last@30"},
		{capture.Settings{Outages: outage}, true, "stop@10 idle@10 idle@20 last@30"},
		{capture.Settings{Outages: []capture.Outage{{From: 5, To: 20}}}, false, "stop@5 poll@20 last@30"},
		{
			capture.Settings{Outages: []capture.Outage{{From: 11, To: 12}, {From: 20, To: 41}}},
			false, "poll@10 stop@11 stop@20 last@50",
		},
	} {
		test.settings.Every = 10
		var got []string
		for s := newSchedule(test.settings, 30, test.idles); s.next() != never; {
			at := s.next()
			got = append(got, fmt.Sprintf("%s@%d", names[s.pop()], at))
		}
		if got := strings.Join(got, " "); got != test.want {
			t.Errorf("%+v: got %q, want %q", test.settings, got, test.want)
		}
	}
}

// alarm is an actor that is due at the given times.
type alarm struct {
	name  string
	times []time.Duration
}

func (a *alarm) next() time.Duration {
	if len(a.times) == 0 {
		return never
	}
	return a.times[0]
}

func (a *alarm) act(context.Context, time.Duration) error {
	a.times = a.times[1:]
	return nil
}

func TestAGroupFinishesAnInstantBeforeTheNextGroupActs(t *testing.T) {
	actors := timeline{
		{&alarm{"a", []time.Duration{2, 2}}},
		{&alarm{"b", []time.Duration{1, 2}}, &alarm{"c", []time.Duration{2, 3}}},
	}
	var got string
	for now, due := actors.earliest(); now != never; now, due = actors.earliest() {
		for _, a := range due {
			got += a.(*alarm).name
		}
		got += fmt.Sprintf("@%d ", now)
		if err := actTogether(t.Context(), due, now); err != nil {
			t.Fatal(err)
		}
	}
	if want := "b@1 a@2 a@2 bc@2 c@3 "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
