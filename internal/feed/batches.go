package feed

import (
	"cmp"
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/loader"
)

// blocksInWindow is how many blocks are shuffled together if the recipe gives a block and no window.
const blocksInWindow = 16

// WithAllocator returns a context under which ReadBatch asks a function for the memory of its large arrays.
var WithAllocator = batch.WithAllocator

// Batches returns a loader over the examples. It fills in what the recipe decides: the order, packing, padding and
// lanes. A nil shuffle leaves it to the recipe whether to shuffle.
func (e *Examples) Batches(ctx context.Context, shuffle *bool, opts loader.Options) (_ *loader.Loader, err error) {
	var orders []loader.Sampler
	lanes, threads := 0, 0
	for _, p := range e.parts {
		order, err := p.order(ctx, shuffle)
		if err != nil {
			return nil, err
		}
		orders, lanes, threads = append(orders, order), max(lanes, p.lanes), max(threads, p.Signals.Threads)
	}
	opts.Sampler, opts.Lanes, opts.Threads = orders[0], cmp.Or(opts.Lanes, lanes), cmp.Or(opts.Threads, threads)
	if e.mix != nil {
		if opts.Epochs = cmp.Or(opts.Epochs, loader.Endless); opts.Epochs != loader.Endless {
			err = e.mix.checkEpochs(e.parts)
		}
		if err == nil {
			opts.Sampler, err = e.mix.interleave(e.parts, orders)
		}
		if err != nil {
			return nil, err
		}
	}
	if e.schema.Padding.IsPacked() {
		opts.Operations = slices.Concat(opts.Operations, e.schema.Packing())
	} else if opts.Collate == nil && opts.BatchSize > 0 && len(opts.Operations) > 0 {
		opts.Collate = e.schema.Collate
	}
	opts.PaddingValues = e.schema.PaddingValues()
	return loader.New(e, &opts)
}

func (p *part) order(ctx context.Context, shuffle *bool) (loader.Sampler, error) {
	n, names, balances := p.listed.Len(), p.Windows.Splits.Names, p.balances()
	switch how := p.shuffle; {
	case p.isBalanced && p.classes() == nil:
		return nil, p.Errorf("balance", "needs classes; give label.classes")
	case balances && p.Windows.AreDrawn() && p.Labels.VaryInTime():
		return nil, p.Errorf("balance", "needs examples that keep their class, and window.per_record or a range of sizes "+
			"redraws them in each epoch; leave that out, or label whole records")
	case shuffle != nil && !*shuffle, shuffle == nil && how == nil && !balances:
		return loader.InOrder(n), nil
	case p.asked == "" && len(names) > 1:
		return nil, p.Errorf("splits", "shuffled batches would mix the splits %s, and so train on what is held out; "+
			`choose one, as in split="train" or --split train, or ask for all with split="all"`, recipe.Listed(names))
	case balances:
		return p.balanced(ctx)
	case how != nil && *how != shuffleSpec{}:
		return loader.BlockShuffled(n, cmp.Or(how.Block, how.Window), cmp.Or(how.Window, how.Block*blocksInWindow))
	}
	return loader.Shuffled(n), nil
}

// balances reports whether the key balance applies. A score must count each held-out example once.
func (p *part) balances() bool { return p.isBalanced && !p.Windows.Splits.IsHeldOut(p.split) }

// balanced treats the examples that have no class of a list as a class of their own.
func (p *part) balanced(ctx context.Context) (loader.Sampler, error) {
	if known := p.balancedOrder.Load(); known != nil {
		return *known, nil
	}
	var classes []int
	var readErr error
	sampler, err := loader.BalancedRuns(func(yield func([]int, int64) bool) {
		readErr = p.eachLabel(ctx, p.listed, func(codes []float64, examples int64) bool {
			classes = classes[:0]
			for _, code := range codes {
				if !slices.Contains(classes, int(code)) {
					classes = append(classes, int(code))
				}
			}
			if len(codes) == 0 {
				classes = append(classes, len(p.classes()))
			}
			return yield(classes, examples)
		})
	})
	if err = cmp.Or(readErr, err); err == nil {
		p.balancedOrder.Store(&sampler)
	}
	return sampler, err
}
