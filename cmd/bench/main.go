//go:build unix

// Command bench runs the lab and its baselines in turn on one throwaway server,
// and prints the ratios. The counts of both are checked, so neither can win by
// doing less. Its times hold only for an idle machine. From the repository's root:
//
//	go run ./cmd/bench [-rounds 3] [-scale 1] [day mutator run drain lag scale proxy faults expose hunt compare]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"

	"github.com/cdclab/cdclab/internal/view/textview"
)

// comparisons are in the order that they run. Each adds its rows to the table.
var comparisons = []struct {
	name string
	run  func(*benchmark, context.Context) error
}{
	{"day", (*benchmark).day},
	{"mutator", (*benchmark).mutator},
	{"run", (*benchmark).wholeRun},
	{"drain", (*benchmark).drain},
	{"lag", (*benchmark).lag},
	{"scale", (*benchmark).scaling},
	{"proxy", (*benchmark).proxy},
	{"faults", (*benchmark).faults},
	{"expose", (*benchmark).expose},
	{"hunt", (*benchmark).hunt},
	{"compare", (*benchmark).compare},
}

func main() {
	b := &benchmark{table: textview.Table{
		Header: []string{"work", "lab", "baseline", "", "ratio"}, Right: []bool{false, true, false, true},
	}}
	format := textview.Terminal
	flag.IntVar(&b.rounds, "rounds", 3, "how many times the lab and each baseline run; the median counts")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the size of every workload but the reference day")
	flag.Var(&format, "format", "table or markdown")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, flag.Args())
	stop()
	if err == nil {
		title := fmt.Sprintf("PostgreSQL %s, %s/%s, %d cores; the median of %d",
			b.server.Version, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.rounds)
		err = textview.Document{textview.Paragraph(title), b.table}.Write(os.Stdout, format)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run runs the named comparisons, or all.
func (b *benchmark) run(ctx context.Context, names []string) (err error) {
	if b.rounds < 1 || b.scale <= 0 {
		return errors.New("-rounds and -scale must be above 0")
	}
	var all []string
	for _, comparison := range comparisons {
		all = append(all, comparison.name)
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return fmt.Errorf("%q is not one of %v", name, all)
		}
	}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.open(ctx); err != nil {
		return err
	}
	for _, comparison := range comparisons {
		if len(names) == 0 || slices.Contains(names, comparison.name) {
			fmt.Fprintln(os.Stderr, comparison.name+"...")
			if err := comparison.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", comparison.name, err)
			}
		}
	}
	return nil
}
