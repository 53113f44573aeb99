package parquet

import (
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
)

// Layout says how a chunk is divided into pages and compressed. A page always holds whole rows.
type Layout struct {
	Method compress.Method
	// PageValues is the most values in a page of more than one row.
	PageValues int
	// Breaks are the ascending rows at which a page should start, unless the one before is still very small.
	Breaks []int32
}

const (
	minPageBytes     = 2 << 10 // stored; a page's header, index entry and Huffman table take about 100
	maxPageTextBytes = 1 << 20
)

// Encoded is a column of a row group, ready to be written.
type Encoded struct {
	// Encoding is that of the values.
	Encoding format.Encoding

	data       []byte
	codec      compress.Codec
	dictionary part
	pages      []part
	rows       int
	slots      int64
	nulls      int64
	decoded    int64
}

// Encoder holds the memory with which one goroutine encodes chunks. Its output depends on the input alone.
// The zero value is ready.
type Encoder struct {
	codecs       compress.Encoder
	column       *Column // during Encode
	ranking      ranking
	body, stored []byte
	cuts         []int
	levels       []uint16
	codes        []uint16
}

// Encode encodes a column, which must be reset before it takes more rows. The result replaces that in out, whose
// memory is used again.
func (e *Encoder) Encode(out *Encoded, field Field, column *Column, layout Layout) error {
	e.column = column
	defer func() { e.column = nil }()
	p, err := e.choosePlan(layout.Method)
	if err != nil {
		return err
	}
	*out = Encoded{Encoding: p.encoding, data: out.data[:0], codec: layout.Method.Codec, rows: column.Rows()}
	if p.book != nil {
		if err := e.appendDictionary(out, p.book.dictionary(column.census.entries), layout.Method); err != nil {
			return err
		}
	}
	first := 0
	for _, last := range pageEnds(column, layout, p.bytesPerValue) {
		if err := e.appendRows(out, field, &p, &column.rows, first, last); err != nil {
			return err
		}
		first = last
	}
	return nil
}

func (e *Encoder) appendDictionary(out *Encoded, dictionary block.Vector, method compress.Method) (err error) {
	e.body = appendPlain(e.body[:0], dictionary)
	if e.stored, err = e.codecs.Append(e.stored[:0], method, e.body); err != nil {
		return err
	}
	header := format.PageHeader{Type: format.DictionaryPage}
	header.DictionaryPageHeader.Set(format.DictionaryPageHeader{NumValues: int32(dictionary.Len()), Encoding: format.Plain})
	out.dictionary, err = e.appendPage(out, &header, len(e.body), 0)
	return err
}

// appendRows adds the page of rows [first, last).
func (e *Encoder) appendRows(out *Encoded, field Field, p *plan, data *block.Block, first, last int) error {
	start, _ := data.Row(first)
	_, end := data.Row(last - 1)
	n, done := end-start, int(out.slots-out.nulls)
	if len(data.Valid) > 0 {
		n -= block.CountNulls(data.Valid[start:end])
	}
	var slots int
	e.body, slots = e.appendLevels(e.body[:0], field, data, first, last)
	size, err := e.storeValues(p, done, done+n)
	if err != nil {
		return err
	}
	header := format.PageHeader{Type: format.DataPage}
	header.DataPageHeader.Set(format.DataPageHeader{
		NumValues: int32(slots), Encoding: p.encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(slots - n)},
	})
	page, err := e.appendPage(out, &header, size, int64(slots)*field.slotBytes())
	page.firstRow = int64(first)
	out.pages, out.slots, out.nulls = append(out.pages, page), out.slots+int64(slots), out.nulls+int64(slots-n)
	return err
}

// pageEnds returns the row after each page.
func pageEnds(column *Column, layout Layout, bytesPerValue float64) []int {
	var ends []int
	data, breaks := &column.rows, layout.Breaks
	values, text := 0, 0
	for row := range data.Starts {
		start, end := data.Row(row)
		rowText := 0
		if len(column.textBytes) > 0 {
			rowText = column.textBytes[row]
		}
		isBreak := len(breaks) > 0 && int(breaks[0]) == row
		if isBreak {
			breaks = breaks[1:]
		}
		isFull := values+end-start > layout.PageValues || text+rowText > maxPageTextBytes
		if values > 0 && (isFull || isBreak && float64(values)*bytesPerValue >= minPageBytes) {
			ends, values, text = append(ends, row), 0, 0
		}
		values, text = values+end-start, text+rowText
	}
	return append(ends, len(data.Starts))
}

// appendPage adds e.stored to out behind its header. It decompresses to size bytes, and its values then take inMemory.
func (e *Encoder) appendPage(out *Encoded, header *format.PageHeader, size int, inMemory int64) (page part, err error) {
	decoded := max(inMemory, int64(size))
	if decoded > compress.MaxDecoded {
		return page, fmt.Errorf("one value takes %d bytes, and the limit is %d", decoded, compress.MaxDecoded)
	}
	if out.codec == compress.Zstd {
		e.stored = compress.PadZstd(e.stored, decoded)
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(size), int32(len(e.stored))
	header.CRC = int32(crc32.ChecksumIEEE(e.stored))
	encoded, err := marshal(header)
	if err != nil {
		return page, err
	}
	page = part{extent: extent{int64(len(out.data)), int64(len(encoded) + len(e.stored))}, headerSum: crc32.ChecksumIEEE(encoded)}
	out.data = append(append(out.data, encoded...), e.stored...)
	out.decoded += int64(len(encoded) + size)
	return page, nil
}

func marshal(value any) ([]byte, error) { return thrift.Marshal(new(thrift.CompactProtocol), value) }
