package bridge

import (
	"encoding/json"
	"strconv"
)

// nodeRef is a reference to a node, by its number.
type nodeRef int

func (r nodeRef) MarshalJSON() ([]byte, error) { return appendJSON(nil, r) }

// appendJSON is json.Marshal, with a short way for what most fields of a graph hold.
func appendJSON(text []byte, value any) (_ []byte, err error) {
	switch value := value.(type) {
	case nodeRef:
		return append(strconv.AppendInt(append(text, `{"`+tagNode+`":`...), int64(value), 10), '}'), nil
	case int64:
		return strconv.AppendInt(text, value, 10), nil
	case string:
		if isPlain(value) {
			return append(append(append(text, '"'), value...), '"'), nil
		}
	case []any:
		text = append(text, '[')
		for i := 0; i < len(value) && err == nil; i++ {
			if i > 0 {
				text = append(text, ',')
			}
			text, err = appendJSON(text, value[i])
		}
		return append(text, ']'), err
	}
	encoded, err := json.Marshal(value)
	return append(text, encoded...), err
}

func isPlain(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}
