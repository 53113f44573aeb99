// Package codec turns values into bytes and back: JSON, JSON Lines, pickle, CSV, Avro, Parquet and Arrow, each with
// or without compression. What it writes, Python's json, orjson, pickle, csv, fastavro and PyArrow read, and the
// other way round.
//
// A codec is a struct of options, and is safe for any number of goroutines. The zero value of each format is ready to
// use. Where an option MaxBytes is zero, input may expand to 512 MiB in memory. Values may be nested 1,000 deep.
//
// # Values
//
// Decoding gives nil, bool, int64, uint64 and *big.Int (each only where the one before is too small), float64,
// string, []byte, []any and [Object]. Formats that have them also give [Map], [Tuple], [Set], [FrozenSet],
// [ByteArray], time.Time, [LocalTime], [Date], [TimeOfDay], time.Duration, [Decimal] and *tensor.Tensor.
//
// Encoding takes those, and Go's other numbers, slices, maps (in key order), pointers and structs (named by their
// json tags). A value that a format cannot hold is an error: no key is dropped and no number is cut.
package codec

import (
	"errors"
	"fmt"
	"io"
	"iter"
)

// Codec is a format.
type Codec interface {
	// Marshal encodes a value. For a format of rows that is a list of them.
	Marshal(value any) ([]byte, error)
	// Unmarshal decodes all of data, and keeps no reference to it. A format of rows gives a []any.
	Unmarshal(data []byte) (any, error)
	// WriteRows encodes rows as they come, as Marshal encodes a list of them. It keeps no row after asking for the
	// next, unless it has to infer a schema. After an error, what w has received is incomplete.
	WriteRows(w io.Writer, rows Rows) error
	// ReadRows decodes a list of rows. [JSON] and [Pickle] hold all of it in memory; the others hold a batch.
	ReadRows(r io.Reader) Rows
}

// Rows is a sequence of values. An error is its last item.
type Rows = iter.Seq2[any, error]

// The kinds of failure, for errors.Is.
var (
	// ErrMalformed marks input that is damaged, cut short or in another format.
	ErrMalformed = errors.New("malformed input")
	// ErrLimit marks input or a value that is too large or too deeply nested.
	ErrLimit = errors.New("over the limit")
	// ErrUnsupported marks a value that the format or schema cannot hold, or an object that is not plain data.
	ErrUnsupported = errors.New("unsupported value")
)

const (
	// maxDepth is how many lists and mappings may be nested in one another.
	maxDepth = 1000
	// defaultMaxBytes is the most that input may expand to in memory, where a MaxBytes option is zero.
	defaultMaxBytes = 512 << 20
)

// flushBytes is how much output a streaming writer gathers before it writes.
const flushBytes = 64 << 10

var errTooDeep = fmt.Errorf("%w: values are nested more than %d deep", ErrLimit, maxDepth)

func byteLimit(option int64) int64 {
	if option <= 0 {
		return defaultMaxBytes
	}
	return option
}

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%w: %s more than %d bytes; raise MaxBytes if that is expected", ErrLimit, what, limit)
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// asMalformed gives a library's complaint about its input a kind, unless it has one.
func asMalformed(format string, err error) error {
	if err == nil || errors.Is(err, ErrMalformed) || errors.Is(err, ErrLimit) || errors.Is(err, ErrUnsupported) {
		return err
	}
	return fmt.Errorf("%w: %s: %w", ErrMalformed, format, err)
}

func inRow(row int, err error) error { return fmt.Errorf("row %d: %w", row+1, err) }

func underKey(key string, err error) error {
	if errors.Is(err, ErrLimit) { // the path would be as long as the limit
		return err
	}
	return fmt.Errorf("%q: %w", key, err)
}
