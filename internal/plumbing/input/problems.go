// Package input reads what users type: YAML files, durations, counts and names.
//
// Every refusal is an [Error] with its file, line and cause, and several are
// reported at once. Text that could mean two things is refused, never guessed
// at. The package knows no file's keys: callers describe those as [Field]s.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// maxProblems is how many problems one attempt shows.
const maxProblems = 10

// Error is a mistake in the user's input.
type Error struct {
	// File is empty for a flag. Line counts from 1, and is 0 if no line is to blame.
	File string
	Line int
	// Cause is what is wrong, and Try what would fix it, if that is not plain.
	Cause, Try string
}

func (e *Error) Error() string {
	text := e.Cause
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, text)
	}
	if e.File != "" {
		text = humanize.Text(e.File) + ": " + text
	}
	if e.Try != "" {
		text += "\nTry: " + e.Try
	}
	return text
}

// ForKey says which key's value err is about, and keeps its Try.
func ForKey(key string, err error) error {
	e := asError(err)
	e.Cause = key + ": " + e.Cause
	return &e
}

func asError(err error) Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return Error{Cause: strings.TrimSuffix(humanize.Error(err), "\nTry: "+e.Try), Try: e.Try}
	}
	return Error{Cause: humanize.Error(err)}
}

// Problem is an Error that has been noted. The caller may still set its Try.
type Problem Error

// Problems gathers mistakes, so that one attempt shows several.
type Problems struct {
	// File is the one being read.
	File  string
	shown []*Problem
	count int
}

// Add notes a mistake on a line of the file.
func (p *Problems) Add(line int, format string, args ...any) *Problem {
	e := &Problem{File: p.File, Line: line}
	if p.count++; !p.Full() {
		e.Cause = fmt.Sprintf(format, args...)
		p.shown = append(p.shown, e)
	}
	return e
}

// AddError notes err, with its Try if it has one.
func (p *Problems) AddError(line int, err error) {
	if path, ok := errors.AsType[*fs.PathError](err); ok && path.Path == p.File {
		err = path.Err // the message begins with the file already
	}
	e := asError(err)
	p.Add(line, "%s", e.Cause).Try = e.Try
}

// Unknown notes a name that is not among the known, and suggests one that is.
func (p *Problems) Unknown(line int, what, name string, known []string) {
	e := p.Add(line, "unknown %s %s", what, Quote(name))
	if key, _, hasColon := strings.Cut(name, ":"); hasColon && what == "key" && slices.Contains(known, key) {
		e.Try = spaceAfterColon
	} else if !p.Full() {
		e.Try = Suggest(name, known)
	}
}

// In runs read with its problems blamed on another file.
func (p *Problems) In(file string, read func()) {
	outer := p.File
	p.File = file
	read()
	p.File = outer
}

// Count is the number of problems so far.
func (p *Problems) Count() int { return p.count }

// Full reports whether further problems would go unshown.
func (p *Problems) Full() bool { return p.count > maxProblems }

// Err joins the problems in the order of their lines, or is nil if there are none.
func (p *Problems) Err() error {
	slices.SortStableFunc(p.shown, func(a, b *Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	var errs []error
	for i, e := range p.shown {
		if i == 0 || *e != *p.shown[i-1] { // one flag may be wrong for several captures
			errs = append(errs, (*Error)(e))
		}
	}
	if p.Full() {
		errs = append(errs, &Error{Cause: fmt.Sprintf("and more after these %d", maxProblems)})
	}
	return errors.Join(errs...)
}
