package pg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/pg/sqlstate"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
	"github.com/cdclab/cdclab/internal/plumbing/wait"
)

// Setting is one of the server's.
type Setting struct{ Name, Value string }

// reservedSetting matches those by which the lab reaches its server, and those that run programs or name files.
var reservedSetting = regexp.MustCompile(`^(port|listen_addresses|unix_socket_.*|ssl.*|allow_alter_system|` +
	`default_transaction_read_only|.*_(command|library|libraries|file|filename|directory|path))$`)

// Configure changes the server's settings until Close, or until Clean if the run is killed. It needs an exclusive
// scratch. A setting that is read only at the start restarts the server, and so needs a throwaway.
func (s *Scratch) Configure(ctx context.Context, settings []Setting) error {
	if err := s.server.RequireDisposable("change the server's settings"); err != nil {
		return err
	}
	var file string
	var before []byte
	if s.server.Throwaway {
		file = filepath.Join(s.server.cluster.data(), "postgresql.auto.conf")
		before, _ = os.ReadFile(file) // if there is none, nothing was set
	}
	restart := false
	err := s.inGivenDatabase(ctx, func(r *leftovers) error {
		for _, setting := range settings {
			setting.Name = strings.ToLower(setting.Name)
			atStart, err := r.checkSetting(ctx, setting)
			if err == nil {
				err = r.changeSetting(ctx, setting)
			}
			if code := sqlstate.Of(err); pgerrcode.IsDataException(code) || code == pgerrcode.CantChangeRuntimeParam {
				return settingError(err)
			} else if err != nil {
				return err
			}
			restart = restart || atStart
		}
		return r.reload(ctx)
	})
	if err != nil || !restart {
		return err
	}
	s.restartAtClose = true
	if err = s.RestartServer(ctx); err != nil && ctx.Err() == nil {
		// A server that will not start cannot be told to take them back.
		reset := os.WriteFile(file, before, 0o600)
		return errors.Join(&input.Error{Cause: "settings: " + err.Error()}, reset, s.server.Restart(ctx))
	}
	return err
}

func settingError(err error) error {
	refused, _ := errors.AsType[*pgconn.PgError](err)
	return &input.Error{Cause: "settings: " + humanize.Text(refused.Message), Try: refused.Hint}
}

// checkSetting refuses what would not take effect, and reports whether it takes a restart.
func (r *leftovers) checkSetting(ctx context.Context, s Setting) (restart bool, _ error) {
	const ask = `
		SELECT array_agg(lower(name)),
		       bool_or(context = 'postmaster' AND $2 NOT IN (setting, current_setting(name)) AND lower(name) = $1),
		       bool_or(source IN ('command line', 'client', 'user', 'database', 'database user') AND lower(name) = $1)
		FROM pg_settings`
	var known []string
	var fixed bool
	if err := r.conn.QueryRow(ctx, ask, s.Name, s.Value).Scan(&known, &restart, &fixed); err != nil {
		return false, fmt.Errorf("read the server's settings: %w", err)
	}
	switch {
	case !slices.Contains(known, s.Name):
		cause := fmt.Sprintf("settings: PostgreSQL %d has no setting %s", r.server.Major, input.Quote(s.Name))
		return false, &input.Error{Cause: cause, Try: cmp.Or(input.Nearest(s.Name, known), "a name from pg_settings")}
	case reservedSetting.MatchString(s.Name):
		return false, &input.Error{Cause: "settings: a scenario may not set " + s.Name}
	case fixed:
		return false, &input.Error{
			Cause: "settings: " + s.Name + " is fixed by the lab's sessions, their role or the server's command line",
		}
	case restart:
		return true, r.server.RequireThrowaway("set " + s.Name + ", which takes a restart")
	}
	return false, nil
}

// changeSetting saves the former value in the schema's comment before it changes it.
func (r *leftovers) changeSetting(ctx context.Context, s Setting) error {
	const read = `
		SELECT coalesce((SELECT coalesce(nullif(setting, ''), $2) FROM pg_file_settings
		                 WHERE lower(name) = $1 AND sourcefile LIKE '%postgresql.auto.conf'
		                 ORDER BY seqno DESC LIMIT 1), '')`
	comment, err := readComment(ctx, r.conn, r.name)
	if err != nil {
		return err
	}
	former := Setting{Name: s.Name}
	if err := r.conn.QueryRow(ctx, read, s.Name, emptyValue).Scan(&former.Value); err != nil {
		return fmt.Errorf("read %s: %w", s.Name, err)
	}
	comment.former = append(comment.former, former)
	if err := comment.write(ctx, r.conn, r.name); err != nil {
		return err
	}
	if err = r.alterSystem(ctx, Setting{s.Name, cmp.Or(s.Value, emptyValue)}); sqlstate.Of(err) != "" {
		// It was refused, and so might the restoring be.
		comment.former = comment.former[:len(comment.former)-1]
		return errors.Join(err, comment.write(ctx, r.conn, r.name))
	}
	return err
}

// restoreSettings undoes the latest changes, the last first, until keep are left.
func (r *leftovers) restoreSettings(ctx context.Context, keep int) error {
	comment, err := readComment(ctx, r.conn, r.name)
	if err != nil || len(comment.former) <= keep {
		return err
	}
	// Anyone who may create a schema can write such a comment, so obey only a superuser's
	// or this role's own.
	const trusted = `
		SELECT rolsuper OR rolname = current_user
		FROM pg_namespace JOIN pg_roles ON pg_roles.oid = nspowner WHERE nspname = $1`
	var obey bool
	if err := r.conn.QueryRow(ctx, trusted, r.name).Scan(&obey); err != nil || !obey {
		return err
	}
	for _, s := range slices.Backward(comment.former[keep:]) {
		if err := r.alterSystem(ctx, s); err != nil {
			return fmt.Errorf("restore %s: %w", s.Name, err)
		}
		r.removed = append(r.removed, Object{"setting", s.Name})
	}
	if err := r.reload(ctx); err != nil {
		return err
	}
	comment.former = comment.former[:keep]
	return comment.write(ctx, r.conn, r.name)
}

// emptyValue stands for an empty text, since an empty Value leaves a setting to postgresql.conf.
const emptyValue = "''"

func (r *leftovers) alterSystem(ctx context.Context, s Setting) (err error) {
	name := pgx.Identifier(strings.Split(s.Name, ".")).Sanitize()
	switch s.Value {
	case "":
		_, err = r.conn.Exec(ctx, `ALTER SYSTEM RESET `+name)
	case emptyValue:
		_, err = r.conn.Exec(ctx, `ALTER SYSTEM SET `+name+` = ''`)
	default:
		_, err = r.conn.Exec(ctx, `ALTER SYSTEM SET `+name+` = $1`, pgx.QueryExecModeSimpleProtocol, s.Value)
	}
	return err
}

// reload returns once every process of the server has been told to read the settings again.
func (r *leftovers) reload(ctx context.Context) error {
	var loaded time.Time
	if err := r.conn.QueryRow(ctx, `SELECT pg_conf_load_time(), pg_reload_conf()`).Scan(&loaded, nil); err != nil {
		return err
	}
	err := wait.Until(ctx, time.Millisecond, func() (reloaded bool, err error) {
		err = r.conn.QueryRow(ctx, `SELECT pg_conf_load_time() <> $1`, loaded).Scan(&reloaded)
		return reloaded, err
	})
	if err != nil {
		return err
	}
	// This session has heard, but perhaps not yet the checkpointer. The postmaster
	// accepts a connection only after it has signalled every process.
	probe, err := r.server.Connect(ctx)
	if err != nil {
		return err
	}
	return probe.Close(ctx)
}
