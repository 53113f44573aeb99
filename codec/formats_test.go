package codec

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/klauspost/compress/zstd"

	"github.com/stretchr/testify/assert"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
)

func TestReading(t *testing.T) {
	objects := CSV{AsObjects: true}
	for _, c := range []struct {
		codec       Codec
		input, want string
	}{
		{JSON{}, `{"a": 1, "b": 2, "a": 3}`, `{'a': 3, 'b': 2}`},
		{JSON{}, "\ufeff [-0, -0.0, 1E2, 1e999, 0.3, 123456789012345.6]\r\n", `[0, -0.0, 100.0, inf, 0.3, 123456789012345.6]`},
		{JSON{}, "\xff\xfe1\x00", `1`},
		{JSON{Encoding: "latin-1"}, "\"\xe9\"", `'é'`},
		{JSON{ReplaceInvalid: true}, "\"\xe9\"", "'\ufffd'"},
		{JSON{Compact: true}, `[18446744073709551615, 18446744073709551616]`, `[18446744073709551615, 1.8446744073709552e+19]`},
		{JSONLines{}, "", `[]`},
		{JSONLines{}, "\ufeff{\"t\":1}\n\n[2]\r\n  \n3\n", `[{'t': 1}, [2], 3]`},
		{CSV{}, ",t\r\n0,5\r\n", `[('', 't'), ('0', '5')]`},
		{CSV{SkipIndex: true}, ",t,v\r\n0,5,a\r\n", `[('t', 'v'), ('5', 'a')]`},
		{CSV{}, "a,b\n1\n\n1,2,3\n", `[('a', 'b'), ('1',), (), ('1', '2', '3')]`},
		{CSV{}, "a\n\"x\"y\np\"q\r1", `[('a',), ('xy',), ('p"q',), ('1',)]`},
		{CSV{SkipInitialSpace: true}, "a,  \"b,\"", `[('a', 'b,')]`},
		{objects, "\ufeffa,b\n1\n1,2,,\n", `[{'a': '1'}, {'a': '1', 'b': '2'}]`},
		{objects, "\xff\xfea\x00\n\x00\xe9\x00", `[{'a': 'é'}]`},
		{objects, "a\n" + strings.Repeat("x", 200_000), `[{'a': '` + strings.Repeat("x", 200_000) + `'}]`},
		{Pickle{}, "\x80\x05K\x07.ignored", `7`},
		{Pickle{}, "\x80\x02]q\x01(U\x01aU\x01\xffe.", `['a', b'\xff']`},
	} {
		checkText(t, show(t, must(c.codec.Unmarshal([]byte(c.input)))(t)), c.want)
	}
}

func TestRefusedInput(t *testing.T) {
	for _, c := range []struct {
		codec   Codec
		input   string
		kind    error
		mention string
	}{
		{JSON{}, "[1,\n 01]", ErrMalformed, "line 2, column 2"},
		{JSON{}, `[1,]`, ErrMalformed, "a value"},
		{JSON{}, `1 2`, ErrMalformed, "the end"},
		{JSON{}, "\"\xe9\"", ErrMalformed, "UTF-8"},
		{JSON{}, "\"a\nb\"", ErrMalformed, "closing quote"},
		{JSON{}, strings.Repeat("9", 5000), ErrLimit, "4300 digits"},
		{JSON{Compact: true}, `NaN`, ErrMalformed, "NaN"},
		{JSON{Compact: true}, `"\ud800"`, ErrMalformed, "surrogate"},
		{CSV{}, "", ErrMalformed, "empty"},
		{CSV{}, "\na", ErrMalformed, "blank"},
		{CSV{}, "a\n\xe9", ErrMalformed, "line 2"},
		{CSV{Strict: true}, "\"x\"y", ErrMalformed, "closing quote"},
		{CSV{AsObjects: true}, "a,a\n1,2\n", ErrMalformed, `named "a"`},
		{CSV{AsObjects: true}, "a\n1\n1,2\n", ErrMalformed, "line 3"},
		{Pickle{}, "cdatetime\ndate\n(C\x04\x07\xea\x01\x02tR.", ErrUnsupported, "datetime.date"},
		{Pickle{}, "\x8c\x08builtins\x8c\x05print\x93)R.", ErrUnsupported, "builtins.print"},
		{Pickle{}, "(i__main__\nThing\n.", ErrUnsupported, "__main__.Thing"},
		{Pickle{}, "cbuiltins\nset\n\x85.", ErrUnsupported, "builtins.set"},
		{Pickle{}, "cbuiltins\nbytearray\nJ\xff\xff\xff\x7f\x85R.", ErrUnsupported, "builtins.bytearray"},
		{Pickle{}, "cnumpy\ndtype\n\x8c\x02O8\x85R.", ErrUnsupported, `"O8"`},
		{Pickle{}, "]\x94h\x00a.", ErrUnsupported, "contains itself"},
		{Pickle{}, "\x8e\xff\xff\xff\xff\xff\xff\xff\x7f", ErrMalformed, "cut short"},
		{Avro{}, "Obj\x01\x04\x14avro.codec\x04xz\x16avro.schema\x0a\"int\"\x000123456789abcdef", ErrUnsupported, "zstandard"},
		{Avro{}, "PAR1PAR1", ErrMalformed, "Avro container"},
	} {
		_, err := c.codec.Unmarshal([]byte(c.input))
		testenv.WantError(t, err, c.kind, c.mention)
	}
}

var noon = time.Date(2026, 1, 2, 12, 4, 5, 1_000_000, time.UTC)

func TestWriting(t *testing.T) {
	type inner struct{ Count uint8 }
	type row struct {
		inner
		Name   string `json:"name,omitempty"`
		Hidden string `json:"-"`
		Next   *row
	}
	type Secret struct{ Token string }
	type Place struct{ Site string }
	type tagged struct {
		Secret `json:"-"`
		Place  `json:"place"`
		inner
	}
	masked := tensor.New([]int16{1, 2, 3, 4}, 2, 2).WithValidity([]bool{false, true})
	for _, c := range []struct {
		codec Codec
		value any
		want  string
	}{
		{JSON{}, row{inner{3}, "a", "b", nil}, `{"Count": 3, "name": "a", "Next": null}`},
		{JSON{}, map[string]any{"b": []float32{0.5}, "a": map[int]bool{10: true, 9: false}}, `{"a": {"9": false, "10": true}, "b": [0.5]}`},
		{JSON{}, []any{float32(0.1), tensor.New([]float32{0.1, 2}, 2, 1), tensor.Scalar(true)}, `[0.1, [[0.1], [2.0]], true]`},
		{JSON{}, tagged{Secret{"t"}, Place{"roof"}, inner{3}}, `{"place": {"Site": "roof"}, "Count": 3}`},
		{JSON{}, masked, `[null, [3, 4]]`},
		{JSON{Compact: true}, []any{noon, LocalTime{noon.Truncate(time.Second)}, Date{noon}, Decimal{big.NewInt(-5), 2}},
			`["2026-01-02T12:04:05.001000+00:00","2026-01-02T12:04:05","2026-01-02",-0.05]`},
		{JSONLines{}, literal(t, `[{"t": 1}, [2]]`), "{\"t\":1}\r\n[2]"},
		{JSONLines{LF: true}, literal(t, `[{"t": 1}, [2]]`), "{\"t\":1}\n[2]\n"},
		{CSV{}, literal(t, `[{"k": "a,b", "v": 1.5}, {"v": null, "k": "say \"hi\""}, {"k": "z"}]`),
			"k,v\r\n\"a,b\",1.5\r\n\"say \"\"hi\"\"\",\r\nz,\r\n"},
		{CSV{Header: []string{"b", "a"}, Missing: "NA", IgnoreExtra: true}, literal(t, `[{"a": 1, "c": 2}]`), "b,a\r\nNA,1\r\n"},
		{CSV{Header: []string{"a"}}, []any{}, "a\r\n"},
		{CSV{EscapeFormulas: true}, literal(t, `[["=a"], ["+1", -1, "@x", "\tb", "'-c", "'d", "e="]]`),
			"'=a\r\n'+1,-1,'@x,'\tb,''-c,'d,e=\r\n"},
		{CSV{}, []any{[]any{[]any{[]byte("'"), ByteArray("'")}}}, `"[b""'"", bytearray(b""\'"")]"` + "\r\n"},
		{Pickle{}, 7, "\x80\x05K\x07."},
		{Pickle{}, literal(t, `{"a": [1, 2.5]}`), string(must(hex.DecodeString(
			"80059517000000000000007d948c0161945d94284b0147400400000000000065732e"))(t))},
	} {
		checkText(t, string(must(c.codec.Marshal(c.value))(t)), c.want)
	}
}

func TestNothingIsDroppedOrCut(t *testing.T) {
	column := func(spec string) Codec { return Parquet{Schema: must(ParquetSchema(`[["a", ` + spec + `]]`))(t)} }
	field := func(schema string) Codec {
		return Avro{Schema: `{"type": "record", "name": "R", "fields": [{"name": "a", "type": ` + schema + `}]}`}
	}
	one := func(values ...any) (rows []any) {
		for _, value := range values {
			rows = append(rows, Object{{"a", value}})
		}
		return rows
	}
	extra := literal(t, `[{"a": 1}, {"a": 1, "b": 2}]`)
	for _, c := range []struct {
		codec   Codec
		value   any
		mention string
	}{
		{JSON{}, one([]byte{1}), "bytes"},
		{JSON{}, one(noon), "the time"},
		{JSON{}, one("\xff"), "UTF-8"},
		{JSON{}, one(func() {}), "func()"},
		{JSON{Compact: true}, Map{{1, 2}}, "key"},
		{JSON{Compact: true}, new(big.Int).Lsh(big.NewInt(1), 64), "65 bits"},
		{JSONLines{}, Object{}, "list of rows"},
		{Pickle{}, Set{[]any{}}, "in a set"},
		{Pickle{}, tensor.New([]int8{1}).WithValidity([]bool{false}), "nulls"},
		{CSV{}, extra, `row 2: unsupported value: there is no column for the key "b"`},
		{CSV{}, []any{}, "Header"},
		{CSV{Quoting: QuoteNone}, one(","), "Escape"},
		{field(`"int"`), extra, `"b"`},
		{field(`"int"`), one(1 << 40), "1099511627776 does not fit the Avro type int"},
		{field(`"int"`), one(1.5), "1.5"},
		{field(`"int"`), one(true), "true"},
		{field(`"int"`), []any{Object{}}, "missing"},
		{field(`["null", "double"]`), one(1<<53 + 1), "9007199254740993"},
		{field(`{"type": "long", "logicalType": "timestamp-millis"}`), one(noon.Add(time.Microsecond)), "timestamp-millis"},
		{Avro{}, literal(t, `[{"a b": 1}]`), `"a b"`},
		{column(`"int8"`), extra, `"b"`},
		{column(`"int8"`), one(300), "300"},
		{column(`"int8"`), one(1.5), "1.5"},
		{column(`"uint32"`), one(-1), "-1"},
		{column(`"int8", false`), one(nil), "not nullable"},
		{column(`"float32"`), one(1e39), "1e+39"},
		{column(`"float32"`), one(1<<24 + 1), "16777217"},
		{column(`["timestamp", "s"]`), one(noon), "timestamp[s"},
		{column(`["timestamp", "ms", "UTC"]`), one(LocalTime{noon}), "zoneless"},
		{column(`["timestamp", "ns"]`), one(noon.AddDate(300, 0, 0)), "2326"},
		{column(`"date32"`), one(noon), "date32"},
		{column(`["duration", "s"]`), one(time.Millisecond), "1ms"},
		{column(`["decimal128", 3, 1]`), one(Decimal{big.NewInt(125), 2}), "1.25"},
		{column(`["decimal128", 3, 1]`), one(100), "100"},
		{column(`["decimal128", 3, -1]`), []any{}, "cannot hold"},
		{column(`["list_", "int8", 3]`), one([]int{1}), "not 3"},
		{column(`["binary", 2]`), one([]byte{1}), "bytes"},
		{column(`["struct", []]`), []any{}, "cannot hold"},
		{column(`"month_day_nano_interval"`), []any{}, "cannot hold"},
		{Parquet{}, one(1, "x"), "share a column"},
		{Parquet{}, one(1, true), "share a column"},
		{Parquet{}, one(0.5, 1<<53+1), "9007199254740993"},
		{Parquet{}, one(noon, LocalTime{noon}), "share a column"},
		{Parquet{}, one(Object{}), "cannot hold"},
		{Parquet{}, []any{Object{}}, "without columns"},
	} {
		_, err := c.codec.Marshal(c.value)
		testenv.WantError(t, err, ErrUnsupported, c.mention)
	}
}

func TestInferenceSeesEveryRow(t *testing.T) {
	late := append(slices.Repeat([]any{Object{{"t", 1}}}, inferenceRows), Object{{"x", 9}})
	for _, c := range []Codec{Parquet{}, Arrow{}, Avro{}} {
		data := must(c.Marshal(literal(t, `[{"t": 1}, {"t": 2.5, "x": 9223372036854775807}, {}]`)))(t)
		checkText(t, show(t, must(c.Unmarshal(data))(t)),
			`[{'t': 1.0, 'x': None}, {'t': 2.5, 'x': 9223372036854775807}, {'t': None, 'x': None}]`)
		rows := must(c.Unmarshal(must(c.Marshal(late))(t)))(t).([]any)
		checkText(t, show(t, rows[inferenceRows]), `{'t': None, 'x': 9}`)
		testenv.WantError(t, c.WriteRows(new(bytes.Buffer), rowsOf(late)), ErrUnsupported, "first 65536 rows")
	}
}

func TestAvroSchema(t *testing.T) {
	example := literal(t, `{"ms": 1099511627776, "ok": true, "n": [1, -1099511627776], "a": {"p": {}}, "b": {"p": {}}}`)
	schema := must(AvroSchema(example, "Row", ""))(t)
	for _, part := range []string{`"ms", "type": "long"`, `"ok", "type": "boolean"`, `"items": "long"`, `"p_2"`} {
		assert.Contains(t, schema, part)
	}
	c := Avro{Schema: schema}
	checkText(t, show(t, must(c.Unmarshal(must(c.Marshal([]any{example}))(t)))(t)), show(t, []any{example}))
	for text, mention := range map[string]string{
		`{"a": []}`: "empty list", `{"a": [1, 2.0]}`: "differs", `{"a": null}`: "null", `{"a b": 1}`: "a b", `[1]`: "mapping",
	} {
		_, err := AvroSchema(literal(t, text), "Row", "lab")
		testenv.WantError(t, err, ErrUnsupported, mention)
	}
	c = Avro{IgnoreExtra: true, Schema: `{"type": "record", "name": "R", "fields": [
		{"name": "a", "type": "int", "default": 4}, {"name": "b", "type": ["string", "null"]}]}`}
	checkText(t, show(t, must(c.Unmarshal(must(c.Marshal(literal(t, `[{"c": 1}]`)))(t)))(t)), `[{'a': 4, 'b': None}]`)
}

func TestAvroTypesThatAreReadAsTheyAreStored(t *testing.T) {
	c := Avro{Schema: `{"type": "error", "name": "R", "fields": [
		{"name": "id", "type": {"type": "string", "logicalType": "uuid"}},
		{"name": "span", "type": {"type": "fixed", "name": "D", "size": 12, "logicalType": "duration"}},
		{"name": "none", "type": ["null", {"type": "array", "items": "int"}]},
		{"name": "tags", "type": {"type": "map", "values": "int"}}]}`}
	row := Object{
		{"id", "123e4567-e89b-12d3-a456-426614174000"}, {"span", []byte("twelve bytes")},
		{"none", []any(nil)}, {"tags", Object{{"z", 1}, {"a", 2}}},
	}
	checkText(t, show(t, must(c.Unmarshal(must(c.Marshal([]any{row}))(t)))(t)),
		`[{'id': '123e4567-e89b-12d3-a456-426614174000', 'span': b'twelve bytes', 'none': [], 'tags': {'a': 2, 'z': 1}}]`)
}

func TestParquetSpecs(t *testing.T) {
	for spec, want := range map[string]string{
		`["a", "int8", false]`:                 "a: type=int8",
		`["a", ["int8"], true, {"k": "v"}]`:    `a: type=int8, nullable metadata: ["k": "v"]`,
		`["a", ["decimal128", 5]]`:             "a: type=decimal(5, 0), nullable",
		`["a", ["timestamp", "ms", null]]`:     "a: type=timestamp[ms], nullable",
		`["a", ["list_", ["time32", "s"], 5]]`: "a: type=fixed_size_list<item: time32[s], nullable>[5], nullable",
	} {
		checkText(t, strings.Join(strings.Fields(must(ParquetField(spec))(t).String()), " "), want)
	}
	for _, spec := range []string{
		`"bool"`, `"float16"`, `["int8", 1]`, `["time32", "us"]`, `["timestamp"]`, `["decimal128", 39]`, `["list_"]`,
		`["list_", "double"]`, `["dictionary", "string", "string"]`, `["struct", [["a"]]]`, `["map_", "string"]`, `[]`, `1`,
	} {
		_, err := ParquetType(spec)
		testenv.WantError(t, err, ErrMalformed, "should be")
	}
}

func TestParquetOptions(t *testing.T) {
	c := Parquet{
		Schema: must(ParquetSchema(`[["a", "int8", false]]`))(t), Metadata: map[string]string{"k": "v"},
		Compression: "zstd", RowGroupRows: 2,
	}
	data := must(c.Marshal(literal(t, `[{"a": 1}, {"a": 2}, {"a": 3}]`)))(t)
	metadata := must(file.NewParquetReader(bytes.NewReader(data)))(t).MetaData()
	chunk := must(metadata.RowGroup(0).ColumnChunk(0))(t)
	if metadata.Schema.Column(0).MaxDefinitionLevel() != 0 || *metadata.KeyValueMetadata().FindValue("k") != "v" ||
		len(metadata.RowGroups) != 2 || chunk.Compression().String() != "ZSTD" {
		t.Errorf("the options were not honoured: %v", metadata.FileMetaData)
	}
}

func TestCompressors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := make([]byte, 5<<20) // enough for a spool on disk
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	dir := t.TempDir()
	for _, c := range []Compressor{
		Zlib{}, Zlib{Level: NoCompression}, Gzip{Level: -1}, LZ4{}, LZ4{Level: 16},
		Zstd{TempDir: dir}, Zstd{Level: 1, Threads: 2}, Zstd{Level: 7, Threads: -1},
	} {
		for _, data := range [][]byte{{}, []byte("[1,2]"), noise[:200_000]} {
			if got := must(Decompress(c, must(Compress(c, data))(t), 0))(t); !bytes.Equal(got, data) {
				t.Errorf("%#v changed %d bytes", c, len(data))
			}
		}
	}
	for _, c := range []Zstd{{TempDir: dir}, {Level: 1, Threads: 2, TempDir: dir}} {
		for _, rows := range []any{[]any{}, []any{noise}} {
			data, plain := streamed(t, Compressed{Codec: Pickle{}, Compressor: c}, rows), streamed(t, Pickle{}, rows)
			var header zstd.Header
			if err := header.Decode(data); err != nil || !header.HasFCS || header.FrameContentSize != uint64(len(plain)) ||
				!bytes.Equal(must(Decompress(c, data, 0))(t), plain) {
				t.Errorf("a stream of %d bytes has the header %+v: %v", len(plain), header, err)
			}
		}
	}
	if left := must(os.ReadDir(dir))(t); len(left) > 0 {
		t.Errorf("the spool left %v", left)
	}
	for level, header := range map[int]string{1: "\x78\x01", 0: "\x78\x5e", -1: "\x78\x9c", 9: "\x78\xda"} {
		checkText(t, string(must(Compress(Zlib{Level: level}, nil))(t)[:2]), header)
	}
	for _, c := range []Compressor{Zlib{Level: 10}, Zstd{Level: 23}, LZ4{Level: 17}} {
		_, err := Compress(c, nil)
		assert.Error(t, err, c)
	}
}

func TestLookup(t *testing.T) {
	for path, want := range map[string]Codec{
		"a.b/rows.v2.PKL.zst": Compressed{Codec: Pickle{}, Compressor: Zstd{}}, "x.ndjson": JSONLines{}, "x.parquet": Parquet{},
		"x.zst": nil, "csv": nil, "x.txt": nil, "x.csv.bz2": nil,
	} {
		if got, err := ForFile(path); !reflect.DeepEqual(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%s: %#v, %v", path, got, err)
		}
	}
}

func TestFloatsKeepTheirBits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var floats []any
	for len(floats) < 20_000 {
		if f := math.Float64frombits(random.Uint64()); !math.IsNaN(f) && !math.IsInf(f, 0) {
			floats = append(floats, f, float64(random.Int64N(1e15))/math.Pow10(random.IntN(20)))
		}
	}
	for range 20_000 {
		f := float64(random.Int64N(2e15)>>random.IntN(50)-1e3) / 1e6
		if want := strconv.FormatFloat(f, 'f', -1, 64); math.Abs(f) >= 1e-4 {
			checkText(t, strings.TrimSuffix(show(t, f), ".0"), want)
		}
	}
	for _, c := range []Codec{JSON{}, JSONLines{}} {
		if got := must(c.Unmarshal(must(c.Marshal(floats))(t)))(t); !slices.Equal(got.([]any), floats) {
			t.Errorf("%T changed a float", c)
		}
	}
}

func TestSkipPlainFindsEveryByte(t *testing.T) {
	for b := range 256 {
		for at := range 17 {
			text, want := []byte("!#[]~ abcdefghijk"), at
			if text[at] = byte(b); plainInJSON[b] {
				want = len(text)
			}
			if got := skipPlain(string(text), 0); got != want {
				t.Fatalf("byte %#x at %d: stopped at %d", b, at, got)
			}
		}
	}
}
