package bridge

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// The objects of the model cross as a graph: a list of nodes, each of which refers only to earlier ones. A node is
// the name of a Go struct and its fields that are not zero, under the names that Python's dataclass gives them.
// python/timeloom/_graph.py is the other end. Values in a graph have three more tags.
const (
	tagNode  = "r" // its number
	tagSteps = "v" // [array, validity or null]
	tagLazy  = "l" // [owner's kind, owner's ID, name, length]
)

type node struct {
	Type   string         `json:"type"`
	Fields map[string]any `json:"fields"`
}

type graph struct {
	Nodes []node `json:"nodes"`
	Root  any    `json:"root"`
}

// encodedGraph is a graph on its way to Python. Its nodes are in an attachment, as [type, fields], with commas between
// them or, so that Python need not parse all at once, a newline.
type encodedGraph struct {
	Nodes int `json:"nodes"`
	Root  any `json:"root"`
	// Lazies is the handle under which Go keeps what it has not sent.
	Lazies handle `json:"lazies,omitempty"`
}

// lazies holds a graph's timef.Values, timef.Offsets and timef.Value by name, such as "Signal/7/values". Reading
// the owner again gives the same names, which is how Python finds a value after a fork or in another process.
type lazies map[string]any

var (
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	nameCache sync.Map
)

// fieldNames returns Python's names for a struct's fields: the JSON name, or else Go's in snake case.
func fieldNames(t reflect.Type) []string {
	if names, ok := nameCache.Load(t); ok {
		return names.([]string)
	}
	names := make([]string, t.NumField())
	for i := range names {
		if names[i], _, _ = strings.Cut(t.Field(i).Tag.Get("json"), ","); names[i] == "" {
			names[i] = strings.ToLower(wordStart.ReplaceAllString(t.Field(i).Name, "${1}_$2"))
		}
	}
	nameCache.Store(t, names)
	return names
}

// What a load plan has loaded is held in these types.
var (
	heldValues  = reflect.TypeOf(timef.ValuesOf(nil))
	heldOffsets = reflect.TypeOf(timef.IrregularAxis(nil).Offsets)
)

type graphEncoder struct {
	*call
	text    []byte // of the nodes
	count   int
	numbers map[any]int // by pointer
	lazies  lazies
}

// path says where a value lies.
type path struct {
	ownerKind timef.Kind // the record or task that can be read again
	ownerID   int64
	name      string
}

func (p path) to(step string) path {
	p.name += "/" + step
	return p
}

// encodeGraph encodes any value made of the model's types.
func (c *call) encodeGraph(root any) (*encodedGraph, error) {
	e := &graphEncoder{call: c, numbers: map[any]int{}, lazies: lazies{}}
	encoded, err := e.encode(reflect.ValueOf(root), path{ownerKind: timef.KindDataset})
	if err != nil {
		return nil, err
	}
	g := &encodedGraph{Nodes: c.out.add(e.text), Root: encoded}
	if len(e.lazies) > 0 {
		g.Lazies = c.objects.keep(e.lazies)
	}
	return g, nil
}

func (e *graphEncoder) encode(v reflect.Value, at path) (any, error) {
	switch value := v.Interface().(type) {
	case timef.Version, timef.Ref:
		return fmt.Sprint(value), nil
	case timef.Metadata:
		return encodeValue(map[string]any(value), &e.out)
	case timef.Value:
		if plain, isLoaded := value.Loaded(); isLoaded {
			return encodeValue(plain, &e.out)
		}
		return e.keepLazy(value, 0, at), nil
	case timef.Values:
		if reflect.TypeOf(value) != heldValues {
			return e.keepLazy(value, value.Len(), at), nil
		}
		return e.readSteps(value, 0, value.Len())
	case timef.Offsets:
		if reflect.TypeOf(value) != heldOffsets {
			return e.keepLazy(value, value.Len(), at), nil
		}
		return e.readSteps(value, 0, value.Len())
	case timef.Target:
		if !value.Value.IsZero() {
			return e.encode(reflect.ValueOf(value.Value), at.to("value"))
		}
	case float64:
		return encodeValue(value, &e.out)
	}
	switch v.Kind() {
	case reflect.String:
		return v.String(), nil
	case reflect.Interface:
		return e.encode(v.Elem(), at)
	case reflect.Pointer:
		return e.encodePointer(v, at)
	case reflect.Struct:
		return e.encodeStruct(v, at)
	case reflect.Slice:
		return e.encodeSlice(v, at)
	case reflect.Map:
		fields := map[string]any{}
		for entry := v.MapRange(); entry.Next(); {
			var err error
			if fields[entry.Key().String()], err = e.encode(entry.Value(), at); err != nil {
				return nil, err
			}
		}
		return tagged(tagMapping, fields), nil
	}
	return v.Interface(), nil
}

func (e *graphEncoder) encodeSlice(v reflect.Value, at path) (_ any, err error) {
	list := make([]any, v.Len())
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = e.encode(v.Index(i), at.to(strconv.Itoa(i)))
	}
	return list, err
}

func (e *graphEncoder) encodePointer(v reflect.Value, at path) (any, error) {
	if v.IsNil() {
		return nil, nil
	}
	if number, ok := e.numbers[v.Interface()]; ok {
		return nodeRef(number), nil
	}
	encoded, err := e.encode(v.Elem(), at)
	if v.Elem().Kind() == reflect.Struct {
		e.numbers[v.Interface()] = e.count - 1
	}
	return encoded, err
}

func (e *graphEncoder) encodeStruct(v reflect.Value, at path) (any, error) {
	typeName, names := v.Type().Name(), fieldNames(v.Type())
	if names[0] == "id" && v.Field(0).Int() != 0 {
		at.name = typeName + "/" + strconv.FormatInt(v.Field(0).Int(), 10)
		if kind := timef.Kind(typeName); kind == timef.KindRecord || kind == timef.KindTask {
			at.ownerKind, at.ownerID = kind, v.Field(0).Int()
		}
	}
	fields := make([]byte, 0, 256)
	for i, name := range names {
		if field := v.Field(i); !field.IsZero() {
			encoded, err := e.encode(field, at.to(name))
			if err == nil {
				fields, err = appendJSON(append(append(append(fields, `,"`...), name...), `":`...), encoded)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	const nodesPerLine = 1000
	if e.count%nodesPerLine == 0 {
		e.text = append(e.text, '\n')
	} else {
		e.text = append(e.text, ',')
	}
	e.text = fmt.Appendf(e.text, `["%s",{%s}]`, typeName, fields[min(1, len(fields)):])
	e.count++
	return nodeRef(e.count - 1), nil
}

func (e *graphEncoder) keepLazy(value any, length int64, at path) any {
	e.lazies[at.name] = value
	return tagged(tagLazy, []any{at.ownerKind, at.ownerID, at.name, length})
}

// readSteps encodes some of a timef.Values or timef.Offsets.
func (c *call) readSteps(source any, start, end int64) (any, error) {
	if offsets, ok := source.(timef.Offsets); ok {
		times, err := offsets.Read(c.ctx, start, end)
		return encodeArray(tensor.New(times), &c.out), err
	}
	steps, err := source.(timef.Values).Read(c.ctx, start, end)
	if err != nil {
		return nil, err
	}
	content := []any{encodeArray(steps, &c.out), nil}
	if steps.NullCount() > 0 {
		content[1] = encodeArray(tensor.New(steps.Validity()), &c.out)
	}
	return tagged(tagSteps, content), nil
}

func init() { register("load", load) }

// load reads a lazy value. Text ignores the range.
func load(c *call, arguments struct {
	Lazies     handle
	Name       string
	Start, End int64
},
) (any, error) {
	kept, err := find[lazies](c, arguments.Lazies)
	if err != nil {
		return nil, err
	}
	switch lazy := kept[arguments.Name].(type) {
	case nil:
		return nil, timef.Errorf(timef.ErrNotFound, "the dataset has no %s", arguments.Name)
	case timef.Value:
		plain, err := lazy.Read(c.ctx)
		if err != nil {
			return nil, err
		}
		return encodeValue(plain, &c.out)
	default:
		return c.readSteps(lazy, arguments.Start, arguments.End)
	}
}
