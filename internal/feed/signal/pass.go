package signal

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/progress"
)

// Read fills dst with steps of a track from a step of its frame on, and leaves the cache alone.
func Read[T Float](r *Reader, track int, from int64, dst []T) error {
	t := &r.Tracks[track]
	inside, own := overlap(&t.input, from, dst)
	return produce(r, t, own, inside, nil)
}

// Block is some steps of a track, in the type that holds them exactly. One of the two slices is nil.
type Block struct {
	Track   int
	From    int64
	Float32 []float32
	Float64 []float64
}

// Len returns the number of steps.
func (b *Block) Len() int { return len(b.Float32) + len(b.Float64) }

// At returns the value of the block's ith step.
func (b *Block) At(i int) float64 {
	if b.Float32 != nil {
		return float64(b.Float32[i])
	}
	return b.Float64[i]
}

// Runs calls use for each run of equal values, among which NaN counts.
func (b *Block) Runs(use func(steps source.Range, value float64)) {
	if b.Float32 != nil {
		eachRun(b.Float32, b.From, use)
	} else {
		eachRun(b.Float64, b.From, use)
	}
}

func eachRun[T Float](values []T, from int64, use func(steps source.Range, value float64)) {
	for start, end := 0, 0; start < len(values); start = end {
		value := values[start]
		if end++; value == value {
			for end < len(values) && values[end] == value {
				end++
			}
		} else {
			for end < len(values) && values[end] != values[end] {
				end++
			}
		}
		use(source.Range{From: from + int64(start), To: from + int64(end)}, float64(value))
	}
}

// Scan hands steps of some tracks to use, BlockSteps at a time and for each track in order. The steps are those of the
// first frame, carried to each track's own, or for the label's track its own. Scan leaves the cache alone.
func (r *Reader) Scan(tracks []int, steps source.Range, use func(*Block) error) error {
	// Computed tracks take turns, since they may share work. Stored ones go one by one, as they lie in their file.
	together := 1
	if slices.ContainsFunc(tracks, func(t int) bool { return r.Tracks[t].node != nil }) {
		together = max(len(tracks), 1)
	}
	for some := range slices.Chunk(tracks, together) {
		for offset, isLeft := int64(0), true; isLeft; offset += BlockSteps {
			isLeft = false
			for _, t := range some {
				own := r.stepsOf(t, steps)
				if own.From += offset; own.Len() <= 0 {
					continue
				}
				isLeft = isLeft || own.Len() > BlockSteps
				block, err := r.block(t, own.From, min(own.Len(), BlockSteps))
				if err == nil {
					err = use(block)
				}
				if err != nil {
					return err
				}
			}
			if r.forgetUnused(); r.ctx.Err() != nil {
				return r.ctx.Err()
			}
		}
	}
	return nil
}

func (r *Reader) stepsOf(track int, steps source.Range) source.Range {
	if track >= r.Channels {
		return steps
	}
	f := &r.Frames[r.Tracks[track].Group]
	return source.Range{From: r.Carry(steps.From, f), To: r.Carry(steps.To, f)}
}

// block is valid until the next call.
func (r *Reader) block(track int, from, n int64) (*Block, error) {
	r.passed = Block{Track: track, From: from}
	if r.Tracks[track].isFloat32 {
		r.passed.Float32 = Sized(&r.passed32, n)
		return &r.passed, Read(r, track, from, r.passed.Float32)
	}
	r.passed.Float64 = Sized(&r.passed64, n)
	return &r.passed, Read(r, track, from, r.passed.Float64)
}

// TracksWhere returns the record's tracks of targets and covariates that pass a test.
func (r *Reader) TracksWhere(test func(*Track) bool) (tracks []int) {
	for t := range r.Channels {
		if test(&r.Tracks[t]) {
			tracks = append(tracks, t)
		}
	}
	return tracks
}

// ObservedEnd returns the step of a track's frame after its last observed one, or 0.
func (r *Reader) ObservedEnd(track int) (int64, error) {
	covered := r.Tracks[track].Covers()
	// Most tracks end in an observed step, so the first look is short.
	for end, n := covered.To, int64(64); end > covered.From; end, n = end-n, BlockSteps {
		n = min(n, end-covered.From)
		block, err := r.block(track, end-n, n)
		if err != nil {
			return 0, err
		}
		for i := block.Len() - 1; i >= 0; i-- {
			if !math.IsNaN(block.At(i)) {
				return block.From + int64(i) + 1, nil
			}
		}
	}
	return 0, nil
}

// MeasuredEnd is ObservedEnd for a track as it was before it was resampled. An Op may carry the last value on, or lose the
// steps that are near missing ones. It also returns the time at which the missing steps start, which may lie within the
// step before that end, or NoLimit.
func (r *Reader) MeasuredEnd(track int) (end, time int64, err error) {
	t, time := &r.Tracks[track], int64(NoLimit)
	if !t.isLimited() || len(t.node.inputs) > 1 {
		end, err = r.ObservedEnd(track)
		return end, time, err
	}
	in, out := &t.node.in, &t.node.out
	last, err := r.lastObserved(t.node, t.node.inputs[0].steps)
	if last < 0 || err != nil {
		return 0, math.MinInt64, err
	}
	if last+1 < in.Steps {
		time = max(in.TimeOf(last+1), in.TimeOf(last)+1)
	}
	return t.first + out.Clamp(out.StepAt(in.TimeOf(last)+1)), time, nil
}

// EachChunk runs work on ranges of the records in parallel, and merges the results in order. The ranges depend on the
// number of records alone, so that neither do sums depend on the number of threads.
func EachChunk[T any](ctx context.Context, s *Signals, name string, work func(r *Reader, from, to int32) (T, error), merge func(T)) error {
	const chunks = 256
	size := (len(s.Records) + chunks - 1) / chunks
	task := progress.Start(ctx, name, int64(len(s.Records)), progress.Items)
	defer task.Done()
	results := make([]T, (len(s.Records)+size-1)/size)
	faults, isDone, merged := make([]error, len(results)), make([]bool, len(results)), 0
	var merging sync.Mutex
	// A result is merged as soon as those before it are, so that few are held at a time.
	finish := func(i int) {
		merging.Lock()
		defer merging.Unlock()
		for isDone[i] = true; merged < len(results) && isDone[merged]; merged++ {
			merge(results[merged])
			clear(results[merged : merged+1])
		}
	}
	// A fault stops later chunks only, so that it is always the first that is reported.
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(s.Threads)
	for i := 0; i < len(results) && failed.Err() == nil; i++ {
		group.Go(func() error {
			r := s.Reader(ctx)
			defer r.Release()
			from, to := i*size, min((i+1)*size, len(s.Records))
			if results[i], faults[i] = work(r, int32(from), int32(to)); faults[i] == nil {
				finish(i)
			}
			task.Add(int64(to - from))
			return faults[i]
		})
	}
	if group.Wait() != nil {
		return faults[slices.IndexFunc(faults, func(err error) bool { return err != nil })]
	}
	return ctx.Err()
}

// EachRecord calls work on every record in parallel, with a reader that has turned to the whole of it.
func (s *Signals) EachRecord(ctx context.Context, name string, work func(r *Reader) error) error {
	return EachChunk(ctx, s, name, func(r *Reader, from, to int32) (_ struct{}, err error) {
		for record := from; record < to && err == nil; record++ {
			r.Seek(record, 0, NoLimit)
			err = work(r)
		}
		return struct{}{}, err
	}, func(struct{}) {})
}

// Remember returns what compute finds in a track of the reader's record. For a long track that is stored as it is read,
// the result is kept on disk under a key.
func Remember[T any](r *Reader, track int, key []any, compute func() (T, error)) (T, error) {
	t := &r.Tracks[track]
	if t.node != nil {
		return compute()
	}
	return source.Remember(r.Data, t.steps, append(key, r.Position, t.signal, t.row, t.first), compute)
}
