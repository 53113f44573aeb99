package codec

import (
	"fmt"
	"path/filepath"
	"strings"
)

var formats = map[string]Codec{
	"json":   JSON{},
	"orjson": JSON{Compact: true},
	"jsonl":  JSONLines{}, "ndjson": JSONLines{},
	"pickle": Pickle{}, "pkl": Pickle{},
	"csv":     CSV{},
	"tsv":     CSV{Delimiter: '\t'},
	"avro":    Avro{},
	"parquet": Parquet{},
	"arrow":   Arrow{}, "feather": Arrow{},
	"arrows": Arrow{Stream: true},
}

var compressors = map[string]Compressor{
	"zlib": Zlib{}, "z": Zlib{},
	"zst": Zstd{}, "zstd": Zstd{},
	"lz4": LZ4{},
	"gz":  Gzip{}, "gzip": Gzip{},
}

const knownNames = "json, orjson, jsonl, pkl, csv, tsv, avro, parquet or arrow, and after it .zst, .gz, .lz4 or .zlib"

// ByName returns the codec, with default options, of a name such as "parquet", "jsonl" or "pickle.zst".
func ByName(name string) (Codec, error) {
	format, compression, isCompressed := strings.Cut(strings.TrimPrefix(strings.ToLower(name), "."), ".")
	c, compressor := formats[format], compressors[compression]
	if c == nil || isCompressed && compressor == nil {
		return nil, fmt.Errorf("unknown format %q: use %s", name, knownNames)
	}
	if isCompressed {
		return Compressed{Codec: c, Compressor: compressor}, nil
	}
	return c, nil
}

// ForFile returns the codec that the extension of a file names, as in "rows.v2.pkl.zst".
func ForFile(path string) (Codec, error) {
	extension := filepath.Ext(path)
	if compressors[strings.ToLower(strings.TrimPrefix(extension, "."))] != nil {
		extension = filepath.Ext(strings.TrimSuffix(path, extension)) + extension
	}
	c, err := ByName(extension)
	if err != nil {
		return nil, fmt.Errorf("the extension of %q names no format: use %s", path, knownNames)
	}
	return c, nil
}
