package external

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"syscall"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/numpy"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/tablefile"
	"github.com/timeloom/timeloom/timef"
)

// request names files in hexadecimal, since a path need not be UTF-8.
type request struct {
	Reader      string   `json:"reader"`
	Path        string   `json:"path"`
	Scratch     string   `json:"scratch"`
	Arrays      []string `json:"arrays"`
	Time        string   `json:"time"`
	KeepPartial bool     `json:"keep_partial"`
}

// reply describes the scratch file, which holds the channels of records, the arrays of groups, or a table in Arrow's format.
type reply struct {
	Error       string
	Errno       syscall.Errno
	Uninstalled bool
	Notes       []string
	// Partial says that the file is cut short, and that --keep-partial has kept what is whole.
	Partial bool

	Records []record
	Groups  []group
	Table   *struct {
		Time   string
		Series []string
	}
}

type record struct {
	// Rate is a fraction, in hertz.
	Rate     *big.Rat
	Steps    int64
	Start    *int64
	Zoneless bool
	Label    string
	Fields   fields
	Events   []raw.Event
	Channels []struct {
		Name, Unit string
		DType      timef.DType
		Offset     int64
		IsTrigger  bool `json:"is_trigger"`
		Metadata   map[string]any
	}
}

type group struct {
	Name   string
	Fields fields
	Arrays []struct {
		Name, Path, Unit string
		Offset, Size     int64
	}
}

type fields []struct {
	Name   string
	Value  any
	IsCell bool `json:"is_cell"`
}

func (all fields) raw() (converted []raw.Field) {
	for _, field := range all {
		value := field.Value
		switch given := value.(type) {
		case nil:
			continue
		case json.Number:
			value = raw.Cell(given)
		case string:
			if field.IsCell {
				value = raw.Cell(given)
			}
		case []any:
			texts := make([]string, len(given))
			for i, item := range given {
				texts[i] = fmt.Sprint(item)
			}
			value = texts
		}
		converted = append(converted, raw.Field{Name: field.Name, Value: value})
	}
	return converted
}

// ErrUninstalled says that no file of a format can be read here, so that --skip-bad must not hide it.
var ErrUninstalled = errors.New("a library is not installed")

type uninstalledError string

func (e uninstalledError) Error() string        { return string(e) }
func (e uninstalledError) Is(target error) bool { return target == ErrUninstalled }

// convert has a helper read f into the file at scratch.
func (t *Format) convert(ctx context.Context, f *raw.File, opts *raw.Options, scratch string) (*reply, error) {
	command := helperCommand()
	if command == nil {
		return nil, uninstalledError(fmt.Sprintf("this is %s, which is read through Python; run pip install 'timeloom[%s]' and use the "+
			"timeloom command that it installs, or set TIMELOOM_PYTHON to that Python", t.name, t.extra))
	}
	path, err := filepath.Abs(f.Path)
	if err == nil && !t.IsRecording() && f.Base() != filepath.Base(f.Path) {
		path, err = unpacked(ctx, f)
	}
	if err != nil {
		return nil, err
	}
	if scratch, err = filepath.Abs(scratch); err != nil {
		return nil, err
	}
	h, err := takeHelper(command)
	if err != nil {
		return nil, uninstalledError("Python cannot be started to read it: " + err.Error())
	}
	if !t.IsRecording() {
		opts.Use("--arrays")
	}
	asked := request{t.reader, hex.EncodeToString([]byte(path)), hex.EncodeToString([]byte(scratch)), opts.Arrays, opts.Time, opts.KeepPartial}
	answer := &reply{}
	switch err := h.exchange(ctx, asked, answer); {
	case err != nil:
		return nil, err
	case answer.Uninstalled:
		return nil, uninstalledError(answer.Error)
	case answer.Errno == syscall.ENOSPC:
		return nil, answer.Errno
	case answer.Error != "":
		return nil, errors.New(answer.Error)
	case answer.Partial:
		opts.Use("--keep-partial")
	}
	return answer, nil
}

func unpacked(ctx context.Context, f *raw.File) (string, error) {
	stream, err := f.Stream()
	if err != nil {
		return "", err
	}
	defer stream.Close()
	plain, err := f.Scratch()
	if err != nil {
		return "", err
	}
	if _, err := frames.Copy(ctx, plain, stream); err != nil {
		return "", err
	}
	return filepath.Abs(plain.Name())
}

func (r *reply) tell(f *raw.File) {
	for _, note := range r.Notes {
		f.AddNote(raw.Note{Kind: note[:min(len(note), 30)], Text: note})
	}
}

// Read emits the records of a file.
func (t *Format) Read(ctx context.Context, f *raw.File, opts *raw.Options, emit func(*raw.Record) error) error {
	scratch, err := f.Scratch()
	if err != nil {
		return err
	}
	answer, err := t.convert(ctx, f, opts, scratch.Name())
	if err != nil {
		return err
	}
	answer.tell(f)
	if f.HeldTable = answer.Table != nil; f.HeldTable {
		return tablefile.New(t.name, t.Detect, func(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
			return tableIn(ctx, f, opts, scratch)
		}).Read(ctx, f, opts, emit)
	}
	for _, described := range answer.Records {
		record, err := described.in(scratch)
		if err == nil {
			err = emit(record)
		}
		if err != nil {
			return err
		}
	}
	for _, g := range answer.Groups {
		if err := g.read(ctx, f, opts, scratch, emit); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) in(scratch *os.File) (*raw.Record, error) {
	period, err := timef.PeriodOfRate(r.Rate)
	if err != nil {
		return nil, err
	}
	record := &raw.Record{Start: r.Start, Zoneless: r.Zoneless, Label: r.Label, Fields: r.Fields.raw(), Events: r.Events}
	for i := range record.Events {
		record.Events[i].Name = "annotation"
		for name, value := range record.Events[i].Metadata {
			if number, isNumber := value.(json.Number); isNumber {
				record.Events[i].Metadata[name] = numberOf(number)
			}
		}
	}
	axis := timef.RegularAxis(period)
	for _, c := range r.Channels {
		width := c.DType.Tensor().Size()
		values := &frames.Decoded{Lane: frames.LaneOf(scratch, c.Offset, r.Steps*int64(width)), Width: width, DType: c.DType}
		channel := raw.Channel{Name: c.Name, Unit: c.Unit, DType: c.DType, Axis: axis, Values: values, Metadata: c.Metadata}
		if c.IsTrigger {
			channel.TriggerMask = raw.AllBits
		}
		record.Channels = append(record.Channels, channel)
	}
	return record, nil
}

func numberOf(number json.Number) any {
	if whole, err := number.Int64(); err == nil {
		return whole
	}
	value, _ := number.Float64() // Python has written a finite one.
	return value
}

func (g *group) read(ctx context.Context, f *raw.File, opts *raw.Options, scratch *os.File, emit func(*raw.Record) error) error {
	var images []numpy.Image
	for _, a := range g.Arrays {
		images = append(images, numpy.Image{Name: a.Name, Path: a.Path, Unit: a.Unit, Content: io.NewSectionReader(scratch, a.Offset, a.Size)})
	}
	own := g.Fields.raw()
	if g.Name != "" {
		own = append(own, raw.Field{Name: "group", Value: g.Name})
	}
	return numpy.ReadImages(ctx, f, opts, images, cmp.Or(raw.SplitOf(g.Name), raw.SplitOf(f.Stem())), func(record *raw.Record) error {
		record.Fields = append(record.Fields, own...)
		return emit(record)
	})
}
