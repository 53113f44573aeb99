// Package exported reads the table of values that Timeloom exports. The table states each signal's type, unit and
// axis, so nothing is inferred and the signals come back as they were.
package exported

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Format is the exported table of values, in any format of package codec.
type Format struct{}

// Name implements raw.Format.
func (Format) Name() string { return "exported values" }

// Detect implements raw.Format.
func (Format) Detect(f *raw.File, head []byte) raw.Match {
	format, err := codecOf(f)
	if err != nil {
		return raw.NoMatch
	}
	// Most tables are others, and are passed over without decoding anything.
	if _, isParquet := format.(codec.Parquet); isParquet {
		head = tail(f)
	}
	if !bytes.Contains(head, []byte(columnNames[colPeriod])) {
		return raw.NoMatch
	}
	match := raw.NoMatch
	_ = eachRow(f, func(row codec.Object) error { // what cannot be read is left to the other formats
		if hasColumns(row) {
			match = raw.Certain
		}
		return io.EOF
	})
	return match
}

func tail(f *raw.File) []byte {
	file, err := f.Open()
	if err != nil {
		return nil
	}
	data := make([]byte, min(file.Size(), 16<<10))
	n, _ := file.ReadAt(data, file.Size()-int64(len(data)))
	return data[:n]
}

func hasColumns(row codec.Object) bool {
	return len(row) >= len(columnNames) &&
		slices.EqualFunc(row[:len(columnNames)], columnNames, func(member codec.Member, name string) bool { return member.Key == name })
}

func codecOf(f *raw.File) (codec.Codec, error) {
	format, err := codec.ForFile(f.Base())
	return withObjects(format), err
}

func withObjects(format codec.Codec) codec.Codec {
	if csv, ok := format.(codec.CSV); ok {
		csv.AsObjects = true
		return csv
	}
	return format
}

func eachRow(f *raw.File, visit func(codec.Object) error) error {
	format, err := codecOf(f)
	if err != nil {
		return err
	}
	var input io.Reader
	if _, needsSeeking := format.(codec.Parquet); needsSeeking {
		input, err = f.Open()
	} else {
		var stream io.ReadCloser
		if stream, err = f.Stream(); err == nil {
			defer stream.Close()
		}
		input = stream
	}
	if err != nil {
		return err
	}
	n := 0
	for row, err := range format.ReadRows(input) {
		if n++; err != nil {
			return err
		}
		object, isObject := row.(codec.Object)
		if isObject && len(object) == 0 { // a blank line
			continue
		}
		if err := visit(object); err != nil {
			return fmt.Errorf("row %d: %w", n, err)
		}
	}
	return nil
}

// Read implements raw.Format.
func (Format) Read(ctx context.Context, f *raw.File, _ *raw.Options, emit func(*raw.Record) error) error {
	t := newTable(f)
	err := eachRow(f, func(object codec.Object) error {
		if !hasColumns(object) {
			return errors.New("it lacks some of the columns of exported values; the file may be cut short")
		}
		return t.add(ctx, object)
	})
	if err != nil {
		return err
	}
	return t.emit(emit)
}
