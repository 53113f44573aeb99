// Package parquet reads and writes the columns of Parquet files page by page: lists of numbers or strings, and flat
// columns. It exists because general readers decode a whole row group to give one row, and copy values several times.
//
// Files that it writes carry a seal, which extends the pages' checksums to all else that a read depends on. It lies in
// gaps that other readers skip. Each number is a CRC-32 (IEEE) in four little-endian bytes:
//
//	PAR1  pages
//	for each column chunk:  offset index
//	                        CRC of the dictionary page's header, or 0
//	                        CRC of each data page's header
//	                        CRC of the index and those CRCs
//	CRC of the footer  "TLSEAL01"  footer  length  PAR1
//
// A file without the mark is treated as another writer's.
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/compress"
)

const (
	magic    = "PAR1"
	sealMark = "TLSEAL01"
	sealSize = 4 + len(sealMark)

	maxFooterBytes = 256 << 20
)

// Footer is what a file says about its columns and row groups.
type Footer struct {
	// Sealed says that the file has a seal, and that the footer matches it.
	Sealed bool

	columns []column
	groups  []rowGroup
}

type rowGroup struct {
	rows   int64
	chunks []chunkInfo
}

// extent is a range of a file's bytes.
type extent struct{ offset, size int64 }

func (e extent) end() int64 { return e.offset + e.size }

// read returns the bytes of the extent, in the memory of buffer if they fit.
func (e extent) read(ctx context.Context, file store.File, buffer []byte) ([]byte, error) {
	if e.offset < 0 || e.size < 0 || e.end() > file.Size() {
		return nil, fmt.Errorf("bytes %d to %d lie outside the file", e.offset, e.end())
	}
	if e.size > compress.MaxDecoded {
		return nil, fmt.Errorf("%d bytes are stored in one piece, and the limit is %d", e.size, compress.MaxDecoded)
	}
	if int64(cap(buffer)) < e.size {
		buffer = make([]byte, e.size, e.size+e.size/8)
	}
	return buffer[:e.size], file.ReadAt(ctx, buffer[:e.size], e.offset)
}

// chunkInfo locates one column of one row group.
type chunkInfo struct {
	codec        format.CompressionCodec
	pages, index extent
	slots        int64 // its values, nulls and empty lists
}

// ReadFooter reads the footer of a file.
func ReadFooter(ctx context.Context, file store.File) (*Footer, error) {
	const trailerSize = 4 + int64(len(magic))
	if file.Size() < trailerSize+int64(len(magic)+sealSize) {
		return nil, errors.New("it is too short to be a Parquet file")
	}
	trailer, err := extent{file.Size() - trailerSize, trailerSize}.read(ctx, file, nil)
	if err != nil {
		return nil, err
	}
	if string(trailer[4:]) != magic {
		return nil, errors.New("it does not end as a Parquet file does")
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	if size > maxFooterBytes {
		return nil, fmt.Errorf("the footer claims %d bytes, and the limit is %d", size, maxFooterBytes)
	}
	end := file.Size() - trailerSize
	start := max(0, end-size-int64(sealSize))
	tail, err := extent{start, end - start}.read(ctx, file, nil)
	if err != nil {
		return nil, err
	}
	if size > int64(len(tail)) {
		return nil, errors.New("the footer claims to be longer than the file")
	}
	seal, data := tail[:int64(len(tail))-size], tail[int64(len(tail))-size:]
	footer := &Footer{Sealed: len(seal) == sealSize && string(seal[4:]) == sealMark}
	if footer.Sealed && binary.LittleEndian.Uint32(seal) != crc32.ChecksumIEEE(data) {
		return nil, errors.New("the footer does not match its checksum")
	}
	if err := footer.parse(data); err != nil {
		return nil, fmt.Errorf("the footer: %w", err)
	}
	return footer, nil
}

func (f *Footer) parse(data []byte) error {
	r := newThriftReader(data)
	for id := range r.fields() {
		switch id {
		case 2:
			f.columns = readSchema(&r)
		case 4:
			for range r.items() {
				f.groups = append(f.groups, readRowGroup(&r))
			}
		case 8:
			r.fail(errors.New("encrypted files are not supported"))
		}
	}
	if r.err != nil {
		return r.err
	}
	for i, group := range f.groups {
		if len(group.chunks) != len(f.columns) {
			return fmt.Errorf("row group %d has %d columns, and the schema %d", i, len(group.chunks), len(f.columns))
		}
	}
	return nil
}

func readRowGroup(r *thriftReader) (group rowGroup) {
	for id := range r.fields() {
		switch id {
		case 1:
			for range r.items() {
				group.chunks = append(group.chunks, readChunkInfo(r))
			}
		case 3:
			group.rows = r.count()
		}
	}
	if len(group.chunks) == 0 {
		r.fail(errors.New("a row group has no columns"))
	}
	return group
}

func readChunkInfo(r *thriftReader) (chunk chunkInfo) {
	located := false
	for id := range r.fields() {
		switch id {
		case 1:
			if len(r.bytes()) > 0 {
				r.fail(errors.New("a column lies in another file"))
			}
		case 3:
			located = chunk.readMetadata(r)
		case 4:
			chunk.index.offset = r.count()
		case 5:
			chunk.index.size = r.count()
		}
	}
	if !located {
		r.fail(errors.New("a column does not say where its pages are"))
	}
	return chunk
}

func (c *chunkInfo) readMetadata(r *thriftReader) (located bool) {
	var dictionary int64
	for id := range r.fields() {
		switch id {
		case 4:
			c.codec = format.CompressionCodec(r.int())
		case 5:
			c.slots = r.count()
		case 7:
			c.pages.size = r.count()
		case 9:
			c.pages.offset, located = r.count(), true
		case 11:
			dictionary = r.count()
		}
	}
	if dictionary > 0 && dictionary < c.pages.offset {
		c.pages.offset = dictionary
	}
	return located
}

// Groups returns the number of row groups.
func (f *Footer) Groups() int { return len(f.groups) }

// Rows returns the number of rows in a row group.
func (f *Footer) Rows(group int) int64 { return f.groups[group].rows }

// Size returns about how many bytes of memory the footer takes.
func (f *Footer) Size() int {
	return (len(f.groups) + 1) * (len(f.columns) + 1) * int(unsafe.Sizeof(chunkInfo{}))
}
