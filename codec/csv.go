package codec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// CSV is a table of text with a header, in UTF-8. The zero value is Python's excel dialect.
//
// Rows are mappings, whose first gives the header, or lists, whose first is the header. Null is an empty cell, and
// any other value is written as Python's str does. Reading gives only text.
type CSV struct {
	// Delimiter separates cells. The default is a comma.
	Delimiter rune
	// Quote encloses cells. The default is a double quote.
	Quote rune
	// Escape, if set, takes the special meaning from the character after it.
	Escape rune
	// NoDoubleQuote puts Escape before a quote inside a cell, where the default is to write it twice.
	NoDoubleQuote bool
	// Quoting says which cells are quoted.
	Quoting Quoting
	// LineTerminator ends every row that is written. The default is CRLF. Reading takes CRLF, LF and CR.
	LineTerminator string

	// Header gives the columns to write, so that the first row need not. It is written even without rows.
	Header []string
	// Missing is written where a mapping lacks a column.
	Missing string
	// IgnoreExtra leaves out the keys of a mapping that have no column, where they would be an error.
	IgnoreExtra bool
	// EscapeFormulas puts an apostrophe before text that starts with =, +, -, @, a tab or CR, so that a spreadsheet
	// shows it and does not run it. Numbers are left alone. Text that only has apostrophes before such a character
	// gets one more, so that a reader can undo it.
	EscapeFormulas bool

	// AsObjects reads an [Object] for each row after the header. The default is a [Tuple] for each, and the header.
	AsObjects bool
	// SkipIndex drops the first column if its heading is empty, as is that of an index written by pandas.
	SkipIndex bool
	// SkipInitialSpace ignores spaces at the start of a cell.
	SkipInitialSpace bool
	// Strict refuses text between a closing quote and the delimiter.
	Strict bool
	// MaxBytes bounds a row that is read.
	MaxBytes int64
}

// Quoting says which cells of a CSV file are quoted.
type Quoting int

// The ways of quoting, as in Python's csv module.
const (
	// QuoteMinimal quotes cells that hold the delimiter, a quote or a line break.
	QuoteMinimal Quoting = iota
	// QuoteAll quotes every cell.
	QuoteAll
	// QuoteNonNumeric quotes all but numbers, and reads cells without quotes as floats.
	QuoteNonNumeric
	// QuoteNone quotes nothing, and needs Escape for special characters.
	QuoteNone
)

func (c CSV) withDefaults() (CSV, error) {
	c.Delimiter, c.Quote = cmp.Or(c.Delimiter, ','), cmp.Or(c.Quote, '"')
	c.LineTerminator = cmp.Or(c.LineTerminator, "\r\n")
	special := []rune{c.Delimiter, c.Quote, c.Escape, '\r', '\n', utf8.RuneError}
	for i, r := range special {
		if !utf8.ValidRune(r) || slices.Contains(special[:i], r) {
			return c, errors.New("CSV: Delimiter, Quote and Escape must be different characters, and not line breaks")
		}
	}
	if c.Quoting < QuoteMinimal || c.Quoting > QuoteNone {
		return c, fmt.Errorf("CSV: unknown Quoting %d", c.Quoting)
	}
	return c, nil
}

// specialBytes marks the first bytes of the characters that have a meaning in c.
func (c CSV) specialBytes() (special [256]bool) {
	for _, r := range []rune{c.Delimiter, c.Quote, cmp.Or(c.Escape, c.Quote), '\r', '\n'} {
		special[string(r)[0]] = true
	}
	return special
}

// Marshal implements [Codec].
func (c CSV) Marshal(value any) ([]byte, error) { return marshalRows(c, value) }

// Unmarshal implements [Codec].
func (c CSV) Unmarshal(data []byte) (any, error) { return unmarshalRows(c, data) }

// WriteRows implements [Codec].
func (c CSV) WriteRows(w io.Writer, rows Rows) error {
	c, err := c.withDefaults()
	if err != nil {
		return err
	}
	e := newCSVEncoder(c, w)
	if c.Header != nil {
		if err := e.writeHeader(c.Header); err != nil {
			return err
		}
	}
	if err := consume(rows, e.row); err != nil {
		return err
	}
	if e.header == nil {
		return unsupported("CSV without rows has no header; set Header")
	}
	return e.flush()
}

// ReadRows implements [Codec].
func (c CSV) ReadRows(r io.Reader) Rows {
	return produce(func(emit func(any) error) error {
		c, err := c.withDefaults()
		if err != nil {
			return err
		}
		d := csvDecoder{CSV: c, special: c.specialBytes(), line: 1, emit: emit}
		if err := readLines(r, "\r\n", byteLimit(c.MaxBytes), d.piece); err != nil {
			return err
		}
		if d.header == nil {
			return malformed("CSV: the input is empty; it needs a header")
		}
		return nil
	})
}
