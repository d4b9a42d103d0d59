package serve

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/study/matrix"
	"github.com/cdclab/cdclab/internal/view/explain"
	"github.com/cdclab/cdclab/internal/view/htmlview"
)

// message is a line of the answer to a POST: progress, and at last a page or an error.
// The run lasts as long as the request, so a browser cancels it by hanging up.
type message struct {
	Status string  `json:"status,omitempty"`
	Done   float64 `json:"done,omitempty"`

	Title   string        `json:"title,omitempty"`
	Body    template.HTML `json:"body,omitempty"`
	Address string        `json:"address,omitempty"`

	Error    string   `json:"error,omitempty"`
	Problems problems `json:"problems,omitempty"`
}

const messageType = "application/x-ndjson"

func send(w http.ResponseWriter, m message) {
	// A write fails only if the browser has gone, which ends the request's context too.
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(clientTimeout))
	w.Header().Set("Content-Type", messageType)
	_ = json.NewEncoder(w).Encode(m)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{}) // the next line may be long in coming
}

func (s *Site) startRun(w http.ResponseWriter, r *http.Request) {
	request := parseRun(r.URL.RawQuery)
	if len(request.Problems) > 0 {
		send(w, message{Problems: request.Problems})
		return
	}
	request.runID = rand.Text()[:8]
	s.perform(w, r, request.address(), func(ctx context.Context) (*htmlview.Article, error) {
		article, _, err := s.run(ctx, request, func(p experiment.Progress) {
			status := fmt.Sprintf("%s: %s of %s",
				p.Phase, humanize.Count(p.Applied), humanize.Plural(p.Writes, "write"))
			send(w, message{Status: status, Done: float64(p.Applied) / float64(max(p.Writes, 1))})
		})
		return article, err
	})
}

func (s *Site) startMatrix(w http.ResponseWriter, r *http.Request) {
	s.perform(w, r, matrixTab.Address, func(ctx context.Context) (*htmlview.Article, error) {
		hazards, stories := matrix.Hazards(), htmlview.MatrixStories{}
		m, err := matrix.Measure(ctx, s.server.Load(), func(ctx context.Context, run *saved.Run) error {
			name := run.Result.Scenario
			done := 1 + slices.IndexFunc(hazards, func(b scenario.Builtin) bool { return b.Name == name })
			send(w, message{Status: "running " + name, Done: float64(done) / float64(len(hazards)+1)})
			return stories.Add(ctx, run)
		})
		if err != nil {
			return nil, err
		}
		return htmlview.Matrix(m, stories)
	})
}

// job runs experiments, and draws their page.
type job func(context.Context) (*htmlview.Article, error)

// perform does work in its turn, and answers with the page that it draws.
func (s *Site) perform(w http.ResponseWriter, r *http.Request, address string, work job) {
	article, err := s.inTurn(w, r, work)
	switch {
	case err == nil:
		s.pages.put(address, article)
		send(w, message{Title: article.Title, Body: article.Body, Address: address})
	case r.Context().Err() == nil:
		send(w, message{Error: s.publicMessage(err)})
	}
}

func (s *Site) inTurn(w http.ResponseWriter, r *http.Request, work job) (*htmlview.Article, error) {
	leave, err := s.queue.enter(r.Context(), func() { send(w, message{Status: "waiting for another run"}) })
	if err != nil {
		return nil, err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(r.Context(), maxRunTime)
	defer cancel()
	article, err := work(ctx)
	if err != nil && s.replaceDeadServer(ctx) {
		article, err = work(ctx)
	}
	if err == nil || ctx.Err() == nil {
		return article, err
	}
	if errors.Is(err, pg.ErrLeftBehind) {
		s.logError(err)
	}
	return nil, refuse("The run took more than %s, and was stopped.\nTry: a smaller one, or lab run",
		humanize.Duration(maxRunTime))
}

// run runs the request's scenario, and draws its page.
func (s *Site) run(
	ctx context.Context, r *request, watch func(experiment.Progress),
) (article *htmlview.Article, res *result.Result, err error) {
	options := experiment.Options{Command: r.command(), Watch: watch}
	article, err = experiment.RunTemporary(ctx, s.server.Load(), r.scenario, options,
		func(run *saved.Draft) (*htmlview.Article, error) {
			res = run.Result
			if err := explain.AddStories(ctx, &run.Run); err != nil {
				return nil, err
			}
			return htmlview.Report(ctx, &run.Run)
		})
	return article, res, err
}

// publicMessage returns the error as the page may show it. A server's error is hidden, as it could name hosts or users.
func (s *Site) publicMessage(err error) string {
	if refusal, ok := errors.AsType[refusal](err); ok {
		return string(refusal)
	}
	if errors.Is(err, pg.ErrNotThrowaway) {
		return "This scenario stops the server, so it needs one that the lab has started.\nTry: lab serve with no --dsn"
	}
	if errors.Is(err, pg.ErrNotDisposable) {
		return "This scenario could hurt others who use the server.\n" +
			"Try: lab serve with no --dsn, or with --disposable if nobody relies on this server"
	}
	s.logError(err)
	return "The lab could not finish the run. The output of lab serve says why."
}
