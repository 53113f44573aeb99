package units

import (
	_ "embed"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

//go:embed sizes.txt
var sizesText string

// size says what a unit measures: a value in it is value × scale + offset in its root units.
type size struct {
	product
	offset float64
}

var sizes = sync.OnceValues(func() (prefixes map[string]float64, units map[string]size) {
	prefixes, units = map[string]float64{}, map[string]size{}
	number := func(text string) float64 {
		value, _ := strconv.ParseFloat(text, 64)
		return value
	}
	for line := range strings.Lines(sizesText) {
		switch words := strings.Fields(line); words[0] {
		case "prefix":
			prefixes[words[1]] = number(words[2])
		case "unit":
			s := size{product{number(words[2]), map[string]float64{}}, number(words[3])}
			for i := 4; i < len(words); i += 2 {
				s.powers[words[i]] = number(words[i+1])
			}
			units[words[1]] = s
		}
	}
	return prefixes, units
})

func sizeOfName(name string) (size, bool) {
	prefixes, units := sizes()
	s, found := units[name]
	for end := 1; !found && end < len(name); end++ {
		if factor, isPrefix := prefixes[name[:end]]; isPrefix {
			s, found = units[name[end:]]
			s.scale *= factor
		}
	}
	return s, found
}

func sizeOf(long string) (all size, ok bool) {
	written, ok := parse(long)
	all.scale = 1
	for _, name := range slices.Sorted(maps.Keys(written.powers)) {
		s, found := sizeOfName(name)
		if name != "dimensionless" {
			all.product, all.offset, ok = all.times(s.product, written.powers[name]), s.offset, ok && found
		}
	}
	return all, ok
}

// Conversion returns how a value in one unit becomes one in another, as value × factor + offset. Both units are in their
// long form. It reports false if they measure different things.
func Conversion(from, to string) (factor, offset float64, ok bool) {
	if from == to {
		return 1, 0, true
	}
	a, hasA := sizeOf(from)
	b, hasB := sizeOf(to)
	if !hasA || !hasB || !maps.Equal(a.powers, b.powers) {
		return 0, 0, false
	}
	factor, offset = rounded(a.scale/b.scale), rounded((a.offset-b.offset)/b.scale)
	return factor, offset, !math.IsInf(factor, 0) && factor != 0
}

// rounded drops the last digits, so that a millivolt is exactly 1000 microvolts.
func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 13, 64), 64)
	return x
}
