package wfdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// body is one signal file, with the signals that it holds.
type body struct {
	file    *raw.File
	signals []*signal
	// places are the signals' positions in the header.
	places   []int
	encoding encoding
	perFrame int64
	// size is in bytes, and whole is the frames that they hold.
	size, whole int64
	// decoded holds the levels of a FLAC file.
	decoded *io.SectionReader
}

// locate finds a file that a header names. Folders in the name are usually stale, so the file beside the header
// comes first, and no name leads out of the header's folder.
func locate(header *raw.File, name string) *raw.File {
	name = strings.ReplaceAll(name, `\`, "/")
	if beside := header.Sibling(filepath.Base(name)); beside != nil || !filepath.IsLocal(name) {
		return beside
	}
	return header.Sibling(name)
}

// readLanes returns the levels of each signal of a single-segment header, and their length in frames.
// A signal without a file has an empty lane.
func (r *reader) readLanes(ctx context.Context, f *raw.File, h *header) ([]frames.Lane, int64, error) {
	bodies, err := bodiesOf(f, h)
	if err != nil {
		return nil, 0, err
	}
	length := h.frames
	for i, b := range bodies {
		if err := r.measure(ctx, b, h.frames); err != nil {
			return nil, 0, err
		}
		if h.frames == 0 && i == 0 {
			length = b.whole
		}
		length = min(length, b.whole)
	}
	lanes := make([]frames.Lane, len(h.signals))
	for _, b := range bodies {
		if extra := b.whole - length; extra > 2+slices.MaxFunc(b.signals, bySkew).skew {
			f.Notef("%s holds %d frames after the record's %d, which are not stored", b.file.Base(), extra, length)
		}
		split, err := r.split(ctx, b, length)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", b.file.Base(), err)
		}
		if length == h.frames {
			if err := b.checkSums(split); err != nil {
				return nil, 0, err
			}
		}
		for i, place := range b.places {
			lanes[place] = split[i]
		}
	}
	return lanes, length, nil
}

func bySkew(a, b *signal) int { return int(a.skew - b.skew) }

func bodiesOf(f *raw.File, h *header) ([]*body, error) {
	var bodies []*body
	byName := map[string]*body{}
	for place := range h.signals {
		s := &h.signals[place]
		if s.file == absent {
			continue
		}
		b := byName[s.file]
		if b == nil {
			b = &body{file: locate(f, s.file), encoding: encodings[s.format]}
			if b.file == nil {
				return nil, fmt.Errorf("signal %d is in %s, which is not beside the header", place+1, s.file)
			}
			if strings.ContainsAny(s.file, `/\`) && filepath.Dir(b.file.Path) == filepath.Dir(f.Path) {
				f.Notef("the header names its signal files with a folder; those beside the header were used")
			}
			byName[s.file], bodies = b, append(bodies, b)
		} else if first := b.signals[0]; s.format != first.format || b.encoding.isFLAC() && s.perFrame != first.perFrame {
			return nil, fmt.Errorf("signals %d and %d share %s, so they must have the same format", b.places[0]+1, place+1, s.file)
		}
		b.signals, b.places, b.perFrame = append(b.signals, s), append(b.places, place), b.perFrame+s.perFrame
		if b.perFrame > maxSamplesPerFrame {
			return nil, fmt.Errorf("a frame of %s has more samples than the limit of %d", s.file, maxSamplesPerFrame)
		}
	}
	return bodies, nil
}

// measure finds how many whole frames a body has, and refuses one that has fewer than declared.
func (r *reader) measure(ctx context.Context, b *body, declared int64) (err error) {
	name, offset := b.file.Base(), b.signals[0].offset
	short := frames.Shortfall{Body: name, Frames: "frames", DeclaredFrames: declared}
	if b.encoding.isFLAC() {
		flac, err := frames.DecodeFLAC(ctx, b.file)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if flac.Channels != len(b.signals) || flac.Bits > b.encoding.bits {
			return fmt.Errorf("%s has %d channels of %d bits, but the header says %d of %d", name, flac.Channels, flac.Bits, len(b.signals), b.encoding.bits)
		}
		b.decoded = flac.Levels
		// The offset of a FLAC file counts samples.
		offset *= int64(len(b.signals) * b.encoding.width)
		b.size = b.decoded.Size()
		b.decoded = io.NewSectionReader(b.decoded, offset, max(0, b.size-offset))
		b.whole = b.decoded.Size() / (b.perFrame * int64(b.encoding.width))
		short.Body, short.Declared = name+", decoded,", offset+declared*b.perFrame*int64(b.encoding.width)
		if damage := flac.Damage; damage != nil {
			short.Body = fmt.Sprintf("%s, decoded up to its damage (%v),", name, damage)
			if declared == 0 && !r.opts.KeepsPartial() {
				return fmt.Errorf("%s is damaged after %d frames (%w); --keep-partial keeps them", name, b.whole, damage)
			}
		}
	} else {
		if b.size, err = b.file.Size(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		b.whole = b.encoding.samplesIn(max(0, b.size-offset)) / b.perFrame
		short.Declared = offset + b.encoding.bytesFor(declared*b.perFrame)
	}
	if b.whole >= declared {
		return nil
	}
	short.Found, short.WholeFrames = b.size, b.whole
	return short.Accept(b.file, r.opts)
}

func (r *reader) split(ctx context.Context, b *body, length int64) ([]frames.Lane, error) {
	widths := make([]int64, len(b.signals))
	if b.encoding.isFLAC() {
		for i := range widths {
			widths[i] = int64(b.encoding.width)
		}
		return r.store.Split(ctx, b.decoded, length*b.signals[0].perFrame, widths)
	}
	for i, s := range b.signals {
		widths[i] = s.perFrame * int64(b.encoding.width)
	}
	source, err := b.file.Stream()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if err := skipPreamble(source, min(b.signals[0].offset, b.size)); err != nil {
		return nil, err
	}
	return r.store.Split(ctx, unpacked(source, b.signals), length, widths)
}

func skipPreamble(source io.Reader, size int64) error {
	const laterMATLAB = "MATLAB "
	start := make([]byte, min(size, int64(len(laterMATLAB))))
	if _, err := io.ReadFull(source, start); err != nil || size == int64(len(start)) {
		return err
	}
	// The samples of version 5 cannot begin within its 128 bytes of text.
	if string(start) == laterMATLAB && size < 128 {
		return errors.New("the header describes a MATLAB file of version 4, but this is a later one; save it again with -v4")
	}
	_, err := io.CopyN(io.Discard, source, size-int64(len(start)))
	return err
}

// checkSums notes signals whose samples do not add up to their checksum. It is no error, because many published
// headers have wrong checksums.
func (b *body) checkSums(lanes []frames.Lane) error {
	for i, s := range b.signals {
		if s.checksum == 0 || s.skew != 0 {
			continue
		}
		sum := uint16(0)
		if err := lanes[i].Scan(b.encoding.width, func(levels []byte) { sum += sumLevels(levels, b.encoding.width) }); err != nil {
			return err
		}
		if sum != uint16(s.checksum) {
			b.file.Notef("the samples do not add up to the header's checksums; if the files were not edited, fetch them again")
			return nil
		}
	}
	return nil
}

func sumLevels(levels []byte, width int) (sum uint16) {
	for width == 2 && len(levels) >= 32 {
		// Whole words are added up, and so are their first and third levels alone. The difference has the other two,
		// and the sums are emptied before a level's carries reach the next but one.
		const evenLevels = 0x0000ffff0000ffff
		var all, even uint64
		part := levels[:min(len(levels)&^31, 1<<18)]
		for levels = levels[len(part):]; len(part) >= 32; part = part[32:] {
			a, b, c, d := le.Uint64(part), le.Uint64(part[8:]), le.Uint64(part[16:]), le.Uint64(part[24:])
			all, even = all+a+b+c+d, even+a&evenLevels+b&evenLevels+c&evenLevels+d&evenLevels
		}
		odd := (all - even) >> 16
		sum += uint16(even) + uint16(even>>32) + uint16(odd) + uint16(odd>>32)
	}
	for ; len(levels) > 0; levels = levels[width:] {
		sum += le.Uint16(levels)
	}
	return sum
}
