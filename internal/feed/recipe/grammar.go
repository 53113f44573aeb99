package recipe

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"
)

// MaxBytes is the size of the largest recipe.
const MaxBytes = 4 << 20

// Grammar is the keys that recipes may have, besides mix.
type Grammar struct {
	Keys []AnyKey
	// Check refuses keys that contradict one another. It sees each entry of a mix, and not the mix itself.
	Check func(*Recipe) error
}

// Read reads a recipe file.
func (g *Grammar) Read(path string) (*Recipe, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the recipe: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the recipe: %w", err)
	}
	return g.Parse(data, path)
}

// Parse reads YAML or JSON. Errors name file, unless it is empty.
func (g *Grammar) Parse(data []byte, file string) (*Recipe, error) { return g.Empty().With(data, file) }

// Empty returns the recipe without keys.
func (g *Grammar) Empty() *Recipe {
	return &Recipe{grammar: g, values: map[string]any{}, places: map[string]place{}}
}

// With returns a recipe that has r's keys under those in data. A key is replaced whole, and null removes it.
func (r *Recipe) With(data []byte, file string) (*Recipe, error) {
	if len(data) > MaxBytes {
		return nil, &Error{File: file, Err: fmt.Errorf("is larger than %d MiB, so it is not a recipe", MaxBytes>>20)}
	}
	tree, err := parseTree(data, file)
	if err != nil {
		return nil, err
	}
	root := Entry{decoder: &decoder{}, node: tree, place: place{file, tree.Line}}
	written := override(r.written, root.Entries())
	for i := range written {
		written[i].decoder = root.decoder
	}
	built := r.grammar.recipe(root, written)
	if root.err != nil {
		return nil, root.err
	}
	built.places[""] = place{file: file}
	if at := r.places[""]; at.file != "" {
		built.places[""] = at
	}
	if built.Mix == nil {
		return built, r.grammar.Check(built)
	}
	for _, part := range built.Mix {
		if err := r.grammar.Check(part.Recipe); err != nil {
			return nil, err
		}
	}
	return built, nil
}

func (g *Grammar) properties(r *Recipe) (properties []Property) {
	for _, key := range g.Keys {
		properties = append(properties, key.property(r))
	}
	return properties
}

const mixKey = "mix"

func (g *Grammar) recipe(root Entry, written []Entry) *Recipe {
	r := g.Empty()
	r.written, root.places = written, r.places
	var mix *Entry
	apply(written, append(g.properties(r), Property{name: mixKey, read: func(e Entry) { mix = &e }}))
	if mix == nil {
		return r
	}
	shared := slices.DeleteFunc(slices.Clone(written), func(e Entry) bool { return e.Name == mixKey })
	for _, item := range mix.Items() {
		r.Mix = append(r.Mix, g.part(item, shared))
	}
	if len(r.Mix) == 0 {
		mix.Fail("lists no dataset")
	}
	return r
}

func (p *Part) properties() []Property {
	return []Property{
		Prop("dataset", "A relative path is looked for beside the recipe first.", &p.Dataset, File),
		Prop("weight", "The part's share of the stream.", &p.Weight, Positive(math.MaxFloat64)),
	}
}

func (g *Grammar) part(e Entry, shared []Entry) Part {
	part := Part{Recipe: g.Empty()}
	part.Recipe.places[""] = e.place
	e.places = part.Recipe.places
	known := append(g.properties(part.Recipe), part.properties()...)
	top := Entry{decoder: e.decoder, place: e.place, node: e.node}
	own := []Entry{top}
	if own[0].Name, own[0].key = "dataset", "dataset"; e.node.Kind != yaml.ScalarNode {
		own = top.Entries()
	}
	e.visit(len(known))
	apply(override(shared, own), known)
	if part.Dataset.Name == "" {
		e.Fail("each entry needs a dataset")
	}
	return part
}

// Schema returns the JSON schema of recipes.
func (g *Grammar) Schema() ([]byte, error) {
	keys := Schema{"$ref": "#/$defs/keys"}
	entry := keys.with(Schema{"type": "object", "properties": schemasOf(new(Part).properties()), "required": []string{"dataset"}, "unevaluatedProperties": false})
	mix := ListOf(Syntax[Part]{Schema: anyOf(File.Schema, entry)})
	text, err := json.MarshalIndent(keys.with(Schema{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Timeloom recipe", "type": "object",
		"description":           "How a dataset becomes examples. Every key is optional.",
		"properties":            schemasOf([]Property{{name: mixKey, doc: "Datasets to interleave by weight. An entry may replace any key.", schema: mix.Schema}}),
		"unevaluatedProperties": false,
		"$defs":                 Schema{"keys": Schema{"properties": schemasOf(g.properties(g.Empty()))}},
	}), "", " ")
	return append(text, '\n'), err
}
