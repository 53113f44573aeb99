package bridge

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

type graphDecoder struct {
	in    attachments
	nodes []node
	built []reflect.Value // a pointer for each node that has been reached
}

// decode builds the graph's root in what into points at.
func (g *graph) decode(in attachments, into any) (*graphDecoder, error) {
	d := &graphDecoder{in: in, nodes: g.Nodes, built: make([]reflect.Value, len(g.Nodes))}
	return d, d.decode(g.Root, reflect.ValueOf(into).Elem(), len(g.Nodes))
}

// assigned returns, by node, the ID and key that a writer has given its object.
func (d *graphDecoder) assigned() map[int]map[string]any {
	all := map[int]map[string]any{}
	for number, pointer := range d.built {
		if !pointer.IsValid() || fieldNames(pointer.Elem().Type())[0] != "id" {
			continue
		}
		all[number] = map[string]any{"id": pointer.Elem().Field(0).Int()}
		if key := pointer.Elem().FieldByName("Key"); key.IsValid() {
			all[number]["key"] = key.String()
		}
	}
	return all
}

// decode sets v from a value that may refer to nodes before limit.
func (d *graphDecoder) decode(encoded any, v reflect.Value, limit int) error {
	if encoded == nil {
		return nil
	}
	object, _ := encoded.(map[string]any)
	if number, ok := naturals([]any{object[tagNode]}); ok && number[0] < limit {
		return d.decodeNode(number[0], v)
	}
	if list, ok := encoded.([]any); ok && v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), len(list), len(list)))
		for i, member := range list {
			if err := d.decode(member, v.Index(i), limit); err != nil {
				return err
			}
		}
		return nil
	}
	if cards, ok := v.Addr().Interface().(*map[string]timef.Card); ok {
		return d.decodeCards(object, cards, limit)
	}
	plain, err := d.decodePlain(encoded)
	if err != nil {
		return err
	}
	return assign(plain, v)
}

func (d *graphDecoder) decodeCards(encoded map[string]any, cards *map[string]timef.Card, limit int) error {
	members, _ := encoded[tagMapping].(map[string]any)
	*cards = map[string]timef.Card{}
	for alias, member := range members {
		var card timef.Card
		if err := d.decode(member, reflect.ValueOf(&card).Elem(), limit); err != nil {
			return err
		}
		(*cards)[alias] = card
	}
	return nil
}

func (d *graphDecoder) decodePlain(encoded any) (any, error) {
	object, _ := encoded.(map[string]any)
	content, ok := object[tagSteps].([]any)
	if !ok || len(content) != 2 {
		return decodeValue(encoded, d.in)
	}
	if _, err := decodeValue(content, d.in); err != nil {
		return nil, err
	}
	steps, _ := content[0].(*tensor.Tensor)
	valid, _ := content[1].(*tensor.Tensor)
	if steps == nil || len(steps.Shape()) == 0 {
		return nil, timef.Errorf(errArguments, "values must be an array with an axis of steps")
	}
	if valid != nil && valid.DType() == tensor.Bool && valid.Size() == steps.Len() {
		steps = steps.WithValidity(tensor.Data[bool](valid))
	} else if content[1] != nil {
		return nil, timef.Errorf(errArguments, "validity must be one flag for each step")
	}
	return steps, nil
}

func (d *graphDecoder) decodeNode(number int, v reflect.Value) error {
	n, t := d.nodes[number], v.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.Name() != n.Type {
		return timef.Errorf(errArguments, "expected %s, got %s", t.Name(), n.Type)
	}
	if !d.built[number].IsValid() {
		d.built[number] = reflect.New(t)
		for name, encoded := range n.Fields {
			i := slices.Index(fieldNames(t), name)
			if i < 0 || !t.Field(i).IsExported() {
				return timef.Errorf(errArguments, "%s has no field %q", n.Type, name)
			}
			if err := d.decode(encoded, d.built[number].Elem().Field(i), number); err != nil {
				return fmt.Errorf("%s.%s: %w", n.Type, name, err)
			}
		}
	}
	if v.Kind() == reflect.Pointer {
		v.Set(d.built[number])
	} else {
		v.Set(d.built[number].Elem())
	}
	return nil
}

// assign sets v from a value that is not a node.
func assign(plain any, v reflect.Value) (err error) {
	array, _ := plain.(*tensor.Tensor)
	switch target := v.Addr().Interface().(type) {
	case *timef.Value:
		*target, err = timef.ValueOf(textList(plain))
		return err
	case *timef.Values:
		if array != nil {
			*target = timef.ValuesOf(array)
			return nil
		}
	case *timef.Offsets:
		if array != nil && array.DType() == tensor.Int64 {
			*target = timef.IrregularAxis(tensor.Data[int64](array)).Offsets
			return nil
		}
	case *timef.Metadata:
		if fields, ok := plain.(map[string]any); ok {
			*target = fields
			return nil
		}
	default:
		// JSON has the rules for numbers, named strings, pointers to them, and versions.
		if text, err := json.Marshal(plain); err == nil && array == nil && json.Unmarshal(text, target) == nil {
			return nil
		}
	}
	return timef.Errorf(errArguments, "expected %s, got %.60s", v.Type(), fmt.Sprint(plain))
}

// textList turns a list of nothing but strings into a []string, and leaves all else alone.
func textList(plain any) any {
	list, ok := plain.([]any)
	texts := make([]string, len(list))
	for i := 0; ok && i < len(list); i++ {
		texts[i], ok = list[i].(string)
	}
	if !ok {
		return plain
	}
	return texts
}
