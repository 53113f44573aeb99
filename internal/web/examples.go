package web

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func (s *server) splitsOf(recordID int64) ([]timeloom.SplitStretch, error) {
	if s.examples == nil {
		return nil, nil
	}
	return s.examples.SplitsOf(recordID)
}

func (s *server) split(ctx context.Context, name string) (*timeloom.Examples, error) {
	if name == "" {
		return s.examples, nil
	}
	return s.splits.get(ctx, name, s.examples.Split)
}

func (s *server) exampleCounts(r *request) (any, error) {
	counts, err := s.counts.get(r.Context(), struct{}{}, func(ctx context.Context, _ struct{}) ([]timeloom.ExampleCounts, error) {
		return s.examples.Counts(ctx)
	})
	classes := []string{}
	for _, class := range s.examples.Classes() {
		classes = append(classes, fmt.Sprint(class))
	}
	return map[string]any{"datasets": counts, "classes": classes}, err
}

type exampleRow struct {
	Index      int64  `json:"index"`
	RecordName string `json:"record_name"`
	*timeloom.ExampleOrigin
}

func exampleRowOf(index int64, origin *timeloom.ExampleOrigin) exampleRow {
	return exampleRow{index, recordName(origin.RecordID, origin.RecordKey), origin}
}

// listExamples gives a page of a split's examples, or of those that have a class.
func (s *server) listExamples(r *request) (any, error) {
	ctx, page, class := r.Context(), r.number("page", 1, 1, maxPlace/rowsPerPage), r.number("class", -1, 0, math.MaxInt32)
	if r.err != nil {
		return nil, r.err
	}
	examples, err := s.split(ctx, r.query.Get("split"))
	if err != nil {
		return nil, err
	}
	list := struct {
		paging
		Examples []exampleRow `json:"examples"`
	}{pageOf(page, rowsPerPage, examples.Len()), []exampleRow{}}
	var rows []int64
	for row := list.start; row < list.end; row++ {
		rows = append(rows, row)
	}
	for skip := int64(-1); class >= 0 && skip != list.start; { // A second time if the page is past the class's last.
		total := int64(0)
		skip = list.start
		if rows, total, err = examples.OfClass(ctx, int(class), skip, rowsPerPage); err != nil {
			return nil, err
		}
		list.paging = pageOf(page, rowsPerPage, total)
	}
	for _, row := range rows {
		origin, err := examples.Origin(ctx, row)
		if err != nil {
			return nil, err
		}
		for g := range origin.Groups {
			if channels := &origin.Groups[g].Channels; len(*channels) > 1 {
				*channels = nil // The same in every row, and perhaps thousands.
			}
		}
		list.Examples = append(list.Examples, exampleRowOf(row, origin))
	}
	return list, nil
}

type exampleName struct {
	split string
	index int64
}

// openExample is an example that is ready to be drawn.
type openExample struct {
	exampleRow
	Total int64 `json:"total"`
	Page  int64 `json:"page"`
	// Keys describes all that the example holds, and Charts draws each group of channels.
	Keys   []field  `json:"keys"`
	Charts []*chart `json:"charts"`
}

func (s *server) exampleOf(r *request) (*openExample, error) {
	index := r.parse("an example's index", r.PathValue("index"), 0, maxPlace)
	if r.err != nil {
		return nil, r.err
	}
	return s.shown.get(r.Context(), exampleName{r.query.Get("split"), index}, s.openExample)
}

func (s *server) example(r *request) (any, error) { return s.exampleOf(r) }

func (s *server) exampleTraces(r *request) (any, error) {
	example, err := s.exampleOf(r)
	if err != nil {
		return nil, err
	}
	return traces(r, example.Charts)
}

func (s *server) exampleSamples(r *request) (any, error) {
	example, err := s.exampleOf(r)
	if err != nil {
		return nil, err
	}
	return samples(r, example.Charts)
}

func (s *server) openExample(ctx context.Context, name exampleName) (*openExample, error) {
	examples, err := s.split(ctx, name.split)
	if err != nil {
		return nil, err
	}
	origin, err := examples.Origin(ctx, name.index)
	if err != nil {
		return nil, err
	}
	example, err := examples.Get(ctx, name.index)
	if err != nil {
		return nil, err
	}
	o := &openExample{exampleRow: exampleRowOf(name.index, origin), Total: examples.Len(), Page: name.index/rowsPerPage + 1}
	for _, key := range slices.Sorted(maps.Keys(example)) {
		o.Keys = append(o.Keys, field{key, describe(example[key])})
	}
	for _, group := range origin.Groups {
		o.Charts = append(o.Charts, groupChart(example, group, origin.ChannelsLast))
	}
	return o, nil
}

// describe gives an array's dtype and shape, and its elements if they are few.
func describe(value any) string {
	const mostElements = 16
	array, isArray := value.(*tensor.Tensor)
	if !isArray {
		return plainText(value)
	}
	text := array.DType().String() + " (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(array.Shape()), "[]"), " ", ", ") + ")"
	if floats, ok := array.Data().([]float32); ok && len(array.Shape()) == 1 && len(floats) <= mostElements {
		text += fmt.Sprintf("  %.5g", floats)
	}
	return text
}

// groupChart draws each channel's context and future as one signal, which is null where the mask is false.
func groupChart(example map[string]any, group timeloom.GroupOrigin, channelsLast bool) *chart {
	c, channels := newChart(group.Name, false), len(group.Channels)
	var signals []*timef.Signal
	for channel, name := range group.Channels {
		var values []float32
		var mask []bool
		for _, part := range []string{group.Prefix, group.Prefix + "future_"} {
			if part != group.Prefix && group.Horizon == 0 {
				break
			}
			if part != group.Prefix {
				c.Horizon = int64(len(values))
			}
			values = appendChannel(values, example[part+"values"], channel, channels, channelsLast)
			mask = appendChannel(mask, example[part+"mask"], channel, channels, channelsLast)
		}
		signals = append(signals, &timef.Signal{
			Name: name, Spec: &timef.Spec{DType: timef.Float32}, Axis: timef.OrdinalAxis(),
			Values: timef.ValuesOf(tensor.New(values).WithValidity(mask)),
		})
	}
	c.addSignals(signals, group.Channels, true)
	for _, l := range c.Lanes {
		l.Rate = group.Rate
	}
	return c
}

func appendChannel[T float32 | bool](steps []T, array any, channel, channels int, channelsLast bool) []T {
	data := tensor.Data[T](array.(*tensor.Tensor))
	if n := len(data) / channels; !channelsLast {
		return append(steps, data[channel*n:][:n]...)
	}
	for i := channel; i < len(data); i += channels {
		steps = append(steps, data[i])
	}
	return steps
}
