//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/plumbing/humanize"
)

var reladiffPackages = []string{"reladiff==0.6.0", "sqeleton==0.1.7", "psycopg2-binary==2.9.13"}

// In these, %[1]s is a table and %[2]d its number of rows.
const (
	fillOrders = `
		CREATE TABLE %[1]s AS
		SELECT id, id * 7919 %% 100000 AS customer_id, (ARRAY['new', 'paid', 'shipped'])[id %% 3 + 1] AS status,
		       (id %% 100000 / 100.0)::numeric(12,2) AS total, md5(id::text) AS note,
		       timestamptz '2026-01-01' + id * interval '1.000123 s' AS updated_at
		FROM generate_series(1, %[2]d::bigint) AS id;
		ALTER TABLE %[1]s ADD PRIMARY KEY (id)`
	// Of every 400 rows, two become stale, one missing, and one gives a ghost.
	damageOrders = `
		UPDATE %[1]s SET total = total + 1 WHERE id %% 200 = 0;
		DELETE FROM %[1]s WHERE id %% 400 = 1;
		INSERT INTO %[1]s
		SELECT id + %[2]d, customer_id, status, total, note, updated_at FROM %[1]s WHERE id %% 400 = 2`
)

const fullJoin = `
	SELECT id FROM orders s FULL JOIN orders_copy c USING (id)
	WHERE (s.customer_id, s.status, s.total, s.note, s.updated_at) IS DISTINCT FROM
	      (c.customer_id, c.status, c.total, c.note, c.updated_at)`

// compare holds a table against a copy on another server, beside reladiff, and against one in its own database,
// beside a FULL JOIN. Neither baseline waits for late rows, so the lab is timed both with its wait and without.
// reladiff only counts, as its listing would take most of its time.
func (b *benchmark) compare(ctx context.Context) (err error) {
	reladiff, err := b.installReladiff(ctx)
	if err != nil {
		return err
	}
	other, err := pg.Open(ctx, pg.Options{BinDir: os.Getenv("LAB_PG_BIN"), TCP: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, other.Close()) }()
	remote, err := other.Connect(ctx)
	if err != nil {
		return err
	}
	defer closeConn(remote)

	rows := int64(400 * b.scaled(25_000))
	write := func(conn *pgx.Conn, sql, table string) error {
		_, err := conn.Exec(ctx, fmt.Sprintf(sql, table, rows))
		if err == nil {
			_, err = conn.Exec(ctx, `VACUUM ANALYZE `+table)
		}
		return err
	}
	if err := write(b.admin, fillOrders, "orders"); err != nil {
		return err
	}
	for _, c := range []struct {
		sql, name string
		wrong     int64
	}{{fillOrders, "equal", 0}, {damageOrders, "1% differ", rows / 100}} {
		if err := cmp.Or(write(b.admin, c.sql, "orders_copy"), write(remote, c.sql, "orders_copy")); err != nil {
			return err
		}
		work := fmt.Sprintf("compare %s rows, %s", humanize.Count(rows), c.name)
		err := b.besideLab(ctx, work+", two servers", c.wrong, []string{"--copy-dsn", url(other)}, "reladiff",
			func(ctx context.Context) (sample, error) {
				s, out, err := timedCommand(ctx, nil, reladiff, url(b.overTCP), "orders", url(other), "orders_copy",
					"--stats", "--json", "--key-columns", "id", "--columns", "%",
					"--threads", strconv.Itoa(runtime.NumCPU()))
				var found struct {
					Missing int64 `json:"exclusive_A"`
					Ghost   int64 `json:"exclusive_B"`
					Stale   int64 `json:"updated"`
				}
				err = cmp.Or(err, json.Unmarshal(out, &found))
				return s, cmp.Or(err, checkCount("reladiff's rows", found.Missing+found.Ghost+found.Stale, c.wrong))
			})
		if err != nil {
			return err
		}
		join := func(ctx context.Context) (sample, error) {
			return timed(func() error {
				tag, err := b.admin.Exec(ctx, fullJoin)
				return cmp.Or(err, checkCount("the join's rows", tag.RowsAffected(), c.wrong))
			})
		}
		if err := b.besideLab(ctx, work+", one database", c.wrong, nil, "FULL JOIN", join); err != nil {
			return err
		}
	}
	return nil
}

// besideLab times lab compare, which lists every wrong row, and a baseline.
func (b *benchmark) besideLab(
	ctx context.Context, work string, wrong int64, flags []string, name string, baseline candidate,
) error {
	lab := func(more ...string) candidate {
		args := []string{"-c", `"$@" || [ $? = 1 ]`, "sh", b.lab(), "compare", "--format", "csv"}
		args = append(args, "--dsn", url(b.overTCP), "--table", "orders", "--copy", "orders_copy")
		args = append(append(args, flags...), more...)
		return func(ctx context.Context) (sample, error) {
			s, out, err := timedCommand(ctx, []string{"LAB_COPY_DSN="}, "sh", args...)
			return s, cmp.Or(err, checkCount("the lab's rows", int64(bytes.Count(out, []byte("\n")))-1, wrong))
		}
	}
	candidates := []candidate{baseline, lab()}
	if wrong > 0 {
		candidates = append(candidates, lab("--wait", "0"))
	}
	took, err := b.medians(ctx, candidates...)
	if err != nil {
		return err
	}
	for i, s := range took[1:] {
		b.row(work+[]string{"", ", --wait 0"}[i], seconds(s.wall)+", "+humanize.Bytes(s.memory),
			name, seconds(took[0].wall), ratio(took[0].wall, s.wall, "as fast"))
	}
	return nil
}

// installReladiff returns its path, in a Python environment that ends with the benchmark.
func (b *benchmark) installReladiff(ctx context.Context) (string, error) {
	folder := filepath.Join(b.dir, "reladiff")
	_, _, err := timedCommand(ctx, nil, "python3", "-m", "venv", folder)
	if err == nil {
		pip := filepath.Join(folder, "bin", "pip")
		_, _, err = timedCommand(ctx, nil, pip, append([]string{"install"}, reladiffPackages...)...)
	}
	return filepath.Join(folder, "bin", "reladiff"), err
}

func url(server *pg.Server) string {
	c := server.Config()
	return fmt.Sprintf("postgresql://%s:%s@%s:%d/%s", c.User, c.Password, c.Host, c.Port, c.Database)
}
