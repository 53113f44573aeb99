package codec

import (
	"io"
	"strings"

	"golang.org/x/text/transform"

	"github.com/timeloom/timeloom/internal/text"
)

// JSON is one JSON value, in the style of Python's json module or of orjson.
//
// Python's style has a space after each comma and colon, is all ASCII, writes and reads NaN and Infinity, and has
// integers of any size. Keys that are numbers, booleans or null become text. It holds no dates or times.
type JSON struct {
	// Compact selects orjson's style: no spaces, text as UTF-8, null for NaN and infinities, integers of 64 bits
	// (larger ones are read as floats), only text keys, and dates and times as ISO 8601 text.
	Compact bool
	// Indent puts each item on a line of its own, indented by so many spaces a level.
	Indent int
	// SortKeys writes the members of objects by key.
	SortKeys bool
	// Encoding is Python's name of the text encoding. The default is UTF-8, or UTF-16 if the input's mark says so.
	Encoding string
	// ReplaceInvalid reads bytes that are not UTF-8 as U+FFFD, where they would be an error.
	ReplaceInvalid bool
	// MaxBytes bounds the input of ReadRows.
	MaxBytes int64
}

// Marshal implements [Codec].
func (c JSON) Marshal(value any) ([]byte, error) {
	if c.Encoding == "" {
		e := jsonEncoder{style: c}
		if err := e.value(value, 0); err != nil {
			return nil, err
		}
		return e.out, nil
	}
	return gather(func(w io.Writer) error {
		return c.write(w, func(e *jsonEncoder) error { return e.value(value, 0) })
	})
}

// WriteRows implements [Codec]. It writes an array.
func (c JSON) WriteRows(w io.Writer, rows Rows) error {
	return c.write(w, func(e *jsonEncoder) error {
		n := 0
		e.out = append(e.out, '[')
		err := consume(rows, func(row any) error {
			e.separate(n, 1)
			n++
			if err := e.value(row, 1); err != nil {
				return err
			}
			return e.flushIfFull()
		})
		e.close(']', n, 0)
		return err
	})
}

func (c JSON) write(w io.Writer, encode func(*jsonEncoder) error) error {
	charset, err := text.Lookup(c.Encoding)
	if err != nil {
		return err
	}
	finish := func() error { return nil }
	if charset != nil {
		converter := transform.NewWriter(w, charset.NewEncoder())
		w, finish = converter, converter.Close
	}
	e := jsonEncoder{output: output{w: w}, style: c}
	if err := encode(&e); err != nil {
		return err
	}
	if err := e.flush(); err != nil {
		return err
	}
	return finish()
}

// Unmarshal implements [Codec]. Of two members with one key, the last wins.
func (c JSON) Unmarshal(data []byte) (any, error) {
	charset, err := text.Lookup(c.Encoding)
	if err != nil {
		return nil, err
	}
	document := string(text.Decode(data, charset))
	if c.ReplaceInvalid && firstInvalid(document) >= 0 {
		document = string([]rune(document))
	}
	d := jsonDecoder{compact: c.Compact}
	return d.document(document, 1)
}

// ReadRows implements [Codec]. It reads an array.
func (c JSON) ReadRows(r io.Reader) Rows { return readWhole(c, r, byteLimit(c.MaxBytes)) }

// JSONLines is a row a line, each in the compact style of [JSON]. Reading takes LF and CRLF, and skips blank lines.
type JSONLines struct {
	// LF ends every row with LF. The default is CRLF between rows, and nothing after the last.
	LF bool
	// MaxBytes bounds a line.
	MaxBytes int64
}

// Marshal implements [Codec].
func (c JSONLines) Marshal(value any) ([]byte, error) { return marshalRows(c, value) }

// WriteRows implements [Codec].
func (c JSONLines) WriteRows(w io.Writer, rows Rows) error {
	e := jsonEncoder{output: output{w: w}, style: JSON{Compact: true}}
	first := true
	err := consume(rows, func(row any) error {
		if !first && !c.LF {
			e.out = append(e.out, '\r', '\n')
		}
		first = false
		if err := e.value(row, 0); err != nil {
			return err
		}
		if c.LF {
			e.out = append(e.out, '\n')
		}
		return e.flushIfFull()
	})
	if err != nil {
		return err
	}
	return e.flush()
}

// Unmarshal implements [Codec].
func (c JSONLines) Unmarshal(data []byte) (any, error) { return unmarshalRows(c, data) }

// ReadRows implements [Codec].
func (c JSONLines) ReadRows(r io.Reader) Rows {
	return produce(func(emit func(any) error) error {
		d := jsonDecoder{compact: true}
		number := 0
		return readLines(r, "\n", byteLimit(c.MaxBytes), func(piece string, _ bool) (int, error) {
			for line := range strings.Lines(piece) {
				number++
				if line = strings.TrimRight(line, " \t\r\n"); line == "" {
					continue
				}
				row, err := d.document(line, number)
				if err == nil {
					err = emit(row)
				}
				if err != nil {
					return 0, err
				}
			}
			return len(piece), nil
		})
	})
}
