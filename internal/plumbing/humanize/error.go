package humanize

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// Error is err's text, with each error of Go's own that it wraps put as a place and a cause:
// no system call, function or type is named.
func Error(err error) string { return retell(err, "") }

// retell words err to follow what has been said already.
func retell(err error, said string) string {
	if plain := goError(err, said); plain != "" {
		return plain
	}
	causes := []error{errors.Unwrap(err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		causes = joined.Unwrap()
	}
	text := err.Error()
	for _, cause := range causes {
		if cause == nil {
			continue
		}
		if before, after, quoted := cutLast(text, cause.Error()); quoted {
			text = before + retell(cause, said+before) + after
		}
	}
	return text
}

func cutLast(text, part string) (before, after string, found bool) {
	i := strings.LastIndex(text, part)
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i+len(part):], true
}

// goError is empty unless err itself is one of Go's.
func goError(err error, said string) string {
	at := func(place string, cause error) string {
		if strings.HasSuffix(said, place+": ") || strings.HasSuffix(said, strconv.Quote(place)+": ") {
			return retell(cause, said)
		}
		return Text(place) + ": " + retell(cause, said+place)
	}
	switch e := err.(type) { //nolint:errorlint // retell does the unwrapping
	case *fs.PathError:
		return at(e.Path, e.Err)
	case *os.LinkError:
		return at(e.New, e.Err)
	case *exec.Error:
		return at(e.Name, e.Err)
	case *os.SyscallError:
		return Error(e.Err)
	case *url.Error:
		return at(e.URL, e.Err)
	case *net.OpError:
		if e.Addr == nil || strings.Contains(said, e.Addr.String()) {
			return Error(e.Err)
		}
		return at(e.Addr.String(), e.Err)
	case *net.AddrError:
		if strings.HasSuffix(e.Err, " in address") {
			return fmt.Sprintf("%q is not HOST:PORT", e.Addr)
		}
		return e.Addr + ": " + e.Err
	case *net.DNSError:
		return strings.TrimPrefix(e.Name, "tcp/") + ": " + e.Err
	case *strconv.NumError:
		return fmt.Sprintf("%.60q is %s", e.Num, numberFault(e))
	case *csv.ParseError:
		return fmt.Sprintf("line %d: %s", e.Line, Error(e.Err))
	case *json.SyntaxError:
		if character := quotedCharacter.FindString(e.Error()); character != "" {
			return "found a stray " + character
		}
		return "the JSON is cut short"
	case *json.UnmarshalTypeError:
		return fmt.Sprintf("the JSON has an unexpected %s at %q", e.Value, "."+e.Field)
	}
	for _, known := range plainWords {
		if err == known.err { //nolint:errorlint // likewise
			return known.words
		}
	}
	return ""
}

var quotedCharacter = regexp.MustCompile(`'(\\.|[^\\])[^']*'`)

func numberFault(e *strconv.NumError) string {
	if errors.Is(e.Err, strconv.ErrRange) {
		return "too large"
	}
	return map[string]string{
		"Atoi": "not a whole number", "ParseInt": "not a whole number", "ParseUint": "not a whole number from 0",
		"ParseFloat": "not a number", "ParseComplex": "not a number", "ParseBool": "not true or false",
	}[e.Func]
}

var plainWords = []struct {
	err   error
	words string
}{
	{io.EOF, "nothing more came"},
	{io.ErrUnexpectedEOF, "the rest is missing"},
	{context.DeadlineExceeded, "the time ran out"},
	{os.ErrDeadlineExceeded, "the time ran out"},
	{exec.ErrNotFound, "the program is not found on PATH"},
	{syscall.ENOEXEC, "it is neither a program for this machine nor a script that begins with #!"},
	{csv.ErrQuote, `a " is never closed, or has text after it`},
	{csv.ErrBareQuote, `a value with a " in it must be quoted, and that " doubled`},
	{csv.ErrFieldCount, "it has more or fewer values than the header"},
}
