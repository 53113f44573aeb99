package parquet

import (
	"encoding/binary"
	"errors"
	"iter"
)

// Types of Thrift's compact protocol.
const (
	thriftTrue = iota + 1
	thriftFalse
	thriftByte
	thriftI16
	thriftI32
	thriftI64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
	thriftUUID

	maxThriftDepth = 32
)

var errThrift = errors.New("it is not valid Thrift")

// thriftReader picks fields out of Thrift's compact protocol without allocating. After the first error it yields
// nothing more. parquet-go's decoder is not used for reading because it recurses as deep as the input says.
type thriftReader struct {
	data  []byte
	kind  byte // of the value that comes next, or 0 once that is taken
	depth int
	err   error
}

func newThriftReader(data []byte) thriftReader { return thriftReader{data: data, kind: thriftStruct} }

func (r *thriftReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.data, r.kind = nil, 0
}

func (r *thriftReader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail(errThrift)
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *thriftReader) byte() byte {
	if taken := r.take(1); len(taken) == 1 {
		return taken[0]
	}
	return 0
}

func (r *thriftReader) uvarint() uint64 {
	value, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.fail(errThrift)
		return 0
	}
	r.data = r.data[n:]
	return value
}

func (r *thriftReader) varint() int64 { return unzigzag(r.uvarint()) }

func unzigzag(value uint64) int64 { return int64(value>>1) ^ -int64(value&1) }

// expect takes the next value, whose type must lie in [first, last].
func (r *thriftReader) expect(first, last byte) byte {
	kind := r.kind
	if r.kind = 0; kind < first || kind > last || r.depth > maxThriftDepth {
		r.fail(errThrift)
	}
	return kind
}

func (r *thriftReader) bool() bool { return r.expect(thriftTrue, thriftFalse) == thriftTrue }

func (r *thriftReader) int() int64 {
	if r.expect(thriftByte, thriftI64) == thriftByte {
		return int64(int8(r.byte()))
	}
	return r.varint()
}

// count reads a size or an offset, which is small enough to be added and multiplied without overflow.
func (r *thriftReader) count() int64 {
	value := r.int()
	if value < 0 || value > 1<<50 {
		r.fail(errors.New("a size or an offset is out of range"))
		return 0
	}
	return value
}

func (r *thriftReader) bytes() []byte {
	r.expect(thriftBinary, thriftBinary)
	return r.take(r.uvarint())
}

// fields yields the IDs of a struct's fields. It skips a field that the caller does not read.
func (r *thriftReader) fields() iter.Seq[int] {
	return func(yield func(int) bool) {
		r.expect(thriftStruct, thriftStruct)
		r.depth++
		for id, header := 0, r.byte(); header != 0; header = r.byte() {
			if id += int(header >> 4); header>>4 == 0 {
				id = int(r.varint())
			}
			if r.kind = header & 15; !yield(id) {
				return
			}
			r.skip()
		}
		r.depth--
	}
}

// items yields the positions of a list's items. It skips an item that the caller does not read.
func (r *thriftReader) items() iter.Seq[int] {
	return func(yield func(int) bool) {
		r.expect(thriftList, thriftSet)
		header := r.byte()
		n := uint64(header >> 4)
		if n == 15 {
			n = r.uvarint()
		}
		r.depth++
		for i := 0; uint64(i) < n && r.err == nil; i++ {
			if r.kind = itemKind(header); !yield(i) {
				return
			}
			r.skip()
		}
		r.depth--
	}
}

// itemKind returns a type that takes at least a byte, so that no count can outrun the input.
func itemKind(header byte) byte { return max(header&15, thriftByte) }

func (r *thriftReader) skip() {
	switch r.kind {
	case 0, thriftTrue, thriftFalse:
	case thriftByte, thriftI16, thriftI32, thriftI64:
		r.int()
	case thriftDouble:
		r.take(8)
	case thriftUUID:
		r.take(16)
	case thriftBinary:
		r.bytes()
	case thriftList, thriftSet:
		r.items()(keepGoing)
	case thriftStruct:
		r.fields()(keepGoing)
	default: // Parquet has no maps.
		r.fail(errThrift)
	}
	r.kind = 0
}

func keepGoing(int) bool { return true }
