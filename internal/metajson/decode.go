package metajson

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
)

// encoding/json refuses Python's bare words, so they pass through it as numbers that no writer produces.
const (
	nanNumber      = "0.0e-00000000000000009999"
	infinityNumber = "1e9999"
)

// Decode returns nil, bool, int64, float64, string, []any or map[string]any. An integer beyond int64 stays a
// json.Number.
func Decode(text string) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(ReplaceBareWords(text, " "+nanNumber+" ", " "+infinityNumber+" ", " -"+infinityNumber+" ")))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, errors.New("text follows the JSON value")
	}
	return settleNumbers(value), nil
}

// ReplaceBareWords puts other text in the place of each NaN, Infinity and -Infinity outside a string.
func ReplaceBareWords(text, nan, infinity, minusInfinity string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	var out strings.Builder
	quoted := false
	for text != "" {
		size, piece := 1, text[:1]
		switch {
		case quoted && text[0] == '\\' && len(text) > 1:
			size, piece = 2, text[:2]
		case text[0] == '"':
			quoted = !quoted
		case !quoted && strings.HasPrefix(text, "NaN"):
			size, piece = len("NaN"), nan
		case !quoted && strings.HasPrefix(text, "Infinity"):
			size, piece = len("Infinity"), infinity
		case !quoted && strings.HasPrefix(text, "-Infinity"):
			size, piece = len("-Infinity"), minusInfinity
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}

func settleNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if value == nanNumber {
			return math.NaN()
		}
		if strings.ContainsAny(string(value), ".eE") {
			number, _ := strconv.ParseFloat(string(value), 64) // Out of range is an infinity, as in Python.
			return number
		}
		if number, err := value.Int64(); err == nil {
			return number
		}
	case []any:
		for i, item := range value {
			value[i] = settleNumbers(item)
		}
	case map[string]any:
		for key, member := range value {
			value[key] = settleNumbers(member)
		}
	}
	return value
}
