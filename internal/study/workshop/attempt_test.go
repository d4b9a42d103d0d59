package workshop

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAnswersThatAreRefusedWithoutAServer(t *testing.T) {
	for _, test := range []struct {
		number       int
		answer, want string
	}{
		{1, "captured: 4", "does not set overwritten, delete and ghost"},
		{1, `{captured: ">= 0", overwritten: 4, delete: 2, ghost: 1}`, "is not a count"},
		{2, "every: 1ms", "28,800,000 polls"},
		{2, "every: 5", "line 1: every: \"5\" has no unit\nTry: 5s, 5m, 5h or 5d"},
		{10, "retention: 4", "has no unit"},
		{5, "-- :cursor\nSELECT * FROM items WHERE updated_at > :cursor", "^\nTry: $1"},
		{2, "every:5m", "a space after the colon"},
		{2, "every: “5m”", "line 1: every: \"“5m”\" is not a time"},
		{2, "every: 5m\nEvery: 6m", `line 2: the key "every" is given twice`},
		{2, "every: 5m\nmethod: wal", `line 2: "method" is not a key of this exercise`},
		{2, "e\x00v\x00e\x00r\x00y\x00", "UTF-8"},
		{2, strings.Repeat("#", maxAnswerBytes+1), "64 KiB"},
		{3, "method: WAL\nevery: 1m", "one of poll, diff"},
		{4, "cursor: timestamp\npage: 1000", `"page" is not a key`},
		{
			5, "-- it’s fine here\nSELECT '’' FROM items WHERE updated_at > $1 - interval ‘5 minutes’",
			"word processor's character, which SQL does not know\nLINE 2:",
		},
		{6, newRows + " AND updated_at < current_timestamp", "now()"},
		{9, "confirm: with_data\nevery: 2m", "one of before_store, after_store"},
		{9, "every: 2m", "does not set confirm"},
		{10, "retention: 3d\noutages: none", `"outages" is not a key`},
		{11, "{method: poll, every: 5m, delay: 300d}", "a shorter delay"},
		{11, "{method: diff, every: 20s}", "scan the whole table 720 times"},
		{12, "follow()", "line 1: undefined: follow"},
		{12, "x = 1\nif x is None:\n    pass", "line 2: got is, want ':'\nTry: Python with no import"},
		{12, "def f():\n    x = 1\n  y = 2", "line 3: unindent does not match"},
		{12, "if True:\n    if False:\n        pass\n\tpass", "line 4: tabs and spaces"},
	} {
		e := exercise(t, test.number)
		_, err := e.Attempt(e.File, []byte(test.answer))
		requireFault(t, err, test.want)
	}
}

func TestAnEmptiedFileIsRefused(t *testing.T) {
	for _, e := range Exercises() {
		comment := "# nothing\n"
		if strings.HasSuffix(e.File, ".sql") {
			comment = "-- nothing\n;"
		}
		for _, answer := range []string{"", comment} {
			_, err := e.Attempt(e.File, []byte(answer))
			requireFault(t, err, "lab workshop reset")
		}
	}
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	for _, e := range Exercises() {
		clean := string(e.Solution())
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for name, saved := range map[string]string{
			"CRLF":   crlf,
			"NBSP":   strings.NewReplacer("every: ", "every:\u00a0", "for row", "for\u00a0row").Replace(clean),
			"indent": strings.ReplaceAll(clean, "every: ", " every: "),
			"BOM":    "\ufeff" + clean,
			"UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		} {
			got, err := e.Attempt(e.File, []byte(saved))
			if want := must(e.Attempt(e.File, []byte(clean))); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s as %s: got %+v, %v", e.Name, name, got, err)
			}
		}
	}
}
