package column

import (
	"bytes"
	"encoding/json"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/jsoncut"
)

// jsonLines is the format with an object on each line.
type jsonLines struct {
	*lineReader
	name string
}

func (j jsonLines) next() (row, error) {
	text, err := j.appendLine(nil)
	if err != nil {
		return row{}, err
	}
	start, end := trimmed(text, 0, len(text))
	if start == end {
		return row{text: text}, nil
	}
	parsed, err := codec.JSON{ReplaceInvalid: true}.Unmarshal(text[start:end])
	if _, isObject := parsed.(codec.Object); err != nil || !isObject || text[start] != '{' {
		return row{}, j.errorf("each line must be a JSON object")
	}
	for rest := bytes.TrimLeft(text[start+1:], space); rest[0] != '}'; rest = bytes.TrimLeft(rest, ","+space) {
		var key, value []byte
		key, rest = jsoncut.Value(rest)
		value, rest = jsoncut.Value(bytes.TrimLeft(rest, ":"+space))
		if name, _ := (codec.JSON{}).Unmarshal(key); name != j.name {
			continue
		}
		r := row{text: text, start: len(text) - len(rest) - len(value), end: len(text) - len(rest), isText: value[0] == '"'}
		if r.isText {
			return r, json.Unmarshal(value, &r.value)
		}
		if r.value = string(value); r.value == "null" || r.value == "NaN" {
			r.value = ""
		}
		return r, nil
	}
	return row{}, j.errorf("the object has no key %q", j.name)
}

func (jsonLines) spell(old row, value string) []byte {
	if value == "" {
		return []byte("null")
	}
	if !old.isText && isDigits(value) && (value[0] != '0' || value == "0") {
		return []byte(value)
	}
	quoted, _ := json.Marshal(value) // a string always has a JSON form
	return quoted
}
