package htmlview

import (
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// Advice draws advice as a page that prints on one sheet.
func Advice(a *result.Advice) (*Article, error) {
	return draw("Advice for "+a.Scenario, "advice.html", wording.Advice{Advice: a})
}
