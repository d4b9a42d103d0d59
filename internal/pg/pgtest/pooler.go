package pgtest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

// Pooler starts PgBouncer in transaction mode before a throwaway that listens on
// TCP, and returns its DSN. All its clients share one session of the server. It
// drops the start-up parameters in ignored, and refuses others that it does not know.
func Pooler(t testing.TB, server *pg.Server, ignored string) string {
	t.Helper()
	free, err := pg.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	address, port := free.Addr().String(), free.Addr().(*net.TCPAddr).Port
	_ = free.Close()

	c, file := server.Config(), filepath.Join(t.TempDir(), "pgbouncer.ini")
	settings := fmt.Sprintf(`[databases]
%s = host=%s port=%d user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
ignore_startup_parameters = %s
`, c.Database, c.Host, c.Port, c.User, c.Password, port, ignored)
	if os.Geteuid() == 0 {
		settings += "user = nobody\n"
	}
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	onPath, _ := exec.LookPath("pgbouncer") // Debian's is off an ordinary user's PATH
	pooler := exec.CommandContext(t.Context(), cmp.Or(onPath, "/usr/sbin/pgbouncer"), file)
	if err := pooler.Start(); err != nil {
		t.Fatal(err, "\nTry: apt install pgbouncer")
	}
	t.Cleanup(func() { _ = pooler.Wait() }) // the end of the test kills it

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = wait.Until(ctx, time.Millisecond, func() (bool, error) {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil, nil
	})
	if err != nil {
		t.Fatal("PgBouncer did not start: ", err)
	}
	return fmt.Sprintf("%s port=%d", DSN(server), port)
}
