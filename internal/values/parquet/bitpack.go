package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/timeloom/timeloom/internal/values/block"
)

func packedSize(n int, width uint) int { return (n*int(width) + 7) / 8 }

// unpack fills dst with values of width bits, lowest bit first. src must hold them all.
func unpack[T uint8 | uint16 | uint32 | uint64](dst []T, src []byte, width uint) {
	mask := uint64(1)<<width - 1
	for i := range dst {
		bit := uint(i) * width
		at, shift := int(bit/8), bit%8
		var word uint64
		if at+8 <= len(src) {
			word = binary.LittleEndian.Uint64(src[at:]) >> shift
			if shift+width > 64 {
				word |= uint64(src[at+8]) << (64 - shift)
			}
		} else {
			var padded [8]byte
			copy(padded[:], src[at:])
			word = binary.LittleEndian.Uint64(padded[:]) >> shift
		}
		dst[i] = T(word & mask)
	}
}

// unpack16 is unpack for widths up to 16, eight values at a time. It is faster if src goes on after the values.
func unpack16(dst []uint16, src []byte, width uint) {
	if width == 16 {
		copy(block.View[byte](dst), src)
		return
	}
	done := unpackVectorised(dst, src, width)
	unpack16Portable(dst[done:], src[packedSize(done, width):], width)
}

func unpack16Portable(dst []uint16, src []byte, width uint) {
	width &= 15
	mask := uint16(1)<<width - 1
	for len(dst) >= 8 && len(src) >= 16 {
		low := binary.LittleEndian.Uint64(src)
		high := binary.LittleEndian.Uint64(src[width/2:]) >> (width % 2 * 4)
		dst[0], dst[1] = uint16(low)&mask, uint16(low>>width)&mask
		dst[2], dst[3] = uint16(low>>(2*width))&mask, uint16(low>>(3*width))&mask
		dst[4], dst[5] = uint16(high)&mask, uint16(high>>width)&mask
		dst[6], dst[7] = uint16(high>>(2*width))&mask, uint16(high>>(3*width))&mask
		dst, src = dst[8:], src[width:]
	}
	unpack(dst, src, width)
}

// appendPacked appends values of width bits, and zeros up to a whole number of bytes.
func appendPacked[T uint8 | uint16 | uint64](dst []byte, values []T, width uint) []byte {
	end := len(dst) + packedSize(len(values), width)
	dst = slices.Grow(dst, end+8-len(dst))
	var word uint64
	var filled uint
	for _, value := range values {
		word |= uint64(value) << filled
		if filled += width; filled >= 64 {
			dst = binary.LittleEndian.AppendUint64(dst, word)
			filled -= 64
			word = uint64(value) >> (width - filled)
		}
	}
	return binary.LittleEndian.AppendUint64(dst, word)[:end]
}
