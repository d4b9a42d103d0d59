package browsertest

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// chromium is driven by chromedp.
type chromium struct {
	ctx      context.Context
	mutex    sync.Mutex
	requests []string
}

func startChromium(t *testing.T) *chromium {
	// The defaults turn off background networking, and the sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.WSURLReadTimeout(timeout), chromedp.Flag("blink-settings", "preferredColorScheme=1")) // light
	ctx, expire := context.WithTimeout(context.Background(), timeout)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listeners sync.WaitGroup
	t.Cleanup(func() { closeTab(); stop(); expire(); listeners.Wait() })

	c := &chromium{ctx: ctx}
	check(t, c.do())
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	listeners.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			t.Errorf("console: %v", message)
		}
	})
	listeners.Go(func() {
		for event, err := range requests {
			if err != nil {
				return
			}
			c.mutex.Lock()
			c.requests = append(c.requests, event.Request.URL)
			c.mutex.Unlock()
		}
	})
	return c
}

func (c *chromium) do(steps ...chromedp.Action[chromedp.Void]) error {
	_, err := chromedp.Run(c.ctx, chromedp.Steps(steps...))
	return err
}

func (c *chromium) visit(url string) error { return c.do(chromedp.Navigate(url)) }

func (c *chromium) reload() error { return c.do(chromedp.Reload()) }

func (c *chromium) click(selector string) error { return c.do(chromedp.Click(chromedp.CSS(selector))) }

func (c *chromium) press(keys string) error { return c.do(chromedp.KeyEvent(keys)) }

func (c *chromium) resize(width, height int64) error {
	return c.do(chromedp.EmulateViewport(width, height))
}

func (c *chromium) pdf() ([]byte, error) {
	return chromedp.Run(c.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4)))
}

func (c *chromium) evaluate(expression string, value any) error {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string]("JSON.stringify("+expression+")"))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), value)
}

// Requests lists the URLs that a tab of Chromium has asked for.
func (tab *Tab) Requests() []string {
	c := tab.browser.(*chromium)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.requests)
}

// Do performs steps in a tab of Chromium.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	Run(tab, chromedp.Steps(steps...))
}

// Run performs an action that has a value, in a tab of Chromium.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.browser.(*chromium).ctx, action)
	check(tab.t, err)
	return value
}
