package raw

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
)

const onlyExportedPickles = "a pickle is only imported if it holds exported values; save the table as Parquet, or the arrays as .npz"

// foreignKinds are the files that are often given by mistake, by how they start.
var foreignKinds = []struct{ magic, explanation string }{
	{"\xd0\xcf\x11\xe0", "this is an old .xls workbook, or one with a password; save it as .xlsx or CSV"},
	{"SQLite format", "this is an SQLite database; export its table as CSV or Parquet"},
	{"Obj\x01", "Avro is only imported if it holds exported values; save the table as Parquet or CSV"},
	{"\x80\x04\x95", onlyExportedPickles},
	{"\x80\x05\x95", onlyExportedPickles},
	{"\x1f\x8b\x08", "it is compressed with gzip; add .gz to its name"},
	{"\x28\xb5\x2f\xfd", "it is compressed with zstd; add .zst to its name"},
	{"\xfd7zXZ\x00", "it is compressed with xz; unpack it first"},
	{"7z\xbc\xaf\x27\x1c", "it is a 7-Zip archive; unpack it first"},
	{"Rar!\x1a\x07", "it is a RAR archive; unpack it first"},
	{"OggS\x00", "this is Ogg, which cannot be imported; save it as WAV or FLAC"},
	{"%PDF-", "this is a PDF document, and no table"},
	{"version https://git-lfs", "this is a Git LFS pointer and not the file itself; run git lfs pull"},
	{"<!doctype html", "this is a web page and no table; download the file itself"},
	{"<html", "this is a web page and no table; download the file itself"},
}

var arffHeader = regexp.MustCompile(`^(%.*\s+)*(?i:@relation)\s`)

// Foreign returns an error that names the kind of a file that cannot be imported, if its first bytes tell.
func Foreign(head []byte) error {
	head = bytes.TrimLeft(head, " \r\n")
	for _, kind := range foreignKinds {
		start := string(head[:min(len(head), len(kind.magic))])
		if start == kind.magic || kind.magic[0] == '<' && strings.ToLower(start) == kind.magic {
			return errors.New(kind.explanation)
		}
	}
	if arffHeader.Match(head) {
		return errors.New("this is ARFF, which cannot be imported; the UCR and UEA archives have the same data as .ts")
	}
	return nil
}
