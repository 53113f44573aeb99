package frames

import (
	"context"
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// view reads bytes as elements in the machine's byte order, which is little-endian wherever DuckDB runs.
func view[T any](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// Decoded is a lane of samples that a function turns into values.
type Decoded struct {
	Lane Lane
	// Width is the bytes of one sample in the lane.
	Width int
	DType timef.DType
	// Decode fills values, which has an element for each sample. Nil copies the bytes as they are.
	Decode func(values *tensor.Tensor, samples []byte)
}

// Len returns the number of samples.
func (d *Decoded) Len() int64 { return d.Lane.size / int64(d.Width) }

// Read returns samples [start, end).
func (d *Decoded) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, d.Len()); err != nil {
		return nil, err
	}
	values, at := tensor.Zeros(d.DType.Tensor(), int(end-start)), 0
	err := d.Lane.Slice(start*int64(d.Width), (end-start)*int64(d.Width)).Scan(d.Width, func(samples []byte) {
		part := values.Slice(at, at+len(samples)/d.Width)
		if at += part.Len(); d.Decode == nil {
			copy(part.Bytes(), samples)
		} else {
			d.Decode(part, samples)
		}
	})
	return values, err
}

// SwapBytes is a [Decoded.Decode] for big-endian samples.
func SwapBytes(values *tensor.Tensor, samples []byte) {
	copy(values.Bytes(), samples)
	for element := range slices.Chunk(values.Bytes(), values.DType().Size()) {
		slices.Reverse(element)
	}
}

// Scale turns a digital level into a physical value: (level + Offset) × Factor / Divisor, in float64.
type Scale struct{ Offset, Factor, Divisor float64 }

func (s Scale) of(level int32) float64 { return (float64(level) + s.Offset) * s.Factor / s.Divisor }

// DType returns float32 if that keeps all levels of a signed integer of so many bits distinct, else float64.
func (s Scale) DType(bits int) timef.DType {
	lowest := int32(-1) << (bits - 1)
	largest := float32(max(math.Abs(s.of(lowest)), math.Abs(s.of(^lowest))))
	spacing := float64(largest - math.Nextafter32(largest, 0))
	if spacing > 0 && spacing < math.Abs(s.Factor/s.Divisor) {
		return timef.Float32
	}
	return timef.Float64
}

// NoInvalid is a [Digital.Invalid] that no sample has.
const NoInvalid = math.MaxInt64

// Digital is a lane of signed little-endian levels, read as physical values.
type Digital struct {
	Lane Lane
	// Width is the bytes of one level: 2, 3 or 4.
	Width int
	Scale Scale
	// DType is float32 or float64.
	DType timef.DType
	// Invalid is the level that marks a missing sample.
	Invalid int64
}

// Len returns the number of samples.
func (d *Digital) Len() int64 { return d.Lane.size / int64(d.Width) }

// Read returns samples [start, end).
func (d *Digital) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, d.Len()); err != nil {
		return nil, err
	}
	return d.read(start, end, make([]byte, (end-start)*int64(d.DType.Tensor().Size())))
}

// ReadInto returns all samples, in memory that has room for exactly them.
func (d *Digital) ReadInto(memory []byte) (*tensor.Tensor, error) { return d.read(0, d.Len(), memory) }

func (d *Digital) read(start, end int64, memory []byte) (*tensor.Tensor, error) {
	lane := d.Lane.Slice(start*int64(d.Width), (end-start)*int64(d.Width))
	if d.DType == timef.Float32 {
		return readDigital(d, lane, view[float32](memory))
	}
	return readDigital(d, lane, view[float64](memory))
}

func readDigital[F float32 | float64](d *Digital, lane Lane, values []F) (*tensor.Tensor, error) {
	var valid []bool
	at := 0
	err := lane.Scan(d.Width, func(samples []byte) {
		part := values[at : at+len(samples)/d.Width]
		if scaleLevels(part, samples, d) {
			if valid == nil {
				valid = slices.Repeat([]bool{true}, len(values))
			}
			for i := range part {
				valid[at+i] = int64(Level(samples[i*d.Width:], d.Width)) != d.Invalid
			}
		}
		at += len(part)
	})
	return tensor.New(values).WithValidity(valid), err
}

// scaleLevels fills values, and reports whether it met the invalid level.
func scaleLevels[F float32 | float64](values []F, samples []byte, d *Digital) (anyInvalid bool) {
	if floats, ok := any(values).([]float32); ok && d.Width == 2 {
		var done int
		done, anyInvalid = scaleShorts(floats, samples, d)
		values, samples = values[done:], samples[2*done:]
	}
	return scaleEach(values, samples, d) || anyInvalid
}

// scaleEach is [scaleLevels] in plain Go.
func scaleEach[F float32 | float64](values []F, samples []byte, d *Digital) (anyInvalid bool) {
	scale, invalid := d.Scale, d.Invalid
	if d.Width == 2 {
		for i, pair := range view[[2]byte](samples)[:len(values)] {
			level := int16(uint16(pair[0]) | uint16(pair[1])<<8)
			values[i] = F(scale.of(int32(level)))
			if int64(level) == invalid {
				anyInvalid = true
			}
		}
		return anyInvalid
	}
	for i := range values {
		level := Level(samples[i*d.Width:], d.Width)
		values[i] = F(scale.of(level))
		anyInvalid = anyInvalid || int64(level) == invalid
	}
	return anyInvalid
}

// Level returns the signed little-endian integer in the first 2, 3 or 4 bytes of sample.
func Level(sample []byte, width int) int32 {
	switch width {
	case 2:
		return int32(sample[0]) | int32(int8(sample[1]))<<8
	case 3:
		return int32(sample[0]) | int32(sample[1])<<8 | int32(int8(sample[2]))<<16
	}
	return int32(sample[0]) | int32(sample[1])<<8 | int32(sample[2])<<16 | int32(sample[3])<<24
}

// Run is a stretch of values that begins at a step.
type Run struct {
	Start  int64
	Values timef.Values
}

// WithGaps returns length steps that are null outside the runs, which are in order and do not overlap.
func WithGaps(runs []Run, length int64, dtype timef.DType) timef.Values {
	if len(runs) == 1 && runs[0].Values.Len() == length {
		return runs[0].Values
	}
	return &gapped{runs: runs, length: length, dtype: dtype}
}

type gapped struct {
	runs   []Run
	length int64
	dtype  timef.DType
}

func (g *gapped) Len() int64 { return g.length }

func (g *gapped) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, g.length); err != nil {
		return nil, err
	}
	values, valid := tensor.Zeros(g.dtype.Tensor(), int(end-start)), make([]bool, end-start)
	first := sort.Search(len(g.runs), func(i int) bool { return g.runs[i].Start+g.runs[i].Values.Len() > start })
	for _, run := range g.runs[first:] {
		if run.Start >= end {
			break
		}
		from, to := max(start, run.Start), min(end, run.Start+run.Values.Len())
		part, err := run.Values.Read(ctx, from-run.Start, to-run.Start)
		if err != nil {
			return nil, err
		}
		tensor.Copy(values, int(from-start), part, 0, part.Len())
		for i := range part.Len() {
			valid[int(from-start)+i] = !part.IsNull(i)
		}
	}
	if !slices.Contains(valid, false) {
		return values, nil
	}
	return values.WithValidity(valid), nil
}
