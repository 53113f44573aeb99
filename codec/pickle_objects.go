package codec

import (
	"slices"
	"strings"

	"github.com/timeloom/timeloom/tensor"
)

// Python pickles sets, bytes and arrays as calls. The unpickler knows what those few calls would give, and builds
// that itself. On the way it holds parts that are no values, and that must not reach the caller.

// part is something on the stack that is not plain data by itself.
type part interface{ pythonName() string }

// callable is one of the known globals.
type callable struct{ module, name string }

// arguments is a tuple that holds a part.
type arguments struct {
	items Tuple
	part  part
}

// emptyArray is an ndarray that waits for its state.
type emptyArray struct{}

func (c callable) pythonName() string  { return c.module + "." + c.name }
func (a arguments) pythonName() string { return a.part.pythonName() }
func (emptyArray) pythonName() string  { return "numpy.ndarray without its data" }

var knownGlobals = map[string][]string{
	"builtins":              {"set", "frozenset", "bytes", "bytearray"},
	"_codecs":               {"encode"},
	"numpy":                 {"ndarray", "dtype"},
	"numpy.core.multiarray": {"_reconstruct", "scalar"},
	"numpy.core.numeric":    {"_frombuffer"},
}

var moduleAliases = strings.NewReplacer("__builtin__", "builtins", "numpy._core", "numpy.core")

func notPlainData(name string) error {
	return unsupported("it holds %.200q, and only plain data and NumPy arrays are read; convert it in Python", name)
}

func (u *unpickler) global(module, name string) {
	known := callable{module, name}
	if !slices.Contains(knownGlobals[moduleAliases.Replace(module)], name) {
		u.fail(notPlainData(known.pythonName()))
	}
	u.push(known, 0)
}

func (u *unpickler) checkFinished(value any) {
	switch v := value.(type) {
	case callable, arguments, emptyArray, numpyType:
		u.fail(notPlainData(v.(part).pythonName()))
	}
}

func (u *unpickler) tuple(items []pickled) any {
	tuple := Tuple(u.lists.take(len(items)))
	var found part
	for i := range items {
		tuple[i] = items[i].value
		if p, ok := tuple[i].(part); ok {
			found = p
		}
	}
	if found != nil {
		return arguments{tuple, found}
	}
	return tuple
}

func itemsOf(value any) Tuple {
	if a, ok := value.(arguments); ok {
		return a.items
	}
	tuple, _ := value.(Tuple)
	return tuple
}

// charge counts memory that a call allocates. Shared arguments could otherwise be copied any number of times.
func (u *unpickler) charge(size int64) bool {
	if u.copied += size; u.copied-4*int64(len(u.data)) > u.limit {
		u.fail(tooLarge("its shared values expand to", u.limit))
	}
	return u.err == nil
}

func (u *unpickler) reduce(function, operands pickled) {
	called, ok := function.value.(callable)
	if !ok {
		u.fail(malformed("%s is called", describe(function.value)))
	}
	if !u.charge(operands.weight) {
		return
	}
	value, err := called.result(itemsOf(operands.value))
	u.fail(err)
	u.stack = append(u.stack, pickled{value: value, weight: operands.weight, depth: max(operands.depth-1, 0)})
	u.weighArray(&u.stack[len(u.stack)-1], value)
}

// weighArray counts the rows of an array without elements, of which a few bytes can claim any number.
func (u *unpickler) weighArray(entry *pickled, value any) {
	if array, ok := value.(*tensor.Tensor); ok && array != nil && array.Size() == 0 {
		rows := int64(1)
		for _, n := range array.Shape() {
			rows *= int64(max(n, 1))
		}
		entry.weight += rows
		u.charge(rows)
	}
}

func (c callable) result(args Tuple) (any, error) {
	arg := func(i int) any {
		if i < len(args) {
			return args[i]
		}
		return nil
	}
	switch c.name {
	case "set", "frozenset":
		if items, ok := arg(0).([]any); ok || len(args) == 0 {
			if items = append([]any{}, items...); c.name == "set" {
				return Set(items), nil
			}
			return FrozenSet(items), nil
		}
	case "bytes", "bytearray":
		data, ok := arg(0).([]byte)
		if len(args) == 2 {
			data, ok = latin1(arg(0), arg(1))
		}
		if ok || len(args) == 0 {
			if data = append([]byte{}, data...); c.name == "bytes" {
				return data, nil
			}
			return ByteArray(data), nil
		}
	case "encode":
		if data, ok := latin1(arg(0), arg(1)); ok {
			return data, nil
		}
	case "dtype":
		if code, ok := arg(0).(string); ok {
			return parseNumpyType(code)
		}
	case "ndarray":
		return emptyArray{}, nil
	case "_reconstruct":
		if class, ok := arg(0).(callable); ok && class.name == "ndarray" {
			return emptyArray{}, nil
		}
	case "scalar":
		array, err := numpyArray(arg(1), arg(0), Tuple{}, nil)
		if err != nil {
			return nil, err
		}
		return unstack(array)
	case "_frombuffer":
		return numpyArray(arg(0), arg(1), arg(2), func(shape []int) ([]int, []int) {
			return bufferLayout(shape, arg(3), arg(4))
		})
	}
	return nil, unsupported("%s is called with arguments that plain data never has", c.pythonName())
}

func latin1(text, encoding any) ([]byte, bool) {
	s, ok := text.(string)
	data := make([]byte, 0, len(s))
	for _, r := range s {
		data, ok = append(data, byte(r)), ok && r <= 0xff
	}
	return data, ok && (encoding == "latin1" || encoding == "latin-1")
}

// build gives the dtype or array on top of the stack its state.
func (u *unpickler) build(state pickled) {
	top, items := &u.top(1)[0], itemsOf(state.value)
	if !u.charge(state.weight) {
		return
	}
	top.weight += state.weight
	switch v := top.value.(type) {
	case numpyType:
		if len(items) >= 2 {
			v.bigEndian = items[1] == ">"
			u.replace(top, v)
			return
		}
	case emptyArray:
		if len(items) == 5 { // version, shape, dtype, whether in Fortran's order, data
			array, err := numpyArray(items[4], items[2], items[1], func(shape []int) ([]int, []int) {
				if items[3] == true {
					return bufferLayout(shape, "F", nil)
				}
				return bufferLayout(shape, "C", nil)
			})
			u.fail(err)
			u.weighArray(top, array)
			u.replace(top, array)
			return
		}
	}
	u.fail(malformed("%s is given a state that it cannot have", describe(top.value)))
}
