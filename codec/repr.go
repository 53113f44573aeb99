package codec

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/pyrepr"
	"github.com/timeloom/timeloom/tensor"
)

// appendStr writes a canonical value other than text as Python's str does.
func appendStr(out []byte, value any) ([]byte, error) {
	switch v := value.(type) {
	case time.Time, LocalTime, Date, TimeOfDay:
		return appendISO(out, value, ' '), nil
	case time.Duration:
		return appendTimedelta(out, v), nil
	}
	return appendRepr(out, value, 0)
}

func appendTimedelta(out []byte, d time.Duration) []byte {
	const day = 24 * time.Hour
	days, rest := d/day, d%day
	if rest < 0 {
		days, rest = days-1, rest+day
	}
	if days == 1 || days == -1 {
		out = fmt.Appendf(out, "%d day, ", days)
	} else if days != 0 {
		out = fmt.Appendf(out, "%d days, ", days)
	}
	clock := appendISO(nil, TimeOfDay(rest), ' ')
	return append(out, strings.TrimPrefix(string(clock), "0")...)
}

// appendRepr writes a value as Python's repr does, except that a time is its text in quotes, a decimal its digits
// and an array a list, all of which ast.literal_eval reads.
func appendRepr(out []byte, value any, depth int) ([]byte, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	value, err := canonical(value)
	if err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case nil:
		return append(out, "None"...), nil
	case bool:
		if v {
			return append(out, "True"...), nil
		}
		return append(out, "False"...), nil
	case int64:
		return strconv.AppendInt(out, v, 10), nil
	case uint64, *big.Int, Decimal:
		return fmt.Append(out, v), nil
	case float64:
		return pyrepr.AppendFloat(out, v), nil
	case string:
		if !isPythonText(v) {
			return nil, notUTF8(v)
		}
		return pyrepr.AppendQuoted(out, v, decodeRune, false), nil
	case []byte:
		return pyrepr.AppendQuoted(append(out, 'b'), string(v), nil, false), nil
	case ByteArray:
		return append(pyrepr.AppendQuoted(append(out, "bytearray(b"...), string(v), nil, true), ')'), nil
	case []any:
		return appendItems(out, "[", v, "]", depth)
	case Tuple:
		if len(v) == 1 {
			return appendItems(out, "(", v, ",)", depth)
		}
		return appendItems(out, "(", v, ")", depth)
	case Set:
		if len(v) == 0 {
			return append(out, "set()"...), nil
		}
		return appendItems(out, "{", v, "}", depth)
	case FrozenSet:
		if len(v) == 0 {
			return append(out, "frozenset()"...), nil
		}
		return appendItems(out, "frozenset({", v, "})", depth)
	case Object:
		return appendPairs(out, v.pairs(), depth)
	case Map:
		return appendPairs(out, v, depth)
	case *tensor.Tensor:
		if value, err = unstack(v); err != nil {
			return nil, err
		}
		return appendRepr(out, value, depth)
	}
	out, err = appendStr(append(out, '\''), value)
	return append(out, '\''), err
}

func appendItems(out []byte, opener string, items []any, closer string, depth int) (_ []byte, err error) {
	out = append(out, opener...)
	for i, item := range items {
		if i > 0 {
			out = append(out, ", "...)
		}
		if out, err = appendRepr(out, item, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, closer...), nil
}

func appendPairs(out []byte, pairs Map, depth int) (_ []byte, err error) {
	out = append(out, '{')
	for i, pair := range pairs {
		if i > 0 {
			out = append(out, ", "...)
		}
		if out, err = appendRepr(out, pair.Key, depth+1); err != nil {
			return nil, err
		}
		if out, err = appendRepr(append(out, ": "...), pair.Value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}
