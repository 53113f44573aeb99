package duck

import (
	"context"
	"fmt"
	"unicode/utf8"
	"unsafe"

	c "github.com/duckdb/duckdb-go-bindings"

	"github.com/timeloom/timeloom/timef"
)

const (
	chunkRows = 2048
	// chunkBytes ends a chunk of long texts or lists early.
	chunkBytes = 1 << 20
	// copiesInFlight is how often DuckDB may hold a chunk while it adds it. These copies cannot spill.
	copiesInFlight = 8
)

// Appender adds rows to one table, for one goroutine. Give each column in turn, and then call EndRow.
// The first error is kept, and returned by EndRow and Close.
type Appender struct {
	db          *DB
	conn        *connection
	handle      *c.Appender
	chunk       c.DataChunk
	columns     []Vector
	row, column int
	// bytes counts the chunk's texts and lists.
	bytes int
	err   error
}

// Appender starts adding to a table of the in-memory database.
func (db *DB) Appender(table string) (*Appender, error) {
	conn, err := db.connect(context.Background())
	if err != nil {
		return nil, err
	}
	a := &Appender{db: db, conn: conn, handle: new(c.Appender)}
	if c.AppenderCreate(conn.handle, "", table, a.handle) == c.StateError {
		a.fail()
		return nil, a.Close()
	}
	types := make([]c.LogicalType, c.AppenderColumnCount(*a.handle))
	for i := range types {
		types[i] = c.AppenderColumnType(*a.handle, c.IdxT(i))
		defer c.DestroyLogicalType(&types[i])
		a.columns = append(a.columns, newVector(types[i]))
	}
	a.chunk = c.CreateDataChunk(types)
	a.reset()
	return a, nil
}

func (a *Appender) reset() {
	c.DataChunkReset(a.chunk)
	for i := range a.columns {
		vector := c.DataChunkGetVector(a.chunk, c.IdxT(i))
		c.VectorEnsureValidityWritable(vector)
		a.columns[i].load(vector)
	}
	a.row, a.bytes = 0, 0
}

func (a *Appender) fail() {
	if a.err == nil {
		a.err = newError(c.AppenderError(*a.handle))
	}
}

func (a *Appender) next(want Type) *Vector {
	v := &a.columns[a.column]
	if v.Type != want {
		panic(fmt.Sprintf("duck: column %d has another type", a.column))
	}
	a.column++
	return v
}

// Null leaves the next column null.
func (a *Appender) Null() *Appender {
	*(*uint64)(unsafe.Add(a.columns[a.column].validity, a.row/64*8)) &^= 1 << (a.row % 64)
	a.column++
	return a
}

// Int sets a BIGINT.
func (a *Appender) Int(number int64) *Appender {
	Data[int64](a.next(BigInt), chunkRows)[a.row] = number
	return a
}

// IntIf sets a BIGINT, or null.
func (a *Appender) IntIf(present bool, number int64) *Appender {
	if !present {
		return a.Null()
	}
	return a.Int(number)
}

// FloatIf sets a DOUBLE, or null.
func (a *Appender) FloatIf(present bool, number float64) *Appender {
	if !present {
		return a.Null()
	}
	Data[float64](a.next(Double), chunkRows)[a.row] = number
	return a
}

// Bool sets a BOOLEAN.
func (a *Appender) Bool(truth bool) *Appender {
	Data[bool](a.next(Boolean), chunkRows)[a.row] = truth
	return a
}

// BoolIf sets a BOOLEAN, or null.
func (a *Appender) BoolIf(present, truth bool) *Appender {
	if !present {
		return a.Null()
	}
	return a.Bool(truth)
}

// Text sets a VARCHAR.
func (a *Appender) Text(value string) *Appender {
	a.setText(a.next(Varchar), a.row, value)
	return a
}

// TextIf sets a VARCHAR, or null.
func (a *Appender) TextIf(present bool, value string) *Appender {
	if !present {
		return a.Null()
	}
	return a.Text(value)
}

// TextOrNull sets a VARCHAR, or null for the empty string.
func (a *Appender) TextOrNull(value string) *Appender { return a.TextIf(value != "", value) }

func (a *Appender) setText(v *Vector, row int, value string) {
	if !utf8.ValidString(value) {
		if a.err == nil {
			a.err = timef.Errorf(timef.ErrInvalid, "the text %.60q is not UTF-8", value)
		}
		value = ""
	}
	if len(value) > inlineTextBytes {
		a.bytes += len(value)
		c.UnsafeVectorAssignStringElementLen(v.handle, c.IdxT(row), unsafe.Slice(unsafe.StringData(value), len(value)))
		return
	}
	cell := &Data[text](v, row+1)[row]
	*cell = text{length: uint32(len(value))}
	copy(unsafe.Slice(&cell.prefix[0], inlineTextBytes), value)
}

// list sets the next column to a list of n elements, and returns where they go.
func (a *Appender) list(n int) (elements *Vector, start int) {
	v := a.next(List)
	if n > 0 {
		a.bytes += n * int(unsafe.Sizeof(text{}))
		start = int(c.ListVectorGetSize(v.handle))
		c.ListVectorReserve(v.handle, c.IdxT(start+n))
		c.ListVectorSetSize(v.handle, c.IdxT(start+n))
		v.Child.load(c.ListVectorGetChild(v.handle))
	}
	Data[listEntry](v, chunkRows)[a.row] = listEntry{uint64(start), uint64(n)}
	return v.Child, start
}

// Ints sets a BIGINT[].
func (a *Appender) Ints(numbers []int64) *Appender {
	elements, start := a.list(len(numbers))
	copy(Data[int64](elements, start+len(numbers))[start:], numbers)
	return a
}

// IntsOrNull sets a BIGINT[], or null for an empty list.
func (a *Appender) IntsOrNull(numbers []int64) *Appender {
	if len(numbers) == 0 {
		return a.Null()
	}
	return a.Ints(numbers)
}

// TextsIf sets a VARCHAR[], or null.
func (a *Appender) TextsIf(present bool, values []string) *Appender {
	if !present {
		return a.Null()
	}
	elements, start := a.list(len(values))
	for i, value := range values {
		a.setText(elements, start+i, value)
	}
	return a
}

// EndRow completes a row.
func (a *Appender) EndRow() error {
	if a.column != len(a.columns) {
		panic(fmt.Sprintf("duck: %d values for %d columns", a.column, len(a.columns)))
	}
	a.column = 0
	if a.row++; a.row == chunkRows || a.bytes >= chunkBytes {
		a.flush()
	}
	return a.err
}

func (a *Appender) flush() {
	c.DataChunkSetSize(a.chunk, c.IdxT(a.row))
	if a.err == nil {
		a.err = a.db.Allow(context.Background(), copiesInFlight*int64(a.bytes))
	}
	if a.err == nil && (c.AppendDataChunk(*a.handle, a.chunk) == c.StateError || c.AppenderFlush(*a.handle) == c.StateError) {
		a.fail()
	}
	a.reset()
}

// Close adds the remaining rows and releases the appender.
func (a *Appender) Close() error {
	if a.chunk.Ptr != nil {
		if a.row > 0 {
			a.flush()
		}
		chunk := a.chunk
		c.DestroyDataChunk(&chunk)
	}
	c.AppenderDestroy(a.handle)
	a.conn.close()
	return a.err
}
