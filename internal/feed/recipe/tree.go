package recipe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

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
