// Package column replaces the values of one column in a file of results, and leaves the rest of it as it is.
package column

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/timeloom/timeloom/internal/text"
)

// Translate returns a value for each of some values, or "" for one that has no counterpart.
type Translate func(ctx context.Context, values []string) ([]string, error)

// Options are the options of [Rewrite].
type Options struct {
	// Name is that of the column. Empty means that each line is one value.
	Name string
	// DropUnmatched leaves out a row whose value has no counterpart. Otherwise its cell is left empty.
	DropUnmatched bool
}

const (
	batchRows  = 16384
	batchBytes = 16 << 20
	maxRowSize = 64 << 20
)

// A row is text as it stands in the file, with the place of the cell to replace.
type row struct {
	text       []byte
	start, end int
	value      string // empty if the row is to pass unchanged
	isText     bool   // the cell is quoted, and stays so
}

// A format cuts a file into rows, and spells their new cells.
type format interface {
	// next returns io.EOF after the last row.
	next() (row, error)
	spell(old row, value string) []byte
}

// Rewrite copies delimited text with a header, or JSON Lines, from in to out with a column translated.
// UTF-16 comes out as UTF-8.
func Rewrite(ctx context.Context, out io.Writer, in io.Reader, translate Translate, opts Options) error {
	source, buffered := bufio.NewReader(in), bufio.NewWriter(out)
	if mark, _ := source.Peek(3); string(mark) == "\ufeff" {
		_, _ = buffered.Write(mark) // Excel needs it. Flush reports an error.
	}
	lines := newLineReader(source)
	var f format = plainLines{lines}
	if opts.Name != "" {
		start, _ := lines.Peek(4096) // a shorter file is no fault here
		if bytes.HasPrefix(bytes.TrimLeft(start, space), []byte("{")) {
			f = jsonLines{lines, opts.Name}
		} else {
			f = &delimited{lines: lines, name: opts.Name}
		}
	}
	for done := false; !done; {
		var rows []row
		var values []string
		for size := 0; len(rows) < batchRows && size < batchBytes; {
			r, err := f.next()
			if done = errors.Is(err, io.EOF); done {
				break
			} else if err != nil {
				return err
			}
			if rows, size = append(rows, r), size+len(r.text); r.value != "" {
				values = append(values, r.value)
			}
		}
		values, err := translate(ctx, values)
		if err != nil {
			return err
		}
		for _, r := range rows {
			text := r.text
			if r.value != "" {
				value := values[0]
				if values = values[1:]; value == "" && opts.DropUnmatched {
					continue
				}
				text = bytes.Join([][]byte{text[:r.start], text[r.end:]}, f.spell(r, value))
			}
			if _, err := buffered.Write(text); err != nil {
				return err
			}
		}
	}
	return buffered.Flush()
}

// Lines returns the lines of a text that are not blank, trimmed.
func Lines(in io.Reader) (values []string, err error) {
	for lines := (plainLines{newLineReader(in)}); ; {
		r, err := lines.next()
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		if r.value != "" {
			values = append(values, r.value)
		}
	}
}

// A lineReader gives lines with their ends, which may be LF, CRLF or CR.
type lineReader struct {
	*bufio.Reader
	number int
}

func newLineReader(in io.Reader) *lineReader {
	return &lineReader{Reader: bufio.NewReader(text.NewReader(in, nil))}
}

// appendLine adds the next line to text. It returns io.EOF only if there is none.
func (l *lineReader) appendLine(text []byte) ([]byte, error) {
	l.number++
	for start := len(text); len(text) <= maxRowSize; {
		c, err := l.ReadByte()
		if errors.Is(err, io.EOF) && len(text) > start {
			return text, nil
		} else if err != nil {
			return text, err
		}
		text = append(text, c)
		if c == '\r' {
			if next, _ := l.Peek(1); string(next) == "\n" {
				continue
			}
		}
		if c == '\n' || c == '\r' {
			return text, nil
		}
	}
	return nil, l.errorf("a row may take at most %d MiB", maxRowSize>>20)
}

func (l *lineReader) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s", l.number, fmt.Sprintf(format, args...))
}

// trimmed narrows a part of text to what lies between white space.
func trimmed(text []byte, start, end int) (int, int) {
	start = end - len(bytes.TrimLeft(text[start:end], space))
	return start, start + len(bytes.TrimRight(text[start:end], space))
}

// space is what may stand around a value.
const space = " \t\r\n"

// plainLines is the format with a value on each line.
type plainLines struct{ *lineReader }

func (p plainLines) next() (row, error) {
	text, err := p.appendLine(nil)
	if err != nil {
		return row{}, err
	}
	start, end := trimmed(text, 0, len(text))
	if !bytes.ContainsAny(text, "\r\n") {
		text = append(text, '\n')
	}
	return row{text: text, start: start, end: end, value: string(text[start:end])}, nil
}

func (plainLines) spell(_ row, value string) []byte { return []byte(value) }

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
