//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/pipeline/consumertest"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/study/scorecard"
)

// hunt gives the cases a second of lab hunt on the sound consumer, beside lab scorecard, which starts a server and
// the pipeline for each of its scenarios. Both have their default settings.
func (b *benchmark) hunt(ctx context.Context) error {
	p, err := consumertest.Pipeline("snapshot")
	if err != nil {
		return err
	}
	var hunted result.Hunt
	var card result.Scorecard
	took, err := b.medians(ctx,
		func(ctx context.Context) (sample, error) {
			runs := 1 + b.scaled(5*scorecard.DefaultJobs())
			return study(ctx, b, &hunted, p, "hunt", "--seed=1", fmt.Sprint("--runs=", runs))
		},
		func(ctx context.Context) (sample, error) { return study(ctx, b, &card, p, "scorecard") })
	if err != nil {
		return err
	}
	trials := len(card.Pipelines[0].Trials)
	perCase, perTrial := took[0].wall/time.Duration(hunted.Cases), took[1].wall/time.Duration(trials)
	b.row(fmt.Sprintf("a hunt of %d cases, with %d faults", hunted.Cases, hunted.Faults),
		fmt.Sprintf("%.1f a second", 1/perCase.Seconds()), fmt.Sprintf("a scorecard of %d trials", trials),
		fmt.Sprintf("%.1f a second", 1/perTrial.Seconds()), ratio(perTrial, perCase, "faster"))
	return checkCount("runs that could not be judged", int64(hunted.Unjudged), 0)
}

// study runs a command of the lab on the consumer, in the benchmark's folder, and reads its JSON. It must exit 0.
func study[T any](ctx context.Context, b *benchmark, into *T, p pipeline.Pipeline, args ...string) (sample, error) {
	args = slices.Concat([]string{"-C", b.dir, "-u", "LAB_DSN", b.lab()}, args,
		[]string{"--format=json", "--events=" + string(p.Events), "--snapshot", "--any-table", "--"}, p.Command)
	s, out, err := timedCommand(ctx, nil, "env", args...)
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(out, into)
}
