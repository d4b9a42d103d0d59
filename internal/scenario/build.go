package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/script"
)

const defaultWriters = 8

// The reference day, which is also what a workload leaves unsaid.
var referenceWorkload = script.Workload{Operations: 20_000, Deletes: 0.05, Seed: 20260818}

const referenceRows = 5000

func (s *Scenario) fields() []input.Field {
	return slices.Concat([]input.Field{
		input.Name("name", &s.Name),
		input.Text("about", &s.About),
		input.Bool("hazard", &s.Hazard),
	}, s.tableFields(), []input.Field{
		input.Integer("rows", &s.Rows, 0, script.MaxRows).Always(),
		input.Duration("duration", &s.Duration, time.Microsecond, input.MaxTime),
		input.Duration("precision", &s.Precision, time.Microsecond, input.Day),
		input.Bool("live", &s.Live),
		input.Integer("writers", &s.Writers, 1, script.MaxOpen),
		input.Bool("soft_deletes", &s.SoftDeletes),
		input.Toggle("replica_identity", &s.DefaultIdentity, "full", "default"),
		input.Toggle("access", &s.SelectOnly, "full", "select-only"),
		input.Integer("payload_bytes", &s.PayloadBytes, 0, maxPayloadBytes),
		input.Optional("log", &s.Log,
			input.Duration("segment_every", &s.Log.SegmentEvery, time.Microsecond, input.MaxTime).Required(),
			input.Integer("keep_segments", &s.Log.KeepSegments, 0, maxSegments)),
		input.Duration("snapshot_until", &s.SnapshotUntil, time.Microsecond, input.MaxTime),
		input.List("faults", &s.Faults, maxInterruptions, faultField),
		input.Elsewhere("workload"), input.Elsewhere("steps"), input.Elsewhere("script"),
		input.Elsewhere("captures"), input.Elsewhere("expect"),
	})
}

func capturesField(captures *[]capture.Settings) input.Field {
	return input.List("captures", captures, MaxCaptures, captureField)
}

// readSettings reads all of a scenario but its steps.
func (s *Scenario) readSettings(p *input.Problems, root *input.Node) {
	if n := root.Get("workload"); n != nil {
		s.Workload, s.Rows, s.Duration = new(referenceWorkload), referenceRows, input.Day
		input.Group("workload", s.Workload.Fields()...).Read(p, n)
	}
	input.Group("a scenario", s.fields()...).Read(p, root)

	before := p.Count()
	if capturesField(&s.Captures).Read(p, root.Get("captures")); p.Count() > before {
		return // the names that expect may use are not known
	}
	if len(s.Captures) == 0 {
		s.Captures = DefaultCaptures()
	}
	s.Expect = readExpect(p, root.Get("expect"), s.completeCaptures(p, root.Get("captures")))
}

// completeCaptures fills in the captures' defaults, and returns their names.
func (s *Scenario) completeCaptures(p *input.Problems, n *input.Node) (names []string) {
	for i := range s.Captures {
		c := &s.Captures[i]
		fillDefaults(c, s.Log != Log{} || len(s.Faults) > 0 || s.HoldsSnapshot())
		if slices.Contains(names, c.Name) {
			p.Add(n.Item(i).LineOf("name"), "two captures are named %s", input.Quote(c.Name))
		}
		names = append(names, c.Name)
	}
	return names
}

// stepField is one step, which only the script can make sense of.
func stepField(text *script.Text) input.Field {
	fields := make([]input.Field, len(text))
	trim := func(text string) (string, error) { return strings.TrimSpace(text), nil }
	for i, key := range script.Keys {
		fields[i] = input.Scalar(key, &text[i], trim, strings.TrimSpace)
	}
	return input.Group("a step", fields...)
}

func readSteps(p *input.Problems, steps *input.Node, d *script.Draft) {
	var text script.Text
	step := stepField(&text).Then(func(p *input.Problems, n *input.Node) { d.Add(p, n.Line, &text) })
	for _, n := range steps.ChildrenOf(p, input.Sequence, "steps") {
		text = script.Text{}
		step.Read(p, n)
	}
}

// attachments are the parts of a scenario that may lie outside its YAML.
type attachments struct {
	schema Schema
	// addSteps, if set, adds the steps that are in scriptFile.
	addSteps   func(*script.Draft)
	scriptFile string
}

// build makes a scenario from root.
func build(p *input.Problems, root *input.Node, o Overrides, a attachments) (*Scenario, error) {
	s := &Scenario{Name: nameOf(p.File), Precision: time.Microsecond, Schema: a.schema}
	if s.readSettings(p, root); p.Count() == 0 {
		p.In("", func() { s.overrideTables(p, root, o) })
		s.checkTables(p, root)
	}
	d := script.Draft{Tables: s.Tables}
	if readSteps(p, root.Get("steps"), &d); p.Count() > 0 {
		return nil, p.Err()
	}
	root.Line = 0 // what the file leaves unsaid has no line

	p.In("", func() { s.override(p, root, o) })
	if s.Live {
		s.Writers = cmp.Or(s.Writers, defaultWriters)
	} else if s.Writers != 0 {
		p.Add(root.LineOf("writers"), "writers is for a live scenario")
	}
	s.FullIdentity = s.HasSchema() && root.Has("replica_identity") && !s.DefaultIdentity
	if a.addSteps != nil && p.Count() == 0 {
		a.addSteps(&d)
	}
	switch {
	case p.Count() > 0:
	case s.Workload != nil:
		if n := float64(len(s.Tables)); n > 1 && !root.Get("workload").Has("other_tables") {
			s.Workload.OtherTables = (n - 1) / n // or a pass would say nothing of the others
		}
		s.Workload.Check(p, root.Get("workload"), s.scriptOptions())
	default:
		s.rowsInferred = o.Rows == nil && !root.Has("rows")
		p.In(a.scriptFile, func() { s.setScript(d.Check(p, s.scriptOptions())) })
	}
	if p.Count() == 0 {
		s.checkFaults(p, root)
		s.checkTotals(p, root)
	}
	if p.Count() > 0 {
		return nil, p.Err()
	}
	return s, nil
}

func (s *Scenario) setScript(checked *script.Script) {
	if checked != nil {
		if s.written = *checked; s.rowsInferred {
			s.Rows = len(checked.Initial)
		}
		s.Duration = cmp.Or(s.Duration, max(checked.Steps[len(checked.Steps)-1].At+time.Microsecond, s.faultsEnd()))
	}
}

// checkTotals refuses the settings that are wrong only together.
func (s *Scenario) checkTotals(p *input.Problems, root *input.Node) {
	payloads := s.Rows*max(1, len(s.Tables)) + s.Operations()
	if written := int64(payloads) * int64(s.PayloadBytes); written > maxWrittenBytes {
		p.Add(root.LineOf("payload_bytes"), "the payloads come to %s bytes, past the limit of %d GiB",
			humanize.Count(written), maxWrittenBytes>>30)
	}
	if every := s.Log.SegmentEvery; every > 0 && s.Duration/every > maxSegments {
		p.Add(root.LineOf("log"), "the log would move on %s segments, past the limit of %s",
			humanize.Count(s.Duration/every), humanize.Count(maxSegments))
	}
	var polls int64
	for i, c := range s.Captures {
		n := root.Get("captures").Item(i)
		s.checkMistake(&c, p, n)
		if !s.Live {
			checkClock(&c, p, n)
		}
		if c.Every > 0 {
			polls += countPolls(&c, p, n, max(s.Duration, s.faultsEnd()))
		}
	}
	if polls > maxPolls {
		p.Add(root.LineOf("captures"), "the captures would poll %s times in %s, past the limit of %s",
			humanize.Count(polls), humanize.Duration(s.Duration), humanize.Count(maxPolls)).
			Try = "a longer interval for every"
	}
}

// countPolls counts the capture's polls, and refuses an outage or crash that comes after the last.
func countPolls(c *capture.Settings, p *input.Problems, n *input.Node, duration time.Duration) int64 {
	pollsUntil := func(until time.Duration) time.Duration { return (until + c.Every - 1) / c.Every }
	last := pollsUntil(duration+c.Delay) * c.Every
	tooLate := func(key, what string, at time.Duration) {
		if at > last {
			p.Add(n.LineOf(key), "the %s at %s comes after the last poll of %s, at %s",
				what, humanize.Duration(at), input.Quote(c.Name), humanize.Duration(last)).
				Try = "a longer duration"
		}
	}
	for _, o := range c.Outages {
		tooLate("outages", "outage", o.From)
		last = max(last, pollsUntil(o.To)*c.Every)
	}
	for _, at := range c.Crashes {
		tooLate("crashes", "crash", at)
	}
	for _, at := range c.ExtraPolls {
		tooLate("extra_polls", "extra poll", at)
	}
	return int64(last / c.Every)
}
