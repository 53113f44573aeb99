package numpy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

const labelField = "label"

type reader struct {
	file  *raw.File
	opts  *raw.Options
	store *frames.Store
	emit  func(*raw.Record) error
	// areChosen says that the user has named the arrays.
	areChosen bool
}

// plan is what the arrays of a group give each of its records.
type plan struct {
	records int64
	series  []*series
	fields  []field
	label   string
}

type field struct {
	name  string
	value func(record int64) (any, error)
}

// series is an array that gives each record channels.
type series struct {
	name, unit string
	// byRecord returns a record's part, whose axes are these.
	byRecord func(record int64) *array
	axes     axes
	decoder  frames.Decoded
}

func (r *reader) emitGroup(ctx context.Context, g *group) error {
	if g.beside {
		for _, a := range g.others {
			r.file.Notef("array %s belongs to no split, and is left out", a)
		}
		return nil
	}
	p, err := r.plan(ctx, g)
	if err != nil {
		return err
	}
	axis, err := r.axis()
	if err != nil {
		return err
	}
	for i := range p.records {
		record := &raw.Record{Split: g.split, Label: p.label}
		r.store.NextRecord()
		for _, s := range p.series {
			if record.Channels, err = s.appendChannels(ctx, record.Channels, r.store, i, axis); err != nil {
				return err
			}
		}
		for _, f := range p.fields {
			value, err := f.value(i)
			if err != nil {
				return err
			}
			if value != nil {
				record.Fields = append(record.Fields, raw.Field{Name: f.name, Value: value})
			}
		}
		if err := r.emit(record); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) axis() (*timef.Axis, error) {
	if r.opts.Freq == "" {
		r.file.Notef("arrays have no rate, so their steps have an order and no times (--freq)")
		return timef.OrdinalAxis(), nil
	}
	step, err := period.Parse(r.opts.Freq)
	if err != nil {
		return nil, err
	}
	if step.Period.Num == 0 {
		return nil, fmt.Errorf("--freq %s counts in a calendar, but an array has no start date; give a fixed period", r.opts.Freq)
	}
	return timef.RegularAxis(step.Period), nil
}

// plan takes the group's largest array for its series. The others go with it where their shapes fit.
func (r *reader) plan(ctx context.Context, g *group) (*plan, error) {
	main, mainAxes, err := r.mainArray(g)
	if err != nil {
		return nil, err
	}
	p := &plan{records: mainAxes.length(main, recordAxis)}
	steps, manyRecords := mainAxes.length(main, timeAxis), slices.Contains(mainAxes, recordAxis)
	arrays := g.others
	if g.labels != nil {
		arrays = append(slices.Clone(arrays), g.labels)
	}
	for _, a := range arrays {
		name := role(a.name)
		if a == g.labels {
			name = labelField
		} else if a == main && (len(g.others) == 1 && !r.areChosen || dataWord.MatchString(name) && len(a.shape) > 1) {
			name = ""
		}
		isColumn := len(a.shape) > 0 && product(a.shape[1:]) == 1
		switch {
		case a == main || a != g.labels && slices.Equal(a.shape, main.shape):
			err = r.addSeries(ctx, p, name, a, mainAxes)
		case manyRecords && slices.Equal(a.shape, []int64{p.records, steps}) && (len(mainAxes) == 3 || a == g.labels && steps > 1):
			if err = r.addSeries(ctx, p, name, a, axes{recordAxis, timeAxis}); a == g.labels {
				r.file.Notef("array %s has a value for each step, and gives the channel %s", a.name, name)
			}
		case manyRecords && len(a.shape) > 0 && a.shape[0] == p.records && (isColumn || a == g.labels && len(a.shape) == 2):
			var value func(int64) (any, error)
			value, err = a.perRecord(ctx, r.store)
			p.fields = append(p.fields, field{name, value})
			if a == g.labels {
				p.label = name
				r.file.Notef("array %s gives the field %s", a.name, name)
			}
		case !manyRecords && isColumn && a.shape[0] == steps:
			a.shape = a.shape[:1]
			err = r.addSeries(ctx, p, name, a, axes{timeAxis})
		case product(a.shape) == 1:
			p.fields = append(p.fields, field{name, func(int64) (any, error) { return a.scalar(0) }})
		case a == g.labels:
			err = fmt.Errorf("the labels %s fit neither the records nor the steps of %s, read as %s (--axes)", a, main, mainAxes)
		case r.areChosen:
			err = fmt.Errorf("array %s fits neither the records nor the steps of %s, read as %s (--arrays, --axes)", a, main, mainAxes)
		default:
			r.file.Notef("array %s fits neither the records nor the steps of %s, and is left out", a, main)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (r *reader) mainArray(g *group) (main *array, mainAxes axes, err error) {
	for _, a := range g.others {
		if !a.isText() && len(a.shape) > 0 && (main == nil || product(a.shape) > product(main.shape)) {
			main = a
		}
	}
	switch {
	case main == nil:
		return nil, nil, errors.New("it holds no array of numbers with an axis for time")
	case product(main.shape) == 0:
		return nil, nil, fmt.Errorf("array %s is empty", main)
	case len(main.shape) > 3:
		return nil, nil, fmt.Errorf("array %s has more axes than record, time and channel; reshape it first", main)
	}
	r.opts.Use("--axes")
	if mainAxes, err = parseAxes(r.opts.Axes); err != nil {
		return nil, nil, err
	}
	if mainAxes == nil {
		mainAxes = likelyAxes(main.shape, g.labels != nil && len(g.labels.shape) > 0 && g.labels.shape[0] == main.shape[0])
		if len(mainAxes) > 1 {
			r.file.Notef("the axes of %s were read as %s (--axes)", main, mainAxes)
		}
	}
	if len(mainAxes) != len(main.shape) {
		return nil, nil, fmt.Errorf("--axes %s does not fit array %s", mainAxes, main)
	}
	if channels := mainAxes.length(main, channelAxis); channels > maxChannels {
		return nil, nil, fmt.Errorf("read as %s, array %s has more channels than the limit of %d (--axes)", mainAxes, main, maxChannels)
	}
	return main, mainAxes, nil
}

func (r *reader) addSeries(ctx context.Context, p *plan, name string, a *array, arrayAxes axes) (err error) {
	s := &series{name: name, unit: a.unit, axes: arrayAxes.without(recordAxis), byRecord: func(int64) *array { return a }}
	if s.decoder, err = a.decoder(r.file, r.opts); err != nil {
		return err
	}
	if axis := slices.Index(arrayAxes, recordAxis); axis >= 0 {
		records, err := a.along(ctx, r.store, axis)
		if err != nil {
			return err
		}
		s.byRecord = records.at
	}
	p.series = append(p.series, s)
	return nil
}

func (s *series) appendChannels(ctx context.Context, channels []raw.Channel, store *frames.Store, record int64, axis *timef.Axis) ([]raw.Channel, error) {
	part := s.byRecord(record)
	count, vector := s.axes.length(part, channelAxis), func(int64) *array { return part }
	if count > 1 {
		vectors, err := part.along(ctx, store, slices.Index(s.axes, channelAxis))
		if err != nil {
			return nil, err
		}
		vector = vectors.at
	}
	for i := range count {
		values := s.decoder
		values.Lane = vector(i).data
		channels = append(channels, raw.Channel{Name: s.channelName(i, count), Unit: s.unit, DType: values.DType, Axis: axis, Values: &values})
	}
	return channels, nil
}

func (s *series) channelName(index, count int64) string {
	switch {
	case s.name == "":
		return "dim_" + strconv.FormatInt(index, 10)
	case count == 1:
		return s.name
	}
	return s.name + "_" + strconv.FormatInt(index, 10)
}
