package recipe

import (
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxCount bounds counts of steps and microseconds, so that a few of them can be added without overflow.
const MaxCount = 1 << 60

// Text reads a name or other text that is not empty.
var Text = Syntax[string]{Schema{"type": []string{"string", "number"}}, func(e Entry) string {
	if e.node.Kind != yaml.ScalarNode || e.IsNull() || e.Text() == "" {
		e.Expected("text")
	}
	return e.Text()
}}

// Names reads a list of distinct names.
var Names = Then(ListOf(Text), func(e Entry, names []string) []string {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			e.Fail("lists %q twice", name)
		}
		seen[name] = true
	}
	return names
})

// Flag reads true or false.
var Flag = Syntax[bool]{Schema{"type": "boolean"}, func(e Entry) bool {
	switch strings.ToLower(e.Text()) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		e.Expected("true or false")
	}
	return false
}}

// Choice is one of a key's words. The empty Choice is the key's default.
type Choice string

// storedSpellings are how checkpoints spell some choices, for good. All others are spelled as they are written.
var storedSpellings = map[Choice]int{
	"mask": 1, "skip": 2, "last": 1, "max": 2, "mean": 3, "train": 1, "record": 2, "window": 3, "ffill": 1, "linear": 2,
	"right": 1, "left": 2, "split": 1, "truncate": 2, "first": 1, "best": 2,
}

// MarshalJSON spells the choice for a fingerprint.
func (c Choice) MarshalJSON() ([]byte, error) {
	if number, ok := storedSpellings[c]; ok {
		return json.Marshal(number)
	}
	return json.Marshal(string(c))
}

// OneOf reads one of some words, of which the first is the default and gives the empty Choice.
func OneOf(words ...Choice) Syntax[Choice] {
	var listed []string
	var enum []any
	for _, word := range words {
		listed = append(listed, string(word))
		if truth, ok := parseTruth(string(word)); ok {
			enum = append(enum, truth)
		} else {
			enum = append(enum, string(word))
		}
	}
	return Syntax[Choice]{Schema{"enum": enum}, func(e Entry) Choice {
		i := slices.Index(listed, strings.ToLower(e.Text()))
		if i < 0 {
			e.Expected("one of " + strings.Join(listed, ", "))
		}
		if i <= 0 {
			return ""
		}
		return words[i]
	}}
}

// Is reads one of two words, and gives true for the second.
func Is(no, yes Choice) Syntax[bool] {
	return Then(OneOf(no, yes), func(_ Entry, choice Choice) bool { return choice == yes })
}

func (e Entry) wholeNumber() (int64, bool) {
	number, _ := ParseNumber(strings.ReplaceAll(e.Text(), "_", ""))
	whole, ok := number.(int64)
	return whole, ok && -MaxCount <= whole && whole <= MaxCount
}

// Integer reads a whole number within bounds.
func Integer(least, most int64) Syntax[int64] {
	return Syntax[int64]{Schema{"type": "integer", "minimum": least}, func(e Entry) int64 {
		whole, ok := e.wholeNumber()
		if !ok || whole < least || whole > most {
			e.Expected(fmt.Sprintf("a whole number from %d to %d", least, most))
		}
		return whole
	}}
}

// Positive reads a number above zero, up to a bound.
func Positive(most float64) Syntax[float64] {
	return Syntax[float64]{Schema{"type": "number", "exclusiveMinimum": 0}, func(e Entry) float64 {
		number, _ := strconv.ParseFloat(e.Text(), 64)
		if !(number > 0) {
			e.Expected("a positive number")
		} else if number > most {
			e.Expected(fmt.Sprintf("a positive number up to %g", most))
		}
		return number
	}}
}

// decimalPattern keeps exponents short, since a Rat spells out its zeros.
var decimalPattern = regexp.MustCompile(`^[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,2})?$`)

// Share reads a number from 0 to 1, in exact decimals.
var Share = Syntax[*big.Rat]{Schema{"type": "number", "minimum": 0, "maximum": 1}, func(e Entry) *big.Rat {
	share := new(big.Rat)
	if decimalPattern.MatchString(e.Text()) {
		if _, ok := share.SetString(e.Text()); ok && share.Sign() >= 0 && share.Cmp(big.NewRat(1, 1)) <= 0 {
			return share
		}
	}
	e.Expected("a share from 0 to 1")
	return new(big.Rat)
}}

// Path is a file or a dataset that a recipe names.
type Path struct {
	Name string
	dir  string // of the recipe's file; empty for keys given in code
}

// File reads a [Path].
var File = Then(Text, func(e Entry, name string) Path {
	if e.file == "" {
		return Path{Name: name}
	}
	return Path{name, filepath.Dir(e.file)}
})

// Locate returns the path beside the recipe if something is there, and else as it is written.
func (p Path) Locate() string {
	beside := filepath.Join(p.dir, p.Name)
	if _, err := os.Stat(beside); err != nil || filepath.IsAbs(p.Name) {
		return p.Name
	}
	return beside
}

// MarshalJSON leaves the path out of a fingerprint, which covers what the file holds instead.
func (p Path) MarshalJSON() ([]byte, error) { return []byte("true"), nil }
