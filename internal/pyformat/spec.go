package pyformat

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

const largestWidth = 1_000_000

// spec is [[fill]align][sign][z][#][0][width][, or _][.precision][type]. What is absent is zero, but precision -1.
type spec struct {
	fill           string
	align, sign    byte
	noNegativeZero bool
	alternate      bool
	zeroPads       bool
	width          int
	separator      byte
	precision      int
	verb           byte
}

func parseSpec(text string) (*spec, error) {
	const aligns = "<>^="
	s, rest := &spec{precision: -1}, text
	accept := func(set string) byte {
		if rest == "" || strings.IndexByte(set, rest[0]) < 0 {
			return 0
		}
		accepted := rest[0]
		rest = rest[1:]
		return accepted
	}
	number := func() int {
		after := strings.TrimLeft(rest, digits)
		if len(after) == len(rest) {
			return -1
		}
		n, _ := strconv.Atoi(rest[:len(rest)-len(after)]) // the largest int, if there are too many digits
		rest = after
		return n
	}
	if _, size := utf8.DecodeRuneInString(rest); size < len(rest) && strings.IndexByte(aligns, rest[size]) >= 0 {
		s.fill, rest = rest[:size], rest[size:]
	}
	s.align, s.sign = accept(aligns), accept("+- ")
	s.noNegativeZero, s.alternate = accept("z") != 0, accept("#") != 0
	if s.zeroPads = s.fill == "" && accept("0") != 0; s.zeroPads {
		s.fill = "0"
	}
	s.width, s.separator = max(number(), 0), accept(",_")
	if accept(".") != 0 {
		if s.precision = number(); s.precision < 0 {
			return nil, errorf(ErrValue, "the format %q lacks a precision after its point", text)
		}
	}
	if s.verb = accept("sbcdoxXneEfFgG%"); rest != "" {
		return nil, errorf(ErrValue, "%q is not a format", text)
	}
	if max(s.width, s.precision) > largestWidth {
		return nil, errorf(ErrValue, "a width or precision cannot exceed %d", largestWidth)
	}
	if s.separator != 0 && (s.isVerb("scn") || s.separator == ',' && s.isVerb("boxX")) {
		return nil, errorf(ErrValue, "the type %c does not take %c", s.verb, s.separator)
	}
	return s, nil
}

func (s *spec) isVerb(verbs string) bool { return strings.IndexByte(verbs, s.verb) >= 0 }

const floatVerbs = "eEfFgG%"

func formatValue(value any, text string) (string, error) {
	if text == "" {
		return str(value), nil
	}
	s, err := parseSpec(text)
	switch value := value.(type) {
	case bool:
		if value {
			return formatValue(big.NewInt(1), text)
		}
		return formatValue(big.NewInt(0), text)
	case string:
		if err == nil && s.suitsText() {
			return s.text(value), nil
		}
	case float64:
		if err == nil && (s.verb == 0 || s.isVerb(floatVerbs+"n")) {
			return s.float(value), nil
		}
	case *big.Int:
		if err == nil && s.isVerb(floatVerbs) {
			number, _ := value.Float64()
			return s.float(number), nil
		} else if err == nil && s.suitsInteger(value) {
			return s.integer(value), nil
		}
	default:
		return "", errorf(ErrType, "%s takes no format", kindOf(value))
	}
	return "", cmp.Or(err, errorf(ErrValue, "the format %q does not suit %s", text, kindOf(value)))
}

func (s *spec) suitsText() bool {
	return (s.verb == 0 || s.verb == 's') && s.sign == 0 && !s.noNegativeZero && !s.alternate && s.separator == 0 && s.align != '='
}

func (s *spec) text(text string) string {
	if s.precision >= 0 && utf8.RuneCountInString(text) > s.precision {
		text = string([]rune(text)[:s.precision])
	}
	return s.pad("", text, cmp.Or(s.align, '<'))
}

// pad brings head and body to the width. Only the alignment = puts padding between them.
func (s *spec) pad(head, body string, align byte) string {
	fill := cmp.Or(s.fill, " ")
	gap := max(s.width-len(head)-utf8.RuneCountInString(body), 0)
	before := gap
	switch align {
	case '=':
		return head + strings.Repeat(fill, gap) + body
	case '<':
		before = 0
	case '^':
		before = gap / 2
	}
	return strings.Repeat(fill, before) + head + body + strings.Repeat(fill, gap-before)
}
