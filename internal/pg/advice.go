package pg

import (
	"context"
	"errors"
	"net"
	"regexp"
	"strings"
	"syscall"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/pg/connection"
	"github.com/cdclab/cdclab/internal/pg/replication"
	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

// advised is an error with a "Try:" line, which says how to mend it.
type advised struct {
	text, try string
	cause     error
}

func (e *advised) Error() string {
	if e.try == "" {
		return e.text
	}
	return e.text + "\nTry: " + e.try
}

func (e *advised) Unwrap() error { return e.cause }

// Advise adds a "Try:" line to err. [Explain] adds no other to it.
func Advise(err error, try string) error { return &advised{err.Error(), try, err} }

// withoutAdvice returns an error's text for a caller that has better advice.
func withoutAdvice(err error) string {
	if e, ok := errors.AsType[*advised](err); ok {
		return strings.Replace(humanize.Error(err), "\nTry: "+e.try, "", 1)
	}
	return humanize.Error(err)
}

// Explain adds a "Try:" line to an error that the user can mend: no connection,
// a missing privilege, a full disk. Other errors, and nil, pass through.
func Explain(err error) error {
	if _, ok := errors.AsType[*advised](err); ok || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if failed, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		_, address := pgconn.NetworkAddress(failed.Config.Host, failed.Config.Port)
		why, try := connectFailure(failed)
		text := strings.Replace(err.Error(), failed.Error(), "connect to "+address+": "+why, 1)
		if try == fixPooler {
			err = errors.Join(err, ErrPooled)
		}
		return &advised{text, try, err}
	}
	if try := remedy(err); try != "" {
		return Advise(err, try)
	}
	return err
}

// connectFailure gives one cause, where pgx lists one for each address and TLS mode.
func connectFailure(failed *pgconn.ConnectError) (why, try string) {
	refusal, refused := errors.AsType[*pgconn.PgError](failed)
	switch code := sqlstate.Of(failed); {
	// A pooler either says so, with no code of its own, or drops the settings and fails directConfig's check.
	case errors.Is(failed, ErrPooled), refused && strings.Contains(refusal.Message, "unsupported startup parameter"):
		return ErrPooled.Error(), fixPooler
	case code == pgerrcode.UndefinedObject, code == pgerrcode.InvalidParameterValue:
		// The server would quote the setting, which may be the end of a password.
		return "the server rejects a setting in the DSN",
			"check the DSN's keys and values, and put a password with spaces in single quotes"
	case code == pgerrcode.InsufficientPrivilege:
		return refusal.Message, "have an administrator GRANT CONNECT on the database to this role"
	case refused:
		return refusal.Message, remedies[code]
	}
	if unknown, ok := errors.AsType[*net.DNSError](failed); ok {
		return unknown.Err, fixAddress
	}
	if dial, ok := errors.AsType[*net.OpError](failed); ok {
		return humanize.Error(dial.Err), fixAddress
	}
	attempts := strings.Split(humanize.Error(failed.Unwrap()), "\n")
	switch last := attempts[len(attempts)-1]; {
	case errors.Is(failed, context.DeadlineExceeded):
		return "it did not answer in time", fixAddress
	case errors.Is(failed, connection.ErrLost):
		return "it closed the connection without an answer", fixAddress
	case tlsPreamble.MatchString(last): // pgx has no type for these
		return tlsPreamble.ReplaceAllString(last, ""), "check that sslmode and sslrootcert in the DSN suit this server"
	case strings.Contains(last, "failed to receive message"):
		return "what answers there is not PostgreSQL", fixAddress
	default:
		return attemptPreamble.ReplaceAllString(last, ""), fixAddress
	}
}

// These match what pgx puts before the cause of a failed attempt.
var (
	attemptPreamble = regexp.MustCompile(`^.*?\): (ValidateConnect failed: )?`)
	tlsPreamble     = regexp.MustCompile(`^.*\b(tls error|tls|x509): `)
)

const (
	fixAddress    = "check the host and port, that the server is running, and that no firewall is in the way"
	fixPooler     = "connect to PostgreSQL directly, not through a pooler such as PgBouncer"
	fixDisk       = "free some disk space; a throwaway server keeps its files under TMPDIR"
	fixDisposable = "leave out --dsn to use a throwaway server, or add --disposable if nobody relies on this one"
)

// remedies are by SQLSTATE.
var remedies = map[string]string{
	pgerrcode.ReadOnlySQLTransaction: "connect to the primary, as a role that may write",
	pgerrcode.InvalidPassword:        "check the user and the password, which may come from PGPASSWORD or ~/.pgpass",
	pgerrcode.InvalidCatalogName:     "name a database that exists at the end of the DSN, or create it with createdb",
	pgerrcode.InsufficientPrivilege:  "lab doctor --dsn DSN, which lists what this role lacks and the GRANT for it",
	pgerrcode.DiskFull:               fixDisk,
	pgerrcode.AdminShutdown:          "see in the server's log who ended the session, then run again",
	pgerrcode.CannotConnectNow:       "wait until the server has started, then run again",
	pgerrcode.TooManyConnections: "close idle sessions, run fewer captures, " +
		"or raise max_connections or the role's connection limit",
	pgerrcode.InvalidAuthorizationSpecification: "check the user name and sslmode, " +
		"and that pg_hba.conf admits this role from this host",
}

func remedy(err error) string {
	switch code := sqlstate.Of(err); {
	case code != "":
		return remedies[code]
	case errors.Is(err, connection.ErrSilent), errors.Is(err, context.DeadlineExceeded):
		return "see whether the server is stuck, or waits on a lock; " +
			"if it is only slow, allow more with LAB_TIMEOUT=10m"
	case errors.Is(err, replication.ErrStandby):
		return "list the real standbys by name in synchronous_standby_names, or use another server"
	case errors.Is(err, syscall.ENOSPC):
		return fixDisk
	case errors.Is(err, pgconn.ErrConnClosed), errors.Is(err, connection.ErrLost):
		return "the connection was lost: see the server's log for why, then run again"
	}
	return ""
}
