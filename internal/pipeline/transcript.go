package pipeline

import (
	"bytes"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// Of each stream, a transcript keeps at least the first and the last keptBytes. An error quotes from tailBytes.
const keptBytes, tailBytes, quotedRunes = 1 << 20, 16 << 10, 200

// transcript is what a pipeline printed. It is masked when it is read, so a password split across writes is too.
type transcript struct {
	stdout, stderr printed
	secrets        []string
}

// printed is a writer that keeps both ends of its input.
type printed struct {
	mu sync.Mutex
	// head is empty until the text outgrows its room. sinceStart counts the bytes of the pipeline's latest start.
	head, text []byte
	sinceStart int
}

func (p *printed) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sinceStart += len(data)
	if p.text = append(p.text, data...); len(p.text) > 3*keptBytes {
		if p.head == nil {
			p.head = bytes.Clone(p.text[:keptBytes])
		}
		p.text = append(p.text[:0], p.text[len(p.text)-keptBytes:]...)
	}
	return len(data), nil
}

// lines returns the last n of the latest start. One that has been cut may hold half a password, and is left out.
func (p *printed) lines(n int) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := p.text[len(p.text)-min(p.sinceStart, tailBytes):]
	if p.sinceStart > tailBytes {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(0, len(lines)-n):]
}

// whole returns all that is kept, again without the lines that have been cut.
func (p *printed) whole() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.head == nil {
		return string(p.text)
	}
	_, end, _ := bytes.Cut(p.text, []byte("\n"))
	return string(p.head[:bytes.LastIndexByte(p.head, '\n')+1]) + "[lab: the middle is left out]\n" + string(end)
}

// reset marks a new start of the pipeline.
func (t *transcript) reset() {
	for _, p := range []*printed{&t.stdout, &t.stderr} {
		p.mu.Lock()
		if p.sinceStart > 0 {
			p.text = append(bytes.TrimSuffix(p.text, []byte("\n")), "\n[lab: started again]\n"...)
		}
		p.sinceStart = 0
		p.mu.Unlock()
	}
}

// String follows an error's first line. It is empty if the pipeline printed nothing.
func (t *transcript) String() string {
	var text strings.Builder
	add := func(heading string, lines []string) {
		if len(lines) > 0 {
			text.WriteString("\n" + heading)
		}
		for _, line := range lines {
			text.WriteString(t.quote(line))
		}
	}
	add("Its last output:", t.stdout.lines(3))
	add("Its last messages:", t.stderr.lines(10))
	return text.String()
}

// quote sets a line of the pipeline's on a line of its own, short and safe for a terminal.
func (t *transcript) quote(line string) string {
	if line == "" {
		return ""
	}
	runes := []rune(humanize.Text(t.mask(line[:min(len(line), tailBytes)])))
	if len(runes) > quotedRunes {
		runes = append(runes[:quotedRunes], '…')
	}
	return "\n  " + string(runes)
}

// The lab knows its own passwords. The pipeline's other ones it can tell only by their place.
var (
	inURL    = regexp.MustCompile(`(://[^:/@\s]*:)\S+@`)
	afterKey = regexp.MustCompile(`(?i)((?:password|passwd|pwd|secret|token)\w*["']?\s*[=:]\s*|--password\s+)` +
		`(?:"[^"]*"?|'[^']*'?|\S+)`)
)

func (t *transcript) mask(text string) string { return maskByPlace(t.maskKnown(text)) }

func maskByPlace(line string) string {
	return afterKey.ReplaceAllString(inURL.ReplaceAllString(line, "$1***@"), "$1***")
}

// maskKnown hides the lab's passwords, as they are and as a URL or a quoted string spells them.
func (t *transcript) maskKnown(text string) string {
	for _, secret := range t.secrets {
		if quoted := strconv.Quote(secret); secret != "" {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***", url.PathEscape(secret), "***",
				quoted[1:len(quoted)-1], "***").Replace(text)
		}
	}
	return text
}
