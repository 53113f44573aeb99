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
