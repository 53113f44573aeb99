// Package edf reads the European Data Format: EDF, EDF+ with or without gaps, and the 24-bit BDF.
package edf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/text"
	"github.com/timeloom/timeloom/timef"
)

const (
	bdfMark = "\xffBIOSEMI"
	// maxDuration leaves room in 64 bits of nanoseconds for sums of onsets.
	maxDuration = 1e18
	// maxAnnotationBytes bounds the annotations of one data record.
	maxAnnotationBytes = 64 << 20
)

// Format reads a file as one record.
type Format struct{}

// Name returns "EDF".
func (Format) Name() string { return "EDF" }

var dateAndTime = regexp.MustCompile(`^(\d\d\.\d\d\.\d\d){2}`)

// Detect goes by the first bytes, and else by the extension.
func (Format) Detect(f *raw.File, head []byte) raw.Match {
	switch {
	case bytes.HasPrefix(head, []byte(bdfMark)),
		bytes.HasPrefix(head, []byte("0       ")) && len(head) >= blockBytes && dateAndTime.Match(head[168:]):
		return raw.Certain
	case f.Ext() == ".edf" || f.Ext() == ".bdf":
		return raw.Likely
	}
	return raw.NoMatch
}

// Read emits the file's record. That of a file with only annotations has no channels.
func (Format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	source, err := f.Stream()
	if err != nil {
		return err
	}
	defer source.Close()
	h, err := readHeader(source, opts)
	if err != nil {
		return err
	}
	r := &reader{file: f, header: h, encoding: opts.TextEncoding()}
	widths := make([]int64, len(h.signals))
	for i, s := range h.signals {
		widths[i] = s.perRecord * int64(h.width)
	}
	if r.records, err = r.countRecords(source, widths, opts); err != nil {
		return err
	}
	if r.lanes, err = frames.NewStore(f).Split(ctx, source, r.records, widths); err != nil {
		return err
	}
	record := &raw.Record{Fields: h.fields(f, opts)}
	if record.Events, err = r.readAnnotations(); err != nil {
		return err
	}
	if record.Channels, err = r.channels(); err != nil {
		return err
	}
	if start, ok := h.start(); ok && h.hidesDate() {
		start = start.Add(r.timeline.origin)
		record.Fields = append(record.Fields, raw.Field{Name: "time_of_day", Value: start.Format("15:04:05.999999")})
		record.Metadata = map[string]any{raw.FirstTimeOfDay: start.Sub(start.Truncate(24 * time.Hour)).Microseconds()}
	} else if ok {
		record.Start, record.Zoneless = new(start.Add(r.timeline.origin).UnixMicro()), true
	} else {
		f.Notef("the start %q is no date and time, so the record has no start time", h.date+" "+h.clock)
	}
	return emit(record)
}

type reader struct {
	file     *raw.File
	header   *header
	encoding text.Encoding
	records  int64
	lanes    []frames.Lane
	timeline timeline
	// surplus is the bytes after the last data record.
	surplus int64
}

// countRecords also leaves source at the first data record.
func (r *reader) countRecords(source io.Reader, widths []int64, opts *raw.Options) (int64, error) {
	h := r.header
	size, err := r.file.Size()
	if err != nil {
		return 0, err
	}
	recordBytes := int64(0)
	for _, width := range widths {
		recordBytes += width
	}
	if recordBytes == 0 {
		return 0, errors.New("the header gives no signal any samples")
	}
	if padded := h.statedSize > h.size && size > h.statedSize && (size-h.statedSize)%recordBytes == 0; padded &&
		((size-h.size)%recordBytes != 0 || (size-h.statedSize)/recordBytes == h.records) {
		if _, err := io.CopyN(io.Discard, source, h.statedSize-h.size); err != nil {
			return 0, err
		}
		h.size = h.statedSize
	} else if h.statedSize != h.size {
		r.file.Notef("the header gives its own size as %d bytes, but its signals take %d, which was used", h.statedSize, h.size)
	}
	whole, declared := (size-h.size)/recordBytes, h.records
	if declared <= 0 {
		if declared = (size - h.size + recordBytes - 1) / recordBytes; declared == 0 {
			return 0, errors.New("the file has a header and no data records")
		}
		r.file.Notef("the header does not give the number of data records, so it was taken from the file's size")
	}
	switch {
	case float64(declared)*float64(h.duration) > maxDuration || float64(declared)*float64(recordBytes) > 1e18:
		return 0, fmt.Errorf("%d data records of %s and %d bytes each are too long to be true", declared, h.duration, recordBytes)
	case whole < declared:
		return whole, frames.Shortfall{
			Body: "the file", Frames: "data records", Found: size, Declared: h.size + declared*recordBytes,
			DeclaredFrames: declared, WholeFrames: whole,
		}.Accept(r.file, opts)
	case size > h.size+declared*recordBytes:
		r.surplus = size - h.size - declared*recordBytes
		r.file.Notef("%d bytes after the last data record are not stored", r.surplus)
	}
	return declared, nil
}

// readAnnotations returns the events, and sets the timeline from the onsets of the data records.
func (r *reader) readAnnotations() ([]raw.Event, error) {
	h := r.header
	fastest := int64(0)
	for _, s := range h.signals {
		if !s.isAnnotations() {
			fastest = max(fastest, s.perRecord)
		}
	}
	r.timeline = timeline{duration: h.duration, tolerance: h.duration / time.Duration(2*max(1, fastest))}
	lists, fault, err := r.scanAnnotations()
	switch {
	case err != nil:
		return nil, err
	case fault != nil && h.discontinuous && fastest > 0:
		return nil, fmt.Errorf("the file has gaps (EDF+D), but %w", fault)
	case fault != nil:
		if fastest > 0 && slices.ContainsFunc(h.signals, func(s signal) bool { return s.isAnnotations() }) {
			r.file.Notef("%v; the header calls the file continuous, and it was read so", fault)
		}
		r.timeline.stretches = []stretch{{count: r.records}}
	case fastest > 0 && r.timeline.moved > time.Microsecond:
		r.file.Notef("data records start up to %s from where the one before ends, less than half a step, and were joined", r.timeline.moved)
	}
	var events []raw.Event
	for _, list := range lists {
		onset := list.onset - r.timeline.origin
		for _, text := range list.texts {
			if text != "" {
				// Rounding the end and not the length keeps touching events touching.
				start, end := onset.Microseconds(), (onset + list.duration).Microseconds()
				events = append(events, raw.Event{Name: "annotation", Text: text, Onset: start, Duration: end - start})
			}
		}
	}
	return events, nil
}

// scanAnnotations returns the lists that have texts. The fault says why the timeline could not be completed.
func (r *reader) scanAnnotations() (lists []annotationList, fault, err error) {
	parser := annotationParser{file: r.file, encoding: r.encoding}
	first, displaced := true, false
	for i, s := range r.header.signals {
		width := int(s.perRecord) * r.header.width
		if !s.isAnnotations() || width == 0 {
			continue
		}
		if width > maxAnnotationBytes {
			return nil, nil, fmt.Errorf("signal %d has more than the limit of %d MiB of annotations per data record", i+1, maxAnnotationBytes>>20)
		}
		record := int64(0)
		err := r.lanes[i].Scan(width, func(piece []byte) {
			for data := range slices.Chunk(piece, width) {
				found := parser.parse(data)
				if first && record == r.records-1 {
					displaced = data[0] != '+' && data[0] != '-' && len(bytes.Trim(data, "\x00 ")) > 0
				}
				switch {
				case !first || fault != nil:
				case len(found) == 0 || !found[0].keepsTime():
					fault = fmt.Errorf("data record %d does not say when it starts", record+1)
				default:
					fault = r.timeline.add(record, found[0].onset)
				}
				lists = append(lists, slices.DeleteFunc(found, func(l annotationList) bool { return len(l.texts) < 2 && l.keepsTime() })...)
				record++
			}
		})
		if err != nil {
			return nil, nil, err
		}
		first = false
	}
	if displaced && r.surplus > 0 {
		return nil, nil, fmt.Errorf("the file is %d bytes too long and its last data record is out of place, so bytes were added to "+
			"its samples; fetch it again, in binary mode", r.surplus)
	}
	if first {
		fault = errors.New("it has no annotation signal to say when its data records start")
	}
	if parser.malformed > 0 {
		r.file.Notef("%d annotations have no readable onset or duration, and are left out", parser.malformed)
	}
	return lists, fault, nil
}

func (r *reader) channels() (channels []raw.Channel, err error) {
	h := r.header
	placements := map[int64]*placement{}
	var skipped error
	for i, s := range h.signals {
		if s.isAnnotations() {
			continue
		}
		scale, err := s.scale()
		triggerMask := int64(0)
		if h.width == 3 && strings.EqualFold(s.label, "Status") {
			// BioSemi's codes are the levels themselves. The bits above these tell of the amplifier.
			scale, err, triggerMask = frames.Scale{Factor: 1, Divisor: 1}, nil, 1<<17-1
		}
		if s.perRecord == 0 {
			err = errors.New("it has no samples")
		}
		if err != nil {
			r.file.Notef("signal %q is skipped, because %v", s.label, err)
			skipped = fmt.Errorf("no signal can be read; signal %d (%q) cannot because %w", i+1, s.label, err)
			continue
		}
		if h.duration == 0 {
			return nil, errors.New("byte 244: data records last 0 seconds, so the signals have no rate")
		}
		if placements[s.perRecord] == nil {
			if placements[s.perRecord], err = r.timeline.place(s.perRecord); err != nil {
				return nil, fmt.Errorf("signal %q: %w", s.label, err)
			}
			r.noteGaps(placements[s.perRecord].axis)
		}
		place := placements[s.perRecord]
		digital := frames.Digital{Lane: r.lanes[i], Width: h.width, Scale: scale, DType: scale.DType(8 * h.width), Invalid: frames.NoInvalid}
		channels = append(channels, raw.Channel{
			Name: s.label, Unit: s.unit, DType: digital.DType, Axis: place.axis,
			Values: place.values(&r.timeline, digital, s.perRecord), Metadata: s.metadata(), TriggerMask: triggerMask,
		})
	}
	if channels == nil {
		return nil, skipped
	}
	return channels, nil
}

func (r *reader) noteGaps(axis *timef.Axis) {
	switch gaps := len(r.timeline.stretches) - 1; {
	case gaps == 0:
	case axis.Kind == timef.AxisRegular:
		r.file.Notef("the recording has gaps (%d), whose steps are missing", gaps)
	default:
		r.file.Notef("the recording has gaps (%d) that are very long or no whole number of steps, so its axis is irregular", gaps)
	}
}

func (s *signal) metadata() map[string]any {
	metadata := map[string]any{}
	for key, text := range map[string]string{"transducer": s.transducer, "prefilter": s.filters} {
		if text != "" {
			metadata[key] = text
		}
	}
	return metadata
}
