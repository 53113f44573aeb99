package codec

import (
	"encoding/json"
	"errors"
	"testing"
	"unicode/utf8"

	"github.com/timeloom/timeloom/tensor"
)

const fuzzLimit = 1 << 20

// fuzzDecoding checks that input gives an error of a stated kind, or a value. Where again is set, that codec must
// give the value back.
func fuzzDecoding(f *testing.F, c, again Codec, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := c.Unmarshal(data)
		if err != nil {
			if !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrLimit) && !errors.Is(err, ErrUnsupported) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		want := show(t, value)
		if again == nil {
			return
		}
		if encoded, err := again.Marshal(value); err == nil {
			checkText(t, show(t, must(again.Unmarshal(encoded))(t)), want)
		}
	})
}

func seedOf(f *testing.F, c Codec) []byte { return must(c.Marshal(literal(f, sampleRows)))(f) }

func FuzzJSON(f *testing.F) {
	f.Add([]byte(sampleRows))
	f.Add([]byte(`[-Infinity, 1e-7, 18446744073709551616, "\ud83d\ude00\ud800\n"]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := JSON{}.Unmarshal(data)
		if json.Valid(data) && utf8.Valid(data) && err != nil && !errors.Is(err, ErrLimit) {
			t.Fatalf("valid JSON was refused: %v", err)
		}
		if _, err := (JSON{Compact: true}).Unmarshal(data); err == nil && data[0] < utf8.RuneSelf && !json.Valid(data) {
			t.Fatal("invalid JSON was read")
		}
		if err == nil {
			checkText(t, show(t, literal(t, string(must(JSON{}.Marshal(value))(t)))), show(t, value))
		}
	})
}

func FuzzJSONLines(f *testing.F) { fuzzDecoding(f, JSONLines{}, JSONLines{}, seedOf(f, JSONLines{})) }

func FuzzCSV(f *testing.F) {
	fuzzDecoding(f, CSV{Escape: '\\'}, CSV{Escape: '\\', Quoting: QuoteAll}, seedOf(f, CSV{}), []byte("a\\,\r\"b\"\"\nc\"d"))
}

func FuzzPickle(f *testing.F) {
	value := Tuple{Set{1}, FrozenSet{"a"}, ByteArray{1}, Map{{1, 2}}, tensor.New([]int16{1, 2}, 2, 1), tensor.New([]string{"a"})}
	fuzzDecoding(f, Pickle{MaxBytes: fuzzLimit}, Pickle{}, seedOf(f, Pickle{}), must(Pickle{}.Marshal(value))(f),
		must(Pickle{Protocol: 2}.Marshal(value))(f), []byte("(lp0\nI1\naVa\\u00e9\np1\nag1\naF0.5\na."),
		[]byte("cnumpy.core.numeric\n_frombuffer\n(C\x02abcnumpy\ndtype\n\x8c\x02u1\x85RK\x01K\x02\x86\x8c\x01KK\x01K\x00\x86tR."))
}

func FuzzAvro(f *testing.F) {
	fuzzDecoding(f, Avro{MaxBytes: fuzzLimit}, nil, seedOf(f, Avro{}), seedOf(f, Avro{Compression: "snappy"}),
		avroWithBlock(f, Avro{Schema: linkedList}, 1, []byte{2, 2, 0}))
}

func FuzzParquet(f *testing.F) {
	fuzzDecoding(f, Parquet{MaxBytes: fuzzLimit}, nil, seedOf(f, Parquet{}), seedOf(f, Parquet{Compression: "none"}))
}

func FuzzArrow(f *testing.F) {
	fuzzDecoding(f, Arrow{MaxBytes: fuzzLimit}, nil, seedOf(f, Arrow{}), seedOf(f, Arrow{Stream: true}))
}

func FuzzParquetSchema(f *testing.F) {
	f.Add(`[["a", ["map_", "string", ["list_", ["decimal128", 5, 2], 3]], false, {"k": "v"}], ["b", ["struct", [["c", ["timestamp", "s", "UTC"]]]]]]`)
	f.Add(`[["a", ["dictionary", "int8", ["large_list", ["binary", 2]], true]], ["b", ["duration", "ms"]]]`)
	f.Fuzz(func(t *testing.T, spec string) {
		if schema, err := ParquetSchema(spec); err == nil {
			if data, err := (Parquet{Schema: schema}).Marshal([]any{}); err == nil {
				checkText(t, show(t, must(Parquet{}.Unmarshal(data))(t)), "[]")
			}
		}
	})
}
