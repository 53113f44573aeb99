package raw

import (
	"strings"
	"unicode"
)

var splitNames = map[string]string{
	"train": "train", "training": "train",
	"val": "validation", "valid": "validation", "validation": "validation", "dev": "validation",
	"test": "test", "testing": "test",
}

// ParseSplit returns "train", "validation" or "test" for the usual spellings of those, and otherwise "".
func ParseSplit(word string) string { return splitNames[strings.ToLower(strings.TrimSpace(word))] }

// SplitOf returns the split that a name such as "GunPoint_TRAIN.ts" or "X_test" mentions. It returns "" if the
// name mentions none, or several.
func SplitOf(name string) string {
	found := ""
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if split := ParseSplit(word); split != "" {
			if found != "" && found != split {
				return ""
			}
			found = split
		}
	}
	return found
}
