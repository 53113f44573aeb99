package loader

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// place is how far a stream has been delivered, to all ranks together.
type place struct {
	epoch int64
	rows  int64
	turn  int      // the lane that gives the next row
	lanes []cursor // nil in a one-to-one pipeline, where rows says it all
}

// step is this rank's part of one step.
type step struct {
	// items holds the rank's rows. If it has none, it holds another rank's, as a pattern for padding.
	items         []item
	real          int   // rows that are the rank's own
	rows          int64 // of all ranks
	isTransformed bool  // the row stages have run
	after         place
}

// delivery is what Next returns, and the place after it.
type delivery struct {
	value any
	err   error
	seed  uint64 // of the last row
	rows  int64  // of all ranks
	after place
}

// deliveries starts a run at a place.
func (p *pipeline) deliveries(c *crew, from place) *prefetcher[delivery] {
	builder := batchBuilder{pipeline: p, masksRows: p.PadRemainder || p.mayLeaveRankEmpty(from)}
	var next func() (step, error)
	if p.oneToOne {
		next = p.directSteps(from)
		builder.rowStages = append([]stage{p.readStage()}, p.stages...)
		if source, ok := p.source.(BatchSource); ok && len(p.stages) == 0 && p.BatchSize > 0 && p.Collate == nil {
			builder.batchSource, builder.rowStages = source, nil
		}
	} else {
		next = p.laneSteps(c, from)
	}
	if p.Workers > 1 {
		next = p.workerSteps(next)
	}
	limits := p.limitsFor(slices.Concat(builder.rowStages, p.finish), max(p.BatchSize, 1))
	return prefetch(c, limits, func(units int) (work[delivery], error) {
		steps, err := take(next, units)
		return func() ([]delivery, int64) { return builder.build(c.ctx, steps) }, err
	})
}

// mayLeaveRankEmpty reports whether the last step may have fewer rows than there are ranks.
func (p *pipeline) mayLeaveRankEmpty(from place) bool {
	if p.WorldSize == 1 || p.DropRemainder || p.isEndless() {
		return false
	}
	last := (p.positions - from.rows) % p.stepRows()
	return !p.oneToOne || last > 0 && last < int64(p.WorldSize)
}

func (p *pipeline) isOwn(row int64) bool { return row%int64(p.WorldSize) == int64(p.Rank) }

// workerSteps passes over the steps of other workers. A failure has no rows, and reaches every worker.
func (p *pipeline) workerSteps(next func() (step, error)) func() (step, error) {
	return func() (step, error) {
		for {
			s, err := next()
			number := (s.after.rows - s.rows) / p.stepRows()
			if err != nil || s.rows == 0 || number%int64(p.Workers) == int64(p.Worker) {
				return s, err
			}
		}
	}
}

// directSteps plans the steps of a one-to-one pipeline, where row r is position r, so that a rank reads only its own.
func (p *pipeline) directSteps(at place) func() (step, error) {
	world := int64(p.WorldSize)
	return func() (step, error) {
		first := at.rows
		s := step{rows: min(p.stepRows(), p.positions-first)}
		if s.rows <= 0 || s.rows < p.stepRows() && p.DropRemainder {
			return step{}, io.EOF
		}
		at.rows += s.rows
		s.items = make([]item, 0, ceilDiv(s.rows, world))
		for row := first + (int64(p.Rank)-first%world+world)%world; row < at.rows; row += world {
			s.items = append(s.items, p.unread(row))
		}
		if s.real, s.after = len(s.items), at; s.real == 0 {
			s.items = append(s.items, p.unread(first))
		}
		return s, nil
	}
}

// laneSteps takes rows from the lanes in rotation, passing over those that have ended.
func (p *pipeline) laneSteps(c *crew, at place) func() (step, error) {
	at.lanes = slices.Clone(at.lanes)
	lanes := make([]stream, p.Lanes)
	for lane := range lanes {
		if p.computesLane(lane) {
			lanes[lane] = p.lane(c, at.lanes[lane])
		}
	}
	hasEnded := make([]bool, p.Lanes)
	nextRow := untilFailure(func() (item, error) {
		for turn, tries := at.turn, 0; tries < p.Lanes; turn, tries = (turn+1)%p.Lanes, tries+1 {
			it, err := item{}, error(nil) // a lane that other ranks compute gives only their rows
			if hasEnded[turn] {
				continue
			} else if lanes[turn] != nil {
				it, err = lanes[turn]()
			}
			if hasEnded[turn] = err == io.EOF; !hasEnded[turn] {
				at.lanes[turn], at.turn = it.after, (turn+1)%p.Lanes
				return it, err
			}
		}
		return item{}, io.EOF
	})
	return func() (step, error) {
		s := step{items: make([]item, 0, min(max(p.BatchSize, 1), largestPiece))}
		var pattern item
		for ; s.rows < p.stepRows(); s.rows, at.rows = s.rows+1, at.rows+1 {
			it, err := nextRow()
			if err == io.EOF && s.rows > 0 && !p.DropRemainder {
				break
			}
			if err == io.EOF && s.rows > 0 && at.rows < int64(p.WorldSize) {
				return step{items: []item{pattern.failed(errAllDropped(at.rows, p.WorldSize))}}, nil
			}
			if err != nil || it.Err != nil {
				return step{items: []item{it}}, err
			}
			if pattern = it; p.isOwn(at.rows) {
				s.items = append(s.items, it)
			}
		}
		if s.real = len(s.items); s.real == 0 {
			s.items = append(s.items, pattern)
		}
		s.after = place{at.epoch, at.rows, at.turn, slices.Clone(at.lanes)}
		return s, nil
	}
}

// batchBuilder turns planned steps into deliveries, on any goroutine.
type batchBuilder struct {
	*pipeline
	rowStages   []stage     // what remains to be done to each row
	batchSource BatchSource // set if it does all of that, and collates
	masksRows   bool
}

func (b *batchBuilder) build(ctx context.Context, steps []step) ([]delivery, int64) {
	b.transformRows(ctx, steps)
	batches := make([]item, 0, len(steps))
	for _, s := range steps {
		if batches = append(batches, b.batch(ctx, s)); batches[len(batches)-1].Err != nil {
			break
		}
	}
	runStages(ctx, b.finish, batches)
	deliveries, bytes := make([]delivery, len(batches)), int64(0)
	for i, batch := range batches {
		deliveries[i] = delivery{value: batch.Value, seed: batch.Seed, rows: steps[i].rows, after: steps[i].after}
		if batch.Err != nil {
			deliveries[i].err = batch.failure()
		}
		bytes += sizeOf(batch.Value)
	}
	return deliveries, bytes
}

// transformRows runs the row stages. A chunked stage sees the rows of all steps in one call.
func (b *batchBuilder) transformRows(ctx context.Context, steps []step) {
	if !slices.ContainsFunc(b.rowStages, func(s stage) bool { return s.isChunked }) {
		return
	}
	var all []item
	for _, s := range steps {
		all = append(all, s.items...)
	}
	runStages(ctx, b.rowStages, all)
	for i := range steps {
		all = all[copy(steps[i].items, all):]
		steps[i].isTransformed = true
	}
}

// batch returns the item that a step delivers.
func (b *batchBuilder) batch(ctx context.Context, s step) item {
	if !s.isTransformed {
		runStages(ctx, b.rowStages, s.items)
	}
	if i := slices.IndexFunc(s.items, func(it item) bool { return it.Err != nil }); i >= 0 {
		return s.items[i]
	}
	value, err := b.collate(ctx, s)
	if err != nil && b.batchSource != nil {
		// Reading the rows one by one finds which of them is at fault.
		runStages(ctx, []stage{b.readStage()}, s.items)
		if i := slices.IndexFunc(s.items, func(it item) bool { return it.Err != nil }); i >= 0 {
			return s.items[i]
		}
	}
	if err == nil {
		value, err = b.pad(value, s)
	}
	last := s.items[len(s.items)-1]
	last.Value, last.Err = value, err
	clear(s.items)
	return last
}

func (b *batchBuilder) collate(ctx context.Context, s step) (_ any, err error) {
	defer catch(&err)
	if b.BatchSize == 0 {
		return s.items[0].Value, nil
	}
	if b.batchSource != nil {
		keys := make([]Key, len(s.items))
		for i := range keys {
			if keys[i], err = b.locate(&s.items[i]); err != nil {
				return nil, err
			}
		}
		return b.batchSource.ReadBatch(ctx, keys)
	}
	rows := make([]any, len(s.items))
	for i := range rows {
		rows[i] = s.items[i].Value
	}
	if b.Collate == nil {
		return Stack(rows)
	}
	return b.Collate(rows)
}

// pad adds padding rows and the row mask where they are due.
func (b *batchBuilder) pad(batch any, s step) (_ any, err error) {
	defer catch(&err)
	_, isMapping := batch.(map[string]any)
	if s.rows < int64(b.WorldSize) && !b.PadRemainder && (!isMapping || b.BatchSize == 0) {
		return nil, errTooFewRows(s.rows, b.WorldSize)
	}
	if !b.masksRows || b.BatchSize == 0 {
		return batch, nil
	}
	size := max(s.real, 1)
	if b.PadRemainder {
		size = b.BatchSize
	}
	if size > s.real {
		if batch, err = padBatch(batch, s.real, size, b.PaddingValues); err != nil {
			return nil, err
		}
	}
	if !isMapping {
		return batch, nil
	}
	fields := maps.Clone(batch.(map[string]any))
	if _, clashes := fields[RowMaskKey]; clashes {
		return nil, errorf(ErrValue, "the batch has a field %q, which is needed to mark padding rows", RowMaskKey)
	}
	mask := make([]bool, size)
	for i := range s.real {
		mask[i] = true
	}
	fields[RowMaskKey] = tensor.New(mask)
	return fields, nil
}

func errTooFewRows(rows int64, world int) error {
	return errorf(ErrValue, "the last step has %d rows for %d ranks, and only batches that are mappings can mark "+
		"padding; drop or pad the remainder", rows, world)
}

func errAllDropped(rows int64, world int) error {
	return errorf(ErrValue, "there are %d rows for %d ranks; pad the remainder instead of dropping it, or use more epochs", rows, world)
}
