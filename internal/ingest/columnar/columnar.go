// Package columnar reads Parquet and Arrow files as tables, with structs flattened and lists as series.
package columnar

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/arrio"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/timeloom/timeloom/internal/arrowcheck"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
)

const (
	parquetMagic, arrowMagic = "PAR1", "ARROW1"
	// blockValues is about how many values a block has.
	blockValues = 1 << 17
)

// DetectParquet says whether a file is Parquet.
func DetectParquet(f *raw.File, head []byte) raw.Match {
	return match(bytes.HasPrefix(head, []byte(parquetMagic+"\x15")), f, ".parquet", ".pq")
}

// DetectArrow says whether a file is in Arrow's file format, which is Feather, or its stream format, which
// Hugging Face datasets use.
func DetectArrow(f *raw.File, head []byte) raw.Match {
	return match(bytes.HasPrefix(head, []byte(arrowMagic+"\x00\x00")), f, ".arrow", ".arrows", ".feather", ".ipc")
}

func match(hasMagic bool, f *raw.File, extensions ...string) raw.Match {
	if hasMagic {
		return raw.Certain
	} else if slices.Contains(extensions, f.Ext()) {
		return raw.Likely
	}
	return raw.NoMatch
}

// batches is an open file.
type batches struct {
	schema *arrow.Schema
	reader arrio.Reader
	// rows is how many the file has, or 0 if it does not say.
	rows int64
	// pandas is the metadata of that name.
	pandas string
	wide   wideColumns
}

// findIndex returns the index that is to be added to the batches, or nil. It may use up the reader.
func (b batches) findIndex(ctx context.Context) (*rangeIndex, error) {
	index := namedRange(b.pandas, b.schema)
	if index == nil {
		return nil, nil
	}
	rows := b.rows
	for b.rows == 0 {
		batch, err := b.reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		rows += batch.NumRows()
	}
	if !index.fits(rows) {
		return nil, nil
	}
	return index, nil
}

type opener func(ctx context.Context, content *io.SectionReader) (batches, error)

// Parquet returns the rows of a Parquet file.
func Parquet(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	return fileSource(ctx, f, opts, "Parquet", openParquet)
}

// Arrow returns the rows of an Arrow file or stream.
func Arrow(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	return fileSource(ctx, f, opts, "Arrow", openArrow)
}

// Converted returns the rows of a file that has been converted to Arrow's format.
func Converted(ctx context.Context, f *raw.File, opts *raw.Options, content *io.SectionReader) (*table.Source, error) {
	return source(ctx, f, opts, content, "Arrow", openArrow)
}

// boundedAllocator refuses the lengths that only a damaged file states.
type boundedAllocator struct {
	memory.GoAllocator
	limit int64
}

func allocatorFor(content *io.SectionReader) memory.Allocator {
	return &boundedAllocator{limit: 256<<20 + 1000*content.Size()}
}

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, old []byte) []byte {
	if int64(size) > a.limit {
		panic(fmt.Sprintf("a buffer of %d bytes is called for", size))
	}
	return a.GoAllocator.Reallocate(size, old)
}

func openParquet(ctx context.Context, content *io.SectionReader) (batches, error) {
	allocator := allocatorFor(content)
	properties := parquet.NewReaderProperties(allocator)
	properties.BufferedStreamEnabled = true
	parquetFile, err := file.NewParquetReader(content, file.WithReadProps(properties))
	if err != nil {
		return batches{}, err
	}
	var wide wideColumns
	if stored := parquetFile.MetaData().KeyValueMetadata().FindValue("ARROW:schema"); stored != nil {
		if _, err := arrowcheck.Stored(*stored); err != nil {
			return batches{}, err
		}
		*stored, wide = disguiseInStored(*stored)
	}
	var perRow int64 = 1
	for _, group := range parquetFile.MetaData().RowGroups {
		var values int64
		for _, column := range group.Columns {
			values += column.GetMetaData().GetNumValues()
		}
		perRow = max(perRow, values/max(1, group.NumRows))
	}
	reader, err := pqarrow.NewFileReader(parquetFile, pqarrow.ArrowReadProperties{BatchSize: max(1, blockValues/perRow)}, allocator)
	if err != nil {
		return batches{}, err
	}
	durationsAsIntegers(reader.Manifest.Fields)
	withoutAssumedZones(reader.Manifest, parquetFile.MetaData().Schema)
	records, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return batches{}, err
	}
	opened := batches{schema: records.Schema(), reader: records, rows: parquetFile.NumRows(), wide: wide}
	if pandas := parquetFile.MetaData().KeyValueMetadata().FindValue("pandas"); pandas != nil {
		opened.pandas = *pandas
	}
	return opened, nil
}

func arrowBatches(schema *arrow.Schema, reader arrio.Reader, wide wideColumns) batches {
	pandas, _ := schema.Metadata().GetValue("pandas")
	return batches{schema: schema, reader: reader, pandas: pandas, wide: wide}
}

func openArrow(_ context.Context, content *io.SectionReader) (batches, error) {
	allocator := ipc.WithAllocator(allocatorFor(content))
	magic := make([]byte, len(arrowMagic))
	if _, err := content.ReadAt(magic, 0); err == nil && string(magic) == arrowMagic {
		if err := arrowcheck.File(content); err != nil {
			return batches{}, err
		}
		content, wide := disguiseInFile(content)
		reader, err := ipc.NewFileReader(content, allocator)
		if err != nil {
			return batches{}, err
		}
		return arrowBatches(reader.Schema(), reader, wide), nil
	}
	if _, err := arrowcheck.Stream(bufio.NewReader(content)); err != nil {
		return batches{}, err
	}
	content, wide := disguiseInStream(content)
	reader, err := ipc.NewReader(bufio.NewReader(content), allocator)
	if err != nil {
		return batches{}, err
	}
	return arrowBatches(reader.Schema(), reader, wide), nil
}

// guard turns the panics with which the library meets some damaged files into errors.
func guard(format string, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			err = fmt.Errorf("the file is not %s, or is damaged or cut short: %w", format, err)
		}
	}()
	return work()
}

func fileSource(ctx context.Context, f *raw.File, opts *raw.Options, format string, open opener) (*table.Source, error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	return source(ctx, f, opts, content, format, open)
}

func source(ctx context.Context, f *raw.File, opts *raw.Options, content *io.SectionReader, format string, open opener) (*table.Source, error) {
	reopen := func(ctx context.Context) (b batches, err error) {
		err = guard(format, func() (err error) {
			b, err = open(ctx, io.NewSectionReader(content, 0, content.Size()))
			return err
		})
		return b, err
	}
	opened, err := reopen(ctx)
	if err != nil {
		return nil, err
	}
	var index *rangeIndex
	if err := guard(format, func() (err error) {
		index, err = opened.findIndex(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	if index != nil {
		opened.schema = index.extend(opened.schema)
	}
	leaves, err := leavesOf(f, opts, opened)
	if err != nil {
		return nil, err
	}
	if len(leaves) == 0 {
		return nil, errors.New("the table has no column of numbers, text or times")
	}
	s := &table.Source{Noun: "row"}
	for _, l := range leaves {
		s.Columns = append(s.Columns, l.Column)
	}
	var reported int64
	s.Blocks = func(ctx context.Context) iter.Seq2[*table.Block, error] {
		return func(yield func(*table.Block, error) bool) {
			opened, err := reopen(ctx)
			var done int64
			for err == nil {
				var batch arrow.RecordBatch
				var columns []resolved
				err = guard(format, func() (err error) {
					if batch, err = opened.reader.Read(); errors.Is(err, io.EOF) {
						batch = nil
						return nil
					} else if err == nil {
						if index != nil {
							batch = index.appendTo(batch, done, allocatorFor(io.NewSectionReader(content, 0, content.Size())))
						}
						columns, err = resolve(batch, leaves)
					}
					return errors.Join(err, ctx.Err())
				})
				if err != nil || batch == nil {
					break
				}
				if !yieldBlocks(f, columns, int(batch.NumRows()), done, yield) {
					return
				}
				done += batch.NumRows()
				if bytes := int64(float64(content.Size()) * float64(done) / float64(opened.rows)); opened.rows > 0 && bytes > reported {
					f.Advance(bytes - reported)
					reported = bytes
				}
			}
			if err == nil && done < opened.rows {
				err = fmt.Errorf("the file is damaged: it states %d rows, but only %d can be read", opened.rows, done)
			}
			if err != nil {
				yield(nil, err)
			}
		}
	}
	return s, nil
}

// yieldBlocks cuts a batch, which may be the whole of an Arrow file, into blocks.
func yieldBlocks(f *raw.File, columns []resolved, rows int, before int64, yield func(*table.Block, error) bool) bool {
	size := max(1, blockValues/len(columns))
	for start := 0; start < rows; start += size {
		b := table.NewBlock()
		for row := start; row < min(rows, start+size); row++ {
			b.Rows = append(b.Rows, table.Row{Count: int32(len(columns)), Line: before + int64(row) + 1})
		}
		if b.Typed = (&cells{file: f, columns: columns, start: start}); !yield(b, nil) {
			return false
		}
	}
	return true
}
