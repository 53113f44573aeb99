package feed

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// blocksInWindow is how many blocks are shuffled together if the recipe gives a block and no window.
const blocksInWindow = 16

// Batches returns a loader over the examples. It fills in what the recipe decides: the order, packing, padding and
// lanes. A nil shuffle leaves it to the recipe whether to shuffle.
func (e *Examples) Batches(ctx context.Context, shuffle *bool, opts loader.Options) (*loader.Loader, error) {
	var orders []loader.Sampler
	lanes, threads := 0, 0
	for _, p := range e.parts {
		order, err := p.order(ctx, shuffle)
		if err != nil {
			return nil, err
		}
		orders, lanes, threads = append(orders, order), max(lanes, p.recipe.Lanes), max(threads, p.threads)
	}
	opts.Sampler, opts.Lanes, opts.Threads = orders[0], cmp.Or(opts.Lanes, lanes), cmp.Or(opts.Threads, threads)
	if e.IsMix() {
		var err error
		if opts.Sampler, err = loader.Mix(orders, e.weights); err != nil {
			return nil, err
		}
		opts.Epochs = cmp.Or(opts.Epochs, loader.Endless)
	}
	if e.form.pack != (recipe.Pack{}) {
		opts.Operations = slices.Concat(opts.Operations, e.packing())
	} else if opts.Collate == nil && opts.BatchSize > 0 && len(opts.Operations) > 0 {
		opts.Collate = e.form.collate
	}
	opts.PaddingValues = e.form.paddingValues()
	return loader.New(e, &opts)
}

func (p part) order(ctx context.Context, shuffle *bool) (loader.Sampler, error) {
	r, n := p.recipe, p.index.len()
	if r.Balance && p.labeller.kind != classLabel {
		return nil, r.Errorf("balance", "needs one class for each example; give label.classes, and a label that is not a list")
	}
	switch how := r.Shuffle; {
	case shuffle != nil && !*shuffle, shuffle == nil && how == nil && !r.Balance:
		return loader.InOrder(n), nil
	case r.Balance:
		classes := make([]int, 0, n)
		err := p.eachLabel(ctx, p.index, func(codes []float64, examples int64) {
			for range examples {
				classes = append(classes, int(codes[0]))
			}
		})
		if err != nil {
			return nil, err
		}
		return loader.Balanced(classes)
	case how != nil && *how != recipe.Shuffle{}:
		return loader.BlockShuffled(n, cmp.Or(how.Block, how.Window), cmp.Or(how.Window, how.Block*blocksInWindow))
	}
	return loader.Shuffled(n), nil
}

// paddingValues returns what fills padding, by key, where zero could be taken for data.
func (f *form) paddingValues() map[string]any {
	padding := map[string]any{keyRecord: -1}
	if f.label == classLabel || f.label == numberLabel {
		padding[keyLabel] = ignoredLabel
	}
	for _, g := range f.groups {
		if f.normalized {
			padding[g.scale] = 1
		}
	}
	return padding
}

// collate makes a batch of examples that have been through users' operations. It agrees with ReadBatch: steps are
// padded to the longest, and a list stays a list for each example.
func (f *form) collate(rows []any) (any, error) {
	examples := make([]map[string]any, len(rows))
	copies := make([]any, len(rows))
	for i, row := range rows {
		example, ok := row.(map[string]any)
		if !ok {
			return loader.Stack(rows)
		}
		examples[i] = maps.Clone(example)
		copies[i] = examples[i]
	}
	for _, g := range f.groups {
		f.padToLongest(examples, g.values, f.timeAxis())
		f.padToLongest(examples, g.mask, f.timeAxis())
		if f.timestamps {
			f.padToLongest(examples, g.time, 0)
		}
	}
	lists := map[string]any{}
	for _, field := range f.fields {
		if _, kept := examples[0][field.name]; kept && field.dtype == 0 {
			column := make([]any, len(examples))
			for i, example := range examples {
				column[i] = example[field.name]
				delete(example, field.name)
			}
			lists[field.name] = column
		}
	}
	batch, err := loader.Stack(copies)
	if err == nil {
		maps.Copy(batch.(map[string]any), lists)
	}
	return batch, err
}

// timeAxis returns the axis of time in an example's values.
func (f *form) timeAxis() int {
	if f.channelsLast {
		return 0
	}
	return 1
}

// padToLongest leaves alone what no longer looks like steps, and Stack then says whether it fits together.
func (f *form) padToLongest(examples []map[string]any, key string, axis int) {
	longest := 0
	for _, example := range examples {
		array, _ := example[key].(*tensor.Tensor)
		if array == nil || len(array.Shape()) <= axis {
			return
		}
		longest = max(longest, array.Shape()[axis])
	}
	for _, example := range examples {
		array := example[key].(*tensor.Tensor)
		shape := slices.Clone(array.Shape())
		steps, rows, width := shape[axis], 1, 1
		if steps == longest {
			continue
		}
		for i, length := range shape {
			if i < axis {
				rows *= length
			} else if i > axis {
				width *= length
			}
		}
		shape[axis] = longest
		padded, lead := tensor.Zeros(array.DType(), shape...), 0
		if f.padsLeft {
			lead = longest - steps
		}
		for row := range rows {
			tensor.Copy(padded, (row*longest+lead)*width, array, row*steps*width, steps*width)
		}
		example[key] = padded
	}
}
