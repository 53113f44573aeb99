package units

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed names.txt
var namesText string

type prefix struct{ spelling, name string }

type vocabulary struct {
	prefixes []prefix          // the empty prefix first
	units    map[string]string // spelling to long name
	offset   map[string]bool   // long names of units such as degree_Celsius and decibel
}

var names = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{prefixes: []prefix{{}}, units: map[string]string{}, offset: map[string]bool{}}
	for line := range strings.Lines(namesText) {
		words := strings.Fields(line)
		switch kind, name := words[0], words[1]; kind {
		case "prefix":
			v.prefixes = append(v.prefixes, prefix{spelling: words[2], name: name})
		case "unit", "offset":
			v.offset[name] = kind == "offset"
			for _, spelling := range words[1:] {
				v.units[spelling] = name
			}
		}
	}
	return v
})

// longName resolves one word, which may have a prefix and a plural s.
func (v *vocabulary) longName(word string) (string, bool) {
	if name, ok := v.units[word]; ok {
		return name, true
	}
	for _, suffix := range []string{"", "s"} {
		for _, p := range v.prefixes {
			rest, hasPrefix := strings.CutPrefix(word, p.spelling)
			rest, hasSuffix := strings.CutSuffix(rest, suffix)
			if !hasPrefix || !hasSuffix || suffix != "" && len([]rune(rest)) == 1 {
				continue
			}
			if name, ok := v.units[rest]; ok {
				return p.name + name, p.name == "" || !v.offset[name]
			}
		}
	}
	return "", false
}
