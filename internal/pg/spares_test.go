package pg_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
)

func TestASpareFolderKeepsNothingOfItsLastServer(t *testing.T) {
	const state = `
		SELECT concat_ws(' ', (SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_database),
			(SELECT count(*) FROM pg_roles), (SELECT count(*) FROM pg_replication_slots),
			(SELECT count(*) FROM pg_ls_dir('base')), (SELECT count(*) FROM pg_ls_dir('.') f WHERE f = 'stray'),
			(SELECT timeline_id FROM pg_control_checkpoint()), current_setting('work_mem'))`
	options := pg.Options{Spares: new(pg.Spares)}
	defer options.Spares.Close()
	fresh := ask(t, connect(t, pgtest.Own(t, pg.Options{}).Config()), state)

	var folder string
	for round := range 3 {
		server := pgtest.Own(t, options)
		if round == 0 {
			folder = server.Config().Host
		} else if got := server.Config().Host; got != folder {
			t.Fatalf("round %d is in %s, and not in the spare %s", round, got, folder)
		}
		conn := connect(t, server.Config())
		wantAnswer(t, conn, state, fresh)
		run(t, conn, `CREATE TABLE kept ()`, `CREATE DATABASE kept`, `CREATE ROLE kept`, `VACUUM FULL pg_class`,
			`SELECT pg_create_logical_replication_slot('kept', 'pgoutput')`, `ALTER SYSTEM SET work_mem = '7MB'`,
			`DO $$ BEGIN EXECUTE format('COPY kept TO %L', current_setting('data_directory') || '/stray'); END $$`,
			`CHECKPOINT`)
		if round == 1 {
			scratch := pgtest.ScratchOn(t, server, exclusive)
			check(t, scratch.AddStandby(t.Context()))
			check(t, scratch.FailOver(t.Context()))
			check(t, scratch.Close())
		}
		check(t, server.Close())
		check(t, server.Close())
	}

	options.Spares.Close()
	if _, err := os.Stat(filepath.Dir(folder)); err == nil {
		t.Errorf("%s is still there", folder)
	}
}
