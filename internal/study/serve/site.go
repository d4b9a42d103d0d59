// Package serve is the lab's web page: choose settings, and they run on the real server.
//
// The browser chooses among built-in scenarios and sets a few numbers. It sends
// no SQL, path or DSN, and is never told why a server failed. Only a POST from
// the page itself starts a run. There is no login: whoever can reach the address
// can run scenarios, within the limits.
package serve

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/htmlview"
)

// Site serves the page, and runs what it asks for on one server.
type Site struct {
	// server is replaced only by whoever has the queue's turn.
	server   atomic.Pointer[pg.Server]
	options  pg.Options
	hosts    []string
	logError func(error)
	queue    queue
	pages    *pageCache
}

// Open opens a server, and returns a site that answers to loopback names and to hosts. It passes
// to logError each error that the page may not show.
func Open(ctx context.Context, options pg.Options, hosts []string, logError func(error)) (*Site, error) {
	server, err := pg.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &Site{options: options, logError: logError, queue: newQueue(), pages: newPageCache()}
	s.server.Store(server)
	for _, host := range slices.Concat(hosts, []string{"localhost", "127.0.0.1", "[::1]"}) {
		s.hosts = append(s.hosts, hostname(host))
	}
	return s, nil
}

// Close closes the site's server. Call it after Serve.
func (s *Site) Close() error { return s.server.Load().Close() }

// Prepare runs the reference day, so that the page opens on it. Call it before Serve.
func (s *Site) Prepare(ctx context.Context) (*result.Result, error) {
	day := parse("")
	article, res, err := s.run(ctx, day, nil)
	if err == nil {
		s.pages.put(day.address(), article)
	}
	return res, err
}

// Serve answers until ctx ends. It then cancels any run, and returns once that has cleaned up.
func (s *Site) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	server := &http.Server{
		Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: clientTimeout, WriteTimeout: clientTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // Serve reports what matters
	err := server.Serve(listener)
	cancel()
	s.queue.close()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// clientTimeout is how long a browser may take to send a request, or to take a part of the answer.
const clientTimeout = 30 * time.Second

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (s *Site) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.showRun)
	mux.HandleFunc("POST /{$}", s.startRun)
	mux.HandleFunc("GET /matrix", s.showMatrix)
	mux.HandleFunc("POST /matrix", s.startMatrix)
	mux.HandleFunc("GET /scenarios", showScenarios)
	mux.HandleFunc("GET /scorecard", s.showScorecard)
	mux.HandleFunc("GET /scenario.yaml", s.download)
	mux.HandleFunc("GET /healthz", s.health)
	mux.Handle("GET /lab.css", asset("text/css", htmlview.Style+shellStyle))
	mux.Handle("GET /lab.js", asset("text/javascript", htmlview.Script+shellScript))
	protected := http.NewCrossOriginProtection().Handler(mux)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		// This stops DNS rebinding. The port is not checked, as a container's may be published on any.
		if !slices.Contains(s.hosts, hostname(r.Host)) {
			const refused = "The lab does not answer to this name.\nTry: localhost, or lab serve --allow-host NAME"
			http.Error(w, refused, http.StatusForbidden)
			return
		}
		protected.ServeHTTP(w, r)
	})
}

func hostname(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

func asset(kind, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind+"; charset=utf-8")
		_, _ = io.WriteString(w, content) // the browser has gone
	}
}
