package values

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/parquet"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Decoder is one goroutine's way into a Reader. It keeps the page that it decoded last, so that the signals of a
// record, read one after another, cost one page.
type Decoder struct {
	reader *Reader

	parquet  parquet.Decoder
	lastPage recent
	zarr     arrayDecoder

	span       block.Span
	labelsOf   *timef.Spec
	categories map[string]bool
}

// recent is a block in a decoder's own memory.
type recent struct {
	of    *slot[block.Block]
	block *block.Block
}

// Decoder returns a decoder, which the caller should Release.
func (r *Reader) Decoder() *Decoder {
	if d, ok := r.decoders.Get().(*Decoder); ok {
		return d
	}
	return &Decoder{reader: r}
}

// Release hands the decoder back for others to use.
func (d *Decoder) Release() { d.reader.decoders.Put(d) }

// Float32 fills dst with a numeric or boolean signal's values from step start on. Nulls become NaN. A step of a tensor
// takes as many places in dst as it has elements.
func (d *Decoder) Float32(ctx context.Context, spec *timef.Spec, chunks []Chunk, start int64, dst []float32) error {
	return readFloats(ctx, d, spec, chunks, start, dst, block.Floats)
}

// Float64 is [Decoder.Float32] in double precision.
func (d *Decoder) Float64(ctx context.Context, spec *timef.Spec, chunks []Chunk, start int64, dst []float64) error {
	return readFloats(ctx, d, spec, chunks, start, dst, block.Floats)
}

// Stream is [Decoder.Float32] for part of an array that is too large for the processor's cache. It also reports whether
// it knows that no value is NaN, which spares reading dst back. Other goroutines may read dst after a store fence.
func (d *Decoder) Stream(ctx context.Context, spec *timef.Spec, chunks []Chunk, start int64, dst []float32) (isFreeOfNaN bool, err error) {
	isFreeOfNaN = true
	err = readFloats(ctx, d, spec, chunks, start, dst, func(dst []float32, span *block.Span) error {
		isFree, err := block.Stream(dst, span)
		isFreeOfNaN = isFreeOfNaN && isFree && block.CountNulls(span.Valid) == 0
		return err
	})
	return isFreeOfNaN, err
}

func readFloats[T float32 | float64](ctx context.Context, d *Decoder, spec *timef.Spec, chunks []Chunk, start int64, dst []T,
	convert func([]T, *block.Span) error,
) error {
	dtype, width := spec.DType.Tensor(), stepWidth(spec)
	if dtype == tensor.String || width == 0 || len(dst)%width != 0 {
		return timef.Errorf(timef.ErrInvalid, "cannot read %d numbers from %q, whose steps are %s%v", len(dst), spec.Type, spec.DType, spec.Shape)
	}
	walk, err := newWalk(chunks, start, start+int64(len(dst)/width))
	for err == nil && len(dst) > 0 {
		var steps int
		if steps, err = d.advance(ctx, &walk, spec, valuesColumn); err != nil {
			break
		}
		out := dst[:steps*width]
		if err = d.conform(dtype); err == nil {
			err = convert(out, &d.span)
		}
		if err != nil {
			return d.blame(&walk, err)
		}
		markNulls(out, d.span.Valid, width)
		dst = dst[len(out):]
	}
	return err
}

func markNulls[T float32 | float64](values []T, valid []bool, width int) {
	for step, isValid := range valid {
		if !isValid {
			block.Fill(values[step*width:][:width], T(math.NaN()))
		}
	}
}

// stepWidth returns the number of elements in a timestep, or 0 if no array could hold one.
func stepWidth(spec *timef.Spec) int {
	width := 1
	for _, length := range spec.Shape {
		if length < 1 || length > math.MaxInt32/width {
			return 0
		}
		width *= length
	}
	return width
}

// walk is a place in a range of a signal's steps.
type walk struct {
	chunks  []Chunk // from the one that was read last
	at, end int64
}

func newWalk(chunks []Chunk, start, end int64) (walk, error) {
	var steps int64
	if len(chunks) > 0 {
		steps = chunks[len(chunks)-1].Start + chunks[len(chunks)-1].Len
	}
	if start < 0 || end < start || end > steps {
		return walk{}, timef.Errorf(timef.ErrInvalid, "steps %d to %d lie outside a signal of %d", start, end, steps)
	}
	first := sort.Search(len(chunks), func(i int) bool { return chunks[i].Start+chunks[i].Len > start })
	return walk{chunks: chunks[first:], at: start, end: end}, nil
}

// advance puts the next steps of a walk in d.span, as many as lie together, and returns their number.
func (d *Decoder) advance(ctx context.Context, w *walk, spec *timef.Spec, column column) (steps int, err error) {
	for len(w.chunks) > 1 && w.chunks[0].Start+w.chunks[0].Len <= w.at {
		w.chunks = w.chunks[1:]
	}
	chunk := &w.chunks[0]
	src, err := d.reader.source(chunk.File)
	if err != nil {
		return 0, err
	}
	offset := w.at - chunk.Start
	wanted := min(chunk.Len-offset, w.end-w.at)
	n, err := d.chunkSpan(ctx, src, spec, column, chunk, offset, wanted)
	if src.mayBeStale(err) {
		n, err = d.chunkSpan(ctx, src, spec, column, chunk, offset, wanted)
	}
	w.at += n
	return int(n), err
}

// chunkSpan puts up to n steps of a chunk, from offset on, in d.span, and returns their number.
func (d *Decoder) chunkSpan(ctx context.Context, src *source, spec *timef.Spec, column column, chunk *Chunk, offset, n int64) (_ int64, err error) {
	switch {
	case offset < 0 || n <= 0:
		err = errors.New("the chunks of a signal leave a gap")
	case src.Backend == timef.BackendZarr:
		n, err = d.arraySpan(ctx, src, spec, column, chunk, offset, n)
	case len(spec.Shape) > 0:
		err = errors.New("a Parquet shard cannot hold tensors")
	default:
		err = d.shardSpan(ctx, src, column, chunk, offset, n)
	}
	if err == nil && spec.Missing == nil && block.CountNulls(d.span.Valid) > 0 {
		err = fmt.Errorf("a value is null, which %q does not allow", spec.Type)
	}
	if err != nil {
		return 0, src.blameChunk(chunk, err)
	}
	return n, nil
}

// blame is for a fault in the steps that advance gave last.
func (d *Decoder) blame(w *walk, err error) error {
	return d.reader.sources[w.chunks[0].File].blameChunk(&w.chunks[0], err)
}

// conform casts d.span to the spec's dtype, if the file has another. Only a float may be rounded.
func (d *Decoder) conform(dtype tensor.DType) error {
	stored := d.span.DType()
	if stored == dtype {
		return nil
	}
	original := tensor.Zeros(stored, d.span.Len)
	if err := d.span.CopyTo(block.VectorOf(original)); err != nil {
		return err
	}
	cast, err := original.Cast(dtype)
	if err != nil {
		return fmt.Errorf("the values are %s, and their spec says %s", stored, dtype)
	}
	if (!stored.IsFloat() || !dtype.IsFloat()) && !haveSameValues(original, cast, d.span.Valid) {
		return fmt.Errorf("the values are %s, and one does not fit their spec's %s", stored, dtype)
	}
	d.span.Replace(block.VectorOf(cast))
	return nil
}

func haveSameValues(a, b *tensor.Tensor, valid []bool) bool {
	a, _ = a.Cast(tensor.Float64) // neither holds strings
	b, _ = b.Cast(tensor.Float64)
	others := tensor.Data[float64](b)
	for i, value := range tensor.Data[float64](a) {
		if value != others[i] && (len(valid) == 0 || valid[i*len(valid)/len(others)]) {
			return false
		}
	}
	return true
}

// cachedBlock returns a block from its slot, from last or from decode, and leaves it in a cache if that seems to pay.
// Large blocks are always kept, since their other rows are rarely wanted at once and decoding them is dear.
func (d *Decoder) cachedBlock(at *slot[block.Block], last *recent, isLarge bool, decode func() (*block.Block, error)) (*block.Block, error) {
	if last.of == at {
		return last.block, nil
	}
	if found := at.get(); found != nil {
		return found, nil
	}
	last.of = nil
	r := d.reader
	if isLarge {
		return at.load(r.largePages, func() (*block.Block, int, error) {
			decoded, err := decode()
			if err != nil {
				return nil, 0, err
			}
			return decoded.Clone(), decoded.Size(), nil
		})
	}
	decoded, err := decode()
	if err != nil {
		return nil, err
	}
	*last = recent{at, decoded}
	if size := decoded.Size(); r.pages.isRepeat(&at.seenAt, size) || r.isEager && r.pages.hasRoom(size) {
		return at.load(r.pages, func() (*block.Block, int, error) { return decoded.Clone(), size, nil })
	}
	return decoded, nil
}
