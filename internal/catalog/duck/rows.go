package duck

import (
	"fmt"
	"unsafe"

	c "github.com/duckdb/duckdb-go-bindings"
)

// Rows is a streaming result, for one goroutine. Read it a row at a time with Next, or a chunk at a time with
// NextChunk. A null reads as the zero value; so does a column of another type, which also ends the rows with an error.
type Rows struct {
	conn      *connection
	statement *c.PreparedStatement
	result    *c.Result
	chunk     c.DataChunk
	columns   []Vector
	row, size int
	err       error
}

func (r *Rows) start(query string, args []any) error {
	if c.Prepare(r.conn.handle, query, r.statement) == c.StateError {
		return r.conn.fail(c.PrepareError(*r.statement))
	}
	for i, arg := range args {
		state, index := c.StateError, c.IdxT(i+1)
		switch arg := arg.(type) {
		case int64:
			state = c.BindInt64(*r.statement, index, arg)
		case string:
			state = c.BindVarcharLength(*r.statement, index, arg, c.IdxT(len(arg)))
		case bool:
			state = c.BindBoolean(*r.statement, index, arg)
		}
		if state == c.StateError {
			return fmt.Errorf("cannot pass %#v to a query", arg)
		}
	}
	if c.ExecutePreparedStreaming(*r.statement, r.result) == c.StateError {
		return r.conn.fail(c.ResultError(r.result))
	}
	r.columns = make([]Vector, c.ColumnCount(r.result))
	for i := range r.columns {
		logical := c.ColumnLogicalType(r.result, c.IdxT(i))
		r.columns[i] = newVector(logical)
		r.columns[i].Name = c.ColumnName(r.result, c.IdxT(i))
		c.DestroyLogicalType(&logical)
	}
	return nil
}

// NextChunk moves to the next run of rows, and returns its length. At the end, or on an error, it returns 0.
func (r *Rows) NextChunk() int {
	r.releaseChunk()
	if r.err == nil {
		r.err = r.conn.ctx.Err()
	}
	if r.err != nil {
		return 0
	}
	if r.chunk = c.FetchChunk(*r.result); r.chunk.Ptr == nil {
		if message := c.ResultError(r.result); message != "" {
			r.err = r.conn.fail(message)
		}
		return 0
	}
	r.size = int(c.DataChunkGetSize(r.chunk))
	for i := range r.columns {
		r.columns[i].load(c.DataChunkGetVector(r.chunk, c.IdxT(i)))
	}
	return r.size
}

// Next moves to the next row.
func (r *Rows) Next() bool {
	r.row++
	return r.err == nil && r.row < r.size || r.NextChunk() > 0
}

// Err returns what ended the rows early.
func (r *Rows) Err() error { return r.err }

// Close releases the result and its connection.
func (r *Rows) Close() {
	r.releaseChunk()
	c.DestroyResult(r.result)
	c.DestroyPrepare(r.statement)
	r.conn.close()
}

func (r *Rows) releaseChunk() {
	if chunk := r.chunk; chunk.Ptr != nil {
		c.DestroyDataChunk(&chunk)
	}
	r.chunk, r.row, r.size = c.DataChunk{}, 0, 0
}

// Columns returns the columns. Their names and types are known from the start, their data after each NextChunk.
func (r *Rows) Columns() []Vector { return r.columns }

// Row returns the current row's place in the columns.
func (r *Rows) Row() int { return r.row }

// IsNull reports whether a column of the current row is null.
func (r *Rows) IsNull(column int) bool { return r.columns[column].IsNull(r.row) }

// cell returns the column if the current row has a value of that type there.
func (r *Rows) cell(column int, want, element Type) *Vector {
	v := &r.columns[column]
	if v.IsNull(r.row) {
		return nil
	}
	if v.Type != want || want == List && v.Child.Type != element {
		r.err = fmt.Errorf("column %q has an unexpected type", v.Name)
		return nil
	}
	return v
}

func fixed[T any](r *Rows, column int, want Type) (value T) {
	if v := r.cell(column, want, 0); v != nil {
		value = *(*T)(unsafe.Add(v.data, uintptr(r.row)*unsafe.Sizeof(value)))
	}
	return value
}

// Int reads a BIGINT.
func (r *Rows) Int(column int) int64 { return fixed[int64](r, column, BigInt) }

// Float reads a DOUBLE.
func (r *Rows) Float(column int) float64 { return fixed[float64](r, column, Double) }

// Bool reads a BOOLEAN.
func (r *Rows) Bool(column int) bool { return fixed[uint8](r, column, Boolean) != 0 }

// Bytes reads a VARCHAR without copying it. The bytes last until the next row.
func (r *Rows) Bytes(column int) []byte {
	if v := r.cell(column, Varchar, 0); v != nil {
		return v.Bytes(r.row)
	}
	return nil
}

// Text reads a VARCHAR.
func (r *Rows) Text(column int) string { return string(r.Bytes(column)) }

// Ints reads a BIGINT[]. An empty list is nil.
func (r *Rows) Ints(column int) (numbers []int64) {
	if v := r.cell(column, List, BigInt); v != nil {
		for i, end := v.Range(r.row); i < end; i++ {
			var number int64
			if !v.Child.IsNull(i) {
				number = Data[int64](v.Child, end)[i]
			}
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Texts reads a VARCHAR[]. An empty list is nil.
func (r *Rows) Texts(column int) (texts []string) {
	if v := r.cell(column, List, Varchar); v != nil {
		for i, end := v.Range(r.row); i < end; i++ {
			texts = append(texts, string(v.Child.Bytes(i)))
		}
	}
	return texts
}
