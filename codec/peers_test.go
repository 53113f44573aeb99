package codec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
)

// peerCodecs holds the options that testdata/peer.py means by a name, where they are not the defaults.
var peerCodecs = map[string]Codec{
	"json-indented":      JSON{Indent: 3, SortKeys: true},
	"json-utf16":         JSON{Encoding: "utf-16"},
	"orjson-indented":    JSON{Compact: true, Indent: 2},
	"pickle-2":           Pickle{Protocol: 2},
	"pickle-3":           Pickle{Protocol: 3},
	"pickle-4":           Pickle{Protocol: 4},
	"csv-objects":        CSV{AsObjects: true},
	"csv-semicolon-all":  CSV{Delimiter: ';', Quote: '\'', Quoting: QuoteAll, LineTerminator: "\n"},
	"csv-escaped":        CSV{Escape: '\\', NoDoubleQuote: true},
	"csv-unquoted":       CSV{Escape: '\\', Quoting: QuoteNone},
	"csv-wide-delimiter": CSV{Delimiter: 'é'},
	"csv-numeric":        CSV{Quoting: QuoteNonNumeric},
	"avro-deflate":       Avro{Compression: "deflate"},
}

type peerCase struct{ Name, Codec, Want, Schema string }

func (p peerCase) codec(t *testing.T) Codec {
	switch {
	case p.Schema == "" && peerCodecs[p.Codec] != nil:
		return peerCodecs[p.Codec]
	case p.Schema == "":
		return must(ByName(p.Codec))(t)
	case p.Codec == "avro":
		return Avro{Schema: p.Schema}
	case p.Codec == "arrows":
		return Arrow{Schema: must(ParquetSchema(p.Schema))(t), Stream: true}
	}
	return Parquet{Schema: must(ParquetSchema(p.Schema))(t)}
}

// TestPeers reads what cloudly, fastavro and PyArrow write, and has them read what we write.
func TestPeers(t *testing.T) {
	dir, count := t.TempDir(), testenv.Sized("12", "600")
	testenv.Python(t, "testdata/peer.py", "write", dir, cmp.Or(os.Getenv("TIMELOOM_SEED"), "1"), count)
	var cases []peerCase
	if err := json.Unmarshal(readFile(t, filepath.Join(dir, "cases.json")), &cases); err != nil || len(cases) < 300 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	for _, p := range cases {
		t.Run(p.Name, func(t *testing.T) {
			c, path := p.codec(t), filepath.Join(dir, p.Name)
			theirs := readFile(t, path+".theirs")
			value := must(c.Unmarshal(theirs))(t)
			checkText(t, show(t, value), p.Want)
			checkText(t, show(t, must(collect(c.ReadRows(bytes.NewReader(theirs))))(t)), p.Want)
			source, err := os.ReadFile(path + ".source")
			if err == nil {
				value = must(Pickle{}.Unmarshal(source))(t)
			}
			for way, ours := range map[string][]byte{".ours": must(c.Marshal(value))(t), ".streamed": streamed(t, c, value)} {
				if source != nil {
					checkText(t, string(ours), string(theirs))
				}
				require.NoError(t, os.WriteFile(path+way, ours, 0o600))
			}
		})
	}
	if complaints := testenv.Python(t, "testdata/peer.py", "check", dir); len(complaints) > 0 {
		t.Errorf("the peers read something else:\n%.9000s", complaints)
	}
}

func TestCloudlySamples(t *testing.T) {
	dir := testenv.Shared(t, "data/serializers")
	sample := func(name string) []byte { return readFile(t, filepath.Join(dir, name)) }
	stated := map[string]string{
		"python.pickle": `[(), (1, 'a'), (1, 2, 3, 4), b'\x00\xff', bytearray(b'ab'), {7}, frozenset({8}), ` +
			`1180591620717411303424, inf, {1: 'int key'}, [1, 2], [1, 2]]`,
		"typed.parquet": `[{'at': '2026-01-02 03:04:05.006000+00:00', 'day': '2026-01-02', 'n': 255, 'ok': True, ` +
			`'price': -1.25, 'v': [1.0, 2.5, -3.0], 'tags': {'a': 1, 'b': -2}, 'raw': b'\x00\xff'}, ` +
			`{'at': None, 'day': None, 'n': None, 'ok': None, 'price': None, 'v': [0.0, 0.0, 0.0], 'tags': None, ` +
			`'raw': None}]`,
		"flat.csv": `[('id', 'sensor', 'value'), ('1', 'north', '20.5'), ('-2', 'a,b "c"', '-0.0'), ` +
			`('300', 'two\nlines', '1e-06'), ('70000', 'é温😀', '1e+16'), ('2147483647', '', '0.1')]`,
	}
	for _, entry := range must(os.ReadDir(dir))(t) {
		name := entry.Name()
		stem, ending, _ := strings.Cut(name, ".")
		if ending == "md" || ending == "value.json" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			if ending == "parquet-spec.json" {
				c := Parquet{Schema: must(ParquetSchema(string(sample(name))))(t)}
				again := must(c.Marshal(must(c.Unmarshal(sample("typed.parquet")))(t)))(t)
				checkText(t, show(t, must(c.Unmarshal(again))(t)), stated["typed.parquet"])
				return
			}
			var value any
			if stem != "python" && stem != "typed" {
				value = literal(t, string(sample(stem+".value.json")))
			}
			if ending == "avro-schema.json" {
				checkText(t, must(AvroSchema(value.([]any)[0], "Row", "lab"))(t), strings.TrimSpace(string(sample(name))))
				return
			}
			c := must(ForFile(name))(t)
			checkText(t, show(t, must(c.Unmarshal(sample(name)))(t)), cmp.Or(stated[name], show(t, value)))
			if ending == "json" || ending == "orjson" || ending == "ndjson" || ending == "csv" {
				checkText(t, string(must(c.Marshal(value))(t)), string(sample(name)))
			}
		})
	}
}
