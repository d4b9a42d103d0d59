package serve

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"html/template"
	"net/http"
	"sync"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/pipelines"
)

var (
	//go:embed assets/shell.html
	shellMarkup string
	//go:embed assets/shell.css
	shellStyle string
	//go:embed assets/shell.js
	shellScript string

	shellTemplate = template.Must(template.New("").Funcs(template.FuncMap{"list": humanize.List}).Parse(shellMarkup))
)

// tab is a link at the top of every page.
type tab struct{ Name, Address string }

var (
	scenariosTab = tab{"Scenarios", "/"}
	faultsTab    = tab{"Faults", "/?scenario=" + defaultFault}
	matrixTab    = tab{"Matrix", "/matrix"}
	scorecardTab = tab{"Scorecard", "/scorecard"}
)

// shell is the page around an article.
type shell struct {
	Tab     tab
	Article *htmlview.Article
	// Runs says that the page has a Run button, and Start that it presses that itself.
	Runs, Start bool
	// Form holds the settings of a run, if it has any. Catalogue is shown in place of an article.
	Form      *form
	Catalogue []group
}

func (shell) Tabs() []tab { return []tab{scenariosTab, faultsTab, matrixTab, scorecardTab} }

type form struct {
	*request
	Menu       []group
	Strategies []result.Strategy
	Mistakes   []mistake
}

// field is a box to type in. It is text, as type="number" drops keys unseen: 1% would be sent as 1.
type field struct{ Key, Label, InputMode, Typed, Problem string }

func (f *form) Field(key, label, inputMode string) field {
	return field{key, label, inputMode, f.Typed.Get(key), f.Problems[key]}
}

func (s *Site) showRun(w http.ResponseWriter, r *http.Request) {
	request := parseRun(r.URL.RawQuery)
	view := shell{Tab: scenariosTab, Runs: true, Form: &form{request, scenarioMenu(), strategies, mistakes}}
	if request.Mistake != "" {
		view.Tab, view.Form.Menu = faultsTab, faultMenu()
	}
	if len(request.Problems) > 0 {
		view.write(w, http.StatusBadRequest)
		return
	}
	s.showOrStart(w, r, view, request.address())
}

func (s *Site) showMatrix(w http.ResponseWriter, r *http.Request) {
	s.showOrStart(w, r, shell{Tab: matrixTab, Runs: true}, matrixTab.Address)
}

// showOrStart shows the article that is kept for address. If there is none, an address that the user typed
// runs at once, and a link from another site waits for the button.
func (s *Site) showOrStart(w http.ResponseWriter, r *http.Request, view shell, address string) {
	from := r.Header.Get("Sec-Fetch-Site")
	view.Article = s.pages.get(address)
	view.Start = view.Article == nil && (from == "none" || from == "same-origin")
	view.write(w, http.StatusOK)
}

func showScenarios(w http.ResponseWriter, _ *http.Request) {
	view := shell{Tab: scenariosTab, Article: &htmlview.Article{Title: "The scenarios"}, Catalogue: scenarioMenu()}
	view.write(w, http.StatusOK)
}

var publishedScorecard = sync.OnceValues(func() (*htmlview.Article, error) {
	var card result.Scorecard
	if err := json.Unmarshal(pipelines.Scorecard, &card); err != nil {
		return nil, err
	}
	return htmlview.Scorecard(&card)
})

func (s *Site) showScorecard(w http.ResponseWriter, _ *http.Request) {
	article, err := publishedScorecard()
	if err != nil {
		http.Error(w, s.publicMessage(err), http.StatusInternalServerError)
		return
	}
	shell{Tab: scorecardTab, Article: article}.write(w, http.StatusOK)
}

func (view shell) write(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	view.Article = cmp.Or(view.Article, &htmlview.Article{Title: "Not run yet"})
	_ = shellTemplate.Execute(w, view) // the browser has gone
}

// download answers with the scenario's file, or else with a message.
func (s *Site) download(w http.ResponseWriter, r *http.Request) {
	request := parse(r.URL.RawQuery)
	failure := message{Problems: request.Problems}
	if len(request.Problems) == 0 {
		file, err := request.scenario.YAML()
		if err == nil {
			w.Header().Set("Content-Disposition", `attachment; filename="`+scenario.ScenarioFile+`"`)
			asset("application/yaml", string(file))(w, r)
			return
		}
		failure.Error = s.publicMessage(err)
	}
	w.Header().Set("Content-Type", messageType)
	w.WriteHeader(http.StatusBadRequest)
	send(w, failure)
}
