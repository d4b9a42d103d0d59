package hunt

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/scorecard"
)

// Known is the failures that a hunt goes on past. The zero value has none.
type Known struct {
	// No case is made that has every kind of one of the mixes.
	mixes [][]string
	// A run whose every cause is among these is passed over.
	causes []string
}

// causes lists those that a failure can have, as the scorecard names them.
func causes() []string {
	names := []string{
		"phantoms", "corrupt", "reordered", "missing", "stale", "ghost", "repeated", change.Joined.String(),
		result.Exited, result.NoScore,
	}
	for _, fate := range change.Losses {
		names = append(names, fate.String())
	}
	return names
}

// Accept sets a failure aside. It takes a kind, several joined by +, a cause, a scenario's file, or trials as the
// scorecard selects them.
func (k *Known) Accept(name string) error {
	mix := inKindSpelling(strings.Split(name, "+"))
	isMix := !slices.ContainsFunc(mix, func(kind string) bool { return !slices.Contains(Kinds, kind) })
	isCause := slices.Contains(causes(), kindSpelling(name))
	if isCause {
		k.causes = append(k.causes, kindSpelling(name))
	}
	if isMix {
		return k.addMix(name, mix)
	} else if isCause {
		return nil
	}
	if trials, err := scorecard.Select([]string{name}); err == nil {
		k.AcceptTrials(trials)
		return nil
	}
	if _, err := os.Stat(name); err != nil {
		try := "a name from the tables of docs/hunt.md, or a file that lab hunt saved"
		if near := input.Nearest(name, slices.Concat(Kinds, causes())); near != "" {
			try = near
		}
		return &input.Error{Cause: "no kind, cause, trial or file is named " + input.Quote(name), Try: try}
	}
	s, err := scenario.Load(name, scenario.Overrides{})
	if err != nil {
		return err
	}
	return k.addMix(name, planOf(s).telling())
}

// AcceptTrials sets aside what each has besides plain writes. One that has nothing else is passed over.
func (k *Known) AcceptTrials(trials []scorecard.Trial) {
	for _, trial := range trials {
		s, _ := scenario.LoadBuiltin(trial.Name, scenario.Overrides{}) // the scorecard has loaded it
		if mix := planOf(s).telling(); len(mix) > 0 {
			k.mixes = append(k.mixes, mix)
		}
	}
}

func (k *Known) addMix(name string, mix []string) error {
	if !slices.ContainsFunc(mix, func(kind string) bool { return kind != update && kind != upsert }) {
		return &input.Error{
			Cause: fmt.Sprintf("%s is plain writes, which every case has", input.Quote(name)),
			Try:   "the failure's cause, such as overwritten",
		}
	}
	k.mixes = append(k.mixes, mix)
	return nil
}

// covers reports whether the plan has all of a known mix.
func (k *Known) covers(p *plan) bool {
	has := p.kinds()
	return slices.ContainsFunc(k.mixes, func(mix []string) bool {
		return !slices.ContainsFunc(mix, func(kind string) bool { return has[kind] == 0 })
	})
}

// news returns the causes of a verdict that are not known.
func (k *Known) news(verdict *result.Trial) []string {
	return slices.DeleteFunc(strings.Split(verdict.Cause, ", "), func(cause string) bool {
		return slices.Contains(k.causes, cause)
	})
}

func (k *Known) names() []string {
	names := slices.Clone(k.causes)
	for _, mix := range k.mixes {
		names = append(names, strings.Join(mix, "+"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
