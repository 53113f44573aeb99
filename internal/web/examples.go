package web

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/tensor"
)

func (s *server) splitsOf(recordID int64) ([]feed.SplitStretch, error) {
	if s.examples == nil {
		return nil, nil
	}
	return s.examples.SplitsOf(recordID)
}

func (s *server) originsOf(recordID int64) ([]feed.SplitStretch, error) {
	if s.examples == nil {
		return nil, nil
	}
	return s.examples.OriginsOf(recordID)
}

func (s *server) split(ctx context.Context, name string) (*feed.Examples, error) {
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
		if rows, total, err = examples.RowsOfClass(ctx, int(class), skip, rowsPerPage); err != nil {
			return nil, err
		}
		list.paging = pageOf(page, rowsPerPage, total)
	}
	for _, row := range rows {
		origin, err := examples.Origin(ctx, row)
		if err != nil {
			return nil, err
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
	// Others are the further records of a task, as their names and IDs.
	Others []field `json:"others"`
	Static []field `json:"static"`
	// Keys describes all that the example holds.
	Keys   []field  `json:"keys"`
	Charts []*chart `json:"charts"`
}

// placeInList is where an example stands among those of its split, or of the chosen class.
type placeInList struct {
	// Place counts from 1, and is 0 if the example does not have the class.
	Place     int64  `json:"place"`
	Total     int64  `json:"total"`
	Page      int64  `json:"page"`
	Previous  *int64 `json:"previous"`
	Next      *int64 `json:"next"`
	ClassName string `json:"class_name"`
}

func locate(ctx context.Context, examples *feed.Examples, index int64, class int) (at placeInList, err error) {
	before, around := index, []int64{index - 1, index, index + 1}
	if at.Total = examples.Len(); class >= 0 {
		if before, err = examples.RankInClass(ctx, class, index); err != nil {
			return at, err
		}
		at.ClassName = fmt.Sprint(examples.Classes()[class])
		around, at.Total, err = examples.RowsOfClass(ctx, class, max(before-1, 0), 3)
	}
	at.Page = before/rowsPerPage + 1
	for _, other := range around {
		switch {
		case other == index:
			at.Place = before + 1
		case other >= 0 && other < index:
			at.Previous = &other
		case other > index && other < examples.Len() && at.Next == nil:
			at.Next = &other
		}
	}
	return at, err
}

func (s *server) exampleOf(r *request) (*openExample, error) {
	index := r.parse("an example's index", r.PathValue("index"), 0, maxPlace)
	if r.err != nil {
		return nil, r.err
	}
	return s.shown.get(r.Context(), exampleName{r.query.Get("split"), index}, s.openExample)
}

func (s *server) example(r *request) (any, error) {
	class := r.number("class", -1, 0, math.MaxInt32)
	example, err := s.exampleOf(r)
	if err != nil {
		return nil, err
	}
	examples, err := s.split(r.Context(), r.query.Get("split"))
	if err != nil {
		return nil, err
	}
	at, err := locate(r.Context(), examples, example.Index, int(class))
	return struct {
		*openExample
		placeInList
	}{example, at}, err
}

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
	in, err := examples.Inspect(ctx, name.index)
	if err != nil {
		return nil, err
	}
	o := &openExample{exampleRow: exampleRowOf(name.index, in.Origin), Others: []field{}, Static: []field{}}
	for _, key := range slices.Sorted(maps.Keys(in.Example)) {
		o.Keys = append(o.Keys, field{key, describe(in.Example[key])})
	}
	firstGroup := in.Panels[0].Group
	hasOthers := slices.ContainsFunc(in.Panels[1:], func(panel *timeloom.ExamplePanel) bool { return panel.Group == firstGroup })
	for i, panel := range in.Panels {
		c, record, owner := panelChart(in, panel), recordName(panel.RecordID, panel.RecordKey), ""
		if hasOthers {
			c.Title, owner = strings.TrimSuffix("Record "+record+", "+c.Title, ", "), " of "+record
		}
		if i > 0 && panel.Group == firstGroup {
			o.Others = append(o.Others, field{record, fmt.Sprint(panel.RecordID)})
		}
		for _, static := range panel.Statics {
			o.Static = append(o.Static, field{static.Name + owner, static.Value})
		}
		o.Charts = append(o.Charts, c)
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
	if len(array.Shape()) > 1 || array.Len() > mostElements {
		return text
	} else if array.DType() == tensor.Float32 {
		return fmt.Sprintf("%s  %.5g", text, array.Data())
	}
	return fmt.Sprintf("%s  %v", text, array.Data())
}
