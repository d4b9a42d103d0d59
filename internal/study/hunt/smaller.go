package hunt

import (
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/script"
)

// A pass proposes plans that are simpler than one that failed, the boldest first. They need not be valid.
type pass func(*failure) []*plan

// passes are in the order of what each saves the later ones.
var passes = []pass{
	keepBlamed, updateOnly, dropCases(4), dropCases(2), dropCases(1), dropSettings, keepOneFault, dropSteps(16),
	dropSteps(8), dropSteps(4), dropFaults, dropTransactions, dropSteps(2), dropSteps(1), simplifySteps, simplifyFaults,
	renumberRows, tidyTimes,
}

// proposal is plan number n of a pass.
type proposal struct {
	*plan
	pass, n int
}

// propose lists the plans of every pass. Those that come before the last one taken go to the end.
func propose(f *failure, last proposal) (proposals []proposal) {
	var earlier []proposal
	for pass, plans := range passes {
		for n, p := range plans(f) {
			if pass < last.pass || pass == last.pass && n < last.n {
				earlier = append(earlier, proposal{p, pass, n})
			} else {
				proposals = append(proposals, proposal{p, pass, n})
			}
		}
	}
	return append(proposals, earlier...)
}

// removeSteps leaves the end of each transaction, which goes with the last of its other steps.
func (p *plan) removeSteps(remove func(script.Step) bool) {
	p.steps = slices.DeleteFunc(p.steps, func(step script.Step) bool { return !step.Ends() && remove(step) })
}

// removeCases takes out the steps and faults of the cases that match, and the time that they took.
func (p *plan) removeCases(remove func(n time.Duration) bool) {
	length := p.caseLength()
	p.removeSteps(func(step script.Step) bool { return remove(step.At / length) })
	p.Faults = slices.DeleteFunc(p.Faults, func(f fault.Fault) bool { return remove(f.At / length) })
	p.retime(func(at time.Duration) (moved time.Duration) {
		for n := range at/length + 1 {
			if !remove(n) {
				moved += min(length, at-n*length)
			}
		}
		return moved
	})
}

// keepBlamed guesses that the row of the failure's story is all that matters, or else its case. The fault may be in
// an earlier case, as a first copy lasts for several.
func keepBlamed(f *failure) []*plan {
	blamed := func(step script.Step) bool { return slices.Contains(f.rowsOf(step), f.row) }
	if !slices.ContainsFunc(f.steps, blamed) {
		return nil
	}
	keepRow := func(p *plan) { p.removeSteps(func(step script.Step) bool { return !blamed(step) }) }
	cases := f.with(func(p *plan) {
		p.removeCases(func(n time.Duration) bool {
			return !slices.ContainsFunc(f.steps, func(step script.Step) bool {
				return step.At/f.caseLength() == n && blamed(step)
			})
		})
	})
	row := cases.with(keepRow)
	return []*plan{row.with(func(p *plan) { p.Faults = nil }), row, cases, f.with(keepRow)}
}

// updateOnly puts one update in place of all the steps. Any write will do if the first copy is wrong. If a value is,
// it takes many rows: the lab makes a write's values from its number, so dropping an earlier one changes them.
func updateOnly(f *failure) []*plan {
	if len(f.steps) <= 1 {
		return nil
	}
	one := script.Step{At: f.steps[0].At, Op: change.Update, ID: 1}
	many := script.Step{At: one.At, Op: change.Update, ID: 1, To: largeRows, Continues: true}
	return []*plan{
		f.with(func(p *plan) { p.steps = []script.Step{one} }),
		f.with(func(p *plan) { p.Rows, p.steps, p.Faults = largeRows, []script.Step{many}, nil }),
	}
}

func dropCases(size time.Duration) pass {
	return func(f *failure) (plans []*plan) {
		for from := time.Duration(0); from*f.caseLength() <= slices.Max(f.times()); from += size {
			plans = append(plans, f.with(func(p *plan) {
				p.removeCases(func(n time.Duration) bool { return from <= n && n < from+size })
			}))
		}
		return plans
	}
}

// keepOneFault tries with none, and then with each alone.
func keepOneFault(f *failure) []*plan {
	plans := []*plan{f.with(func(p *plan) { p.Faults = nil })}
	for _, struck := range f.Faults {
		plans = append(plans, f.with(func(p *plan) { p.Faults = []fault.Fault{struck} }))
	}
	return plans
}

func dropFaults(f *failure) (plans []*plan) {
	for i := range f.Faults {
		plans = append(plans, f.with(func(p *plan) { p.Faults = slices.Delete(p.Faults, i, i+1) }))
	}
	return plans
}

// dropSettings keeps the tables and settings that the user gave.
func dropSettings(f *failure) (plans []*plan) {
	edits := []func(*plan){
		func(p *plan) { p.Settings = f.given.Settings },
		func(p *plan) { p.DefaultIdentity = false },
		func(p *plan) { p.PayloadBytes = 0 },
		func(p *plan) { p.SoftDeletes = false },
		func(p *plan) { p.Precision = 0 },
		func(p *plan) {
			if !slices.ContainsFunc(p.Faults, func(f fault.Fault) bool { return f.When == fault.MidSnapshot }) {
				p.SnapshotUntil = 0
			}
		},
		func(p *plan) {
			if !f.given.HasSchema() {
				p.moveToItems()
			}
		},
	}
	plans = append(plans, f.with(func(p *plan) {
		for _, edit := range edits {
			edit(p)
		}
	}))
	for _, edit := range edits {
		plans = append(plans, f.with(edit))
	}
	return plans
}

func (p *plan) moveToItems() {
	for i, step := range p.steps {
		_, p.steps[i].ID = p.split(step.ID)
		_, p.steps[i].To = p.split(step.To)
	}
	p.Schema, p.Tables = scenario.Schema{}, nil
}

// dropTransactions takes each out, or else leaves its writes to be made one by one when it would have ended.
func dropTransactions(f *failure) (plans []*plan) {
	for _, end := range f.steps {
		if !end.Ends() {
			continue
		}
		without := f.with(func(p *plan) { p.removeSteps(func(step script.Step) bool { return step.Txn == end.Txn }) })
		plans = append(plans, without, without.with(func(p *plan) {
			for _, step := range f.steps {
				if step.Txn == end.Txn && step.Writes() {
					step.At, step.Txn = end.At, 0
					p.insert(step)
				}
			}
		}))
	}
	return plans
}

func dropSteps(size int) pass {
	return func(f *failure) (plans []*plan) {
		for from := 0; from < len(f.steps); from += size {
			plans = append(plans, f.with(func(p *plan) {
				ends := slices.DeleteFunc(slices.Clone(f.steps[from:min(from+size, len(f.steps))]),
					func(step script.Step) bool { return !step.Ends() })
				p.steps = slices.Replace(p.steps, from, min(from+size, len(f.steps)), ends...)
			}))
		}
		return plans
	}
}

// stepEdits make a write plainer, or its range shorter.
var stepEdits = []func(*script.Step){
	func(s *script.Step) { s.Txn = 0 },
	func(s *script.Step) { s.Stamping, s.Shift = script.StampNow, 0 },
	func(s *script.Step) { s.KeepPayload = false },
	func(s *script.Step) { cutRange(s, s.ID, s.ID) },
	func(s *script.Step) { cutRange(s, s.ID, s.ID+(s.To-s.ID)/2) },
	func(s *script.Step) { cutRange(s, s.To-(s.To-s.ID)/2, s.To) },
	func(s *script.Step) {
		if s.Op != change.Insert && s.Op != change.Truncate {
			if s.Op = change.Update; !s.Continues {
				s.To = 0
			}
		}
	},
}

func cutRange(s *script.Step, first, last int64) {
	if !s.Continues {
		return
	}
	if s.ID, s.To, s.Continues = first, last, first < last; first == last {
		s.To = 0
	}
}

func simplifySteps(f *failure) (plans []*plan) {
	for i, step := range f.steps {
		if step.Writes() {
			for _, edit := range stepEdits {
				plans = append(plans, f.with(func(p *plan) { edit(&p.steps[i]) }))
			}
		}
	}
	return plans
}

// simplifyFaults prefers the default moment, and a kill to any fault that does no more harm.
func simplifyFaults(f *failure) (plans []*plan) {
	for i, struck := range f.Faults {
		plainest := fault.Kill
		if struck.Kind.MayLoseSlot() {
			plainest = fault.DropSlot
		}
		plans = append(plans,
			f.with(func(p *plan) { p.Faults[i].Kind = plainest }),
			f.with(func(p *plan) { p.Faults[i].For = 0 }),
			f.with(func(p *plan) {
				if struck.When.NeedsCommit() {
					p.Faults[i].When = fault.CaughtUp
				}
			}))
	}
	return plans
}

// renumberRows counts the rows in use from 1, in a smaller table. Failing that, it keeps the far ones or all.
func renumberRows(f *failure) (plans []*plan) {
	var used []int64
	for _, step := range f.steps {
		used = append(used, f.rowsOf(step)...)
	}
	slices.Sort(used)
	used = slices.DeleteFunc(slices.Compact(used), func(n int64) bool { return n == 0 })
	initial, _ := slices.BinarySearch(used, int64(f.Rows)+1)
	for _, keepFar := range []bool{false, true} {
		for _, rows := range []int{initial, f.Rows / 16, f.Rows / 2, f.Rows} {
			plans = append(plans, f.with(func(p *plan) {
				p.Rows = max(rows, initial, 1)
				p.renumber(func(n int64) int64 {
					rank, _ := slices.BinarySearch(used, n)
					if keepFar && n >= farRows {
						return n
					} else if rank >= initial {
						rank += p.Rows - initial
					}
					return int64(rank + 1)
				})
			}))
		}
	}
	if initial > 0 {
		plans = append(plans, f.with(func(p *plan) { p.Rows = int(used[initial-1]) }))
	}
	return plans
}

// tidyTimes spaces them evenly. Failing that, it keeps each between the same two polls.
func tidyTimes(f *failure) []*plan {
	apart := f.with(func(p *plan) { // a fault comes before the steps of its instant, and should read so
		for i, struck := range p.Faults {
			if slices.ContainsFunc(p.steps, func(step script.Step) bool { return step.At == struck.At }) {
				p.Faults[i].At = max(0, struck.At-time.Microsecond)
			}
		}
	})
	times, period := apart.times(), f.period()
	rank := func(at time.Duration) time.Duration {
		i, _ := slices.BinarySearch(times, at)
		return time.Duration(i)
	}
	space := (period / 6).Truncate(time.Microsecond)
	return []*plan{
		apart.with(func(p *plan) { p.retime(func(at time.Duration) time.Duration { return rank(at) * space }) }),
		apart.with(func(p *plan) {
			p.retime(func(at time.Duration) time.Duration {
				poll := at.Truncate(period)
				return min(poll+(rank(at)-rank(poll))*space, poll+period-space)
			})
		}),
	}
}
