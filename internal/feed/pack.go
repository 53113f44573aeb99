package feed

import (
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// checkPack refuses what a pack has no place for.
func (p *plan) checkPack(f *form) error {
	if p.recipe.Pack == nil {
		return nil
	}
	if p.packLength*int64(f.groups[0].channels) > maxBatchValues {
		return p.recipe.Errorf("pack.length", "a pack would have more than %d values", int64(maxBatchValues))
	}
	keys := f.keys()
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if slices.Contains([]string{"text", "a list", tensor.String.String()}, keys[key]) {
			return p.recipe.Errorf("pack", "holds several examples in a row, so it has no place for the text of %s; use pad", key)
		}
	}
	return nil
}

// packing returns the operations that join examples in time. What an example has once, a pack has for each step.
func (e *Examples) packing() []loader.Operation {
	f, g := &e.form, &e.form.groups[0]
	opts := loader.PackOptions{
		Length: int(f.pack.Length.Steps), Bins: f.pack.Bins, SegmentKey: keySegments, PositionKey: keyPositions,
		Axes: map[string]int{g.values: f.timeAxis(), g.mask: f.timeAxis()}, PaddingValues: f.paddingValues(),
		Overflow: [...]loader.Overflow{recipe.NextFit: loader.OverflowNextFit, recipe.FirstFit: loader.OverflowFirstFit, recipe.BestFit: loader.OverflowBestFit}[f.pack.Fit],
	}
	switch f.pack.Overflow {
	case recipe.SplitOverflow:
		opts.Overflow = loader.OverflowSplit
	case recipe.TruncateOverflow:
		opts.Overflow = loader.OverflowTruncate
	}
	if f.timestamps {
		opts.Axes[g.time] = 0
	}
	var operations []loader.Operation
	var loc, scale []float32 // if all examples share them
	if p := e.parts[0]; p.trainScalings != nil && !f.mixed && !f.univariate {
		for _, by := range p.trainScalings {
			loc, scale = append(loc, float32(by.loc)), append(scale, float32(by.scale))
		}
		delete(opts.PaddingValues, g.scale)
	} else if f.normalized {
		opts.Axes[g.loc], opts.Axes[g.scale] = f.timeAxis(), f.timeAxis()
		operations = append(operations, loader.Map(f.spreadScaling))
	}
	opts.Keys = slices.Sorted(maps.Keys(opts.Axes))
	opts.Spread = slices.DeleteFunc(e.Keys(), func(key string) bool {
		return slices.Contains([]string{g.values, g.mask, keyLength, keySegments, keyPositions}, key) ||
			f.normalized && (key == g.loc || key == g.scale) || f.timestamps && key == g.time
	})
	return append(operations, loader.Pack(opts), loader.Map(func(made any) (any, error) {
		pack := maps.Clone(made.(map[string]any))
		segments := tensor.Data[int32](pack[keySegments].(*tensor.Tensor))
		pack[keyLength] = int64(len(segments))
		if padding := slices.Index(segments, 0); padding >= 0 {
			pack[keyLength] = int64(padding)
		}
		if loc != nil {
			pack[g.loc], pack[g.scale] = tensor.New(slices.Clone(loc)), tensor.New(slices.Clone(scale))
		}
		return pack, nil
	}))
}

// spreadScaling gives loc and scale the shape of the values, so that raw = value × scale + loc holds in a pack.
func (f *form) spreadScaling(record any) (any, error) {
	g := &f.groups[0]
	example, _ := record.(map[string]any)
	example = maps.Clone(example)
	values, _ := example[g.values].(*tensor.Tensor)
	for _, key := range []string{g.loc, g.scale} {
		own, _ := example[key].(*tensor.Tensor)
		if values == nil || own == nil || len(values.Shape()) != 2 || own.Size() != values.Shape()[1-f.timeAxis()] || own.DType() != tensor.Float32 {
			return nil, fmt.Errorf("packing needs each example's %s, and its %s with a float32 for each channel", g.values, key)
		}
		steps, channels := values.Shape()[f.timeAxis()], tensor.Data[float32](own)
		spread := slices.Repeat(channels, steps)
		for channel := 0; !f.channelsLast && channel < len(channels); channel++ {
			fillWith(spread[channel*steps:][:steps], channels[channel])
		}
		example[key] = tensor.New(spread, values.Shape()...)
	}
	return example, nil
}
