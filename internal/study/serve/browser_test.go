package serve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/cdclab/cdclab/internal/view/browsertest"
)

// visitor is somebody with the page in a browser.
type visitor struct {
	*browsertest.Tab
	*rig
}

// visit returns once the address has been run.
func (v visitor) visit(address string) {
	v.Go(v.url + address)
	v.Wait(`document.querySelector("main").hasChildNodes()`)
}

func (v visitor) do(script string) { browsertest.Eval[bool](v.Tab, "("+script+", true)") }

func (v visitor) fill(field, text string) {
	v.Focus("[name=" + field + "]")
	v.do("document.activeElement.select()")
	v.Type(text)
}

// choose picks from a menu as a mouse does, which no protocol can send.
func (v visitor) choose(menu, option string) {
	v.do(fmt.Sprintf(`Object.assign(document.querySelector("[name=%s]"), {value: %q})
		.dispatchEvent(new Event("input", {bubbles: true}))`, menu, option))
}

func (v visitor) pressRun() {
	v.Click("#run")
	v.Wait(`document.querySelector("main").ariaBusy === "false"`)
}

func (v visitor) expectValue(expression, want string) {
	v.t.Helper()
	if got := browsertest.Eval[string](v.Tab, "String("+expression+")"); got != want {
		v.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (v visitor) expectAddress(want string) {
	v.t.Helper()
	v.expectValue("location.href", v.url+want)
}

// awaitSlider returns once the slider and the address have both come to an interval.
func (v visitor) awaitSlider(every, address string) {
	v.t.Helper()
	v.Wait(fmt.Sprintf(`document.querySelector("output").value === %q && location.href === %q`, every, v.url+address))
}

// mistakenField is the name of the field that is marked, has the keyboard, and can be seen.
const mistakenField = `document.activeElement.ariaInvalid === "true" && document.activeElement.checkVisibility() &&
	document.activeElement.name`

func TestPresenting(t *testing.T) {
	browsertest.InEach(t, func(t *testing.T, tab *browsertest.Tab) {
		v := visitor{tab, start(t, shared(t))}
		const figures = "output, .figures dd"
		v.Screen(1280, 720)

		// A typed address runs at once, and its interval is chosen.
		v.visit("/?every=1m,1h#every=1h")
		v.Expect(figures, "1h 2,424 933 1,491 17,535")
		v.Expect(".primer b", "Change data capture (CDC) poll-1m wal log missing stale ghosts")

		v.fill("every", "4h, 5 min")
		v.pressRun()
		v.Expect(figures, "5m 1,039 933 106 18,920")
		v.expectAddress("/?every=5m,4h")
		v.Focus("#interval")
		v.Type(kb.End)
		v.Reload()
		v.Expect(figures, "4h 6,132 933 5,199 13,827")

		v.Click(`nav [href*="kill"]`)
		v.Wait(`document.querySelector("#faults")`)
		v.Expect("h1", "The copy is wrong for careless: 1 stale. Of 5 changes, careless lost 1; careful lost none.")
		v.choose("scenario", "kill-idle")
		v.pressRun()
		v.Expect("h1", "Every copy is right. Of 4 changes, careless and careful lost none.")

		v.Click(`nav [href="/scorecard"]`)
		v.Wait(`document.title.startsWith("The scorecard") && document.readyState === "complete"`)
		v.Click(".findings a")
		v.Wait(`document.querySelector(".story:target .fail")`)
	})
}

func TestThePage(t *testing.T) {
	tab, site := browsertest.Open(t), start(t, shared(t))
	// The steps share a tab, which reports to one test.
	for _, step := range []func(visitor){
		theSliderAgreesWithTheAddress, theFormAgreesWithTheResult, aBadValueIsMarked,
		theFormMeansWhatWasTyped, scenariosHaveGroupsAndSentences, anAddressOpensAStoryOfTheMatrix,
		theScorecardKeepsItsHeadingsInSight,
	} {
		tab.Screen(1280, 720)
		step(visitor{tab, site})
	}
}

const smallDay = "/?every=1m,1h,4h&operations=2000"

func theSliderAgreesWithTheAddress(v visitor) {
	v.visit(smallDay)
	v.expectValue(`document.querySelector(".figures").getBoundingClientRect().bottom < innerHeight`, "true")
	v.Focus("#interval")
	v.Type(kb.End)
	v.Click(`[href="#first-loss"]`)
	v.Wait("scrollY > 0")
	v.awaitSlider("4h", smallDay+"#every=4h")
	v.Reload()
	v.awaitSlider("4h", smallDay+"#every=4h")
	v.Back()
	v.Wait("scrollY === 0")
	v.awaitSlider("4h", smallDay+"#every=4h")

	v.do(`location.hash = "#every=1h"`)
	v.awaitSlider("1h", smallDay+"#every=1h")
	v.Back()
	v.awaitSlider("4h", smallDay+"#every=4h")
}

func theFormAgreesWithTheResult(v visitor) {
	const typed = `["scenario", "every", "operations"].map((name) => document.forms[0][name].value).join(" ")`
	v.visit(smallDay)
	v.Expect("#outdated", "")

	// The arrow keys start nothing, and what was typed stays.
	v.Focus("[name=scenario]")
	v.Type(kb.ArrowDown + kb.ArrowDown)
	v.expectValue(typed, "hard-delete 1m,1h,4h 2000")
	v.Expect("#status, .kicker b, #undo", "Put them back reference-day")

	// Cancel follows Run at once, so that the run cannot end first.
	v.choose("scenario", "live")
	v.do("document.forms[0].run.click(), document.forms[0].cancel.click()")
	v.Expect("#status, #outdated", "Cancelled. The result shown is of the earlier settings. Put them back")
	v.Click("#undo")
	v.expectValue(typed, "reference-day 1m,1h,4h 2000")
	v.Expect("#outdated", "")

	// A new result is read from its top, and Back leads to the old one with its settings.
	v.choose("scenario", "hot-rows")
	v.do("scrollTo(0, 900)")
	v.pressRun()
	v.expectValue("scrollY", "0")
	v.Expect(".kicker b, #outdated", "hot-rows")
	v.Back()
	v.Wait(`document.title.startsWith("reference-day") && document.readyState === "complete"`)
	v.expectValue(typed, "reference-day 1m,1h,4h 2000")
}

func aBadValueIsMarked(v visitor) {
	v.Screen(390, 844)
	v.visit(smallDay)
	v.fill("every", "1m,5x")
	v.fill("deletes", "7")
	v.Click("summary")
	v.Expect("fieldset[name=workload]", "")
	v.pressRun()
	v.expectValue(mistakenField, "every")
	v.Expect(".problem, #undo",
		`"5x" is not a time such as 90s, 1h30m or 00:01:30 "7" is not a share from 0 to 1, such as 0.05 or 5% `+
			"Put them back")
	v.expectAddress(smallDay)

	v.fill("every", "1h")
	v.Expect(".problem", `"7" is not a share from 0 to 1, such as 0.05 or 5%`)
	v.choose("scenario", "hot-rows")
	v.Expect(".problem", "")
	v.fill("deletes", "7%")
	v.pressRun()
	v.Expect(".problem, #outdated", "")
	v.expectValue(`Math.abs(document.querySelector("main").getBoundingClientRect().top) < 1`, "true")
	v.expectValue("document.documentElement.scrollWidth <= innerWidth", "true")
}

func theFormMeansWhatWasTyped(v visitor) {
	v.visit("/?operations=100&every=4h&deletes=2%&utm_source=x")
	v.Expect("#ignored", `This run has no setting "utm_source", so that part of the address was ignored.`)
	v.fill("deletes", "0,1")
	v.fill("every", "1h 30m")
	v.fill("rows", "1,000")
	v.choose("strategy", "timestamp")
	v.pressRun()
	v.expectAddress("/?every=1h30m&strategy=timestamp&rows=1000&operations=100&deletes=0.1")
	v.Expect("#fates .who b", "timestamp-1h30m wal")

	// The download is of the form, with no run between.
	v.fill("deletes", "25%")
	link := browsertest.Eval[string](v.Tab, `document.getElementById("download").href`)
	if file := v.text(v.ask("GET", strings.TrimPrefix(link, v.url))); !strings.Contains(file, "deletes: 0.25") {
		v.t.Errorf("the download is:\n%s", file)
	}
}

func scenariosHaveGroupsAndSentences(v visitor) {
	const sentence = "A slow transaction commits after the cursor has passed its stamp."
	v.visit("/scenarios")
	v.Expect(`dt:has([href$="late-commit"]) + dd`, sentence)
	v.Click(`[href$="late-commit"]`)
	v.Wait(`document.title.startsWith("late-commit") && document.readyState === "complete"`)
	v.Expect("[name=scenario] ~ .about", sentence)
	v.expectValue(`document.querySelector("[name=scenario] :checked").parentElement.label`, "How polling fails")
}

// The site has not run the matrix yet, as after a restart.
func anAddressOpensAStoryOfTheMatrix(v visitor) {
	v.visit("/matrix#late-commit.timestamp")
	v.Wait(`document.querySelector(".story:target")?.id === "late-commit.timestamp"`)
	v.Wait(`[...document.querySelectorAll(".matrix td a")]
		.every((a) => document.getElementById(a.hash.slice(1)).querySelector(".lanes"))`)
	v.Type(kb.Escape)
	v.Wait(`document.activeElement.hash === "#late-commit.timestamp"`)
	v.Expect(".story", "")

	var names []string
	for _, s := range strategies {
		names = append(names, s.Name)
	}
	v.Expect(".matrix thead th", strings.Join(names, " "))
}

func theScorecardKeepsItsHeadingsInSight(v visitor) {
	v.visit("/scorecard")
	v.Focus(".verdicts tbody tr:last-child a")
	v.Wait(`[...document.querySelector(".verdicts").querySelectorAll("thead th")].every((heading) => {
		const box = heading.getBoundingClientRect();
		return scrollY > 0 && box.bottom > 0 && box.left < innerWidth;
	})`)
}
