package codec

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/timeloom/timeloom/internal/arrowcheck"
)

// Parquet is a Parquet file whose rows are mappings. A row read back has every column, with null for a key it lacked.
type Parquet struct {
	// Schema gives the columns; see [ParquetSchema]. Without one, Marshal infers them from all rows, and WriteRows
	// from the first 65,536, each key of any row becoming a nullable column.
	Schema *arrow.Schema
	// IgnoreExtra leaves out the keys that Schema lacks, where they would be an error.
	IgnoreExtra bool
	// Metadata is stored in the footer.
	Metadata map[string]string
	// Compression is that of the pages: "snappy", which is the default, "zstd", "gzip", "brotli", "lz4" or "none".
	Compression string
	// RowGroupRows is the most rows in a row group. The default is 1,048,576. A group also ends at about 32 MiB.
	RowGroupRows int64
	// MaxBytes bounds what rows take in memory: all of them in Unmarshal, and a batch in ReadRows. It also bounds
	// the input of ReadRows if that cannot seek, since the index is at the end.
	MaxBytes int64
}

const (
	rowGroupBytes  = 32 << 20
	arrowSchemaKey = "ARROW:schema"
)

var pageCompressions = map[string]compress.Compression{
	"snappy": compress.Codecs.Snappy, "zstd": compress.Codecs.Zstd, "gzip": compress.Codecs.Gzip,
	"brotli": compress.Codecs.Brotli, "lz4": compress.Codecs.Lz4Raw, "none": compress.Codecs.Uncompressed,
}

// Marshal implements [Codec].
func (c Parquet) Marshal(value any) ([]byte, error) { return marshalTable(value, c.Schema, c.write) }

// WriteRows implements [Codec].
func (c Parquet) WriteRows(w io.Writer, rows Rows) error {
	return streamTable(w, rows, c.Schema, c.write)
}

func (c Parquet) write(w io.Writer, schema *arrow.Schema, rows Rows) error {
	built := withLeaves(schema, withoutDictionary) // to Parquet a dictionary is an encoding
	return c.writeBatches(w, schema, built, batchesOf(built, rows, c.IgnoreExtra))
}

// writeBatches writes batches of the built schema, and tells readers to give them the declared one.
func (c Parquet) writeBatches(w io.Writer, declared, built *arrow.Schema, batches Batches) error {
	compression, ok := pageCompressions[cmp.Or(c.Compression, "snappy")]
	if !ok {
		return fmt.Errorf("the Parquet compression %q is none of snappy, zstd, gzip, brotli, lz4 and none", c.Compression)
	}
	if err := checkStorable(built.Fields(), 0); err != nil {
		return err
	}
	metadata := declared.Metadata().ToMap()
	maps.Copy(metadata, c.Metadata)
	declared = arrow.NewSchema(declared.Fields(), new(arrow.MetadataFrom(metadata)))
	metadata[arrowSchemaKey] = base64.StdEncoding.EncodeToString(flight.SerializeSchema(declared, memory.DefaultAllocator))

	stored := withLeaves(arrow.NewSchema(built.Fields(), nil), func(t arrow.DataType) arrow.DataType {
		if t.ID() == arrow.DURATION {
			return arrow.PrimitiveTypes.Int64
		}
		return t
	})
	var writer *pqarrow.FileWriter
	start := func(encodings ...parquet.WriterProperty) (err error) {
		properties := parquet.NewWriterProperties(append(encodings, parquet.WithCompression(compression),
			parquet.WithMaxRowGroupLength(cmp.Or(max(c.RowGroupRows, 0), 1<<20)))...)
		writer, err = pqarrow.NewFileWriter(stored, keptOpen{w}, properties, pqarrow.DefaultWriterProps())
		return err
	}
	for batch, err := range batches {
		if err == nil && writer == nil {
			err = start(encodingsFor(batch)...)
		}
		if err != nil {
			return err
		}
		if writer.RowGroupTotalBytesWritten()+writer.RowGroupTotalCompressedBytes() >= rowGroupBytes {
			writer.NewBufferedRowGroup()
		}
		if err := writer.WriteBuffered(retyped(batch, stored)); err != nil {
			return err
		}
	}
	if writer == nil {
		if err := start(); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if err := writer.AppendKeyValueMetadata(key, metadata[key]); err != nil {
			return err
		}
	}
	return writer.Close()
}

// encodingsFor takes the dictionary from columns of numbers that seldom repeat, where it costs time and saves nothing.
func encodingsFor(first arrow.RecordBatch) (encodings []parquet.WriterProperty) {
	const sample = 1024
	for i, column := range first.Columns() {
		id := column.DataType().ID()
		if column.Len() < sample || id != arrow.INT64 && id != arrow.TIMESTAMP && id != arrow.FLOAT64 {
			continue
		}
		bits := slices.Sorted(slices.Values(arrow.GetValues[uint64](column.Data(), 1)[:sample]))
		if distinct := len(slices.Compact(bits)); distinct < sample/4 || id == arrow.FLOAT64 && distinct < sample*9/10 {
			continue
		}
		path := parquet.ColumnPath{first.ColumnName(i)}
		if encodings = append(encodings, parquet.WithDictionaryPath(path, false)); id != arrow.FLOAT64 {
			encodings = append(encodings, parquet.WithEncodingPath(path, parquet.Encodings.DeltaBinaryPacked))
		}
	}
	return encodings
}

// checkStorable refuses the types that Arrow has and Parquet has not.
func checkStorable(fields []arrow.Field, depth int) error {
	if depth > maxColumnDepth {
		return errColumnsTooDeep
	}
	for _, field := range fields {
		storable := !arrow.IsUnion(field.Type.ID()) && field.Type.ID() != arrow.INTERVAL_MONTH_DAY_NANO
		switch t := field.Type.(type) {
		case *arrow.NullType:
			storable = field.Nullable
		case *arrow.FixedSizeBinaryType:
			storable = t.ByteWidth > 0
		case arrow.DecimalType:
			storable = t.GetScale() >= 0 && t.GetScale() <= t.GetPrecision()
		case arrow.NestedType:
			storable = storable && t.NumFields() > 0
			if err := checkStorable(t.Fields(), depth+1); err != nil {
				return underKey(field.Name, err)
			}
		}
		if !storable {
			return underKey(field.Name, unsupported("Parquet cannot hold the type %s", field.Type))
		}
	}
	return nil
}

// Unmarshal implements [Codec].
func (c Parquet) Unmarshal(data []byte) (any, error) {
	return collect(c.read(bytes.NewReader(data), true))
}

// ReadRows implements [Codec].
func (c Parquet) ReadRows(r io.Reader) Rows { return c.read(r, false) }

func (c Parquet) read(r io.Reader, rowsAreKept bool) Rows {
	return produce(func(emit func(any) error) error {
		size := expansion{limit: byteLimit(c.MaxBytes)}
		input, err := withRandomAccess(r, size.limit)
		if err != nil {
			return err
		}
		var f parquetFile
		if err := guarded("Parquet", func() error { return f.open(input, size.limit, rowsAreKept) }); err != nil {
			return err
		}
		for f.rowsLeft > 0 {
			var batch arrow.RecordBatch
			if err := guarded("Parquet", func() (err error) { batch, err = f.next(); return err }); err != nil {
				return err
			}
			if err := size.emitBatch(batch, rowsAreKept, emit); err != nil {
				return err
			}
		}
		return nil
	})
}

type parquetFile struct {
	batches  pqarrow.RecordReader
	schema   *arrow.Schema
	rowsLeft int64
}

func (f *parquetFile) open(input *io.SectionReader, limit int64, rowsAreKept bool) error {
	allocator := &boundedAllocator{limit: limit}
	properties := parquet.NewReaderProperties(allocator)
	properties.BufferedStreamEnabled = true
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = max(limit, 1<<20), max(limit, 1<<20)
	reader, err := file.NewParquetReader(input, file.WithReadProps(properties))
	if err != nil {
		return err
	}
	metadata := reader.MetaData()
	for _, group := range metadata.RowGroups {
		f.rowsLeft += group.NumRows
	}
	switch {
	case f.rowsLeft != metadata.NumRows || f.rowsLeft < 0:
		return errors.New("its row groups do not add up to its rows")
	case f.rowsLeft == 0:
		return nil
	case rowsAreKept && f.rowsLeft > limit/valueBytes/int64(max(metadata.Schema.NumColumns(), 1)):
		return tooLarge("the rows take", limit)
	}
	// The library would apply the stored Arrow schema unchecked, and then fail on its durations.
	encoded := metadata.KeyValueMetadata().FindValue(arrowSchemaKey)
	metadata.FileMetaData.KeyValueMetadata = nil
	columns, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: 4096}, allocator)
	if err != nil {
		return err
	}
	if f.batches, err = columns.GetRecordReader(context.Background(), nil, nil); err != nil {
		return err
	}
	if f.schema = f.batches.Schema(); encoded != nil {
		f.schema, err = withZonesAndDurations(f.schema, *encoded)
	}
	return err
}

func (f *parquetFile) next() (arrow.RecordBatch, error) {
	batch, err := f.batches.Read()
	if errors.Is(err, io.EOF) || err == nil && batch.NumRows() == 0 {
		return nil, fmt.Errorf("its pages lack %d of its rows", f.rowsLeft)
	}
	if err != nil {
		return nil, err
	}
	f.rowsLeft -= batch.NumRows()
	return retyped(batch, f.schema), nil
}

// withZonesAndDurations restores from the stored Arrow schema what Parquet's own types do not say about values.
func withZonesAndDurations(read *arrow.Schema, encoded string) (*arrow.Schema, error) {
	stream, err := arrowcheck.Stored(encoded)
	if err != nil {
		return nil, schemaFault(err)
	}
	stored, err := ipc.NewReader(stream)
	if err != nil {
		return nil, err
	}
	defer stored.Release()
	var declared []arrow.DataType
	withLeaves(withLeaves(stored.Schema(), withoutDictionary), func(t arrow.DataType) arrow.DataType {
		declared = append(declared, t)
		return t
	})
	n := 0
	restored := withLeaves(read, func(t arrow.DataType) arrow.DataType {
		if n++; n > len(declared) {
			return t
		}
		switch want := declared[n-1].(type) {
		case *arrow.DurationType:
			if t.ID() == arrow.INT64 {
				return want
			}
		case *arrow.TimestampType:
			if stamp, ok := t.(*arrow.TimestampType); ok {
				return &arrow.TimestampType{Unit: stamp.Unit, TimeZone: want.TimeZone}
			}
		}
		return t
	})
	if n != len(declared) { // an extension type hides its leaves
		return read, nil
	}
	return restored, nil
}
