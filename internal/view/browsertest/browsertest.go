// Package browsertest gives tests a real Chromium or Firefox, found on PATH. Without one a
// test skips. A test fails if its page throws, or in Chromium writes to the console.
package browsertest

import (
	"bytes"
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

// timeout is a browser's whole life. A third of it, for one Wait, outlasts the longest run that lab serve allows.
const timeout = 8 * time.Minute

// browser is what both browsers can do, each in its own protocol.
type browser interface {
	visit(url string) error
	reload() error
	evaluate(expression string, value any) error
	click(selector string) error
	press(keys string) error
	resize(width, height int64) error
	pdf() ([]byte, error)
}

// Tab is a page in a browser of its own.
type Tab struct {
	t       *testing.T
	browser browser
}

// InEach runs test in Chromium, and then in Firefox.
func InEach(t *testing.T, test func(*testing.T, *Tab)) {
	t.Run("chromium", func(t *testing.T) { test(t, Open(t)) })
	t.Run("firefox", func(t *testing.T) { test(t, &Tab{t, startFirefox(t)}) })
}

// Open starts Chromium, and stops it when the test ends.
func Open(t *testing.T) *Tab { return &Tab{t, startChromium(t)} }

func program(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("no %s on PATH", name)
	}
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Go loads a page.
func (tab *Tab) Go(url string) {
	tab.t.Helper()
	check(tab.t, tab.browser.visit(url))
}

// Reload loads the page again.
func (tab *Tab) Reload() {
	tab.t.Helper()
	check(tab.t, tab.browser.reload())
}

// Back goes back, and does not wait for that to take effect.
func (tab *Tab) Back() {
	tab.t.Helper()
	Eval[bool](tab, "history.back() ?? true")
}

// Click clicks on the first element that matches.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	check(tab.t, tab.browser.click(selector))
}

// Focus gives the keyboard to the first element that matches.
func (tab *Tab) Focus(selector string) {
	tab.t.Helper()
	Eval[bool](tab, "document.querySelector(`"+selector+"`).focus() ?? true")
}

// Type presses keys: characters, or those of chromedp's package kb.
func (tab *Tab) Type(keys string) {
	tab.t.Helper()
	check(tab.t, tab.browser.press(keys))
}

// Screen sets the size of the window in CSS pixels. Firefox's is never as narrow as a phone.
func (tab *Tab) Screen(width, height int64) {
	tab.t.Helper()
	check(tab.t, tab.browser.resize(width, height))
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](tab *Tab, expression string) (value T) {
	tab.t.Helper()
	check(tab.t, tab.browser.evaluate(expression, &value))
	return value
}

// Wait returns once a JavaScript condition holds. Until then it may throw, as it does while a page loads.
func (tab *Tab) Wait(condition string) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.t.Context(), timeout/3)
	defer cancel()
	var thrown error
	if wait.Until(ctx, 20*time.Millisecond, func() (holds bool, _ error) {
		thrown = tab.browser.evaluate("Boolean("+condition+")", &holds)
		return holds, nil
	}) != nil {
		tab.t.Fatalf("waited in vain for %s (error: %v)", condition, thrown)
	}
}

// Text returns the visible text of the elements that match, with its spaces made single.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return singleSpaced(Eval[string](tab, "[...document.querySelectorAll(`"+selector+"`)]"+
		`.filter((e) => e.checkVisibility()).map((e) => e.innerText).join(" ")`))
}

// Expect fails the test unless Text is want.
func (tab *Tab) Expect(selector, want string) {
	tab.t.Helper()
	if got := tab.Text(selector); got != want {
		tab.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// Printed prints the page to a PDF, and returns the text that Poppler finds in it, with its spaces made single.
func (tab *Tab) Printed() string {
	tab.t.Helper()
	pdf, err := tab.browser.pdf()
	check(tab.t, err)
	cmd := exec.Command(program(tab.t, "pdftotext"), "-raw", "-", "-")
	cmd.Stdin = bytes.NewReader(pdf)
	text, err := cmd.Output()
	check(tab.t, err)
	return singleSpaced(string(text))
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }
