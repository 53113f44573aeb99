package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/internal/version"
)

var codecIDs = map[compress.Codec]format.CompressionCodec{
	compress.None: format.Uncompressed, compress.LZ4: format.Lz4Raw, compress.Zstd: format.Zstd,
}

// Writer writes a sealed file from encoded chunks.
type Writer struct {
	out     io.Writer
	offset  int64
	fields  []Field
	footer  format.FileMetaData
	indexes []byte // each chunk's offset index and checksums
}

// NewWriter starts a file with these columns.
func NewWriter(out io.Writer, fields []Field) (*Writer, error) {
	w := &Writer{out: out, fields: fields, footer: format.FileMetaData{Version: 2, CreatedBy: "timeloom version " + version.String()}}
	w.footer.Schema = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(fields)))}}
	for _, field := range fields {
		w.footer.Schema = append(w.footer.Schema, field.schemaElements()...)
	}
	return w, w.write([]byte(magic))
}

func (w *Writer) write(data []byte) error {
	w.offset += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// WriteGroup writes a row group, which has a chunk for each field.
func (w *Writer) WriteGroup(chunks []Encoded) error {
	group := format.RowGroup{NumRows: int64(chunks[0].rows), FileOffset: w.offset, Ordinal: int16(len(w.footer.RowGroups))}
	for i := range chunks {
		column, err := w.describe(w.fields[i], &chunks[i])
		if err != nil {
			return err
		}
		if err := w.write(chunks[i].data); err != nil {
			return err
		}
		group.Columns = append(group.Columns, column)
		group.TotalByteSize += chunks[i].decoded
	}
	group.TotalCompressedSize = w.offset - group.FileOffset
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += group.NumRows
	return nil
}

// describe makes the metadata of a chunk that is written next. Its index is located within w.indexes for now.
func (w *Writer) describe(field Field, chunk *Encoded) (format.ColumnChunk, error) {
	metadata := format.ColumnMetaData{
		Type: physicalTypes[physical(field.DType)], Encoding: []format.Encoding{format.RLE, chunk.Encoding},
		PathInSchema: field.path(), Codec: codecIDs[chunk.codec], NumValues: chunk.slots,
		TotalUncompressedSize: chunk.decoded, TotalCompressedSize: int64(len(chunk.data)),
		DataPageOffset: w.offset + chunk.dictionary.size, Statistics: format.Statistics{NullCount: chunk.nulls},
	}
	if chunk.dictionary.size > 0 {
		metadata.DictionaryPageOffset = w.offset
		metadata.Encoding = append(metadata.Encoding, format.Plain)
	}
	var index format.OffsetIndex
	sums := binary.LittleEndian.AppendUint32(nil, chunk.dictionary.headerSum)
	for _, page := range chunk.pages {
		index.PageLocations = append(index.PageLocations,
			format.PageLocation{Offset: w.offset + page.offset, CompressedPageSize: int32(page.size), FirstRowIndex: page.firstRow})
		sums = binary.LittleEndian.AppendUint32(sums, page.headerSum)
	}
	encoded, err := marshal(&index)
	start := len(w.indexes)
	w.indexes = append(append(w.indexes, encoded...), sums...)
	w.indexes = binary.LittleEndian.AppendUint32(w.indexes, crc32.ChecksumIEEE(w.indexes[start:]))
	return format.ColumnChunk{MetaData: metadata, OffsetIndexOffset: int64(start), OffsetIndexLength: int32(len(encoded))}, err
}

// Close writes the indexes and the footer. It does not close the destination.
func (w *Writer) Close() error {
	for _, group := range w.footer.RowGroups {
		for i := range group.Columns {
			group.Columns[i].OffsetIndexOffset += w.offset
		}
	}
	footer, err := marshal(&w.footer)
	if err != nil {
		return err
	}
	tail := append(binary.LittleEndian.AppendUint32(w.indexes, crc32.ChecksumIEEE(footer)), sealMark...)
	tail = binary.LittleEndian.AppendUint32(append(tail, footer...), uint32(len(footer)))
	return w.write(append(tail, magic...))
}
