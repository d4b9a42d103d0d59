package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
)

const checkTimeout = 4 * time.Second

// health says whether PostgreSQL takes a connection, after any new start that it needs.
func (s *Site) health(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	up := s.serverAnswers(ctx)
	if !up && s.server.Load().Throwaway {
		// In turn, as a run may have stopped it on purpose.
		if leave, err := s.queue.enter(ctx, func() {}); err == nil {
			s.replaceDeadServer(context.WithoutCancel(ctx))
			up = s.serverAnswers(ctx)
			leave()
		}
	}
	if !up {
		http.Error(w, "PostgreSQL does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *Site) serverAnswers(ctx context.Context) bool {
	conn, err := s.server.Load().Connect(ctx)
	if err == nil {
		_ = conn.Close(ctx) // it has answered
	}
	return err == nil
}

// replaceDeadServer starts another throwaway if the site's has died, and reports whether it did.
// The caller has the queue's turn.
func (s *Site) replaceDeadServer(ctx context.Context) bool {
	if !s.server.Load().Throwaway || s.serverAnswers(ctx) || ctx.Err() != nil {
		return false
	}
	fresh, err := pg.Open(ctx, s.options)
	if err != nil {
		s.logError(fmt.Errorf("replace the PostgreSQL that has stopped: %w", err))
		return false
	}
	s.logError(errors.Join(errReplaced, s.server.Swap(fresh).Close()))
	return true
}

var errReplaced = errors.New("the lab's PostgreSQL had stopped, so it has started another")

// URL is where a browser on this machine finds a site that listens on address.
func URL(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + address
}

// Check asks the site that listens on address whether it is healthy.
func Check(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, URL(address)+"/healthz", nil)
	if err != nil {
		return fmt.Errorf("check the page: %w", err)
	}
	request.Host = "localhost"
	// A Transport of its own uses no proxy.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: checkTimeout}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("check the page: %w", err)
	}
	defer func() { _ = response.Body.Close() }() // nothing was written
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("check the page: %s answered %s", request.URL, response.Status)
	}
	return nil
}
