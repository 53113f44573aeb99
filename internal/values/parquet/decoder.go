package parquet

import (
	"context"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
)

// oldDictionaryEncoding is PLAIN_DICTIONARY, which files of format 1.0 give for dictionaries and their codes alike.
const oldDictionaryEncoding format.Encoding = 2

// Decoder holds the memory with which one goroutine decodes pages. The zero value is ready.
type Decoder struct {
	codecs       compress.Decoder
	stored, body []byte
	levels       []uint16
	codes        []uint16
	wideCodes    []uint32
	dense        block.Vector // the values that are not null, in the physical type
	narrow       block.Vector // the same in the column's dtype
	spread       block.Vector // the same with room for nulls
	page         block.Block  // its values and codes point into the buffers above
	joined       block.Block
}

// Dictionary decodes the dictionary of a chunk that has one into new memory.
func (d *Decoder) Dictionary(ctx context.Context, file store.File, c *Chunk) (*block.Dictionary, error) {
	values, err := d.decodeDictionary(ctx, file, c)
	if err != nil {
		return nil, fmt.Errorf("the dictionary at byte %d: %w", c.dictionary.offset, err)
	}
	return block.NewDictionary(values), nil
}

func (d *Decoder) decodeDictionary(ctx context.Context, file store.File, c *Chunk) (none block.Vector, err error) {
	if d.stored, err = c.dictionary.read(ctx, file, d.stored); err != nil {
		return none, err
	}
	header, body, _, err := c.nextPage(d.stored, c.dictionary)
	if err != nil {
		return none, err
	}
	if header.kind != format.DictionaryPage || header.encoding != format.Plain && header.encoding != oldDictionaryEncoding {
		return none, errors.New("it is not a dictionary page")
	}
	if body, err = d.decompress(c, body, header.decoded); err != nil {
		return none, err
	}
	if header.slots*int64(max(4, c.DType.Size())) > 32*int64(len(body)) {
		return none, errShort
	}
	return d.decodeValues(c.DType, format.Plain, body, int(header.slots))
}

// Part decodes a part of a chunk, given the chunk's dictionary or nil. The block is valid until d is used again.
func (d *Decoder) Part(ctx context.Context, file store.File, c *Chunk, part int, dictionary *block.Dictionary) (*block.Block, error) {
	decoded, err := d.decodePart(ctx, file, c, c.parts[part], dictionary)
	if err == nil && (int64(len(decoded.Starts)) != c.rowsIn(part) || len(decoded.Starts) > 0 && decoded.Starts[0] != 0) {
		err = fmt.Errorf("it does not hold the %d whole rows that are listed", c.rowsIn(part))
	}
	if err != nil {
		return nil, fmt.Errorf("the page at byte %d: %w", c.parts[part].offset, err)
	}
	return decoded, nil
}

func (d *Decoder) decodePart(ctx context.Context, file store.File, c *Chunk, p part, dictionary *block.Dictionary) (_ *block.Block, err error) {
	if d.stored, err = p.read(ctx, file, d.stored); err != nil {
		return nil, err
	}
	d.joined.Values.DType = c.DType
	d.joined.Clear()
	var slots int64
	for data := d.stored; len(data) > 0; {
		isFirst := len(data) == len(d.stored)
		header, body, rest, err := c.nextPage(data, p)
		if err != nil {
			return nil, err
		}
		if data = rest; header.kind == format.IndexPage {
			continue
		}
		slots += header.slots
		if err := compress.CheckSize(slots*c.slotBytes(), c.limit(d.stored)); err != nil {
			return nil, err
		}
		if err := d.decodePage(c, header, body, dictionary); err != nil {
			return nil, err
		}
		if isFirst && len(data) == 0 {
			return &d.page, nil
		}
		if err := d.joinPage(dictionary); err != nil {
			return nil, err
		}
	}
	return &d.joined, nil
}

// slotBytes is about what a value takes once it is decoded.
func (f Field) slotBytes() int64 {
	if size := f.DType.Size(); size > 0 {
		return int64(max(4, size))
	}
	return block.StringOverhead
}

// limit returns the most that stored bytes of the chunk may decode to: all that the footer declares, with their levels.
func (c *Chunk) limit(stored []byte) int64 {
	return compress.Limit(min(c.slots, compress.MaxDecoded)*(c.slotBytes()+1), len(stored))
}

func (d *Decoder) decompress(c *Chunk, body []byte, size int64) ([]byte, error) {
	if c.codec == compress.None || len(body) == 0 {
		return body, nil
	}
	if err := compress.CheckSize(size, c.limit(body)); err != nil {
		return nil, err
	}
	d.body = block.Resize(d.body, int(size))
	return d.body, d.codecs.Decode(c.codec, d.body, body)
}

// splitPage returns the three sections of a data page, decompressed.
func (d *Decoder) splitPage(c *Chunk, header pageHeader, body []byte) (repetition, definition, values []byte, err error) {
	switch header.kind {
	case format.DataPage:
		if header.hasOldLevels && c.IsList {
			return nil, nil, nil, errors.New("levels in the deprecated BIT_PACKED encoding are not supported")
		}
		if values, err = d.decompress(c, body, header.decoded); err != nil {
			return nil, nil, nil, err
		}
		if repetition, values, err = cutLevels(values, c.IsList); err != nil {
			return nil, nil, nil, err
		}
		definition, values, err = cutLevels(values, c.present > 0)
		return repetition, definition, values, err
	case format.DataPageV2:
		end := header.repetitionBytes + header.definitionBytes
		if end > int64(len(body)) {
			return nil, nil, nil, errShort
		}
		if values = body[end:]; !header.isRaw {
			values, err = d.decompress(c, values, header.decoded-end)
		}
		return body[:header.repetitionBytes], body[header.repetitionBytes:end], values, err
	}
	return nil, nil, nil, fmt.Errorf("a page of type %s stands where values should", header.kind)
}

func (d *Decoder) decodePage(c *Chunk, header pageHeader, body []byte, dictionary *block.Dictionary) error {
	repetition, definition, data, err := d.splitPage(c, header, body)
	if err != nil {
		return err
	}
	page := &d.page
	page.Values, page.Codes = block.Vector{DType: c.DType}, nil
	page.Clear()
	if err := d.decodeLevels(&c.column, repetition, definition, int(header.slots)); err != nil {
		return err
	}
	n := page.Len - block.CountNulls(page.Valid)
	switch {
	case n == 0:
	case header.encoding == format.RLEDictionary || header.encoding == oldDictionaryEncoding:
		err = d.decodeCodes(data, n, dictionary)
	default:
		page.Values, err = d.decodeValues(c.DType, header.encoding, data, n)
	}
	if err == nil && n < page.Len {
		d.spreadOverNulls()
	}
	return err
}

// joinPage appends d.page to d.joined. A column that gave up its dictionary partway loses its codes.
func (d *Decoder) joinPage(dictionary *block.Dictionary) error {
	joined, page := &d.joined, &d.page
	if page.Len > 0 && joined.Len > 0 && (len(page.Codes) > 0) != (len(joined.Codes) > 0) {
		for _, b := range []*block.Block{joined, page} {
			if len(b.Codes) == 0 {
				continue
			}
			span := b.Span(0, b.Len, dictionary)
			b.Values.Reset(dictionary.DType, b.Len)
			if err := span.CopyTo(b.Values); err != nil {
				return err
			}
			b.Codes = b.Codes[:0]
		}
	}
	joined.NullRows = block.JoinFlags(joined.NullRows, len(joined.Starts), page.NullRows, len(page.Starts), false)
	joined.Valid = block.JoinFlags(joined.Valid, joined.Len, page.Valid, page.Len, true)
	for _, start := range page.Starts {
		joined.Starts = append(joined.Starts, int32(joined.Len)+start)
	}
	joined.Values.Append(page.Values)
	joined.Codes = append(joined.Codes, page.Codes...)
	joined.Len += page.Len
	return nil
}
