package scale

import (
	"context"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
)

// A population hands the steps that count, of some tracks of a record, to use. Each range of each track is one part.
type population func(r *signal.Reader, record int32, tracks []int, use func(part int, b *signal.Block) error) error

// stepsIn is the population of the ranges that a function gives.
func stepsIn(ranges func(record int32) ([]window.Piece, error)) population {
	return func(r *signal.Reader, record int32, tracks []int, use func(int, *signal.Block) error) error {
		pieces, err := ranges(record)
		for part := 0; part < len(pieces) && err == nil; part++ {
			in := pieces[part]
			r.Seek(record, in.Split, in.Limit)
			err = r.Scan(tracks, in.Range, func(b *signal.Block) error { return use(part, b) })
		}
		return err
	}
}

// windowsIn is the population of an index's windows, each less its baseline.
func (s *Scaler) windowsIn(x *window.Index) population {
	byRecord := map[int32][]window.Example{}
	for e := range x.Runs() {
		byRecord[e.Record] = append(byRecord[e.Record], e)
	}
	return func(r *signal.Reader, record int32, tracks []int, use func(int, *signal.Block) error) error {
		var buffer []float64
		for part, e := range byRecord[record] {
			r.Seek(record, e.Split, e.Limit)
			for _, t := range tracks {
				if e.Track >= 0 && t < r.Layout.Targets && t != int(e.Track) {
					continue
				}
				c := s.windows.Cut(&e, int(r.Tracks[t].Group))
				b := signal.Block{Track: t, From: c.From, Float64: signal.Sized(&buffer, c.Len())}
				if err := signal.Read(r, t, c.From, b.Float64); err != nil {
					return err
				}
				s.subtractBaseline(&r.Tracks[t], b.Float64)
				if err := use(part, &b); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// summarize gives use a summary of each part of each track of a record.
func (s *Scaler) summarize(r *signal.Reader, record int32, of population, tracks []int, use func(channel int32, part summary)) error {
	parts := map[int][]summary{} // by track
	err := of(r, record, tracks, func(part int, b *signal.Block) error {
		own := parts[b.Track]
		own = append(own, make([]summary, max(part+1-len(own), 0))...)
		own[part].merge(summaryOf(s.spec.Method, b.Float32))
		own[part].merge(summaryOf(s.spec.Method, b.Float64))
		parts[b.Track] = own
		return nil
	})
	for _, t := range tracks {
		for _, part := range parts[t] {
			channel := s.signals.Records[record].Tracks[t].Channel
			if err == nil && s.spec.Method != robust {
				err = s.checkFinite(part.scaling(s.spec.Method), record, channel)
			}
			use(channel, part)
		}
	}
	return err
}

type summaries map[int32]summary // by channel

func (all summaries) add(channel int32, part summary) {
	sum := all[channel]
	sum.merge(part)
	all[channel] = sum
}

// A pass calls work on some records with the summaries so far of their chunk, and returns the merged summaries.
type pass func(work func(r *signal.Reader, record int32, into summaries) error) (summaries, error)

// measure returns the scaling of each wanted channel that has steps in a population.
func (s *Scaler) measure(over pass, of population, isWanted func(channel int32) bool) (map[int32]Scaling, error) {
	tracksOf := func(record int32, isWanted func(int32) bool) (tracks []int) {
		l := s.signals.Records[record].Layout
		for t := range l.Channels {
			if isWanted(l.Tracks[t].Channel) {
				tracks = append(tracks, t)
			}
		}
		return tracks
	}
	all, err := over(func(r *signal.Reader, record int32, into summaries) error {
		return s.summarize(r, record, of, tracksOf(record, isWanted), into.add)
	})
	scalings, searches := map[int32]Scaling{}, map[int32]*quartileSearch{}
	for channel, sum := range all {
		if sum.Count == 0 {
			continue
		}
		if scalings[channel] = sum.scaling(s.spec.Method); s.spec.Method == robust {
			searches[channel] = newQuartileSearch(sum, len(all))
		}
	}
	for len(searches) > 0 && err == nil {
		_, err = over(func(r *signal.Reader, record int32, _ summaries) error {
			tracks := tracksOf(record, func(channel int32) bool { return searches[channel] != nil })
			return of(r, record, tracks, func(_ int, b *signal.Block) error {
				searches[r.Tracks[b.Track].Channel].add(b)
				return nil
			})
		})
		maps.DeleteFunc(searches, func(channel int32, search *quartileSearch) bool {
			if err != nil || search.narrow() {
				return false
			}
			scalings[channel] = search.scaling()
			return true
		})
	}
	return scalings, err
}

// measureSplit pools each step of a split once, however many tasks or windows cover it.
func (s *Scaler) measureSplit(ctx context.Context, in *Inputs, split int32, isWanted func(channel int32) bool) (map[int32]Scaling, error) {
	ranges, err := s.windows.Splits.Cover(split)
	if err != nil {
		return nil, err
	}
	of, err := s.populationOf(in, split, ranges)
	if err != nil {
		return nil, err
	}
	return s.measure(func(work func(*signal.Reader, int32, summaries) error) (summaries, error) {
		all := summaries{}
		return all, signal.EachChunk(ctx, s.signals, "measuring the channels", func(r *signal.Reader, from, to int32) (part summaries, err error) {
			part = summaries{}
			for record := from; record < to && err == nil; record++ {
				err = work(r, record, part)
			}
			return part, err
		}, func(part summaries) {
			for channel, sum := range part {
				all.add(channel, sum)
			}
		})
	}, of, isWanted)
}

// scalingsOf returns the scalings of a record's tracks, which it measures at their first use. A track without an
// observed step gets the zero Scaling.
func (s *Scaler) scalingsOf(ctx context.Context, record int32) ([]Scaling, error) {
	held := &s.records[record]
	if tracks := held.tracks.Load(); tracks != nil {
		return *tracks, nil
	}
	held.measuring.Lock()
	defer held.measuring.Unlock()
	if tracks := held.tracks.Load(); tracks != nil {
		return *tracks, nil
	}
	r := s.signals.Reader(ctx)
	defer r.Release()
	found, err := s.measure(func(work func(*signal.Reader, int32, summaries) error) (summaries, error) {
		all := summaries{}
		return all, work(r, record, all)
	}, s.ofRecord, func(channel int32) bool { return s.scopes[channel] == OverRecord })
	l := s.signals.Records[record].Layout
	tracks := make([]Scaling, l.Targets)
	for t := 0; t < l.Targets && err == nil; t++ {
		if by, isFound := found[l.Tracks[t].Channel]; isFound {
			tracks[t], err = by, s.checkFinite(by, record, l.Tracks[t].Channel)
		}
	}
	if err == nil {
		held.tracks.Store(&tracks)
	}
	return tracks, err
}

// checkPrecision refuses an unscaled channel whose changes float32 would lose, such as a counter near 5e9.
func (s *Scaler) checkPrecision(ctx context.Context) error {
	const float32Steps = 16 * 0x1p-23
	seen, isFine := map[int32]summary{}, map[int32]bool{}
	r := s.signals.Reader(ctx)
	defer r.Release()
	var buffer []float64
	for record := range int32(len(s.signals.Records)) {
		r.Seek(record, 0, signal.NoLimit)
		for t := range r.Channels {
			track := &r.Tracks[t]
			if track.IsFloat32() || track.IsText() || s.scopes[track.Channel] != "" || s.hasBaseline(track) {
				continue
			}
			// Most channels show their range at once, so the first look is short.
			for rest, n := track.Covers(), int64(256); rest.Len() > 0 && !isFine[track.Channel] && ctx.Err() == nil; n = signal.BlockSteps {
				values := signal.Sized(&buffer, min(rest.Len(), n))
				err := signal.Read(r, t, rest.From, values) // The example that holds a damaged step reports it.
				summaries(seen).add(track.Channel, extremesOf(values))
				sum := seen[track.Channel]
				isFine[track.Channel] = err != nil || sum.Count > 0 && sum.High-sum.Low >= float32Steps*max(sum.High, -sum.Low) && sum.High > sum.Low
				rest = source.Range{From: rest.From + n, To: rest.To}
			}
		}
	}
	for _, channel := range slices.Sorted(maps.Keys(seen)) {
		sum := seen[channel]
		if !isFine[channel] && sum.Count > 0 && sum.High-sum.Low > 4096*epsilon*max(sum.High, -sum.Low) && ctx.Err() == nil {
			return s.errorf("normalize", "%q runs from %v to %v, and float32 cannot tell such values apart; add normalize, "+
				"as in normalize: record, or leave the channel out", s.signals.Names[channel], sum.Low, sum.High)
		}
	}
	return ctx.Err()
}
