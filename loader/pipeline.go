package loader

import (
	"context"
	"io"
	"slices"
)

// pipeline is a source and settled options: all that a loader knows apart from its place.
type pipeline struct {
	Options
	source    Source
	rows      int64 // in the source
	positions int64 // in this shard's stream
	first     int64 // the position at which the epoch starts; see inEpoch
	stages    []stage
	finish    []stage // of AfterBatch
	oneToOne  bool
}

func newPipeline(source Source, opts Options) *pipeline {
	p := &pipeline{Options: opts, source: source, rows: source.Len(), oneToOne: isOneToOne(opts.Operations)}
	stages := stagesOf(slices.Concat(opts.Operations, opts.AfterBatch))
	cut := len(stagesOf(opts.Operations))
	p.stages, p.finish = stages[:cut], stages[cut:]
	if p.oneToOne {
		p.Lanes = 1 // any number gives the same rows
	}
	total := opts.Sampler.Len() * int64(opts.Epochs)
	if total < 0 {
		total = unbounded
	}
	p.positions = ceilDiv(max(total-int64(opts.ShardIndex), 0), int64(opts.ShardCount))
	return p
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func (p *pipeline) isEndless() bool { return p.Epochs == Endless && p.positions > 0 }

// stepRows returns the number of rows that all ranks together take in a step.
func (p *pipeline) stepRows() int64 { return int64(max(p.BatchSize, 1)) * int64(p.WorldSize) }

// laneGroups returns into how many groups the ranks divide the lanes. The lanes of a finite stream end at places
// that only computing them reveals, and every rank must know those to stay in step; so there each computes all.
func (p *pipeline) laneGroups() int {
	if p.oneToOne || !p.isEndless() {
		return 1
	}
	return gcd(p.Lanes, p.WorldSize)
}

func (p *pipeline) computesLane(lane int) bool { return lane%p.laneGroups() == p.Rank%p.laneGroups() }

// positionOf returns the position in the whole stream of a position of the shard.
func (p *pipeline) positionOf(local int64) int64 {
	return p.first + local*int64(p.ShardCount) + int64(p.ShardIndex)
}

func (p *pipeline) seedAt(position int64) uint64 { return derive2(p.Seed, recordStream, position) }

// key returns what to read for a position of the shard.
func (p *pipeline) key(local int64) (Key, error) {
	key := Key{Position: p.positionOf(local), Seed: p.Seed}
	key.Row, key.Epoch = p.Sampler.Sample(p.Seed, key.Position)
	if key.Row < 0 || key.Row >= p.rows {
		return key, errorf(ErrValue, "the sampler gave row %d of a source of %d", key.Row, p.rows)
	}
	return key, nil
}

// unread returns the item for a position of the shard, with no value yet.
func (p *pipeline) unread(local int64) item {
	return item{Element: Element{Index: local}, after: cursor{position: local + int64(p.Lanes)}}
}

// locate fills in where an unread item comes from.
func (p *pipeline) locate(it *item) (Key, error) {
	it.position = it.Index*int64(p.ShardCount) + int64(p.ShardIndex) // known even if the sampler panics
	key, err := p.key(it.Index)
	it.row, it.Seed = key.Row, p.seedAt(key.Position)
	return key, err
}

func (p *pipeline) readStage() stage {
	return stage{stateless: func(ctx context.Context, items []item, _ int64) {
		eachItem(ctx, items, func(it *item) error {
			key, err := p.locate(it)
			if err == nil {
				it.Value, err = p.source.Read(ctx, key)
			}
			return err
		})
	}}
}

func runStages(ctx context.Context, stages []stage, items []item) {
	for _, s := range stages {
		s.stateless(ctx, items, 0)
	}
}

// chunkedPiece is how many records a piece should hold when each call has a high fixed cost.
const chunkedPiece = 128

// limitsFor returns the limits of a prefetcher that runs stages on units of so many records.
func (p *pipeline) limitsFor(stages []stage, unitRecords int) limits {
	prefetchers := 1
	if !p.oneToOne {
		runs := 1
		for _, s := range p.stages {
			if s.sequential != nil {
				runs++
			}
		}
		prefetchers += runs * p.Lanes / p.laneGroups()
	}
	l := limits{pieces: p.Prefetch, bytes: p.PrefetchBytes / int64(prefetchers), least: 1, most: largestPiece / unitRecords}
	if slices.ContainsFunc(stages, func(s stage) bool { return s.isChunked }) {
		l.least = chunkedPiece / unitRecords
	}
	return l
}

// lane starts the stream of one lane at a cursor.
func (p *pipeline) lane(c *crew, from cursor) stream {
	stages := append([]stage{p.readStage()}, p.stages...)
	starts := make([]start, len(stages))
	for i, s := range slices.Backward(stages) {
		if s.hasOffset {
			from, starts[i].skip = from.split()
		}
		starts[i].from, starts[i].guard = from, p.guard()
	}
	position := from.position - int64(p.Lanes)
	next := stream(func() (item, error) {
		if position+int64(p.Lanes) >= p.positions {
			return item{}, io.EOF
		}
		position += int64(p.Lanes)
		return p.unread(position), nil
	})
	for i := 0; i < len(stages); {
		if stages[i].sequential != nil {
			next = stages[i].sequential(next, starts[i])
			i++
			continue
		}
		first := i
		for i < len(stages) && stages[i].sequential == nil {
			i++
		}
		next = p.inParallel(c, stages[first:i], untilFailure(next))
	}
	return next
}

// untilFailure ends a stream after its first failed item, so that no stage is asked to go on from one.
func untilFailure(in stream) stream {
	hasFailed := false
	return func() (item, error) {
		if hasFailed {
			return item{}, io.EOF
		}
		it, err := in()
		hasFailed = it.Err != nil
		return it, err
	}
}

// inParallel runs stateless stages over chunks of a stream, and leaves out what they drop.
func (p *pipeline) inParallel(c *crew, stages []stage, in stream) stream {
	ahead := prefetch(c, p.limitsFor(stages, 1), func(units int) (work[item], error) {
		items, err := take(in, units)
		return func() ([]item, int64) {
			runStages(c.ctx, stages, items)
			bytes := int64(0)
			for i := range items {
				bytes += sizeOf(items[i].Value)
			}
			return items, bytes
		}, err
	})
	next := flatten(func() ([]item, error) { return ahead.next(c.ctx) })
	guard := p.guard()
	return func() (item, error) {
		for {
			it, err := next()
			if err != nil || it.Err != nil {
				return it, err
			}
			if err := guard.observe(&it, !it.dropped); err != nil {
				return it.failed(err), nil
			}
			if !it.dropped {
				return it, nil
			}
		}
	}
}

// starvationGuard keeps a stage of an endless stream from dropping records for ever. Its zero value allows that.
type starvationGuard struct {
	longest    int64 // in positions
	isStarving bool
	since      int64
}

// guard allows a span that always holds a whole epoch, and enough records that a random filter over a tiny source
// does not fail by chance.
func (p *pipeline) guard() starvationGuard {
	if !p.isEndless() {
		return starvationGuard{}
	}
	const fewestRecords = 1000
	return starvationGuard{longest: max(2*p.Sampler.Len(), fewestRecords*int64(p.Lanes)*int64(p.ShardCount))}
}

func (g *starvationGuard) observe(it *item, isUsed bool) error {
	switch {
	case isUsed:
		g.isStarving = false
	case !g.isStarving:
		g.isStarving, g.since = true, it.position
	case g.longest > 0 && it.position-g.since > g.longest:
		return errorf(ErrValue, "a lane has yielded nothing for a whole epoch, since position %d; "+
			"loosen the filter or use fewer lanes", g.since)
	}
	return nil
}
