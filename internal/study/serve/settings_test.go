package serve

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cdclab/cdclab/internal/scenario"
)

func accepted(t *testing.T, query string) *request {
	t.Helper()
	r := parseRun(query)
	if len(r.Problems) > 0 {
		t.Fatalf("%s: %v", query, r.Problems)
	}
	return r
}

func TestSettings(t *testing.T) {
	const file, five = "lab run scenario.yaml", "poll-1m poll-5m poll-15m poll-1h poll-4h wal"
	for _, test := range []struct{ query, address, captures, command string }{
		{"", "/", five, "lab run reference-day"},
		{
			"scenario=reference-day&rows=5000&deletes=0.050&burst=0&strategy=&every=4h,+1h;15m,5m,60s,1m",
			"/", five, "lab run reference-day",
		},
		{
			"operations=1,000&every=1h,30s", "/?every=30s,1h&operations=1000", "poll-30s poll-1h wal",
			"lab run reference-day --every 30s,1h --operations 1000",
		},
		{"deletes=1%25", "/?deletes=0.01", five, "lab run reference-day --deletes 0.01"},
		{"deletes=1%&rows=2+000", "/?rows=2000&deletes=0.01", five, "lab run reference-day --rows 2000 --deletes 0.01"},
		{"deletes=0,1", "/?deletes=0.1", five, "lab run reference-day --deletes 0.1"},
		{"every=1h+30m", "/?every=1h30m", "poll-1h30m wal", "lab run reference-day --every 1h30m"},
		{
			"every=5+min,00:01:30", "/?every=1m30s,5m", "poll-1m30s poll-5m wal",
			"lab run reference-day --every 1m30s,5m",
		},
		{ // the manual's example
			"scenario=hot-rows&every=30s,10m&deletes=0.2", "/?scenario=hot-rows&every=30s,10m&deletes=0.2",
			"poll-30s poll-10m wal", "lab run hot-rows --every 30s,10m --deletes 0.2",
		},
		{"burst=50%", "/?burst=0.5", five, file},
		{"burst=0.5", "/?burst=0.5", five, file},
		{"scenario=nightly-batch&burst=0", "/?scenario=nightly-batch&burst=0", five, file},
		{"strategy=xmin&every=1h", "/?every=1h&strategy=xmin", "xmin-1h wal", file},
		{
			"scenario=late-commit&every=30s,2m", "/?scenario=late-commit&every=30s,2m",
			"naive-30s naive-2m patient-30s patient-2m log", file,
		},
		{"scenario=kill-idle&mistake=before_store", "/?scenario=kill-idle", "careless careful", file},
		{"utm_source=x&every=1h&x=%zz", "/?every=1h", "poll-1h wal", "lab run reference-day --every 1h"},
		{"scenario=tie&rows=9&run=1", "/?scenario=tie", "naive inclusive log", "lab run tie"},
	} {
		r := accepted(t, test.query)
		var names []string
		for _, c := range r.scenario.Captures {
			names = append(names, c.Name)
		}
		command, _, _ := strings.Cut(r.command(), "  #")
		captures := strings.Join(names, " ")
		if r.address() != test.address || captures != test.captures || command != test.command {
			t.Errorf("%s gives %q, %q and %q", test.query, r.address(), captures, command)
		}
	}
}

// Whatever the menus offer is a scenario, and its download loads.
func TestEveryChoiceLoads(t *testing.T) {
	changes := []string{"", "every=2m,7m"}
	for _, s := range strategies {
		changes = append(changes, "strategy="+s.Name)
	}
	check := func(menu []group, changes ...string) {
		for _, g := range menu {
			for _, offered := range g.Choices {
				for _, change := range changes {
					file, err := accepted(t, "scenario="+offered.Scenario+"&"+change).scenario.YAML()
					if err == nil {
						_, err = scenario.Parse(scenario.ScenarioFile, file, scenario.Overrides{})
					}
					if err != nil {
						t.Errorf("%s with %q: %v", offered.Scenario, change, err)
					}
				}
			}
		}
	}
	check(scenarioMenu(), changes...)
	check(faultMenu(), "", "mistake=resume_at_end")
}

func TestAProblemNamesItsFieldAndItsCause(t *testing.T) {
	for _, test := range []struct{ query, key, want string }{
		{"scenario=../../scenarios/tie.yaml", "scenario", "No scenario is named"},
		{"strategy=stamp", "strategy", `No strategy is named "stamp"`},
		{"every=1m,5x", "every", `"5x" is not a time`},
		{"every=1m,0s", "every", `"0s" is below the least interval, 1ms`},
		{"every=-5m", "every", `"-5m" is below`},
		{"every=,", "every", "That names no interval"},
		{"every=1h,2h,3h,4h,5h,6h,7h,8h,9h,10h,11h,12h,13h", "every", "That is 13 intervals, and the page takes 12"},
		{"every=1m+5m", "every", `"1m 5m" could be one interval, or several`},
		{"every=1,5h", "every", "A comma after a number with no unit"},
		{"every=1m&every=5m", "every", "The address gives this setting more than once"},
		{"every=1s", "every", "These intervals make 86,400 polls"},
		{"scenario=live&every=1s,2s,3s,4s,5s,6s,", "every", "These intervals make 19 captures"},
		{"strategy=diff&rows=100000", "every", "These polls could scan"},
		{"deletes=%zz", "deletes", `"%zz" is not a share`},
		{"deletes=NaN", "deletes", `"NaN" is not a share`},
		{"burst=2", "burst", `"2" is not a share`},
		{"rows=1.5", "rows", `"1.5" is not a whole number`},
		{"rows=100001", "rows", "That is 100,001 rows"},
		{"operations=200001", "operations", "That is 200,001 operations"},
		{"scenario=hot-rows&rows=40&every=1h", "rows", "In hot-rows, the table must have more rows than the 50 hot"},
		{"scenario=blocked-sink&rows=9&deletes=0.5", "deletes", "In blocked-sink, deletes (0.5) and inserts (1) add"},
		{"scenario=kill-idle&mistake=drop_when_blocked", "mistake", "In kill-idle, drop_when_blocked needs a fault"},
	} {
		if got := parseRun(test.query).Problems; len(got) != 1 || !strings.HasPrefix(got[test.key], test.want) {
			t.Errorf("%s: %q, want %q under %s", test.query, got, test.want, test.key)
		}
	}
}

// pageAt returns the page at an address, from a site that has run nothing.
func pageAt(address string) string {
	w := httptest.NewRecorder()
	site := &Site{hosts: []string{"localhost"}, pages: newPageCache()}
	site.handler().ServeHTTP(w, httptest.NewRequest("GET", "http://localhost"+address, nil))
	return w.Body.String()
}

func TestOneBadSettingCostsNoOther(t *testing.T) {
	for query, want := range map[string]string{
		"scenario=nope":      "No scenario is named &#34;nope&#34;",
		"deletes=%zz":        `name="deletes" value="%zz"`,
		"rows=1&rows=2":      "more than once",
		"evry=1h&utm_term=x": "no setting &#34;evry&#34; and &#34;utm_term&#34;",
	} {
		page := pageAt("/?every=7m&" + query + "&strategy=xmin")
		for _, part := range []string{want, `name="every" value="7m"`, "selected>xmin<"} {
			if !strings.Contains(page, part) {
				t.Errorf("with %s, the page lacks %s", query, part)
			}
		}
	}
}

func TestAPastedPasswordDoesNotComeBack(t *testing.T) {
	for _, dsn := range []string{"postgres://me:secret@localhost/db", "host=localhost+password=secret"} {
		for _, key := range []string{"scenario=", "every=", "strategy=", "rows=", "dsn=", ""} {
			if strings.Contains(pageAt("/?"+key+dsn)+pageAt("/scenario.yaml?"+key+dsn), "secret") {
				t.Errorf("it comes back from %s%s", key, dsn)
			}
		}
	}
}

func TestADownloadGoesPastThePagesLimits(t *testing.T) {
	file := pageAt("/scenario.yaml?rows=1000000&operations=2000000&every=1s")
	s, err := scenario.Parse(scenario.ScenarioFile, []byte(file), scenario.Overrides{})
	if err != nil || s.Rows != 1_000_000 || s.Operations() != 2_000_000 || s.Captures[0].Name != "poll-1s" {
		t.Errorf("error %v from:\n%s", err, file)
	}
}
