package wfdb

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mewkiz/flac"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// decodeFLAC writes the levels of a FLAC file to scratch space, a sample of each channel in turn, because only
// decoding tells how many are whole. Damage ends the levels, and is returned as the second result.
func decodeFLAC(ctx context.Context, f *raw.File, signals []signal) (levels *io.SectionReader, damage, err error) {
	source, err := f.Stream()
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	stream, err := flac.New(source)
	if err != nil {
		return nil, nil, fmt.Errorf("the header says that it is FLAC, but: %w", err)
	}
	if bits := encodings[signals[0].format].bits; int(stream.Info.NChannels) != len(signals) || int(stream.Info.BitsPerSample) > bits {
		return nil, nil, fmt.Errorf("it has %d channels of %d bits, but the header says %d of %d",
			stream.Info.NChannels, stream.Info.BitsPerSample, len(signals), bits)
	}
	scratch, err := f.Scratch()
	if err != nil {
		return nil, nil, err
	}
	out := bufio.NewWriterSize(scratch, 256<<10)
	var block []byte
	size := int64(0)
	for ctx.Err() == nil {
		if block, damage = appendFLACFrame(block[:0], stream); damage != nil {
			break
		}
		if _, err := out.Write(block); err != nil {
			return nil, nil, err
		}
		size += int64(len(block))
	}
	if damage == io.EOF {
		damage = nil
	}
	return io.NewSectionReader(scratch, 0, size), damage, errors.Join(ctx.Err(), out.Flush())
}

func appendFLACFrame(levels []byte, stream *flac.Stream) (_ []byte, err error) {
	// The decoder indexes by what a damaged frame says before it checks the frame's CRC.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a damaged frame (%v)", fault)
		}
	}()
	frame, err := stream.ParseNext()
	if err != nil {
		return nil, err
	}
	for i := range int(frame.BlockSize) {
		for channel := range int(stream.Info.NChannels) {
			levels = le.AppendUint32(levels, uint32(frame.Subframes[channel].Samples[i]))
		}
	}
	return levels, nil
}
