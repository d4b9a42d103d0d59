package htmlview_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/experiment"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/result/saved"
	"github.com/cdclab/cdclab/internal/scenario"
	"github.com/cdclab/cdclab/internal/view/explain"
	"github.com/cdclab/cdclab/internal/view/htmlview"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtin(name string) *scenario.Scenario {
	return must(scenario.LoadBuiltin(name, scenario.Overrides{}))
}

func written(yaml string) *scenario.Scenario {
	return must(scenario.Parse("test.yaml", []byte(yaml), scenario.Overrides{}))
}

// save runs s, and returns the path of its report.
func save(t *testing.T, s *scenario.Scenario) string {
	t.Helper()
	draft := must(saved.NewDraft(filepath.Join(t.TempDir(), "run"), s.Name))
	options := experiment.Options{Command: "lab run " + s.Name}
	if err := experiment.Run(t.Context(), pgtest.Disposable(t), s, draft, options); err != nil {
		t.Fatal(err)
	}
	if err := explain.AddStories(t.Context(), &draft.Run); err != nil {
		t.Fatal(err)
	}
	if err := draft.Attach(htmlview.File, must(htmlview.Report(t.Context(), &draft.Run)).Write); err != nil {
		t.Fatal(err)
	}
	if err := draft.Save(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(draft.Dir, htmlview.File)
}

func contains(t *testing.T, html string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(html, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

var section = regexp.MustCompile(`<section id="([\w-]+)"`)

func TestSections(t *testing.T) {
	const tiny = "fates first-loss images lag cost replica expectations command"
	struck := strings.Replace(tiny, "fates", "fates faults", 1)
	for _, test := range []struct {
		scenario *scenario.Scenario
		sections string
		says     []string
	}{
		{builtin("late-commit"), tiny, []string{"naive: behind_cursor.", ">commit<", "row-2-write-0", "All 6 hold"}},
		{
			builtin("consumer-crash"), struck,
			[]string{"First loss: acked_early, row 2", "acked_early, row 5", `class="crash"`, "3 duplicates"},
		},
		{builtin("no-log-access"), tiny, []string{"Could not run:", "not sent", "1 ghost"}},
		{builtin("retention"), struck, []string{"long-outage: log_gone.", `class="outage"`}},
		{
			written("rows: 1\nsteps: [{at: 10s, op: update, id: 1}]\nfaults: [{at: 5s, fault: cut, for: 10s}]"),
			"fates faults first-loss images lag cost replica command",
			[]string{"1 of 1 struck", "struck at 0:05, until 0:15", "fault 1 (cut)", `class="outage"`},
		},
		{
			written("rows: 15\nsteps: [{at: 1s, op: delete, id: 1..15}]\ncaptures: [{name: p, method: poll}]"),
			"fates first-loss cost replica command",
			[]string{"Showing 8 of 15 stories", "delete, row 8 at 0:01"},
		},
		{builtin("truncate"), strings.Replace(tiny, " images", "", 1), []string{"The truncate committed"}},
		{
			written("rows: 1\nsteps: [{at: 1s, op: update, id: 2}]\n" +
				"captures: [{name: p, method: poll}]\nexpect: {p: {captured: 1}}"),
			"fates first-loss cost replica expectations command",
			[]string{"nothing</i> <i>to</i> <i>lose", ">no row<", "1 of 1 missed"},
		},
		{
			written("rows: 50\nduration: 1h\nworkload: {operations: 300, burst: {from: 5m, to: 10m, share: 0.8}}"),
			"fates sweep day first-loss images lag cost replica command",
			[]string{"Each square is 1 change.", "<i>5:00</i>"},
		},
	} {
		t.Run(test.scenario.Name, func(t *testing.T) {
			path := save(t, test.scenario)
			html := string(must(os.ReadFile(path)))
			var sections []string
			for _, match := range section.FindAllStringSubmatch(html, -1) {
				sections = append(sections, match[1])
			}
			if got := strings.Join(sections, " "); got != test.sections {
				t.Errorf("sections are %q, want %q", got, test.sections)
			}
			contains(t, html, test.says...)
			if broken := regexp.MustCompile(`NaN|Inf%|ZgotmplZ|="-\d+\.\d+%`).FindString(html); broken != "" {
				t.Errorf("the report holds %q", broken)
			}

			var again strings.Builder
			article := must(htmlview.Report(t.Context(), must(saved.Open(filepath.Dir(path)))))
			if err := article.Write(&again); err != nil || again.String() != html {
				t.Errorf("the saved run gives another report (error %v)", err)
			}
		})
	}
}

// The most captures, with the longest names and text, on two hot and wide rows.
func TestALargeReportSamplesAndStaysSmall(t *testing.T) {
	yaml := fmt.Sprintf("about: '%s'\nrows: 2\nduration: 20m\npayload_bytes: 10000\n"+
		"workload: {operations: 400, deletes: 0.2}\ncaptures:\n", strings.Repeat("<", 60_000))
	expect := "expect:\n"
	for i := range scenario.MaxCaptures {
		name := fmt.Sprintf("'%s%d'", strings.Repeat("&", 198), i)
		yaml += fmt.Sprintf("  - {name: %s, method: poll, every: %ds}\n", name, 60+20*i)
		expect += fmt.Sprintf("  %s: {phantoms: 0, corrupt: 0, reordered: 0}\n", name)
	}
	html := string(must(os.ReadFile(save(t, written(yaml+expect)))))
	if len(html) > 2_000_000 {
		t.Errorf("the report has %d bytes", len(html))
	}
	contains(t, html, "Showing 12 of 64 intervals", "Showing 12 of the 64 captures", "Showing 10 of 64 captures",
		"Showing 8 of the row's", "Showing 100 of 192", "… (9.8 kB)")
}
