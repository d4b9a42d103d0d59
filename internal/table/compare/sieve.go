package compare

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/sync/errgroup"
)

// mostKeys is the most rows that a query asks for by their keys. With more, it reads them all.
const mostKeys = 250_000

// sifted is the rows of each side that may differ, with the count of all the source's.
type sifted struct {
	source, copy Rows
	rows         int64
	// kept holds those rows, if they have been read already.
	kept parts
}

// siftByHash has each server send two hashes for a row, of its key and of its other values. A key is set aside if each
// side has it once, with the same values. The seeds are new each time, so no two values are sure to collide.
func (c *Check) siftByHash(ctx context.Context) (sifted, error) {
	const partCount = 128
	shape, seeds := c.comparison.Shape, make([]int64, len(c.source.columns))
	for i := range seeds {
		seeds[i] = rand.Int64()
	}
	sides := []*side{c.source, c.copy}
	var keyHashes [2]string
	var hashes [2]parts
	group, reading := errgroup.WithContext(ctx)
	for n, s := range sides {
		var key, values []string
		for i, column := range s.columns {
			if slices.Contains(shape.Key, i) {
				key = append(key, column.hash(seeds[i]))
			} else if !slices.Contains(c.comparison.Carried, i) {
				values = append(values, column.hash(seeds[i]))
			}
		}
		keyHashes[n], hashes[n] = strings.Join(key, " # "), make(parts, partCount)
		defer hashes[n].close()
		query := s.selects(keyHashes[n]+", "+cmp.Or(strings.Join(values, " # "), "0::int8"), s.where)
		group.Go(func() error { return c.readHashes(reading, s, query, hashes[n]) })
	}
	if err := group.Wait(); err != nil {
		return sifted{}, err
	}

	found := sifted{source: c.source.rows(c.source.where), copy: c.copy.rows(c.copy.where)}
	var suspects []int64
	seen := map[int64]keyMatch{}
	for i := range partCount {
		if found.rows += hashes[0][i].records; len(suspects) > 4*mostKeys {
			continue
		}
		if err := cmp.Or(ctx.Err(), matchHashes(&hashes[0][i], &hashes[1][i], seen)); err != nil {
			return sifted{}, err
		}
		for key, t := range seen {
			if t != (keyMatch{sources: 1, copies: 1}) {
				suspects = append(suspects, key)
			}
		}
		clear(seen)
	}
	switch {
	case len(suspects) == 0:
		found.source, found.copy = noRows, noRows
	case len(suspects) <= 4*mostKeys:
		found.source = c.source.rows(c.source.where+` AND (`+keyHashes[0]+`) = ANY ($1::int8[])`, suspects)
		found.copy = c.copy.rows(c.copy.where+` AND (`+keyHashes[1]+`) = ANY ($1::int8[])`, suspects)
	}
	return found, nil
}

func (c *Check) readHashes(ctx context.Context, s *side, query string, to parts) error {
	const reportEvery = 1 << 14
	rows := s.conn.PgConn().ExecParams(ctx, query, nil, nil, nil, []int16{pgtype.BinaryFormatCode})
	var record []byte
	for count := 1; rows.NextRow(); count++ {
		values := rows.Values()
		record = append(append(record[:0], values[0]...), values[1]...)
		if err := to.add(binary.BigEndian.Uint64(record), record); err != nil {
			return err
		}
		if count%reportEvery == 0 && s == c.source {
			c.read.Add(reportEvery)
		}
	}
	_, err := rows.Close()
	return s.blame(err)
}

// keyMatch is what the two sides have under one key. Values is 0 if their hashes have cancelled out.
type keyMatch struct {
	values          uint64
	sources, copies int32
}

func matchHashes(source, copied *spool, seen map[int64]keyMatch) error {
	count := func(sources, copies int32) func([]byte) error {
		return func(record []byte) error {
			key := int64(binary.BigEndian.Uint64(record))
			t := seen[key]
			seen[key] = keyMatch{t.values ^ binary.BigEndian.Uint64(record[8:]), t.sources + sources, t.copies + copies}
			return nil
		}
	}
	return cmp.Or(source.drain(count(1, 0)), copied.drain(count(0, 1)))
}
