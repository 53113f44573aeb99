// Package units reads units of measure as the Pint library does, because timenet refuses a whole dataset for
// one unit that Pint cannot parse.
package units

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxLength bounds the work and the depth of parentheses.
const maxLength = 512

// LongForm returns text as timenet 0.11.0 writes it: "m/s^2" becomes "meter / second ** 2", and "" becomes
// "dimensionless". It reports false if timenet cannot parse the text, or could not read the long form back.
func LongForm(text string) (string, bool) {
	if len(text) > maxLength {
		return "", false
	}
	written, ok := parse(text)
	if !ok || written.scale != 1 {
		return "", false
	}
	vocabulary := names()
	powers := map[string]float64{}
	for word, power := range written.powers {
		if word == "dimensionless" {
			continue
		}
		name, ok := vocabulary.longName(word)
		if ok && vocabulary.offset[name] && (len(written.powers) > 1 || power != 1) {
			name, ok = vocabulary.longName("delta_" + name)
		}
		if !ok || power == 0 || math.IsInf(power, 0) || math.IsNaN(power) {
			return "", false
		}
		powers[name] += power
	}
	return format(powers), true
}

func format(powers map[string]float64) string {
	var above, below []string
	for _, name := range slices.Sorted(maps.Keys(powers)) {
		power, term := powers[name], name
		if math.Abs(power) != 1 {
			term += " ** " + strconv.FormatFloat(math.Abs(power), 'g', 6, 64)
		}
		switch {
		case power > 0:
			above = append(above, term)
		case power < 0:
			below = append(below, term)
		}
	}
	switch {
	case len(above)+len(below) == 0:
		return "dimensionless"
	case len(above) == 0:
		above = []string{"1"}
	}
	return strings.Join(append([]string{strings.Join(above, " * ")}, below...), " / ")
}
