package signal

import (
	"context"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/cache"
	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/timef"
)

const (
	// BlockSteps is the length of the pieces in which tracks are cached, and in which statistics are summed.
	// Changing it changes the last bits of loc and scale.
	BlockSteps = 8192
	// NoLimit is a limit beyond the end of every record.
	NoLimit = math.MaxInt64
)

// Float is a type that steps are read as. Only a track that IsFloat32 may be read as float32.
type Float = cache.Float

// Affine turns a value into (value - Shift) × Factor, computed in float64 and rounded to float32.
type Affine struct{ Shift, Factor float64 }

// Unchanged only rounds.
var Unchanged = Affine{Factor: 1}

// Reader is one goroutine's means of reading tracks. Its buffers last from one example to the next.
type Reader struct {
	*Signals
	// Record is the one that Seek chose, and Number its place among the Records.
	*Record
	Number int32

	ctx     context.Context
	decoder *values.Decoder
	// end is the time at which the split ends, and limit the time at which the record is taken to: the same, or earlier.
	end, limit int64
	variant    int64

	chunk                 [1]values.Chunk
	unscaled, interleaved []float64
	spilled32             []float32
	spilled64, passed64   []float64
	passed32, decoded32   []float32
	passed                Block
	evaluator
}

// Reader returns a reader, which the caller must Release.
func (s *Signals) Reader(ctx context.Context) *Reader {
	r, _ := s.readers.Get().(*Reader)
	if r == nil {
		r = &Reader{Signals: s}
	}
	r.ctx, r.decoder = ctx, s.Data.Values().Decoder()
	return r
}

// Release hands the reader back for others to use.
func (r *Reader) Release() {
	r.decoder.Release()
	r.ctx, r.decoder = nil, nil
	r.readers.Put(r)
}

// Context returns the context that the reader was made with.
func (r *Reader) Context() context.Context { return r.ctx }

// Seek turns to a record, which is taken to end at a step of its first frame: the end of a time split, or NoLimit.
func (r *Reader) Seek(record, split int32, end int64) {
	r.Number, r.Record, r.end, r.variant = record, &r.Records[record], NoLimit, 0
	if r.Record.isLimited {
		r.endSplit(split, end)
	}
	r.limit = r.end
	r.forgetUnused()
}

func (r *Reader) endSplit(split int32, end int64) {
	first := &r.Frames[0]
	if r.RecordEnds != nil {
		r.end = r.RecordEnds[r.Number]
	}
	whole := r.end
	if end < first.Steps {
		r.end = min(r.end, first.TimeOf(end))
	}
	if end != NoLimit && r.SplitEnds[split] != nil {
		r.end = min(r.end, r.SplitEnds[split][r.Number])
	}
	if r.end < whole {
		r.variant = int64(split) + 1
	}
}

// EndAt takes the record to end at a step of its first frame, until the next call. It never ends later than Seek said.
func (r *Reader) EndAt(step int64) {
	if r.limit = r.end; r.Record.isLimited && step < r.Frames[0].Steps {
		r.limit = min(r.end, r.Frames[0].TimeOf(step))
	}
}

// EndTrackAt is EndAt for reading one track, which may be a target that ends before its record.
func (r *Reader) EndTrackAt(track int, step int64) {
	if r.EndAt(step); r.TargetEnds != nil && r.Record.isLimited && track < r.Layout.Targets {
		r.limit = min(r.limit, r.TargetEnds[r.Number])
	}
}

// SplitEnd returns the time at which Seek took the record to end, or NoLimit.
func (r *Reader) SplitEnd() int64 { return r.end }

// IsLimited reports whether EndAt can change what the record's earlier steps read as.
func (r *Reader) IsLimited() bool { return r.Record.isLimited }

// Sized gives a buffer a length, and leaves its contents to chance.
func Sized[T any](buffer *[]T, n int64) []T {
	*buffer = slices.Grow((*buffer)[:0], int(n))[:n]
	return *buffer
}

// Raw returns len(buffer) steps of a track from a step of its frame on, with NaN for what is missing or lies outside it.
// The result is either buffer or part of the cache. A track must always be read in the same way: Raw, or Scaled by one
// Affine for each record.
func Raw[T Float](r *Reader, track int, from int64, buffer []T) ([]T, error) {
	return view(r, track, from, buffer, nil)
}

// Scaled is [Raw] for scaled steps.
func (r *Reader) Scaled(track int, from int64, buffer []float32, by Affine) ([]float32, error) {
	return view(r, track, from, buffer, &by)
}

// overlap fills with NaN what lies outside a track, and returns the rest of the buffer and its first step in the track.
func overlap[T Float](in *input, from int64, buffer []T) (inside []T, own int64) {
	start, end := max(from, in.first), min(from+int64(len(buffer)), in.first+in.steps)
	if start >= end {
		block.Fill(buffer, T(math.NaN()))
		return nil, 0
	}
	block.Fill(buffer[:start-from], T(math.NaN()))
	block.Fill(buffer[end-from:], T(math.NaN()))
	return buffer[start-from : end-from], start - in.first
}

func view[T Float](r *Reader, track int, from int64, buffer []T, by *Affine) ([]T, error) {
	t := &r.Tracks[track]
	rest, own := overlap(&t.input, from, buffer)
	if r.cache != nil && len(rest) > 0 {
		for settled := r.settled(&t.input, own+int64(len(rest))); own < settled; {
			n := min(settled-own, BlockSteps-own%BlockSteps)
			steps := cached(r, track, own, rest[:n], by)
			if steps == nil {
				break
			}
			if len(steps) == len(buffer) {
				return steps, nil
			}
			copy(rest, steps)
			rest, own = rest[n:], own+n
		}
	}
	return buffer, produce(r, t, own, rest, by)
}

func (r *Reader) slotOf(track int, own int64) int64 {
	return (r.firstSlot+int64(track)*r.blocks+own/BlockSteps)*r.variants() + r.variant
}

// cached returns steps of one block, which it first puts into the cache if there is room. It returns nil otherwise, and
// also after an error, since that may lie outside the steps that are wanted: a cache must not change which examples fail.
func cached[T Float](r *Reader, track int, own int64, buffer []T, by *Affine) []T {
	slot, t := r.slotOf(track, own), &r.Tracks[track]
	if steps := cache.Get(r.cache, slot, own%BlockSteps, buffer); steps != nil {
		return steps
	}
	first := own - own%BlockSteps
	scratch := func(n int64) []T { return Sized(bufferOf[T](&r.spilled32, &r.spilled64), n) }
	cache.Put(r.cache, slot, min(t.steps-first, BlockSteps), scratch, func(block []T) cache.Outcome {
		limit := r.limit
		r.limit = r.end
		err := produce(r, t, first, block, by)
		r.limit = limit
		switch rounded, isFloat32 := any(block).([]float32); {
		case r.ctx.Err() != nil:
			return cache.Interrupted
		case err != nil:
			return cache.Failed
		case isFloat32 && !kernel.HasNaN(rounded):
			return cache.MadeWithoutNaN
		}
		return cache.Made
	})
	return cache.Get(r.cache, slot, own%BlockSteps, buffer)
}

func bufferOf[T Float](of32 *[]float32, of64 *[]float64) *[]T {
	if buffer, ok := any(of32).(*[]T); ok {
		return buffer
	}
	return any(of64).(*[]T)
}

// Observed returns n Scaled steps of a track in up to two pieces, if all are in the cache's memory and none is missing.
// Otherwise the first piece is nil.
func (r *Reader) Observed(track int, from, n int64) (first, second []float32) {
	t := &r.Tracks[track]
	own := from - t.first
	if r.cache == nil || own < 0 || n <= 0 || n > BlockSteps || own+n > t.steps || r.limit != r.end && r.settled(&t.input, own+n) < own+n {
		return nil, nil
	}
	head := min(n, BlockSteps-own%BlockSteps)
	if first = r.cache.Observed(r.slotOf(track, own), own%BlockSteps, head); first == nil || head == n {
		return first, nil
	}
	if second = r.cache.Observed(r.slotOf(track, own+head), 0, n-head); second == nil {
		return nil, nil
	}
	return first, second
}

// Prefetch asks the processor for some cached steps of an example's tracks: all of a record's, or one target and the
// covariates. Short windows at random places would otherwise spend much of their time waiting for memory. Steps that
// will go through a [kernel.Gather] are asked for there, so for those it is enough to ask where they are.
func (s *Signals) Prefetch(record, target int32, steps source.Range, areGathered bool) {
	const mostValues = 2048
	r := &s.Records[record]
	if s.cache == nil || s.isLimited || steps.Len()*int64(r.Channels) > mostValues {
		return
	}
	for track := range r.Channels {
		t := &r.Tracks[track]
		own := steps.From - t.first
		if own < 0 || own >= t.steps || target >= 0 && track != int(target) && track < r.Targets {
			continue
		}
		if slot := r.firstSlot + int64(track)*r.blocks + own/BlockSteps; areGathered {
			s.cache.Prefetch(slot)
		} else {
			kernel.Prefetch(s.cache.Observed(slot, own%BlockSteps, min(steps.Len(), BlockSteps-own%BlockSteps, t.steps-own)))
		}
	}
}

// Stream decodes steps that are stored as they are wanted straight into part of an array that is too large for the
// processor's cache. It reports whether it could, and whether it knows that none is missing.
func (r *Reader) Stream(track int, from int64, dst []float32) (isDone, isObserved bool, err error) {
	t := &r.Tracks[track]
	if r.cache != nil || t.node != nil || !t.isFloat32 || t.isText || from < t.first || from+int64(len(dst)) > t.first+t.steps {
		return false, false, nil
	}
	spec, chunks := r.Data.Storage(r.Position, t.signal, &r.chunk)
	if len(spec.Shape) > 0 {
		return false, false, nil
	}
	isObserved, err = r.decoder.Stream(r.ctx, spec, chunks, from-t.first, dst)
	return true, isObserved, r.blame(err)
}

// produce computes steps of a track, counted from its own first, and scales them if by is not nil.
func produce[T Float](r *Reader, t *Track, own int64, dst []T, by *Affine) error {
	if len(dst) == 0 {
		return nil
	}
	if by == nil && t.node == nil {
		return decode(r, &t.input, own, dst)
	} else if by == nil {
		return r.evaluate(&t.input, own, any(dst).([]float64))
	}
	scaled := any(dst).([]float32)
	if t.isFloat32 {
		err := decode(r, &t.input, own, scaled)
		if *by != Unchanged {
			kernel.Scale(scaled, scaled, by.Shift, by.Factor)
		}
		return err
	}
	for piece := range slices.Chunk(scaled, 8*BlockSteps) {
		raw, err := r.evaluated(&t.input, own, Sized(&r.unscaled, int64(len(piece))))
		if err != nil {
			return err
		}
		if err := Round(r, t, piece, raw, *by); err != nil {
			return err
		}
		own += int64(len(piece))
	}
	return nil
}

// Round scales steps of a track into float32, and refuses one that this would turn infinite.
func Round[T Float](r *Reader, t *Track, dst []float32, raw []T, by Affine) error {
	kernel.Scale(dst, raw, by.Shift, by.Factor)
	if _, isFloat32 := any(raw).([]float32); isFloat32 {
		return nil
	}
	if sum, _ := kernel.Sums(dst, 0); sum-sum == 0 {
		return nil
	}
	for i, value := range raw {
		if math.IsInf(float64(dst[i]), 0) && !math.IsInf(float64(value), 0) {
			return r.errorf("normalize", "%q of %s holds %g, which float32 would turn infinite; scale it with normalize or units, "+
				"or leave it out", r.Names[t.Channel], r.Describe(r.Number), value)
		}
	}
	return nil
}

// Spec returns the spec of a track whose values are stored ones, perhaps held, and nil for one that is computed.
func (r *Reader) Spec(track int) *timef.Spec {
	t := &r.Tracks[track].input
	if t.node != nil {
		if _, holds := t.node.op.(Carrying); holds {
			t = &t.node.inputs[0]
		}
	}
	if t.node != nil || t.signal < 0 {
		return nil
	}
	spec, _ := r.Data.Storage(r.Position, t.signal, &r.chunk)
	return spec
}
