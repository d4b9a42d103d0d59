package compare

import (
	"encoding/binary"
	"math/big"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/table"
)

// A record is numbers, texts and rows, one after another. Each is read back in the order of its writing.

func appendNumber(record []byte, n int) []byte { return binary.AppendUvarint(record, uint64(n)) }

func appendText(record []byte, text string) []byte {
	return append(appendNumber(record, len(text)), text...)
}

func appendRow(record []byte, row table.Values) []byte {
	record = appendNumber(record, len(row))
	for _, v := range row {
		record = appendText(appendNumber(record, int(v.Form)), v.Text)
	}
	return record
}

func appendDifference(record []byte, d Difference) []byte {
	record = appendRow(appendRow(appendText(record, string(d.Kind)), d.Source), d.Copy)
	record = appendNumber(record, len(d.Columns))
	for _, place := range d.Columns {
		record = appendNumber(record, place)
	}
	for i := range d.Excess {
		record = appendText(record, d.Excess[i].String())
	}
	return record
}

// unread is the rest of a record.
type unread []byte

func (u *unread) number() int {
	n, length := binary.Uvarint(*u)
	*u = (*u)[length:]
	return int(n)
}

func (u *unread) text() (text string) {
	length := u.number()
	text, *u = string((*u)[:length]), (*u)[length:]
	return text
}

func (u *unread) row(shape *table.Table) table.Values {
	if u.number() == 0 {
		return nil
	}
	row := make(table.Values, len(shape.Columns))
	for i := range row {
		row[i] = table.Value{Column: shape.Columns[i].Name, Form: table.Form(u.number()), Text: u.text()}
	}
	return row
}

func (u *unread) difference(shape *table.Table) Difference {
	d := Difference{Kind: change.Flaw(u.text()), Source: u.row(shape), Copy: u.row(shape)}
	for range u.number() {
		d.Columns = append(d.Columns, u.number())
	}
	for len(*u) > 0 {
		excess, _ := new(big.Rat).SetString(u.text())
		d.Excess = append(d.Excess, *excess)
	}
	return d
}
