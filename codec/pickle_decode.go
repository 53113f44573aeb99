package codec

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// pickled is a value on the stack or in the memo of an unpickler.
type pickled struct {
	value any
	// weight is roughly the bytes of the value with every shared part spelt out. A few references can make that
	// astronomical, and whoever walks the result would pay for it.
	weight int64
	memo   int32 // 1 + its place in the memo, or 0
	depth  int16
	// shared is true once the memo has given the value out. Python fills a container before that, unless the
	// container holds itself.
	shared bool
}

// unpickler is Python's pickle machine without its ways to run code. Text shares the memory of data.
type unpickler struct {
	data  string
	at    int
	limit int64
	err   error // the first failure, after which the methods do no harm
	// copied is the bytes that calls have allocated.
	copied int64

	stack   []pickled
	marks   []int
	memo    memo
	lists   slab[any]
	objects slab[Member]
}

// memo grows without copying, since Python numbers nearly every value and refers to few.
type memo struct {
	pages []*[256]pickled
	size  int
}

func (m *memo) at(i int) *pickled { return &m.pages[i/256][i%256] }

func (u *unpickler) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}

func (u *unpickler) run() (any, error) {
	for {
		start := u.at
		op := u.number(1)
		if op == opStop {
			value := u.pop().value
			if u.checkFinished(value); u.err == nil {
				return value, nil
			}
		} else if u.err == nil {
			u.step(byte(op))
		}
		if u.err != nil {
			return nil, fmt.Errorf("pickle, byte %d: %w", start, u.err)
		}
	}
}

var errPickleCutShort = malformed("the pickle is cut short")

func (u *unpickler) read(n uint64) string {
	if n > uint64(len(u.data)-u.at) {
		u.fail(errPickleCutShort)
		return ""
	}
	u.at += int(n)
	return u.data[u.at-int(n) : u.at]
}

// number reads an unsigned integer of size bytes, least significant first.
func (u *unpickler) number(size uint64) (n uint64) {
	digits := u.read(size)
	for i := range len(digits) {
		n |= uint64(digits[i]) << (8 * i)
	}
	return n
}

func (u *unpickler) line() string {
	line := u.read(uint64(strings.IndexByte(u.data[u.at:], '\n'))) // without one, that is more than there is
	u.read(1)
	return line
}

func (u *unpickler) push(value any, size int) {
	u.stack = append(u.stack, pickled{value: value, weight: int64(size) + 1})
}

// top returns the last n entries of the stack, which must lie above the last mark.
func (u *unpickler) top(n int) []pickled {
	floor := 0
	if len(u.marks) > 0 {
		floor = u.marks[len(u.marks)-1]
	}
	if len(u.stack)-n < floor {
		u.fail(malformed("an opcode lacks its operands"))
		return make([]pickled, n)
	}
	return u.stack[len(u.stack)-n:]
}

// popMany returns entries that are valid until the next push.
func (u *unpickler) popMany(n int) []pickled {
	entries := u.top(n)
	u.stack = u.stack[:max(0, len(u.stack)-n)]
	return entries
}

func (u *unpickler) pop() pickled { return u.popMany(1)[0] }

func (u *unpickler) popToMark() []pickled {
	if len(u.marks) == 0 {
		u.fail(malformed("an opcode lacks its mark"))
		return nil
	}
	entries := u.popMany(len(u.stack) - u.marks[len(u.marks)-1])
	u.marks = u.marks[:len(u.marks)-1]
	return entries
}

func (u *unpickler) step(op byte) {
	switch op {
	case opProto:
		if protocol := u.number(1); protocol > 5 {
			u.fail(unsupported("protocol %d is newer than 5", protocol))
		}
	case opFrame:
		if u.number(8) > uint64(len(u.data)-u.at) {
			u.fail(errPickleCutShort)
		}
	case opMark:
		if u.marks = append(u.marks, len(u.stack)); len(u.marks) > maxDepth+8 { // an array's parts take a few more
			u.fail(errTooDeep)
		}
	case opPop:
		u.pop()
	case opPopMark:
		u.popToMark()

	case opMemoize:
		u.put(uint64(u.memo.size))
	case opBinPut:
		u.put(u.number(1))
	case opLongBinPut:
		u.put(u.number(4))
	case opBinGet:
		u.get(u.number(1))
	case opLongBinGet:
		u.get(u.number(4))

	case opNone:
		u.push(nil, 0)
	case opTrue, opFalse:
		u.push(op == opTrue, 0)
	case opBinInt1:
		u.push(int64(u.number(1)), 0)
	case opBinInt2:
		u.push(int64(u.number(2)), 0)
	case opBinInt:
		u.push(int64(int32(u.number(4))), 0)
	case opLong1:
		u.long(u.number(1))
	case opLong4:
		u.long(u.number(4))
	case opBinFloat:
		u.push(math.Float64frombits(bits.ReverseBytes64(u.number(8))), 0)
	case opShortBinUnicode:
		u.text(u.read(u.number(1)))
	case opBinUnicode:
		u.text(u.read(u.number(4)))
	case opBinUnicode8:
		u.text(u.read(u.number(8)))
	case opShortBinBytes:
		u.bytes(u.read(u.number(1)))
	case opBinBytes:
		u.bytes(u.read(u.number(4)))
	case opBinBytes8:
		u.bytes(u.read(u.number(8)))
	case opByteArray8:
		data := u.read(u.number(8))
		u.push(ByteArray(data), len(data))
	case opShortBinString:
		u.python2String(u.read(u.number(1)))
	case opBinString:
		u.python2String(u.read(u.number(4)))

	case opEmptyList:
		u.stack = append(u.stack, pickled{value: emptyList, weight: 1, depth: 1})
	case opEmptyDict:
		u.stack = append(u.stack, pickled{value: emptyObject, weight: 1, depth: 1})
	case opEmptySet:
		u.stack = append(u.stack, pickled{value: Set{}, weight: 1, depth: 1})
	case opEmptyTuple:
		u.create(Tuple{}, nil)
	case opTuple1, opTuple2, opTuple3:
		u.create(Tuple{}, u.popMany(int(op-opTuple1)+1))
	case opTuple:
		u.create(Tuple{}, u.popToMark())
	case opList:
		u.create(emptyList, u.popToMark())
	case opDict:
		u.create(emptyObject, u.popToMark())
	case opFrozenSet:
		u.create(FrozenSet{}, u.popToMark())
	case opAppend:
		extend[[]any](u, u.popMany(1))
	case opAppends:
		extend[[]any](u, u.popToMark())
	case opAddItems:
		extend[Set](u, u.popToMark())
	case opSetItem:
		u.setItems(u.popMany(2))
	case opSetItems:
		u.setItems(u.popToMark())

	case opGlobal, opInst:
		if u.global(u.line(), u.line()); op == opInst {
			u.fail(unsupported("an instance is not plain data"))
		}
	case opStackGlobal:
		names := u.popMany(2)
		module, _ := names[0].value.(string)
		name, _ := names[1].value.(string)
		u.global(module, name)
	case opReduce:
		operands := u.popMany(2)
		u.reduce(operands[0], operands[1])
	case opBuild:
		u.build(u.pop())
	case opPersID, opBinPersID, opExt1, opExt2, opExt4, opNextBuffer:
		u.fail(unsupported("the pickle refers to a persistent ID, an extension or a buffer outside itself"))
	case opInt, opLong, opFloat, opUnicode, opPut, opGet:
		u.stepInText(op, u.line())
	default:
		u.fail(malformed("%#02x is not an opcode of plain data", op))
	}
}

// Boxed once, since every list and dict starts as one of these.
var emptyList, emptyObject any = []any{}, Object{}

// stepInText runs an opcode of protocol 0, whose argument is a line.
func (u *unpickler) stepInText(op byte, line string) {
	switch op {
	case opInt, opLong:
		if op == opInt && (line == "00" || line == "01") {
			u.push(line == "01", 0)
			return
		}
		n, err := parseInteger(strings.TrimSuffix(line, "L"))
		u.fail(err)
		u.push(n, len(line))
	case opFloat:
		f, err := strconv.ParseFloat(line, 64)
		u.fail(asMalformed("float", err))
		u.push(f, 0)
	case opUnicode:
		u.text(rawUnicodeUnescape(line))
	case opPut, opGet:
		n, err := strconv.ParseUint(line, 10, 32)
		if u.fail(asMalformed("memo", err)); op == opPut {
			u.put(n)
		} else {
			u.get(n)
		}
	}
}

// rawUnicodeUnescape decodes Latin-1 with \uXXXX and \UXXXXXXXX escapes.
func rawUnicodeUnescape(s string) string {
	var out []byte
	for s != "" {
		r, size := rune(s[0]), 1
		if short, ok := unicodeEscape(s); ok {
			r, size = short, 6
		} else if len(s) >= 10 && s[:2] == `\U` {
			if long, err := strconv.ParseUint(s[2:10], 16, 21); err == nil {
				r, size = rune(long), 10
			}
		}
		out, s = appendRune(out, r), s[size:]
	}
	return string(out)
}

func (u *unpickler) long(size uint64) {
	if size > 0 && size <= 8 {
		unused := 64 - 8*size
		u.push(int64(u.number(size)<<unused)>>unused, 0)
		return
	}
	digits := []byte(u.read(size))
	slices.Reverse(digits)
	u.push(smallest(fromTwosComplement(digits)), len(digits))
}

func (u *unpickler) text(s string) {
	if !isPythonText(s) {
		u.fail(malformed("the text %.40q is not UTF-8", s))
	}
	u.push(s, len(s))
}

func (u *unpickler) bytes(s string) { u.push([]byte(s), len(s)) }

// python2String pushes Python 2's str, which was both text and bytes.
func (u *unpickler) python2String(s string) {
	if firstInvalid(s) >= 0 {
		u.bytes(s)
	} else {
		u.push(s, len(s))
	}
}

func (u *unpickler) put(place uint64) {
	if place >= uint64(min(len(u.data), math.MaxInt32)) { // each value takes at least a byte
		u.fail(malformed("memo number %d is more than the pickle has values", place))
		return
	}
	for len(u.memo.pages) <= int(place/256) {
		u.memo.pages = append(u.memo.pages, new([256]pickled))
	}
	u.memo.size = max(u.memo.size, int(place)+1)
	top, slot := &u.top(1)[0], u.memo.at(int(place))
	if top.memo != 0 || slot.memo != 0 {
		u.fail(unsupported("a value is numbered twice, or a number is used twice, which Python's pickler never does"))
	}
	top.memo = int32(place) + 1
	*slot = *top
}

func (u *unpickler) get(place uint64) {
	if place >= uint64(u.memo.size) || u.memo.at(int(place)).memo == 0 {
		u.fail(malformed("the memo has no value %d", place))
		return
	}
	slot := u.memo.at(int(place))
	slot.shared = true
	u.stack = append(u.stack, *slot)
}

// replace gives an entry of the stack its new value, and the memo too.
func (u *unpickler) replace(entry *pickled, value any) {
	if entry.value = value; entry.memo != 0 {
		slot := u.memo.at(int(entry.memo - 1))
		if slot.shared {
			u.fail(unsupported("a value contains itself"))
		}
		*slot = *entry
	}
}

// absorb accounts for items going into a container.
func (u *unpickler) absorb(container *pickled, items []pickled) {
	for i := range items {
		container.weight += items[i].weight
		container.depth = max(container.depth, items[i].depth+1)
		if container.weight-int64(len(u.data)) > u.limit {
			u.fail(tooLarge("its shared values expand to", u.limit))
		}
	}
	if container.depth > maxDepth {
		u.fail(errTooDeep)
	}
}

func (u *unpickler) appendValues(list []any, items []pickled) []any {
	if len(list) == 0 {
		list = u.lists.take(len(items))[:0]
	}
	for i := range items {
		u.checkFinished(items[i].value)
		list = push(list, items[i].value)
	}
	return list
}

// create pushes a container of the same kind as empty.
func (u *unpickler) create(empty any, items []pickled) {
	entry := pickled{weight: 1, depth: 1}
	u.absorb(&entry, items)
	switch empty.(type) {
	case Tuple:
		entry.value = u.tuple(items)
	case FrozenSet:
		entry.value = FrozenSet(u.appendValues(nil, items))
	case []any:
		entry.value = u.appendValues(nil, items)
	default:
		entry.value = u.appendPairs(empty, items)
	}
	u.stack = append(u.stack, entry)
}

func extend[List ~[]any](u *unpickler, items []pickled) {
	top := &u.top(1)[0]
	list, ok := top.value.(List)
	if !ok {
		u.fail(malformed("items are added to %s", describe(top.value)))
		return
	}
	u.absorb(top, items)
	u.replace(top, List(u.appendValues(list, items)))
}

func (u *unpickler) setItems(items []pickled) {
	top := &u.top(1)[0]
	u.absorb(top, items)
	u.replace(top, u.appendPairs(top.value, items))
}

// appendPairs adds keys and values to an Object, which becomes a Map at the first key that is not text.
func (u *unpickler) appendPairs(mapping any, items []pickled) any {
	if len(items)%2 != 0 {
		u.fail(malformed("a key lacks its value"))
		return mapping
	}
	pairs, isMap := mapping.(Map)
	if !isMap {
		object, ok := mapping.(Object)
		if !ok {
			u.fail(malformed("keys are added to %s", describe(mapping)))
			return mapping
		}
		if len(object) == 0 {
			object = u.objects.take(len(items) / 2)[:0]
		}
		for ; len(items) > 0; items = items[2:] {
			key, ok := items[0].value.(string)
			if !ok {
				break
			}
			u.checkFinished(items[1].value)
			object = append(object, Member{key, items[1].value})
		}
		if len(items) == 0 {
			return object
		}
		pairs = object.pairs()
	}
	for ; len(items) > 0; items = items[2:] {
		u.checkFinished(items[0].value)
		u.checkFinished(items[1].value)
		pairs = append(pairs, Pair{items[0].value, items[1].value})
	}
	return pairs
}
