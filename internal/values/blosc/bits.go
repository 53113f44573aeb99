package blosc

import "encoding/binary"

// splitBits turns each plane of n bytes, a multiple of 8, into eight rows: the lowest bit of every byte, then the next.
func splitBits(dst, src []byte, n int) {
	for ; len(src) > 0; dst, src = dst[n:], src[n:] {
		for i := range n / 8 {
			square := transpose(binary.LittleEndian.Uint64(src[8*i:]))
			for bit := range 8 {
				dst[bit*(n/8)+i] = byte(square >> (8 * bit))
			}
		}
	}
}

// joinBits undoes splitBits.
func joinBits(dst, src []byte, n int) {
	for ; len(src) > 0; dst, src = dst[n:], src[n:] {
		for i := range n / 8 {
			var square uint64
			for bit := range 8 {
				square |= uint64(src[bit*(n/8)+i]) << (8 * bit)
			}
			binary.LittleEndian.PutUint64(dst[8*i:], transpose(square))
		}
	}
}

// transpose mirrors a square of 8 by 8 bits, a row to a byte, by swapping ever larger corners.
func transpose(square uint64) uint64 {
	swap := (square ^ square>>7) & 0x00AA00AA00AA00AA
	square ^= swap ^ swap<<7
	swap = (square ^ square>>14) & 0x0000CCCC0000CCCC
	square ^= swap ^ swap<<14
	swap = (square ^ square>>28) & 0x00000000F0F0F0F0
	return square ^ swap ^ swap<<28
}
