package frames

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/mewkiz/flac"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// FLAC is a decoded FLAC file.
type FLAC struct {
	Channels, Bits int
	// Declared is the number of frames that the header states, or 0.
	Rate, Declared int64
	// Levels holds little-endian int32 values, a sample of each channel in turn.
	Levels *io.SectionReader
	// Damage is what ended the levels early.
	Damage error
}

// DecodeFLAC writes the levels of a file to scratch space, because only decoding tells how many are whole.
func DecodeFLAC(ctx context.Context, f *raw.File) (*FLAC, error) {
	source, err := f.Stream()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	stream, err := flac.New(source)
	if err != nil {
		return nil, fmt.Errorf("it is not FLAC, or is damaged: %w", err)
	}
	scratch, err := f.Scratch()
	if err != nil {
		return nil, err
	}
	info := stream.Info
	decoded := &FLAC{Channels: int(info.NChannels), Bits: int(info.BitsPerSample), Rate: int64(info.SampleRate), Declared: int64(info.NSamples)}
	out := bufio.NewWriterSize(scratch, 256<<10)
	var block []byte
	size := int64(0)
	for ctx.Err() == nil {
		if block, decoded.Damage = appendFLACFrame(block[:0], stream); decoded.Damage != nil {
			break
		}
		if _, err := out.Write(block); err != nil {
			return nil, err
		}
		size += int64(len(block))
	}
	if decoded.Damage == io.EOF {
		decoded.Damage = nil
	}
	decoded.Levels = io.NewSectionReader(scratch, 0, size)
	return decoded, errors.Join(ctx.Err(), out.Flush())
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
			levels = binary.LittleEndian.AppendUint32(levels, uint32(frame.Subframes[channel].Samples[i]))
		}
	}
	return levels, nil
}
