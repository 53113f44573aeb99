package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/x448/float16"

	"github.com/timeloom/timeloom/tensor"
)

// maxAxes is NumPy's own limit.
const maxAxes = 64

// numpyType is a dtype that a tensor can hold. Half floats become Float32.
type numpyType struct {
	dtype     tensor.DType
	itemSize  int
	bigEndian bool
}

func (numpyType) pythonName() string { return "numpy.dtype" }

var numpyCodes = [...]string{
	tensor.Bool: "b1", tensor.Float32: "f4", tensor.Float64: "f8",
	tensor.Int8: "i1", tensor.Int16: "i2", tensor.Int32: "i4", tensor.Int64: "i8",
	tensor.Uint8: "u1", tensor.Uint16: "u2", tensor.Uint32: "u4", tensor.Uint64: "u8",
}

var machineIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

func parseNumpyType(code string) (numpyType, error) {
	if i := slices.Index(numpyCodes[:], code); i > 0 {
		return numpyType{dtype: tensor.DType(i), itemSize: tensor.DType(i).Size()}, nil
	}
	if code == "f2" {
		return numpyType{dtype: tensor.Float32, itemSize: 2}, nil
	}
	if digits, ok := strings.CutPrefix(code, "U"); ok {
		if characters, err := strconv.ParseUint(digits, 10, 28); err == nil {
			return numpyType{dtype: tensor.String, itemSize: 4 * int(characters)}, nil
		}
	}
	return numpyType{}, unsupported("it holds the NumPy dtype %.20q; only booleans, integers, floats and text are read",
		code)
}

// bufferLayout returns the shape of an array and the step, in elements, along each of its axes. They are nil if the
// order is not understood. In order K, stored is the shape as it lies in memory, and axes says how to transpose it.
func bufferLayout(stored []int, order, axes any) (shape, strides []int) {
	strides = make([]int, len(stored))
	step := 1
	for i := range stored {
		if order != "F" {
			i = len(stored) - 1 - i
		}
		strides[i], step = step, step*stored[i]
	}
	if order == "C" || order == "F" {
		return stored, strides
	}
	permutation, _ := axes.(Tuple)
	if order != "K" || len(permutation) != len(stored) {
		return nil, nil
	}
	shape, transposed := make([]int, len(stored)), make([]int, len(stored))
	for axis := range stored {
		i := slices.Index(permutation, any(int64(axis)))
		if i < 0 {
			return nil, nil
		}
		shape[i], transposed[i] = stored[axis], strides[axis]
	}
	return shape, transposed
}

// numpyArray checks the pickled parts of an array against one another, and decodes it. A nil layout is row-major.
func numpyArray(buffer, dtype, dimensions any, layout func([]int) (shape, strides []int)) (*tensor.Tensor, error) {
	var data []byte
	switch v := buffer.(type) {
	case []byte:
		data = v
	case ByteArray:
		data = v
	case string: // from Python 2
		data = []byte(v)
	}
	kind, hasType := dtype.(numpyType)
	lengths, hasShape := dimensions.(Tuple)
	if !hasType || !hasShape || len(lengths) > maxAxes {
		return nil, malformed("a NumPy array lacks its dtype or shape")
	}
	shape := make([]int, len(lengths))
	size, extent := 1, 1
	for i, length := range lengths {
		n, ok := length.(int64)
		if !ok || n < 0 || n > int64(math.MaxInt>>30/extent) {
			return nil, malformed("a NumPy array has an impossible shape")
		}
		shape[i], size, extent = int(n), size*int(n), extent*max(int(n), 1)
	}
	if size*kind.itemSize != len(data) || kind.itemSize == 0 && size > 1 {
		return nil, malformed("a NumPy array of shape %v has %d bytes", shape, len(data))
	}
	if layout != nil {
		_, rowMajor := bufferLayout(shape, "C", nil)
		stored := shape
		var strides []int
		if shape, strides = layout(stored); shape == nil {
			return nil, malformed("a NumPy array has an unknown order")
		}
		if !slices.Equal(strides, rowMajor) {
			data = toRowMajor(data, kind.itemSize, shape, strides)
		}
	}
	return kind.decode(data, shape), nil
}

func toRowMajor(data []byte, itemSize int, shape, strides []int) []byte {
	out := make([]byte, 0, len(data))
	index := make([]int, len(shape))
	for at := 0; len(out) < len(data); {
		out = append(out, data[at*itemSize:][:itemSize]...)
		for axis := len(shape) - 1; axis >= 0; axis-- {
			index[axis]++
			if at += strides[axis]; index[axis] < shape[axis] {
				break
			}
			at, index[axis] = at-strides[axis]*shape[axis], 0
		}
	}
	return out
}

func (t numpyType) decode(data []byte, shape []int) *tensor.Tensor {
	var order binary.ByteOrder = binary.LittleEndian
	if t.bigEndian {
		order = binary.BigEndian
	}
	array := tensor.Zeros(t.dtype, shape...)
	switch elements := array.Data().(type) {
	case []bool:
		for i := range elements {
			elements[i] = data[i] != 0
		}
		return array
	case []string:
		for i := range elements {
			var text []byte
			for character := range slices.Chunk(data[i*t.itemSize:][:t.itemSize], 4) {
				text = appendRune(text, rune(order.Uint32(character)))
			}
			elements[i] = strings.TrimRight(string(text), "\x00")
		}
		return array
	case []float32:
		if t.itemSize == 2 {
			for i := range elements {
				elements[i] = float16.Frombits(order.Uint16(data[2*i:])).Float32()
			}
			return array
		}
	}
	copy(array.Bytes(), data)
	if t.bigEndian != machineIsBigEndian {
		for element := range slices.Chunk(array.Bytes(), t.itemSize) {
			slices.Reverse(element)
		}
	}
	return array
}

// array writes what ndarray.__reduce__ gives, but calls ndarray itself, whose name is the same in NumPy 1 and 2.
func (e *pickler) array(t *tensor.Tensor) error {
	if t.NullCount() > 0 {
		return unsupported("a NumPy array cannot hold the nulls of %s", describe(t))
	}
	code, data, order := "", t.Bytes(), "<"
	itemSize, alignment, flags := -1, -1, 0
	if texts, ok := t.Data().([]string); ok {
		width, err := 0, error(nil)
		if data, width, err = toUCS4(texts); err != nil {
			return err
		}
		code, itemSize, alignment, flags = fmt.Sprint("U", width), 4*width, 4, 8
	} else {
		code = numpyCodes[t.DType()]
	}
	if machineIsBigEndian {
		order = ">"
	}
	shape := make(Tuple, len(t.Shape()))
	for i, n := range t.Shape() {
		shape[i] = n
	}
	steps := []error{e.call("numpy", "ndarray", Tuple{Tuple{0}}, 0)}
	e.out = append(e.out, opMark)
	steps = append(steps, e.each([]any{1, shape}, 0), e.call("numpy", "dtype", Tuple{code, false, true}, 0),
		e.tuple(Tuple{3, order, nil, nil, nil, itemSize, alignment, flags}, 0))
	e.out = append(e.out, opBuild, opFalse)
	steps = append(steps, e.bytes(data))
	e.out = append(e.out, opTuple, opBuild)
	return errors.Join(steps...)
}

func toUCS4(texts []string) (data []byte, width int, err error) {
	width = 1
	for _, s := range texts {
		if !utf8.ValidString(s) || strings.HasSuffix(s, "\x00") {
			return nil, 0, unsupported("a NumPy array cannot hold the text %.40q", s)
		}
		width = max(width, utf8.RuneCountInString(s))
	}
	data = make([]byte, 4*width*len(texts))
	for i, s := range texts {
		for j, r := range []rune(s) {
			binary.NativeEndian.PutUint32(data[4*(i*width+j):], uint32(r))
		}
	}
	return data, width, nil
}
