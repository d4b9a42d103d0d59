// Package tables holds the built-in schemas. Each is an ordinary SQL file, and takes the same path as a user's.
package tables

import "embed"

//go:embed *.sql
var files embed.FS

// Names lists the schemas, the simplest first.
var Names = []string{"types", "uuid-key", "composite-key", "partitions", "same-name", "cascade", "shop"}

var watched = map[string][]string{
	"types": {"types"}, "uuid-key": {"accounts"}, "composite-key": {"stock"}, "partitions": {"events"},
	"same-name": {"east.orders", "west.orders"}, "cascade": {"parents", "children"},
	"shop": {"customers", "orders", "lines"},
}

// Read returns a schema's DDL, and the tables that a run follows unless it names others.
func Read(name string) (ddl string, tables []string, found bool) {
	text, err := files.ReadFile(name + ".sql")
	return string(text), append(tables, watched[name]...), err == nil
}
