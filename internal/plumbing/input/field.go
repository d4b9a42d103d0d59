package input

import (
	"slices"
	"strconv"
	"time"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// Field ties a key to a Go value. One list of fields reads a file, checks a
// value made in code and writes the file back, so the three cannot drift apart.
type Field struct {
	Key   string
	Read  func(*Problems, *Node)
	Write func() *Node
	// IsZero reports that the key can be left out.
	IsZero   func() bool
	required bool
}

// Always has the field written even when zero, as its default is something else.
func (f Field) Always() Field {
	f.IsZero = func() bool { return false }
	return f
}

// Required has its Group refuse a mapping that lacks the key.
func (f Field) Required() Field {
	f.required = true
	return f.Always()
}

// Then runs check after each read that found no problem.
func (f Field) Then(check func(*Problems, *Node)) Field {
	read := f.Read
	f.Read = func(p *Problems, n *Node) {
		before := p.count
		if read(p, n); p.count == before {
			check(p, n)
		}
	}
	return f
}

// Check holds the field's present value to the rules of a file, by writing it and reading it back.
func (f Field) Check(p *Problems) { f.Read(p, f.Write()) }

// Scalar is a single value.
func Scalar[T comparable](key string, value *T, parse func(string) (T, error), format func(T) string) Field {
	return Field{
		Key: key,
		Read: func(p *Problems, n *Node) {
			if n.Kind != Single {
				p.Add(n.Line, "%s must be %s, not %s", key, Single, n.Kind)
			} else if parsed, err := parse(n.Text); err != nil {
				p.AddError(n.Line, ForKey(key, err))
			} else {
				*value = parsed
			}
		},
		Write:  func() *Node { return &Node{Text: format(*value)} },
		IsZero: func() bool { return *value == *new(T) },
	}
}

// Group is a mapping that has these fields, and no other key.
func Group(key string, fields ...Field) Field {
	return Field{
		Key: key,
		Read: func(p *Problems, n *Node) {
			before := p.Count()
			for _, child := range n.ChildrenOf(p, Mapping, key) {
				if i := slices.IndexFunc(fields, func(f Field) bool { return f.Key == child.Key }); i >= 0 {
					fields[i].Read(p, child)
				} else {
					p.Unknown(child.Line, "key", child.Key, Keys(fields))
				}
			}
			for _, f := range fields {
				if f.required && !n.Has(f.Key) && p.Count() == before {
					p.Add(n.Line, "%s needs the key %s", key, f.Key)
				}
			}
		},
		Write: func() *Node {
			n := &Node{Kind: Mapping}
			for _, f := range fields {
				if !f.IsZero() {
					n.Put(f.Key, f.Write())
				}
			}
			return n
		},
		IsZero: func() bool { return !slices.ContainsFunc(fields, func(f Field) bool { return !f.IsZero() }) },
	}
}

// Optional is a group that is left out while value is zero.
func Optional[T comparable](key string, value *T, fields ...Field) Field {
	f := Group(key, fields...)
	f.IsZero = func() bool { return *value == *new(T) }
	return f
}

// Elsewhere accepts a key that other code reads and writes.
func Elsewhere(key string) Field {
	return Field{Key: key, Read: func(*Problems, *Node) {}, IsZero: func() bool { return true }}
}

// Keys lists the keys of the fields.
func Keys(fields []Field) (keys []string) {
	for _, f := range fields {
		keys = append(keys, f.Key)
	}
	return keys
}

// List is a sequence of at most so many items.
func List[T any](key string, values *[]T, most int, item func(*T) Field) Field {
	return Field{
		Key: key,
		Read: func(p *Problems, n *Node) {
			*values = nil
			items := n.ChildrenOf(p, Sequence, key)
			if len(items) > most {
				p.Add(n.Line, "%s %s are past the limit of %s", humanize.Count(len(items)), key, humanize.Count(most))
				return
			}
			for _, child := range items {
				var value T
				item(&value).Read(p, child)
				*values = append(*values, value)
			}
		},
		Write: func() *Node {
			n := &Node{Kind: Sequence}
			for _, value := range *values {
				n.Put("", item(&value).Write())
			}
			return n
		},
		IsZero: func() bool { return len(*values) == 0 },
	}
}

// Name is one short line of text.
func Name(key string, value *string) Field { return Scalar(key, value, ParseName, verbatim) }

// Text is prose, SQL or a path.
func Text(key string, value *string) Field { return Scalar(key, value, ParseText, verbatim) }

func verbatim[T ~string](text T) string { return string(text) }

// Duration is a time from least to most.
func Duration(key string, value *time.Duration, least, most time.Duration) Field {
	parse := func(text string) (time.Duration, error) { return ParseDurationBetween(text, least, most) }
	return Scalar(key, value, parse, humanize.Duration)
}

// Integer is a whole number from least to most.
func Integer[T whole](key string, value *T, least, most T) Field {
	parse := func(text string) (T, error) { return ParseCount(text, least, most) }
	return Scalar(key, value, parse, func(n T) string { return strconv.FormatInt(int64(n), 10) })
}

// Share is a number from 0 to 1.
func Share(key string, value *float64) Field {
	return Scalar(key, value, ParseShare, func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) })
}

// Choice is one of some words, in any letter case.
func Choice[T ~string](key string, value *T, options ...T) Field {
	return Scalar(key, value, func(text string) (T, error) { return ParseChoice(text, options...) }, verbatim)
}

// Bool is true or false.
func Bool(key string, value *bool) Field { return Toggle(key, value, "false", "true") }

// Toggle is a choice between two words.
func Toggle(key string, value *bool, off, on string) Field {
	return Scalar(key, value,
		func(text string) (bool, error) { return ParseToggle(text, off, on) },
		func(bool) string { return on })
}
