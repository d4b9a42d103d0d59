package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
	"github.com/cdclab/cdclab/internal/scenario"
)

// liveBars is the most captures that a live run shows a bar for.
const liveBars = 12

// showProgress draws a bar for the writes, and in a live run one for each
// capture, which trails them by what it has lost or has yet to read. It draws
// nothing unless w is a terminal. Stop erases the bars.
func showProgress(w io.Writer, s *scenario.Scenario) (watch func(experiment.Progress), stop func()) {
	if !isTerminal(w) {
		return nil, func() {}
	}
	var latest atomic.Pointer[experiment.Progress]
	latest.Store(&experiment.Progress{Phase: experiment.Preparing})
	writes := int64(s.Operations())

	view := mpb.New(mpb.WithOutput(w), mpb.WithWidth(30), mpb.WithRefreshRate(100*time.Millisecond))
	add := func(name, detail func(*experiment.Progress) string) *mpb.Bar {
		text := func(of func(*experiment.Progress) string) decor.Decorator {
			return decor.Any(func(decor.Statistics) string { return " " + of(latest.Load()) + " " }, decor.WCSyncWidthR)
		}
		// A bar created with no total never completes by itself, so it stays until stop.
		bar := view.New(0, mpb.BarStyle().Lbound("").Filler("█").Tip("█").Padding("░").Rbound(""),
			mpb.PrependDecorators(text(name)), mpb.AppendDecorators(text(detail)))
		bar.SetTotal(writes, false)
		return bar
	}
	bars := []*mpb.Bar{add(
		func(p *experiment.Progress) string { return string(p.Phase) },
		func(p *experiment.Progress) string {
			return fmt.Sprintf("%s of %s at %s",
				humanize.Count(p.Applied), humanize.Plural(writes, "write"), humanize.Clock(p.At, time.Second))
		},
	)}
	for i := 0; s.Live && i < min(len(s.Captures), liveBars); i++ {
		bars = append(bars, add(
			func(*experiment.Progress) string { return humanize.Text(s.Captures[i].Name) },
			func(p *experiment.Progress) string {
				if len(p.Delivered) == 0 {
					return ""
				}
				return humanize.Plural(p.Delivered[i], "row") + " delivered"
			},
		))
	}

	watch = func(p experiment.Progress) {
		latest.Store(&p)
		bars[0].SetCurrent(p.Applied)
		for i, bar := range bars[1:] {
			bar.SetCurrent(min(p.Delivered[i], writes))
		}
	}
	return watch, func() {
		for _, bar := range bars {
			bar.Abort(true)
		}
		view.Wait()
	}
}

// isTerminal reports whether w is one on which a line can be redrawn.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// showStatus keeps a line up to date on a terminal, and elsewhere prints one now and then. Stop erases it.
func showStatus(w io.Writer, status func() string) (stop func()) {
	every, erase, end := 5*time.Second, "", "\n"
	if isTerminal(w) {
		every, erase, end = 200*time.Millisecond, "\r\x1b[K", ""
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for start := time.Now(); wait.Sleep(ctx, every) == nil; {
			fmt.Fprint(w, erase, humanize.Clock(time.Since(start), time.Second), " ", status(), end)
		}
		fmt.Fprint(w, erase)
	}()
	return func() { cancel(); <-stopped }
}
