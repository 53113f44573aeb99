package delimited

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/table"
)

// measureLines refuses a line that is past the limit, without holding it.
func (r *reader) measureLines(ctx context.Context) error {
	stream, err := r.open()
	if err != nil {
		return err
	}
	defer stream.Close()
	buffered := bufio.NewReaderSize(stream, blockBytes)
	end := byte('\n')
	if r.returns {
		end = '\r'
	}
	for line, length := int64(1), 0; ctx.Err() == nil; {
		piece, err := buffered.ReadSlice(end)
		switch length += len(piece); {
		case length > longestRow:
			return fmt.Errorf("line %d is longer than %d MiB, which is the limit; check that the file has line ends", line, longestRow>>20)
		case err == nil:
			line, length = line+1, 0
		case !errors.Is(err, bufio.ErrBufferFull): // Reading the rows finds any fault.
			r.measured = true
			return nil
		}
	}
	return ctx.Err()
}

// hasLongRows reports whether some row has more cells than a table may have columns.
func (d dialect) hasLongRows(head []byte) bool {
	if bytes.Count(head, []byte{d.separator}) < table.MostColumns {
		return false
	}
	b := &table.Block{Text: slices.Clone(head)}
	_ = d.split(b) // The head may end inside quotes.
	return slices.ContainsFunc(b.Rows, func(row table.Row) bool { return row.Count > table.MostColumns })
}

// keptCells is how many cells of a long row the table sees as its columns.
const keptCells = 256

// cutRows makes the reader give only the first cells of each line, and returns what gives the others.
func (r *reader) cutRows() func(line int64) iter.Seq2[*table.Block, error] {
	open := r.open
	r.reports, r.open = false, func() (io.ReadCloser, error) {
		stream, err := open()
		return &cutter{dialect: r.dialect, stream: stream, buffered: bufio.NewReaderSize(stream, blockBytes)}, err
	}
	var lines *cutter
	return func(line int64) iter.Seq2[*table.Block, error] {
		return func(yield func(*table.Block, error) bool) {
			if lines == nil || line <= lines.line {
				content, err := r.open()
				if err != nil {
					yield(nil, err)
					return
				}
				lines = content.(*cutter)
				r.file.Own(lines)
			}
			lines.rest(line, func(b *table.Block, err error) bool {
				if err == nil {
					r.file.Advance(int64(len(b.Text)))
					err = r.split(b)
				}
				return err == nil && len(b.Rows) == 0 || yield(b, err) && err == nil
			})
		}
	}
}

// cutter reads lines in two parts: their first cells, and the rest.
type cutter struct {
	dialect
	stream   io.Closer
	buffered *bufio.Reader
	// start is what is still to be read of the first cells of line, and hasRest says that the line goes on after them.
	start   []byte
	line    int64
	hasRest bool
}

func (c *cutter) Close() error { return c.stream.Close() }

// Read gives the first cells of each line.
func (c *cutter) Read(p []byte) (int, error) {
	if len(c.start) == 0 {
		if err := c.nextLine(); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.start)
	c.start = c.start[n:]
	return n, nil
}

func (c *cutter) nextLine() error {
	for c.hasRest {
		_, err := c.buffered.ReadSlice('\n')
		if c.hasRest = errors.Is(err, bufio.ErrBufferFull); err != nil && !c.hasRest {
			return err
		}
	}
	c.start, c.line = nil, c.line+1
	for cells, quoted, previous := 0, false, c.separator; len(c.start) < headBytes; {
		next, err := c.buffered.ReadByte()
		if err != nil && (len(c.start) == 0 || !errors.Is(err, io.EOF)) {
			return err
		}
		if quoted = quoted != (next == c.quote); !quoted && c.isSeparator(next) && (c.separator != ' ' || !c.isSeparator(previous)) {
			cells++
		}
		if c.hasRest = cells == keptCells; c.hasRest || next == '\n' || err != nil {
			c.start = append(c.start, '\n')
			return nil
		}
		c.start, previous = append(c.start, next), next
	}
	return fmt.Errorf("line %d has far fewer cells than the lines before it, and far longer ones", c.line)
}

// rest passes on the other cells of a line, as blocks that are yet to be split.
func (c *cutter) rest(line int64, yield func(*table.Block, error) bool) {
	for c.line < line {
		if err := c.nextLine(); err != nil {
			yield(nil, err)
			return
		}
	}
	b := &table.Block{FirstLine: line}
	var unfinished []byte
	for c.hasRest {
		piece, err := c.buffered.ReadSlice('\n')
		if c.hasRest = errors.Is(err, bufio.ErrBufferFull); c.hasRest || errors.Is(err, io.EOF) {
			err = nil
		}
		b.Text, b.Rows, b.Spans = append(append(b.Text[:0], unfinished...), piece...), b.Rows[:0], b.Spans[:0]
		if end := bytes.LastIndexByte(b.Text, c.separator); c.hasRest && end < 0 {
			err = errors.New("a cell is too long for a number")
		} else if c.hasRest {
			b.Text, unfinished = b.Text[:end], append(unfinished[:0], b.Text[end+1:]...)
		}
		if !yield(b, err) {
			return
		}
	}
}
