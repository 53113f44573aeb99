package delimited

import (
	"bytes"
	"io"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/text"
)

// DecodeHead returns the first bytes of a file as UTF-8, for telling its format.
func DecodeHead(head []byte) []byte { return text.Decode(head, nil) }

// Open returns the text of a file, decoded by its byte-order mark or else by --encoding.
func Open(f *raw.File, opts *raw.Options) (io.ReadCloser, error) {
	stream, err := f.Stream()
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{text.NewReader(stream, opts.TextEncoding()), stream}, nil
}

// endsLinesWithReturn reports whether text has the line ends of old Macs.
func endsLinesWithReturn(text []byte) bool {
	lone := bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")) - bytes.Count(text, []byte("\r\r\n"))
	return lone > bytes.Count(text, []byte("\n"))
}

// replaceReturns turns each carriage return that no line feed follows into one, in place.
func replaceReturns(text []byte) {
	for i, c := range text {
		if c == '\r' && (i+1 == len(text) || text[i+1] != '\n') {
			text[i] = '\n'
		}
	}
}
