// Package doctor says which capture methods a server and a role allow, and how
// to allow the rest; and what will hurt the capture of a table.
//
// It only reads: the catalogs and statistics, and one replication connection that
// it opens and closes. Its blind spots follow: it creates nothing, so it cannot
// see an event trigger that vetoes DDL, a full disk, or a slot taken a moment later;
// and it reads no row, so it cannot see what an application does with its stamps.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/replication"
)

// facts are what the server says of itself and of the role. Names are quoted for SQL.
type facts struct {
	Role, Database string
	Standby        bool
	ReadOnly       bool
	Superuser      bool
	MayCreate      bool
	MayUsePLpgSQL  bool
	StandbyNames   string
	// AllTables are the publications that would take in the lab's table.
	AllTables []string
	// Roles are those that identify a hosting service.
	Roles []string

	replication.Access
	Disposable, Pooled bool
	// Refusal is why a replication connection failed, if it did.
	Refusal string
}

const factsQuery = `
	SELECT quote_ident(current_user)                                  AS role,
	       quote_ident(current_database())                            AS database,
	       pg_is_in_recovery()                                        AS standby,
	       current_setting('transaction_read_only')::boolean          AS read_only,
	       rolsuper                                                   AS superuser,
	       has_database_privilege(current_database(), 'CREATE')       AS may_create,
	       EXISTS (SELECT FROM pg_language
	               WHERE lanname = 'plpgsql' AND has_language_privilege(oid, 'USAGE')) AS may_use_plpgsql,
	       current_setting('synchronous_standby_names')               AS standby_names,
	       array(SELECT quote_ident(pubname) FROM pg_publication WHERE puballtables ORDER BY 1) AS all_tables,
	       array(SELECT rolname::text FROM pg_roles WHERE rolname = ANY ($1)) AS roles
	FROM pg_roles WHERE rolname = current_user`

// Examine reports on the server, as the role that it was opened with.
func Examine(ctx context.Context, server *pg.Server) (Report, error) {
	f, err := gather(ctx, server)
	if err != nil {
		return Report{}, err
	}
	host := recognize(f.Roles)
	return Report{server.Version, host.name, f.Role, f.Database, f.diagnose(host), nil}, nil
}

// SlotObstacles returns what keeps the role from reading a slot from PL/pgSQL,
// which takes no WAL sender and no table.
func SlotObstacles(ctx context.Context, server *pg.Server) ([]Obstacle, error) {
	f, err := gather(ctx, server)
	if err != nil {
		return nil, err
	}
	return slices.Concat(f.slotObstacles(recognize(f.Roles)), f.languageObstacles()), nil
}

// gather connects as a run does. If a pooler is in the way, it goes through it for the other facts.
func gather(ctx context.Context, server *pg.Server) (facts, error) {
	conn, err := server.ConnectSession(ctx)
	pooled := errors.Is(err, pg.ErrPooled)
	if pooled {
		conn, err = server.Connect(ctx)
	}
	if err != nil {
		return facts{}, err
	}
	defer func() { _ = conn.Close(ctx) }()
	// Unprepared, so that nothing stays on a pooler's connection.
	rows, _ := conn.Query(ctx, factsQuery, pgx.QueryExecModeExec, builtInRoles())
	f, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByNameLax[facts])
	if err == nil {
		f.Access, err = replication.ReadAccess(ctx, conn)
	}
	if err != nil {
		return f, pg.Explain(fmt.Errorf("read the server's settings: %w", err))
	}
	f.Disposable, f.Pooled = server.Disposable, pooled
	if !pooled && f.MayReplicate && f.Senders < f.MaxSenders {
		f.Refusal = replicationRefusal(ctx, server.SessionConfig())
	}
	return f, ctx.Err()
}

// replicationRefusal tries what no catalog can tell: whether a replication
// connection gets through. A pooler may accept it, but not its commands.
func replicationRefusal(ctx context.Context, config *pgx.ConnConfig) string {
	config.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err == nil {
		err = conn.Exec(ctx, "IDENTIFY_SYSTEM").Close()
		_ = conn.Close(ctx)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if err != nil {
		return "the connection was dropped"
	}
	return ""
}
