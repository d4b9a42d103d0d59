// Package htmlview draws a run, the matrix or a scorecard as HTML and inline SVG.
//
// A page is one file that asks the network for nothing, and shows all that a
// user wrote as text. Its counts are the result's own. Its size does not grow
// with the run: the drawings take samples, and say so where they do.
package htmlview

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// Style and Script are what an Article needs around it.
var (
	Style = baseStyle + figureStyle + printStyle
	//go:embed assets/page.js
	Script string
)

var (
	//go:embed assets/base.css
	baseStyle string
	//go:embed assets/figures.css
	figureStyle string
	//go:embed assets/print.css
	printStyle string
	//go:embed templates
	files embed.FS
)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"count":      humanize.Count[int64],
	"plural":     humanize.Plural[int64],
	"percent":    humanize.Percent,
	"duration":   humanize.Duration[change.Seconds],
	"interval":   humanize.Duration[time.Duration],
	"about":      humanize.About[change.Seconds],
	"bytes":      humanize.Bytes,
	"describe":   wording.Capture,
	"verdict":    wording.Verdict,
	"wrongRow":   wording.WrongRow,
	"copy":       wording.Replica,
	"workload":   wording.Workload,
	"counting":   wording.PublishedCounting,
	"capital":    wording.Capital,
	"words":      strings.Fields,
	"list":       humanize.List,
	"corrupt":    wording.CorruptValues,
	"tried":      wording.Tried,
	"causes":     wording.WrongByCause,
	"version":    version,
	"clock":      func(at time.Duration) string { return wording.Clock(change.Seconds(at)) },
	"uncaptured": func() []change.Fate { return uncaptured },
}).ParseFS(files, "templates/*.html"))

// Article is a drawn report or matrix, to be written as a file or set in a larger page.
type Article struct {
	Title string
	Body  template.HTML
}

func draw(title, name string, view any) (*Article, error) {
	var body strings.Builder
	if err := templates.ExecuteTemplate(&body, name, view); err != nil {
		return nil, fmt.Errorf("draw the page: %w", err)
	}
	return &Article{title, template.HTML(body.String())}, nil
}

// Write writes the article as a whole document, whose policy admits only its own style and script.
func (a *Article) Write(w io.Writer) error {
	policy := "default-src 'none'; img-src data:; base-uri 'none'; style-src " + digest(Style) +
		"; script-src " + digest(Script)
	return templates.ExecuteTemplate(w, "document.html", struct {
		*Article
		Policy string
		Style  template.CSS
		Script template.JS
	}{a, policy, template.CSS(Style), template.JS(Script)})
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n"))) // as a browser reads it
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
