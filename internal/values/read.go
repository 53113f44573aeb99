package values

import (
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	maxReadBytes = 16 << 30
	// trustedReadBytes is how much is allocated on the word of the control tables, before the files bear it out.
	trustedReadBytes = 64 << 20
)

// Read returns steps [start, end) of a signal, with an enum as its labels.
func (r *Reader) Read(ctx context.Context, spec *timef.Spec, chunks []Chunk, start, end int64) (*tensor.Tensor, error) {
	d := r.Decoder()
	defer d.Release()
	return d.read(ctx, spec, spec.DType.Tensor(), valuesColumn, chunks, start, end)
}

var offsetsSpec = &timef.Spec{Type: "time offsets"}

// ChunkOffsets returns the time offsets of steps [start, end), in the generations that keep them beside the values.
func (r *Reader) ChunkOffsets(ctx context.Context, chunks []Chunk, start, end int64) ([]int64, error) {
	d := r.Decoder()
	defer d.Release()
	offsets, err := d.read(ctx, offsetsSpec, tensor.Int64, chunkOffsetsColumn, chunks, start, end)
	if err != nil {
		return nil, err
	}
	return tensor.Data[int64](offsets), nil
}

func (d *Decoder) read(ctx context.Context, spec *timef.Spec, dtype tensor.DType, column column, chunks []Chunk, start, end int64) (*tensor.Tensor, error) {
	walk, err := newWalk(chunks, start, end)
	if err != nil {
		return nil, err
	}
	width := stepWidth(spec)
	if dtype == 0 || width == 0 {
		return nil, timef.Errorf(timef.ErrFormat, "spec %q has steps of %s%v, which cannot be read", spec.Type, spec.DType, spec.Shape)
	}
	stepBytes := int64(width * elementBytes(dtype))
	if end-start > maxReadBytes/stepBytes {
		return nil, timef.Errorf(timef.ErrInvalid, "%d steps of %q are more than the %d GiB that one read may return; read them in ranges",
			end-start, spec.Type, maxReadBytes>>30)
	}
	total := int(end - start)
	out := tensor.Zeros(dtype, min(total, int(trustedReadBytes/stepBytes))*width)
	var valid []bool
	for done := 0; done < total; {
		steps, err := d.advance(ctx, &walk, spec, column)
		if err != nil {
			return nil, err
		}
		if (done+steps)*width > out.Size() {
			larger := tensor.Zeros(dtype, min(total, 4*(done+steps))*width)
			tensor.Copy(larger, 0, out, 0, done*width)
			out = larger
		}
		all := block.VectorOf(out)
		if err := d.copySpan(all.Slice(done*width, (done+steps)*width), spec, width); err != nil {
			return nil, d.blame(&walk, err)
		}
		valid = block.JoinFlags(valid, done, d.span.Valid, steps, true)
		done += steps
	}
	if block.CountNulls(valid) == 0 {
		valid = nil
	}
	return out.Reshape(slices.Concat([]int{total}, spec.Shape)...).WithValidity(valid), nil
}

func elementBytes(dtype tensor.DType) int {
	if dtype == tensor.String {
		return block.StringOverhead
	}
	return dtype.Size()
}

// copySpan writes d.span to dst. Nulls become zeros, so that how a file was written leaves no trace.
func (d *Decoder) copySpan(dst block.Vector, spec *timef.Spec, width int) error {
	if spec.DType == timef.Enum && d.span.DType().IsInteger() {
		return d.labelSpan(dst.Strings, spec, width)
	}
	if err := d.conform(dst.DType); err != nil {
		return err
	}
	if err := d.span.CopyTo(dst); err != nil {
		return err
	}
	for step, isValid := range d.span.Valid {
		if !isValid {
			dst.Zero(step*width, (step+1)*width)
		}
	}
	if spec.DType == timef.Enum {
		return d.checkLabels(dst.Strings, spec, width)
	}
	return nil
}

// labelSpan turns positions in the spec's categories, as Zarr stores an enum, into labels.
func (d *Decoder) labelSpan(dst []string, spec *timef.Spec, width int) error {
	positions := make([]float64, len(dst))
	if err := block.Floats(positions, &d.span); err != nil {
		return err
	}
	for i, position := range positions {
		if d.span.Valid != nil && !d.span.Valid[i/width] {
			continue
		}
		if position < 0 || int(position) >= len(spec.Categories) {
			return fmt.Errorf("a value is category %.0f, and %q has %d", position, spec.Type, len(spec.Categories))
		}
		dst[i] = spec.Categories[int(position)]
	}
	return nil
}

func (d *Decoder) checkLabels(labels []string, spec *timef.Spec, width int) error {
	if d.labelsOf != spec {
		d.labelsOf, d.categories = spec, make(map[string]bool, len(spec.Categories))
		for _, category := range spec.Categories {
			d.categories[category] = true
		}
	}
	for i, label := range labels {
		if !d.categories[label] && (d.span.Valid == nil || d.span.Valid[i/width]) {
			return fmt.Errorf("the label %q is not among the categories of %q", label, spec.Type)
		}
	}
	return nil
}
