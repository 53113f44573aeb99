package codec

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/pyrepr"
	"github.com/timeloom/timeloom/tensor"
)

// Object is a mapping with text keys, in order. It is what a row usually is.
type Object []Member

// Member is an entry of an [Object].
type Member struct {
	Key   string
	Value any
}

// Get returns the value of a key, and whether there is one.
func (o Object) Get(key string) (any, bool) {
	for _, member := range slices.Backward(o) {
		if member.Key == key {
			return member.Value, true
		}
	}
	return nil, false
}

// Map is a mapping with keys of any kind, in order: a pickled dict with a key that is not text, or a Parquet map.
type Map []Pair

// Pair is an entry of a [Map].
type Pair struct{ Key, Value any }

// Tuple is Python's tuple. Formats without one take it as a list.
type Tuple []any

// Set is Python's set. Only pickle holds it.
type Set []any

// FrozenSet is Python's frozenset. Only pickle holds it.
type FrozenSet []any

// ByteArray is Python's bytearray. Other formats take it as bytes.
type ByteArray []byte

// LocalTime is a date and time without a zone. Only its wall clock counts; decoding gives it in UTC.
type LocalTime struct{ time.Time }

// Date is a day of the calendar. Only its year, month and day count; decoding gives it as midnight in UTC.
type Date struct{ time.Time }

// TimeOfDay is the time since midnight.
type TimeOfDay time.Duration

// Decimal is the exact number Unscaled × 10^-Scale. A nil Unscaled is zero.
type Decimal struct {
	Unscaled *big.Int
	Scale    int
}

// String writes d without an exponent, with Scale digits after the point.
func (d Decimal) String() string {
	digits, negative := strings.CutPrefix(d.unscaled().String(), "-")
	if d.Scale > 0 {
		digits = strings.Repeat("0", max(0, d.Scale+1-len(digits))) + digits
		digits = digits[:len(digits)-d.Scale] + "." + digits[len(digits)-d.Scale:]
	} else if digits != "0" {
		digits += strings.Repeat("0", -d.Scale)
	}
	if negative {
		return "-" + digits
	}
	return digits
}

func (d Decimal) unscaled() *big.Int {
	if d.Unscaled == nil {
		return new(big.Int)
	}
	return d.Unscaled
}

// wallClock returns the same reading of the clock, in UTC.
func (t LocalTime) wallClock() time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

const secondsPerDay = 24 * 60 * 60

func dateOf(days int64) Date { return Date{time.Unix(days*secondsPerDay, 0).UTC()} }

// days counts from 1970-01-01.
func (d Date) days() int64 {
	year, month, day := d.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

// smallest returns n in the first of int64, uint64 and *big.Int that holds it.
func smallest(n *big.Int) any {
	switch {
	case n.IsInt64():
		return n.Int64()
	case n.IsUint64():
		return n.Uint64()
	}
	return n
}

func fromUnsigned(n uint64) any {
	if int64(n) < 0 {
		return n
	}
	return int64(n)
}

// withoutRepeats merges members that have one key as Python does: the first gives the place, the last the value.
func (o Object) withoutRepeats() Object {
	if len(o) <= 16 && !o.hasRepeats() {
		return o
	}
	places := make(map[string]int, len(o))
	kept := o[:0]
	for _, member := range o {
		if at, seen := places[member.Key]; seen {
			kept[at].Value = member.Value
			continue
		}
		places[member.Key] = len(kept)
		kept = append(kept, member)
	}
	return kept
}

func (o Object) hasRepeats() bool {
	for i := 1; i < len(o); i++ {
		for j := range i {
			if o[i].Key == o[j].Key {
				return true
			}
		}
	}
	return false
}

// describe names a value in a message.
func describe(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case bool, int64, uint64, Decimal:
		return fmt.Sprint(v)
	case float64:
		return string(pyrepr.AppendFloat(nil, v))
	case *big.Int:
		return fmt.Sprintf("an integer of %d bits", v.BitLen())
	case string:
		return fmt.Sprintf("the text %.40q", v)
	case []byte, ByteArray:
		return "bytes"
	case []any, Tuple:
		return "a list"
	case Set, FrozenSet:
		return "a set"
	case Object, Map:
		return "a mapping"
	case time.Time:
		return "the time " + string(appendISO(nil, v, 'T'))
	case LocalTime:
		return "the zoneless time " + string(appendISO(nil, v, 'T'))
	case Date:
		return "the date " + string(appendISO(nil, v, 'T'))
	case TimeOfDay:
		return "the time of day " + string(appendISO(nil, v, 'T'))
	case time.Duration:
		return "the duration " + v.String()
	case *tensor.Tensor:
		return "the array " + v.String()
	}
	return fmt.Sprintf("a value of type %T", value)
}
