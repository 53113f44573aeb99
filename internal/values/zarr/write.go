package zarr

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/blosc"
	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/tensor"
)

// GroupMetadata is the MetadataFile of a group.
const GroupMetadata = `{"attributes": {}, "zarr_format": 3, "node_type": "group"}` + "\n"

// Layout describes an array as this package writes it: sharded along the first axis, with a checksum on every chunk.
type Layout struct {
	DType    tensor.DType
	RowShape []int
	Method   compress.Method
	// FillsTrue makes an absent chunk of booleans true. Otherwise the fill value is zero or empty.
	FillsTrue                bool
	ChunkRows, ChunksPerFile int
}

// Key returns the path of a section's file within the array.
func (l *Layout) Key(section int64) string {
	return fmt.Sprintf("c/%d%s", section, strings.Repeat("/0", len(l.RowShape)))
}

func (l *Layout) typeSize() int { return max(1, l.DType.Size()) }

// Metadata returns the MetadataFile of an array with this many rows.
func (l *Layout) Metadata(rows int64) ([]byte, error) {
	type object = map[string]any
	codec := func(name string, configuration object) object {
		return object{"name": name, "configuration": configuration}
	}
	shape := func(rows int64) []int { return slices.Concat([]int{int(rows)}, l.RowShape) }
	little, crc := codec("bytes", object{"endian": "little"}), object{"name": crcCodec}

	typeName, fill, codecs := l.DType.String(), any(0), []object{little}
	switch l.DType {
	case tensor.String:
		typeName, fill, codecs = "string", "", []object{codec("vlen-utf8", object{})}
	case tensor.Bool:
		fill = l.FillsTrue
	}
	if name, ok := map[compress.Codec]string{compress.Zstd: "zstd", compress.LZ4: "lz4"}[l.Method.Codec]; ok {
		codecs = append(codecs, codec(bloscCodec, object{
			"typesize": l.typeSize(), "cname": name, "clevel": 5, "shuffle": "bitshuffle", "blocksize": 0,
		}))
	}
	data, err := json.MarshalIndent(object{
		"zarr_format": 3, "node_type": "array", "attributes": object{}, "shape": shape(rows), "data_type": typeName, "fill_value": fill,
		"chunk_grid":         codec("regular", object{"chunk_shape": shape(int64(l.ChunkRows) * int64(l.ChunksPerFile))}),
		"chunk_key_encoding": codec("default", object{"separator": "/"}),
		"codecs": []object{codec("sharding_indexed", object{
			"chunk_shape": shape(int64(l.ChunkRows)), "codecs": append(codecs, crc), "index_codecs": []object{little, crc}, "index_location": "end",
		})},
	}, "", "  ")
	if err != nil {
		return nil, err
	}
	_, err = ParseArray(data) // what is past the reader's limits must not be written
	return append(data, '\n'), err
}

// Encoder holds the memory with which one goroutine encodes chunks. The zero value is ready.
type Encoder struct {
	blosc blosc.Encoder
	text  []byte
}

// Encode returns the stored form of a whole chunk, in the memory of buffer if that is large enough.
func (e *Encoder) Encode(buffer []byte, l *Layout, values block.Vector) ([]byte, error) {
	data := values.Bytes
	if l.DType == tensor.String {
		e.text = binary.LittleEndian.AppendUint32(e.text[:0], uint32(len(values.Strings)))
		for _, s := range values.Strings {
			e.text = append(binary.LittleEndian.AppendUint32(e.text, uint32(len(s))), s...)
		}
		data = e.text
	}
	if len(data) > compress.MaxDecoded/2 {
		return nil, fmt.Errorf("a chunk takes %d bytes, and the limit is %d", len(data), compress.MaxDecoded/2)
	}
	if l.Method.Codec == compress.None {
		return appendCRC(append(buffer[:0], data...)), nil
	}
	stored, err := e.blosc.Append(buffer[:0], data, l.typeSize(), l.Method)
	return appendCRC(stored), err
}

// FileWriter writes the file of one section.
type FileWriter struct {
	out    io.Writer
	offset uint64
	index  []uint64
}

// NewFileWriter starts a file.
func NewFileWriter(out io.Writer) *FileWriter { return &FileWriter{out: out} }

// WriteChunk writes an encoded chunk at a position after the last. Those between are left to the fill value.
func (w *FileWriter) WriteChunk(position int, stored []byte) error {
	w.skipTo(position)
	w.index = append(w.index, w.offset, uint64(len(stored)))
	w.offset += uint64(len(stored))
	_, err := w.out.Write(stored)
	return err
}

func (w *FileWriter) skipTo(position int) {
	for len(w.index) < 2*position {
		w.index = append(w.index, absentChunk, absentChunk)
	}
}

// Close writes the index of a file of so many chunks. It does not close the destination.
func (w *FileWriter) Close(chunks int) error {
	w.skipTo(chunks)
	_, err := w.out.Write(appendCRC(block.View[byte](w.index)))
	return err
}
