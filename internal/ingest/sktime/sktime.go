// Package sktime reads the .ts files of sktime, aeon and the UCR and UEA archives: a header, and then a line for
// each case with its channels and its label between colons.
package sktime

import (
	"bytes"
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
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// Format is the [raw.Format] of .ts files.
type Format struct{}

// Name implements [raw.Format].
func (Format) Name() string { return "sktime .ts" }

// Detect implements [raw.Format]. The extension alone may also be a video's or a program's.
func (Format) Detect(f *raw.File, head []byte) raw.Match {
	head = bytes.ToLower(bytes.TrimSpace(delimited.DecodeHead(head)))
	hasLine := func(start string) bool {
		return bytes.HasPrefix(head, []byte(start)) || bytes.Contains(head, []byte("\n"+start)) || bytes.Contains(head, []byte("\r"+start))
	}
	switch {
	case hasLine("@problemname") || f.Ext() == ".ts" && (hasLine("@data") || hasLine("#") || hasLine("%")):
		return raw.Certain
	case f.Ext() == ".ts":
		return raw.Possible
	}
	return raw.NoMatch
}

type reader struct {
	file  *raw.File
	opts  *raw.Options
	codes table.Codes

	inData, timed bool
	// labelled says that each case ends in a class, or, if isTarget is set, in a number.
	labelled, isTarget bool
	classes            []string
	// dimensions and length are 0 until the header or the first case gives them.
	dimensions, length int
	equalLength        bool

	layout *stamp.Layout
	placer timeline.Placer
	cases  int
}

// Read implements [raw.Format].
func (Format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) (err error) {
	r := &reader{file: f, opts: opts, codes: table.Codes{File: f, Options: opts}}
	if opts.Freq != "" {
		if r.placer.Step, err = period.Parse(opts.Freq); err != nil {
			return fmt.Errorf("--freq: %w", err)
		}
	}
	for line, err := range delimited.Lines(ctx, f, opts, true) {
		var record *raw.Record
		switch {
		case err != nil:
			return err
		case line.Text[0] == '#' || line.Text[0] == '%':
		case !r.inData:
			err = r.readHeader(ctx, string(line.Text))
		default:
			record, err = r.readCase(ctx, line)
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
	if r.cases == 0 {
		return errors.New("the file has no cases after a line @data")
	}
	r.placer.Note(f)
	return r.codes.Check()
}

func (r *reader) readHeader(ctx context.Context, line string) (err error) {
	words := append(strings.Fields(cell.Text([]byte(line))), "")
	isTrue := strings.EqualFold(words[1], "true")
	switch keyword := strings.ToLower(words[0]); keyword {
	case "@timestamps":
		r.timed = isTrue
	case "@equallength":
		r.equalLength = isTrue
	case "@serieslength":
		r.length, _ = strconv.Atoi(words[1])
	case "@dimensions", "@dimension":
		r.dimensions, _ = strconv.Atoi(words[1])
	case "@classlabel":
		r.labelled = r.labelled || isTrue
		for _, class := range words[min(2, len(words)):] {
			if isTrue && class != "" && !slices.Contains(r.classes, class) {
				r.classes = append(r.classes, class)
			}
		}
	case "@targetlabel":
		r.labelled, r.isTarget = r.labelled || isTrue, isTrue
	case "@data":
		if r.inData = true; r.timed {
			if r.layout, err = r.findLayout(ctx); err == nil {
				r.layout.FirstYear = r.opts.FirstYear
			}
		}
	default:
		if !strings.HasPrefix(keyword, "@") {
			return fmt.Errorf("%s comes before the line @data, but is neither a comment nor part of the header", cell.Quote([]byte(line)))
		}
	}
	return err
}

// splitCase cuts a line at the colons that are outside brackets.
func splitCase(text []byte) (parts [][]byte) {
	if bytes.IndexByte(text, '(') < 0 {
		return bytes.Split(text, []byte(":"))
	}
	inside, start := false, 0
	for i, c := range text {
		if c == '(' || c == ')' {
			inside = c == '('
		} else if c == ':' && !inside {
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func (r *reader) readCase(ctx context.Context, line delimited.Line) (record *raw.Record, err error) {
	parts := splitCase(line.Text)
	var label []byte
	if r.labelled {
		if len(parts) == 1 {
			return nil, errors.New("the case has no label after a colon, although the header promises one; the file may be cut short")
		}
		parts, label = parts[:len(parts)-1], cell.Trim(parts[len(parts)-1])
	} else if len(parts) > 1 && len(parts[len(parts)-1]) == 0 && len(parts) != r.dimensions {
		parts = parts[:len(parts)-1]
	}
	if r.cases++; r.dimensions <= 0 {
		r.dimensions = len(parts)
	}
	if len(parts) != r.dimensions {
		return nil, fmt.Errorf("the case has %s, but the file has %d; look for a colon too many or too few", cell.Count(len(parts), "channel"), r.dimensions)
	}
	if r.timed {
		record, err = r.readTimed(ctx, parts)
	} else {
		record, err = r.readUntimed(parts, line.Unfinished && !r.labelled)
	}
	if err != nil {
		return nil, err
	}
	if len(record.Channels) == 0 {
		return nil, errors.New("the case has no values")
	}
	record.Split = raw.SplitOf(r.file.Stem())
	return record, r.setLabel(record, label)
}

func channelName(dimension int) string { return "dim_" + strconv.Itoa(dimension) }

func (r *reader) readUntimed(parts [][]byte, mayBeCut bool) (*raw.Record, error) {
	record := &raw.Record{}
	var axis *timef.Axis
	for dimension, text := range parts {
		if text = bytes.TrimSuffix(cell.Trim(text), []byte(",")); len(text) == 0 {
			continue
		}
		name := channelName(dimension)
		vector := r.codes.Vector(name)
		err := vector.AppendAll(text, ',')
		if err == nil {
			err = r.checkLength(vector.Len(), mayBeCut)
		}
		n := int64(vector.Len())
		if err == nil && (axis == nil || n != record.Channels[len(record.Channels)-1].Values.Len()) {
			axis, err = r.placer.Step.Axis(nil, n)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		record.Channels = append(record.Channels, raw.Channel{Name: name, DType: timef.Float64, Axis: axis, Values: timef.ValuesOf(r.codes.Remove(vector.Take(), name))})
	}
	return record, nil
}

func (r *reader) checkLength(n int, mayBeCut bool) error {
	switch {
	case r.length <= 0:
		r.length = n
	case !r.equalLength || n == r.length:
	case mayBeCut && n < r.length && !r.opts.KeepsPartial():
		return fmt.Errorf("the file ends after %d of the %d values that each series has; --keep-partial keeps those", n, r.length)
	default:
		r.file.Notef("not all series have %d values, although the header says that they are equally long", r.length)
	}
	return nil
}

func (r *reader) setLabel(record *raw.Record, text []byte) error {
	field := raw.Field{Name: "label", Value: cell.Text(text)}
	switch value, kind := cell.Number(text, '.'); {
	case !r.labelled:
		return nil
	case r.isTarget && kind != cell.NotNumber:
		field.Value = value
	case slices.Contains(r.classes, cell.Text(text)):
	case cell.IsMissing(text):
		r.file.Notef("some cases have no label")
		return nil
	case r.isTarget:
		return fmt.Errorf("the target %s is not a number", cell.Quote(text))
	case len(r.classes) > 0:
		class := slices.IndexFunc(r.classes, func(class string) bool {
			number, classKind := cell.Plain([]byte(class), '.')
			return strings.EqualFold(class, cell.Text(text)) || kind != cell.NotNumber && classKind != cell.NotNumber && number == value
		})
		if class < 0 {
			return fmt.Errorf("the label %s is not among those of @classLabel (%s); add it there, or correct it", cell.Quote(text), strings.Join(r.classes, " "))
		}
		field.Value = r.classes[class]
	}
	record.Fields, record.Label, record.Classes = []raw.Field{field}, field.Name, r.classes
	return nil
}
