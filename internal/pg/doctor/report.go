package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// Report is what a server and a role allow.
type Report struct {
	Postgres string `json:"postgres"`
	// Host names the hosting service, if one was recognized.
	Host     string   `json:"host,omitempty"`
	Role     string   `json:"role"`
	Database string   `json:"database"`
	Methods  []Method `json:"methods"`
	// Table is there if one was named.
	Table *Table `json:"table,omitempty"`
}

// Method is a way to capture changes. It can run if nothing is in its way.
type Method struct {
	Name      string     `json:"name"`
	About     string     `json:"about"`
	Obstacles []Obstacle `json:"obstacles,omitempty"`
}

// Obstacle is one thing in a method's way.
type Obstacle struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

// String lays the report out for a terminal: a line for each method, and then
// each obstacle once, however many methods it stops.
func (r Report) String() string {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(humanize.Text(fmt.Sprintf(format, args...)) + "\n")
	}
	server := "PostgreSQL " + r.Postgres
	if r.Host != "" {
		server += " on " + r.Host
	}
	line("%s, database %s, role %s", server, r.Database, r.Role)
	line("")

	var obstacles []Obstacle
	for _, method := range r.Methods {
		var numbers []string
		for _, obstacle := range method.Obstacles {
			if !slices.Contains(obstacles, obstacle) {
				obstacles = append(obstacles, obstacle)
			}
			numbers = append(numbers, fmt.Sprint(slices.Index(obstacles, obstacle)+1))
		}
		if len(numbers) == 0 {
			line("  %-10s  yes  %s", method.Name, method.About)
		} else {
			line("  %-10s  no   %s (see %s)", method.Name, method.About, strings.Join(numbers, ", "))
		}
	}
	for i, obstacle := range obstacles {
		line("")
		line("%d. %s", i+1, obstacle.Cause)
		line("   Try: %s", obstacle.Fix)
	}
	if r.Table != nil {
		line("")
		r.Table.write(line)
	}
	return text.String()
}

// Table is what will hurt the capture of one table.
type Table struct {
	Name string `json:"name"`
	// Stamp is the column that a poller would read by, if there is one.
	Stamp    string    `json:"stamp_column,omitempty"`
	Findings []Finding `json:"findings"`
	// Passed lists the checks that were made, and found nothing.
	Passed []string `json:"passed"`
	// LongestTransaction is the age of the oldest that is open in the database.
	LongestTransaction change.Seconds `json:"longest_transaction_seconds"`
}

// Finding is a check that a table failed.
type Finding struct {
	Check string `json:"check"`
	Obstacle
}

func (t *Table) write(line func(format string, args ...any)) {
	line("Table %s: %s", t.Name, humanize.Plural(len(t.Findings), "finding"))
	for _, finding := range t.Findings {
		line("")
		line("%s: %s", finding.Check, finding.Cause)
		line("   Try: %s", finding.Fix)
	}
	line("")
	if len(t.Passed) > 0 {
		line("Passed: %s", strings.Join(t.Passed, ", "))
	}
	if t.LongestTransaction > 0 {
		line("The longest open transaction began %s ago.", humanize.About(t.LongestTransaction))
	}
}
