package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/compress"
)

var codecs = map[format.CompressionCodec]compress.Codec{
	format.Uncompressed: compress.None, format.Snappy: compress.Snappy, format.Gzip: compress.Gzip,
	format.Brotli: compress.Brotli, format.Lz4: compress.LZ4Hadoop, format.Lz4Raw: compress.LZ4, format.Zstd: compress.Zstd,
}

// Chunk is one column of one row group, divided into the smallest parts that can be decoded alone. With an offset
// index these are its pages. Without one, rows may cross pages, and so all data pages are one part.
type Chunk struct {
	column
	codec       compress.Codec
	sealed      bool
	rows, slots int64
	dictionary  part // of size 0 if there is none
	parts       []part
}

type part struct {
	extent
	firstRow  int64
	headerSum uint32
}

// ReadChunk finds the parts of a column in a row group, which must exist.
func (f *Footer) ReadChunk(ctx context.Context, file store.File, group int, name string) (*Chunk, error) {
	position := slices.IndexFunc(f.columns, func(c column) bool { return c.Name == name })
	if position < 0 {
		return nil, fmt.Errorf("there is no column %q", name)
	}
	info := f.groups[group].chunks[position]
	chunk := &Chunk{column: f.columns[position], sealed: f.Sealed, rows: f.groups[group].rows, slots: info.slots}
	if chunk.DType == 0 {
		return nil, fmt.Errorf("column %q holds neither numbers, booleans nor strings, nor lists of them", name)
	}
	var known bool
	if chunk.codec, known = codecs[info.codec]; !known {
		return nil, fmt.Errorf("compression %s is not supported", info.codec)
	}
	if info.index.size == 0 && !f.Sealed {
		return chunk, chunk.splitOffDictionary(ctx, file, info.pages)
	}
	if err := chunk.readIndex(ctx, file, info); err != nil {
		return nil, fmt.Errorf("the offset index: %w", err)
	}
	return chunk, nil
}

func (c *Chunk) splitOffDictionary(ctx context.Context, file store.File, pages extent) error {
	const longestDictionaryHeader = 256
	start, err := extent{pages.offset, min(pages.size, longestDictionaryHeader)}.read(ctx, file, nil)
	if err != nil {
		return err
	}
	// A data page's header can be longer than what was read. If it is damaged, decoding the page will say so.
	if header, err := readPageHeader(start); err == nil && header.kind == format.DictionaryPage {
		c.dictionary.extent = extent{pages.offset, int64(header.size) + header.stored}
	}
	c.parts = []part{{extent: extent{pages.offset + c.dictionary.size, pages.size - c.dictionary.size}}}
	return nil
}

func (c *Chunk) readIndex(ctx context.Context, file store.File, info chunkInfo) error {
	data, err := info.index.read(ctx, file, nil)
	if err != nil {
		return err
	}
	const usualEntryBytes = 10
	r := newThriftReader(data)
	c.parts = make([]part, 0, len(data)/usualEntryBytes)
	for id := range r.fields() {
		if id != 1 {
			continue
		}
		for range r.items() {
			page := readPageLocation(&r)
			if !c.canFollow(page, info.pages) {
				r.fail(errors.New("its pages are out of order"))
			}
			c.parts = append(c.parts, page)
		}
	}
	if r.err != nil {
		return r.err
	}
	if len(c.parts) == 0 {
		return errors.New("it lists no pages")
	}
	c.dictionary.extent = extent{info.pages.offset, c.parts[0].offset - info.pages.offset}
	if !c.sealed {
		return nil
	}
	sums, err := extent{info.index.end(), 4 * int64(len(c.parts)+2)}.read(ctx, file, nil)
	if err != nil {
		return err
	}
	sums, total := sums[:len(sums)-4], binary.LittleEndian.Uint32(sums[len(sums)-4:])
	if crc32.Update(crc32.ChecksumIEEE(data), crc32.IEEETable, sums) != total {
		return errors.New("it does not match its checksum")
	}
	c.dictionary.headerSum = binary.LittleEndian.Uint32(sums)
	for i := range c.parts {
		c.parts[i].headerSum = binary.LittleEndian.Uint32(sums[4*(i+1):])
	}
	return nil
}

func readPageLocation(r *thriftReader) (page part) {
	for id := range r.fields() {
		switch id {
		case 1:
			page.offset = r.count()
		case 2:
			page.size = r.count()
		case 3:
			page.firstRow = r.count()
		}
	}
	return page
}

func (c *Chunk) canFollow(page part, pages extent) bool {
	if page.size == 0 || page.end() > pages.end() || page.firstRow > c.rows {
		return false
	}
	if len(c.parts) == 0 {
		return page.offset >= pages.offset && page.firstRow == 0
	}
	last := c.parts[len(c.parts)-1]
	return page.offset >= last.end() && page.firstRow >= last.firstRow
}

// Parts returns the number of parts.
func (c *Chunk) Parts() int { return len(c.parts) }

// HasDictionary reports whether parts may hold codes.
func (c *Chunk) HasDictionary() bool { return c.dictionary.size > 0 }

// Locate returns the part that holds a row of the row group, and the row's position in that part.
func (c *Chunk) Locate(row int64) (part, position int, err error) {
	if row < 0 || row >= c.rows {
		return 0, 0, fmt.Errorf("there is no row %d among its %d", row, c.rows)
	}
	part = sort.Search(len(c.parts), func(i int) bool { return c.parts[i].firstRow > row }) - 1
	return part, int(row - c.parts[part].firstRow), nil
}

func (c *Chunk) rowsIn(part int) int64 {
	if part+1 < len(c.parts) {
		return c.parts[part+1].firstRow - c.parts[part].firstRow
	}
	return c.rows - c.parts[part].firstRow
}
