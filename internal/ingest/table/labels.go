package table

import "golang.org/x/text/unicode/norm"

// labels numbers the different texts of a column in the order of their first appearance.
type labels struct {
	codes map[string]uint64
	texts []string
	last  uint64
}

func (l *labels) code(text []byte) (code uint64, isNew bool) {
	if len(l.texts) > 0 && l.texts[l.last] == string(text) {
		return l.last, false
	}
	code, known := l.codes[string(text)]
	if !known {
		if l.codes == nil {
			l.codes = map[string]uint64{}
		}
		code, l.texts = uint64(len(l.texts)), append(l.texts, string(text))
		l.codes[l.texts[code]] = code
	}
	l.last = code
	return code, !known
}

func (l *labels) reset() {
	clear(l.codes)
	l.texts, l.last = l.texts[:0], 0
}

// keyring numbers the keys of a table. A table in order of time goes round its series again and again, so the key
// that followed the last one before is tried first.
type keyring struct {
	labels
	followers []uint64
}

// next returns the number of a key, however its accents are composed.
func (k *keyring) next(key []byte) uint64 {
	last := k.last
	if len(k.texts) > 0 && k.texts[k.followers[last]] == string(key) {
		k.last = k.followers[last]
		return k.last
	}
	code, known := k.codes[string(key)]
	if !known {
		var isNew bool
		if code, isNew = k.code(norm.NFC.Bytes(key)); isNew {
			k.followers = append(k.followers, code)
		}
	}
	k.followers[last], k.last = code, code
	return code
}
