package pipeline

import (
	"testing"

	"github.com/cdclab/cdclab/internal/change"
)

func TestARepeatThatEmptiesTheCopyRewindsItUntilItIsRefilled(t *testing.T) {
	for _, empties := range []change.Kind{change.Truncate, change.Reset} {
		r := replay{latest: map[int64]int64{1: 5, 2: 6}}
		r.note(empties, 0, 0, false)
		for id, version := range map[int64]int64{1: 5, 2: 6} {
			if len(r.rewound) == 0 || !r.note(change.Upsert, id, version, false) {
				t.Errorf("after a %s, row %d is not awaited", empties, id)
			}
		}
		if len(r.rewound) > 0 {
			t.Errorf("after a %s and a refill, still awaited: %v", empties, r.rewound)
		}
	}
}
