package scorecard

import "github.com/cdclab/cdclab/internal/result"

// Judge gives a trial's verdict to an audit of any scenario, from its result or its error. Unlike in a trial, which is
// about one fault, a failure counts even if some fault had nothing to strike.
func Judge(r *result.Result, err error) result.Trial {
	if err != nil {
		return judgeError(result.Trial{}, err)
	}
	struck := *r
	struck.Faults, struck.Refusal = nil, nil
	for _, f := range r.Faults {
		if f.Struck {
			struck.Faults = append(struck.Faults, f)
		}
	}
	if struck.Snapshot == result.NotHeld {
		struck.Snapshot = result.QuietSnapshot
	}
	return judge(result.Trial{}, &struck)
}
