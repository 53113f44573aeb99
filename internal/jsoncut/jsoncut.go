// Package jsoncut finds where JSON values end, without checking or building them.
package jsoncut

import "bytes"

// Value splits text after its first value. A number or a word needs a delimiter after it.
func Value(text []byte) (value, rest []byte) {
	end := 0
	switch {
	case len(text) == 0:
	case text[0] == '"':
		end = stringLength(text)
	case text[0] == '[' || text[0] == '{':
		end, _ = SkipNested(text, 0)
	default:
		end = max(0, bytes.IndexAny(text, ",}] \t"))
	}
	return text[:end], text[end:]
}

var isStructure = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}

// SkipNested reads until the depth of brackets falls to 0, or text ends.
func SkipNested(text []byte, depth int) (end, remaining int) {
	for ; end < len(text); end++ {
		switch c := text[end]; {
		case !isStructure[c]:
		case c == '"':
			end += stringLength(text[end:]) - 1
		case c == '{' || c == '[':
			depth++
		default:
			if depth--; depth == 0 {
				return end + 1, 0
			}
		}
	}
	return len(text), depth
}

// stringLength returns the length of the string at the start of text, or of text if the string does not end.
func stringLength(text []byte) int {
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '"':
			return at + 1
		case '\\':
			at++
		}
	}
	return len(text)
}
