//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

func TestAnInterruptCancelsAComparisonsQueries(t *testing.T) {
	t.Parallel()
	scratch := pgtest.ScratchOn(t, pgtest.Disposable(t), pg.ScratchOptions{})
	_, err := scratch.Conn.Exec(t.Context(), `CREATE VIEW slow AS SELECT 1 AS id FROM pg_sleep(3600)`)
	must(t, err)
	slow := scratch.Name + ".slow"
	lab := exec.CommandContext(t.Context(), "lab", "compare", "--dsn", pgtest.DSN(pgtest.Disposable(t)),
		"--source-query", "TABLE "+slow, "--copy", slow, "--key", "id")
	var stdout bytes.Buffer
	lab.Stdout = &stdout
	must(t, lab.Start())
	awaitSleepers := func(want int) {
		must(t, wait.Until(t.Context(), 10*time.Millisecond, func() (reached bool, _ error) {
			const count = `SELECT count(*) = $2 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query ~ $1`
			err := scratch.Conn.QueryRow(t.Context(), count, slow, want).Scan(&reached)
			return reached, err
		}))
	}
	awaitSleepers(2)
	must(t, lab.Process.Signal(os.Interrupt))
	if err := lab.Wait(); lab.ProcessState.ExitCode() != exitFailed || stdout.Len() > 0 {
		t.Errorf("got %v, and %q", err, &stdout)
	}
	awaitSleepers(0)
}
