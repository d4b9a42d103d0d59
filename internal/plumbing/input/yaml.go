package input

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// The limits of a YAML file.
const (
	MaxYAMLBytes  = 4 << 20
	MaxYAMLValues = 1_000_000 // with its aliases expanded
	valueBytes    = 64        // a long text counts as a value for each of these
	maxDepth      = 16
	maxKeys       = 100
)

var (
	unquotedBound     = regexp.MustCompile(`: +>=? *\d`)
	noSpaceAfterColon = regexp.MustCompile(`^[ -]*[a-z_]+:[^\s:]`)
)

const spaceAfterColon = "a space after each key's colon, as in at: 10s"

// ReadYAML returns the one document in r, or nil if it found a problem.
func ReadYAML(p *Problems, r io.Reader) (root *Node) {
	data, err := io.ReadAll(io.LimitReader(UTF8(r), MaxYAMLBytes+1))
	if err != nil {
		p.AddError(0, err)
	} else if len(data) > MaxYAMLBytes {
		p.Add(0, "the file is larger than the limit of %d MiB for YAML", MaxYAMLBytes>>20).
			Try = "a long script's steps in a CSV file, named by script"
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for p.Count() == 0 {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root != nil:
			return root
		case errors.Is(err, io.EOF):
			p.Add(0, "the file is empty")
		case err != nil:
			p.addSyntaxError(err, data)
		case doc.Content[0].ShortTag() == "!!null":
			// A "---" with nothing under it.
		case root != nil:
			p.Add(doc.Line, "a second YAML document begins here, and a file holds one")
		default:
			root = (&converter{p, map[*yaml.Node]*Node{}}).convert(doc.Content[0], 0)
		}
	}
	return nil
}

func (p *Problems) addSyntaxError(err error, data []byte) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		syntax = &yaml.LoadError{Message: err.Error()}
	}
	e := p.Add(syntax.Mark.Line, "not valid YAML: %.200s", humanize.Text(syntax.Message))
	if from := syntax.ContextMark.Line; from > 0 && from < e.Line {
		e.Cause += ", " + syntax.ContextMsg + " from line " + humanize.Count(from)
	}
	if lines := bytes.SplitN(data, []byte("\n"), e.Line+1); 0 < e.Line && e.Line <= len(lines) {
		e.Try = hintFor(syntax.Message, lines[e.Line-1], lines[max(0, e.Line-2)])
	}
}

// hintFor names the usual mistake behind a syntax error. A missing space shows only on the next line.
func hintFor(message string, line, above []byte) string {
	strayColon := strings.HasPrefix(message, "mapping values")
	switch {
	case unquotedBound.Match(line):
		return `quotes round a bound, as in ">= 1"`
	case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
		return "spaces to indent, not tabs"
	case strayColon && bytes.Count(line, []byte(": ")) > 1:
		return "quotes round a text that holds a colon"
	case noSpaceAfterColon.Match(line), noSpaceAfterColon.Match(above):
		return spaceAfterColon
	case strayColon, strings.HasSuffix(message, "expected key"), strings.HasSuffix(message, "expected '-' indicator"):
		return "the same indent for the keys that belong together"
	}
	return ""
}

// converter turns the parser's nodes into ours. An alias shares its anchor's children,
// so a file that would expand without bound is measured without being expanded.
type converter struct {
	*Problems
	anchors map[*yaml.Node]*Node
}

func (t *converter) convert(from *yaml.Node, depth int) *Node {
	n := &Node{Line: from.Line}
	switch {
	case t.Count() > 0:
	case depth > maxDepth:
		t.Add(n.Line, "values nest deeper than the limit of %d", maxDepth)
	case from.Kind == yaml.AliasNode && t.anchors[from.Alias] == nil:
		t.Add(n.Line, "the alias %s stands inside its own anchor", Quote(from.Value))
	case from.Kind == yaml.AliasNode:
		*n = *t.anchors[from.Alias]
		n.Line = from.Line
		return n
	case from.Style&yaml.TaggedStyle != 0 && from.Tag != "!!str":
		t.Add(n.Line, "%s is a YAML tag, which this file has no use for", Quote(from.Tag)).
			Try = "quotes round the value"
	case from.Kind == yaml.SequenceNode:
		n.Kind = Sequence
		for i := 0; i < len(from.Content) && i <= MaxYAMLValues; i++ {
			n.Put("", t.convert(from.Content[i], depth+1))
		}
	case from.Kind == yaml.MappingNode:
		n.Kind = Mapping
		t.fill(n, from.Content, depth+1)
	default:
		n.Text, n.size = from.Value, len(from.Value)/valueBytes
	}
	for _, child := range n.Children {
		n.size += 1 + len(child.Key)/valueBytes + child.size
	}
	if n.size > MaxYAMLValues && t.Count() == 0 {
		t.Add(n.Line, "with any aliases expanded, this holds more than the limit of %s values",
			humanize.Count(MaxYAMLValues))
	}
	if from.Anchor != "" {
		t.anchors[from] = n
	}
	return n
}

// fill gives a mapping its keys, and then those that it merges in with <<.
func (t *converter) fill(n *Node, pairs []*yaml.Node, depth int) {
	var merged []*Node
	for pair := range slices.Chunk(pairs, 2) {
		key, value := t.convert(pair[0], depth), t.convert(pair[1], depth)
		value.Line = key.Line
		switch {
		case t.Count() > 0:
			return
		case key.Kind != Single:
			t.Add(key.Line, "a key must be %s, not %s", Single, key.Kind)
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, value.ChildrenOf(t.Problems, Mapping, "the value of <<")...)
		case n.Has(key.Text):
			t.Add(key.Line, "the key %s is given twice", Quote(key.Text))
		default:
			n.Put(key.Text, value)
		}
		if len(n.Children)+len(merged) > maxKeys {
			t.Add(n.Line, "a mapping has more than the limit of %d keys", maxKeys)
		}
	}
	for _, child := range merged {
		if !n.Has(child.Key) {
			n.Children = append(n.Children, child)
		}
	}
}

// YAML spells the node as a file. Each item of a top-level key has one line.
func (n *Node) YAML() ([]byte, error) {
	return yaml.Dump(n.toLibrary(0), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

func (n *Node) toLibrary(depth int) *yaml.Node {
	out := &yaml.Node{Kind: [...]yaml.Kind{yaml.ScalarNode, yaml.MappingNode, yaml.SequenceNode}[n.Kind], Value: n.Text}
	if n.Kind != Single && depth > 1 {
		out.Style = yaml.FlowStyle
	}
	for _, child := range n.Children {
		if n.Kind == Mapping {
			out.Content = append(out.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: child.Key})
		}
		out.Content = append(out.Content, child.toLibrary(depth+1))
	}
	return out
}
