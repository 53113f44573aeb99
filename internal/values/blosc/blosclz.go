package blosc

// decodeBloscLZ fills dst from Blosc's own codec. A control byte below 32 starts that many literals and one more.
// Any other starts a match, with its length in the top three bits and the high part of its distance in the rest.
func decodeBloscLZ(dst, src []byte) error {
	const longMatch, farthestNear = 7, 1<<13 - 1
	in, out := 0, 0
	next := func() int { // past the end it gives zeros, which the last check notices
		if in++; in > len(src) {
			return 0
		}
		return int(src[in-1])
	}
	for control := next() & 31; ; control = next() {
		if control < 32 {
			length := control + 1
			if in+length > len(src) || out+length > len(dst) {
				return errMalformed
			}
			copy(dst[out:], src[in:in+length])
			in, out = in+length, out+length
		} else {
			length := control>>5 + 2
			for more := 255; control>>5 == longMatch && more == 255; length += more {
				more = next()
			}
			distance := control&31<<8 | next()
			if distance == farthestNear {
				distance += next() << 8
				distance += next()
			}
			if distance++; distance > out || out+length > len(dst) {
				return errMalformed
			}
			for from, end := out-distance, out+length; out < end; {
				out += copy(dst[out:end], dst[from:out])
			}
		}
		if in >= len(src) {
			break
		}
	}
	if in != len(src) || out != len(dst) {
		return errMalformed
	}
	return nil
}
