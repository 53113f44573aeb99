package recipe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// MaxBytes is the size of the largest recipe.
const MaxBytes = 4 << 20

// Read reads a recipe file.
func Read(path string) (*Recipe, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the recipe: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the recipe: %w", err)
	}
	return Parse(data, path)
}

// Parse reads YAML or JSON. Errors name file, unless it is empty.
func Parse(data []byte, file string) (*Recipe, error) {
	return (&Recipe{}).With(data, file)
}

// With returns a recipe that has r's keys under those in data. A key is replaced whole, and null removes it.
func (r *Recipe) With(data []byte, file string) (*Recipe, error) {
	if len(data) > MaxBytes {
		return nil, &Error{File: file, Err: fmt.Errorf("is larger than %d MiB, so it is not a recipe", MaxBytes>>20)}
	}
	root, err := parseTree(data, file)
	if err != nil {
		return nil, err
	}
	d := &decoder{}
	over := d.entries(entry{node: root, place: place{file, root.Line}})
	built := d.recipe(override(r.written, over))
	if d.err != nil {
		return nil, d.err
	}
	built.places[""] = place{file: file}
	if at := r.places[""]; at.file != "" {
		built.places[""] = at
	}
	return built, built.check()
}

func override(base, over []entry) []entry {
	replaced := make(map[string]bool, len(over))
	for _, e := range over {
		replaced[e.name] = true
	}
	return append(slices.DeleteFunc(slices.Clone(base), func(e entry) bool { return replaced[e.name] }), over...)
}

var yamlFault = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func parseTree(data []byte, file string) (*yaml.Node, error) {
	if json.Valid(data) {
		return parseJSON(data), nil
	}
	stream := yaml.NewDecoder(bytes.NewReader(data))
	root := &yaml.Node{Kind: yaml.MappingNode}
	for found := false; ; {
		var document yaml.Node
		err := stream.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			fault := &Error{File: file, Err: err}
			if match := yamlFault.FindStringSubmatch(err.Error()); match != nil {
				fault.Line, _ = strconv.Atoi(match[1])
				fault.Err = fmt.Errorf("not valid YAML: %s (indent with spaces, and quote text that holds a colon or braces)", match[2])
			}
			return nil, fault
		}
		if isNull(document.Content[0]) {
			continue
		}
		if found {
			return nil, &Error{File: file, Line: document.Line, Err: errors.New("a second document starts here; a file holds one recipe")}
		}
		root, found = document.Content[0], true
	}
}

// parseJSON reads valid JSON. The YAML parser would refuse some, such as the surrogate pairs that Python writes.
func parseJSON(data []byte) *yaml.Node {
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	open := []*yaml.Node{{}}
	for line, counted := 1, int64(0); ; counted = tokens.InputOffset() {
		token, err := tokens.Token()
		if err != nil {
			return open[0].Content[0]
		}
		line += bytes.Count(data[counted:tokens.InputOffset()], []byte{'\n'})
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
		parent := open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, open = yaml.MappingNode, append(open, node)
		case json.Delim('['):
			node.Kind, open = yaml.SequenceNode, append(open, node)
		case nil:
			node.Value = "null"
		}
		if _, isText := token.(string); isText {
			node.Style, node.Tag = yaml.DoubleQuotedStyle, "!!str"
		}
		parent.Content = append(parent.Content, node)
	}
}
