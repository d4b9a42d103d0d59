package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// The limits of a name, and of prose, SQL or a line of a file.
const (
	MaxNameBytes = 200
	MaxTextBytes = 64 << 10
)

// UTF8 decodes r by whichever byte order mark it begins with.
func UTF8(r io.Reader) io.Reader { return transform.NewReader(r, encoding.BOMOverride(transform.Nop)) }

// ParseText admits prose and SQL, but nothing that would drive a terminal.
func ParseText(text string) (string, error) {
	text = strings.TrimSpace(text)
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	switch {
	case text == "":
		return "", errors.New("the value is empty")
	case len(text) > MaxTextBytes:
		return "", fmt.Errorf("the text is longer than the limit of %s bytes", humanize.Count(MaxTextBytes))
	case !utf8.ValidString(text) || strings.ContainsFunc(text, isControl):
		return "", fmt.Errorf("%s holds a control character", Quote(text))
	}
	return text, nil
}

// ParseName admits one short line.
func ParseName(text string) (string, error) {
	name, err := ParseText(text)
	if err == nil && (len(name) > MaxNameBytes || name != humanize.Text(name)) {
		err = fmt.Errorf("%s must be one line of at most %d bytes", Quote(name), MaxNameBytes)
	}
	return name, err
}

// Suggest gives the known name that name is a misspelling of, or else all of them.
func Suggest(name string, known []string) string {
	if near := Nearest(name, known); near != "" {
		return near
	}
	return "one of " + strings.Join(known, ", ")
}

// Nearest returns the known name that name is a misspelling of, or "".
func Nearest(name string, known []string) (near string) {
	if len(name) > MaxNameBytes {
		return ""
	}
	name = strings.ToLower(name)
	least := 2 + len(name)/4
	for _, candidate := range known {
		if d := EditDistance(name, candidate); d < least {
			near, least = candidate, d
		} else if near == "" && len(name) > 3 && strings.HasPrefix(candidate, name) {
			near = candidate
		}
	}
	return near
}

// EditDistance counts the bytes to add, drop or change to turn a into b.
func EditDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Quote shows the user's text in a message: short, and harmless to a terminal.
func Quote(text string) string {
	if len(text) > 60 {
		text = strings.ToValidUTF8(text[:60], "") + "..."
	}
	return strconv.Quote(text)
}

// Strings converts a list of named strings.
func Strings[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

type whole interface{ ~int | ~int64 | ~uint32 }

var thousands = regexp.MustCompile(`^[1-9]\d{0,2}([,\p{Zs}]\d{3})+$`)

// ParseShare reads a share from 0 to 1, such as 0.05, 0,05 or 5%.
func ParseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.Replace(text, ",", ".", 1), "%")
	if percent {
		number = strings.TrimSpace(number) + "e-2"
	}
	if f, err := strconv.ParseFloat(number, 64); err == nil && f >= 0 && f <= 1 {
		return max(f, 0), nil // never -0
	}
	return 0, fmt.Errorf("%s is not a share from 0 to 1, such as 0.05 or 5%%", Quote(text))
}

// ParseCount reads a whole number from least to most, such as 5000, 5_000, 5,000 or 5 000.
func ParseCount[T whole](text string, least, most T) (T, error) {
	if thousands.MatchString(text) {
		text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }), "")
	}
	return ParseInteger(text, least, most)
}

// ParseInteger is ParseCount with no commas or spaces, as in an id.
func ParseInteger[T whole](text string, least, most T) (T, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%s is not a whole number in plain digits", Quote(text))
	case n < int64(least):
		return 0, fmt.Errorf("%s is below the least, %d", Quote(text), least)
	case n > int64(most) || err != nil:
		return 0, fmt.Errorf("%s is past the limit of %s", Quote(text), humanize.Count(int64(most)))
	}
	return T(n), nil
}

// IsDigits reports whether text holds nothing but digits.
func IsDigits(text string) bool { return strings.TrimLeft(text, "0123456789") == "" }

// ParseChoice reads one of some words, in any letter case, and with - for _.
func ParseChoice[T ~string](text string, options ...T) (T, error) {
	if option := T(strings.ReplaceAll(strings.ToLower(text), "-", "_")); slices.Contains(options, option) {
		return option, nil
	}
	return "", fmt.Errorf("%s is not one of %s", Quote(text), strings.Join(Strings(options), ", "))
}

// ParseToggle reads off or on. Yes and no stand for true and false.
func ParseToggle(text, off, on string) (bool, error) {
	switch word := strings.ToLower(text); {
	case word == on, on == "true" && word == "yes":
		return true, nil
	case word == off, off == "false" && word == "no":
		return false, nil
	}
	return false, fmt.Errorf("%s is not %s or %s", Quote(text), on, off)
}
