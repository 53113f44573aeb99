// Package wfdb reads PhysioNet's WFDB records: a header, its signal files and its annotation files.
package wfdb

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"sync"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/timef"
)

// Format reads a record from its .hea file. It remembers folders' listings, so it serves one import.
type Format struct {
	listings sync.Map // folder to a func() map[string][]string, from a record's name to its files
}

// Name returns "WFDB".
func (*Format) Name() string { return "WFDB" }

// Detect matches headers.
func (*Format) Detect(f *raw.File, _ []byte) raw.Match {
	if f.Ext() == ".hea" {
		return raw.Certain
	}
	return raw.NoMatch
}

// Companions lists the record's signal files, segments and annotation files.
func (w *Format) Companions(f *raw.File, opts *raw.Options) []*raw.File {
	quiet := raw.NewFile(f.Name, f.Path, "")
	h, err := readHeader(quiet, opts)
	if err != nil {
		return nil
	}
	companions := signalFiles(quiet, h)
	for _, s := range h.segments {
		if file := locate(quiet, s.name+".hea"); file != nil && file.Path != f.Path {
			companions = append(companions, file)
			if part, err := readHeader(file, opts); err == nil {
				companions = append(companions, signalFiles(file, part)...)
			}
		}
	}
	for _, file := range w.annotationCandidates(f, h) {
		if _, err := readAnnotations(file); err == nil || usualAnnotators[file.Ext()] {
			companions = append(companions, file)
		}
	}
	return companions
}

func signalFiles(f *raw.File, h *header) (files []*raw.File) {
	for i, s := range h.signals {
		if s.file == absent || i > 0 && s.file == h.signals[i-1].file {
			continue
		}
		if file := locate(f, s.file); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// Read emits the one record that f describes.
func (w *Format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	h, err := readHeader(f, opts)
	if err != nil {
		return err
	}
	r := &reader{opts: opts, store: frames.NewStore(f), byKey: map[channelKey]*channel{}}
	if h.segments != nil {
		err = r.addSegments(ctx, f, h)
	} else {
		err = r.addSegment(ctx, f, h)
	}
	if err != nil {
		return err
	}
	record := &raw.Record{Fields: commentFields(h.comments)}
	setStart(record, h.when, f.Notef)
	if record.Channels, err = r.finish(h.rate); err != nil {
		return err
	}
	if len(record.Channels) > 0 && r.length == 0 {
		return errors.New("the record has no samples")
	}
	if err := w.addAnnotations(record, f, h, r.length, opts); err != nil {
		return err
	}
	return emit(record)
}

// reader joins the segments of a record. An ordinary record has one.
type reader struct {
	opts     *raw.Options
	store    *frames.Store
	channels []*channel
	byKey    map[channelKey]*channel
	// length is the frames so far.
	length int64
}

// channelKey says which signals of different segments are the same.
type channelKey struct {
	name, unit string
	perFrame   int64
	repeat     int
}

type channel struct {
	channelKey
	starts  []int64
	digital []*frames.Digital
	dtype   timef.DType
}

func (r *reader) addSegments(ctx context.Context, f *raw.File, h *header) error {
	for _, s := range h.segments {
		end := r.length + s.frames
		if end > maxFrames {
			return fmt.Errorf("the segments have more frames than the limit of %d", int64(maxFrames))
		}
		if s.name != absent {
			if err := r.addListedSegment(ctx, f, h, s); err != nil {
				return fmt.Errorf("segment %s: %w", s.name, err)
			}
		}
		r.length = end
	}
	if h.frames != 0 && h.frames != r.length {
		f.Notef("the record line says %d frames, but its segments have %d", h.frames, r.length)
	}
	return nil
}

func (r *reader) addListedSegment(ctx context.Context, f *raw.File, whole *header, s segment) error {
	file := locate(f, s.name+".hea")
	if file == nil {
		return errors.New("its header is not beside the record's")
	}
	h, err := readHeader(file, r.opts)
	switch {
	case err != nil:
		return err
	case h.segments != nil:
		return errors.New("a segment cannot have segments of its own")
	case h.rate.Cmp(whole.rate) != 0:
		return fmt.Errorf("its rate is %s Hz, but the record's is %s Hz", h.rate.RatString(), whole.rate.RatString())
	case h.frames != 0 && h.frames < s.frames:
		return fmt.Errorf("it has %d frames, but the record's header says %d", h.frames, s.frames)
	case s.frames == 0: // the layout, which only lists the signals
		r.channelsOf(h)
		return nil
	}
	h.frames = s.frames
	return r.addSegment(ctx, file, h)
}

func (r *reader) channelsOf(h *header) []*channel {
	channels := make([]*channel, len(h.signals))
	repeats := make(map[channelKey]int, len(h.signals))
	for i, s := range h.signals {
		key := channelKey{name: s.name, unit: s.unit, perFrame: s.perFrame}
		repeats[key]++
		key.repeat = repeats[key]
		if channels[i] = r.byKey[key]; channels[i] == nil {
			channels[i] = &channel{channelKey: key, dtype: timef.Float32}
			r.byKey[key], r.channels = channels[i], append(r.channels, channels[i])
		}
	}
	return channels
}

func (r *reader) addSegment(ctx context.Context, f *raw.File, h *header) error {
	lanes, length, err := r.readLanes(ctx, f, h)
	if err != nil {
		return err
	}
	for i, c := range r.channelsOf(h) {
		s := h.signals[i]
		if s.file == absent || s.skew >= length {
			continue
		}
		e := encodings[s.format]
		// A skewed signal starts so many frames into its file, and its end is missing.
		skipped := s.skew * s.perFrame * int64(e.width)
		digital := &frames.Digital{
			Lane: lanes[i].Slice(skipped, lanes[i].Size()-skipped), Width: e.width, Invalid: invalidLevel(s.format),
			Scale: frames.Scale{Offset: -float64(s.baseline), Factor: 1, Divisor: s.gain},
		}
		if digital.Scale.DType(e.bits) == timef.Float64 {
			c.dtype = timef.Float64
		}
		c.starts, c.digital = append(c.starts, r.length*s.perFrame), append(c.digital, digital)
	}
	r.length += length
	return nil
}

func (r *reader) finish(rate *big.Rat) ([]raw.Channel, error) {
	recorded := map[string]bool{}
	for _, c := range r.channels {
		recorded[c.name] = recorded[c.name] || c.digital != nil
	}
	axes := map[int64]*timef.Axis{}
	channels := make([]raw.Channel, 0, len(r.channels))
	for _, c := range r.channels {
		if c.digital == nil && recorded[c.name] {
			continue // The layout lists it with another unit or rate than the segments.
		}
		if axes[c.perFrame] == nil {
			period, err := timef.PeriodOfRate(new(big.Rat).Mul(rate, big.NewRat(c.perFrame, 1)))
			if err != nil {
				return nil, err
			}
			axes[c.perFrame] = timef.RegularAxis(period)
		}
		if r.length*c.perFrame > maxFrames {
			return nil, fmt.Errorf("signal %q has more steps than the limit of %d", c.name, int64(maxFrames))
		}
		runs := make([]frames.Run, len(c.digital))
		for i, digital := range c.digital {
			digital.DType = c.dtype
			runs[i] = frames.Run{Start: c.starts[i], Values: digital}
		}
		channels = append(channels, raw.Channel{
			Name: c.name, Unit: c.unit, DType: c.dtype, Axis: axes[c.perFrame],
			Values: frames.WithGaps(runs, r.length*c.perFrame, c.dtype),
		})
	}
	return channels, nil
}
