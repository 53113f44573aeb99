package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/timeloom/timeloom/internal/testenv"
)

const sampleRows = `[{"id": 1, "s": "a,\"b\"", "v": [0.5, null], "o": {"k": true}}, {"id": -70000, "s": "\u00e9", "v": [], "o": null}]`

func TestEveryTruncationIsRefused(t *testing.T) {
	rows := literal(t, sampleRows)
	for _, name := range []string{
		"json", "orjson", "pkl", "avro", "parquet", "arrow", "arrows", "jsonl.zst", "jsonl.gz", "jsonl.zlib", "csv.lz4",
	} {
		c := must(ByName(name))(t)
		for _, whole := range [][]byte{must(c.Marshal(rows))(t), streamed(t, c, rows)} {
			for n := range whole {
				if name == "avro" && n > 16 && bytes.HasSuffix(whole[:n], whole[len(whole)-16:]) {
					continue // Avro has no end marker, so a cut between blocks leaves a valid file
				}
				_, err := c.Unmarshal(whole[:n])
				_, streamErr := collect(c.ReadRows(bytes.NewReader(whole[:n])))
				if !errors.Is(err, ErrMalformed) || !errors.Is(streamErr, ErrMalformed) {
					t.Errorf("%s cut to %d of %d bytes: %v; streamed: %v", name, n, len(whole), err, streamErr)
				}
			}
		}
	}
	_, err := JSONLines{}.Unmarshal([]byte("{}\n{\"a\":"))
	testenv.WantError(t, err, ErrMalformed, "line 2")
	_, err = CSV{}.Unmarshal([]byte("a\n\"two\nlines\"\n\"open"))
	testenv.WantError(t, err, ErrMalformed, "line 4")
}

func nestedLists(depth int) any {
	value := []any{}
	for range depth - 1 {
		value = []any{value}
	}
	return value
}

const linkedList = `{"type": "record", "name": "L", "fields": [{"name": "to", "type": ["null", "L"]}]}`

// avroWithBlock returns a container whose one block claims count rows.
func avroWithBlock(t testing.TB, c Avro, count int64, block []byte) []byte {
	file := must(c.Marshal([]any{}))(t)
	sync := slices.Clone(file[len(file)-16:])
	return slices.Concat(binary.AppendVarint(binary.AppendVarint(file, count), int64(len(block))), block, sync)
}

func TestDepthLimit(t *testing.T) {
	for _, c := range []Codec{JSON{}, Pickle{}} {
		data := must(c.Marshal(nestedLists(maxDepth)))(t)
		checkText(t, show(t, must(c.Unmarshal(data))(t)), show(t, nestedLists(maxDepth)))
	}
	must(JSON{Compact: true}.Marshal(nestedLists(254)))(t)
	_, err := JSON{Compact: true}.Marshal(nestedLists(255))
	testenv.WantError(t, err, ErrLimit, "254")

	loop := Object{{"to", nil}}
	loop[0].Value = loop
	for _, c := range []Codec{JSON{}, JSONLines{}, Pickle{}, CSV{}, Avro{}, Avro{Schema: linkedList}, Parquet{}, Arrow{}} {
		_, err := c.Marshal([]any{loop})
		testenv.WantError(t, err, ErrLimit, "deep")
	}
	const n = 1 << 20
	for _, input := range []struct {
		c    Codec
		data string
	}{
		{JSON{}, strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1)},
		{JSONLines{}, strings.Repeat(`{"a":`, n)},
		{Pickle{}, "N" + strings.Repeat("\x85", n) + "."},
		{Pickle{}, strings.Repeat("](", n)},
		{Pickle{}, strings.Repeat("]", maxDepth+1) + strings.Repeat("a", maxDepth) + "."},
		{Avro{}, string(avroWithBlock(t, Avro{Schema: linkedList}, 1, bytes.Repeat([]byte{2}, n)))},
	} {
		_, err := input.c.Unmarshal([]byte(input.data))
		testenv.WantError(t, err, ErrLimit, "1000 deep")
	}
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestBombsStopAtTheLimit(t *testing.T) {
	const limit = 1 << 20
	zeros := make([]byte, 64*limit)
	type bomb struct {
		c    Codec
		data []byte
	}
	var bombs []bomb
	for _, compressor := range []Compressor{Zlib{Level: 1}, Gzip{Level: 1}, Zstd{Level: 1}, LZ4{}} {
		data := must(Compress(compressor, zeros))(t)
		bombs = append(bombs, bomb{Compressed{JSONLines{MaxBytes: limit}, compressor, limit}, data})
		exact := must(Compress(compressor, zeros[:limit]))(t)
		if got := must(Decompress(compressor, exact, limit))(t); len(got) != limit {
			t.Errorf("%T gave %d bytes at its limit", compressor, len(got))
		}
	}
	doubling := "N\x94"
	for i := range 60 {
		doubling += fmt.Sprintf("h%c\x86\x94", i)
	}
	big := []any{Object{{"a", zeros}}}
	for _, name := range []string{"deflate", "snappy", "zstandard"} {
		data := must(Avro{Compression: name}.Marshal([]any{Object{{"a", zeros[:16*limit]}}}))(t)
		bombs = append(bombs, bomb{Avro{MaxBytes: limit}, data})
	}
	bombs = append(bombs,
		bomb{Pickle{}, []byte(doubling + ".")},
		bomb{Avro{}, avroWithBlock(t, Avro{Schema: `"null"`}, 1<<60, nil)},
		bomb{Avro{}, avroWithBlock(t, Avro{Schema: `{"type": "array", "items": "null"}`}, 1, binary.AppendVarint(nil, 1<<60))},
		bomb{Parquet{MaxBytes: limit}, must(Parquet{Compression: "zstd"}.Marshal(big))(t)},
		bomb{Arrow{MaxBytes: limit}, must(Arrow{}.Marshal(big))(t)},
	)
	for i, b := range bombs {
		var err, streamErr error
		size := allocated(func() {
			_, err = b.c.Unmarshal(b.data)
			_, streamErr = collect(b.c.ReadRows(bytes.NewReader(b.data)))
		})
		if !errors.Is(err, ErrLimit) || !errors.Is(streamErr, ErrLimit) || size > 48*limit {
			t.Errorf("bomb %d (%T) took %d bytes and gave %.200v; streamed: %.200v", i, b.c, size, err, streamErr)
		}
	}
	nulls := must(Parquet{}.Marshal(slices.Repeat([]any{Object{{"a", nil}}}, 100_000)))(t)
	_, err := Parquet{MaxBytes: limit}.Unmarshal(nulls)
	testenv.WantError(t, err, ErrLimit, "1048576 bytes")
	if rows := must(collect(Parquet{MaxBytes: limit}.ReadRows(bytes.NewReader(nulls))))(t); len(rows.([]any)) != 100_000 {
		t.Error("streaming should not be bounded by the total")
	}
}

// TestRowsStream shows that output starts before the rows end, and that rows come before the input ends.
func TestRowsStream(t *testing.T) {
	schema := must(ParquetSchema(`[["text", "string"]]`))(t)
	for _, c := range []Codec{
		JSONLines{}, CSV{}, Avro{Schema: must(avroSchemaOf(schema))(t)}, Arrow{Schema: schema},
		Compressed{Codec: JSONLines{}, Compressor: Gzip{Level: NoCompression}},
	} {
		var out bytes.Buffer
		early := 0
		err := c.WriteRows(&out, func(yield func(any, error) bool) {
			for i := 0; i < 40_000 && yield(Object{{"text", fmt.Sprint("row ", i)}}, nil); i++ {
				early = out.Len()
			}
		})
		if err != nil || early < out.Len()/2 {
			t.Errorf("%T had written %d of %d bytes at the last row: %v", c, early, out.Len(), err)
		}
		for _, err := range c.ReadRows(io.MultiReader(&out)) {
			if err != nil || out.Len() == 0 {
				t.Errorf("%T read everything for its first row: %v", c, err)
			}
			break
		}
	}
}

func TestFailuresOfTheCallerComeBack(t *testing.T) {
	failure := errors.New("disk full")
	rows := literal(t, sampleRows)
	for _, name := range []string{"json", "jsonl", "pkl", "csv", "avro", "parquet", "arrow", "csv.zst", "csv.gz", "csv.lz4"} {
		c := must(ByName(name))(t)
		reader, writer := io.Pipe()
		reader.CloseWithError(failure)
		data := streamed(t, c, rows)
		_, readErr := collect(c.ReadRows(io.MultiReader(bytes.NewReader(data[:len(data)/2]), iotest.ErrReader(failure))))
		for way, err := range map[string]error{
			"writer": c.WriteRows(writer, rowsOf(rows.([]any))),
			"rows":   c.WriteRows(io.Discard, func(yield func(any, error) bool) { yield(nil, failure) }),
			"reader": readErr,
		} {
			if !errors.Is(err, failure) {
				t.Errorf("%s with a failing %s: %v", name, way, err)
			}
		}
	}
}
