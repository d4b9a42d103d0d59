package hunt

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
)

// plan is a scenario that has not been checked, in a form that is easy to change.
type plan struct {
	// Scenario has all but the writes.
	scenario.Scenario
	// steps are folded. An SQL step's To is its place in statements.
	steps      []script.Step
	statements []string
}

func planOf(s *scenario.Scenario) *plan {
	written := s.Script()
	p := &plan{Scenario: *s, steps: slices.Collect(script.Folded(written.Steps)), statements: written.Statements}
	p.Workload = nil
	return p
}

// check returns the scenario, or the reason why it could not run. It lasts until the end of its last case.
func (p *plan) check() (*scenario.Scenario, error) {
	s := p.Scenario
	s.Duration = slices.Max(p.times()).Truncate(p.period()) + p.period()
	if s.Rows == 0 { // which would leave it to the steps
		s.Rows = 1
	}
	return scenario.FromScript(s, &script.Script{Steps: p.steps, Statements: p.statements, Tables: p.Tables})
}

// period is the time between two calls of a tool that runs once. To a stream, any would do.
func (p *plan) period() time.Duration {
	if p.Pipeline == nil || p.Pipeline.Every == 0 {
		return time.Minute
	}
	return max(p.Pipeline.Every, time.Millisecond)
}

// caseLength has a poll in the middle of each case.
func (p *plan) caseLength() time.Duration { return 2 * p.period() }

// times lists those that the plan names, in order, and zero.
func (p *plan) times() []time.Duration {
	times := []time.Duration{0, p.SnapshotUntil}
	for _, step := range p.steps {
		times = append(times, step.At)
	}
	for _, f := range p.Faults {
		times = append(times, f.At, f.At+f.For)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// retime moves each time. The order of any two must not be reversed.
func (p *plan) retime(move func(time.Duration) time.Duration) {
	for i := range p.steps {
		p.steps[i].At = move(p.steps[i].At)
	}
	for i, f := range p.Faults {
		p.Faults[i].At, p.Faults[i].For = move(f.At), move(f.At+f.For)-move(f.At)
	}
	if p.HoldsSnapshot() {
		p.SnapshotUntil = move(p.SnapshotUntil)
	}
}

// insert adds a step after those of its time.
func (p *plan) insert(step script.Step) {
	after := sort.Search(len(p.steps), func(i int) bool { return p.steps[i].At > step.At })
	p.steps = slices.Insert(p.steps, after, step)
}

// split returns an id's table, as the id of its row 0, and the row's number.
func (p *plan) split(id int64) (table, number int64) {
	if number = id; p.HasSchema() {
		_, number = change.SplitID(id)
	}
	return id - number, number
}

// rowsOf returns the numbers of the rows that a step names.
func (p *plan) rowsOf(step script.Step) (numbers []int64) {
	if !step.Writes() {
		return nil
	}
	_, first := p.split(step.ID)
	_, last := p.split(cmp.Or(step.To, step.ID))
	for n := first; step.Continues && n < last; n++ {
		numbers = append(numbers, n)
	}
	return append(numbers, first, last)
}

// renumber moves each row that a step names. A range must stay in one piece.
func (p *plan) renumber(move func(number int64) int64) {
	for i, step := range p.steps {
		for _, id := range []*int64{&p.steps[i].ID, &p.steps[i].To} {
			if table, number := p.split(*id); step.Writes() && number != 0 {
				*id = table + move(number)
			}
		}
	}
}

// with returns a changed copy, less the steps that the change has left with nothing to end or undo.
func (p *plan) with(edit func(*plan)) *plan {
	q := *p
	q.steps, q.Faults = slices.Clone(p.steps), slices.Clone(p.Faults)
	edit(&q)
	open, savepoints := map[int32]bool{}, map[int32]int{}
	q.steps = slices.DeleteFunc(q.steps, func(step script.Step) bool {
		switch {
		case step.Ends():
			return !open[step.Txn]
		case step.Op == change.RollbackTo && savepoints[step.Txn] == 0:
			return true
		case step.Op == change.RollbackTo:
			savepoints[step.Txn]--
		case step.Op == change.Savepoint:
			savepoints[step.Txn]++
		}
		open[step.Txn] = true
		return false
	})
	return &q
}
