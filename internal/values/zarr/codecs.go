package zarr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/tensor"
)

const (
	bloscCodec = "blosc"
	crcCodec   = "crc32c"
	maxCodecs  = 8
)

var (
	compressors = map[string]compress.Codec{"gzip": compress.Gzip, "zstd": compress.Zstd}
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
)

// chain is the codecs that turn a chunk into bytes.
type chain struct {
	isDelta     bool
	isBigEndian bool
	wrappers    []string // from bytes to bytes, in the order of encoding
}

func parseChain(dtype tensor.DType, codecs []named) (c chain, err error) {
	serializer := "bytes"
	if dtype == tensor.String {
		serializer = "vlen-utf8"
	}
	isSerialized := false
	for _, codec := range codecs {
		settings := codec.Configuration
		_, isCompressor := compressors[codec.Name]
		switch {
		case codec.Name == "numcodecs.delta" && !isSerialized && !c.isDelta && dtype == tensor.Int64 &&
			(settings.DType == "int64" || settings.DType == "<i8") && (settings.AsType == "" || settings.AsType == settings.DType):
			c.isDelta = true
		case codec.Name == serializer && !isSerialized:
			isSerialized, c.isBigEndian = true, settings.Endian == "big"
		case isSerialized && len(c.wrappers) < maxCodecs && (isCompressor || codec.Name == bloscCodec || codec.Name == crcCodec):
			c.wrappers = append(c.wrappers, codec.Name)
		default:
			return c, fmt.Errorf("codec %q is not supported there", codec.Name)
		}
	}
	if !isSerialized {
		return c, fmt.Errorf("the codec %q is missing", serializer)
	}
	return c, nil
}

func cutCRC(data []byte) ([]byte, error) {
	end := len(data) - 4
	if end < 0 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errors.New("it does not match its checksum")
	}
	return data[:end], nil
}

func appendCRC(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// decodeChunk returns the n elements of a stored chunk, in d's memory.
func (d *Decoder) decodeChunk(a *Array, data []byte, n int) (values block.Vector, err error) {
	// Text takes at least its lengths. The slack is for a checksum, or for one compressor within another.
	needed := int64(n) * int64(cmp.Or(a.DType.Size(), 4))
	limit := compress.Limit(needed+needed/8, len(data))
	for i, wrapper := range slices.Backward(a.codecs.wrappers) {
		switch wrapper {
		case crcCodec:
			data, err = cutCRC(data)
		case bloscCodec:
			if data, err = d.blosc.Decode(d.unwrapped[i], data, limit); err == nil {
				d.unwrapped[i] = data
			}
		default:
			data, err = compress.DecodeUnsized(compressors[wrapper], data, limit)
		}
		if err != nil {
			return values, err
		}
	}
	if a.DType == tensor.String {
		return d.decodeStrings(data, n)
	}
	size := a.DType.Size()
	if len(data) != n*size {
		return values, fmt.Errorf("it decodes to %d bytes, and its shape needs %d", len(data), n*size)
	}
	for at := 0; a.codecs.isBigEndian && at < len(data); at += size {
		slices.Reverse(data[at : at+size])
	}
	if a.codecs.isDelta {
		sums := block.View[int64](data)
		for i := 1; i < n; i++ {
			sums[i] += sums[i-1]
		}
	}
	if a.DType == tensor.Bool && slices.Max(data) > 1 {
		return values, errors.New("a boolean is neither 0 nor 1")
	}
	return block.Vector{DType: a.DType, Bytes: data}, nil
}

func (d *Decoder) decodeStrings(data []byte, n int) (block.Vector, error) {
	errStrings := errors.New("it does not hold as many UTF-8 strings as its shape needs")
	if len(data) < 4+4*n || int(binary.LittleEndian.Uint32(data)) != n {
		return block.Vector{}, errStrings
	}
	data = data[4:]
	d.strings.Reset(tensor.String, n)
	for i := range n {
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
			return block.Vector{}, errStrings
		}
		text := data[4:][:binary.LittleEndian.Uint32(data)]
		if !utf8.Valid(text) {
			return block.Vector{}, errStrings
		}
		d.strings.Strings[i], data = string(text), data[4+len(text):]
	}
	return d.strings, nil
}
