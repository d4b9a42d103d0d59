package htmlview_test

import (
	"testing"

	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/browsertest"
	"github.com/cdclab/cdclab/internal/view/htmlview"
)

func TestAScorecardsCellOpensItsStory(t *testing.T) {
	const hostile = "<script>alert(1)</script>"
	article, err := htmlview.Scorecard(&result.Scorecard{Pipelines: []result.ScoredPipeline{
		{Name: hostile, Trials: []result.Trial{{Name: "basics", Verdict: result.Pass}}},
		{Name: hostile, Trials: []result.Trial{
			{Name: "kill-idle", Fault: "kill", Moment: "idle", Verdict: result.Fail, Command: "lab audit " + hostile},
		}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	tab := browsertest.Open(t)
	tab.Go(publish(t, article))
	tab.Expect(".story", "")
	tab.Click("td.fail a")
	tab.Wait(`document.querySelector(".story:target")`)
	tab.Expect(".story h2 b, .story pre", "fail: lab audit "+hostile)
}
