//go:build unix

package main

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	fileComment = regexp.MustCompile(`^(?:#|--) (\S+)\n`)
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	exitComment = regexp.MustCompile(`(?m)^(.*?) +# exits (\d)$`)
)

// TestWalkThroughs does what each page tells its reader to. It saves a block of YAML or SQL under the name in its first
// line, and runs a block of shell, whose commands exit 0 unless a comment says otherwise. A block of text is an
// excerpt of what the last one printed.
func TestWalkThroughs(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"see-the-loss", "score-your-pipeline", "check-your-warehouse"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page, err := os.ReadFile("../../docs/" + name + ".md")
			must(t, err)
			reader := terminal{t: t, dir: t.TempDir()}
			var printed string
			for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
				switch language, text := block[1], block[2]; {
				case language == "text":
					wantExcerpt(t, printed, text)
				case language != "sh":
					file := fileComment.FindStringSubmatch(text)[1]
					must(t, os.WriteFile(filepath.Join(reader.dir, file), []byte(text), 0o600))
				case strings.Contains(text, "--keep"):
					reader.keepServer(text)
				default:
					printed = reader.run(text)
				}
			}
			if printed == "" {
				t.Error("the page runs nothing")
			}
		})
	}
}

// terminal is where the reader of a walk-through types.
type terminal struct {
	t        *testing.T
	dir, dsn string
}

func (r *terminal) command(script string) *exec.Cmd {
	sh := exec.CommandContext(r.t.Context(), "sh", "-ec", script)
	sh.Dir, sh.Env = r.dir, append(os.Environ(), "LAB_DSN="+r.dsn)
	return sh
}

func (r *terminal) run(script string) string {
	r.t.Helper()
	checked := exitComment.ReplaceAllString(script, `code=0; $1 || code=$$?; [ $$code = $2 ]`)
	printed, err := r.command(checked).CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s%v, after:\n%s", script, err, printed)
	}
	return string(printed)
}

// keepServer leaves the command running until the test ends, and takes LAB_DSN from the psql line that it prints.
func (r *terminal) keepServer(command string) {
	r.t.Helper()
	lab := r.command("exec " + command)
	lab.Cancel = func() error { return lab.Process.Signal(os.Interrupt) }
	stderr, err := lab.StderrPipe()
	must(r.t, err)
	must(r.t, lab.Start())
	r.t.Cleanup(func() { _ = lab.Wait() }) // its error is that it was interrupted
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, quoted, found := strings.Cut(lines.Text(), `psql "`); found {
			r.dsn = strings.TrimSuffix(quoted, `"`)
			return
		}
		said = append(said, lines.Text())
	}
	r.t.Fatalf("%sprinted no psql command: %q", command, said)
}

// wantExcerpt requires the excerpt's lines in their order, however they are aligned.
func wantExcerpt(t *testing.T, printed, excerpt string) {
	t.Helper()
	rest := strings.Split(printed, "\n")
	for line := range strings.Lines(excerpt) {
		same := func(other string) bool { return slices.Equal(strings.Fields(line), strings.Fields(other)) }
		at := slices.IndexFunc(rest, same)
		if at < 0 {
			t.Fatalf("the page has %q, but the commands print:\n%s", line, printed)
		}
		rest = rest[at+1:]
	}
}

func TestTheManualsLinks(t *testing.T) {
	t.Parallel()
	prose := func(path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		return codeBlock.ReplaceAllString(string(text), "")
	}
	for _, pattern := range []string{"*.md", "docs/*.md", "pipelines/*/*.md"} {
		pages, err := filepath.Glob("../../" + pattern)
		must(t, err)
		for _, page := range pages {
			for _, found := range link.FindAllStringSubmatch(prose(page), -1) {
				target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(found[1], filepath.Base(page))), found[2]
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s: %v", page, err)
				} else if anchor != "" && !slices.Contains(anchors(prose(target)), anchor) {
					t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
				}
			}
		}
	}
}

// anchors spells a page's headings as GitHub does in a link.
func anchors(page string) (all []string) {
	for _, found := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return all
}
