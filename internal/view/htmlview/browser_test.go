package htmlview_test

import (
	"bytes"
	"errors"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/study/matrix"
	"github.com/cdclab/cdclab/internal/view/browsertest"
	"github.com/cdclab/cdclab/internal/view/htmlview"
)

var update = flag.Bool("update", false, "redraw docs/report.png")

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// publish writes an article to a file, and returns its address.
func publish(t *testing.T, article *htmlview.Article) string {
	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "page.html")
	if err := errors.Join(article.Write(&page), os.WriteFile(path, page.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return fileURL(path)
}

func fitsAPhone(t *testing.T, tab *browsertest.Tab) {
	t.Helper()
	tab.Screen(360, 700)
	if over := browsertest.Eval[int](tab, `document.documentElement.scrollWidth - innerWidth`); over > 0 {
		t.Errorf("the page is %dpx wider than a phone", over)
	}
}

// TestTheMainPath reads the reference day's report and the matrix, on screen and on paper.
func TestTheMainPath(t *testing.T) {
	report := fileURL(save(t, builtin("reference-day")))
	stories := htmlview.MatrixStories{}
	grid := publish(t, must(htmlview.Matrix(must(matrix.Measure(t.Context(), pgtest.Server(t), stories.Add)), stories)))
	browsertest.InEach(t, func(t *testing.T, tab *browsertest.Tab) {
		tab.Screen(1200, 800)
		tab.Go(report)
		readTheDay(t, tab)
		tab.Go(grid)
		readTheMatrix(t, tab)
	})
}

func readTheDay(t *testing.T, tab *browsertest.Tab) {
	tab.Expect("h1", "The copy is wrong for 5 captures, in 234 rows each. "+
		"Of 19,959 changes, the losses run from 953 (4.8%) for poll-1m to 6,132 (30.7%) for poll-4h; wal lost none.")
	tab.Expect("#published h2", "THE PUBLISHED EXPERIMENT The real database gives 5 of the simulation's 5 rows exactly")

	// The loss grows, and the deletes stay put.
	tab.Focus("#interval")
	for _, figures := range []string{
		"1m 953 933 20 19,006", "5m 1,039 933 106 18,920", "15m 1,292 933 359 18,667",
		"1h 2,424 933 1,491 17,535", "4h 6,132 933 5,199 13,827",
	} {
		tab.Expect("output, .figures dd", figures)
		tab.Type(kb.ArrowRight)
	}

	tab.Focus("[name=row]")
	tab.Type(kb.ArrowRight)
	tab.Expect(".notes p > b", "poll-1m: delete. poll-1h: delete.") // by 1h the row is back, and a diff is no fix
	tab.Click(`[href="#first-loss"]`)
	tab.Expect(".notes p > b", "poll-4h: overwritten.")

	// The slider and the address agree.
	tab.Wait(`document.getElementById("first-loss").getBoundingClientRect().top < 50 && location.hash === "#every=4h"`)
	tab.Reload()
	tab.Expect("output", "4h")
	browsertest.Eval[string](tab, `location.hash = "every=5m"`)
	tab.Wait(`document.querySelector("output").value === "5m"`)

	tab.Expect("#expectations tr", "")
	contains(t, printsWhole(t, tab, ".notes p, h3, #expectations tr, #cost tr, #published tr, pre"),
		"Showing 2 of 19,959 changes", "in 2 of 6 captures")
}

func readTheMatrix(t *testing.T, tab *browsertest.Tab) {
	tab.Click(`[href="#late-commit.xmin"]`)
	tab.Wait(`document.activeElement.matches("[role=dialog].chosen")`)
	tab.Expect(".story h2", "LATE-COMMIT AGAINST XMIN xmin gets every change")
	for range 3 {
		tab.Type(kb.Tab)
		tab.Expect(".story :focus", "Back to the matrix")
	}
	if paper := printsWhole(t, tab, ".story:target h2, .how"); strings.Count(paper, "The hazard:") != 1 {
		t.Errorf("want the open story once, in:\n%s", paper)
	}
	tab.Type(kb.Escape)
	tab.Wait(`document.activeElement.hash === "#late-commit.xmin"`)
	tab.Expect(".story", "")

	tab.Click(`[href="#bulk-update.timestamp"]`)
	tab.Wait(`document.querySelector(".story:target")`)
	contains(t, tab.Text(".story"), "timestamp ends with a wrong copy", "Showing 1 of 3 stories")
}

func TestAReportFitsAPhoneAndAsksForNothing(t *testing.T) {
	tab := browsertest.Open(t)
	address := fileURL(save(t, builtin("reference-day")))
	tab.Go(address)
	fitsAPhone(t, tab)
	requests := slices.DeleteFunc(tab.Requests(), func(url string) bool { return url == "data:," })
	if !slices.Equal(requests, []string{address}) {
		t.Errorf("the page asked for %q", requests)
	}
	if *update {
		tab.Screen(1200, 800)
		tab.Focus("#interval")
		tab.Type(kb.End)
		tab.Do(chromedp.Blur(chromedp.CSS("#interval")))
		const bottom = `Math.ceil(document.getElementById("fates").getBoundingClientRect().bottom)`
		tab.Do(chromedp.EmulateViewport(1200, browsertest.Eval[int64](tab, bottom)+32, chromedp.EmulateScale(1.5)))
		screenshot := browsertest.Run(tab, chromedp.CaptureScreenshot())
		if err := os.WriteFile("../../../docs/report.png", screenshot, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// overprinted lists the pairs of labels that overlap, in any of a report's timelines.
const overprinted = `[...document.querySelectorAll(".row")].flatMap((row) => {
	row.hidden = false;
	const labels = [...row.querySelectorAll(".lanes text")].map((e) => [e.textContent, e.getBoundingClientRect()]);
	const middle = (box) => box.y + box.height / 2;
	return labels.flatMap(([text, a], i) => labels.slice(i + 1)
		.filter(([, b]) => a.left < b.right && b.left < a.right && Math.abs(middle(a) - middle(b)) < 11)
		.map(([other]) => text + " and " + other));
})`

func TestABusyTimelinesLabelsStayApart(t *testing.T) {
	tab := browsertest.Open(t)
	for _, yaml := range []string{
		"rows: 1\nduration: 3m\nworkload: {operations: 40, deletes: 0.3}\ncaptures: [{name: p, method: poll}]",
		`
rows: 1
faults: [{at: 30s, fault: cut}, {at: 38s, fault: cut}, {at: 46s, fault: cut}]
steps:
  - {at: 10s, op: update, id: 1, txn: a}
  - {at: 11s, op: update, id: 1, txn: a}
  - {at: 70s, op: rollback, txn: a}
  - {at: 71s, op: update, id: 1, txn: b}
  - {at: 90s, op: commit, txn: b}
  - {at: 91s, op: truncate}`,
	} {
		tab.Go(fileURL(save(t, written(yaml))))
		for _, width := range []int64{390, 780, 1200} {
			tab.Screen(width, 800)
			if pairs := browsertest.Eval[[]string](tab, overprinted); len(pairs) > 0 {
				t.Errorf("at %dpx these overprint: %q", width, pairs)
			}
		}
	}
}

func TestMarkupShowsAsText(t *testing.T) {
	tab := browsertest.Open(t)
	const markup = `</title></script>"><img src=x onerror=console.error(1)>{{.}}&amp;`
	s := written(strings.ReplaceAll(`
name: 'MARKUP'
about: 'MARKUP'
rows: 20
duration: 10m
workload: {operations: 200, deletes: 0.1}
captures:
  - {name: 'MARKUP', method: poll, every: 1m}
  - {name: 'MARKUP 2', method: poll, every: 5m}
expect:
  'MARKUP': {lost: 0}`, "MARKUP", markup))
	tab.Go(fileURL(save(t, s)))

	if title := browsertest.Eval[string](tab, "document.title"); title != markup+" · cdclab" {
		t.Errorf("the title is %q", title)
	}
	for _, place := range []string{
		".kicker", "h1", ".standfirst", "#fates", "#day", ".lanes", ".notes", "#images",
		"#lag", "#cost", "#replica", "#expectations", "#command",
	} {
		if text := tab.Text(place); !strings.Contains(text, markup) {
			t.Errorf("%s shows %q", place, text)
		}
	}
	if n := browsertest.Eval[int](tab, `document.querySelectorAll("img, script").length`); n != 1 {
		t.Errorf("the page has %d images and scripts, want its own script", n)
	}
	fitsAPhone(t, tab)
}
