package htmlview

import "github.com/cdclab/cdclab/internal/view/wording"

// Comparison draws what lab compare found.
func Comparison(c wording.Comparison) (*Article, error) {
	listings, err := c.Listings()
	if err != nil {
		return nil, err
	}
	return draw(c.Copy+" against "+c.Source, "comparison.html", struct {
		wording.Comparison
		Tables []wording.Listing
	}{c, listings})
}
