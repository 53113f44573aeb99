package table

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
