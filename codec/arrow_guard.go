package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

var overLimit = regexp.MustCompile(`a buffer needs more than .*|\w+ page size \d+ exceeds configured limit \d+`)

// guarded runs a step of the Arrow library on input that may be damaged, for which it can panic.
func guarded(format string, step func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = asMalformed(format, cause)
		default:
			err = malformed("%s: %v", format, cause)
		}
		// The library passes on both its own limits and our allocator's as mere text.
		if errors.Is(err, ErrMalformed) && overLimit.MatchString(err.Error()) {
			err = fmt.Errorf("%w: %s: %s", ErrLimit, format, overLimit.FindString(err.Error()))
		}
	}()
	return asMalformed(format, step())
}

// boundedAllocator refuses, by the panic that guarded catches, a buffer whose size comes from a false length.
type boundedAllocator struct {
	memory.GoAllocator
	limit int64
}

func (a *boundedAllocator) check(size int) {
	if int64(size) > max(a.limit, 1<<20) {
		panic(tooLarge("a buffer needs", a.limit))
	}
}

func (a *boundedAllocator) Allocate(size int) []byte {
	a.check(size)
	return a.GoAllocator.Allocate(size)
}

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	a.check(size)
	return a.GoAllocator.Reallocate(size, old)
}

type randomAccess interface {
	io.Reader
	io.ReaderAt
	io.Seeker
}

// withRandomAccess returns the rest of r for a format whose index is at its end. Only a stream is read into memory.
func withRandomAccess(r io.Reader, limit int64) (*io.SectionReader, error) {
	if file, ok := r.(randomAccess); ok {
		if start, err := file.Seek(0, io.SeekCurrent); err == nil { // a pipe has the methods too
			end, err := file.Seek(0, io.SeekEnd)
			return io.NewSectionReader(file, start, end-start), err
		}
	}
	data, err := readAll(r, limit)
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

// keptOpen hides a writer's Close from libraries that would call it.
type keptOpen struct{ io.Writer }

// expansion adds up what decoded batches take as rows, for a caller that keeps them all.
type expansion struct {
	bytes, limit int64
}

func (e *expansion) add(data arrow.ArrayData) error {
	e.bytes += min(int64(data.Len()), e.limit) * valueBytes
	if arrow.IsBaseBinary(data.DataType().ID()) && data.Buffers()[2] != nil {
		e.bytes += int64(data.Buffers()[2].Len())
	}
	if e.bytes > e.limit {
		return tooLarge("the rows take", e.limit)
	}
	for _, child := range data.Children() {
		if err := e.add(child); err != nil {
			return err
		}
	}
	return nil
}

// emitBatch emits the rows of a batch that was read, if they are within the limit.
func (e *expansion) emitBatch(batch arrow.RecordBatch, rowsAreKept bool, emit func(any) error) error {
	if !rowsAreKept {
		e.bytes = 0
	}
	if batch.NumCols() == 0 && batch.NumRows() > 0 {
		return malformed("a table without columns claims %d rows", batch.NumRows())
	}
	for _, column := range batch.Columns() {
		if err := e.add(column.Data()); err != nil {
			return err
		}
	}
	return emitRows(batch, nil, emit)
}
