package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	oracle "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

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

func TestUnpackingMatchesItsPlainTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for width := range uint(65) {
		for n := range 100 {
			want := make([]uint64, n)
			for i := range want {
				want[i] = rng.Uint64() >> (64 - width)
			}
			packed := append(appendPacked(nil, want, width), bytes.Repeat([]byte{255}, n%3*9)...)
			got := make([]uint64, n)
			if unpack(got, packed, width); !slices.Equal(got, want) {
				t.Fatalf("%d values of %d bits differ", n, width)
			}
			if width >= 16 {
				continue
			}
			fast, portable := make([]uint16, n), make([]uint16, n)
			unpack16(fast, packed, width)
			unpack16Portable(portable, packed, width)
			if block.Convert(got, fast); !slices.Equal(got, want) || !slices.Equal(fast, portable) {
				t.Fatalf("%d values of %d bits differ in 16 bits", n, width)
			}
		}
	}
}

func BenchmarkUnpack(b *testing.B) {
	dst, src := make([]uint16, 504), make([]byte, 1000)
	for name, unpack := range map[string]func([]uint16, []byte, uint){"kernel": unpack16, "plain": unpack16Portable} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				unpack(dst, src, 13)
			}
		})
	}
}

// readColumn decodes a column of a file, and describes each row.
func readColumn(ctx context.Context, file memFile, name string) (rows []string, err error) {
	footer, err := ReadFooter(ctx, file)
	if err != nil {
		return nil, err
	}
	var d Decoder
	for group := range footer.Groups() {
		chunk, err := footer.ReadChunk(ctx, file, group, name)
		if err != nil {
			return nil, err
		}
		var dictionary *block.Dictionary
		if chunk.HasDictionary() {
			if dictionary, err = d.Dictionary(ctx, file, chunk); err != nil {
				return nil, err
			}
		}
		for part := range chunk.Parts() {
			page, err := d.Part(ctx, file, chunk, part, dictionary)
			for row := 0; err == nil && row < min(len(page.Starts), 1000); row++ {
				start, end := page.Row(row)
				span := page.Span(start, min(end, start+10_000), dictionary)
				values := tensor.Zeros(span.DType(), span.Len)
				err = span.CopyTo(block.VectorOf(values))
				rows = append(rows, fmt.Sprint(values.Data()))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

// lists returns rows of few or many distinct values, some of them empty.
func lists[T int32 | int64 | float32](distinct int) [][]T {
	rng := rand.New(rand.NewPCG(2, 0))
	rows := make([][]T, 12)
	for i := range rows {
		for range i % 4 * distinct / 8 {
			rows[i] = append(rows[i], T(rng.IntN(distinct)))
		}
	}
	return rows
}

func describe[T any](rows [][]T) (described []string) {
	for _, row := range rows {
		described = append(described, fmt.Sprint(row))
	}
	return described
}

func ourFile[T int32 | int64 | float32](t testing.TB, rows [][]T, method compress.Method) memFile {
	field := Field{Name: "values", DType: tensor.New(rows[0]).DType(), IsList: true, Required: true}
	var data Column
	data.Reset(field.DType, 0)
	for _, row := range rows {
		data.AddRow(block.VectorOf(tensor.New(row)), nil)
	}
	var out bytes.Buffer
	chunks := make([]Encoded, 1)
	w, err := NewWriter(&out, []Field{field})
	err = errors.Join(err, new(Encoder).Encode(&chunks[0], field, &data, Layout{Method: method, PageValues: data.rows.Len / 3}))
	if err := errors.Join(err, w.WriteGroup(chunks), w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

type listRow[T any] struct {
	Values []T `parquet:"values,list"`
}

func theirFile[T any](t testing.TB, rows [][]T, leaf oracle.Node, options ...oracle.WriterOption) memFile {
	var out bytes.Buffer
	schema := oracle.NewSchema("schema", oracle.Group{"values": oracle.List(leaf)})
	w := oracle.NewGenericWriter[listRow[T]](&out, append(options, schema, oracle.PageBufferSize(200))...)
	for _, row := range rows {
		if _, err := w.Write([]listRow[T]{{row}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func checkOracleReads[T int32 | int64 | float32](t *testing.T, distinct int) {
	rows := lists[T](distinct)
	for _, method := range []compress.Method{{}, {Codec: compress.LZ4}, {Codec: compress.Zstd, Effort: compress.Quick}} {
		file := ourFile(t, rows, method)
		got := make([]listRow[T], len(rows)+1)
		n, err := oracle.NewGenericReader[listRow[T]](bytes.NewReader(file)).Read(got)
		if !errors.Is(err, io.EOF) || !slices.EqualFunc(got[:n], rows, func(a listRow[T], b []T) bool { return slices.Equal(a.Values, b) }) {
			t.Errorf("%T from %d, %v: parquet-go read other rows (%v)", rows, distinct, method, err)
		}
	}
}

func TestParquetGoReadsOurFiles(t *testing.T) {
	for _, distinct := range []int{20, 3000} {
		checkOracleReads[float32](t, distinct)
		checkOracleReads[int32](t, distinct)
		checkOracleReads[int64](t, distinct)
	}
}

// theirFiles returns a file in each encoding, with the rows that it holds.
func theirFiles(t testing.TB, distinct int) map[string][]string {
	integers, floats := lists[int64](distinct), lists[float32](distinct)
	texts, flags := [][]string{{"prefix", "prefer", ""}, {}, {"é"}}, [][]bool{{true, false, true}, {false}}
	files := make(map[string][]string)
	for _, version := range []int{1, 2} {
		option := oracle.DataPageVersion(version)
		files[string(theirFile(t, integers, oracle.Encoded(oracle.Int(64), &oracle.DeltaBinaryPacked), option))] = describe(integers)
		files[string(theirFile(t, integers, oracle.Encoded(oracle.Int(64), &oracle.RLEDictionary), option))] = describe(integers)
		files[string(theirFile(t, floats, oracle.Encoded(oracle.Leaf(oracle.FloatType), &oracle.ByteStreamSplit), option))] = describe(floats)
		files[string(theirFile(t, texts, oracle.Encoded(oracle.String(), &oracle.DeltaByteArray), option))] = describe(texts)
		files[string(theirFile(t, texts, oracle.Encoded(oracle.String(), &oracle.Plain), option))] = describe(texts)
		files[string(theirFile(t, flags, oracle.Leaf(oracle.BooleanType), option))] = describe(flags)
	}
	return files
}

func TestWeReadParquetGosFiles(t *testing.T) {
	files := theirFiles(t, 500)
	wide := [][]int32{make([]int32, 70_000)} // its codes need 17 bits
	for i := range wide[0] {
		wide[0][i] = int32(70_000 - i)
	}
	files[string(theirFile(t, wide, oracle.Encoded(oracle.Int(32), &oracle.RLEDictionary)))] = describe([][]int32{wide[0][:10_000]})
	for file, want := range files {
		if got, err := readColumn(t.Context(), memFile(file), "values"); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %.80v, want %.80v (%v)", fmt.Sprint(got), fmt.Sprint(want), err)
		}
	}
}

func TestColumnsThatAreRefused(t *testing.T) {
	days := theirFile(t, [][]int32{{1}}, oracle.Date())
	nested := theirFile(t, [][][]int32{}, oracle.List(oracle.Int(32)))
	if footer, err := ReadFooter(t.Context(), nested); err != nil || footer.columns[0].DType != 0 {
		t.Errorf("a list of lists counts as readable (%v)", err)
	}
	for name, want := range map[string]string{"values": "neither numbers", "other": `no column "other"`} {
		if _, err := readColumn(t.Context(), days, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	const nestedStruct = 15<<4 | thriftStruct
	if err := new(Footer).parse(bytes.Repeat([]byte{nestedStruct}, 1<<20)); !errors.Is(err, errThrift) {
		t.Errorf("got %v", err)
	}
}

// FuzzFile reaches footers, indexes and headers.
func FuzzFile(f *testing.F) {
	for file := range theirFiles(f, 20) {
		f.Add([]byte(file))
	}
	ours := ourFile(f, lists[float32](20), compress.Method{Codec: compress.Zstd})
	f.Add([]byte(ours))
	f.Add(bytes.Replace(ours, []byte(sealMark), []byte("unsealed"), 1))
	f.Fuzz(func(t *testing.T, file []byte) {
		first, err := readColumn(t.Context(), file, "values")
		if again, _ := readColumn(t.Context(), file, "values"); err == nil && !slices.Equal(first, again) {
			t.Error("two reads differ")
		}
	})
}

// FuzzPages reaches levels and values, as input with recomputed checksums would.
func FuzzPages(f *testing.F) {
	for file := range theirFiles(f, 20) {
		footer, _ := ReadFooter(f.Context(), memFile(file))
		chunk, err := footer.ReadChunk(f.Context(), memFile(file), 0, "values")
		if err != nil {
			f.Fatal(err)
		}
		h, body, _, _ := chunk.nextPage([]byte(file[chunk.parts[0].offset:]), chunk.parts[0])
		f.Add(uint8(chunk.DType), uint8(0), uint8(h.kind), uint8(h.encoding), uint16(h.slots), uint8(h.repetitionBytes), uint8(h.definitionBytes), body)
	}
	shapes := []levels{{1, 1}, {2, 3}, {2, 2}, {1, 2}, {0, 1}, {0, 0}}
	f.Fuzz(func(t *testing.T, dtype, shape, kind, encoding uint8, slots uint16, repetition, definition uint8, body []byte) {
		chunk := &Chunk{column: column{levels: shapes[int(shape)%len(shapes)]}}
		chunk.DType, chunk.IsList = tensor.DType(1+(dtype-1)%uint8(tensor.String)), chunk.element > 0
		header := pageHeader{
			kind: format.PageType(kind), encoding: format.Encoding(encoding), slots: int64(slots),
			repetitionBytes: int64(repetition), definitionBytes: int64(definition),
		}
		dictionary := block.NewDictionary(block.VectorOf(tensor.Zeros(chunk.DType, 20)))
		d := Decoder{joined: block.Block{Values: block.Vector{DType: chunk.DType}}}
		for range 2 {
			if d.decodePage(chunk, header, body, dictionary) != nil || d.joinPage(dictionary) != nil {
				return
			}
		}
		b := &d.joined
		if b.Values.Len()+len(b.Codes) != b.Len || len(b.Valid) != 0 && len(b.Valid) != b.Len ||
			len(b.NullRows) != 0 && len(b.NullRows) != len(b.Starts) || !slices.IsSorted(append(b.Starts, int32(b.Len))) {
			t.Errorf("the block is inconsistent: %+v", b)
		}
	})
}
