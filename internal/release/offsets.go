package release

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	offsetBlockSteps = 1 << 16
	offsetCacheSteps = 8 << 20
)

// storedOffsets reads an irregular axis a block at a time. A packed axis is one block.
type storedOffsets struct {
	r *Reader
	catalog.StoredOffsets
	file   int32          // if packed
	chunks []values.Chunk // if beside the values
}

func (o *storedOffsets) Len() int64 { return o.StoredOffsets.Len }

func (o *storedOffsets) Read(ctx context.Context, start, end int64) ([]int64, error) {
	if err := timef.CheckRange(start, end, o.Len()); err != nil {
		return nil, err
	}
	size := int64(offsetBlockSteps)
	if o.Packed != nil {
		size = o.Len()
	}
	var offsets []int64
	for at := start; at < end; {
		first := at / size * size
		block, err := o.block(ctx, first, min(first+size, o.Len()))
		if err != nil {
			return nil, err
		}
		run := block[at-first : min(end-first, int64(len(block)))]
		offsets, at = append(offsets, run...), at+int64(len(run))
	}
	return offsets, nil
}

func (o *storedOffsets) block(ctx context.Context, start, end int64) ([]int64, error) {
	key := offsetBlock{o.AxisID, start, end}
	if block := o.r.offsets.get(key); block != nil {
		return block, nil
	}
	from := max(0, start-1) // The step before shows a fall between two blocks.
	block, err := o.load(ctx, from, end)
	if err != nil {
		return nil, err
	}
	if int64(len(block)) != end-from || !slices.IsSorted(block) || block[0] < o.First || block[len(block)-1] > o.Last ||
		start == 0 && block[0] != o.First || end == o.Len() && block[len(block)-1] != o.Last {
		return nil, errOffsets(o.r, o.StoredOffsets)
	}
	o.r.offsets.put(key, block[start-from:])
	return block[start-from:], nil
}

func errOffsets(r *Reader, stored catalog.StoredOffsets) error {
	return timef.Errorf(timef.ErrFormat, "%s: axis %d does not have %d offsets that rise from %d to %d",
		r.dir.Location(), stored.AxisID, stored.Len, stored.First, stored.Last)
}

func (o *storedOffsets) load(ctx context.Context, start, end int64) ([]int64, error) {
	switch {
	case o.Packed != nil:
		offsets, err := o.r.values.Offsets(ctx, o.file, o.Packed.Row)
		if err == nil && fmt.Sprintf("sha256:%x", sha256.Sum256(tensor.New(offsets).Bytes())) != o.Packed.Digest {
			err = timef.Errorf(timef.ErrFormat, "%s: the offsets in row %d do not have the checksum of axis %d",
				o.r.fileName(o.file), o.Packed.Row, o.AxisID)
		}
		return offsets, err
	case o.chunks != nil:
		return o.r.values.ChunkOffsets(ctx, o.chunks, start, end)
	}
	return ask(ctx, o.r, func(c *catalog.Catalog) ([]int64, error) { return c.ReadOffsets(ctx, o.AxisID, start, end) })
}

type offsetBlock struct{ axisID, start, end int64 }

// offsetCache keeps the blocks that were read last, in two generations: when the young one is full, the old goes.
type offsetCache struct {
	mutex      sync.Mutex
	young, old map[offsetBlock][]int64
	steps      int
}

func (c *offsetCache) get(key offsetBlock) []int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if block := c.young[key]; block != nil {
		return block
	}
	return c.old[key]
}

func (c *offsetCache) put(key offsetBlock, block []int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	const entrySteps = 16 // what an entry costs beside its offsets
	if c.young == nil || c.steps > offsetCacheSteps/2 {
		c.old, c.young, c.steps = c.young, map[offsetBlock][]int64{}, 0
	}
	c.young[key], c.steps = block, c.steps+len(block)+entrySteps
}

func (c *offsetCache) clear() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.young, c.old, c.steps = nil, nil, 0
}
