package bridge

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

func init() {
	register("inspect", inspect)
	register("stream", stream)
	register("merge_states", func(_ *call, arguments struct{ States []loader.State }) (any, error) {
		return loader.MergeStates(arguments.States...)
	})
	register("draw", draw)
	register("split", split)
	register("pack", pack)
}

// place is the part of a state that moves. Python keeps the one that came with the last batch that it handed out, so
// it can save or go on from there whatever becomes of the stream, or of this process.
type place struct {
	Epochs int       `json:"epochs,omitempty"`
	Epoch  int64     `json:"epoch,omitempty"`
	Rows   int64     `json:"rows"`
	Turn   int       `json:"turn,omitempty"`
	Lanes  [][]int64 `json:"lanes,omitempty"`

	// The keys of the batch before the place travel with it, if the plan asks for them.
	Seed    *uint64  `json:"seed,omitempty"`
	Indices []int64  `json:"indices,omitempty"`
	Seeds   []uint64 `json:"seeds,omitempty"`
}

func placeOf(state loader.State) place {
	return place{Epochs: state.Epochs, Epoch: state.Epoch, Rows: state.Rows, Turn: state.Turn, Lanes: state.Lanes}
}

// next returns a batch and the place after it.
func (p *plan) next(ctx context.Context, l *loader.Loader) (any, place, error) {
	batch, err := l.Next(ctx)
	if err != nil {
		return nil, place{}, err
	}
	state, err := l.State(ctx)
	after := placeOf(state)
	if p.BatchKeys {
		after.Seed = new(l.BatchSeed())
	}
	if p.RowKeys {
		after.Indices, after.Seeds = l.RowKeys()
	}
	return batch, after, err
}

// inspect checks a plan, and a state if there is one, and describes the loader as it then is.
func inspect(c *call, arguments struct {
	Plan  plan
	State *loader.State
},
) (any, error) {
	l, err := arguments.Plan.open(c, nil)
	if err != nil {
		return nil, err
	}
	if arguments.State != nil {
		if err := l.Restore(c.ctx, *arguments.State); err != nil {
			return nil, err
		}
	}
	state, err := l.State(c.ctx)
	described := map[string]any{"state": state, "place": placeOf(state), "warning": l.Warning(), "length": nil}
	described["operations"] = len(l.Options().Operations)
	if n, known := l.Len(); known {
		described["length"] = n
	}
	return described, err
}

type delivery struct {
	Value any   `json:"value"`
	After place `json:"after"`
}

// stream runs a loader from a place. Its first item is the handle that workers need; the others are turns.
func stream(c *call, arguments struct {
	Plan  plan
	From  *place
	Arena *int // the descriptor of its file
},
) (any, error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	r := &remote{ctx: ctx, tasks: make(chan *task), workers: arguments.Plan.Workers}
	l, err := arguments.Plan.open(c, r)
	if err != nil {
		return nil, err
	}
	if err := moveTo(ctx, l, arguments.From); err != nil {
		return nil, err
	}
	var memory *borrower
	if r.recycle != nil {
		memory = c.arena.borrow(arguments.Arena)
	}
	if memory != nil {
		defer memory.finish()
		ctx = feed.WithAllocator(ctx, memory.allocate)
	}
	h := c.objects.keep(r)
	defer c.objects.release(h)
	box := newOutbox(r.recycle != nil)
	var pump sync.WaitGroup
	pump.Go(func() { box.fill(ctx, &arguments.Plan, l) })
	defer func() {
		cancel()
		pump.Wait()
		l.Close()
	}()

	ownTasks := r.tasks
	if r.workers > 0 {
		ownTasks = nil
	}
	for err = c.exchange(h, &[]outcome{}); err == nil; {
		var tasks []*task
		select {
		case first := <-ownTasks:
			tasks = r.gather(first)
		case <-box.isReady:
			box.linger()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		deliveries, attached, end := box.empty()
		if c.out = attached; len(deliveries)+len(tasks) > 0 {
			err = c.deliver(r, memory, deliveries, tasks)
		}
		box.sent()
		if errors.Is(end, io.EOF) {
			return nil, err
		} else if end != nil {
			return nil, end
		}
	}
	return nil, err
}

// deliver takes a turn with the reader, and then lets later batches reuse the memory of those that it sent.
func (c *call) deliver(r *remote, memory *borrower, deliveries []delivery, tasks []*task) error {
	if r.recycle == nil {
		return c.take(turn{Deliveries: deliveries}, tasks)
	}
	lent := loans{}
	groups, err := encodeAlike(deliveries, memory, lent, &c.out)
	if err == nil {
		err = c.take(turn{Alike: groups, Loans: lent}, nil)
	}
	switch {
	case err != nil:
	case len(lent) > 0:
		memory.handOver(lent)
	default:
		for _, sent := range deliveries {
			r.recycle(sent.Value.(map[string]any))
		}
	}
	return err
}

// moveTo puts a loader at a place that this same plan reached in its epoch. A place of this rank's alone lacks the lanes of the
// others, which it never reads, so they may stay at their start.
func moveTo(ctx context.Context, l *loader.Loader, to *place) error {
	if to == nil {
		return nil
	}
	state, err := l.State(ctx)
	if err != nil {
		return err
	}
	state.Rows, state.Turn, state.Lanes = to.Rows, to.Turn, to.Lanes
	width := 0
	for _, at := range state.Lanes {
		width = max(width, len(at))
	}
	for lane, at := range state.Lanes {
		if at == nil && width > 0 {
			state.Lanes[lane] = append([]int64{int64(lane)}, make([]int64, width-1)...)
		}
	}
	return l.Restore(ctx, state)
}

// draw returns the rows at some positions of a plan's first epoch, or nothing for examples that it only reorders.
func draw(c *call, arguments struct {
	Plan      plan
	Positions []int64
},
) (any, error) {
	l, err := arguments.Plan.openSource(c, nil)
	if err != nil {
		return nil, err
	}
	if source, ok := l.Source().(interface{ HasWeights() bool }); ok && !source.HasWeights() {
		return nil, nil
	}
	opts, rows := l.Options(), make([]int64, len(arguments.Positions))
	for i, position := range arguments.Positions {
		rows[i], _ = opts.Sampler.Sample(opts.Seed, position)
	}
	return rows, nil
}

// split returns the rows for training and for validation.
func split(c *call, arguments struct {
	Rows int64
	loader.SplitOptions
},
) (any, error) {
	train, validation, err := loader.TrainValidationSplit(&sequence{Parts: []int64{arguments.Rows}}, arguments.SplitOptions)
	if err != nil {
		return nil, err
	}
	var sides []any
	for _, side := range []*loader.Subset{train, validation} {
		rows := make([]int64, side.Len())
		for i := range rows {
			rows[i] = side.Row(int64(i))
		}
		sides = append(sides, encodeArray(tensor.New(rows), &c.out))
	}
	return sides, nil
}

// pack runs Pack alone. An item holds a pack, or nothing to ask for a record; Python replies with one record or none.
func pack(c *call, step planStep) (any, error) {
	operations, err := operationsOf([]planStep{step}, c.in, nil)
	if err != nil {
		return nil, err
	}
	var failed error
	records := func(yield func(any) bool) {
		for {
			var reply []any
			if failed = c.exchange([]any{}, &reply); failed == nil {
				_, failed = decodeValue(reply, c.in)
			}
			if failed != nil || len(reply) == 0 || !yield(reply[0]) {
				return
			}
		}
	}
	for packed, err := range operations[0].Apply(c.ctx, records, 0) {
		if err == nil {
			packed, err = encodeValue(packed, &c.out)
		}
		if err = errors.Join(failed, err); err == nil {
			err = c.exchange([]any{packed}, &[]any{})
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, failed
}
