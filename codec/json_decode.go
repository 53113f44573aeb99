package codec

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDigits is Python's own bound on an integer in text, whose conversion takes quadratic time.
const maxDigits = 4300

// jsonDecoder parses documents one after another. Strings without escapes share the document's memory.
type jsonDecoder struct {
	compact   bool
	text      string
	at        int
	firstLine int

	// The items and members of all open containers, innermost last.
	items   []any
	members []Member
	lists   slab[any]
	objects slab[Member]
	scratch []byte
}

func (d *jsonDecoder) document(text string, firstLine int) (any, error) {
	d.text, d.at, d.firstLine = text, 0, firstLine
	value, err := d.value(0)
	if err != nil {
		return nil, err
	}
	if d.peek(); d.at < len(text) {
		return nil, d.expected("the end after one value")
	}
	return value, nil
}

func (d *jsonDecoder) place() string {
	before := d.text[:d.at]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("JSON line %d, column %d", d.firstLine+strings.Count(before, "\n"), column)
}

func (d *jsonDecoder) expected(what string) error {
	if d.at >= len(d.text) {
		return malformed("%s: expected %s, but the text ends; it may be cut short", d.place(), what)
	}
	return malformed("%s: expected %s, found %.12q", d.place(), what, d.text[d.at:])
}

// peek skips white space and returns the next byte, or 0 at the end.
func (d *jsonDecoder) peek() byte {
	for ; d.at < len(d.text); d.at++ {
		if b := d.text[d.at]; b > ' ' || b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return b
		}
	}
	return 0
}

func (d *jsonDecoder) value(depth int) (any, error) {
	switch d.peek() {
	case '"':
		return d.string()
	case '{':
		return d.object(depth)
	case '[':
		return d.array(depth)
	case 't':
		return true, d.word("true", true)
	case 'f':
		return false, d.word("false", true)
	case 'n':
		return nil, d.word("null", true)
	case 'N':
		return math.NaN(), d.word("NaN", !d.compact)
	case 'I':
		return math.Inf(1), d.word("Infinity", !d.compact)
	}
	return d.number()
}

func (d *jsonDecoder) word(word string, allowed bool) error {
	if !strings.HasPrefix(d.text[d.at:], word) {
		return d.expected("a value")
	}
	if !allowed {
		return malformed("%s: %s is not JSON; only Python's style reads it", d.place(), word)
	}
	d.at += len(word)
	return nil
}

// open steps into a container, and out again if it is empty.
func (d *jsonDecoder) open(closer byte, depth int) (more bool, err error) {
	if depth >= maxDepth {
		return false, fmt.Errorf("%s: %w", d.place(), errTooDeep)
	}
	d.at++
	if d.peek() == closer {
		d.at++
		return false, nil
	}
	return true, nil
}

// next steps over what follows an item.
func (d *jsonDecoder) next(closer byte) (more bool, err error) {
	b := d.peek()
	if b != ',' && b != closer {
		return false, d.expected("',' or '" + string(closer) + "'")
	}
	d.at++
	return b == ',', nil
}

func (d *jsonDecoder) array(depth int) (any, error) {
	first := len(d.items)
	more, err := d.open(']', depth)
	for more {
		var item any
		if item, err = d.value(depth + 1); err != nil {
			break
		}
		d.items = push(d.items, item)
		more, err = d.next(']')
	}
	if err != nil {
		return nil, err
	}
	list := d.lists.clone(d.items[first:])
	d.items = d.items[:first]
	return list, nil
}

func (d *jsonDecoder) object(depth int) (any, error) {
	first := len(d.members)
	more, err := d.open('}', depth)
	for more {
		var member Member
		if d.peek() != '"' {
			return nil, d.expected("a key in double quotes")
		}
		if member.Key, err = d.string(); err != nil {
			break
		}
		if d.peek() != ':' {
			return nil, d.expected("':'")
		}
		d.at++
		if member.Value, err = d.value(depth + 1); err != nil {
			break
		}
		d.members = append(d.members, member)
		more, err = d.next('}')
	}
	if err != nil {
		return nil, err
	}
	object := Object(d.objects.clone(d.members[first:])).withoutRepeats()
	d.members = d.members[:first]
	return object, nil
}

func (d *jsonDecoder) string() (string, error) {
	text, start := d.text, d.at+1
	i := skipPlain(text, start)
	if i < len(text) && text[i] == '"' {
		d.at = i + 1
		return text[start:i], nil
	}
	d.at = i
	return d.restOfString(start)
}

func (d *jsonDecoder) restOfString(start int) (string, error) {
	unescaped := d.scratch[:0]
	for d.at < len(d.text) {
		switch b := d.text[d.at]; {
		case b == '"':
			s := d.text[start:d.at]
			if d.at++; len(unescaped) > 0 {
				d.scratch = append(unescaped, s...)
				s = string(d.scratch)
			}
			return s, nil
		case b == '\\':
			unescaped = append(unescaped, d.text[start:d.at]...)
			r, err := d.escape()
			if err != nil {
				return "", err
			}
			unescaped, start = appendRune(unescaped, r), d.at
		case b < ' ':
			return "", d.expected("a closing quote or an escape")
		case b < utf8.RuneSelf:
			d.at++
		default:
			r, size := utf8.DecodeRuneInString(d.text[d.at:])
			if r == utf8.RuneError && size == 1 {
				return "", d.expected("UTF-8")
			}
			d.at += size
		}
	}
	return "", d.expected("a closing quote")
}

func (d *jsonDecoder) escape() (rune, error) {
	if d.at+1 < len(d.text) {
		if i := strings.IndexByte(`"\/bfnrt`, d.text[d.at+1]); i >= 0 {
			d.at += 2
			return rune("\"\\/\b\f\n\r\t"[i]), nil
		}
	}
	r, ok := unicodeEscape(d.text[d.at:])
	if !ok {
		return 0, d.expected("an escape such as \\n or \\u00e9")
	}
	if utf16.IsSurrogate(r) {
		low, _ := unicodeEscape(d.text[d.at+6:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			d.at, r = d.at+6, pair
		} else if d.compact {
			return 0, d.expected("both halves of a surrogate pair")
		}
	}
	d.at += 6
	return r, nil
}

func unicodeEscape(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// digits steps over digits, and appends them to n for as long as it holds them.
func (d *jsonDecoder) digits(n uint64) (_ uint64, count int) {
	text, i := d.text, d.at
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		n = n*10 + uint64(text[i]-'0')
	}
	count, d.at = i-d.at, i
	return n, count
}

func (d *jsonDecoder) skip(a, b byte) bool {
	found := d.at < len(d.text) && (d.text[d.at] == a || d.text[d.at] == b)
	if found {
		d.at++
	}
	return found
}

func (d *jsonDecoder) number() (any, error) {
	start, sign := d.at, int64(1)
	if d.skip('-', '-') {
		sign = -1
	}
	n, whole := d.digits(0)
	if whole == 0 || whole > 1 && d.text[d.at-whole] == '0' {
		d.at = start
		return math.Inf(-1), d.word("-Infinity", !d.compact)
	}
	fraction := 0
	if d.skip('.', '.') {
		if n, fraction = d.digits(n); fraction == 0 {
			return nil, d.expected("a digit")
		}
	}
	switch {
	case d.skip('e', 'E'):
		d.skip('+', '-')
		if _, count := d.digits(0); count == 0 {
			return nil, d.expected("a digit")
		}
	case fraction == 0 && whole <= 18:
		return sign * int64(n), nil
	case fraction == 0:
		return d.longInteger(start)
	case whole+fraction <= 15: // both operands are exact, so the quotient is correctly rounded
		return float64(sign) * float64(n) / math.Pow10(fraction), nil
	}
	return d.float(start)
}

func (d *jsonDecoder) float(start int) (any, error) {
	f, err := strconv.ParseFloat(d.text[start:d.at], 64)
	if err != nil && d.compact { // Python reads 1e999 as infinity
		d.at = start
		return nil, d.expected("a number within the range of a float")
	}
	return f, nil
}

func (d *jsonDecoder) longInteger(start int) (any, error) {
	digits := d.text[start:d.at]
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n, nil
	}
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return n, nil
	}
	if d.compact {
		return d.float(start)
	}
	n, err := parseInteger(digits)
	if err != nil {
		d.at = start
		return nil, fmt.Errorf("%s: %w", d.place(), err)
	}
	return n, nil
}

func parseInteger(digits string) (any, error) {
	if len(strings.TrimPrefix(digits, "-")) > maxDigits {
		return nil, fmt.Errorf("%w: an integer has more than %d digits", ErrLimit, maxDigits)
	}
	n, ok := new(big.Int).SetString(digits, 10)
	if !ok {
		return nil, malformed("%.20q is not an integer", digits)
	}
	return smallest(n), nil
}
