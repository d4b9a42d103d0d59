package scorecard

import "github.com/cdclab/cdclab/internal/result"

// Judge gives a trial's verdict to an audit of any scenario, from its result or its error. A trial is there for its
// fault or its snapshot, and has no score if that is missed. This judges whatever did happen.
func Judge(r *result.Result, err error) result.Trial {
	if err != nil {
		return judgeError(result.Trial{}, err)
	}
	happened := *r
	happened.Faults, happened.Circumstances = nil, result.Circumstances{}
	t := judge(result.Trial{}, &happened)
	t.Faults = faultLines(r)
	return t
}
