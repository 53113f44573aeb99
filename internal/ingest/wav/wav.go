// Package wav reads WAV audio with the values and types that SciPy gives, and FLAC like it.
package wav

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Format reads a file as one record.
type Format struct{}

// Name returns "WAV".
func (Format) Name() string { return "WAV" }

// Detect goes by the first bytes, and else by the extension.
func (Format) Detect(f *raw.File, head []byte) raw.Match {
	switch {
	case isWAV(head):
		return raw.Certain
	case f.Ext() == ".wav":
		return raw.Likely
	}
	return raw.NoMatch
}

func isWAV(head []byte) bool {
	return len(head) >= 12 && slices.Contains([]string{"RIFF", "RIFX", "RF64", "BW64"}, string(head[:4])) && string(head[8:12]) == "WAVE"
}

// Read emits the file's record.
func (Format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	file, err := f.Open()
	if err != nil {
		return err
	}
	h, err := readHeader(file)
	if err != nil {
		return err
	}
	values, err := h.decoder()
	if err != nil {
		return err
	}
	length, err := h.countFrames(f, file.Size()-h.dataStart, opts)
	if err != nil {
		return err
	}
	if stray := h.strayBytes(file); stray >= int64(h.channels*h.width) {
		f.Notef("%d bytes after the samples are not stored; if the recorder was cut off, they are samples that the header does not count", stray)
	}
	return emitAudio(ctx, f, file, h, length, values, emit)
}

// emitAudio emits a record of so many frames, which lie in file as the header says.
func emitAudio(ctx context.Context, f *raw.File, file io.ReaderAt, h *header, length int64, values frames.Decoded, emit func(*raw.Record) error) error {
	period, err := timef.PeriodOfRate(big.NewRat(h.rate, 1))
	if err != nil {
		return err
	}
	lanes := []frames.Lane{frames.LaneOf(file, h.dataStart, length*int64(h.channels*h.width))}
	if h.channels > 1 {
		lanes, err = frames.NewStore(f).Split(ctx, lanes[0].Reader(), length, slices.Repeat([]int64{int64(h.width)}, h.channels))
		if err != nil {
			return err
		}
	}
	record, axis := &raw.Record{}, timef.RegularAxis(period)
	for i, lane := range lanes {
		channel := values
		channel.Lane = lane
		name := "audio"
		if h.channels > 1 {
			name += "_" + strconv.Itoa(i)
		}
		record.Channels = append(record.Channels, raw.Channel{Name: name, DType: values.DType, Axis: axis, Values: &channel, Audio: true})
	}
	return emit(record)
}

func (h *header) countFrames(f *raw.File, found int64, opts *raw.Options) (int64, error) {
	frameBytes := int64(h.channels * h.width)
	switch {
	case h.dataSize > found:
		return found / frameBytes, frames.Shortfall{
			Body: "the data chunk", Frames: "frames", Declared: h.dataSize, Found: found,
			DeclaredFrames: h.dataSize / frameBytes, WholeFrames: found / frameBytes,
		}.Accept(f, opts)
	case h.dataSize >= 0:
		found = h.dataSize
	default:
		f.Notef("the header does not give the length of the samples, so they run to the end of the file")
	}
	if found < frameBytes {
		return 0, errors.New("the file has no samples")
	}
	return found / frameBytes, nil
}

// decoder returns the values of a channel, without their lane.
func (h *header) decoder() (frames.Decoded, error) {
	d := frames.Decoded{Width: h.width}
	if h.bigEndian {
		d.Decode = frames.SwapBytes
	}
	switch kind := [2]int{int(h.tag), h.width}; kind {
	case [2]int{tagPCM, 1}:
		d.DType = timef.Uint8
	case [2]int{tagPCM, 2}:
		d.DType = timef.Int16
	case [2]int{tagPCM, 3}:
		d.DType, d.Decode = timef.Int32, h.widen24
	case [2]int{tagPCM, 4}:
		d.DType = timef.Int32
	case [2]int{tagFloat, 4}:
		d.DType = timef.Float32
	case [2]int{tagFloat, 8}:
		d.DType = timef.Float64
	case [2]int{tagALaw, 1}:
		d.DType, d.Decode = timef.Int16, expander(aLaw)
	case [2]int{tagMuLaw, 1}:
		d.DType, d.Decode = timef.Int16, expander(muLaw)
	default:
		return d, fmt.Errorf("TimeF cannot hold these samples of %d bits; convert them to 32-bit PCM or to floats", 8*h.width)
	}
	return d, nil
}

// widen24 puts the 24 bits at the top of 32, so that full scale is the same as in 32-bit files.
func (h *header) widen24(values *tensor.Tensor, samples []byte) {
	low, high := 0, 2
	if h.bigEndian {
		low, high = 2, 0
	}
	wide := tensor.Data[int32](values)
	for i := range wide {
		sample := samples[3*i : 3*i+3]
		wide[i] = int32(sample[high])<<24 | int32(sample[1])<<16 | int32(sample[low])<<8
	}
}

func expander(expand func(byte) int16) func(*tensor.Tensor, []byte) {
	return func(values *tensor.Tensor, samples []byte) {
		linear := tensor.Data[int16](values)
		for i, sample := range samples {
			linear[i] = expand(sample)
		}
	}
}

// aLaw and muLaw expand the 8-bit codes of ITU-T G.711: a sign, three bits of exponent and four of mantissa.
func aLaw(code byte) int16 {
	code ^= 0x55
	magnitude := int16(code&0xf)<<4 + 8
	if exponent := code >> 4 & 7; exponent > 0 {
		magnitude = (magnitude + 0x100) << (exponent - 1)
	}
	if code&0x80 == 0 {
		return -magnitude
	}
	return magnitude
}

func muLaw(code byte) int16 {
	const bias = 0x84
	code = ^code
	magnitude := (int16(code&0xf)<<3+bias)<<(code>>4&7) - bias
	if code&0x80 != 0 {
		return -magnitude
	}
	return magnitude
}
