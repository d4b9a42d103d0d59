package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const queryEvery = 10 * time.Millisecond

// confirmEvery is the timer of a consumer with a queue. Any other confirms each transaction as it is printed.
func confirmEvery() time.Duration {
	switch {
	case on("slow-timer"):
		return 600 * time.Millisecond
	case on("status-timer"):
		return 5 * time.Second
	case on("hourly-timer"):
		return time.Hour
	}
	return 100 * time.Millisecond
}

// stream reads the slot through the replication protocol.
func (c *consumer) stream(ctx context.Context, conn *pgconn.PgConn) error {
	from, err := startPosition(ctx, conn)
	if err != nil {
		return err
	}
	arguments := []string{"proto_version '2'", "streaming 'on'", "publication_names '" + publication + "'"}
	err = pglogrepl.StartReplication(ctx, conn, slot, from, pglogrepl.StartReplicationOptions{PluginArgs: arguments})
	s := &session{consumer: c, conn: conn}
	c.confirmNow = s.confirm
	for err == nil {
		err = s.readUntil(ctx, time.Now().Add(confirmEvery()))
		position := c.safePosition()
		if on("confirm-queued") || on("no-flush-on-stop") && ctx.Err() != nil {
			position = c.received
		}
		err = cmp.Or(err, s.confirm(position))
	}
	return err
}

// startPosition is zero for wherever the slot stands.
func startPosition(ctx context.Context, conn *pgconn.PgConn) (pglogrepl.LSN, error) {
	if on("resume-from-now") {
		system, err := pglogrepl.IdentifySystem(ctx, conn)
		return system.XLogPos, err
	}
	from := recallPosition("checkpoint")
	if from != 0 && on("resume-past-end") {
		from++
	}
	return from, nil
}

// safePosition is how far the log is no longer needed.
func (c *consumer) safePosition() pglogrepl.LSN {
	position := pglogrepl.LSN(c.printed.Load())
	if position != 0 && on("confirm-past-end") {
		position++
	}
	return position
}

// session is one replication connection.
type session struct {
	*consumer
	conn      *pgconn.PgConn
	confirmed pglogrepl.LSN
}

func (s *session) readUntil(ctx context.Context, deadline time.Time) error {
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for {
		message, err := s.conn.ReceiveMessage(limited)
		switch m := message.(type) {
		case *pgproto3.CopyData:
			err = s.handle(m.Data[0], m.Data[1:])
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(m)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the server has ended the stream")
		}
		if pgconn.Timeout(err) || ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
}

func (s *session) handle(kind byte, body []byte) error {
	if kind == pglogrepl.PrimaryKeepaliveMessageByteID {
		return s.keepalive(body)
	}
	data, err := pglogrepl.ParseXLogData(body)
	if err == nil && on("confirm-on-receipt") {
		err = s.confirm(data.WALStart)
	}
	if err == nil {
		err = s.take(data.WALStart, data.WALData)
	}
	if err == nil && s.queue == nil && s.safePosition() > s.confirmed {
		err = s.confirm(s.safePosition())
	}
	return err
}

func (s *session) keepalive(body []byte) error {
	keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(body)
	if err != nil {
		return err
	}
	// Between transactions its position takes its turn behind the events, or a quiet table would pin the log.
	if s.open == nil && keepalive.ServerWALEnd > s.received && len(s.queue) == 0 {
		s.hand(transaction{end: keepalive.ServerWALEnd})
	}
	switch {
	case on("confirm-keepalive"):
		return s.confirm(keepalive.ServerWALEnd)
	case keepalive.ReplyRequested && s.queue == nil:
		return s.confirm(s.safePosition())
	case keepalive.ReplyRequested:
		return s.confirm(s.confirmed)
	}
	return nil
}

func (s *session) confirm(position pglogrepl.LSN) error {
	s.confirmed = max(s.confirmed, position)
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: s.confirmed}
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), s.conn, status)
}

// query reads the slot by SQL: it peeks, prints, and then advances the slot.
func (c *consumer) query(ctx context.Context, conn *pgx.Conn) error {
	verb := "peek"
	if on("get-changes") {
		verb = "get"
	}
	changes := fmt.Sprintf(`
		SELECT (lsn - '0/0')::bigint, data
		FROM pg_logical_slot_%s_binary_changes($1, NULL, NULL,
			'proto_version', '2', 'streaming', 'on', 'publication_names', $2)`, verb)
	for {
		var position int64
		var data []byte
		rows, _ := conn.Query(ctx, changes, slot, publication)
		read, err := pgx.ForEachRow(rows, []any{&position, &data}, func() error {
			return c.take(pglogrepl.LSN(position), data)
		})
		if err == nil && read.RowsAffected() > 0 && verb == "peek" {
			_, err = conn.Exec(ctx, `SELECT pg_replication_slot_advance($1, $2::text::pg_lsn)`,
				slot, c.safePosition().String())
		}
		if err != nil {
			return err
		}
		time.Sleep(queryEvery)
	}
}
