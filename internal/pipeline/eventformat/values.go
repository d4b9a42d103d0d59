package eventformat

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/cdclab/cdclab/internal/table"
)

// reader turns one format's JSON values into PostgreSQL's text forms.
type reader struct {
	format Format
	// decimals is how Debezium has written those whose spelling left no doubt.
	decimals decimalMode
}

// field is what is known of a value before it is read.
type field struct {
	*table.Type
	// schema is Kafka Connect's for it, or nil.
	schema *fastjson.Value
	// stamp says that it is a time of the run, and so of this century.
	stamp bool
}

// Value reads a value as to_json writes it, or as a warehouse's client does.
func Value(t *table.Type, column string, value *fastjson.Value) table.Value {
	v := (&reader{format: Rows}).read(field{Type: t}, value)
	v.Column = column
	return v
}

func (r *reader) read(f field, value *fastjson.Value) table.Value {
	if absent(value) {
		return table.Value{Form: table.Null}
	}
	if r.format == Debezium || !f.IsJSON() {
		value = withoutUnion(value)
	}
	written := string(text(value))
	if spelled, certain := r.spell(f, value, written); certain {
		return table.Value{Text: spelled}
	} else if written == "" { // which some tools make of NULL, and no encoding of anything else
		return table.Value{}
	}
	return table.Value{Form: table.Unreadable, Text: written}
}

// spell returns the value as PostgreSQL would print it, or at least take it.
func (r *reader) spell(f field, value *fastjson.Value, written string) (_ string, certain bool) {
	kind := value.Type()
	if f.Element != nil {
		if kind == fastjson.TypeArray {
			return r.array(f, value)
		}
		hasBounds := strings.HasPrefix(written, "[") && strings.Contains(written, "]={")
		return written, hasBounds || strings.HasPrefix(written, "{")
	}
	switch f.Name {
	case "text", "varchar", "bpchar", "citext", "name", "char", "xml", "float4", "float8", "vector":
		return written, true
	case "int2", "int4", "int8", "oid":
		return strings.TrimSuffix(written, ".0"), true
	case "uuid":
		return strings.ToLower(written), true
	case "bool":
		if truth, err := strconv.ParseBool(written); err == nil {
			return strconv.FormatBool(truth)[:1], true
		}
		return written, false
	case "numeric", "money":
		return r.decimal(f, value, written)
	case "date", "time", "timetz", "timestamp", "timestamptz", "interval":
		if kind == fastjson.TypeString && (!f.stamp || !isEpoch(written)) {
			return timeText(f, written)
		}
		return r.timeNumber(f, written)
	case "bytea":
		return r.bytes(f, written)
	case "bit", "varbit":
		return r.bits(f, value, written)
	case "json", "jsonb":
		return r.json(value, written)
	case "hstore":
		if object, err := fastjson.Parse(written); err == nil && object.Type() == fastjson.TypeObject {
			return hstore(object), true
		}
	case "point":
		if value.Exists("x") && value.Exists("y") {
			return fmt.Sprintf("(%s,%s)", text(value.Get("x")), text(value.Get("y"))), true
		}
	}
	if raw, is := fromBase64(written); is && r.format == Debezium && len(f.Labels) == 0 && f.connectType() != "string" {
		return string(raw), f.connectType() == "bytes" && !f.schema.Exists("name") // a type that it does not know
	}
	return written, kind == fastjson.TypeString
}

// json reads a document that is nested as it is, or written in a string.
func (r *reader) json(value *fastjson.Value, written string) (_ string, certain bool) {
	switch {
	case value.Type() != fastjson.TypeString || r.format == Debezium || r.format == Wal2JSON:
		return written, true
	case fastjson.Validate(written) != nil:
		return value.String(), true
	}
	// "7" could be either the string or the number.
	return written, r.format == Airbyte || strings.ContainsAny(written, `{["`)
}

var (
	needsQuotes = regexp.MustCompile(`(?i)^$|^null$|[{},"\\\s]`)
	quoter      = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

func quoted(text string) string { return `"` + quoter.Replace(text) + `"` }

func (r *reader) array(f field, list *fastjson.Value) (_ string, certain bool) {
	items := make([]string, len(list.GetArray()))
	for i, item := range list.GetArray() {
		if item.Type() == fastjson.TypeArray {
			// Among documents, a list may be one of them or another dimension.
			if items[i], certain = r.array(f, item); !certain || f.Element.IsJSON() {
				return "", false
			}
			continue
		}
		switch v := r.read(field{Type: f.Element, schema: f.schema.Get("items")}, item); {
		case v.Form == table.Unreadable:
			return "", false
		case v.Form == table.Null:
			items[i] = "NULL"
		case needsQuotes.MatchString(v.Text):
			items[i] = quoted(v.Text)
		default:
			items[i] = v.Text
		}
	}
	return "{" + strings.Join(items, ",") + "}", true
}

func hstore(object *fastjson.Value) string {
	var pairs []string
	object.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		spelled := "NULL"
		if !absent(value) {
			spelled = quoted(string(text(value)))
		}
		pairs = append(pairs, quoted(string(key))+"=>"+spelled)
	})
	return strings.Join(pairs, ", ")
}

// bytes reads PostgreSQL's hex, wal2json's without its prefix, and Debezium's base64 or hex.
func (r *reader) bytes(f field, written string) (_ string, certain bool) {
	digits, prefixed := strings.CutPrefix(written, `\x`)
	_, notHex := hex.DecodeString(digits)
	if prefixed {
		return written, notHex == nil
	}
	if r.format == Debezium {
		if raw, isBase64 := fromBase64(fromURLSafe.Replace(written)); isBase64 {
			return `\x` + hex.EncodeToString(raw), written == "" || notHex != nil || f.connectType() == "bytes"
		}
	}
	return `\x` + written, written == "" || notHex == nil && (r.format == Wal2JSON || r.format == Debezium)
}

func absent(value *fastjson.Value) bool { return value == nil || value.Type() == fastjson.TypeNull }

// text is a string's content, and any other value as it was written.
func text(value *fastjson.Value) []byte {
	switch {
	case absent(value):
		return nil
	case value.Type() == fastjson.TypeString:
		return value.GetStringBytes()
	}
	return value.MarshalTo(make([]byte, 0, 24))
}

func equalFold(name []byte, column string) bool {
	return len(name) == len(column) && bytes.EqualFold(name, []byte(column))
}

// fromURLSafe turns the URL-safe alphabet of base64 into the standard one.
var fromURLSafe = strings.NewReplacer("-", "+", "_", "/")
