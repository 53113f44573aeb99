package cell

import (
	"math"
	"strconv"
	"strings"
)

// ByValue spells equal numbers alike: "06000", "6e3" and "6000.0" all give "6000". Other text stays as it is.
func ByValue(text string) string {
	// Whole numbers stay digits, because identifiers are often longer than a float holds.
	if whole, fraction, _ := strings.Cut(text, "."); IsDigits(whole) && strings.Trim(fraction, "0") == "" {
		if whole = strings.TrimLeft(whole, "0"); whole == "" {
			return "0"
		}
		return whole
	}
	if number, kind := Plain([]byte(text), '.'); kind != NotNumber && math.Abs(number) < 1<<53 {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}

// IsDigits reports whether a text is one or more digits.
func IsDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// Spellings finds the groups of cells that would lose something as numbers: the zero of "038.9", or the difference
// between "250.0" and "250.00". The zero value is ready to use.
type Spellings[Group comparable] struct {
	Lossy map[Group]bool
	// firsts has the first text for a number in a group.
	firsts map[spelled[Group]]string
}

type spelled[Group comparable] struct {
	group Group
	value float64
}

// Add takes a cell of a group.
func (s *Spellings[Group]) Add(group Group, text string) {
	const mostSpellings = 1 << 20
	if s.Lossy == nil {
		s.Lossy, s.firsts = map[Group]bool{}, map[spelled[Group]]string{}
	}
	text = strings.TrimSpace(text)
	value, kind := Plain([]byte(text), '.')
	if kind == NotNumber || s.Lossy[group] {
		return
	}
	first, seen := s.firsts[spelled[Group]{group, value}]
	if IsPadded([]byte(text)) || seen && first != text {
		s.Lossy[group] = true
	} else if !seen && len(s.firsts) < mostSpellings {
		s.firsts[spelled[Group]{group, value}] = text
	}
}
