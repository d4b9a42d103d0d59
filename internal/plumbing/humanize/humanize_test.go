package humanize

import (
	"testing"
	"time"
)

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{Count(999), "999"},
		{Count(19959), "19,959"},
		{Count(-123456), "-123,456"},
		{Plural(1, "row"), "1 row"},
		{Plural(0, "row"), "0 rows"},
		{Percent(19006, 19959), "95.2%"},
		{Percent(0, 0), "-"},
		{Percent(5, 5), "100%"},
		{Percent(99999, 100000), ">99.9%"},
		{Percent(1, 100000), "<0.1%"},
		{Bytes(1023), "1,023 B"},
		{Bytes(8496792), "8.1 MB"},
		{About(148327 * time.Millisecond), "2m28s"},
		{About(3950 * time.Microsecond), "4.0ms"},
		{About(time.Microsecond), "<0.1ms"},
		{About(time.Duration(0)), "0s"},
		{Clock(70*time.Second, time.Second), "1:10"},
		{Clock(-time.Second, time.Second), "-0:01"},
		{Clock(2*time.Hour+3250*time.Millisecond, time.Millisecond), "2:00:03.250"},
		{List([]string{"a", "b", "c"}), "a, b and c"},
		{Text("a\nb\x1b[31m"), "a b\uFFFD[31m"},
		{Text("👩\u200d🎨 a\u200cb\u202e"), "👩\u200d🎨 a\u200cb\uFFFD"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
