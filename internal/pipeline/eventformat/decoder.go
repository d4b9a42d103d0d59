// Package eventformat reads the JSON that other pipelines write, as change.Events.
//
// Every value of the input becomes events of the run's tables, or is recognised
// as something else (another table's change, a heartbeat, a schema), or is an
// error that names its line. A column's value is turned from the format's
// encoding into PostgreSQL's text, and one that cannot be read for certain is
// table.Unreadable. No number passes through a float.
//
// Its blind spot is an old row in the Debezium, Singer, Airbyte and rows formats,
// of which mostly the key alone is read: those tools fill the other columns with
// whatever they have.
package eventformat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

// Format is a way of writing events.
type Format string

// The formats. Wal2JSON is both of that plugin's versions.
const (
	Debezium Format = "debezium"
	Wal2JSON Format = "wal2json"
	Singer   Format = "singer"
	Airbyte  Format = "airbyte"
	Rows     Format = "rows"
)

var decoders = map[Format]func(*Decoder, *fastjson.Value) error{
	Debezium: (*Decoder).debezium,
	Wal2JSON: (*Decoder).wal2json,
	Singer:   (*Decoder).singer,
	Airbyte:  (*Decoder).airbyte,
	Rows:     (*Decoder).rows,
}

// Formats lists the formats.
var Formats = slices.Sorted(maps.Keys(decoders))

// Decoder turns one pipeline's output into events. It is of no use after an error.
type Decoder struct {
	Format Format
	Tables *table.Set
	// Others counts the changes to other tables, and OtherTable names the latest such table.
	Others     int64
	OtherTable string

	parser, payloadParser fastjson.Parser
	events                []change.Event

	reader        reader
	targets       []*target
	before, after image
	// partition is the one that the latest change named, if it did.
	partition string

	// topic is that of the Kafka message being read.
	topic []byte
	// compactedKey holds the key of each partition's last message, if that was a delete or
	// another table's. A tombstone for that key is only there for Kafka's compaction.
	compactedKey map[partition]string
	// flattened says that a row has come with no envelope, and marksDeletes that
	// the pipeline has some other way than a tombstone to report a delete.
	flattened, marksDeletes bool
	// tableVersions holds, by table and id, the version of the table that a Singer tap last wrote each row to.
	tableVersions []map[int64]int64
}

// Read delivers each event of r as soon as its value is whole, until r ends. If
// r ends inside a value, the error is a *LineError that wraps io.ErrUnexpectedEOF.
func (d *Decoder) Read(r io.Reader, deliver func(change.Event) error) error {
	for lines := newLines(r); ; {
		text, err := lines.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		number := lines.number
		value, err := d.parser.ParseBytes(text)
		if err != nil { // a value over several lines, or none at all
			if text, err = lines.complete(text); d.Format == Airbyte && isLogText(text, err) {
				continue
			} else if err != nil {
				return err
			}
			if value, err = d.parser.ParseBytes(text); err != nil {
				return lineError(number, text, errTooDeep)
			}
		}
		if err := d.decodeWhole(value); err != nil {
			return lineError(number, text, err)
		}
		if err := d.flush(deliver); err != nil {
			return err
		}
	}
}

// Value delivers the events of one whole JSON value.
func (d *Decoder) Value(text []byte, deliver func(change.Event) error) error {
	value, err := d.parser.ParseBytes(text)
	if err != nil {
		return err
	}
	if err := d.decodeWhole(value); err != nil {
		return err
	}
	return d.flush(deliver)
}

func (d *Decoder) decodeWhole(value *fastjson.Value) error {
	d.follow()
	return d.decode(value)
}

// decode reads all of a value, or of a list of them, before any of it is delivered.
func (d *Decoder) decode(value *fastjson.Value) error {
	switch {
	case d.isKafkaMessage(value) && d.topic == nil:
		return d.kafka(value)
	case value.Type() != fastjson.TypeArray:
		return decoders[d.Format](d, value)
	}
	for i, item := range value.GetArray() {
		if err := d.decode(item); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (d *Decoder) flush(deliver func(change.Event) error) error {
	for i := range d.events {
		if err := deliver(d.events[i]); err != nil {
			return err
		}
	}
	d.events = d.events[:0]
	return nil
}

// add appends the event of the two images. The old row may be empty, except in a Delete.
func (d *Decoder) add(kind change.Kind) (err error) {
	event, before, after := change.Event{Kind: kind}, &d.before, &d.after
	switch {
	case kind != change.Delete && (kind != change.Update || !before.namesRow()):
	case !before.keyOnly && before.isWhole():
		event.Image = change.FullImage
		event.Before, err = before.row(d.Tables)
	default:
		before.keyOnly = true
		event.Before, err = before.row(d.Tables)
		event.Before, event.Image = change.Row{ID: event.Before.ID}, change.KeyImage
	}
	if err != nil {
		return fmt.Errorf("the old row %w", err)
	}
	if kind == change.Truncate {
		event.Row = change.Row{ID: change.RowID(after.Number, 0), Payload: d.partition}
	} else if kind != change.Delete {
		if event.Row, err = after.row(d.Tables); err != nil {
			return fmt.Errorf("the row %w", err)
		}
		event.Partial = after.Versioned && !after.item.hasPayload
	}
	d.events = append(d.events, event)
	return nil
}
