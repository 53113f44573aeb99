package codec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/pyrepr"
	"github.com/timeloom/timeloom/tensor"
)

// compactDepth is the deepest that orjson writes.
const compactDepth = 254

// jsonEncoder is our own because encoding/json cannot keep key order, tell 1.0 from 1, or write Python's bytes.
type jsonEncoder struct {
	output
	style JSON
	// keys remembers how the keys of recent objects were written, by depth and place, since rows repeat them.
	keys *[64]encodedKey
}

type encodedKey struct {
	key     string
	encoded []byte // with its colon
}

func (e *jsonEncoder) value(value any, depth int) error {
	switch v := value.(type) {
	case nil:
		e.out = append(e.out, "null"...)
	case bool:
		e.out = strconv.AppendBool(e.out, v)
	case int64:
		e.out = strconv.AppendInt(e.out, v, 10)
	case float64:
		e.float(v, 64)
	case float32:
		e.float(float64(v), 32)
	case string:
		return e.text(v)
	case []any:
		return e.array(v, depth)
	case Object:
		return e.object(v, depth)
	default:
		return e.uncommon(value, depth)
	}
	return nil
}

func (e *jsonEncoder) uncommon(value any, depth int) error {
	if t, ok := value.(*tensor.Tensor); ok && t != nil && t.NullCount() == 0 {
		if done, err := e.tensor(t, depth); done {
			return err
		}
	}
	value, err := portable(value)
	if err != nil {
		return err
	}
	switch v := value.(type) {
	case nil, bool, int64, float64, string, []any, Object:
		return e.value(value, depth)
	case uint64:
		e.out = strconv.AppendUint(e.out, v, 10)
		return nil
	case *big.Int:
		if !e.style.Compact {
			e.out = v.Append(e.out, 10)
			return nil
		}
	case Decimal:
		e.out = append(e.out, v.String()...)
		return nil
	case Map:
		object, err := e.withTextKeys(v)
		if err != nil {
			return err
		}
		return e.object(object, depth)
	case time.Time, LocalTime, Date, TimeOfDay:
		if e.style.Compact {
			e.out = append(appendISO(append(e.out, '"'), value, 'T'), '"')
			return nil
		}
	}
	return unsupported("this style of JSON cannot hold %s", describe(value))
}

// tensor writes the kinds that examples are made of without boxing each element, and reports false for others.
func (e *jsonEncoder) tensor(t *tensor.Tensor, depth int) (done bool, err error) {
	var element func(i int)
	switch data := t.Data().(type) {
	case []float32:
		element = func(i int) { e.float(float64(data[i]), 32) }
	case []bool:
		element = func(i int) { e.out = strconv.AppendBool(e.out, data[i]) }
	default:
		return false, nil
	}
	next := 0
	var write func(shape []int, depth int)
	write = func(shape []int, depth int) {
		if len(shape) == 0 {
			element(next)
			next++
			return
		}
		e.out = append(e.out, '[')
		for i := range shape[0] {
			e.separate(i, depth+1)
			write(shape[1:], depth+1)
		}
		e.close(']', shape[0], depth)
	}
	write(t.Shape(), depth)
	return true, e.checkDepth(depth + len(t.Shape()) - 1)
}

func (e *jsonEncoder) withTextKeys(pairs Map) (Object, error) {
	object := make(Object, len(pairs))
	for i, pair := range pairs {
		key, err := canonical(pair.Key)
		if err != nil {
			return nil, err
		}
		switch key.(type) {
		case nil, bool, int64, uint64, *big.Int, float64:
			if !e.style.Compact {
				var scalar jsonEncoder
				if err := scalar.value(key, 0); err != nil {
					return nil, err
				}
				key = string(scalar.out)
			}
		}
		text, ok := key.(string)
		if !ok {
			return nil, unsupported("%s cannot be a key in this style of JSON", describe(key))
		}
		object[i] = Member{text, pair.Value}
	}
	return object, nil
}

func (e *jsonEncoder) float(f float64, bits int) {
	finite := !math.IsNaN(f) && !math.IsInf(f, 0)
	switch {
	case finite && e.style.Compact:
		e.out = pyrepr.AppendFinite(e.out, f, 1e-5, bits)
		if n := len(e.out); f != 0 && math.Abs(f) < 1e-5 && string(e.out[n-3:n-1]) == "-0" { // 1e-06 is 1e-6 here
			e.out = append(e.out[:n-2], e.out[n-1])
		}
	case finite:
		e.out = pyrepr.AppendFinite(e.out, f, 1e-4, bits)
	case e.style.Compact:
		e.out = append(e.out, "null"...)
	case f > 0:
		e.out = append(e.out, "Infinity"...)
	case f < 0:
		e.out = append(e.out, "-Infinity"...)
	default:
		e.out = append(e.out, "NaN"...)
	}
}

func (e *jsonEncoder) checkDepth(depth int) error {
	if e.style.Compact && depth >= compactDepth {
		return fmt.Errorf("%w: compact JSON is written at most %d deep", ErrLimit, compactDepth)
	}
	if depth >= maxDepth {
		return errTooDeep
	}
	return nil
}

func (e *jsonEncoder) array(items []any, depth int) error {
	if err := e.checkDepth(depth); err != nil {
		return err
	}
	e.out = append(e.out, '[')
	for i, item := range items {
		if depth == 0 {
			e.expect(i, len(items))
		}
		e.separate(i, depth+1)
		if err := e.value(item, depth+1); err != nil {
			return err
		}
		if err := e.flushIfFull(); err != nil {
			return err
		}
	}
	e.close(']', len(items), depth)
	return nil
}

func (e *jsonEncoder) object(members Object, depth int) error {
	if err := e.checkDepth(depth); err != nil {
		return err
	}
	if e.style.SortKeys {
		members = slices.Clone(members)
		slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(a.Key, b.Key) })
	}
	if e.keys == nil {
		e.keys = new([64]encodedKey)
	}
	e.out = append(e.out, '{')
	for i := range members {
		e.separate(i, depth+1)
		if known := &e.keys[(16*depth+i)%len(e.keys)]; known.key == members[i].Key && known.encoded != nil {
			e.out = append(e.out, known.encoded...)
		} else if err := e.key(members[i].Key, known); err != nil {
			return err
		}
		if err := e.value(members[i].Value, depth+1); err != nil {
			return underKey(members[i].Key, err)
		}
	}
	e.close('}', len(members), depth)
	return nil
}

func (e *jsonEncoder) key(key string, remembered *encodedKey) error {
	start := len(e.out)
	if err := e.text(key); err != nil {
		return err
	}
	if e.out = append(e.out, ':'); !e.style.Compact || e.style.Indent > 0 {
		e.out = append(e.out, ' ')
	}
	*remembered = encodedKey{key, append(remembered.encoded[:0], e.out[start:]...)}
	return nil
}

// separate writes what comes before item i of a container.
func (e *jsonEncoder) separate(i, depth int) {
	if i > 0 {
		e.out = append(e.out, ',')
	}
	if e.style.Indent > 0 {
		e.newline(depth)
	} else if i > 0 && !e.style.Compact {
		e.out = append(e.out, ' ')
	}
}

func (e *jsonEncoder) close(bracket byte, items, depth int) {
	if e.style.Indent > 0 && items > 0 {
		e.newline(depth)
	}
	e.out = append(e.out, bracket)
}

func (e *jsonEncoder) newline(depth int) {
	e.out = append(e.out, '\n')
	for range depth * e.style.Indent {
		e.out = append(e.out, ' ')
	}
}

// plainInJSON marks the bytes that stand for themselves inside a string, in both styles.
var plainInJSON = func() (plain [256]bool) {
	for b := ' '; b <= '~'; b++ {
		plain[b] = b != '"' && b != '\\'
	}
	return plain
}()

// skipPlain returns the place of the first byte from i on that is not plainInJSON.
func skipPlain(s string, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		// Each term sets a byte's top bit, or that of a later byte, only if it is below a space, above ~, " or \.
		w := binary.LittleEndian.Uint64([]byte(s[i : i+8]))
		if (w|(w-ones*' ')|(w+ones)|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&tops != 0 {
			break
		}
	}
	for i < len(s) && plainInJSON[s[i]] {
		i++
	}
	return i
}

var jsonEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', 0x7f: 0}

func (e *jsonEncoder) text(s string) error {
	e.out = append(e.out, '"')
	start := 0
	for i := skipPlain(s, 0); i < len(s); i = skipPlain(s, i) {
		r, size := decodeRune(s[i:])
		if size == 0 || e.style.Compact && utf16.IsSurrogate(r) {
			return notUTF8(s)
		}
		if e.style.Compact && r >= 0x7f {
			i += size
			continue
		}
		e.out = append(e.out, s[start:i]...)
		switch {
		case r < utf8.RuneSelf && jsonEscapes[r] != 0:
			e.out = append(e.out, '\\', jsonEscapes[r])
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			e.out = appendUnicodeEscape(appendUnicodeEscape(e.out, high), low)
		default:
			e.out = appendUnicodeEscape(e.out, r)
		}
		i += size
		start = i
	}
	e.out = append(e.out, s[start:]...)
	e.out = append(e.out, '"')
	return nil
}

func appendUnicodeEscape(out []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(out, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
