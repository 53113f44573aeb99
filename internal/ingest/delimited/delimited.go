// Package delimited reads CSV and its relatives: it finds the separator and the quotes, and cuts
// the text into blocks that can be split into cells in parallel.
//
// encoding/csv is not used because it reads one row at a time into new strings, several times slower.
package delimited

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/text"
)

// Detect says whether a file is delimited text.
func Detect(f *raw.File, head []byte) raw.Match {
	text := DecodeHead(head)
	binary := bytes.Count(text, []byte{0}) > len(text)/20
	switch ext := f.Ext(); {
	case ext == ".csv" || ext == ".tsv" || ext == ".tab" || ext == ".psv":
		return raw.Likely
	case binary || len(text) == 0:
		return raw.NoMatch
	case slices.Contains([]string{".txt", ".dat", ".data", ".log", ".asc", ""}, ext) && !strings.HasPrefix(strings.ToLower(f.Stem()), "readme"):
		if end := bytes.LastIndexByte(text, '\n'); end > 0 {
			text = text[:end]
		}
		if _, values := sniff(text, usualSeparators+" "); values >= 0.5 && ext != "" {
			return raw.Likely
		}
	}
	return raw.Possible
}

// Source returns the rows of a file of delimited text.
func Source(f *raw.File, opts *raw.Options) (*table.Source, error) {
	r := &reader{file: f, open: func() (io.ReadCloser, error) { return Open(f, opts) }, reports: true}
	head, err := r.head()
	if err != nil {
		return nil, err
	}
	if err := raw.Foreign(head); err != nil {
		return nil, err
	}
	// A logger that loses power leaves zeros after its last row.
	if text := bytes.TrimRight(head, "\x00"); bytes.Count(text, []byte{0}) > len(text)/4 || bytes.HasPrefix(head, []byte("PK\x03\x04")) || isNoise(head) {
		return nil, errors.New("the file is not text in UTF-8; give --encoding utf-16-le if it is UTF-16, or save a workbook as .xlsx or CSV")
	}
	if r.returns = endsLinesWithReturn(head); r.returns {
		replaceReturns(head)
	}
	separators := usualSeparators + rareSeparators
	if hint := hintLine.FindSubmatch(head); hint != nil {
		separators, r.skip, head = string(hint[1]), len(hint[0])-1, head[len(hint[0]):]
	}
	if opts.Separator != "" {
		separator, err := parseSeparator(opts.Separator)
		if err != nil {
			return nil, err
		}
		separators = string([]byte{separator})
	}
	if r.wrapped = isWrapped(head, separators); r.wrapped {
		head = unwrap(head)
	}
	r.dialect, _ = sniff(head, separators)
	if strings.IndexByte(rareSeparators[1:], r.separator) >= 0 && opts.Separator == "" {
		f.Notef("cells are taken to be separated by %q (--separator)", r.separator)
	}
	source := &table.Source{Blocks: r.blocks, Split: r.splitChecked, Noun: "line", Semicolons: r.separator == ';', Commas: r.separator == ',', Spaces: r.separator == ' '}
	if !r.returns && r.hasLongRows(head) {
		source.Rest = r.cutRows()
	}
	return source, nil
}

// isNoise reports whether a file starts with many different control characters, as compressed or binary data does.
func isNoise(head []byte) bool {
	var seen uint32
	for _, c := range head[:min(len(head), 512)] {
		if c < ' ' {
			seen |= 1 << c
		}
	}
	return bits.OnesCount32(seen) > 10
}

// Sheet returns the rows of a spreadsheet that has been written as comma-separated UTF-8, one line for each row.
func Sheet(f *raw.File, open func() (io.ReadCloser, error)) *table.Source {
	r := &reader{file: f, open: open, dialect: dialect{',', '"'}}
	return &table.Source{Blocks: r.blocks, Split: r.split, Noun: "row", Sheet: true}
}

type reader struct {
	file *raw.File
	open func() (io.ReadCloser, error)
	dialect
	// returns says that lines end in a carriage return alone, and skip how many bytes at the start are no cells.
	returns bool
	skip    int
	// wrapped says that lines need [unwrap].
	wrapped bool
	// reports says that progress is told, and reported how far.
	reports  bool
	reported int64
	// measured says that no line is past the limit.
	measured bool
}

const (
	// The first block, which is the sample, has blockBytes. Later ones shrink to blockRows, or at most to
	// smallBlockBytes, so that they stay in a core's cache between reading, splitting and parsing.
	blockBytes      = 512 << 10
	smallBlockBytes = 128 << 10
	blockRows       = 1024
	// tailBytes of text are always left for the next block, so that the last has the whole footer.
	tailBytes = 8 << 10
	// headBytes is the most that the dialect is told from.
	headBytes = 4 << 20
	// longestRow bounds the memory that a quote without its partner can take.
	longestRow = 256 << 20
)

// head returns the start of the text, with some whole lines if the file has them.
func (r *reader) head() ([]byte, error) {
	stream, err := r.open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var head []byte
	for size, ended := 128<<10, false; !ended && size <= headBytes && bytes.Count(head, []byte("\n"))+bytes.Count(head, []byte("\r")) < 8; size *= 2 {
		if head, ended, err = fill(stream, head, size); err != nil {
			return nil, err
		}
	}
	return head, nil
}

// fill reads until text has size bytes, taking no more memory than a short file needs.
func fill(stream io.Reader, text []byte, size int) (filled []byte, ended bool, err error) {
	for len(text) < size {
		if len(text) == cap(text) {
			text = slices.Grow(text, min(size-len(text), max(16<<10, 3*len(text))))
		}
		n, err := stream.Read(text[len(text):min(cap(text), size)])
		if text = text[:len(text)+n]; errors.Is(err, io.EOF) {
			return text, true, nil
		} else if err != nil {
			return nil, false, fmt.Errorf("the file is damaged or cut short: %w", err)
		}
	}
	return text, false, nil
}

func (r *reader) blocks(ctx context.Context) iter.Seq2[*table.Block, error] {
	return func(yield func(*table.Block, error) bool) {
		stream, err := r.open()
		if err != nil {
			yield(nil, err)
			return
		}
		defer stream.Close()
		var rest []byte
		var read int64
		for line, size := int64(1), blockBytes; ; {
			b := table.NewBlock()
			b.FirstLine = line
			end, err := r.readRows(ctx, stream, b, rest, size)
			if err != nil {
				yield(nil, err)
				return
			}
			b.Text, rest = b.Text[:end], append(rest[:0], b.Text[end:]...)
			if read == 0 {
				copy(b.Text, bytes.Repeat([]byte(" "), r.skip))
			}
			line, read = line+int64(bytes.Count(b.Text, []byte("\n"))), read+int64(end)
			size = int(min(max(blockRows*read/line, smallBlockBytes), blockBytes))
			if r.reports && read > r.reported {
				r.file.Advance(read - r.reported)
				r.reported = read
			}
			if last := b.Last; !yield(b, nil) || last {
				return
			}
		}
	}
}

// readRows fills a block's text with rest and at least so many fresh bytes, and returns where its whole rows end.
// The first block has enough rows to find the header by.
func (r *reader) readRows(ctx context.Context, stream io.Reader, b *table.Block, rest []byte, fresh int) (end int, err error) {
	const firstRows, firstBytes = 64, 8 << 20
	b.Text = append(b.Text, rest...)
	for size := len(rest) + fresh; len(b.Text) <= longestRow+tailBytes; size = min(2*size, longestRow+2*tailBytes) {
		if size > firstBytes && !r.measured {
			if err := r.measureLines(ctx); err != nil {
				return 0, err
			}
		}
		if b.Text, b.Last, err = fill(stream, b.Text, size); err != nil || ctx.Err() != nil {
			return 0, errors.Join(err, ctx.Err())
		}
		if r.returns && b.Last {
			replaceReturns(b.Text)
		} else if r.returns {
			replaceReturns(bytes.TrimSuffix(b.Text, []byte("\r")))
		}
		if b.Last {
			return len(b.Text), nil
		}
		end = r.lastRowEnd(b.Text, len(b.Text)-tailBytes)
		if end > 0 && (b.FirstLine > 1 || size > firstBytes || bytes.Count(b.Text[:end], []byte("\n")) >= firstRows) {
			return end, nil
		}
	}
	return 0, fmt.Errorf("line %d: the row is longer than %d MiB; look for a quote that is never closed", b.FirstLine, longestRow>>20)
}

func (r *reader) splitChecked(b *table.Block) error {
	if err := text.Check(b.Text, b.FirstLine); err != nil {
		return err
	}
	if r.wrapped {
		b.Text = unwrap(b.Text)
	}
	return r.split(b)
}
