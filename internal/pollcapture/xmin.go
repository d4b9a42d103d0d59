package pollcapture

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/cdclab/cdclab/internal/capture"
)

// A row's xmin is the transaction that wrote it. Ids wrap round at 32 bits, so
// they are compared by age. No index can help: every poll scans the table.
const sinceXmin = `age(xmin) <= age($1::xid8::xid)`

// byXmin reads every row written by a transaction that the last poll might not
// have seen. It needs no stamp, and a late commit cannot get behind it.
type byXmin struct {
	page int
	// cursor is the oldest transaction that was running at the last poll.
	cursor uint64
}

func newByXmin(ctx context.Context, conn *pgx.Conn, page int) (*byXmin, error) {
	snapshot, err := capture.Snapshot(ctx, conn)
	// No write has begun, so what is running is somebody else's, and must not bring back the initial rows.
	return &byXmin{page: page, cursor: snapshot.Xmax}, err
}

func (x *byXmin) read(ctx context.Context, p *poll) error {
	if _, err := p.inKeyOrder(ctx, x.page, position{}, sinceXmin, strconv.FormatUint(x.cursor, 10)); err != nil {
		return err
	}
	x.cursor = max(x.cursor, p.Snapshot.Xmin)
	return nil
}
