package htmlview

import (
	"context"
	"sort"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
)

// judgedCapture is a capture that ran, with the fate of each operation and the evidence for it.
type judgedCapture struct {
	*result.Capture
	index    int
	judgment *saved.Fates
	evidence *change.Evidence
}

func judge(ctx context.Context, run *saved.Run) ([]judgedCapture, error) {
	fates, err := run.Fates(ctx, run.Ran()...)
	if err != nil {
		return nil, err
	}
	var captures []judgedCapture
	for i := range run.Result.Captures {
		if c := &run.Result.Captures[i]; c.Score != nil {
			captures = append(captures, judgedCapture{c, i, fates[i], &run.Evidence[i]})
		}
	}
	return captures, nil
}

func (c judgedCapture) pollsBefore(at time.Duration) int {
	return sort.Search(len(c.evidence.Polls), func(i int) bool { return c.evidence.Polls[i].At >= at })
}

func (c judgedCapture) pollsIn(e excerpt) []change.Poll {
	return c.evidence.Polls[c.pollsBefore(e.from):c.pollsBefore(e.to+1)]
}
