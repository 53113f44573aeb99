package recipe

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNodes bounds the work that aliases and the entries of a mix can make of a small file.
const maxNodes = 4 << 20

// decoder keeps the first error of a recipe. Reading goes on after it, with zero values.
type decoder struct {
	err    error
	nodes  int
	places map[string]place
}

// Entry is a value as it is written, with the key that leads to it.
type Entry struct {
	*decoder
	place
	// Name is the last part of the key.
	Name    string
	key     string // dotted
	keyNode *yaml.Node
	node    *yaml.Node
}

// Fail makes the recipe an error at this entry, unless it is one already.
func (e Entry) Fail(format string, args ...any) {
	if e.err == nil {
		e.err = &Error{File: e.file, Line: e.line, Key: e.key, Err: fmt.Errorf(format, args...)}
	}
}

// Expected fails, and says what was found in place of what.
func (e Entry) Expected(what string) {
	found := fmt.Sprintf("%.60q", e.node.Value)
	switch {
	case e.IsMapping():
		found = "a mapping"
	case e.IsList():
		found = "a list"
	case e.IsNull():
		found = "nothing"
	}
	count, isBareM := strings.CutSuffix(e.node.Value, "m")
	if isBareM && decimalPattern.MatchString(count) && strings.HasSuffix(what, durationExamples) {
		found += "; for minutes write " + count + "min"
	}
	e.Fail("expected %s, found %s", what, found)
}

// Text returns a single value as it is written, and nothing for a list or a mapping.
func (e Entry) Text() string { return e.node.Value }

// IsNull reports whether the value is null.
func (e Entry) IsNull() bool { return isNull(e.node) }

// IsList reports whether the value is a list.
func (e Entry) IsList() bool { return e.node.Kind == yaml.SequenceNode }

// IsMapping reports whether the value has keys of its own.
func (e Entry) IsMapping() bool { return e.node.Kind == yaml.MappingNode }

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// Key returns the key of a mapping's entry as a value of its own.
func (e Entry) Key() Entry {
	e.key, e.node = strings.TrimSuffix(e.key, "."+e.Name), e.keyNode
	return e
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (e Entry) visit(nodes int) bool {
	if e.nodes += nodes; e.nodes > maxNodes {
		e.Fail("the recipe expands to more than %d values", maxNodes)
	}
	return e.err == nil
}

// Entries returns the keys of a mapping in their order, after those that it merges in with <<.
func (e Entry) Entries() []Entry {
	if !e.IsMapping() {
		e.Expected("keys and values")
		return nil
	}
	// Each level of merging counts for much, since an alias can merge the mapping that holds it.
	const mergeCost = maxNodes >> 12
	var merged, own []Entry
	lines := map[string]int{}
	for i := 0; i+1 < len(e.node.Content) && e.visit(1); i += 2 {
		key := resolve(e.node.Content[i])
		child := Entry{e.decoder, place{e.file, e.node.Content[i].Line}, key.Value, key.Value, key, resolve(e.node.Content[i+1])}
		if e.key != "" {
			child.key = e.key + "." + child.Name
		}
		if first, repeated := lines[child.Name]; repeated {
			child.Fail("is given twice, first on line %d", first)
		}
		lines[child.Name] = child.line
		switch {
		case key.Kind != yaml.ScalarNode:
			e.Fail("a key must be a name; quote text that starts with a brace")
		case key.ShortTag() == "!!merge" && e.visit(mergeCost):
			child.key = e.key
			for _, source := range slices.Backward(child.Items()) {
				merged = override(merged, source.Entries())
			}
		default:
			own = append(own, child)
		}
	}
	return override(merged, own)
}

func override(base, over []Entry) []Entry {
	replaced := make(map[string]bool, len(over))
	for _, e := range over {
		replaced[e.Name] = true
	}
	return append(slices.DeleteFunc(slices.Clone(base), func(e Entry) bool { return replaced[e.Name] }), over...)
}

// Items returns the items of a list. Anything else is a list of one.
func (e Entry) Items() []Entry {
	if !e.IsList() {
		return []Entry{e}
	}
	if !e.visit(len(e.node.Content)) {
		return nil
	}
	items := make([]Entry, len(e.node.Content))
	for i, node := range e.node.Content {
		items[i] = Entry{decoder: e.decoder, place: place{e.file, node.Line}, key: e.key, node: resolve(node)}
	}
	return items
}

// apply hands each entry to the property of its name. A null leaves a property at its default.
func apply(entries []Entry, known []Property) {
	for _, e := range entries {
		i := slices.IndexFunc(known, func(p Property) bool { return p.name == e.Name })
		if i < 0 {
			e.failUnknown(known)
		} else if !e.IsNull() && e.err == nil {
			e.places[e.key] = e.place
			known[i].read(e)
		}
	}
}

func (e Entry) failUnknown(known []Property) {
	var names []string
	for _, p := range known {
		names = append(names, p.name)
	}
	slices.Sort(names)
	hint := Suggest(e.Name, names)
	if strings.Contains(e.Name, ":") {
		hint = " (put a space after the colon)"
	}
	e.Fail("unknown key%s; the keys here are %s", hint, strings.Join(names, ", "))
}
