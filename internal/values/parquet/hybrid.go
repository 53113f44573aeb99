package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/timeloom/timeloom/internal/values/block"
)

// This file has Parquet's hybrid of run-length encoding and bit packing, which holds levels and dictionary codes.

var errShort = errors.New("the page ends before its values do")

// run is n repeats of a value, or n values at the start of packed.
type run struct {
	n        int
	value    uint32
	packed   []byte
	isPacked bool
}

// nextRun takes a run from the front of data, and cuts it to at most limit values.
func nextRun(data *[]byte, width uint, limit int) (run, error) {
	header, size := binary.Uvarint(*data)
	if size <= 0 || header>>32 != 0 {
		return run{}, errShort
	}
	rest := (*data)[size:]
	count := int(header >> 1)
	if header&1 == 1 {
		n := min(8*count, limit)
		if packedSize(n, width) > len(rest) {
			return run{}, errShort
		}
		*data = rest[min(len(rest), count*int(width)):]
		return run{n: n, packed: rest, isPacked: true}, nil
	}
	size = packedSize(1, width)
	if size > len(rest) {
		return run{}, errShort
	}
	var value uint32
	for i, b := range rest[:size] {
		value |= uint32(b) << (8 * i)
	}
	if uint64(value)>>width != 0 {
		return run{}, errors.New("a repeated value is wider than its encoding")
	}
	*data = rest[size:]
	return run{n: min(count, limit), value: value}, nil
}

func decodeHybrid[T uint8 | uint16 | uint32](dst []T, data []byte, width uint, unpack func([]T, []byte, uint)) error {
	for len(dst) > 0 {
		r, err := nextRun(&data, width, len(dst))
		if err != nil {
			return err
		}
		if r.isPacked {
			unpack(dst[:r.n], r.packed, width)
		} else {
			block.Fill(dst[:r.n], T(r.value))
		}
		dst = dst[r.n:]
	}
	return nil
}

// isConstant reports whether the first n values are stored as repeats of value.
func isConstant(data []byte, width uint, n int, value uint16) bool {
	for n > 0 {
		r, err := nextRun(&data, width, n)
		if err != nil || r.isPacked || r.value != uint32(value) {
			return false
		}
		n -= r.n
	}
	return true
}

func appendRepeats(dst []byte, value uint16, n int, width uint) []byte {
	if n == 0 {
		return dst
	}
	dst = binary.AppendUvarint(dst, uint64(n)<<1)
	return binary.LittleEndian.AppendUint16(dst, value)[:len(dst)+packedSize(1, width)]
}

func appendPackedHeader(dst []byte, groups int) []byte {
	return binary.AppendUvarint(dst, uint64(groups)<<1|1)
}

// appendPackedRun pads the values to a multiple of 8, so only a last run may have another number.
func appendPackedRun(dst []byte, values []uint16, width uint) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst = appendPackedHeader(dst, groups)
	end := len(dst) + groups*int(width)
	if width == 16 {
		dst = append(dst, block.View[byte](values)...)
	} else {
		dst = appendPacked(dst, values, width)
	}
	return append(dst, make([]byte, end-len(dst))...)
}

func appendHybrid(dst []byte, values []uint16, width uint) []byte {
	const minRepeats = 8
	pending := 0 // where the values start that wait to be packed
	for at := 0; at < len(values); {
		end := at + 1
		for end < len(values) && values[end] == values[at] {
			end++
		}
		if end-at < minRepeats {
			at += 8
			continue
		}
		dst = appendRepeats(appendPackedRun(dst, values[pending:at], width), values[at], end-at, width)
		pending, at = end, end
	}
	return appendPackedRun(dst, values[pending:], width)
}
