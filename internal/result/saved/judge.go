package saved

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/tally"
)

// Events returns what a capture delivered, in order. An error ends the sequence.
func (r *Run) Events(capture int) iter.Seq2[change.Event, error] { return r.events(capture, unchanged) }

func (r *Run) events(capture int, through func(io.Reader) io.Reader) iter.Seq2[change.Event, error] {
	layout := events
	if r.Result != nil && r.Result.Format == 1 {
		layout = eventsOfFormat1
	}
	return layout.read(filepath.Join(r.Dir, eventsFile(capture)), through)
}

// Judge loads the run, and tallies a capture's events. It reads them once, and remembers.
// Different captures of a loaded run may be judged at the same time.
func (r *Run) Judge(ctx context.Context, capture int) (*tally.Judgment, error) {
	if err := r.Load(); err != nil {
		return nil, err
	}
	if r.judgments[capture] != nil {
		return r.judgments[capture], nil
	}
	c := &r.Result.Captures[capture]
	if c.Unavailable != "" {
		return nil, fmt.Errorf("capture %q did not run: %s", c.Name, c.Unavailable)
	}
	var failure error
	judgment := tally.Judge(r.Truth, func(yield func(change.Event) bool) {
		for event, err := range r.Events(capture) {
			if failure = cmp.Or(err, ctx.Err()); failure != nil || !yield(event) {
				return
			}
		}
	}, &r.Evidence[capture])
	if failure != nil {
		return nil, failure
	}
	if c.Score != nil && c.Delivered != judgment.Delivered {
		return nil, badFolder("read %s: it has %d events, and %s says %d",
			filepath.Join(r.Dir, eventsFile(capture)), judgment.Delivered, resultFile, c.Delivered)
	}
	r.judgments[capture] = judgment
	return judgment, nil
}

// Ran lists the captures that ran.
func (r *Run) Ran() (ran []int) {
	for i, c := range r.Result.Captures {
		if c.Unavailable == "" {
			ran = append(ran, i)
		}
	}
	return ran
}

// JudgeAll judges every capture that ran. The others' judgments are nil.
func (r *Run) JudgeAll(ctx context.Context) ([]*tally.Judgment, error) {
	return r.JudgeEach(ctx, r.Ran())
}

// JudgeEach judges these captures in parallel. What it returns runs parallel to Result.Captures.
func (r *Run) JudgeEach(ctx context.Context, captures []int) ([]*tally.Judgment, error) {
	if err := r.Load(); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // each holds a replica in memory
	for _, i := range slices.Backward(captures) { // the log comes last by custom, and takes longest
		group.Go(func() error {
			_, err := r.Judge(ctx, i)
			return err
		})
	}
	return r.judgments, group.Wait()
}
