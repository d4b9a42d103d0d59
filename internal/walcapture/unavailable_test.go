package walcapture_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/capture/sinktest"
	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/walcapture"
)

func (r rig) tryOpen(ctx context.Context, config walcapture.Config) error {
	consumer, err := walcapture.Open(ctx, r.config(config), new(sinktest.Sink))
	if err == nil {
		consumer.Close()
	}
	return err
}

func wantUnavailable(t *testing.T, err error, reason string) {
	t.Helper()
	if got, ok := errors.AsType[*change.UnavailableError](err); !ok || got.Reason != reason {
		t.Errorf("got %v, want unavailable: %s", err, reason)
	}
}

func TestUnavailableAtAnotherWALLevel(t *testing.T) {
	server := pgtest.Own(t, pg.Options{Settings: []string{"wal_level=replica"}})
	r := rig{pgtest.ScratchOn(t, server, pg.ScratchOptions{}), t}
	const reason = "wal_level is replica, not logical"
	wantUnavailable(t, walcapture.Publish(t.Context(), r.Conn, r.Name, pgtest.Items(t, r.Scratch)), reason)
	wantUnavailable(t, r.tryOpen(t.Context(), walcapture.Config{}), reason)
	if ask[bool](r, `SELECT EXISTS (TABLE pg_publication)`) {
		t.Error("a publication was made")
	}
}

func TestUnavailableOnAFullServer(t *testing.T) {
	server := pgtest.Own(t, pg.Options{Settings: []string{"max_replication_slots=2", "max_wal_senders=1"}})
	r := rigOn(t, server, pg.ScratchOptions{})
	r.open(walcapture.Config{})
	const noSender = "no free WAL sender (max_wal_senders)"
	wantUnavailable(t, r.tryOpen(t.Context(), walcapture.Config{Slot: "_b"}), noSender)
	_, err := replication.Connect(t.Context(), replication.Config{Conn: r.Config(), Slot: "b"})
	wantUnavailable(t, err, noSender)

	r.exec(`SELECT pg_create_physical_replication_slot('neighbour')`)
	wantUnavailable(t, r.tryOpen(t.Context(), walcapture.Config{Slot: "_b"}),
		"no free replication slot (max_replication_slots)")
}

func TestUnavailableToARestrictedRole(t *testing.T) {
	r := disposableRig(t)
	config, err := r.SelectOnly(t.Context())
	r.must(err)
	const reason = "the role lacks REPLICATION"
	wantUnavailable(t, r.tryOpen(t.Context(), walcapture.Config{Conn: config}), reason)
	_, err = replication.Connect(t.Context(), replication.Config{Conn: config, Slot: r.Name})
	wantUnavailable(t, err, reason)

	r.exec(`SET ROLE pg_read_all_data`)
	defer r.exec(`RESET ROLE`)
	wantUnavailable(t, walcapture.Publish(t.Context(), r.Conn, r.Name+"_b", pgtest.Items(t, r.Scratch)),
		"the role may not create a publication")
}

func TestUnavailableThroughHBA(t *testing.T) {
	r := rigOn(t, pgtest.Own(t, pg.Options{}), pg.ScratchOptions{})
	loaded := ask[time.Time](r, `SELECT pg_conf_load_time()`)
	const rejectAll = "local all all reject\nhost all all all reject\n"
	r.must(os.WriteFile(ask[string](r, `SHOW hba_file`), []byte(rejectAll), 0o600))
	r.exec(`SELECT pg_reload_conf()`)
	r.await(`SELECT pg_conf_load_time() > $1`, loaded)
	_, err := replication.Connect(t.Context(), replication.Config{Conn: r.Config(), Slot: r.Name})
	wantUnavailable(t, err, "pg_hba.conf does not admit the replication connection")
}

func TestCancelledOpenLeavesNoSlot(t *testing.T) {
	r := newRig(t)
	neighbour := r.connect()
	r.execOn(neighbour, `BEGIN`, `INSERT INTO items VALUES (1, 1, 'a')`)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	config := walcapture.Config{Tables: pgtest.Items(t, r.Scratch)}
	go func() { result <- r.tryOpen(ctx, config) }()
	r.await(`SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)`, r.Name)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	r.wantNoSlot()
}

func TestAnotherConsumersSlotIsLeftAlone(t *testing.T) {
	r := newRig(t)
	s := r.open(walcapture.Config{})
	if err := r.tryOpen(t.Context(), walcapture.Config{}); !errors.Is(err, replication.ErrSlotExists) {
		t.Errorf("got %v", err)
	}
	r.insert(1)
	s.poll()
	s.want("insert 1")
}
