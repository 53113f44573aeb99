// Package jsonl reads JSON objects as the rows of a table: JSON Lines as GluonTS and loggers write them, or an array.
//
// encoding/json is not used because it refuses the NaN and Infinity that Python writes.
package jsonl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"regexp"

	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

var arrayStart = regexp.MustCompile(`^\s*\[\s*\[`)

// Detect says whether a file holds JSON objects. Other JSON, such as settings, is only read if it is named.
func Detect(f *raw.File, head []byte) raw.Match {
	isArrays := arrayStart.Match(head)
	head = bytes.TrimLeft(delimited.DecodeHead(head), " \t\r\n[")
	isObject := bytes.HasPrefix(head, []byte("{"))
	_, afterTarget, _ := bytes.Cut(head, []byte(`"target"`))
	switch ext := f.Ext(); {
	case isObject && bytes.HasPrefix(bytes.TrimLeft(afterTarget, ": \t\r\n"), []byte("[")):
		return raw.Certain
	case ext == ".jsonl" || ext == ".ndjson" || ext == ".json" && (isArrays || bytes.Contains(head, []byte("}\n{")) || bytes.Contains(head, []byte("}\r\n{"))):
		return raw.Likely
	case ext == ".json":
		return raw.Possible
	}
	return raw.NoMatch
}

// Metadata returns the file in which GluonTS describes the dataset that f is part of, or nil.
func Metadata(f *raw.File) *raw.File {
	if f.Base() == "metadata.json" {
		return nil
	}
	return cmp.Or(f.Sibling("../metadata/metadata.json"), f.Sibling("../metadata.json"), f.Sibling("metadata.json"))
}

// frequency returns what the metadata says, or "".
func frequency(f *raw.File) string {
	file := Metadata(f)
	if file == nil {
		return ""
	}
	var metadata struct {
		Freq        string `json:"freq"`
		Granularity string `json:"time_granularity"`
	}
	stream, err := delimited.Open(file, &raw.Options{})
	if err == nil {
		defer stream.Close()
		err = json.NewDecoder(io.LimitReader(stream, 16<<20)).Decode(&metadata)
	}
	if err != nil {
		f.Notef("%s is not read: %v", file.Name, err)
	}
	return cmp.Or(metadata.Freq, metadata.Granularity)
}
