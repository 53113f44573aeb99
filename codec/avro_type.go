package codec

import (
	"slices"
	"strings"
	"time"

	"github.com/twmb/avro"
)

type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroInt
	avroLong
	avroFloat
	avroDouble
	avroString
	avroBytes
	avroFixed
	avroEnum
	avroArray
	avroMap
	avroRecord
	avroUnion
)

var avroKindNames = []string{
	"null", "boolean", "int", "long", "float", "double", "string", "bytes", "fixed", "enum", "array", "map", "record",
	"union",
}

// avroType is a node of a schema, with its references resolved. A recursive schema makes a cycle.
type avroType struct {
	kind avroKind
	node *avro.SchemaNode
	// logical is decimal, date, time, timestamp or local-timestamp, the last three counted in units. Other logical
	// types are treated as what they are stored as.
	logical string
	unit    time.Duration
	// children are the fields of a record, the branches of a union, or the item of an array or map.
	children []*avroType
	columns  *columns
	// takesBytes is false if a value may be encoded as nothing at all.
	takesBytes bool
}

var avroUnits = map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": 1}

// maxAvroPrecision keeps a decimal's power of ten small.
const maxAvroPrecision = maxDigits

type avroCompiler struct {
	named       map[string]*avroType
	ignoreExtra bool
}

func compileAvro(schema *avro.Schema, ignoreExtra bool) (*avroType, error) {
	c := avroCompiler{map[string]*avroType{}, ignoreExtra}
	return c.compile(schema.Root(), "")
}

func (c *avroCompiler) compile(node *avro.SchemaNode, namespace string) (*avroType, error) {
	kind := slices.Index(avroKindNames, node.Type)
	if node.Type == "error" {
		kind = int(avroRecord)
	}
	if kind < 0 {
		for _, name := range []string{namespace + "." + node.Type, node.Type} {
			if t, ok := c.named[name]; ok {
				return t, nil
			}
		}
		return nil, malformed("the Avro schema does not define %.40q", node.Type)
	}
	t := &avroType{kind: avroKind(kind), node: node}
	t.takesBytes = t.kind != avroNull && t.kind != avroRecord && (t.kind != avroFixed || node.Size > 0)
	if node.OkLogicalType() {
		at := strings.LastIndexByte(node.LogicalType, '-')
		if t.unit = avroUnits[node.LogicalType[at+1:]]; t.unit != 0 {
			t.logical = node.LogicalType[:at]
		} else if node.LogicalType == "date" || node.LogicalType == "decimal" && node.Precision <= maxAvroPrecision {
			t.logical = node.LogicalType
		}
	}
	if t.kind == avroRecord || t.kind == avroEnum || t.kind == avroFixed {
		name := node.Name
		if at := strings.LastIndexByte(name, '.'); at >= 0 {
			namespace = name[:at]
		} else if namespace = node.Namespace; namespace != "" {
			name = namespace + "." + name
		}
		c.named[name] = t
	}
	var children []*avro.SchemaNode
	switch t.kind {
	case avroArray:
		children = append(children, node.Items)
	case avroMap:
		children = append(children, node.Values)
	case avroUnion:
		for i := range node.Branches {
			children = append(children, &node.Branches[i])
		}
	case avroRecord:
		names := make([]string, len(node.Fields))
		for i := range node.Fields {
			names[i], children = node.Fields[i].Name, append(children, &node.Fields[i].Type)
		}
		var err error
		if t.columns, err = newColumns(names, c.ignoreExtra); err != nil {
			return nil, err
		}
	}
	for _, childNode := range children {
		if childNode == nil {
			return nil, malformed("an Avro %s lacks the type of its items", node.Type)
		}
		child, err := c.compile(childNode, namespace)
		if err != nil {
			return nil, err
		}
		t.children, t.takesBytes = append(t.children, child), t.takesBytes || child.takesBytes
	}
	return t, nil
}

func (t *avroType) String() string {
	switch {
	case t.logical != "":
		return t.node.LogicalType
	case t.kind == avroUnion:
		names := make([]string, len(t.children))
		for i, branch := range t.children {
			names[i] = branch.String()
		}
		return strings.Join(names, " or ")
	}
	return avroKindNames[t.kind]
}
