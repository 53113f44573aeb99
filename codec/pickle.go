package codec

import (
	"cmp"
	"fmt"
	"io"
)

// Pickle is Python's pickle, for plain data and NumPy arrays. Reading runs nothing: any other object is an
// [ErrUnsupported] that names it. Values that the pickle shares are shared in the result, and a value that contains
// itself is refused. Bytes after the pickle are ignored.
type Pickle struct {
	// Protocol is 2 to 5 for writing. The default is 5. Every protocol is read.
	Protocol int
	// MaxBytes bounds how much larger than its pickle a value may be with all its shared parts spelt out, and the
	// input of ReadRows.
	MaxBytes int64
}

// Marshal implements [Codec].
func (c Pickle) Marshal(value any) ([]byte, error) {
	return gather(func(w io.Writer) error {
		return c.write(w, func(e *pickler) error { return e.value(value, 0) })
	})
}

// WriteRows implements [Codec]. It writes a list.
func (c Pickle) WriteRows(w io.Writer, rows Rows) error {
	return c.write(w, func(e *pickler) error { return e.stream(rows) })
}

func (c Pickle) write(w io.Writer, encode func(*pickler) error) error {
	e := pickler{output: output{w: w}, protocol: cmp.Or(c.Protocol, 5), keys: map[string]uint64{}}
	if e.protocol < 2 || e.protocol > 5 {
		return fmt.Errorf("pickle is written in protocols 2 to 5, not %d", e.protocol)
	}
	if _, err := w.Write([]byte{opProto, byte(e.protocol)}); err != nil {
		return err
	}
	if err := encode(&e); err != nil {
		return err
	}
	e.out = append(e.out, opStop)
	return e.endFrame()
}

// Unmarshal implements [Codec].
func (c Pickle) Unmarshal(data []byte) (any, error) {
	u := unpickler{data: string(data), limit: byteLimit(c.MaxBytes)}
	return u.run()
}

// ReadRows implements [Codec]. It reads a list.
func (c Pickle) ReadRows(r io.Reader) Rows { return readWhole(c, r, byteLimit(c.MaxBytes)) }

// The opcodes, as Python's pickletools describes them.
const (
	opMark            = '('
	opStop            = '.'
	opPop             = '0'
	opPopMark         = '1'
	opFloat           = 'F'
	opInt             = 'I'
	opBinInt          = 'J'
	opBinInt1         = 'K'
	opLong            = 'L'
	opBinInt2         = 'M'
	opNone            = 'N'
	opPersID          = 'P'
	opBinPersID       = 'Q'
	opReduce          = 'R'
	opBinString       = 'T'
	opShortBinString  = 'U'
	opUnicode         = 'V'
	opBinUnicode      = 'X'
	opAppend          = 'a'
	opBuild           = 'b'
	opGlobal          = 'c'
	opDict            = 'd'
	opEmptyDict       = '}'
	opAppends         = 'e'
	opGet             = 'g'
	opBinGet          = 'h'
	opInst            = 'i'
	opLongBinGet      = 'j'
	opList            = 'l'
	opEmptyList       = ']'
	opPut             = 'p'
	opBinPut          = 'q'
	opLongBinPut      = 'r'
	opSetItem         = 's'
	opTuple           = 't'
	opEmptyTuple      = ')'
	opSetItems        = 'u'
	opBinFloat        = 'G'
	opBinBytes        = 'B'
	opShortBinBytes   = 'C'
	opProto           = 0x80
	opExt1            = 0x82
	opExt2            = 0x83
	opExt4            = 0x84
	opTuple1          = 0x85
	opTuple2          = 0x86
	opTuple3          = 0x87
	opTrue            = 0x88
	opFalse           = 0x89
	opLong1           = 0x8a
	opLong4           = 0x8b
	opShortBinUnicode = 0x8c
	opBinUnicode8     = 0x8d
	opBinBytes8       = 0x8e
	opEmptySet        = 0x8f
	opAddItems        = 0x90
	opFrozenSet       = 0x91
	opStackGlobal     = 0x93
	opMemoize         = 0x94
	opFrame           = 0x95
	opByteArray8      = 0x96
	opNextBuffer      = 0x97
)
