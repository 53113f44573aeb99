package parquet

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
)

var errDelta = errors.New("the delta encoding is malformed")

// decodeDeltas fills dst from DELTA_BINARY_PACKED data, and returns the bytes that follow. Sums wrap around.
func decodeDeltas[T uint32 | uint64](dst []T, data []byte) ([]byte, error) {
	r := thriftReader{data: data} // for its varints
	blockSize, miniblocks, count, value := r.uvarint(), r.uvarint(), r.uvarint(), T(r.varint())
	if r.err != nil || count != uint64(len(dst)) || miniblocks == 0 || blockSize == 0 || blockSize > 1<<30 ||
		miniblocks > blockSize || blockSize%(8*miniblocks) != 0 {
		return nil, errDelta
	}
	if len(dst) == 0 {
		return r.data, nil
	}
	perMiniblock := int(blockSize / miniblocks)
	for dst[0], dst = value, dst[1:]; len(dst) > 0 && r.err == nil; {
		least := T(r.varint())
		for _, width := range r.take(miniblocks) {
			n := min(perMiniblock, len(dst))
			if n == 0 {
				break
			}
			if width > 64 || packedSize(n, uint(width)) > len(r.data) {
				return nil, errDelta
			}
			unpack(dst[:n], r.data, uint(width))
			for i := range dst[:n] {
				value += least + dst[i]
				dst[i] = value
			}
			dst, r.data = dst[n:], r.data[min(len(r.data), packedSize(perMiniblock, uint(width))):]
		}
	}
	if r.err != nil {
		return nil, errDelta
	}
	return r.data, nil
}

// decodeLengthStrings reads DELTA_LENGTH_BYTE_ARRAY.
func decodeLengthStrings(dst []string, data []byte) error {
	lengths := make([]uint32, len(dst))
	data, err := decodeDeltas(lengths, data)
	if err != nil {
		return err
	}
	text := string(data)
	for i, length := range lengths {
		if int(length) > len(text) {
			return errShort
		}
		dst[i], text = text[:length], text[length:]
	}
	return nil
}

// decodePrefixStrings reads DELTA_BYTE_ARRAY.
func decodePrefixStrings(dst []string, data []byte) error {
	prefixes := make([]uint32, len(dst))
	suffixes, err := decodeDeltas(prefixes, data)
	if err != nil {
		return err
	}
	var total int64
	for _, prefix := range prefixes {
		total += int64(prefix)
	}
	if err := compress.CheckSize(total, compress.Limit(0, len(data))); err != nil {
		return err
	}
	if err := decodeLengthStrings(dst, suffixes); err != nil {
		return err
	}
	previous := ""
	for i, prefix := range prefixes {
		if int(prefix) > len(previous) {
			return errDelta
		}
		previous = previous[:prefix] + dst[i]
		dst[i] = previous
	}
	return nil
}

// appendDeltas writes DELTA_BINARY_PACKED.
func appendDeltas(dst []byte, values []int64) []byte {
	const blockSize, miniblocks, perMiniblock = 128, 4, 32
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, blockSize), miniblocks)
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	if len(values) == 0 {
		return append(dst, 0)
	}
	dst = binary.AppendVarint(dst, values[0])
	for ; len(values) > 1; values = values[min(blockSize, len(values)-1):] {
		var deltas [blockSize]int64
		n := min(blockSize, len(values)-1)
		for i := range n {
			deltas[i] = values[i+1] - values[i]
		}
		least := slices.Min(deltas[:n])
		for i := range n {
			deltas[i] -= least
		}
		dst = binary.AppendVarint(dst, least)
		widths := len(dst)
		dst = append(dst, make([]byte, miniblocks)...)
		for i := 0; i*perMiniblock < n; i++ {
			miniblock := block.View[uint64](deltas[i*perMiniblock:][:perMiniblock])
			width := bits.Len64(slices.Max(miniblock))
			dst[widths+i] = byte(width)
			dst = appendPacked(dst, miniblock, uint(width))
		}
	}
	return dst
}
