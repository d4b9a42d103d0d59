package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cdclab/cdclab/internal/pg/catalog"
	"github.com/cdclab/cdclab/internal/pg/replication"
)

// readChanges takes lines from test_decoding, which needs no publication:
//
//	table public.t: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:2 v[text]:'it''s'
//	table public.t, public.u: TRUNCATE: (no-flags)
//	COMMIT 731 (at 2024-05-01 10:00:00.5+00)
//
// Other tables' rows stay on the server. The commits come first, since only they
// have a time. Lines are bytes, as a message from pg_logical_emit_message may be.
const readChanges = `
	WITH headings AS (
		SELECT substr(line, 1, position(':' IN line))
		FROM unnest($3::text[]) name, convert_to('table ' || name || ':', getdatabaseencoding()) line),
	log AS MATERIALIZED (
		SELECT lsn, xid, data, substr(data, 1, 6) = 'COMMIT' AS commit
		FROM pg_logical_slot_get_binary_changes($1, $2::text::pg_lsn, NULL,
		     'include-timestamp', 'on', 'skip-empty-xacts', 'on')
		WHERE substr(data, 1, 6) = 'COMMIT' OR substr(data, 1, 6) = 'table '
		  AND (substr(data, 1, position(':' IN data)) IN (TABLE headings) OR position(': TRUNCATE:' IN data) > 0))
	SELECT xid, lsn - '0/0', data FROM log WHERE commit
	UNION ALL
	SELECT xid, 0, CASE encoding WHEN 'SQL_ASCII' THEN data ELSE convert(data, encoding, 'UTF8') END
	FROM log, getdatabaseencoding() encoding WHERE NOT commit`

var errUnknownLine = errors.New("read the log: test_decoding wrote a line of an unknown form\nTry: --publication")

func (r *reader) readTestDecoding(ctx context.Context) error {
	var names []string
	for _, v := range r.versions {
		names = append(names, v.Name)
	}
	var (
		xid     uint32
		end     uint64
		line    pgtype.DriverBytes
		commits = map[uint32]replication.Txn{}
	)
	err := r.each(ctx, readChanges, names, []any{&xid, &end, &line}, func() error {
		if end != 0 {
			_, at, _ := strings.Cut(strings.TrimSuffix(string(line), ")"), "(at ")
			var committed pgtype.Timestamptz
			err := committed.Scan(at)
			commits[xid] = replication.Txn{XID: xid, LSN: replication.LSN(end - 1), Committed: committed.Time}
			return err
		}
		if txn, whole := commits[xid]; !whole {
			return errUnknownLine
		} else if txn.LSN != r.txn.LSN {
			if err := errors.Join(r.transcriber.commit(), r.begin(txn)); err != nil {
				return err
			}
		}
		return r.transcribeLine(line)
	})
	if err != nil {
		return err
	}
	return r.transcriber.commit()
}

func (r *reader) transcribeLine(line []byte) error {
	in := scanner(line)
	var names []catalog.Relation
	for more := in.skip("table "); more; more = in.skip(", ") {
		schema := in.identifier(".")
		in.skip(".")
		names = append(names, catalog.Relation{Schema: schema, Table: in.identifier(",:")})
	}
	var msg replication.Message
	var before, after fields
	switch {
	case in.skip(": TRUNCATE:"):
		return r.truncate(names)
	case in.skip(": INSERT:"):
		msg.Kind, after = replication.Insert, in.row()
	case in.skip(": DELETE:"):
		msg.Kind, before = replication.Delete, in.row()
	case in.skip(": UPDATE: old-key:"):
		msg.Kind, before, after = replication.Update, in.row(), in.row()
	case in.skip(": UPDATE:"):
		msg.Kind, after = replication.Update, in.row()
	default:
		return errUnknownLine
	}
	return r.write(names[0], &msg, func(v *leafVersion) *replication.Table {
		absent := func(name string) bool { return after[name].Form == 0 }
		if after != nil && slices.ContainsFunc(v.requiredColumns(r.table.Stamp), absent) {
			return nil
		}
		t := v.described
		if t == nil {
			t = v.describe(r.table.Stamp)
		}
		if len(before) == 0 && msg.Kind == replication.Delete {
			r.transcriber.counts.keylessDeletes++
		}
		msg.Old, msg.New = before.values(t, nil), after.values(t, before)
		return t
	})
}

// describe lists the columns that matter, since test_decoding sends no description of a table.
func (v *leafVersion) describe(stamp catalog.Stamp) *replication.Table {
	t := &replication.Table{}
	for _, name := range slices.Concat(v.requiredColumns(stamp), v.Identity) {
		if t.Index(name) < 0 {
			t.Columns = append(t.Columns, replication.Column{Name: name, Key: slices.Contains(v.Identity, name)})
		}
	}
	return t
}

// fields is a row by column name. An old row leaves out its NULLs.
type fields map[string]replication.Value

// values orders a row's values as t's columns, and takes unchanged TOAST values from before.
func (row fields) values(t *replication.Table, before fields) (values []replication.Value) {
	for i := 0; row != nil && i < len(t.Columns); i++ {
		value := row[t.Columns[i].Name]
		if old, logged := before[t.Columns[i].Name]; logged && value.Form == replication.Unchanged {
			value = old
		}
		value.Form = cmp.Or(value.Form, replication.Null)
		values = append(values, value)
	}
	return values
}

// scanner is the rest of a line.
type scanner []byte

func (s *scanner) skip(prefix string) (found bool) {
	*s, found = bytes.CutPrefix(*s, []byte(prefix))
	return found
}

// until takes everything before the first of stops that is outside quotes. A
// doubled quote needs no care: it ends one quotation and begins the next.
func (s *scanner) until(stops string) []byte {
	line, i := *s, 0
	for ; i < len(line) && strings.IndexByte(stops, line[i]) < 0; i++ {
		if line[i] == '"' || line[i] == '\'' {
			i += 1 + bytes.IndexByte(line[i+1:], line[i])
		}
	}
	*s = line[i:]
	return line[:i]
}

func (s *scanner) identifier(stops string) string {
	name := string(s.until(stops))
	if len(name) > 1 && name[0] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return name
}

// row reads each " name[type]:value". Quotes inside a value stay doubled.
func (s *scanner) row() fields {
	row := fields{}
	for !s.skip(" new-tuple:") && !s.skip(" (no-tuple-data)") && s.skip(" ") {
		name := s.identifier("[")
		s.until(":")
		s.skip(":")
		switch text := s.until(" "); {
		case string(text) == "null":
			row[name] = replication.Value{Form: replication.Null}
		case string(text) == "unchanged-toast-datum":
			row[name] = replication.Value{Form: replication.Unchanged}
		default:
			text = bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("'")), []byte("'"))
			row[name] = replication.Value{Form: replication.Text, Data: text}
		}
	}
	return row
}
