package workshop

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/pollcapture"
)

// maxAnswerBytes is the size limit of a learner's file.
const maxAnswerBytes = 64 << 10

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode gives a learner's file as UTF-8 with plain line ends, and its lines where they were.
func decode(file string, data []byte) (string, error) {
	if len(data) > maxAnswerBytes {
		cause := fmt.Sprintf("the file is larger than the limit of %d KiB", maxAnswerBytes>>10)
		return "", &input.Error{File: file, Cause: cause}
	}
	data, _, err := transform.Bytes(encoding.BOMOverride(encoding.UTF8.NewDecoder()), data)
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if err != nil || bytes.ContainsFunc(data, isControl) {
		const try = "saving it as plain text, in UTF-8"
		return "", &input.Error{File: file, Cause: "the file holds a control character", Try: try}
	}
	return lineEnds.Replace(string(data)), nil
}

// plainSpaces mends the no-break spaces of text that was pasted from a web page.
func plainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// indentedKey matches the space left before a key whose "#" was deleted. No answer nests its keys.
var indentedKey = regexp.MustCompile(`(?m)^[ \t]+([A-Za-z_]+:)`)

var sqlComment = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/`)

// sqlMistake is a common mistake for which PostgreSQL's own error would mislead.
type sqlMistake struct{ pattern, cause, try string }

var (
	// PostgreSQL takes these for letters, and then blames the next word.
	typography = sqlMistake{
		`[‘’‚“”„–—\x{a0}]`, "is a word processor's character, which SQL does not know",
		`typing a plain ', ", - or space in its place`,
	}
	// The lab's explanations write the cursor this way, and PostgreSQL reports only a stray colon.
	namedCursor = sqlMistake{
		`(?i):(?:cursor|last_stamp)\b`, "is not PostgreSQL's way to write a parameter", "$1, which is the cursor",
	}
)

// find points at the mistake's first occurrence outside comments and quotes.
func (m sqlMistake) find(sql string) error {
	pattern := regexp.MustCompile(sqlComment.String() + `|'[^']*'|"[^"]*"|(` + m.pattern + `)`)
	for _, match := range pattern.FindAllStringSubmatchIndex(sql, -1) {
		if from, to := match[2], match[3]; from >= 0 {
			return &pollcapture.QueryError{
				SQL: sql, Position: utf8.RuneCountInString(sql[:from]) + 1,
				Message: fmt.Sprintf("%q %s", sql[from:to], m.cause), Hint: m.try,
			}
		}
	}
	return nil
}
