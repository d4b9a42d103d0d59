package doctor

import (
	"fmt"
	"strings"
	"time"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/shell"
)

// longTransaction is the age from which an open transaction is a finding.
const longTransaction = time.Second

// check records what the first of the rules that stands has found, or else a pass.
func (t *Table) check(name string, rules ...rule) {
	if found := obstacles(rules); found != nil {
		t.Findings = append(t.Findings, Finding{name, found[0]})
	} else {
		t.Passed = append(t.Passed, name)
	}
}

func (f *tableFacts) diagnose() *Table {
	u := f.usage
	t := &Table{
		Name: f.Name, Stamp: f.Stamp.Name, Findings: []Finding{}, Passed: []string{},
		LongestTransaction: change.Seconds(u.Longest),
	}
	var keys []rule
	for _, leaf := range f.leaves {
		cause, try := leaf.Obstacle()
		cause = "the log can't be followed for " + leaf.Name + ": " + cause
		if leaf.Logged && leaf.Identity == nil {
			cause += "; and once it is in a publication, its UPDATE and DELETE will fail"
		}
		keys = append(keys, rule{try != "", cause, try})
	}
	t.check("key", keys...)

	isTimestamp := f.Stamp.Zoned || f.Stamp.Zoneless
	t.check("stamp",
		rule{f.Stamp.Name == "", "there is no column updated_at to poll by", f.nameTheStamp()},
		rule{f.Stamp.Type == "date", f.stamp.Column + " is a date, so all of a day's writes tie", f.retype("")},
		rule{!isTimestamp, f.stamp.Column + " is " + f.Stamp.Type + ", not a timestamp", f.nameTheStamp()})
	if isTimestamp {
		f.checkStamp(t)
	}

	t.check("deletes", rule{
		u.Deletes > 0, "the statistics count " + humanize.Plural(u.Deletes, "deleted row") + ", which no poller sees",
		"mark rows as deleted instead, or read the log (lab run hard-delete)",
	})
	t.check("cascades", rule{
		len(u.Cascades) > 0, "foreign keys delete or update rows unseen by the application: " + some(u.Cascades),
		"capture both tables from the log (lab run cascade)",
	})
	t.check("large_values", rule{
		len(u.Large) > 0, some(u.Large) + " has large (TOAST) values, which the log leaves out of an update " +
			"that does not change them",
		"a consumer that keeps the old value, or REPLICA IDENTITY FULL (lab run unchanged-toast)",
	})
	t.check("long_transaction", rule{
		u.Longest >= longTransaction, u.Holder + " has had a transaction open for " + humanize.About(u.Longest) +
			", so what it stamps with now() commits at least that late",
		"lab record and lab advise, for a lookback that covers it (lab run long-transaction)",
	}, rule{
		u.Hidden > 0, "this role may not see the transactions of " + humanize.Plural(u.Hidden, "other session"),
		"a role that is a member of pg_read_all_stats",
	})
	return t
}

func (f *tableFacts) checkStamp(t *Table) {
	s := f.stamp
	const tie = ", so writes tie with a poller's cursor (lab run tie)"
	t.check("coarse_stamp", rule{
		s.Digits < 6, fmt.Sprintf("%s keeps %d of a second's 6 digits", s.Column, s.Digits) + tie,
		"a lookback; or " + f.retype(""),
	}, rule{
		s.WholeSeconds, "the sampled values of " + s.Column + " are all whole seconds" + tie,
		"a lookback; or have the writers keep microseconds",
	})
	t.check("nullable_stamp", rule{
		s.Nullable, s.Column + " may be NULL, and no poll returns such a row (lab run null-stamp)",
		fmt.Sprintf("fill in any NULLs, then ALTER TABLE %s ALTER %[2]s SET DEFAULT now(), ALTER %[2]s SET NOT NULL;",
			f.Name, s.Column),
	})
	t.check("zoneless_stamp", rule{
		f.Stamp.Zoneless, s.Column + " has no time zone, so it goes backwards when daylight saving ends, " +
			"or if writers' zones differ (lab run slow-clock)",
		"with the writers' zone for UTC: " + f.retype(" USING "+s.Column+" AT TIME ZONE 'UTC'"),
	})
	concurrently := "CONCURRENTLY "
	if f.Partitioned { // PostgreSQL can't
		concurrently = ""
	}
	t.check("unindexed_stamp", rule{
		len(s.Unindexed) > 0, "no index of " + some(s.Unindexed) + " begins with " + s.Column +
			", so each poll scans the table",
		fmt.Sprintf("CREATE INDEX %sON %s (%s);", concurrently, f.Name, s.Column),
	})
	t.check("stamp_trigger", rule{
		len(s.Untriggered) > 0, "no trigger sets " + s.Column + " on every update of " + some(s.Untriggered) +
			", so a write that forgets it is never polled (lab run bulk-update)",
		"a BEFORE UPDATE trigger, FOR EACH ROW, that sets NEW." + s.Column + " to clock_timestamp()",
	})
}

func (f *tableFacts) retype(using string) string {
	return fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE timestamptz%s; which may lock and rewrite the table",
		f.Name, f.stamp.Column, using)
}

func (f *tableFacts) nameTheStamp() string {
	if f.otherStamp != "" {
		return "the poller's column, such as --stamp-column " + shell.Quote(f.otherStamp)
	}
	return "--stamp-column with a timestamptz column that every write sets; or read the log"
}

// some lists the first few names.
func some(names []string) string {
	const most = 3
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + humanize.Count(len(names)-most) + " more"
	}
	return humanize.List(names)
}
