package serve

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/view/htmlview"
)

// What the page may ask for. The command line takes far more.
const (
	maxRows       = 100_000
	maxOperations = 200_000
	maxIntervals  = 12
	maxCaptures   = 16
	maxPolls      = 20_000
	// maxScanned bounds rows x polls, over the captures that may read the whole table each time.
	maxScanned = 20_000_000
	maxRunTime = 2 * time.Minute
	// maxQueued counts the run in progress too.
	maxQueued = 4
	maxKept   = 16
)

// refusal is an error in the lab's own words, which the page may show.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// parseRun is parse for a run on the page. A download is not held to these limits.
func parseRun(rawQuery string) *request {
	r := parse(rawQuery)
	if len(r.Problems) > 0 {
		return r
	}
	s := r.scenario
	var polls, scanned int64
	for _, c := range s.Captures {
		if c.Every == 0 {
			continue
		}
		n := int64((s.Duration + c.Delay + c.Every - 1) / c.Every)
		rereads := c.Cursor == change.CursorInclusive || c.Lookback > 0
		if polls += n; rereads || c.Method == change.MethodDiff || c.Cursor == change.CursorXmin {
			scanned += n * int64(s.Rows)
		}
	}
	limit := func(key string, n, most int64, cause, try string) {
		if n > most && r.Problems[key] == "" {
			r.Problems[key] = fmt.Sprintf(cause+", and the page takes %s.\nTry: %s, or lab run",
				humanize.Count(n), humanize.Count(most), try)
		}
	}
	limit("rows", int64(s.Rows), maxRows, "That is %s rows", "fewer")
	limit("operations", int64(s.Operations()), maxOperations, "That is %s operations", "fewer")
	limit("every", int64(len(r.Every)), maxIntervals, "That is %s intervals", "fewer")
	limit("every", int64(len(s.Captures)), maxCaptures, "These intervals make %s captures", "fewer intervals")
	limit("every", polls, maxPolls, "These intervals make %s polls", "longer intervals")
	limit("every", scanned, maxScanned, "These polls could scan %s rows", "longer intervals, fewer rows")
	return r
}

// queue has runs take turns, so that none disturbs another's counts.
type queue struct{ places, turn chan struct{} }

func newQueue() queue { return queue{make(chan struct{}, maxQueued), make(chan struct{}, 1)} }

// enter returns when it is the caller's turn. It calls waiting if that is not at once.
func (q queue) enter(ctx context.Context, waiting func()) (leave func(), err error) {
	select {
	case q.places <- struct{}{}:
	default:
		return nil, refuse("The lab is busy with %d other runs.\nTry: again in a moment", maxQueued)
	}
	if len(q.turn) > 0 {
		waiting()
	}
	select {
	case q.turn <- struct{}{}:
		return func() { <-q.turn; <-q.places }, nil
	case <-ctx.Done():
		<-q.places
		return nil, ctx.Err()
	}
}

// close waits for the run in progress, and lets no other begin.
func (q queue) close() { q.turn <- struct{}{} }

// pageCache keeps the latest pages by their address, and always the first, which the site opens on.
type pageCache struct {
	mutex sync.Mutex
	pages map[string]*htmlview.Article
	order []string
}

func newPageCache() *pageCache { return &pageCache{pages: map[string]*htmlview.Article{}} }

func (c *pageCache) get(address string) *htmlview.Article {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.pages[address]
}

func (c *pageCache) put(address string, article *htmlview.Article) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.pages[address] == nil {
		c.order = append(c.order, address)
	}
	if c.pages[address] = article; len(c.order) > maxKept {
		delete(c.pages, c.order[1])
		c.order = slices.Delete(c.order, 1, 2)
	}
}
