package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
)

// outline is a JSON object that keeps its order, and that can also be written as indented text.
type outline []member

type member struct {
	name  string
	value any
}

func (o outline) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, m := range o {
		members = append(members, fmt.Appendf(nil, "%s:%s", compactJSON(m.name), compactJSON(m.value)))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func compactJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(finite(value)) // It is plain, finite data.
	return strings.TrimSpace(text.String())
}

// finite replaces the floats that JSON cannot hold by the strings "NaN", "Infinity" and "-Infinity".
func finite(value any) any {
	if _, isOutline := value.(outline); isOutline {
		return value
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Float32, reflect.Float64:
		if number := v.Float(); math.IsNaN(number) || math.IsInf(number, 0) {
			return strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").Replace(fmt.Sprint(number))
		}
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = finite(v.Index(i).Interface())
		}
		return items
	case reflect.Map:
		members, sorted := map[string]any{}, outline{}
		for key, item := range v.Seq2() {
			members[key.String()] = item.Interface()
		}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			sorted = append(sorted, member{key, members[key]})
		}
		return sorted
	}
	return value
}

// writeOutline writes what is not empty. first takes the place of indent on the first line.
func writeOutline(w io.Writer, o outline, first, indent string) {
	for _, m := range o {
		text := compactJSON(m.value)
		if slices.Contains([]string{"null", "[]", "{}"}, text) {
			continue
		}
		if items, isList := m.value.([]outline); isList {
			fmt.Fprintf(w, "%s%s:\n", first, m.name)
			for _, item := range items {
				writeOutline(w, item, indent+"  - ", indent+"    ")
			}
		} else {
			fmt.Fprintf(w, "%s%s: %s\n", first, m.name, oneLine(text, 2000))
		}
		first = indent
	}
}
