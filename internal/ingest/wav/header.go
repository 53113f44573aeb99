package wav

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
)

// The format tags that are read.
const (
	tagPCM        = 1
	tagFloat      = 3
	tagALaw       = 6
	tagMuLaw      = 7
	tagExtensible = 0xfffe
)

// unknownSize is what a writer that cannot seek leaves as a chunk's size, and what RF64 always writes.
const unknownSize = math.MaxUint32

type header struct {
	bigEndian bool
	tag       uint16
	channels  int
	rate      int64
	// width is the bytes of one sample.
	width int
	// dataSize is -1 if the header leaves it open.
	dataStart, dataSize int64
}

func readHeader(file *io.SectionReader) (*header, error) {
	var start [12]byte
	if _, err := file.ReadAt(start[:], 0); err != nil || !isWAV(start[:]) {
		return nil, errors.New(`byte 0: a WAV file starts with "RIFF", a size and "WAVE"; convert other audio to WAV first`)
	}
	h := &header{bigEndian: string(start[:4]) == "RIFX", dataSize: -1}
	var order binary.ByteOrder = binary.LittleEndian
	if h.bigEndian {
		order = binary.BigEndian
	}
	for at := int64(len(start)); at+8 <= file.Size(); {
		var chunk [8 + 40]byte
		n, err := file.ReadAt(chunk[:], at)
		if err != nil && err != io.EOF {
			return nil, err
		}
		size := int64(order.Uint32(chunk[4:]))
		content := chunk[8:min(int64(n), 8+size)]
		switch string(chunk[:4]) {
		case "ds64":
			if len(content) >= 16 {
				h.dataSize = int64(order.Uint64(content[8:]) & math.MaxInt64)
			}
		case "fmt ":
			if err := h.parseFormat(content, order); err != nil {
				return nil, fmt.Errorf("byte %d: %w", at, err)
			}
		case "data":
			if h.channels == 0 {
				return nil, fmt.Errorf("byte %d: the samples come before the chunk that describes them", at)
			}
			// A recorder that was cut off leaves both sizes at zero.
			finished := int64(order.Uint32(start[4:]))+8 == file.Size()
			if h.dataStart = at + 8; size != unknownSize && (size != 0 || finished) {
				h.dataSize = size
			}
			return h, nil
		}
		at += 8 + size + size%2
	}
	return nil, fmt.Errorf("the file ends after %d bytes without a data chunk; fetch it again", file.Size())
}

func (h *header) parseFormat(content []byte, order binary.ByteOrder) error {
	if len(content) < 16 {
		return fmt.Errorf("the format chunk has %d bytes, and needs 16", len(content))
	}
	h.tag, h.channels, h.rate = order.Uint16(content), int(order.Uint16(content[2:])), int64(order.Uint32(content[4:]))
	frameBytes, bits := int(order.Uint16(content[12:])), int(order.Uint16(content[14:]))
	if h.tag == tagExtensible && len(content) >= 28 {
		h.tag = uint16(order.Uint32(content[24:]))
	}
	if h.tag != tagPCM && h.tag != tagFloat && h.tag != tagALaw && h.tag != tagMuLaw {
		return fmt.Errorf("the samples are compressed (format 0x%04x); convert the file to PCM first", h.tag)
	}
	if h.channels == 0 || frameBytes == 0 || frameBytes%h.channels != 0 || 8*frameBytes < bits*h.channels {
		return fmt.Errorf("frames of %d bytes do not fit %d channels of %d bits", frameBytes, h.channels, bits)
	}
	h.width = frameBytes / h.channels
	return nil
}

// strayBytes returns how much of the file after the samples is neither a chunk nor a tag.
func (h *header) strayBytes(file *io.SectionReader) int64 {
	if h.dataSize < 0 {
		return 0
	}
	var order binary.ByteOrder = binary.LittleEndian
	if h.bigEndian {
		order = binary.BigEndian
	}
	at := h.dataStart + h.dataSize + h.dataSize%2
	for at < file.Size() {
		var chunk [8]byte
		_, err := file.ReadAt(chunk[:], at)
		size := int64(order.Uint32(chunk[4:]))
		if name := string(chunk[:3]); name == "ID3" || name == "TAG" {
			return 0
		} else if err != nil || !chunkName.Match(chunk[:4]) || at+8+size > file.Size() {
			return file.Size() - at
		}
		at += 8 + size + size%2
	}
	return 0
}

var chunkName = regexp.MustCompile(`^[\w ]{4}$`)
