// Package tsf reads the .tsf files of the Monash forecasting archive: a header that lists attributes, and then
// a line for each series with its attributes and values.
package tsf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// Format is the [raw.Format] of .tsf files.
type Format struct{}

// Name implements [raw.Format].
func (Format) Name() string { return "Monash .tsf" }

// Detect implements [raw.Format].
func (Format) Detect(f *raw.File, head []byte) raw.Match {
	head = bytes.ToLower(delimited.DecodeHead(head))
	if f.Ext() == ".tsf" || bytes.Contains(head, []byte("\n@attribute ")) && bytes.Contains(head, []byte("\n@equallength ")) {
		return raw.Certain
	}
	return raw.NoMatch
}

type attribute struct{ name, kind string }

type reader struct {
	file  *raw.File
	opts  *raw.Options
	codes table.Codes

	attributes []attribute
	// start is the place of the attribute that dates the first value, or -1.
	start       int
	step        period.Step
	horizon     int64
	equalLength bool
	layout      *stamp.Layout

	firstLength int
}

// Read implements [raw.Format].
func (Format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	r := &reader{file: f, opts: opts, codes: table.Codes{File: f, Options: opts}}
	for line, err := range delimited.Lines(ctx, f, opts, true) {
		var record *raw.Record
		switch {
		case err != nil:
			return err
		case line.Text[0] == '#':
		case r.layout == nil:
			err = r.readHeader(string(line.Text))
		default:
			record, err = r.readSeries(line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		if record != nil {
			if err := emit(record); err != nil {
				return err
			}
		}
	}
	if r.firstLength == 0 {
		return errors.New("the file has no series after a line @data")
	}
	return r.codes.Check()
}

func (r *reader) readHeader(line string) (err error) {
	words := strings.Fields(line)
	value := strings.Join(words[1:], " ")
	switch keyword := strings.ToLower(words[0]); keyword {
	case "@attribute":
		kind := strings.ToLower(words[len(words)-1])
		if len(words) < 3 || kind != "string" && kind != "numeric" && kind != "date" {
			return fmt.Errorf("%q is not a name and then string, numeric or date", value)
		}
		r.attributes = append(r.attributes, attribute{strings.Join(words[1:len(words)-1], " "), kind})
	case "@frequency":
		if r.step, err = period.Parse(value); err != nil && r.opts.Freq == "" {
			return fmt.Errorf("%w, with --freq", err)
		}
	case "@horizon":
		if r.horizon, err = strconv.ParseInt(value, 10, 64); err != nil {
			r.file.Notef("@horizon %q is not a number, and is not stored", value)
		}
	case "@equallength":
		r.equalLength = strings.EqualFold(value, "true")
	case "@data":
		return r.endHeader()
	default:
		if keyword[0] != '@' {
			return fmt.Errorf("%s comes before the line @data, but is neither a comment nor part of the header", cell.Quote([]byte(line)))
		}
	}
	return nil
}

func (r *reader) endHeader() error {
	zone, err := stamp.LoadZone(r.opts.Timezone)
	if err != nil {
		return err
	}
	if r.opts.Freq != "" {
		if r.step, err = period.Parse(r.opts.Freq); err != nil {
			return fmt.Errorf("--freq: %w", err)
		}
	}
	r.step = r.step.In(zone)
	if r.start = slices.Index(r.attributes, attribute{"start_timestamp", "date"}); r.start < 0 {
		r.start = slices.IndexFunc(r.attributes, func(a attribute) bool { return a.kind == "date" })
	}
	if r.step == (period.Step{}) {
		r.start = -1
		r.file.Notef("there is no @frequency, so the values have only their order (--freq)")
	} else if r.start < 0 && r.step.IsCalendar() {
		r.file.Notef("steps of %s have no length without a date, so the values have only their order", r.step)
	}
	if r.layout, err = stamp.NewLayout(cmp.Or(r.opts.DateFormat, "ymd"), zone); err == nil {
		r.layout.FirstYear = r.opts.FirstYear
	}
	return err
}

func (r *reader) readSeries(line delimited.Line) (*raw.Record, error) {
	parts := bytes.Split(line.Text, []byte(":"))
	// The format writes a clock time with hyphens, but people write it with colons.
	if date := slices.IndexFunc(r.attributes, func(a attribute) bool { return a.kind == "date" }); date >= 0 && len(parts) == len(r.attributes)+3 {
		parts = slices.Replace(parts, date, date+3, bytes.Join(parts[date:date+3], []byte(":")))
	}
	if len(parts) != len(r.attributes)+1 {
		return nil, fmt.Errorf("%s between colons, but the header lists %s before the values", cell.Count(len(parts), "part"), cell.Count(len(r.attributes), "attribute"))
	}
	record := &raw.Record{}
	for i, text := range parts[:len(r.attributes)] {
		if err := r.readAttribute(record, i, cell.Trim(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", r.attributes[i].name, err)
		}
	}
	if r.horizon > 0 {
		record.Fields = append(record.Fields, raw.Field{Name: "horizon", Value: r.horizon})
	}
	values := bytes.TrimSuffix(parts[len(r.attributes)], []byte(","))
	if len(values) == 0 {
		return nil, errors.New("the series has no values")
	}
	vector := r.codes.Vector("value")
	if err := vector.AppendAll(values, ','); err != nil {
		return nil, err
	}
	if err := r.checkLength(vector.Len(), line.Unfinished); err != nil {
		return nil, err
	}
	axis, err := r.step.Axis(record.Start, int64(vector.Len()))
	record.Channels = []raw.Channel{{Name: "value", DType: timef.Float64, Axis: axis, Values: timef.ValuesOf(r.codes.Remove(vector.Take(), "value"))}}
	return record, err
}

func (r *reader) readAttribute(record *raw.Record, i int, text []byte) error {
	field := raw.Field{Name: r.attributes[i].name, Value: cell.Text(text)}
	switch {
	case i == r.start:
		r.opts.UseForStamp(text)
		first, ok := r.layout.Parse(text)
		if !ok {
			return fmt.Errorf("%s %s", cell.Quote(text), r.layout.Explain(text))
		}
		record.Start, record.Zoneless = first.Frame.Start(r.step.Origin(first.Micros))
		return nil
	case len(text) == 0:
		return nil
	case r.attributes[i].kind == "numeric":
		field.Value = raw.Cell(text)
	}
	record.Fields = append(record.Fields, field)
	return nil
}

func (r *reader) checkLength(n int, unfinished bool) error {
	switch {
	case r.firstLength == 0:
		r.firstLength = n
	case !r.equalLength || n == r.firstLength:
	case unfinished && n < r.firstLength && !r.opts.KeepsPartial():
		return fmt.Errorf("the file ends after %d of the %d values that each series has; --keep-partial keeps those", n, r.firstLength)
	default:
		r.file.Notef("the series differ in length, although the header says that they do not")
	}
	return nil
}
