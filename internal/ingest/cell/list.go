package cell

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
)

// List is a list or dictionary literal as Python, JSON, NumPy, R or PostgreSQL writes it.
type List struct {
	// Items are the elements, or a dictionary's keys, without quotes. A nested list stays text.
	Items [][]byte
	// IsDict says that the keys had values, which are dropped.
	IsDict bool
}

// wrappers are the calls that Python and R print around values.
var wrappers = []string{"array(", "np.array(", "tensor(", "c(", "list(", "set("}

// IsList reports whether a trimmed cell is in the brackets of a list.
func IsList(text []byte) bool {
	_, ok := listBody(text)
	return ok
}

func listBody(text []byte) (body []byte, ok bool) {
	if len(text) < 2 {
		return nil, false
	}
	switch first, last := text[0], text[len(text)-1]; {
	case first == '[' && last == ']', first == '{' && last == '}', first == '(' && last == ')':
		return text[1 : len(text)-1], true
	case last == ')':
		for _, wrapper := range wrappers {
			if body, ok = bytes.CutPrefix(text[:len(text)-1], []byte(wrapper)); ok {
				if end := bytes.LastIndexByte(body, ']'); end > 0 && body[0] == '[' {
					body = body[1:end]
				}
				return body, true
			}
		}
	}
	return nil, false
}

// ParseList reads a trimmed cell that holds a literal. Its items are parted by semicolons, else commas, else
// white space. They may share memory with text.
func ParseList(text []byte) (list List, ok bool) {
	body, ok := listBody(text)
	if !ok {
		return List{}, false
	}
	var parts [][]byte
	for _, separators := range []string{";", ",", " \t\r\n"} {
		if !bytes.ContainsAny(body, separators) && separators[0] != ' ' {
			continue
		}
		if parts, ok = splitOutside(body, separators); !ok {
			return List{}, false
		}
		if len(parts) > 1 || text[0] == '{' && separators == "," {
			break
		}
	}
	// A single phrase or a single "key: value" is not a list of words.
	if text[0] == '{' && !bytes.ContainsAny(body, ",;") {
		parts = [][]byte{body}
	}
	spaced := !bytes.ContainsAny(body, ",;")
	for i, part := range parts {
		if part = Trim(part); len(part) == 0 && (spaced || i == len(parts)-1) {
			continue
		}
		if text[0] == '{' {
			if pair, _ := splitOutside(part, ":"); len(pair) > 1 {
				part, list.IsDict = Trim(pair[0]), true
			}
		}
		list.Items = append(list.Items, unquote(unwrap(part)))
	}
	return list, true
}

// splitOutside splits text at the separators that are outside quotes and brackets.
func splitOutside(text []byte, separators string) (parts [][]byte, balanced bool) {
	var quote byte
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			switch c {
			case '\\':
				i++
			case quote:
				quote = 0
			}
		case c-'0' <= 9 || c == '.':
		case c == '"' || c == '\'':
			if i == 0 || strings.IndexByte(" \t\r\n,;:[({", text[i-1]) >= 0 {
				quote = c
			}
		case c == '[' || c == '(' || c == '{':
			depth++
		case c == ']' || c == ')' || c == '}':
			if depth--; depth < 0 {
				return nil, false
			}
		case depth == 0 && strings.IndexByte(separators, c) >= 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:]), depth == 0 && quote == 0
}

// unwrap turns np.float64(1.5) and Timestamp('2020-01-01', tz='UTC') into their first argument.
func unwrap(item []byte) []byte {
	if !bytes.HasSuffix(item, []byte(")")) || IsList(item) {
		return item
	}
	name, arguments, _ := bytes.Cut(item[:len(item)-1], []byte("("))
	if !bytes.HasPrefix(name, []byte("np.")) && string(name) != "Timestamp" && string(name) != "Decimal" {
		return item
	}
	first, _, _ := bytes.Cut(arguments, []byte(", tz="))
	return first
}

// unquote removes the quotes of a Python or JSON string and resolves its escapes.
func unquote(item []byte) []byte {
	if len(item) < 2 || item[0] != '"' && item[0] != '\'' || item[len(item)-1] != item[0] {
		return item
	}
	body := item[1 : len(item)-1]
	if bytes.IndexByte(body, '\\') < 0 {
		return body
	}
	var units []uint16
	for rest := string(body); rest != ""; {
		// JSON spells a character beyond 16 bits as two escapes, which strconv refuses one by one.
		if len(rest) >= 6 && rest[:2] == `\u` {
			if unit, err := strconv.ParseUint(rest[2:6], 16, 16); err == nil {
				units, rest = append(units, uint16(unit)), rest[6:]
				continue
			}
		}
		r, _, tail, err := strconv.UnquoteChar(rest, item[0])
		if err != nil {
			skip := min(1, len(rest)-1)
			r, tail = rune(rest[skip]), rest[skip+1:]
		}
		units, rest = utf16.AppendRune(units, r), tail
	}
	return []byte(string(utf16.Decode(units)))
}
