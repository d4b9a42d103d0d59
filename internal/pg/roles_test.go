package pg_test

import (
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/cdclab/cdclab/internal/pg"
	"github.com/cdclab/cdclab/internal/pg/pgtest"
)

func TestRunsMakeAndDropRolesSideBySide(t *testing.T) {
	server := pgtest.Own(t, pg.Options{})
	var runs errgroup.Group
	runs.SetLimit(8)
	for range 100 {
		runs.Go(func() error {
			scratch, err := server.NewScratch(t.Context(), pg.ScratchOptions{})
			if err != nil {
				return err
			}
			_, err = scratch.SelectOnly(t.Context())
			return errors.Join(err, scratch.Close())
		})
	}
	if err := runs.Wait(); err != nil {
		t.Error(err)
	}
}
