package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/format"
)

type pageHeader struct {
	size            int // of the header itself
	kind            format.PageType
	stored, decoded int64
	crc             uint32
	hasCRC          bool
	slots           int64 // values, nulls and empty lists; or a dictionary's entries
	encoding        format.Encoding

	hasOldLevels bool // version 1: levels in the deprecated BIT_PACKED encoding

	repetitionBytes, definitionBytes int64 // version 2
	isRaw                            bool  // version 2: the values are not compressed
}

func readPageHeader(data []byte) (header pageHeader, err error) {
	r := newThriftReader(data)
	for id := range r.fields() {
		switch id {
		case 1:
			header.kind = format.PageType(r.int())
		case 2:
			header.decoded = r.count()
		case 3:
			header.stored = r.count()
		case 4:
			header.crc, header.hasCRC = uint32(r.int()), true
		case 5, 7:
			header.readVersion1(&r)
		case 8:
			header.readVersion2(&r)
		}
	}
	if r.err != nil {
		return header, fmt.Errorf("the page header: %w", r.err)
	}
	header.size = len(data) - len(r.data)
	return header, nil
}

// readVersion1 also reads a dictionary's header, whose first two fields are the same.
func (h *pageHeader) readVersion1(r *thriftReader) {
	for id := range r.fields() {
		switch {
		case id == 1:
			h.slots = r.count()
		case id == 2:
			h.encoding = format.Encoding(r.int())
		case id == 4 && h.kind == format.DataPage:
			h.hasOldLevels = format.Encoding(r.int()) != format.RLE
		}
	}
}

func (h *pageHeader) readVersion2(r *thriftReader) {
	for id := range r.fields() {
		switch id {
		case 1:
			h.slots = r.count()
		case 4:
			h.encoding = format.Encoding(r.int())
		case 5:
			h.definitionBytes = r.count()
		case 6:
			h.repetitionBytes = r.count()
		case 7:
			h.isRaw = !r.bool()
		}
	}
}

// nextPage splits the first page off data, and checks all checksums that cover it.
func (c *Chunk) nextPage(data []byte, of part) (header pageHeader, body, rest []byte, err error) {
	if header, err = readPageHeader(data); err != nil {
		return header, nil, nil, err
	}
	if c.sealed && crc32.ChecksumIEEE(data[:header.size]) != of.headerSum {
		return header, nil, nil, errors.New("the page header does not match its checksum")
	}
	if data = data[header.size:]; header.stored > int64(len(data)) {
		return header, nil, nil, errors.New("the page is longer than the space that it has")
	}
	body, rest = data[:header.stored], data[header.stored:]
	if (header.hasCRC || c.sealed) && crc32.ChecksumIEEE(body) != header.crc {
		return header, nil, nil, errors.New("the page does not match its checksum")
	}
	return header, body, rest, nil
}
