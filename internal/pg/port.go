package pg

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// A server's port lies below those that the system gives to clients, one of which could otherwise take it while the
// server is starting or down.
const firstPort, portCount = 20_000, 12_000

// Each lab begins at a place of its own, and goes through the ports in turn.
var portOffset, portsTried = rand.N[int64](portCount), new(atomic.Int64)

// ReservePort holds a free port on loopback, for a server to take once the listener is closed.
func ReservePort() (probe net.Listener, err error) {
	for range 1000 {
		port := firstPort + (portOffset+portsTried.Add(1))%portCount
		if probe, err = net.Listen("tcp", fmt.Sprint(loopback, ":", port)); err == nil {
			return probe, nil
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}
