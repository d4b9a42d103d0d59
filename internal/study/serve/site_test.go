package serve

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/view/htmlview"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// long is a run that lasts until it is cancelled, or ten seconds.
const long = "/?scenario=live&operations=100"

type rig struct {
	*Site
	t        *testing.T
	url      string
	failures chan error
	// stop returns once the site has.
	stop func()
}

// guest makes a site use a server that the test has.
func guest(server *pg.Server) pg.Options { return pg.Options{DSN: pgtest.DSN(server)} }

// shared makes a site use the server that the package's tests share.
func shared(t *testing.T) pg.Options {
	return pg.Options{DSN: pgtest.DSN(pgtest.Disposable(t)), Disposable: true}
}

// own gives a site a throwaway.
func own() pg.Options { return pg.Options{BinDir: os.Getenv("LAB_PG_BIN")} }

func start(t *testing.T, options pg.Options) *rig {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, url: URL(listener.Addr().String()), failures: make(chan error, 10)}
	r.Site, err = Open(t.Context(), options, []string{"Lab.example:80"}, func(err error) { r.failures <- err })
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := r.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	}()
	r.stop = func() { cancel(); <-done }
	t.Cleanup(func() {
		r.stop()
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// ask sends a request with pairs of header names and values.
func (r *rig) ask(method, path string, headers ...string) *http.Response {
	r.t.Helper()
	request, err := http.NewRequest(method, r.url+path, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (r *rig) text(response *http.Response) string {
	r.t.Helper()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return string(body)
}

// until returns the first message with the status, or else the last.
func (r *rig) until(response *http.Response, status string) message {
	r.t.Helper()
	for decoder := json.NewDecoder(response.Body); ; {
		var m message
		if err := decoder.Decode(&m); err != nil {
			r.t.Fatal(err)
		}
		if m.Status == "" || status != "" && strings.HasPrefix(m.Status, status) {
			return m
		}
	}
}

func TestOnlyThePageItselfIsAnswered(t *testing.T) {
	r := start(t, shared(t))
	for _, test := range []struct {
		method, header, value string
		want                  int
	}{
		{"GET", "Host", "localhost:1234", 200},
		{"GET", "Host", "[::1]:8080", 200},
		{"GET", "Host", "LAB.example:9", 200},
		{"GET", "Host", "other.example", 403},
		{"GET", "Host", "localhost.other.example:8080", 403},
		{"POST", "Host", "other.example", 403},
		{"POST", "Sec-Fetch-Site", "cross-site", 403},
		{"POST", "Sec-Fetch-Site", "same-site", 403},
		{"POST", "Origin", "http://other.example", 403},
	} {
		response := r.ask(test.method, "/?scenario=tie", test.header, test.value)
		if response.StatusCode != test.want || response.Header.Get("Content-Security-Policy") != contentPolicy {
			t.Errorf("%v: %s with %v", test, response.Status, response.Header)
		}
	}
	for from, want := range map[string]bool{
		"none": true, "same-origin": true, "same-site": false, "cross-site": false, "": false,
	} {
		page := r.text(r.ask("GET", "/?scenario=tie", "Sec-Fetch-Site", from))
		if got := strings.Contains(page, "data-start"); got != want {
			t.Errorf("a visit from %q starts a run: %v", from, got)
		}
	}
	if r.pages.get("/?scenario=tie") != nil {
		t.Error("one of them ran")
	}
}

func TestQueueCancelAndStop(t *testing.T) {
	server := pgtest.Own(t, pg.Options{})
	r := start(t, guest(server))
	first := r.ask("POST", long)
	r.until(first, "writing")
	var waiting []*http.Response
	for range maxQueued - 1 {
		waiting = append(waiting, r.ask("POST", "/?scenario=tie")) // its first line says that it waits
	}
	if m := r.until(r.ask("POST", "/?scenario=tie"), ""); !strings.Contains(m.Error, "busy") {
		t.Errorf("one too many got %+v", m)
	}
	_ = first.Body.Close()
	for _, response := range waiting {
		if m := r.until(response, ""); m.Address != "/?scenario=tie" {
			t.Errorf("a waiting run got %+v", m)
		}
	}

	r.until(r.ask("POST", long), "writing")
	r.stop()
	if len(r.pages.order) != 1 {
		t.Errorf("a cancelled run went on to its end: %v are kept", r.pages.order)
	}
	var left int
	conn, err := server.Connect(t.Context())
	if err == nil {
		defer func() { _ = conn.Close(t.Context()) }()
		err = conn.QueryRow(t.Context(), `
			SELECT (SELECT count(*) FROM pg_tables WHERE tablename = 'items')
			     + (SELECT count(*) FROM pg_replication_slots) + (SELECT count(*) FROM pg_publication)`).Scan(&left)
	}
	if err != nil || left > 0 || len(r.failures) > 0 {
		t.Errorf("%d objects are left, after %d failures (error %v)", left, len(r.failures), err)
	}
}

func TestAServersTroubleStaysOffThePage(t *testing.T) {
	given := pgtest.Own(t, pg.Options{})
	r := start(t, guest(given))
	address := strings.TrimPrefix(r.url, "http://")
	if err := Check(t.Context(), address); err != nil {
		t.Error(err)
	}
	if m := r.until(r.ask("POST", "/?scenario=retention"), ""); !strings.Contains(m.Error, "--disposable") {
		t.Errorf("a guest that would fill the log got %+v", m)
	}
	if m := r.until(r.ask("POST", "/?scenario=crash-idle"), ""); !strings.Contains(m.Error, "stops the server") {
		t.Errorf("a guest that would crash the server got %+v", m)
	}

	if err := given.Crash(t.Context()); err != nil {
		t.Fatal(err)
	}
	m := r.until(r.ask("POST", "/?scenario=tie"), "")
	if m.Error != "The lab could not finish the run. The output of lab serve says why." || len(r.failures) != 1 {
		t.Errorf("got %+v, and %d failures", m, len(r.failures))
	}
	if err := Check(t.Context(), address); err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("the check says %v", err)
	}
}

func TestADeadThrowawayIsReplaced(t *testing.T) {
	t.Parallel()
	r := start(t, own())
	crash := func() {
		if err := r.server.Load().Crash(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	crash()
	if m := r.until(r.ask("POST", "/?scenario=tie"), ""); m.Body == "" {
		t.Errorf("a run got %+v", m)
	}
	crash()
	if response := r.ask("GET", "/healthz"); response.StatusCode != http.StatusOK {
		t.Errorf("the check got %s", response.Status)
	}
	// A crash that a scenario asks for is no death.
	if m := r.until(r.ask("POST", "/?scenario=crash-undelivered"), ""); m.Body == "" {
		t.Errorf("a run that crashes the server got %+v", m)
	}
	if len(r.failures) != 2 || !errors.Is(<-r.failures, errReplaced) {
		t.Errorf("the lab's output does not tell of just two new servers")
	}
}

// One person's run is real. As it takes ten seconds, the other's is put in the cache by hand.
func TestEachRunOnTheRealClockHasItsOwnAddress(t *testing.T) {
	t.Parallel()
	r := start(t, own())
	mine := r.until(r.ask("POST", long), "")
	theirs := parse(strings.TrimPrefix(long, "/?") + "&run=theirs").address()
	r.pages.put(theirs, &htmlview.Article{Body: "their result"})
	for address, want := range map[string]string{mine.Address: string(mine.Body), theirs: "their result", long: ""} {
		if page := r.text(r.ask("GET", address)); !strings.Contains(page, "<main>"+want+"</main>") {
			t.Errorf("%s shows another result", address)
		}
	}
	if !strings.HasPrefix(mine.Address, long+"&run=") {
		t.Errorf("the run got %+v", mine)
	}
}

func TestTheCacheKeepsTheFirstAndTheLatest(t *testing.T) {
	s := newPageCache()
	for i := range 2 * maxKept {
		s.put(strconv.Itoa(i), &htmlview.Article{})
	}
	for i := range 2 * maxKept {
		if kept := s.get(strconv.Itoa(i)) != nil; kept != (i == 0 || i > maxKept) {
			t.Errorf("page %d is kept: %v", i, kept)
		}
	}
}

func TestURL(t *testing.T) {
	for address, want := range map[string]string{
		":80": "http://127.0.0.1:80", "0.0.0.0:80": "http://127.0.0.1:80",
		"[::]:80": "http://127.0.0.1:80", "[::1]:80": "http://[::1]:80",
	} {
		if got := URL(address); got != want {
			t.Errorf("%s is at %s, want %s", address, got, want)
		}
	}
}
