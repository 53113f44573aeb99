package delimited

import (
	"bytes"
	"context"
	"io"
	"iter"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/text"
)

// Line is a line of a text file that is not blank.
type Line struct {
	// Text is trimmed UTF-8, and valid until the next line is read.
	Text   []byte
	Number int64
	// Unfinished marks a last line without a line end, which may have been cut short.
	Unfinished bool
}

// Lines reads a text file in any of the encodings and with any of the line ends that a table may have.
func Lines(ctx context.Context, f *raw.File, opts *raw.Options, reportsProgress bool) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		r := &reader{file: f, open: func() (io.ReadCloser, error) { return Open(f, opts) }, reports: reportsProgress}
		head, err := r.head()
		if err != nil {
			yield(Line{}, err)
			return
		}
		r.returns = endsLinesWithReturn(head)
		for b, err := range r.blocks(ctx) {
			if err != nil {
				yield(Line{}, err)
				return
			}
			number := b.FirstLine
			for whole := range bytes.Lines(b.Text) {
				line := Line{Text: cell.Trim(whole), Number: number, Unfinished: whole[len(whole)-1] != '\n'}
				// Comments are often in another encoding, and are not stored.
				if len(line.Text) > 0 && line.Text[0] != '#' && line.Text[0] != '%' {
					if err := text.Check(line.Text, number); err != nil {
						yield(Line{}, err)
						return
					}
				}
				if number++; len(line.Text) > 0 && !yield(line, nil) {
					return
				}
			}
			b.Release()
		}
	}
}
