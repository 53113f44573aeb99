package frames

import "unicode/utf8"

// Text reads bytes as UTF-8, or as Latin-1 if they are not valid UTF-8, which it reports.
func Text(data []byte) (text string, latin1 bool) {
	if utf8.Valid(data) {
		return string(data), false
	}
	runes := make([]rune, len(data))
	for i, b := range data {
		runes[i] = rune(b)
	}
	return string(runes), true
}
