package htmlview_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/study/advise"
	"github.com/cdclab/cdclab/internal/table/compare"
	"github.com/cdclab/cdclab/internal/view/browsertest"
	"github.com/cdclab/cdclab/internal/view/htmlview"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// printsWhole fails the test unless the paper has all the text of each element that matches, hidden on screen or not.
func printsWhole(t *testing.T, tab *browsertest.Tab, selector string) (paper string) {
	t.Helper()
	// Paper has line breaks, capitals and ligatures of its own.
	letters := func(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }
	paper = norm.NFKC.String(tab.Printed())
	printed := letters(paper)
	for part := range strings.SplitSeq(selector, ",") {
		texts := browsertest.Eval[[]string](tab, "[...document.querySelectorAll(`"+part+"`)].map((e) => e.textContent)")
		if len(texts) == 0 {
			t.Errorf("the page has no %s", part)
		}
		for _, text := range texts {
			if !strings.Contains(printed, letters(norm.NFKC.String(text))) {
				t.Errorf("the paper lacks %q", text)
			}
		}
	}
	return paper
}

func TestWideTablesPrintWhole(t *testing.T) {
	tab := browsertest.Open(t)

	var card result.Scorecard
	for i := range 20 {
		card.Pipelines = append(card.Pipelines, result.ScoredPipeline{
			Name: fmt.Sprint("pg-logical-replication-", i),
			Trials: []result.Trial{
				{Name: "unchanged-toast-full", Verdict: result.Refused},
				{Name: "basics", Verdict: result.Fail, Why: fmt.Sprintf("It lost %d changes.", i)},
			},
		})
	}
	tab.Go(publish(t, must(htmlview.Scorecard(&card))))
	tab.Expect("header + section h2", "Writes, snapshots and tables")
	printsWhole(t, tab, ".findings h2, .verdicts tr, .troubled p")

	server := pgtest.Server(t)
	advice := must(advise.Run(t.Context(), server, builtin("late-commit"),
		advise.Options{Every: time.Minute, Goal: pipeline.RightCopy}))
	tab.Go(publish(t, must(htmlview.Advice(advice))))
	printsWhole(t, tab, "tr, dd")

	const wide = "SELECT md5('key') AS id, repeat('%s', 200) AS customer_shipping_address_line"
	check := compare.Check{
		Server: server, Query: fmt.Sprintf(wide, "W"), Key: []string{"id"},
		Command: []string{"psql", pgtest.DSN(server), "-X", "--csv", "-c", fmt.Sprintf(wide, "M")},
	}
	defer check.Close()
	tab.Go(publish(t, must(htmlview.Comparison(wording.Comparison{Result: must(check.Run(t.Context()))}))))
	printsWhole(t, tab, "tr")
}
