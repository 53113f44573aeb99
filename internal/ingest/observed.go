package ingest

import (
	"context"
	"sync"

	"github.com/timeloom/timeloom/internal/ingest/stats"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// observed measures values as the writer pulls them, so that a long channel is read once.
type observed struct {
	timef.Values
	advance func(steps int64)

	mu    sync.Mutex
	next  int64
	stats stats.Stats
}

func (o *observed) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	values, err := o.Values.Read(ctx, start, end)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil && start <= o.next && o.next < end {
		o.stats.Merge(stats.Of(values.Slice(int(o.next-start), values.Len())))
		o.advance(end - o.next)
		o.next = end
	}
	return values, err
}

// finish measures whatever the writer did not pull in order.
func (o *observed) finish(ctx context.Context) (stats.Stats, error) {
	const piece = 1 << 16
	for o.next < o.Len() {
		if err := ctx.Err(); err != nil {
			return stats.Stats{}, err
		}
		if _, err := o.Read(ctx, o.next, min(o.next+piece, o.Len())); err != nil {
			return stats.Stats{}, err
		}
	}
	return o.stats, nil
}
