package codec

import (
	"encoding/binary"
	"math"
	"time"
	"unicode/utf8"
)

// valueBytes is roughly what a decoded value takes in memory.
const valueBytes = 32

// avroDecoder reads the values of a block. Text shares the memory of the block.
type avroDecoder struct {
	data string // what is left
	err  error  // the first failure, after which the methods do no harm

	// expanded counts memory that the input has not paid for: decompressed bytes, and values that take no bytes.
	expanded, limit int64

	items   []any
	lists   slab[any]
	objects slab[Member]
}

func (d *avroDecoder) fail(err error) {
	if d.err == nil {
		d.err, d.data = err, ""
	}
}

func (d *avroDecoder) expand(size int64) {
	if d.expanded += size; d.expanded > d.limit {
		d.fail(tooLarge("the input expands to", d.limit))
	}
}

// claim refuses at once a count of values that the input, or the limit, cannot hold.
func (d *avroDecoder) claim(count int64, t *avroType) {
	switch {
	case t.takesBytes && count > int64(len(d.data)):
		d.fail(malformed("%d values cannot lie in %d bytes", count, len(d.data)))
	case !t.takesBytes && count > d.limit/valueBytes:
		d.expand(d.limit + 1)
	case !t.takesBytes:
		d.expand(count * valueBytes)
	}
}

func (d *avroDecoder) read(n int64) string {
	if n < 0 || n > int64(len(d.data)) {
		d.fail(malformed("a value runs past the end of the block"))
		return ""
	}
	s := d.data[:n]
	d.data = d.data[n:]
	return s
}

func (d *avroDecoder) long() int64 {
	var n uint64
	for i := 0; i < len(d.data) && i < binary.MaxVarintLen64; i++ {
		b := d.data[i]
		if n |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			d.data = d.data[i+1:]
			return int64(n>>1) ^ -int64(n&1)
		}
	}
	d.fail(malformed("an integer has no end"))
	return 0
}

func (d *avroDecoder) index(n int) int {
	i := d.long()
	if i < 0 || i >= int64(n) {
		d.fail(malformed("a union or enum has no alternative %d", i))
	}
	return int(i)
}

func (d *avroDecoder) text() string {
	s := d.read(d.long())
	if !utf8.ValidString(s) {
		d.fail(malformed("the text %.40q is not UTF-8", s))
	}
	return s
}

func (d *avroDecoder) value(t *avroType, depth int) any {
	switch t.kind {
	case avroNull:
		return nil
	case avroBoolean:
		return d.read(1) != "\x00"
	case avroInt, avroLong: // fastavro writes any integer as an int
		return d.integer(t)
	case avroFloat:
		if s := d.read(4); s != "" {
			return float64(math.Float32frombits(binary.LittleEndian.Uint32([]byte(s))))
		}
	case avroDouble:
		if s := d.read(8); s != "" {
			return math.Float64frombits(binary.LittleEndian.Uint64([]byte(s)))
		}
	case avroString:
		return d.text()
	case avroBytes:
		return d.binary(t, d.long())
	case avroFixed:
		return d.binary(t, int64(t.node.Size))
	case avroEnum:
		if i := d.index(len(t.node.Symbols)); d.err == nil {
			return t.node.Symbols[i]
		}
	case avroUnion:
		if i := d.index(len(t.children)); d.err == nil {
			return d.value(t.children[i], depth)
		}
	default:
		return d.container(t, depth+1)
	}
	return nil
}

func (d *avroDecoder) integer(t *avroType) any {
	n := d.long()
	switch t.logical {
	case "":
		return n
	case "date":
		return dateOf(n)
	case "time":
		return TimeOfDay(time.Duration(n) * t.unit)
	case "timestamp":
		return timeOf(n, t.unit)
	}
	return LocalTime{timeOf(n, t.unit)}
}

func (d *avroDecoder) binary(t *avroType, size int64) any {
	data := []byte(d.read(size))
	if t.logical == "decimal" {
		return Decimal{fromTwosComplement(data), t.node.Scale}
	}
	return data
}

func (d *avroDecoder) container(t *avroType, depth int) any {
	if depth > maxDepth {
		d.fail(errTooDeep)
	}
	if d.err != nil {
		return nil
	}
	switch t.kind {
	case avroRecord:
		object := Object(d.objects.take(len(t.children)))
		for i, field := range t.children {
			if !field.takesBytes {
				d.expand(valueBytes)
			}
			object[i] = Member{t.columns.names[i], d.value(field, depth)}
		}
		return object
	case avroMap:
		object := Object{}
		for count := d.run(); count > 0; count = d.run() {
			for ; count > 0 && d.err == nil; count-- {
				object = append(object, Member{d.text(), d.value(t.children[0], depth)})
			}
		}
		return object.withoutRepeats()
	}
	first := len(d.items)
	for count := d.run(); count > 0; count = d.run() {
		for d.claim(count, t.children[0]); count > 0 && d.err == nil; count-- {
			item := d.value(t.children[0], depth)
			d.items = push(d.items, item)
		}
	}
	list := d.lists.clone(d.items[first:])
	d.items = d.items[:first]
	return list
}

// run returns the number of items in the next run of an array or map, which is 0 after the last.
func (d *avroDecoder) run() int64 {
	count := d.long()
	if count < 0 { // a size in bytes follows
		count = -count
		d.long()
	}
	return count
}
