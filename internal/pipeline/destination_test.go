//go:build unix

package pipeline_test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cdclab/cdclab/internal/fault"
	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
	"github.com/cdclab/cdclab/internal/pipeline"
)

var slotIsDropped = gauntlet(false, []fault.Kind{fault.DropSlot}, fault.CaughtUp)

// subscription is the manual's script, as it stands there, on a server of its own.
func subscription(t *testing.T) (*pg.Server, pipeline.Pipeline) {
	t.Helper()
	manual, err := os.ReadFile("../../docs/audit.md")
	if err != nil {
		t.Fatal(err)
	}
	server := pgtest.Own(t, pg.Options{TCP: true})
	return server, pipeline.Pipeline{
		Plugin: "pgoutput", Destination: pipeline.Destination{Tables: []string{"items"}, Database: "replica"},
		Command: shell(server, regexp.MustCompile("(?s)# subscribe.sh\n.*?\nSQL\n").FindString(string(manual))),
	}
}

func TestASubscriptionMeetsFaults(t *testing.T) {
	t.Parallel()
	t.Run("every fault", func(t *testing.T) {
		t.Parallel()
		server, p := subscription(t)
		meets(t, rightCopy)(struck(t, server, gauntlet(false, survivableKinds, afterTheCopy...), p))
	})
	t.Run("during its copy", func(t *testing.T) {
		t.Parallel()
		server, p := subscription(t)
		source := "rows: 200\nsnapshot_until: 1m\n" +
			"steps: [{at: 1s, op: delete, id: 1}, {at: 50s, op: update, id: 2}]\nfaults:\n"
		for _, kind := range survivableKinds {
			source += "  - {at: 5s, for: 1s, when: mid_snapshot, fault: " + string(kind) + "}\n"
		}
		wantVerdict(t, "pass")(performYAML(t, server, source, p))
	})
	t.Run("a lost slot", func(t *testing.T) {
		t.Parallel()
		server, p := subscription(t)
		wantVerdict(t, "refused")(performYAML(t, server, slotIsDropped, p))
	})
	t.Run("a column that it lacks", func(t *testing.T) {
		t.Parallel()
		server, p := subscription(t)
		const source = "rows: 2\nsteps: [{at: 1s, op: sql, sql: ALTER TABLE items ADD note text}, " +
			"{at: 2s, op: update, id: 1}]"
		if _, err := performYAML(t, server, source, p); !errors.Is(err, pipeline.ErrKeepsFailing) {
			t.Errorf("got %v, want %v", err, pipeline.ErrKeepsFailing)
		}
	})
}

// mirror is a stream that takes each change from a slot, and copies that row to the destination.
func mirror(server *pg.Server, confirmsEarly bool) pipeline.Pipeline {
	apply := `[ -z "$ids" ] || psql -Xqc "
		DELETE FROM copy WHERE id IN ($ids); INSERT INTO copy SELECT * FROM items WHERE id IN ($ids)"
		`
	confirm := `psql -XAtc "SELECT pg_replication_slot_advance('$LAB_SLOT', '$end')"
		`
	if confirmsEarly {
		apply, confirm = confirm, apply
	}
	return pipeline.Pipeline{
		Plugin: "test_decoding", Destination: pipeline.Destination{Tables: []string{"copy"}},
		Command: shell(server, `set -e; cd "$LAB_STATE"
			[ -e copied ] || psql -Xqc "CREATE TABLE $LAB_SCHEMA.copy AS TABLE items"; touch copied
			while :; do
				end=$(psql -XAtc "SELECT pg_current_wal_flush_lsn()")
				psql -XAtc "SELECT data FROM pg_logical_slot_peek_changes('$LAB_SLOT', '$end', NULL)
					WHERE data LIKE 'table $LAB_TABLE:%'" >changes
				ids=$(sed -E 's/^[^[]*.bigint.:(-?[0-9]+).*/\1/' changes | paste -sd,)
				`+apply+confirm+`
			done`),
	}
}

func TestAnEarlyConfirmationIsCaughtWithTheDestinationLocked(t *testing.T) {
	t.Parallel()
	server := pgtest.Own(t, pg.Options{TCP: true})
	source := gauntlet(false, survivableKinds[:1], fault.Undelivered)
	meets(t, rightCopy)(struck(t, server, source, mirror(server, false)))
	meets(t, "missing=0,stale=2,ghost=0")(struck(t, server, source, mirror(server, true)))
}

func TestADestinationElsewhereIsStoppedByItsOwnCommand(t *testing.T) {
	t.Parallel()
	server := pgtest.Own(t, pg.Options{TCP: true})
	p := mirror(server, false)
	// It runs in the background, and its stop command waits for it, as it waits for the locked destination.
	const start = `(trap 'rm "$LAB_STATE/up"' EXIT; trap exit TERM; "$@") & echo $! >"$LAB_STATE/up"`
	p.Command[2] = strings.Replace(p.Command[2], "while :;", "while ! rm stop 2>/dev/null;", 1)
	p.Start, p.Command = append([]string{"sh", "-c", "exec >&2; " + start, "start"}, p.Command...), nil
	p.Stop = shell(server, `cd "$LAB_STATE"; touch stop; while [ -e up ]; do sleep 0.01; done; rm -f stop`)
	source := gauntlet(false, []fault.Kind{fault.Stop}, fault.CaughtUp, fault.Undelivered)
	meets(t, rightCopy)(struck(t, server, source, p))
}

func TestARefilledDestinationIsNotComparedWhileEmpty(t *testing.T) {
	t.Parallel()
	server := pgtest.Disposable(t)
	const fill = `psql -Xq -c "INSERT INTO copy TABLE items" -c "SELECT pg_sleep($full)" -c "TRUNCATE copy"`
	for name, script := range map[string]string{
		"empty for longer than it settles": `full=0.2; while :; do ` + fill + `; sleep 0.3; done`,
		"emptied as the lab stops it": `trap 'psql -Xqc "TRUNCATE copy"; exit' TERM
			while :; do psql -Xqc "DELETE FROM copy; INSERT INTO copy TABLE items"; done`,
	} {
		t.Run(name, func(t *testing.T) {
			p := pipeline.Pipeline{
				Destination: pipeline.Destination{Tables: []string{"copy"}}, Settle: 100 * time.Millisecond,
				Command: shell(server, "exec >&2; "+createCopy+script),
			}
			meets(t, rightCopy)(perform(t, server, "overwrite", 0, p))
		})
	}
}

// The destination passes over the first insert of one marker, and would pass over any update of it.
func TestADestinationThatLosesAMarkerGetsAVerdict(t *testing.T) {
	t.Parallel()
	server, p := subscription(t)
	p.Command[2] = strings.Replace(p.Command[2], "CREATE SUBSCRIPTION", `
		CREATE SEQUENCE public.tries;
		CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN IF nextval(''public.tries'') = 1 THEN RETURN NULL; END IF; RETURN NEW; END';
		CREATE TRIGGER lose BEFORE INSERT ON $LAB_TABLE FOR EACH ROW WHEN (NEW.id = -300) EXECUTE FUNCTION lose();
		ALTER TABLE $LAB_TABLE ENABLE ALWAYS TRIGGER lose;
		CREATE SUBSCRIPTION`, 1)
	meets(t, rightCopy)(perform(t, server, "overwrite", 0, p))
	config := server.Config()
	config.Database = "replica"
	if tries := ask(t, config, `SELECT last_value::text FROM tries`); tries == "1" {
		t.Error("the marker was not lost and written again")
	}
}

func TestAnInventedRowWithANegativeKeyIsNoMarker(t *testing.T) {
	t.Parallel()
	server := pgtest.Disposable(t)
	p := pipeline.Pipeline{
		Destination: pipeline.Destination{Tables: []string{"copy"}},
		Command: shell(server, "exec >&2; "+createCopy+`psql -Xqc "DELETE FROM copy; INSERT INTO copy TABLE items;
			INSERT INTO copy SELECT -5000, version, payload, updated_at, deleted FROM items LIMIT 1"`),
	}
	meets(t, "missing=0,stale=0,ghost=1")(perform(t, server, "overwrite", time.Minute, p))
}
