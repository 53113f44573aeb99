// Package zarr reads and writes arrays of Zarr version 3 along their first axis.
//
// A section is the files that hold one range of rows, and a slab is the chunks within them that hold one range of rows.
// For arrays that are divided along the first axis only, as TimeF's are, these are one file and one chunk.
package zarr

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/tensor"
)

const (
	// MetadataFile describes a group or an array.
	MetadataFile = "zarr.json"
	// MaxMetadataBytes bounds a MetadataFile.
	MaxMetadataBytes = 16 << 20

	maxDimensions      = 32
	maxChunksInFile    = 1 << 20
	maxChunksInSlab    = 1 << 16
	maxChunksInSection = 1 << 22
)

// Array is what an array's metadata says.
type Array struct {
	Shape []int64
	DType tensor.DType

	fileShape, chunkShape []int64 // the same unless the array is sharded
	sharding              *sharding
	codecs                chain
	fill                  block.Vector // of one element
	keyPrefix, separator  string
}

type sharding struct{ indexAtStart, indexHasCRC bool }

type metadata struct {
	Format       int             `json:"zarr_format"`
	NodeType     string          `json:"node_type"`
	Shape        []int64         `json:"shape"`
	DataType     named           `json:"data_type"`
	Grid         named           `json:"chunk_grid"`
	KeyEncoding  named           `json:"chunk_key_encoding"`
	Fill         json.RawMessage `json:"fill_value"`
	Codecs       []named         `json:"codecs"`
	Transformers []named         `json:"storage_transformers"`
}

// named is any of Zarr's extension points, with the settings of all that this package knows.
type named struct {
	Name          string `json:"name"`
	Configuration struct {
		ChunkShape    []int64 `json:"chunk_shape"`
		Separator     string  `json:"separator"`
		Endian        string  `json:"endian"`
		Codecs        []named `json:"codecs"`
		IndexCodecs   []named `json:"index_codecs"`
		IndexLocation string  `json:"index_location"`
		DType         string  `json:"dtype"`
		AsType        string  `json:"astype"`
	} `json:"configuration"`
}

// UnmarshalJSON also takes a bare name, which stands for an extension without settings.
func (n *named) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &n.Name) == nil {
		return nil
	}
	type plain named
	return json.Unmarshal(data, (*plain)(n))
}

var knownKeys = strings.Fields(`zarr_format node_type shape data_type chunk_grid chunk_key_encoding fill_value codecs
	storage_transformers attributes dimension_names`)

// checkKeys refuses an unknown key, which may change what the bytes mean, unless it says that it can be ignored.
func checkKeys(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var extension map[string]any
		if !slices.Contains(knownKeys, key) && (json.Unmarshal(members[key], &extension) != nil || extension["must_understand"] != false) {
			return fmt.Errorf(`the key %.60q is not supported, and does not say "must_understand": false`, key)
		}
	}
	return nil
}

// ParseArray reads an array's MetadataFile.
func ParseArray(data []byte) (*Array, error) {
	var m metadata
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("it is not the metadata of an array: %w", err)
	}
	if m.Format != 3 || m.NodeType != "array" {
		return nil, errors.New("it does not describe an array of Zarr version 3")
	}
	if err := checkKeys(data); err != nil {
		return nil, err
	}
	if len(m.Transformers) > 0 || m.Grid.Name != "regular" {
		return nil, errors.New("only a regular grid without storage transformers is supported")
	}
	dtype, err := tensor.ParseDType(strings.Replace(m.DataType.Name, "string", "str", 1))
	if err != nil {
		return nil, fmt.Errorf("data type %.60q is not supported", m.DataType.Name)
	}
	a := &Array{Shape: m.Shape, DType: dtype, fileShape: m.Grid.Configuration.ChunkShape}
	if a.fill, err = parseFill(dtype, m.Fill); err != nil {
		return nil, err
	}
	if err := a.parseKeys(m.KeyEncoding); err != nil {
		return nil, err
	}
	if err := a.parseCodecs(m.Codecs); err != nil {
		return nil, err
	}
	return a, a.checkShapes()
}

func (a *Array) parseKeys(encoding named) error {
	switch a.separator = encoding.Configuration.Separator; {
	case a.separator != "" && a.separator != "/" && a.separator != ".":
		return fmt.Errorf("%q cannot separate the parts of a chunk's key", a.separator)
	case encoding.Name == "default":
		if a.separator == "" {
			a.separator = "/"
		}
		a.keyPrefix = "c" + a.separator
	case encoding.Name != "v2":
		return fmt.Errorf("chunk key encoding %q is not supported", encoding.Name)
	case a.separator == "":
		a.separator = "."
	}
	return nil
}

func (a *Array) parseCodecs(codecs []named) (err error) {
	a.chunkShape = a.fileShape
	if len(codecs) == 1 && codecs[0].Name == "sharding_indexed" {
		settings := codecs[0].Configuration
		index, err := parseChain(tensor.Uint64, settings.IndexCodecs)
		if err != nil {
			return err
		}
		hasCRC := len(index.wrappers) == 1 && index.wrappers[0] == crcCodec
		if index.isDelta || index.isBigEndian || len(index.wrappers) > 0 && !hasCRC {
			return errors.New("a shard's index must be little-endian bytes, with or without crc32c")
		}
		a.sharding = &sharding{indexAtStart: settings.IndexLocation == "start", indexHasCRC: hasCRC}
		a.chunkShape, codecs = settings.ChunkShape, settings.Codecs
	}
	a.codecs, err = parseChain(a.DType, codecs)
	return err
}

func (a *Array) checkShapes() error {
	n := len(a.Shape)
	if n == 0 || n > maxDimensions || len(a.fileShape) != n || len(a.chunkShape) != n {
		return fmt.Errorf("the array and its chunks must have the same number of axes, from 1 to %d", maxDimensions)
	}
	// In floats, so that nothing overflows.
	slabBytes, inFile, inSlab := float64(max(a.DType.Size(), 1)), 1.0, 1.0
	if a.DType == tensor.String {
		slabBytes = block.StringOverhead
	}
	for axis, length := range a.Shape {
		chunk, file := a.chunkShape[axis], a.fileShape[axis]
		if length < int64(min(axis, 1)) || length > 1<<60 || chunk < 1 || file < 1 || file%chunk != 0 {
			return fmt.Errorf("shape %v cannot be divided into files of %v and chunks of %v", a.Shape, a.fileShape, a.chunkShape)
		}
		across := 1.0
		if axis > 0 {
			across = math.Ceil(float64(length) / float64(chunk))
		}
		slabBytes, inFile, inSlab = slabBytes*across*float64(chunk), inFile*float64(file/chunk), inSlab*across
	}
	if slabBytes > compress.MaxDecoded {
		return fmt.Errorf("the chunks that hold a row take %.0f bytes, and the limit is %d; %w", slabBytes, compress.MaxDecoded, compress.ErrTooLarge)
	}
	if inFile > maxChunksInFile || inSlab > maxChunksInSlab || inFile*float64(product(a.filesAcross())) > maxChunksInSection {
		return fmt.Errorf("the array has too many chunks: %.0f in a file (at most %d) and %.0f across a row (at most %d)",
			inFile, maxChunksInFile, inSlab, maxChunksInSlab)
	}
	return nil
}

func parseFill(dtype tensor.DType, raw json.RawMessage) (block.Vector, error) {
	fill := tensor.Zeros(dtype, 1)
	var err error
	var text string
	switch isText := json.Unmarshal(raw, &text) == nil; {
	case dtype.IsFloat() && isText && strings.HasPrefix(text, "0x"):
		var bits uint64
		bits, err = strconv.ParseUint(text[2:], 16, 8*dtype.Size())
		copy(fill.Bytes(), block.View[byte]([]uint64{bits}))
	case dtype.IsFloat() && isText:
		var value float64
		value, err = strconv.ParseFloat(text, 64) // NaN and the infinities
		fill, _ = tensor.New([]float64{value}).Cast(dtype)
	default:
		err = json.Unmarshal(raw, firstElement(fill))
	}
	if err != nil {
		return block.Vector{}, fmt.Errorf("the fill value %.40s is not a %s", raw, dtype)
	}
	return block.VectorOf(fill), nil
}

func firstElement(t *tensor.Tensor) any { return reflect.ValueOf(t.Data()).Index(0).Addr().Interface() }

// SectionRows returns the number of rows in a section.
func (a *Array) SectionRows() int64 { return a.fileShape[0] }

// SlabRows returns the number of rows in a slab, which divides SectionRows.
func (a *Array) SlabRows() int64 { return a.chunkShape[0] }

// ChecksItself reports whether checksums in the files cover every byte that is read from them.
func (a *Array) ChecksItself() bool {
	wrappers := a.codecs.wrappers
	return len(wrappers) > 0 && wrappers[len(wrappers)-1] == crcCodec && (a.sharding == nil || a.sharding.indexHasCRC)
}

func (a *Array) key(file []int64) string {
	parts := make([]string, len(file))
	for axis, position := range file {
		parts[axis] = strconv.FormatInt(position, 10)
	}
	return a.keyPrefix + strings.Join(parts, a.separator)
}

// filesAcross returns the shape of a section in files.
func (a *Array) filesAcross() []int64 { return a.across(a.fileShape) }

func (a *Array) across(cell []int64) []int64 {
	counts := make([]int64, len(cell))
	counts[0] = 1
	for axis := 1; axis < len(cell); axis++ {
		counts[axis] = (a.Shape[axis]-1)/cell[axis] + 1
	}
	return counts
}

func product(shape []int64) int64 {
	n := int64(1)
	for _, length := range shape {
		n *= length
	}
	return n
}

// step moves position to the next cell of shape in row-major order, and reports whether there is one.
func step(position, shape []int64) bool {
	for axis := len(position) - 1; axis >= 0; axis-- {
		if position[axis]++; position[axis] < shape[axis] {
			return true
		}
		position[axis] = 0
	}
	return false
}
