package hunt

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// earliest calls try for 0, 1, 2 and on for as long as there are more, several at once. It returns the lowest number
// that finds a failure, so the answer does not depend on which was quickest. Higher ones are called off.
func earliest(
	ctx context.Context, jobs int, more func(n int) bool, try func(ctx context.Context, n int) (*failure, error),
) (lowest int, found *failure, _ error) {
	var mu sync.Mutex
	next, running := 0, map[int]context.CancelFunc{}
	group, ctx := errgroup.WithContext(ctx)
	take := func(cancel context.CancelFunc) (n int, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if found != nil || ctx.Err() != nil || !more(next) {
			return 0, false
		}
		running[next] = cancel
		next++
		return next - 1, true
	}
	finish := func(n int, f *failure) {
		mu.Lock()
		defer mu.Unlock()
		if delete(running, n); f == nil || found != nil && lowest < n {
			return
		}
		lowest, found = n, f
		for other, cancel := range running {
			if other > n {
				cancel()
			}
		}
	}
	for range jobs {
		group.Go(func() error {
			ctx, cancel := context.WithCancel(ctx) // once it is called off, there is no lower number left to take
			defer cancel()
			for n, ok := take(cancel); ok; n, ok = take(cancel) {
				f, err := try(ctx, n)
				if finish(n, f); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return lowest, found, err
}
