package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// PackSpec is the key pack.
type PackSpec struct {
	Length   recipe.Size   `json:"length"`
	Overflow recipe.Choice `json:"overflow,omitzero"`
	Fit      recipe.Choice `json:"fit,omitzero"`
	Bins     int64         `json:"bins,omitzero"`
}

// overflows are by the value of fit or of overflow, of which a recipe gives one at most.
var overflows = map[recipe.Choice]loader.Overflow{
	"": loader.OverflowNextFit, "first": loader.OverflowFirstFit, "best": loader.OverflowBestFit,
	"split": loader.OverflowSplit, "truncate": loader.OverflowTruncate,
}

// PackSyntax reads the key pack.
var PackSyntax = recipe.Object("length", func(p *PackSpec) []recipe.Property {
	return []recipe.Property{
		recipe.Prop("length", "The size of a pack.", &p.Length, recipe.Length),
		recipe.Prop("overflow", "What becomes of an example that does not fit.", &p.Overflow, recipe.OneOf("whole", "split", "truncate")),
		recipe.Prop("fit", "The pack that a whole example goes into.", &p.Fit, recipe.OneOf("next", "first", "best")),
		recipe.Prop("bins", "The number of open packs.", &p.Bins, recipe.Integer(1, 1<<20)),
	}
}, func(e recipe.Entry, p *PackSpec) {
	const defaultBins = 16
	switch {
	case p.Length == recipe.Size{}:
		e.Fail("needs length")
	case p.Fit != "" && p.Overflow != "":
		e.Fail("fit places whole examples, so it does not go with overflow")
	case p.Fit == "" && p.Bins > 1:
		e.Fail("bins needs fit: first or fit: best")
	case p.Fit != "":
		p.Bins = cmp.Or(p.Bins, defaultBins)
	}
})

// CheckPack refuses what a pack has no place for.
func (p *Part) CheckPack() error {
	for i := 0; p.Padding.IsPacked() && i < len(p.keys); i++ {
		switch key, errorf := &p.keys[i], p.Padding.errorf; {
		case key.DType == 0 || key.DType == tensor.String:
			return errorf("pack", "holds several examples in a row, so it has no place for the text of %s; use pad", key.Name)
		case slices.ContainsFunc(key.Axes, func(a Axis) bool { return a.Per > 1 || a.Name == Input || a.Name == Future }):
			return errorf("pack", "joins steps end to end, so it has no place for %s, which is %s; use pad", key.Name, key.describe())
		case len(key.Axes) > 0 && p.Padding.pack.Length.Steps*int64(key.Axes[0].Size) > MaxValues:
			return errorf("pack.length", "a pack would have more than %d values", int64(MaxValues))
		}
	}
	return nil
}

// Packing returns the operations that join examples in time. What an example has once, a pack has for each step.
func (s *Schema) Packing() []loader.Operation {
	spec := s.Padding.pack
	opts := loader.PackOptions{
		Length: int(spec.Length.Steps), Bins: int(spec.Bins), SegmentKey: SegmentsKey, PositionKey: PositionsKey,
		Axes: map[string]int{}, PaddingValues: s.PaddingValues(), Overflow: overflows[cmp.Or(spec.Overflow, spec.Fit)],
	}
	constants := map[string][]float32{}
	var ofChannels []string
	for _, key := range s.Keys() {
		switch {
		case key.stepAxis() >= 0:
			opts.Axes[key.Name] = key.stepAxis()
		case key.Constant != nil:
			constants[key.Name] = key.Constant
			delete(opts.PaddingValues, key.Name)
		case len(key.Axes) == 1 && key.Axes[0].Name == Channel:
			opts.Axes[key.Name], ofChannels = s.timeAxis(), append(ofChannels, key.Name)
		case key.Name != LengthKey:
			opts.Spread = append(opts.Spread, key.Name)
		}
	}
	opts.Keys = slices.Sorted(maps.Keys(opts.Axes))
	var operations []loader.Operation
	if ofChannels != nil {
		operations = append(operations, loader.Map(func(record any) (any, error) { return s.spreadOverSteps(record, ofChannels) }))
	}
	return append(operations, loader.Pack(opts), loader.Map(func(made any) (any, error) {
		pack := maps.Clone(made.(map[string]any))
		segments := tensor.Data[int32](pack[SegmentsKey].(*tensor.Tensor))
		pack[LengthKey] = int64(len(segments))
		if padding := slices.Index(segments, 0); padding >= 0 {
			pack[LengthKey] = int64(padding)
		}
		for name, row := range constants {
			pack[name] = tensor.New(slices.Clone(row))
		}
		return pack, nil
	}))
}

// timeAxis returns the axis of time in an example's values.
func (s *Schema) timeAxis() int {
	if s.ChannelsLast {
		return 0
	}
	return 1
}

// spreadOverSteps gives keys that have a number for each channel the shape of the values, so that
// raw = value × scale + loc holds in a pack.
func (s *Schema) spreadOverSteps(record any, names []string) (any, error) {
	example, _ := record.(map[string]any)
	example = maps.Clone(example)
	values, _ := example["values"].(*tensor.Tensor)
	for _, name := range names {
		own, _ := example[name].(*tensor.Tensor)
		if values == nil || own == nil || len(values.Shape()) != 2 || own.Size() != values.Shape()[1-s.timeAxis()] || own.DType() != tensor.Float32 {
			return nil, fmt.Errorf("packing needs each example's values, and its %s with a float32 for each channel", name)
		}
		steps, channels := values.Shape()[s.timeAxis()], tensor.Data[float32](own)
		spread := slices.Repeat(channels, steps)
		for channel := 0; !s.ChannelsLast && channel < len(channels); channel++ {
			block.Fill(spread[channel*steps:][:steps], channels[channel])
		}
		example[name] = tensor.New(spread, values.Shape()...)
	}
	return example, nil
}
