package compare

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
	"github.com/cdclab/cdclab/internal/plumbing/input"
)

// Check holds a real table, or a query, against its copy, while both may be written. It only reads.
type Check struct {
	// Server has Table, spelled as in SQL. With a Query, Table is optional, and only gives the key.
	Server       *pg.Server
	Table, Query string
	// CopyServer has the table Copy. Nil is Server.
	CopyServer *pg.Server
	Copy       string
	// Command, if set, prints the copy, as for [ReadPrinted]. Its standard error goes to Messages.
	Command  []string
	Null     *string
	Messages io.Writer

	// Key is by default the primary key, Columns all of the source's, and Stamp updated_at.
	Key, Columns, Sums []string
	Stamp              string
	// Where is a condition on the rows of both sides. It does not reach a Command.
	Where string

	// Wait is how long a change may take to arrive. With 0, both sides are taken to be at rest.
	// Patience is how long to wait in all for a copy that is seen to be behind. With 0, Wait is the last word.
	Wait, Patience time.Duration

	comparison Comparison
	origins    map[string]Origin
	source     *side
	// copy is nil for a Command.
	copy *side
	// printedNewest is the greatest stamp that Command last printed.
	printedNewest change.Stamp

	conns   []*pgx.Conn
	watch   watch
	read    atomic.Int64
	waiting atomic.Pointer[string]
}

// Run compares. What the user can mend is an *input.Error. The result's rows can be read until [Check.Close].
func (c *Check) Run(ctx context.Context) (*Result, error) {
	defer c.disconnect()
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	c.watch = watch{check: c, shape: c.comparison.Shape, suspects: map[string]*suspect{}}
	return c.watch.run(ctx)
}

// Close gives up the rows of the result.
func (c *Check) Close() { c.watch.differences.close() }

// Status says what Run is doing. Any goroutine may call it.
func (c *Check) Status() string {
	if waiting := c.waiting.Load(); waiting != nil {
		return *waiting
	} else if read := c.read.Load(); read > 0 {
		return "Comparing: " + humanize.Plural(read, "row") + " read"
	}
	return "Comparing"
}

func (c *Check) connect(ctx context.Context, server *pg.Server) (*pgx.Conn, error) {
	config := server.SessionConfig()
	pg.Pin(config, map[string]string{
		"default_transaction_read_only": "on",
		"extra_float_digits":            "3",
		"IntervalStyle":                 "postgres",
		"row_security":                  "off", // an error, where a policy would hide rows
		"jit":                           "off",
	})
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // each query is planned for its own arguments
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		c.conns = append(c.conns, conn)
	}
	return conn, pg.Explain(err)
}

// disconnect returns once the servers have been asked to cancel any query that a context cut short.
func (c *Check) disconnect() {
	for _, conn := range c.conns {
		_ = conn.Close(context.Background()) // it has only read
		<-conn.PgConn().CleanupDone()
	}
}

func (c *Check) open(ctx context.Context) (err error) {
	c.source = &side{name: "the source"}
	if c.comparison.Conn, err = c.connect(ctx, c.Server); err == nil {
		c.source.conn, err = c.connect(ctx, c.Server)
	}
	if err == nil {
		err = c.describeSource(ctx)
	}
	if err != nil {
		return c.source.blame(err)
	}
	if c.Command == nil {
		c.copy = &side{name: "the copy"}
		if c.copy.conn, err = c.connect(ctx, cmp.Or(c.CopyServer, c.Server)); err == nil {
			err = c.describeCopy(ctx)
		}
		if err != nil {
			return c.copy.blame(err)
		}
	}
	if err := c.chooseColumns(ctx); err != nil {
		return err
	}
	shape := c.comparison.Shape
	if err := c.source.align(shape, c.source.table, c.Where); err != nil || c.copy == nil {
		return c.source.blame(err)
	}
	if err := c.copy.align(shape, c.source.table, c.Where); err != nil {
		return c.copy.blame(err)
	}
	pairColumns(c.source.columns, c.copy.columns)
	return nil
}

// aroundQuery matches what a file may have before and after a query, and a subquery may not.
var aroundQuery = regexp.MustCompile(`^\x{FEFF}|;(\s|;|--.*)*$`)

func (c *Check) describeSource(ctx context.Context) error {
	s := c.source
	if c.Query == "" {
		return s.describe(ctx, c.Table)
	}
	query := aroundQuery.ReplaceAllString(c.Query, "")
	if err := Begin(ctx, s.conn); err != nil {
		return err
	}
	described, err := describeQuery(ctx, s.conn, query)
	if err != nil {
		return err
	}
	s.table, s.from, c.origins = described.Shape, "(\n"+query+"\n) AS source", described.Origins
	_, err = s.conn.Exec(ctx, `ROLLBACK`)
	return err
}

func (c *Check) describeCopy(ctx context.Context) error {
	if err := c.copy.describe(ctx, c.Copy); err != nil || c.copy.table.OID != c.source.table.OID {
		return err
	}
	const identify = `SELECT pg_postmaster_start_time() || current_database()::text`
	var source, copied string
	err := errors.Join(c.source.conn.QueryRow(ctx, identify).Scan(&source),
		c.copy.conn.QueryRow(ctx, identify).Scan(&copied))
	if err == nil && source == copied {
		return &input.Error{Cause: "it is the source itself", Try: "another --copy, or --copy-dsn for its database"}
	}
	return err
}
