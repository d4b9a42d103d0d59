package pg

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/jackc/pgx/v5"
)

// CleanOptions widen what [Server.Clean] removes.
type CleanOptions struct {
	// Kept also removes the schemas that were kept on purpose.
	Kept bool
}

// Cleaned is what [Server.Clean] did.
type Cleaned struct {
	Removed []Object
	// Live and Kept name the runs that it left: still going, or kept on purpose.
	Live, Kept []string
}

// Clean removes what killed runs left in the database. It knows a run by a
// marked schema or publication that this role owns, and a live one by its lease.
// One run's trouble does not stop it from cleaning up the others.
func (s *Server) Clean(ctx context.Context, o CleanOptions) (Cleaned, error) {
	var cleaned Cleaned
	conn, err := s.ConnectSession(ctx)
	if err != nil {
		return cleaned, err
	}
	defer disconnect(conn)
	const markedRuns = `
		SELECT DISTINCT substring(name FROM $1) FROM (
			SELECT nspname, nspowner, obj_description(oid, 'pg_namespace') FROM pg_namespace UNION ALL
			SELECT pubname, pubowner, obj_description(oid, 'pg_publication') FROM pg_publication
		) AS object (name, owner, comment)
		WHERE name ~ $1 AND pg_has_role(owner, 'USAGE') AND split_part(comment, E'\n', 1) IN ($2, $3)
		ORDER BY 1`
	rows, _ := conn.Query(ctx, markedRuns, runName, Mark, keptMark)
	runs, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return cleaned, Explain(fmt.Errorf("list the lab's runs: %w", err))
	}
	var failures []error
	for _, name := range runs {
		failures = append(failures, Explain(cleaned.add(ctx, &leftovers{server: s, conn: conn, name: name}, o)))
	}
	return cleaned, errors.Join(failures...)
}

// CleanRun is [Server.Clean] for the one run of this name. It is an error if that is still live.
func (s *Server) CleanRun(ctx context.Context, name string) error {
	if found := regexp.MustCompile(runName).FindStringSubmatch(name); found == nil || found[1] != name {
		return fmt.Errorf("clean up %q: it is not the name of a run", name)
	}
	conn, err := s.ConnectSession(ctx)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	var cleaned Cleaned
	err = cleaned.add(ctx, &leftovers{server: s, conn: conn, name: name}, CleanOptions{})
	if len(cleaned.Live) > 0 {
		return fmt.Errorf("clean up %s: it is still running", name)
	}
	return err
}

func (c *Cleaned) add(ctx context.Context, run *leftovers, o CleanOptions) error {
	live, err := heldElsewhere(ctx, run.conn, liveKey(run.name), true)
	if err != nil {
		return fmt.Errorf("ask whether %s is live: %w", run.name, err)
	}
	if live {
		c.Live = append(c.Live, run.name)
		return nil
	}
	err = run.remove(ctx, o.Kept)
	c.Removed = append(c.Removed, run.removed...)
	if err != nil {
		return err
	}
	left, err := readComment(ctx, run.conn, run.name)
	if left.mark == keptMark {
		c.Kept = append(c.Kept, run.name)
	}
	return err
}
