package hunt

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pipeline"
	"github.com/cdclab/cdclab/internal/scenario"
)

func claimsAll() *pipeline.Pipeline {
	return &pipeline.Pipeline{Command: []string{"true"}, Snapshot: true, AnyTable: true}
}

// drawn checks so many runs, and returns the kinds that none of them has.
func drawn(t *testing.T, g *Generator, runs int, each func(*plan)) (never []string) {
	t.Helper()
	all := counts{}
	for n := range runs {
		p, _ := g.plan(n)
		if _, err := p.check(); err != nil {
			t.Fatalf("run %d: %v", n, err)
		}
		for kind := range p.kinds() {
			all[kind]++
		}
		each(p)
	}
	return slices.DeleteFunc(slices.Clone(Kinds), func(kind string) bool { return all[kind] > 0 })
}

func TestTheCasesHaveEveryKindThatIsAllowed(t *testing.T) {
	schemas := strings.Join(schemaKinds, " ")
	own, _ := scenario.ReadSchema("CREATE TABLE t (id int PRIMARY KEY);")
	for _, c := range []struct {
		Generator
		never string
	}{
		{Generator{Pipeline: claimsAll()}, ""},
		{
			Generator{Pipeline: &pipeline.Pipeline{Command: []string{"true"}, Every: 7 * time.Second}, Guest: true},
			"attach_partition restart crash failover mid_snapshot streaming snapshot many_rows " + schemas,
		},
		{
			Generator{Pipeline: claimsAll(), Given: scenario.Scenario{Schema: own, Tables: []string{"t"}}},
			"huge_keys retype_column rename_column drop_column attach_partition soft_deletes many_rows " + schemas,
		},
	} {
		if never := strings.Join(drawn(t, &c.Generator, 150, func(*plan) {}), " "); never != c.never {
			t.Errorf("never drawn: %s\nwant: %s", never, c.never)
		}
	}
}

func TestASeedGivesTheSameCases(t *testing.T) {
	text := func(seed uint64, n int) string {
		p, _ := (&Generator{Seed: seed, Pipeline: claimsAll()}).plan(n)
		return p.key()
	}
	seen := map[string]bool{}
	for seed := range uint64(3) {
		for n := 1; n < 10; n++ {
			first := text(seed, n)
			if seen[first] || first != text(seed, n) {
				t.Errorf("seed %d, run %d is another's, or differs from itself", seed, n)
			}
			seen[first] = true
		}
	}
}

func TestKnownFailuresAreLeftOut(t *testing.T) {
	g := &Generator{Pipeline: claimsAll()}
	for _, name := range strings.Fields("Delete huge-keys table-types kill+undelivered streamed-abort altered") {
		if err := g.Known.Accept(name); err != nil {
			t.Fatal(err)
		}
	}
	never := drawn(t, g, 150, func(p *plan) {
		for _, f := range p.Faults {
			if f.Kind == fault.Kill && f.When == fault.Undelivered {
				t.Errorf("a known fault in\n%s", p.key())
			}
		}
	})
	if want := []string{deletion, bulkDelete, hugeKeys, "types"}; !slices.Equal(never, want) {
		t.Errorf("never drawn: %v, want %v", never, want)
	}
	for name, want := range map[string]string{"trunkate": "truncate", "update": "plain writes", "kill+": "no kind"} {
		if err := g.Known.Accept(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
