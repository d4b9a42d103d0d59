package eventformat

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/cdclab/cdclab/internal/change"
)

// singer reads {type: "RECORD", stream, record, version}. That version is the table's, not the row's.
func (d *Decoder) singer(message *fastjson.Value) error {
	stream, tableVersion := message.GetStringBytes("stream"), message.GetInt64("version")
	t := d.streamTable(string(stream))
	switch kind := text(message.Get("type")); strings.ToUpper(string(kind)) {
	case "RECORD":
		if t == nil {
			var err error
			if t, err = d.find(nil, stream); t == nil {
				return err
			}
		}
		d.begin(t, Singer, nil)
		if err := d.record(change.Upsert, message.Get("record")); err != nil {
			return err
		}
		d.noteTableVersion(t, &d.events[len(d.events)-1], tableVersion)
	case "ACTIVATE_VERSION":
		if t != nil {
			d.activate(t, tableVersion)
		}
	case "SCHEMA", "STATE":
	case "BATCH":
		return errors.New("a BATCH keeps its records in files, and only RECORD messages are read")
	default:
		return fmt.Errorf("its type, %.40q, is not that of a Singer message", kind)
	}
	return nil
}

func (d *Decoder) noteTableVersion(t *target, e *change.Event, version int64) {
	versions := d.tableVersions[t.Number]
	if e.Kind == change.Delete {
		delete(versions, e.Before.ID)
	} else if version == 0 {
		delete(versions, e.Row.ID)
	} else {
		versions[e.Row.ID] = version
	}
}

// activate removes the rows of earlier versions of the table, as a target does.
// That is how a tap that copies the whole table reports a delete.
func (d *Decoder) activate(t *target, version int64) {
	held := len(d.tableVersions[t.Number])
	var removed []int64
	maps.DeleteFunc(d.tableVersions[t.Number], func(id, written int64) bool {
		if written < version {
			removed = append(removed, id)
		}
		return written < version
	})
	if held > 0 && len(removed) == held { // some taps activate a version first, and then fill it
		d.events = append(d.events, change.Event{Kind: change.Reset, Row: change.Row{ID: change.RowID(t.Number, 0)}})
		return
	}
	slices.Sort(removed)
	for _, id := range removed {
		key := change.Row{ID: id}
		d.events = append(d.events, change.Event{Kind: change.Delete, Before: key, Image: change.KeyImage})
	}
}

// streamTable undoes the ways in which taps join a schema and a table into a stream's name.
func (d *Decoder) streamTable(stream string) *target {
	t, _ := d.lookUp(func(schema, name string) bool {
		rest, named := strings.CutSuffix(stream, name)
		return named && (rest == "" && !d.Tables.Shares(name) ||
			strings.HasSuffix(strings.TrimRight(rest, "-._"), schema))
	})
	return t
}
