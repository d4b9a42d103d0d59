package replication

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
)

// ErrMalformed marks a message that is not valid pgoutput.
var ErrMalformed = errors.New("malformed pgoutput message")

// Decoder turns version 1 of the pgoutput protocol into Messages.
//
// pglogrepl reads the messages about transactions and tables. Rows are read
// here, in place: it would copy each value, into as much memory as the message
// claims to need.
type Decoder struct {
	tables map[uint32]*Table
	inTxn  bool
	msg    Message
}

// Decode returns nil for a message that only informs the decoder.
func (d *Decoder) Decode(data []byte) (*Message, error) {
	in := cursor{rest: data}
	tag := pglogrepl.MessageType(in.byte())
	d.msg = Message{Txn: d.msg.Txn, Old: d.msg.Old[:0], New: d.msg.New[:0]}

	var err error
	switch tag {
	case pglogrepl.MessageTypeBegin:
		err = d.begin(in.rest)
	case pglogrepl.MessageTypeCommit:
		err = d.commit(in.rest)
	case pglogrepl.MessageTypeRelation:
		err = d.relation(in.rest)
	case pglogrepl.MessageTypeInsert:
		err = d.row(Insert, &in)
	case pglogrepl.MessageTypeUpdate:
		err = d.row(Update, &in)
	case pglogrepl.MessageTypeDelete:
		err = d.row(Delete, &in)
	case pglogrepl.MessageTypeTruncate:
		err = d.truncate(&in)
	case pglogrepl.MessageTypeType, pglogrepl.MessageTypeOrigin:
	default:
		err = errors.New("unknown kind")
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w %q: %w", ErrMalformed, byte(tag), err)
	case d.msg.Kind == 0:
		return nil, nil
	}
	return &d.msg, nil
}

func (d *Decoder) begin(body []byte) error {
	var begin pglogrepl.BeginMessage
	if err := begin.Decode(body); err != nil {
		return err
	}
	if d.inTxn {
		return errors.New("inside another transaction")
	}
	d.inTxn = true
	d.msg.Kind, d.msg.Txn = Begin, Txn{XID: begin.Xid, LSN: begin.FinalLSN, Committed: begin.CommitTime}
	return nil
}

func (d *Decoder) commit(body []byte) error {
	var commit pglogrepl.CommitMessage
	if err := commit.Decode(body); err != nil {
		return err
	}
	if !d.inTxn || commit.CommitLSN != d.msg.Txn.LSN {
		return errors.New("ends a transaction that did not begin")
	}
	d.inTxn = false
	d.msg.Kind, d.msg.End = Commit, commit.TransactionEndLSN
	return nil
}

func (d *Decoder) relation(body []byte) (err error) {
	defer func() {
		if recover() != nil { // pglogrepl indexes past the end of a short message
			err = errShort
		}
	}()
	var relation pglogrepl.RelationMessage
	if err := relation.Decode(body); err != nil {
		return err
	}
	table := &Table{OID: relation.RelationID, Schema: relation.Namespace, Name: relation.RelationName}
	for _, column := range relation.Columns {
		table.Columns = append(table.Columns, Column{column.Name, column.Flags&1 != 0})
	}
	if d.tables == nil {
		d.tables = map[uint32]*Table{}
	}
	d.tables[table.OID] = table
	return nil
}

// row reads a table's OID, then an old tuple tagged K (key) or O (whole), then
// a new one tagged N. An insert has no old tuple, and a delete no new one.
func (d *Decoder) row(kind Kind, in *cursor) (err error) {
	m := &d.msg
	m.Kind = kind
	if m.Table, err = d.table(in); err != nil {
		return err
	}
	tag := in.byte()
	if kind != Insert && (tag == 'K' || tag == 'O') {
		m.KeyOnly = tag == 'K'
		if m.Old, err = in.tuple(m.Old, m.Table); err != nil || kind == Delete {
			return err
		}
		tag = in.byte()
	}
	if kind == Delete || tag != 'N' {
		return fmt.Errorf("unexpected tuple %q", tag)
	}
	if m.New, err = in.tuple(m.New, m.Table); err != nil {
		return err
	}
	for i, old := range m.Old {
		if m.New[i].Form == Unchanged && old.Form != Null {
			m.New[i] = old
		}
	}
	return nil
}

func (d *Decoder) truncate(in *cursor) error {
	d.msg.Kind = Truncate
	count := in.uint32()
	in.byte() // CASCADE and RESTART IDENTITY, whose effects are already spelt out
	for range max(count, 1) {
		table, err := d.table(in)
		if err != nil {
			return err
		}
		d.msg.Truncated = append(d.msg.Truncated, table)
	}
	return nil
}

// table reads which table a change is to.
func (d *Decoder) table(in *cursor) (*Table, error) {
	oid := in.uint32()
	table := d.tables[oid]
	switch {
	case in.short:
		return nil, errShort
	case !d.inTxn:
		return nil, errors.New("outside a transaction")
	case table == nil:
		return nil, fmt.Errorf("table %d was never described", oid)
	}
	return table, nil
}

var errShort = errors.New("cut short")

// cursor reads a message from left to right. Past the end it yields zeros, and
// remembers that it fell short.
type cursor struct {
	rest  []byte
	short bool
}

var zeros [4]byte

func (c *cursor) take(n uint32) []byte {
	if uint64(n) > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return zeros[:]
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) byte() byte     { return c.take(1)[0] }
func (c *cursor) uint16() uint16 { return binary.BigEndian.Uint16(c.take(2)) }
func (c *cursor) uint32() uint32 { return binary.BigEndian.Uint32(c.take(4)) }

// tuple appends one row of table to values.
func (c *cursor) tuple(values []Value, table *Table) ([]Value, error) {
	if n := int(c.uint16()); n != len(table.Columns) {
		return nil, fmt.Errorf("%d values for %d columns", n, len(table.Columns))
	}
	for range table.Columns {
		value := Value{Form: Form(c.byte())}
		switch value.Form {
		case Text:
			value.Data = c.take(c.uint32())
		case Null, Unchanged:
		default:
			return nil, fmt.Errorf("unknown form of value %q", byte(value.Form))
		}
		values = append(values, value)
	}
	if c.short {
		return nil, errShort
	}
	return values, nil
}
