// Package tablefile lists the file formats that hold tables, both to import them and to read a small one whole.
package tablefile

import (
	"context"
	"io"

	"github.com/timeloom/timeloom/internal/ingest/columnar"
	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/jsonl"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/where"
	"github.com/timeloom/timeloom/internal/ingest/xlsx"
)

// format is a kind of file whose content is a table.
type format struct {
	name   string
	detect func(f *raw.File, head []byte) raw.Match
	source func(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error)
	// flags describe this kind of table and not every other.
	flags []string
}

var text = &format{"delimited text", delimited.Detect, func(_ context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	return delimited.Source(f, opts)
}, []string{"--separator", "--header", "--decimal"}}

var (
	parquet  = &format{"Parquet", columnar.DetectParquet, columnar.Parquet, nil}
	arrow    = &format{"Arrow", columnar.DetectArrow, columnar.Arrow, nil}
	workbook = &format{"Excel", xlsx.Detect, xlsx.Source, []string{"--sheet", "--header", "--decimal"}}
	objects  = &format{"JSON Lines", jsonl.Detect, jsonl.Source, []string{"--header", "--decimal"}}

	shallowObjects = &format{"JSON Lines", jsonl.Detect, jsonl.ShallowSource, nil}
)

// Formats returns the formats of tables, with delimited text last, since any text may be that.
func Formats() []raw.Format {
	return []raw.Format{parquet, arrow, workbook, gluonTS{objects}, text}
}

// New returns a further format of tables.
func New(name string, detect func(*raw.File, []byte) raw.Match, source func(context.Context, *raw.File, *raw.Options) (*table.Source, error)) raw.Format {
	return &format{name, detect, source, nil}
}

// gluonTS is JSON Lines as a [raw.Bundle] with the metadata beside them.
type gluonTS struct{ *format }

func (gluonTS) Companions(f *raw.File, _ *raw.Options) []*raw.File {
	if metadata := jsonl.Metadata(f); metadata != nil {
		return []*raw.File{metadata}
	}
	return nil
}

func (t *format) Name() string { return t.name }

func (t *format) Detect(f *raw.File, head []byte) raw.Match { return t.detect(f, head) }

func (t *format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	return Run(ctx, &table.Job{
		Parts: []*table.Part{NewPart(t, f, opts)}, Options: opts, File: f,
		Emit: func(record *raw.Record, _ []*table.Part) error { return emit(record) },
	})
}

// NewPart returns a file in one of [Formats] as a part of a table.
func NewPart(of raw.Format, f *raw.File, opts *raw.Options) *table.Part {
	t := of.(interface{ own() *format }).own()
	return &table.Part{File: f, Open: func(ctx context.Context) (*table.Source, error) {
		opts.Use(t.flags...)
		return t.source(ctx, f, opts)
	}}
}

func (t *format) own() *format { return t }

// Run does a job, with the rows that --where selects.
func Run(ctx context.Context, job *table.Job) error {
	if job.Options.Where != "" {
		condition, err := where.New(ctx, job.Options.Where)
		if err != nil {
			return err
		}
		defer condition.Close()
		for _, part := range job.Parts {
			open := part.Open
			part.Open = func(ctx context.Context) (*table.Source, error) {
				source, err := open(ctx)
				if err == nil {
					source.Where = condition
				}
				return source, err
			}
		}
	}
	return job.Run(ctx)
}

// Read returns a whole table in any of the formats. Of the options it takes those about values, since the
// others describe the files being imported. Of the rows that could be the header, one with a wanted name is taken.
func Read(ctx context.Context, f *raw.File, opts *raw.Options, wanted ...string) (*table.Whole, error) {
	stream, err := f.Stream()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	head, err := io.ReadAll(io.LimitReader(stream, raw.HeadBytes))
	if err != nil {
		return nil, err
	}
	best, bestMatch := text, raw.NoMatch
	for _, t := range []*format{parquet, arrow, workbook, shallowObjects, text} {
		if match := t.detect(f, head); match > bestMatch {
			best, bestMatch = t, match
		}
	}
	opts = &raw.Options{
		Decimal: opts.Decimal, Encoding: opts.Encoding, Missing: opts.Missing, Text: opts.Text, Lists: opts.Lists, Threads: opts.Threads, Effects: opts.Effects,
	}
	opts.Use("--decimal")
	source, err := best.source(ctx, f, opts)
	if err != nil {
		return nil, err
	}
	source.Aside = true
	return table.Read(ctx, f, source, opts, wanted)
}
