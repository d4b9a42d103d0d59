// Package wait sleeps and polls, and gives up when a context ends.
package wait

import (
	"context"
	"time"
)

// Sleep returns after d, or with the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Pause is how long to rest between looks, in a wait that began then. It grows from least, so that a short wait ends
// promptly and a long one leaves the CPU to what it waits for.
func Pause(least time.Duration, began time.Time) time.Duration {
	return max(least, min(time.Since(began)/16, 50*time.Millisecond))
}

// Until asks done, with a Pause between tries, until it says yes or fails.
func Until(ctx context.Context, least time.Duration, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := Sleep(ctx, Pause(least, began)); err != nil {
			return err
		}
	}
}
