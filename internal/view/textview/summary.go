package textview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/capture"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/result"
	"github.com/cdclab/cdclab/internal/result/measure"
	"github.com/cdclab/cdclab/internal/view/wording"
)

// summary is the run for people: the verdict, what was written, what each capture
// lost, and at what cost. It ends with the stories, and any expectation missed.
func summary(r *result.Result) Document {
	d := Document{
		title(r), verdict(r), Paragraph(wording.Tried(r)),
		Paragraph(r.About), Paragraph(wording.Workload(r)), settings(r), losses(r, barWidth), fateTerms(r),
	}
	d = append(d, byTable(r), Paragraph(strings.Join(wording.CorruptValues(r), " ")))
	return slices.Concat(d, faults(r), crowd(r), costs(r), Document{Paragraph(wording.ChangeTable(r))}, published(r),
		stories(r), missed(r))
}

// Brief is the first screen of a run: what each capture lost, and the state of its copy.
func Brief(r *result.Result) Document {
	t := losses(r, barWidth/2)
	const beforeWhy = 4
	t.Header = slices.Insert(t.Header, beforeWhy, "its copy")
	for i, c := range r.Captures {
		var state string
		if c.Score != nil {
			state = wording.Replica(c.Replica)
		}
		t.Rows[i] = slices.Insert(t.Rows[i], beforeWhy, state)
	}
	terms := slices.Concat(MeasureTerms(r.NonZero(measure.Replica.Measures()...)), fateTerms(r))
	if _, matches := publishedTable(r); matches != "" {
		terms = append(terms, Term{"published", "this day is from a published simulation: " + matches})
	}
	return append(Document{title(r), Paragraph(r.About), verdict(r), settings(r), t, terms}, missed(r)...)
}

func title(r *result.Result) Heading { return Heading(r.Scenario + " on PostgreSQL " + r.Postgres) }

func fateTerms(r *result.Result) Terms {
	fates := append(measure.Losses.Measures(), measure.InSnapshot, measure.NotOwed, measure.Indistinct)
	return MeasureTerms(r.NonZero(fates...))
}

func verdict(r *result.Result) Lead {
	if r.Verdict().Outcome == result.Measured {
		return Lead(wording.Verdict(r) + " " + wording.Expectations(r))
	}
	return Lead(wording.Verdict(r))
}

// stories describes one wrong row and one loss, in one paragraph if they are the same.
func stories(r *result.Result) (d Document) {
	w, e := r.WrongRow, r.Example
	same := w != nil && e != nil && w.Capture == e.Capture && w.Story == e.Story
	if w != nil && !same {
		d = append(d, Paragraph(fmt.Sprintf("%s. %s %s", wording.WrongRow(w), w.Story, w.Remedy)))
	}
	if e != nil {
		text := fmt.Sprintf("One that %s lost (%s): %s %s", e.Capture, e.Fate, e.Story, e.Remedy)
		if !e.Fate.Lost() {
			text = fmt.Sprintf("A phantom from %s: %s %s", e.Capture, e.Story, e.Remedy)
		}
		if same {
			text += " " + wording.WrongRow(w) + "."
		}
		d = append(d, Paragraph(text))
	}
	return d
}

// settings describes the captures, unless their names say it all.
func settings(r *result.Result) (terms Terms) {
	obvious := true
	for _, c := range r.Captures {
		terms = append(terms, Term{c.Name, wording.Capture(&c)})
		plain := capture.Settings{Method: change.MethodPoll, Cursor: change.CursorTimestamp, Every: c.Settings.Every}
		if c.Name == "wal" {
			plain = capture.Settings{Method: change.MethodWAL}
		} else if c.Name != "poll-"+humanize.Duration(c.Settings.Every) {
			obvious = false
		}
		obvious = obvious && wording.Settings(plain) == wording.Settings(c.Settings)
	}
	if obvious {
		return nil
	}
	return terms
}

func losses(r *result.Result, barWidth int) Table {
	t := Table{
		Header: []string{"capture", "", "captured", "share", "lost, and why"},
		Right:  []bool{false, false, true, true},
		Paint: func(_, column int, cell string) string {
			if column == 1 && strings.Trim(cell, keptBlock+otherBlock+lostBlock) == "" {
				part := func(block string) string { return strings.Repeat(block, strings.Count(cell, block)) }
				return good.Render(part(keptBlock)) + part(otherBlock) + bad.Render(part(lostBlock))
			}
			return cell
		},
	}
	for _, c := range r.Captures {
		switch {
		case c.FinalState != nil:
			t.Rows = append(t.Rows, []string{c.Name, "unknown", "", "", c.WhyNoHistory() + wording.WrongByCause(&c)})
		case c.Score == nil:
			t.Rows = append(t.Rows, []string{c.Name, "unavailable", "", "", c.Unavailable})
		default:
			why := wording.Phrases{cmp.Or(wording.Counts(&c, measure.Losses), "nothing")}
			why.AddIf(c.InSnapshot > 0, humanize.Count(c.InSnapshot)+" in_snapshot")
			why.AddIf(c.NotOwed > 0, humanize.Count(c.NotOwed)+" not_owed")
			why.AddIf(c.Indistinct > 0, humanize.Count(c.Indistinct)+" indistinct")
			t.Rows = append(t.Rows, []string{
				c.Name, bar(c.Captured, c.TotalLost(), r.Truth.Changes, barWidth), humanize.Count(c.Captured),
				humanize.Percent(c.Captured, r.Truth.Changes), strings.Join(why, "; "),
			})
		}
	}
	return t
}

// byTable divides each capture's counts, in a run with several tables.
func byTable(r *result.Result) Block {
	if len(r.Tables) < 2 || len(r.Scored()) == 0 {
		return Paragraph("")
	}
	t := Table{
		Header: []string{"capture", "table", "captured", "lost", "wrong rows"}, Right: []bool{false, false, true, true},
	}
	for _, c := range r.Scored() {
		for _, s := range c.ByTable {
			t.Rows = append(t.Rows, []string{
				c.Name, s.Table, humanize.Count(s.Captured), humanize.Count(s.Lost), wording.Replica(s.Replica),
			})
		}
	}
	return t
}

const keptBlock, otherBlock, lostBlock, barWidth = "█", "·", "░", 20

// bar shows what was captured, what was lost, and between them what was neither.
func bar(kept, lost, all int64, width int) string {
	n, notLost := blocks(kept, all, width), blocks(all-lost, all, width)
	return strings.Repeat(keptBlock, n) + strings.Repeat(otherBlock, notLost-n) +
		strings.Repeat(lostBlock, width-notLost)
}

// blocks rounds a share, but never to nothing or to the whole.
func blocks(part, all int64, width int) int {
	if part >= all {
		return width
	}
	return min(max(int((2*int64(width)*part+all)/(2*all)), int(min(part, 1))), width-1)
}

func faults(r *result.Result) Document {
	lines, more := wording.Faults(r)
	var terms Terms
	for _, line := range lines {
		terms = append(terms, Term{fmt.Sprint("fault ", line.Number), line.String()})
	}
	return Document{terms, Paragraph(more)}
}

// crowd sets the losses in a burst, or on hot rows, against the rest.
func crowd(r *result.Result) Document {
	inside, outside := wording.Crowd(r.Workload)
	if inside == "" {
		return nil
	}
	t := Table{Header: []string{"capture", "lost " + inside, "lost " + outside}, Right: []bool{false, true, true}}
	for _, c := range r.Scored() {
		lostInside, lostOutside := wording.CrowdLosses(r, c)
		t.Rows = append(t.Rows, []string{c.Name, lostInside, lostOutside})
	}
	share := humanize.Percent(r.Workload.Crowded, r.Truth.Changes)
	return Document{Paragraph(fmt.Sprintf("%s of the changes were made %s.", share, inside)), t}
}

func published(r *result.Result) Document {
	t, matches := publishedTable(r)
	if matches == "" {
		return nil
	}
	intro := "A published simulation of this day (left), and this run counted its way (right): " + matches + "."
	return Document{Paragraph(intro), t, Paragraph(wording.PublishedCounting(r))}
}

// publishedTable sets the run against the published figures, if it has any, and says how many match.
func publishedTable(r *result.Result) (_ Table, matches string) {
	if len(r.Published) == 0 {
		return Table{}, ""
	}
	t := Table{
		Header: []string{"every", "captured", "states missed", "deletes missed", "share"},
		Right:  []bool{false, true, true, true, true},
	}
	matched := 0
	pair := func(published, measured string) string {
		if published != measured {
			return published + " ≠ " + measured
		}
		matched++
		return published + " = " + measured
	}
	for _, c := range r.Published {
		p, m := c.Published, c.Measured
		t.Rows = append(t.Rows, []string{
			humanize.Duration(c.Every),
			pair(humanize.Count(p.Captured), humanize.Count(m.Captured)),
			pair(humanize.Count(p.Intermediate), humanize.Count(m.Intermediate)),
			pair(humanize.Count(p.Deletes), humanize.Count(m.Deletes)),
			pair(fmt.Sprintf("%.1f%%", p.Percent), fmt.Sprintf("%.1f%%", m.Percent)),
		})
	}
	return t, fmt.Sprintf("%d of %d figures match", matched, 4*len(t.Rows))
}

func missed(r *result.Result) Document {
	if r.Holds() {
		return nil
	}
	t := Table{Header: []string{"capture", "measure", "expected", "seen"}, Right: []bool{false, false, true, true}}
	for _, check := range r.Expectations {
		if !check.Holds {
			t.Rows = append(t.Rows, []string{check.Capture, string(check.Measure), check.Rule, check.Seen})
		}
	}
	return Document{Lead(wording.Expectations(r)), t}
}
