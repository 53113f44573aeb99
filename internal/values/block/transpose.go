package block

import "encoding/binary"

// SplitBytes writes the first byte of every element of src to dst, then the second of each, and so on.
func SplitBytes(dst, src []byte, size int) {
	n := len(src) / size
	done := 0
	if size == 8 {
		done = splitEights(dst, src, n)
	}
	for plane := range size {
		out := dst[plane*n:][:n]
		for i := done; i < len(out); i++ {
			out[i] = src[i*size+plane]
		}
	}
}

// JoinBytes undoes SplitBytes.
func JoinBytes(dst, src []byte, size int) {
	n := len(src) / size
	plane := 0
	for ; plane+4 <= size; plane += 4 {
		a, b, c, d := src[plane*n:][:n], src[(plane+1)*n:][:n], src[(plane+2)*n:][:n], src[(plane+3)*n:][:n]
		for i := range a {
			word := uint32(a[i]) | uint32(b[i])<<8 | uint32(c[i])<<16 | uint32(d[i])<<24
			binary.LittleEndian.PutUint32(dst[i*size+plane:], word)
		}
	}
	for ; plane < size; plane++ {
		for i, b := range src[plane*n:][:n] {
			dst[i*size+plane] = b
		}
	}
}
