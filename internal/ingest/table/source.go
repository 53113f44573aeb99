// Package table turns rows and columns into records, whatever file they came from. It is a pipeline, and each stage
// sees only those before it:
//
//	rows     a sheet finds the header, and gives the blocks of rows that are data     sheet.go, header.go, screen.go
//	columns  a schema settles each column's type, notation and role                   schema.go, profile.go, plan.go
//	time     a clock reads each row's time                                            timecolumn.go, clock.go
//	series   a stack holds the rows of all files by series and time                   convert.go, stack.go, order.go
//	records  a recorder cuts the stack into records                                   series.go, quantity.go, records.go
//
// Tables with a series in each row, or in each cell, go from the schema straight to records: rows.go, listrecords.go.
//
// Types are settled on a sample of rows, so that a clean file is read once. A cell that contradicts the sample
// has the whole file surveyed and read again, so the result never depends on where in the file a cell stands.
package table

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Source gives the rows of a file.
type Source struct {
	// Columns is nil if the header is to be found among the rows.
	Columns []Column
	// Blocks reads the file from its start, each time it is called.
	Blocks func(ctx context.Context) iter.Seq2[*Block, error]
	// Split, if set, fills in the rows and spans of a block. It runs on several blocks at once.
	Split func(*Block) error
	// Rest is set if rows are too long to hold, so that Blocks gives only their first cells. It gives the other
	// cells of a line, as blocks of one row. Lines must be asked for in order.
	Rest func(line int64) iter.Seq2[*Block, error]
	// Where is set if a condition selects the rows.
	Where Condition
	// CodeColumns holds the columns whose cells the file stores as text, and that would lose digits as numbers.
	CodeColumns map[int]bool
	// Noun is what messages call a row: "line" or "row".
	Noun string
	// Semicolons says that the cells are parted as in the countries that write 1.234 for a thousand and more.
	Semicolons bool
	// Commas says that they are parted by commas, among which a decimal comma is unusual.
	Commas bool
	// Spaces says that they are parted by runs of spaces, so that an empty cell cannot be seen.
	Spaces bool
	// Sheet says that the rows are a spreadsheet's: empty cells at their ends are left out.
	Sheet bool
	// StoresNumbers says that numbers which the file stores as such stand among its text. They have a decimal point,
	// or the mark of --decimal.
	StoresNumbers bool
	// Aside says that the table describes records, as one of labels does, and is not imported itself.
	Aside bool
	// Time and Series stand in for those flags, where the file itself says which columns they are.
	Time, Series string
	// Freq is the frequency that the file's metadata states, for series that have only a start.
	Freq string
}

// Column describes a column. The types are set only where the file declares them.
type Column struct {
	Name, Unit string
	// DType is set for numbers, booleans and text. Numbers are at most as wide as this, or whole if Whole is set.
	DType timef.DType
	Whole bool
	// Frame is set for times, and Zone for those that are shown in one.
	Frame stamp.Frame
	Zone  *time.Location
	// Quoted says that the file has numbers in quotes. They are values in a channel, and names in a field.
	Quoted bool
	// IsList says that each cell is a list of those.
	IsList bool
}

func (c *Column) isDeclared() bool { return c.DType != "" || c.Frame != 0 }

// Block is some consecutive rows.
type Block struct {
	Rows []Row
	// Text holds the cells of a text file, and Spans says where.
	Text  []byte
	Spans []Span
	// Typed holds the cells instead, if the file declares types.
	Typed Typed
	// FirstLine is the number of the line at which Text begins.
	FirstLine int64
	// Last marks the block that ends a text file. It must hold enough rows to tell a footer by.
	Last bool

	// constants are the cells that every row has after its first ownCells.
	constants [][]byte
	ownCells  int
	// unpicked is the block as it was before --where left rows out, or nil if it left none.
	unpicked *Block
}

// Row is the place of a row's cells in [Block.Spans].
type Row struct {
	First, Count int32
	// Line is the row's number in messages.
	Line int64
}

// Span is the place of a cell in [Block.Text].
type Span struct{ Start, End uint32 }

// Typed gives the cells of a block whose columns have declared types. One goroutine uses it at a time.
type Typed interface {
	// Text returns any cell as text, or nil if it is null. It is valid until the next call.
	Text(row, column int) []byte
	// Fill writes a column of numbers or booleans as the bits of float64 values, or one of times as microseconds,
	// with [Null] for a null. It returns the first row with an integer that was rounded, or -1.
	Fill(column int, dst []uint64) (rounded int)
	// List returns a cell of a list column.
	List(row, column int) (List, error)
}

// List is the content of a cell that holds a series.
type List struct {
	// Channels has one vector for a plain list, and one for each inner list of a nested one.
	Channels []*tensor.Tensor
	Nested   bool
	// Rounded says that an integer did not fit a float64.
	Rounded bool
	// Times replaces the channels in a list of times.
	Times []int64
}

// Null is the 64-bit cell of a missing value: a NaN that no arithmetic produces.
const Null uint64 = 0x7FF8_0000_0BAD_CE11

var blockPool = sync.Pool{New: func() any { return new(Block) }}

// NewBlock returns an empty block, whose slices may have room from earlier use.
func NewBlock() *Block {
	b := blockPool.Get().(*Block)
	*b = Block{Rows: b.Rows[:0], Text: b.Text[:0], Spans: b.Spans[:0]}
	return b
}

// Release lets [NewBlock] use the block's memory again.
func (b *Block) Release() {
	b.Typed, b.unpicked = nil, nil
	blockPool.Put(b)
}

// Cell returns the trimmed text of a cell, which is empty past the end of a row.
func (b *Block) Cell(row, column int) []byte {
	if b.constants != nil && column >= b.ownCells {
		return b.constants[column-b.ownCells]
	}
	return b.ownCell(row, column)
}

func (b *Block) ownCell(row, column int) []byte {
	if b.Typed != nil {
		return b.Typed.Text(row, column)
	}
	text := b.untrimmed(b.Rows[row], column)
	if cell.HasPlainEnds(text) {
		return text
	}
	return cell.Trim(text)
}

func (b *Block) untrimmed(row Row, column int) []byte {
	if column >= int(row.Count) {
		return nil
	}
	span := b.Spans[int(row.First)+column]
	return b.Text[span.Start:span.End:span.End]
}

// filledWidth returns the number of cells in a row up to the last that is not empty.
func (b *Block) filledWidth(row int) int {
	width := int(b.Rows[row].Count)
	for width > 0 && len(b.ownCell(row, width-1)) == 0 {
		width--
	}
	return width
}
