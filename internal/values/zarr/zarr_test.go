package zarr

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/tensor"
)

type memFile []byte

func (f memFile) Size() int64  { return int64(len(f)) }
func (f memFile) Close() error { return nil }

func (f memFile) ReadAt(_ context.Context, p []byte, off int64) error {
	_, err := bytes.NewReader(f).ReadAt(p, off)
	return err
}

const plainArray = `{"zarr_format": 3, "node_type": "array", "shape": [3, 3], "data_type": "float32", "fill_value": "0x3f800000",
"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2, 2]}},
"chunk_key_encoding": {"name": "default"}, "codecs": [{"name": "bytes"}]}`

// firstSlab decodes an array all of whose files are the same, or absent if file is empty.
func firstSlab(ctx context.Context, a *Array, file memFile) (*block.Block, error) {
	section, err := a.OpenSection(ctx, 0, func(string) (store.File, error) {
		if len(file) == 0 {
			return nil, nil
		}
		return file, nil
	})
	if err != nil {
		return nil, err
	}
	return new(Decoder).Slab(ctx, a, section, 0)
}

func TestFillValues(t *testing.T) {
	for fill, want := range map[string]string{`"0x3f800000"`: "[1 1 1 1 1 1]", `"NaN"`: "[NaN NaN NaN NaN NaN NaN]", `-2.5`: "[-2.5 -2.5 -2.5 -2.5 -2.5 -2.5]"} {
		a, err := ParseArray([]byte(strings.Replace(plainArray, `"0x3f800000"`, fill, 1)))
		if err != nil {
			t.Fatal(err)
		}
		slab, err := firstSlab(t.Context(), a, nil)
		if got := fmt.Sprint(block.View[float32](slab.Values.Bytes)); err != nil || got != want {
			t.Errorf("fill value %s gave %s (%v)", fill, got, err)
		}
	}
}

func TestMetadataThatIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`"zarr_format": 3`, `"zarr_format": 2`, "version 3"},
		{`"shape"`, `"scale": 2, "shape"`, `"scale"`},
		{`"shape"`, `"scale": {"by": 2}, "shape"`, `"scale"`},
		{`"shape"`, `"scale": {"must_understand": true}, "shape"`, `"scale"`},
		{`[2, 2]`, `[1073741824, 4]`, "chunk_max_bytes"},
		{`"float32"`, `"complex64"`, "complex64"},
		{`"0x3f800000"`, `"one"`, "fill value"},
		{`{"name": "bytes"}`, `{"name": "transpose"}, {"name": "bytes"}`, `codec "transpose"`},
		{`{"name": "bytes"}`, ``, `"bytes" is missing`},
		{`{"name": "default"}`, `{"name": "default", "configuration": {"separator": "/../"}}`, "cannot separate"},
		{`[2, 2]`, `[2, 0]`, "cannot be divided"},
		{`[2, 2]`, `[2]`, "number of axes"},
		{`[2, 2]`, `[4611686018427387904, 4]`, "the limit is"},
		{`[3, 3]`, `[3, 1000000]`, "too many chunks"},
	} {
		if _, err := ParseArray([]byte(strings.Replace(plainArray, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s gave %v, want %q", c[1], err, c[2])
		}
	}
}

func TestBareNamesAndKeysThatMayBeIgnored(t *testing.T) {
	text := strings.NewReplacer(`{"name": "bytes"}`, `"bytes", "crc32c"`, `{"name": "default"}`, `"default"`, `"float32"`, `{"name": "float32"}`,
		`"shape"`, `"hint": {"must_understand": false}, "attributes": {}, "shape"`).Replace(plainArray)
	if a, err := ParseArray([]byte(text)); err != nil || !a.ChecksItself() {
		t.Errorf("got %+v, %v", a, err)
	}
}

func FuzzArray(f *testing.F) {
	f.Add([]byte(plainArray), make([]byte, 16))
	for _, values := range []*tensor.Tensor{tensor.New([]string{"a", "", "é", "long"}), tensor.New([]int64{1, 2, 3, 4})} {
		for _, method := range []compress.Method{{}, {Codec: compress.LZ4}} {
			layout := &Layout{DType: values.DType(), RowShape: []int{2}, Method: method, ChunkRows: 2, ChunksPerFile: 2}
			metadata, err := layout.Metadata(3)
			stored, encodeErr := new(Encoder).Encode(nil, layout, block.VectorOf(values))
			var out bytes.Buffer
			w := NewFileWriter(&out)
			if err := errors.Join(err, encodeErr, w.WriteChunk(0, stored[:len(stored)-4]), w.Close(2)); err != nil {
				f.Fatal(err)
			}
			// Without checksums, changes reach the decoders.
			metadata = bytes.Join(bytes.Fields(metadata), nil)
			f.Add(bytes.ReplaceAll(metadata, []byte(`,{"name":"crc32c"}`), nil), out.Bytes()[:out.Len()-4])
		}
	}
	f.Fuzz(func(t *testing.T, metadata, file []byte) {
		a, err := ParseArray(metadata)
		if err != nil {
			return
		}
		if slab, err := firstSlab(t.Context(), a, file); err == nil && int64(slab.Len) != a.SlabRows()*product(a.Shape[1:]) {
			t.Errorf("a slab of %v has %d elements", a.chunkShape, slab.Len)
		}
	})
}
