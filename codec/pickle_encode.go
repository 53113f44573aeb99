package codec

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

const (
	// pickleBatch is how many items Python adds to a container at a time.
	pickleBatch = 1000
	// maxSharedKeys bounds the keys that are written once and referred to afterwards.
	maxSharedKeys = 4096
)

// pickler writes the opcodes that Python would. The one Go library for pickles, og-rek, lacks sets, key order and
// the opcodes of NumPy's arrays.
type pickler struct {
	output
	protocol int
	memos    uint64            // values numbered so far
	keys     map[string]uint64 // the number of each shared key
}

// endFrame writes what has gathered. It must be called between opcodes.
func (e *pickler) endFrame() error {
	if e.protocol >= 4 && len(e.out) >= 4 {
		if _, err := e.w.Write(binary.LittleEndian.AppendUint64([]byte{opFrame}, uint64(len(e.out)))); err != nil {
			return err
		}
	}
	return e.flush()
}

// memoize numbers the last value, as Python does for all but numbers. Before protocol 4 that costs up to five bytes,
// so there only keys are numbered.
func (e *pickler) memoize() {
	if e.protocol >= 4 {
		e.out = append(e.out, opMemoize)
		e.memos++
	}
}

func (e *pickler) value(value any, depth int) error {
	switch v := value.(type) {
	case nil:
		e.out = append(e.out, opNone)
	case bool:
		if v {
			e.out = append(e.out, opTrue)
		} else {
			e.out = append(e.out, opFalse)
		}
	case int64:
		e.integer(v)
	case float64:
		e.out = binary.BigEndian.AppendUint64(append(e.out, opBinFloat), math.Float64bits(v))
	case string:
		return e.text(v)
	case []any:
		e.out = append(e.out, opEmptyList)
		return e.fill(len(v), opAppend, opAppends, depth, func(i int) error { return e.value(v[i], depth+1) })
	case Object:
		e.out = append(e.out, opEmptyDict)
		return e.fill(len(v), opSetItem, opSetItems, depth, func(i int) error {
			if err := e.key(v[i].Key); err != nil {
				return err
			}
			if err := e.value(v[i].Value, depth+1); err != nil {
				return underKey(v[i].Key, err)
			}
			return nil
		})
	default:
		return e.uncommon(value, depth)
	}
	return nil
}

func (e *pickler) uncommon(value any, depth int) error {
	value, err := canonical(value)
	if err != nil {
		return err
	}
	switch v := value.(type) {
	case nil, bool, int64, float64, string, []any, Object:
		return e.value(value, depth)
	case uint64:
		e.long(new(big.Int).SetUint64(v))
		return nil
	case *big.Int:
		e.long(v)
		return nil
	case []byte:
		return e.bytes(v)
	case ByteArray:
		if e.protocol < 5 {
			return e.call(e.builtins(), "bytearray", Tuple{[]byte(v)}, 0)
		}
		e.out = append(binary.LittleEndian.AppendUint64(append(e.out, opByteArray8), uint64(len(v))), v...)
		e.memoize()
		return nil
	case Tuple:
		return e.tuple(v, depth)
	case Set:
		return e.set("set", v, depth)
	case FrozenSet:
		return e.set("frozenset", v, depth)
	case Map:
		e.out = append(e.out, opEmptyDict)
		return e.fill(len(v), opSetItem, opSetItems, depth, func(i int) error {
			if err := checkHashable(v[i].Key, depth+1); err != nil {
				return err
			}
			return e.each([]any{v[i].Key, v[i].Value}, depth)
		})
	case *tensor.Tensor:
		return e.array(v)
	}
	return unsupported("%s is not plain data, so it is not pickled; give it as text or a number", describe(value))
}

// checkHashable refuses what Python would refuse as a key or in a set.
func checkHashable(value any, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	value, err := canonical(value)
	switch v := value.(type) {
	case []any, Object, Map, Set, ByteArray, *tensor.Tensor:
		return unsupported("%s cannot be a key or in a set", describe(value))
	case Tuple:
		for _, item := range v {
			if err := checkHashable(item, depth+1); err != nil {
				return err
			}
		}
	}
	return err
}

// fill adds n items to the empty container just written.
func (e *pickler) fill(n int, addOne, addMany byte, depth int, item func(i int) error) error {
	if depth >= maxDepth {
		return errTooDeep
	}
	e.memoize()
	if n == 1 && addOne != 0 {
		err := item(0)
		e.out = append(e.out, addOne)
		return err
	}
	for start := 0; start < n; start += pickleBatch {
		e.out = append(e.out, opMark)
		for i := start; i < min(n, start+pickleBatch); i++ {
			if err := item(i); err != nil {
				return err
			}
			if len(e.out) >= flushBytes {
				if err := e.endFrame(); err != nil {
					return err
				}
			}
		}
		e.out = append(e.out, addMany)
	}
	return nil
}

func (e *pickler) stream(rows Rows) error {
	e.out = append(e.out, opEmptyList)
	e.memoize()
	e.out = append(e.out, opMark)
	n := 0
	err := consume(rows, func(row any) error {
		if n++; n%pickleBatch == 0 {
			e.out = append(e.out, opAppends, opMark)
		}
		if err := e.value(row, 1); err != nil || len(e.out) < flushBytes {
			return err
		}
		return e.endFrame()
	})
	e.out = append(e.out, opAppends)
	return err
}

func (e *pickler) each(items []any, depth int) error {
	if depth >= maxDepth {
		return errTooDeep
	}
	for _, item := range items {
		if err := e.value(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (e *pickler) tuple(items Tuple, depth int) error {
	if len(items) == 0 {
		e.out = append(e.out, opEmptyTuple)
		return nil
	}
	closer := byte(opTuple1 + len(items) - 1)
	if len(items) > 3 {
		e.out, closer = append(e.out, opMark), opTuple
	}
	err := e.each(items, depth)
	e.out = append(e.out, closer)
	e.memoize()
	return err
}

func (e *pickler) set(kind string, items []any, depth int) error {
	if err := checkHashable(Tuple(items), depth); err != nil {
		return err
	}
	switch {
	case e.protocol < 4:
		return e.call(e.builtins(), kind, Tuple{items}, depth-1)
	case kind == "set":
		e.out = append(e.out, opEmptySet)
		return e.fill(len(items), 0, opAddItems, depth, func(i int) error { return e.value(items[i], depth+1) })
	}
	e.out = append(e.out, opMark)
	err := e.each(items, depth)
	e.out = append(e.out, opFrozenSet)
	e.memoize()
	return err
}

func (e *pickler) builtins() string {
	if e.protocol == 2 {
		return "__builtin__"
	}
	return "builtins"
}

func (e *pickler) global(module, name string) {
	e.out = append(append(e.out, opGlobal), module+"\n"+name+"\n"...)
}

func (e *pickler) call(module, name string, arguments Tuple, depth int) error {
	e.global(module, name)
	err := e.tuple(arguments, depth)
	e.out = append(e.out, opReduce)
	return err
}

func (e *pickler) integer(n int64) {
	switch {
	case uint64(n) <= math.MaxUint8:
		e.out = append(e.out, opBinInt1, byte(n))
	case uint64(n) <= math.MaxUint16:
		e.out = append(e.out, opBinInt2, byte(n), byte(n>>8))
	case n == int64(int32(n)):
		e.out = binary.LittleEndian.AppendUint32(append(e.out, opBinInt), uint32(n))
	default:
		size := 5
		for size < 8 && n>>(8*size-1) != n>>63 {
			size++
		}
		e.out = binary.LittleEndian.AppendUint64(append(e.out, opLong1, byte(size)), uint64(n))
		e.out = e.out[:len(e.out)-8+size]
	}
}

func (e *pickler) long(n *big.Int) {
	digits := twosComplement(n, 0)
	slices.Reverse(digits)
	e.length(len(digits), opLong1, opLong4, 0)
	e.out = append(e.out, digits...)
}

// twosComplement returns n, most significant byte first, in as few bytes as hold it but at least size.
func twosComplement(n *big.Int, size int) []byte {
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	digits := magnitude.FillBytes(make([]byte, max(size, magnitude.BitLen()/8+1)))
	if n.Sign() < 0 {
		for i := range digits {
			digits[i] = ^digits[i]
		}
	}
	return digits
}

func fromTwosComplement(digits []byte) *big.Int {
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return n
}

// length writes n after the first of the opcodes for 1, 4 and 8 bytes that holds it. The first may be 0 for none.
func (e *pickler) length(n int, op1, op4, op8 byte) {
	switch {
	case n <= math.MaxUint8 && op1 != 0:
		e.out = append(e.out, op1, byte(n))
	case uint64(n) <= math.MaxUint32:
		e.out = binary.LittleEndian.AppendUint32(append(e.out, op4), uint32(n))
	default:
		e.out = binary.LittleEndian.AppendUint64(append(e.out, op8), uint64(n))
	}
}

func (e *pickler) text(s string) error {
	if !isPythonText(s) {
		return notUTF8(s)
	}
	if e.protocol >= 4 {
		e.length(len(s), opShortBinUnicode, opBinUnicode, opBinUnicode8)
	} else {
		e.length(len(s), 0, opBinUnicode, opBinUnicode8)
	}
	e.out = append(e.out, s...)
	e.memoize()
	return nil
}

// key writes a key the first time, and refers to it afterwards, which Python also reads faster.
func (e *pickler) key(key string) error {
	if number, ok := e.keys[key]; ok {
		e.length(int(number), opBinGet, opLongBinGet, 0)
		return nil
	}
	if err := e.text(key); err != nil || len(e.keys) >= maxSharedKeys || e.memos > math.MaxInt32 {
		return err
	}
	if e.protocol < 4 {
		e.length(int(e.memos), opBinPut, opLongBinPut, 0)
		e.memos++
	}
	e.keys[key] = e.memos - 1
	return nil
}

func (e *pickler) bytes(data []byte) error {
	if e.protocol == 2 { // it has no opcode for bytes
		characters := make([]rune, len(data))
		for i, b := range data {
			characters[i] = rune(b)
		}
		return e.call("_codecs", "encode", Tuple{string(characters), "latin1"}, 0)
	}
	e.length(len(data), opShortBinBytes, opBinBytes, opBinBytes8)
	e.out = append(e.out, data...)
	e.memoize()
	return nil
}
