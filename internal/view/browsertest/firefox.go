package browsertest

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/cdclab/cdclab/internal/plumbing/process"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

//go:embed firefox.js
var preferences []byte

// pageError matches a line of Firefox's output that blames a page, and not Firefox.
var pageError = regexp.MustCompile(`(?m)^JavaScript error: (file|http):.*`)

// firefox is driven by Marionette, its own protocol: WebDriver's commands in JSON, each after its length and a colon.
type firefox struct {
	conn    net.Conn
	replies *bufio.Reader
}

// object is a command's parameters.
type object = map[string]any

func startFirefox(t *testing.T) *firefox {
	path, profile := program(t, "firefox"), t.TempDir()
	check(t, os.WriteFile(filepath.Join(profile, "user.js"), preferences, 0o600))
	var output bytes.Buffer
	cmd := exec.Command(path, "--headless", "--marionette", "--no-remote", "--profile", profile)
	// Without the second variable, Firefox ignores the preference that turns off its remote settings.
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_REMOTE_SETTINGS_DEVTOOLS=1")
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	group, err := process.NewGroup()
	check(t, err)
	t.Cleanup(func() {
		group.Close()
		_ = cmd.Wait() // it was killed
		if t.Failed() || pageError.Match(output.Bytes()) {
			t.Errorf("Firefox said:\n%s", &output)
		}
	})
	check(t, group.Start(cmd))

	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	var port []byte
	check(t, wait.Until(ctx, 20*time.Millisecond, func() (bool, error) {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort")) // absent until it listens
		return len(port) > 0, nil
	}))
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(timeout)))

	f := &firefox{conn, bufio.NewReader(conn)}
	check(t, f.receive(new(object))) // its greeting
	check(t, f.call("NewSession", object{}, nil))
	return f
}

func (f *firefox) receive(message any) error {
	var length int64
	if _, err := fmt.Fscanf(f.replies, "%d:", &length); err != nil {
		return fmt.Errorf("read from Firefox: %w", err)
	}
	return json.NewDecoder(io.LimitReader(f.replies, length)).Decode(message)
}

// call sends [0, id, command, parameters], to which the reply is [1, id, error, result].
func (f *firefox) call(command string, parameters object, value any) error {
	request, err := json.Marshal([]any{0, 1, "WebDriver:" + command, parameters})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(request), request); err != nil {
		return err
	}
	var failure struct{ Error, Message string }
	if err := f.receive(&[]any{nil, nil, &failure, &struct{ Value any }{value}}); err != nil || failure.Error == "" {
		return err
	}
	return fmt.Errorf("%s: %s: %s", command, failure.Error, failure.Message)
}

func (f *firefox) visit(url string) error { return f.call("Navigate", object{"url": url}, nil) }

func (f *firefox) reload() error { return f.call("Refresh", object{}, nil) }

func (f *firefox) evaluate(expression string, value any) error {
	return f.call("ExecuteScript", object{"script": "return (" + expression + ")"}, value)
}

func (f *firefox) click(selector string) error {
	var element struct {
		ID string `json:"element-6066-11e4-a52e-4f735466cecf"`
	}
	if err := f.call("FindElement", object{"using": "css selector", "value": selector}, &element); err != nil {
		return err
	}
	return f.call("ElementClick", object{"id": element.ID}, nil)
}

// webDriverKeys turns chromedp's codes for keys into WebDriver's.
var webDriverKeys = strings.NewReplacer(kb.Backspace, "\ue003", kb.Tab, "\ue004", kb.Enter, "\ue006",
	kb.Escape, "\ue00c", kb.End, "\ue010", kb.Home, "\ue011",
	kb.ArrowLeft, "\ue012", kb.ArrowUp, "\ue013", kb.ArrowRight, "\ue014", kb.ArrowDown, "\ue015")

func (f *firefox) press(keys string) error {
	var strokes []object
	for _, key := range strings.Split(webDriverKeys.Replace(keys), "") {
		strokes = append(strokes, object{"type": "keyDown", "value": key}, object{"type": "keyUp", "value": key})
	}
	return f.call("PerformActions", object{"actions": []object{{"type": "key", "id": "keys", "actions": strokes}}}, nil)
}

func (f *firefox) resize(width, height int64) error {
	return f.call("SetWindowRect", object{"width": width, "height": height}, nil)
}

func (f *firefox) pdf() (pdf []byte, err error) {
	// Shrinking would hide a table that is too wide for the sheet.
	err = f.call("Print", object{"page": object{"width": 21, "height": 29.7}, "shrinkToFit": false}, &pdf)
	return pdf, err
}
