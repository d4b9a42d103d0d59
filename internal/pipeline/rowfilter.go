package pipeline

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/table"
)

// rowFilter tells the proxy which of the server's messages carry a row of the script's: not a marker, nor the
// catalog, nor the pipeline's own state. A row that it misses leaves a fault unaimed, which the result says.
type rowFilter struct {
	tables *table.Set

	mu sync.Mutex
	// markers holds the keys of the latest markers.
	markers [][]keyPart
}

// keyPart is one column of a key, in both of the protocol's formats.
type keyPart struct{ text, binary []byte }

// itemMark is in every payload that the script writes to items.
var itemMark = []byte("-write-")

// inHex is a bytea as text, which is how a slot that is read by SQL may give a message.
var inHex = regexp.MustCompile(`\\x((?:[0-9a-f]{2}){8,})`)

// carriesRow takes a message, and whether it answers a query that selects.
func (f *rowFilter) carriesRow(message []byte, selected bool) bool {
	if !selected {
		if digits := inHex.FindSubmatch(message); digits != nil {
			message, _ = hex.AppendDecode(slices.Clip(message), digits[1]) // it has only digits
		}
	}
	if f.tables.Tables()[0].Versioned {
		return bytes.Contains(message, itemMark)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	isMarker := func(key []keyPart) bool {
		return !slices.ContainsFunc(key, func(part keyPart) bool { return !part.isIn(message) })
	}
	return (selected || f.isChange(message)) && !slices.ContainsFunc(f.markers, isMarker)
}

// relations lists the tables and their partitions.
func (f *rowFilter) relations() (all []table.Partition) {
	for _, t := range f.tables.Tables() {
		all = append(append(all, table.Partition{OID: t.OID, Schema: t.Schema, Name: t.Name}), t.Partitions...)
	}
	return all
}

// isChange knows a change by how it names its table: in pgoutput, wal2json or test_decoding.
func (f *rowFilter) isChange(message []byte) bool {
	for _, r := range f.relations() {
		oid := string(binary.BigEndian.AppendUint32(nil, r.OID))
		for _, mark := range []string{
			oid + "N", oid + "K", oid + "O",
			`"table":"` + r.Name + `"`, `"table": "` + r.Name + `"`,
			"." + r.Name + ": ",
		} {
			if bytes.Contains(message, []byte(mark)) {
				return true
			}
		}
	}
	return false
}

var readsFrom = regexp.MustCompile(`(?i)\b(?:FROM|JOIN|COPY|TABLE)[\s(]+(?:ONLY\s+)?((?:"[^"]+"|[\pL\w$.])+)`)

// selects reports whether a statement reads one of the tables.
func (f *rowFilter) selects(sql []byte) bool {
	if f.tables.Tables()[0].Versioned {
		return false
	}
	return slices.ContainsFunc(readsFrom.FindAllSubmatch(sql, -1), func(match [][]byte) bool {
		name := strings.ReplaceAll(string(match[1]), `"`, "")
		return slices.ContainsFunc(f.relations(), func(r table.Partition) bool {
			return strings.EqualFold(name, r.Name) || strings.EqualFold(name, r.Schema+"."+r.Name)
		})
	})
}

// isIn finds the value after its length, as the protocol has it, or between the separators of JSON or COPY.
func (p keyPart) isIn(message []byte) bool {
	for _, value := range [][]byte{p.text, p.binary} {
		var length [4]byte
		binary.BigEndian.PutUint32(length[:], uint32(len(value)))
		for from := 0; len(value) > 0; from++ {
			found := bytes.Index(message[from:], value)
			if found < 0 {
				break
			}
			from += found
			before, after := message[:from], message[from+len(value):]
			if bytes.HasSuffix(before, length[:]) || (from == 0 || bytes.ContainsAny(before[from-1:], ":[(,\"'\t")) &&
				(len(after) == 0 || bytes.ContainsAny(after[:1], ",])}\"'\t\n ")) {
				return true
			}
		}
	}
	return false
}

// learnMarkers asks for the keys of a barrier's markers. Those of the two before it may still be on their way.
func (f *rowFilter) learnMarkers(ctx context.Context, conn *pgx.Conn, inventor *table.Inventor, numbers []int64) error {
	var keys [][]keyPart
	for _, t := range f.tables.Tables() {
		values := strings.Join(inventor.Key(t, "given.number").Values, ", ")
		formats := slices.Concat(make(pgx.QueryResultFormats, len(t.Key)),
			slices.Repeat(pgx.QueryResultFormats{pgx.BinaryFormatCode}, len(t.Key)))
		ask := fmt.Sprintf(`SELECT %s, %[1]s FROM unnest($1::bigint[]) AS given (number)`, values)
		rows, _ := conn.Query(ctx, ask, formats, numbers)
		found, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (key []keyPart, _ error) {
			for i := range t.Key {
				key = append(key, keyPart{bytes.Clone(row.RawValues()[i]), bytes.Clone(row.RawValues()[len(t.Key)+i])})
			}
			return key, nil
		})
		if keys = append(keys, found...); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.markers = append(keys, f.markers[:min(len(f.markers), 2*len(keys))]...)
	return nil
}
