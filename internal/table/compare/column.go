package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cdclab/cdclab/internal/table"
)

// sideColumn is one side's column, with the SQL by which a server can tell that its value is certainly the other's.
// Values that this SQL tells apart may yet mean the same: that is for a [Comparison] to say.
type sideColumn struct {
	sql                string
	own, source, other *table.Type
	// as names a type that holds every value of both sides, exactly. It is text if no other does.
	as string
}

// pairColumns tells each side's columns of the other's.
func pairColumns(source, copied []sideColumn) {
	for i := range source {
		s, c := &source[i], &copied[i]
		s.other, c.other, s.as = c.own, s.own, commonType(s.own, c.own)
		c.as = s.as
	}
}

func commonType(a, b *table.Type) string {
	both := func(names ...string) bool { return slices.Contains(names, a.Name) && slices.Contains(names, b.Name) }
	switch {
	case both("int2", "int4", "int8"):
		return "int8"
	case both("int2", "int4", "int8", "numeric"):
		return "numeric"
	case both("timestamp", "timestamptz"):
		return "timestamptz"
	case both(a.Name) && both("uuid", "date", "bool", "bytea", "float4", "float8", "jsonb"):
		return a.Name
	}
	return "text"
}

// common is the value in a form that = can hold against the other side's.
func (c sideColumn) common() string {
	switch {
	case c.as != "text":
		return c.sql
	case c.own == c.source && c.own.Name == "numeric" && strings.HasPrefix(c.other.Name, "float"):
		return `trim_scale(` + c.sql + `)::text`
	case c.own.Name != c.source.Name && !isText(c.own): // a cast may spell it otherwise than a Comparison reads it
		return fmt.Sprintf(`CASE WHEN %s::text IS NOT NULL THEN concat(%[1]s) END`, c.sql)
	}
	return c.sql + `::text`
}

// hash is 64 bits that stand for the value, and 0 for NULL. It avoids the server's hashes of numbers and times:
// that of numeric ignores the sign, and those of bigint and timestamp fold the value to 32 bits.
func (c sideColumn) hash(seed int64) string {
	format, value := `hashtextextended(%s::text COLLATE "C", %d)`, c.common()
	switch c.as {
	case "int8":
		format = `hashint4extended(0, %s # %d::int8)`
	case "uuid":
		format = `uuid_hash_extended(%s, %d)`
	case "timestamptz":
		format = `hash_record_extended(ROW(timestamptz_send(%s)), %d)`
	case "bytea":
		format = `hash_record_extended(ROW(sha256(%s)), %d)`
	case "numeric":
		if c.own.Modifier < 0 || c.own.Modifier != c.other.Modifier {
			value = `trim_scale(` + value + `::numeric)`
		}
	}
	return `coalesce(` + fmt.Sprintf(format, value, seed) + `, 0)`
}

// findsKeys reports whether a key, as either side spells it, is sure to find its row on both.
func (c sideColumn) findsKeys() bool { return c.as != "text" || isText(c.own) && isText(c.other) }

func isText(t *table.Type) bool { return t.Name == "text" || t.Name == "varchar" || len(t.Labels) > 0 }

// family groups the types whose values can be read as each other's.
func family(t *table.Type) string {
	switch {
	case t.Element != nil:
		return family(t.Element) + "[]"
	case isText(t):
		return "text"
	}
	switch t.Name {
	case "int2", "int4", "int8", "numeric", "float4", "float8", "money", "oid":
		return "number"
	case "bpchar", "name", "citext", "char":
		return "text"
	case "date", "timestamp", "timestamptz":
		return "moment"
	case "timetz":
		return "time"
	case "jsonb":
		return "json"
	case "cidr":
		return "inet"
	case "varbit":
		return "bit"
	}
	return t.Name
}

// canHold reports whether a copy's column may have the values of the source's.
func canHold(copied, source *table.Type) bool {
	c, s := family(copied), family(source)
	switch {
	case c == s, c == "text", s == "text", s == "bool" && c == "number":
		return true
	case c == "json":
		return source.Element != nil || s == "hstore"
	}
	return copied.Element != nil && source.Element != nil && canHold(copied.Element, source.Element)
}
