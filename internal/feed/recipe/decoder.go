package recipe

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNodes bounds the work that aliases and the entries of a mix can make of a small file.
const maxNodes = 4 << 20

// entry is a value in a recipe, with the key that leads to it.
type entry struct {
	place
	name    string // the last part of key
	key     string // dotted
	keyNode *yaml.Node
	node    *yaml.Node
}

// decoder turns YAML nodes into Go values. It keeps the first error and returns zero values from then on.
type decoder struct {
	err    error
	nodes  int
	places map[string]place
}

func (d *decoder) fail(e entry, format string, args ...any) {
	if d.err == nil {
		d.err = &Error{File: e.file, Line: e.line, Key: e.key, Err: fmt.Errorf(format, args...)}
	}
}

func (d *decoder) expected(e entry, what string) {
	found := fmt.Sprintf("%.60q", e.node.Value)
	switch {
	case e.node.Kind == yaml.MappingNode:
		found = "a mapping"
	case e.node.Kind == yaml.SequenceNode:
		found = "a list"
	case isNull(e.node):
		found = "nothing"
	}
	if _, unit, ok := parseQuantity(e.node.Value); ok && unit == "m" && strings.HasSuffix(what, durationExamples) {
		found += "; for minutes write " + e.node.Value + "in"
	}
	d.fail(e, "expected %s, found %s", what, found)
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (d *decoder) visit(e entry, nodes int) bool {
	if d.nodes += nodes; d.nodes > maxNodes {
		d.fail(e, "the recipe expands to more than %d values", maxNodes)
	}
	return d.err == nil
}

// entries returns the keys of a mapping in their order, after those that it merges in with <<.
func (d *decoder) entries(e entry) []entry {
	if e.node.Kind != yaml.MappingNode {
		d.expected(e, "keys and values")
		return nil
	}
	// Each level of merging counts for much, since an alias can merge the mapping that holds it.
	const mergeCost = maxNodes >> 12
	var merged, own []entry
	lines := map[string]int{}
	for i := 0; i+1 < len(e.node.Content) && d.visit(e, 1); i += 2 {
		key := resolve(e.node.Content[i])
		child := entry{place{e.file, e.node.Content[i].Line}, key.Value, key.Value, key, resolve(e.node.Content[i+1])}
		if e.key != "" {
			child.key = e.key + "." + child.name
		}
		if first, repeated := lines[child.name]; repeated {
			d.fail(child, "is given twice, first on line %d", first)
		}
		lines[child.name] = child.line
		switch {
		case key.Kind != yaml.ScalarNode:
			d.fail(e, "a key must be a name; quote text that starts with a brace")
		case key.ShortTag() == "!!merge" && d.visit(e, mergeCost):
			child.key = e.key
			for _, source := range slices.Backward(d.items(child)) {
				merged = override(merged, d.entries(source))
			}
		default:
			own = append(own, child)
		}
	}
	return override(merged, own)
}

// items returns the items of a list. Anything else is a list of one.
func (d *decoder) items(e entry) []entry {
	if e.node.Kind != yaml.SequenceNode {
		return []entry{e}
	}
	if !d.visit(e, len(e.node.Content)) {
		return nil
	}
	items := make([]entry, len(e.node.Content))
	for i, node := range e.node.Content {
		items[i] = entry{place: place{e.file, node.Line}, key: e.key, node: resolve(node)}
	}
	return items
}

type handlers map[string]func(entry)

// apply hands each entry to the handler of its key. A null leaves the key at its default.
func (d *decoder) apply(entries []entry, known handlers) {
	for _, e := range entries {
		handle, ok := known[e.name]
		if !ok {
			names := slices.Sorted(maps.Keys(known))
			hint := Suggest(e.name, names)
			if strings.Contains(e.name, ":") {
				hint = " (put a space after the colon)"
			}
			d.fail(e, "unknown key%s; the keys here are %s", hint, strings.Join(names, ", "))
		} else if !isNull(e.node) && d.err == nil {
			d.places[e.key] = e.place
			handle(e)
		}
	}
}

// mapping applies the keys of a mapping. If short is a key, a lone value is short for {short: value}.
func (d *decoder) mapping(e entry, short string, known handlers) {
	if short != "" && e.node.Kind == yaml.ScalarNode {
		known[short](e)
	} else {
		d.apply(d.entries(e), known)
	}
}

func (d *decoder) text(e entry) string {
	if e.node.Kind != yaml.ScalarNode || isNull(e.node) || e.node.Value == "" {
		d.expected(e, "text")
	}
	return e.node.Value
}

func (d *decoder) names(e entry) []string {
	var names []string
	seen := map[string]bool{}
	for _, item := range d.items(e) {
		name := d.text(item)
		if seen[name] {
			d.fail(item, "lists %q twice", name)
		}
		seen[name] = true
		names = append(names, name)
	}
	return names
}

func (d *decoder) flag(e entry) bool {
	switch strings.ToLower(e.node.Value) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		d.expected(e, "true or false")
	}
	return false
}

// choice returns the position of the value among options.
func (d *decoder) choice(e entry, options ...string) int {
	i := slices.Index(options, strings.ToLower(e.node.Value))
	if i < 0 {
		d.expected(e, "one of "+strings.Join(options, ", "))
	}
	return max(i, 0)
}

func wholeNumber(node *yaml.Node) (int64, bool) {
	number, _ := ParseNumber(strings.ReplaceAll(node.Value, "_", ""))
	whole, ok := number.(int64)
	return whole, ok && -maxCount <= whole && whole <= maxCount
}

func (d *decoder) integer(e entry, least, most int64) int64 {
	whole, ok := wholeNumber(e.node)
	if !ok || whole < least || whole > most {
		d.expected(e, fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return whole
}

func (d *decoder) share(e entry) *big.Rat {
	share, ok := parseDecimal(e.node.Value)
	if !ok || share.Sign() < 0 || share.Cmp(big.NewRat(1, 1)) > 0 {
		d.expected(e, "a share from 0 to 1")
		return new(big.Rat)
	}
	return share
}

const durationExamples = "a duration such as 500ms, 30s, 10min, 2h or 7d"

func (d *decoder) size(e entry) Size {
	if steps, ok := wholeNumber(e.node); ok && steps > 0 {
		return Size{Steps: steps}
	}
	if duration, ok := parseDuration(e.node.Value); ok && duration.Sign() > 0 {
		return Size{Duration: duration}
	}
	d.expected(e, "a positive count of steps, or "+durationExamples)
	return Size{}
}

func (d *decoder) value(e entry) Value {
	if e.node.Kind != yaml.ScalarNode || isNull(e.node) {
		d.expected(e, "text or a number")
	}
	value := Value{Text: e.node.Value, Data: e.node.Value}
	if e.node.Style != 0 {
		return value
	}
	if number, ok := ParseNumber(value.Text); ok {
		value.Data = number
	} else if truth, ok := parseTruth(value.Text); ok {
		value.Data = truth
	}
	return value
}

func (d *decoder) values(e entry) []Value {
	values := []Value{}
	for _, item := range d.items(e) {
		values = append(values, d.value(item))
	}
	d.distinct(e, values)
	return values
}

func (d *decoder) distinct(e entry, values []Value) {
	if _, repeated := NewMatcher(values); repeated >= 0 {
		d.fail(e, "lists %q twice", values[repeated].Text)
	}
}
