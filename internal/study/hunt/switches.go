package hunt

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/cdclab/cdclab/internal/fault"
)

// switches says which kinds are on. Leaving many off is what makes rare mixes likely: if every case had truncates and
// kills, none would ever fill a queue or reach a long transaction's end.
type switches map[string]bool

// chances has the share of the runs in which a kind is on, where that is not usualChance. The rarer ones cost much
// time, or end or hide what comes after them.
var chances = map[string]float64{
	insert: 0.9, rowRange: 0.9, transaction: 0.9, deletion: 0.9, rollback: 0.8,
	string(fault.CaughtUp): 0.9, string(fault.Undelivered): 0.8, string(fault.Kill): 0.9,
	string(fault.Restart): 0.3, string(fault.Crash): 0.3, string(fault.Failover): 0.25,
	truncate: 0.25, longTransaction: 0.2, largeTransaction: 0.5, bulkDelete: 0.4, hugeKeys: 0.3,
	addColumn: 0.25, retypeColumn: 0.25, renameColumn: 0.25, dropColumn: 0.25, attachPartition: 0.8,
	defaultIdentity: 0.5, largeValues: 0.3, softDeletes: 0.1, coarseStamps: 0.15, streaming: 0.8, manyRows: 0.1,
}

const usualChance = 0.6

// allows reports whether the pipeline's claims and the server leave room for a kind.
func (g *Generator) allows(kind string) bool {
	p, own := g.Pipeline, g.Given.HasSchema()
	switch {
	case slices.Contains(faultKinds, kind):
		f := fault.Fault{Kind: fault.Kind(kind)}
		return (p == nil || p.Allows(f) == nil) && (!f.Kind.StopsServer() || !g.Guest)
	case slices.Contains(schemaKinds, kind), kind == attachPartition:
		return !own && (p == nil || p.AnyTable)
	case kind == snapshot, kind == string(fault.MidSnapshot):
		return p == nil || p.Allows(fault.Fault{When: fault.MidSnapshot}) == nil
	case kind == streaming:
		return !g.Guest || g.Disposable
	case slices.Contains([]string{hugeKeys, softDeletes, manyRows, retypeColumn, renameColumn, dropColumn}, kind):
		return !own
	}
	return true
}

// drawSwitches turns kinds on for run n. Every other run has a schema, and they take turns.
func (g *Generator) drawSwitches(n int, random *rand.Rand) switches {
	on, turn := switches{}, (g.Seed+uint64(n))%uint64(2*len(schemaKinds))
	for _, kind := range Kinds {
		chance, unusual := chances[kind]
		if !unusual {
			chance = usualChance
		}
		drawn := random.Float64() < chance
		if i := slices.Index(schemaKinds, kind); i >= 0 {
			drawn = turn == uint64(2*i+1)
		}
		on[kind] = drawn && g.allows(kind)
	}
	for _, mix := range g.Known.mixes { // those with a step or a fault are left to each case
		onlySettings := !slices.ContainsFunc(mix, func(kind string) bool { return !isSetting(kind) })
		if len(mix) == 1 || onlySettings {
			on.breakUp(mix, random)
		}
	}
	on.settleConflicts()
	return on
}

func isSetting(kind string) bool {
	return slices.Contains(settingKinds, kind) || slices.Contains(schemaKinds, kind)
}

// settleConflicts turns off what cannot go with the rest.
func (on switches) settleConflicts() {
	offIf := func(conflict bool, kinds ...string) {
		for _, kind := range kinds {
			on[kind] = on[kind] && !conflict
		}
	}
	schema := slices.ContainsFunc(schemaKinds, func(kind string) bool { return on[kind] })
	offIf(schema, hugeKeys, softDeletes)
	offIf(!on["partitions"], attachPartition)
	offIf(on["shop"], retypeColumn, renameColumn, dropColumn) // its first table has no payload
	offIf(on[attachPartition], addColumn, retypeColumn, renameColumn, dropColumn, longTransaction)
	offIf(on[softDeletes], rekey)
	offIf(!on[snapshot], string(fault.MidSnapshot))
	offIf(!on[snapshot] || schema || on[largeValues], manyRows)
	offIf(!on[transaction], longTransaction, rewrite)
	offIf(!on[insert] || !on[rowRange], largeTransaction)
	offIf(!on[largeTransaction] || !on[deletion], bulkDelete)
	offIf(!on[largeTransaction] && !on[largeValues], streaming) // nothing else would be streamed
	offIf(on[longTransaction], truncate, addColumn, retypeColumn, renameColumn, dropColumn)
}

// some keeps about two in three of the steps and faults that are on, for one case.
func (on switches) some(known *Known, random *rand.Rand) switches {
	some := maps.Clone(on)
	for _, kind := range Kinds {
		some[kind] = on[kind] && (isSetting(kind) || random.IntN(3) > 0)
	}
	for _, mix := range known.mixes {
		some.breakUp(slices.DeleteFunc(slices.Clone(mix), func(kind string) bool {
			return on[kind] && isSetting(kind) // a case cannot turn it off
		}), random)
	}
	return some
}

// breakUp turns one kind of a mix off, if all are on.
func (on switches) breakUp(mix []string, random *rand.Rand) {
	if len(mix) > 0 && len(on.among(mix)) == len(mix) {
		on[pick(random, mix...)] = false
	}
}

// among returns those of the kinds that are on.
func (on switches) among(kinds []string) []string {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return !on[kind] })
}

// share is that of the writes that have a kind, which is 0 if it is off.
func (on switches) share(kind string, share float64) float64 {
	if on[kind] {
		return share
	}
	return 0
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
