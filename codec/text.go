package codec

import (
	"bytes"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/text"
)

// appendISO writes a time.Time, LocalTime, Date or TimeOfDay as Python's isoformat does, keeping nanoseconds.
func appendISO(out []byte, value any, separator byte) []byte {
	switch v := value.(type) {
	case Date:
		return v.AppendFormat(out, time.DateOnly)
	case TimeOfDay:
		return appendClock(out, time.Time{}.Add(time.Duration(v)))
	case LocalTime:
		return appendClock(append(v.AppendFormat(out, time.DateOnly), separator), v.Time)
	}
	t := value.(time.Time)
	out = appendClock(append(t.AppendFormat(out, time.DateOnly), separator), t)
	if _, offset := t.Zone(); offset%60 != 0 {
		return t.AppendFormat(out, "-07:00:00")
	}
	return t.AppendFormat(out, "-07:00")
}

func appendClock(out []byte, t time.Time) []byte {
	switch {
	case t.Nanosecond() == 0:
		return t.AppendFormat(out, "15:04:05")
	case t.Nanosecond()%1000 == 0:
		return t.AppendFormat(out, "15:04:05.000000")
	}
	return t.AppendFormat(out, "15:04:05.000000000")
}

// decodeRune is utf8.DecodeRuneInString that also takes a lone surrogate, which Python's text can hold, in the three
// bytes that UTF-8's pattern gives it. The size is 0 for anything else that is invalid.
func decodeRune(s string) (rune, int) {
	if r, size := utf8.DecodeRuneInString(s); r != utf8.RuneError || size == 3 {
		return r, size
	}
	if len(s) >= 3 && s[0] == 0xed && s[1]&0xe0 == 0xa0 && s[2]&0xc0 == 0x80 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.RuneError, 0
}

// appendRune is the inverse of decodeRune.
func appendRune(out []byte, r rune) []byte {
	if r >= 0xd800 && r <= 0xdfff {
		return append(out, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(out, r)
}

func isPythonText(s string) bool {
	if utf8.ValidString(s) {
		return true
	}
	for s != "" {
		_, size := decodeRune(s)
		if size == 0 {
			return false
		}
		s = s[size:]
	}
	return true
}

func notUTF8(s string) error { return unsupported("the text %.40q is not valid UTF-8", s) }

// firstInvalid returns the offset of the first byte that is not UTF-8, or -1.
func firstInvalid(s string) int {
	if utf8.ValidString(s) {
		return -1
	}
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], "\ufffd") {
			return i
		}
	}
	return -1
}

// readLines passes r on in pieces that end with a line, or with the input. A piece is one allocation, which the
// strings decoded from it share. Lines end with one of the bytes in ends. use returns how much it has used; the rest
// starts the next piece.
func readLines(r io.Reader, ends string, limit int64, use func(piece string, last bool) (int, error)) error {
	r = text.NewReader(r, nil)
	var pending []byte
	for {
		// Reading as much again keeps the work on a long row linear.
		want := max(flushBytes, min(int64(len(pending)), limit-int64(len(pending))+1))
		buffer := bytes.NewBuffer(pending)
		n, err := buffer.ReadFrom(io.LimitReader(r, want))
		if err != nil {
			return err
		}
		pending = buffer.Bytes()
		last, end := n < want, len(pending)
		if !last { // not after the last byte, which may be the CR of a CRLF
			end = bytes.LastIndexAny(pending[:end-1], ends) + 1
			if end > 0 && pending[end-1] == '\r' && pending[end] == '\n' {
				end++
			}
		}
		used, err := use(string(pending[:end]), last)
		if err != nil || last {
			return err
		}
		if pending = pending[:copy(pending, pending[used:])]; int64(len(pending)) > limit {
			return tooLarge("a row holds", limit)
		}
	}
}
