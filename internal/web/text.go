package web

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

// maxTextRunes is how much of one text a page shows.
const maxTextRunes = 20_000

// field is a name with a value that is ready to be shown.
type field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func fieldsOf(ctx context.Context, annotations []*timef.Annotation) ([]field, error) {
	fields := []field{}
	for _, annotation := range annotations {
		if annotation.Span != nil {
			continue
		}
		text, err := textOf(ctx, annotation.Value)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field{annotation.Name, withUnit(text, annotation.Unit)})
	}
	return fields, nil
}

func textOf(ctx context.Context, value timef.Value) (string, error) {
	plain, err := value.Read(ctx)
	return plainText(plain), err
}

func plainText(plain any) string {
	switch plain := plain.(type) {
	case nil:
		return ""
	case string:
		return abridged(plain, maxTextRunes)
	case []string:
		return abridged(strings.Join(plain, ", "), maxTextRunes)
	case float64:
		return floatText(plain, 64)
	}
	return fmt.Sprint(plain)
}

// floatText gives the fewest digits that tell a number from every other of so many bits.
func floatText(number float64, bits int) string {
	if size := math.Abs(number); size != 0 && (size < 1e-6 || size >= 1e18) {
		return strconv.FormatFloat(number, 'e', -1, bits)
	}
	return strconv.FormatFloat(number, 'f', -1, bits)
}

// recordName is a record's key, or its ID if the key only repeats that, as a generated key does.
func recordName(id int64, key string) string {
	if number := strconv.FormatInt(id, 10); key == "" || strings.TrimLeft(key, "0") == number {
		return number
	}
	return key
}

func withUnit(text, unit string) string {
	if unit == "" || unit == "dimensionless" {
		return text
	}
	return text + " " + unit
}

func abridged(text string, most int) string {
	for at := range text {
		if most--; most < 0 {
			return text[:at] + "…"
		}
	}
	return text
}
