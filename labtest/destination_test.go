package labtest_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cdclab/cdclab/labtest"
)

// fromManual returns the file of that name in the manual's walk-through.
func fromManual(t *testing.T, name string) string {
	t.Helper()
	manual, err := os.ReadFile("../docs/audit.md")
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?s)(?:--|#) " + name + "\r?\n(.*?)```").FindStringSubmatch(string(manual))[1]
}

func auditShop(t *testing.T, job string) *labtest.Result {
	t.Helper()
	return labtest.Run(t, labtest.Lab{
		Server: ownServer(t), Inline: fromManual(t, "shop.yaml"),
		Schema: "shop", Tables: []string{"orders", "customers", "lines"},
		Destination: []string{"report"}, SourceQuery: fromManual(t, "report.sql"),
		Poll: func(ctx context.Context, source labtest.Source, _ func(labtest.Event) error) error {
			_, err := source.Conn.Exec(ctx, job)
			return err
		},
	})
}

func TestAShopsOwnJob(t *testing.T) {
	result := auditShop(t, fromManual(t, "job.sql"))
	var got []string
	for _, row := range result.WrongRows {
		got = append(got, fmt.Sprint(row.Table, " ", row.ID, " ", row.Kind, " ", row.Cause, " ", row.Columns))
	}
	want := []string{
		"orders 1 ghost delete []", "orders 2 stale behind_cursor [total details updated_at]",
		"orders 3 stale joined [customer]", "orders 4 stale joined [customer]",
	}
	if diff := cmp.Diff(want, got); diff != "" || result.Verdict != "fail" || result.Check(labtest.RightCopy) == nil {
		t.Errorf("the verdict is %s, and the wrong rows differ:\n%s", result.Verdict, diff)
	}

	corrected := fromManual(t, "corrected.sql")
	result = auditShop(t, corrected)
	if result.Expect(t, labtest.RightCopy); result.Verdict != "pass" {
		t.Errorf("the corrected job gets %s", result.Verdict)
	}
	if err := result.Check(labtest.Lossless); err == nil || !strings.Contains(err.Error(), "needs the history") {
		t.Errorf("a destination is asked to be lossless: %v", err)
	}
}

func TestARepeatedKeyIsNoRightCopy(t *testing.T) {
	result := auditShop(t, `DROP TABLE IF EXISTS report; CREATE TABLE report AS `+fromManual(t, "report.sql")+
		`; INSERT INTO report TABLE report LIMIT 1`)
	if err := result.Check(labtest.RightCopy); result.Repeated != 1 || err == nil {
		t.Errorf("%d keys are repeated, and the check gives %v", result.Repeated, err)
	}
}

func TestAStreamThatOnlySetsUpItsCopyCanBeKilled(t *testing.T) {
	const setUp = `
		CREATE TABLE mirror AS TABLE items;
		CREATE FUNCTION reflect() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			DELETE FROM mirror WHERE id = OLD.id;
			INSERT INTO mirror SELECT NEW.* WHERE TG_OP <> 'DELETE';
			RETURN NULL;
		END $$;
		CREATE TRIGGER reflect AFTER INSERT OR UPDATE OR DELETE ON items FOR EACH ROW EXECUTE FUNCTION reflect()`
	labtest.Run(t, labtest.Lab{
		Inline:      "rows: 2\nsteps: [{at: 10s, op: update, id: 1}]\nfaults: [{at: 5s, fault: kill}]",
		Destination: []string{"mirror"},
		Stream: func(ctx context.Context, source labtest.Source, _ func(labtest.Event) error) error {
			_, err := source.Conn.Exec(ctx, setUp)
			return err
		},
	}).Expect(t, labtest.RightCopy)
}
