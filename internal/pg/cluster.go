package pg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

const (
	superuser = "postgres"
	loopback  = "127.0.0.1"
)

// throwawaySettings trade durability, which a throwaway has no use for, for speed.
var throwawaySettings = []string{
	"wal_level=logical",
	"max_connections=300",               // a scenario may have 64 writers, and 64 change tables with 3 each
	"max_pred_locks_per_transaction=10", // their table takes longer to set up than any other
	"max_replication_slots=64",
	"max_wal_senders=64",
	"fsync=off",
	"full_page_writes=off",
	"wal_init_zero=off",
	"wal_buffers=4MB",
	"wal_writer_delay=5ms",     // how soon an asynchronous commit reaches the stream
	"wal_writer_flush_after=0", // or every commit wakes the WAL writer, only for it to put the flush off
	"max_wal_size=2GB",
	"checkpoint_timeout=1h",
	"wal_retrieve_retry_interval=50ms", // how soon a subscription or a standby connects again
	"jit=off",
	"timezone=UTC",
}

// Only the lab's user can reach the socket, so it needs no password.
const accessRules = `local all all trust
local replication all trust
host all all 127.0.0.1/32 scram-sha-256
host replication all 127.0.0.1/32 scram-sha-256
`

// cluster is a throwaway server: its files, and its process while it is up.
type cluster struct {
	*folder
	spares   *Spares
	binDir   string
	major    int
	release  func() error // of downloaded binaries, or nil
	port     int
	password string // empty unless it listens on TCP

	closed     atomic.Bool
	mu         sync.Mutex
	postmaster *postmaster
	standby    *postmaster // nil unless a run may fail over
}

func startCluster(ctx context.Context, o Options, installed []string, source downloader) (*cluster, error) {
	dir, err := o.Spares.take()
	if err != nil {
		return nil, Explain(fmt.Errorf("make a folder for the server: %w", err))
	}
	c := &cluster{folder: dir, spares: o.Spares, port: 5432}
	if err = c.install(ctx, o, installed, source); err == nil {
		err = c.configure(ctx, o)
	}
	if err == nil {
		err = c.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(Explain(err), c.close())
	}
	return c, nil
}

// configure writes the settings to a file: on the command line, ALTER SYSTEM
// could not override them.
func (c *cluster) configure(ctx context.Context, o Options) error {
	listen, sockets := "", `"`+c.home+`"`
	if !hasSockets {
		sockets = ""
	}
	if o.TCP || !hasSockets {
		listen = loopback
		if err := c.prepareTCP(ctx); err != nil {
			return err
		}
	}
	settings := append([]string{
		"listen_addresses=" + listen, "unix_socket_directories=" + sockets, fmt.Sprint("port=", c.port),
	}, throwawaySettings...)
	if c.major >= 18 {
		settings = append(settings, "io_method=sync") // no I/O workers to start
	}
	conf, err := os.ReadFile(filepath.Join(c.data(), "postgresql.conf"))
	if err != nil {
		return err
	}
	escape := strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`)
	for _, setting := range append(settings, o.Settings...) {
		name, value, ok := strings.Cut(setting, "=")
		if name = strings.TrimSpace(name); !ok || !settingName.MatchString(name) {
			return fmt.Errorf("read the setting %q: want name=value", setting)
		}
		conf = fmt.Appendf(conf, "%s = '%s'\n", name, escape.Replace(strings.Trim(value, " '")))
	}
	return errors.Join(
		os.WriteFile(filepath.Join(c.data(), "postgresql.conf"), conf, 0o600),
		os.WriteFile(filepath.Join(c.data(), "pg_hba.conf"), []byte(accessRules), 0o600))
}

// prepareTCP finds a free port, and sets a password before anyone can connect.
func (c *cluster) prepareTCP(ctx context.Context) error {
	probe, err := ReservePort()
	if err != nil {
		return err
	}
	c.password = rand.Text()
	c.port = probe.Addr().(*net.TCPAddr).Port
	_, err = c.run(ctx, "ALTER ROLE "+superuser+" PASSWORD '"+c.password+"'\n", "postgres", "--single", "-F",
		"-B", "64", "-N", "5", // the default shared memory takes longer to set up than the rest
		"-D", c.data(), "-c", "exit_on_error=on", "-c", "log_min_error_statement=panic", "postgres")
	if err == nil && !hasSockets {
		// With no socket, this private file is psql's only way in.
		err = os.WriteFile(c.passfile(), []byte("*:*:*:"+superuser+":"+c.password+"\n"), 0o600)
	}
	return errors.Join(err, probe.Close())
}

func (c *cluster) passfile() string { return filepath.Join(c.root, "pgpass") }

// config overrides all that pgx would take from PG* variables. PGSERVICE yields
// only to another service, so it names an empty one.
func (c *cluster) config() (*pgx.ConnConfig, error) {
	services := filepath.Join(c.root, "services")
	if err := os.WriteFile(services, []byte("[lab]\n"), 0o600); err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig("service=lab servicefile=" + quoteValue(services) +
		" host=" + loopback + " port=5432 user=" + superuser + " dbname=postgres password=unset connect_timeout=60" +
		" sslmode=disable sslrootcert='' sslcert='' sslkey='' sslnegotiation=postgres target_session_attrs=any" +
		" sslcertmode=allow channel_binding=prefer require_auth='' min_protocol_version=3.0 max_protocol_version=3.0")
	if err != nil {
		return nil, err
	}
	config.Port, config.Password = uint16(c.port), c.password
	if c.password == "" {
		config.Host = c.home
	}
	config.RuntimeParams = map[string]string{"application_name": "cdclab"}
	return config, nil
}

// close does nothing the second time, when the folder may be another server's.
func (c *cluster) close() error {
	if c.closed.Swap(true) {
		return nil
	}
	err := errors.Join(c.removeStandby(), c.crash(context.Background()), c.spares.put(c.folder))
	if c.release != nil {
		err = errors.Join(err, c.release())
	}
	return err
}
