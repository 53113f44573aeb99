package column

import (
	"bytes"
	"encoding/json"

	"github.com/timeloom/timeloom/internal/metajson"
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
	// JSON lacks these words of Python's. Numbers of the same length leave every value in its place.
	object := []byte(metajson.ReplaceBareWords(string(text[start:end]), "111", "11111111", "-11111111"))
	decoder := json.NewDecoder(bytes.NewReader(object))
	if token, _ := decoder.Token(); token != json.Delim('{') || !json.Valid(object) {
		return row{}, j.errorf("each line must be a JSON object")
	}
	for decoder.More() {
		var value json.RawMessage
		key, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		if err != nil {
			return row{}, err
		}
		if key != j.name {
			continue
		}
		r := row{text: text, end: start + int(decoder.InputOffset()), isText: value[0] == '"'}
		r.start = r.end - len(value)
		if r.isText {
			return r, json.Unmarshal(value, &r.value)
		}
		if r.value = string(text[r.start:r.end]); r.value == "null" || r.value == "NaN" {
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
