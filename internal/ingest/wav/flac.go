package wav

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// FLAC reads a file as the WAV file of the same sound would be read.
type FLAC struct{}

// Name returns "FLAC".
func (FLAC) Name() string { return "FLAC" }

// Detect goes by the extension, since WFDB's signal files may start alike.
func (FLAC) Detect(f *raw.File, head []byte) raw.Match {
	switch {
	case f.Ext() == ".flac":
		return raw.Certain
	case bytes.HasPrefix(head, []byte("fLaC")):
		return raw.Possible
	}
	return raw.NoMatch
}

// Read emits the file's record.
func (FLAC) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	flac, err := frames.DecodeFLAC(ctx, f)
	if err != nil {
		return err
	}
	h := &header{channels: flac.Channels, width: 4, rate: flac.Rate}
	length := flac.Levels.Size() / int64(h.channels*h.width)
	// Tags may follow the last frame, so damage counts only where frames are missing, or might be.
	if length == 0 || length < flac.Declared || flac.Declared == 0 && flac.Damage != nil {
		problem := fmt.Sprintf("the file is damaged or cut short after %d frames", length)
		if length == 0 || !opts.KeepsPartial() {
			return fmt.Errorf("%s; fetch it again, or keep those with --keep-partial", problem)
		}
		f.Notef("%s, which are kept (--keep-partial)", problem)
	}
	values := frames.Decoded{Width: h.width, DType: timef.Int32, Decode: atTop[int32](32 - flac.Bits)}
	if flac.Bits <= 16 {
		values.DType, values.Decode = timef.Int16, atTop[int16](16-flac.Bits)
	}
	return emitAudio(ctx, f, flac.Levels, h, length, values, emit)
}

// atTop moves levels to the top of their type, so that full scale does not depend on the number of bits.
func atTop[T int16 | int32](shift int) func(*tensor.Tensor, []byte) {
	return func(values *tensor.Tensor, levels []byte) {
		samples := tensor.Data[T](values)
		for i := range samples {
			samples[i] = T(binary.LittleEndian.Uint32(levels[4*i:]) << shift)
		}
	}
}
