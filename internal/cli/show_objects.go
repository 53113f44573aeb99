package cli

import (
	"context"
	"reflect"
	"time"

	"github.com/timeloom/timeloom/timef"
)

func outlines[T any](items []T, of func(T) outline) []outline {
	list := []outline{}
	for _, item := range items {
		list = append(list, of(item))
	}
	return list
}

func idsOf[T any](items []T, id func(T) int64) []int64 {
	ids := []int64{}
	for _, item := range items {
		ids = append(ids, id(item))
	}
	return ids
}

func orNil[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func loaded(value timef.Value) any {
	plain, _ := value.Loaded()
	return plain
}

func recordOutline(r *timef.Record) outline {
	var start, span any
	if r.Clock.Start != nil {
		layout := "2006-01-02T15:04:05.999999Z"
		if r.Clock.Zoneless {
			layout = layout[:len(layout)-1]
		}
		start = time.UnixMicro(*r.Clock.Start).UTC().Format(layout)
	}
	if r.TimeSpan != nil {
		span = []int64{r.TimeSpan.Start, r.TimeSpan.End}
	}
	return outline{
		{"id", r.ID}, {"key", r.Key}, {"start_time", start}, {"start_time_us", r.Clock.Start}, {"time_span_us", span},
		{"metadata", r.Metadata}, {"annotations", outlines(r.Annotations, annotationOutline)}, {"sources", outlines(r.Sources, sourceOutline)},
	}
}

func sourceOutline(s *timef.Source) outline {
	return outline{
		{"name", s.Name}, {"id", s.ID}, {"key", s.Key}, {"metadata", s.Metadata}, {"annotations", outlines(s.Annotations, annotationOutline)},
		{"signals", outlines(s.Signals, signalOutline)}, {"sources", outlines(s.Sources, sourceOutline)},
	}
}

func signalOutline(s *timef.Signal) outline {
	var window any
	if w, timed := s.Window(); timed {
		window = []int64{w.Start, w.End}
	}
	return outline{
		{"name", s.Name}, {"id", s.ID}, {"key", s.Key}, {"spec", s.Spec}, {"rate", s.Axis.Rate()}, {"n_values", s.Values.Len()},
		{"window_us", window}, {"metadata", s.Metadata}, {"annotations", outlines(s.Annotations, annotationOutline)},
	}
}

// headOutline has a signal's first values, with a tensor's timestep flat, and their times.
func headOutline(ctx context.Context, s *timef.Signal, steps int64) (outline, error) {
	rows, err := s.Values.Read(ctx, 0, steps)
	if err != nil {
		return nil, err
	}
	values := make([]any, rows.Len())
	for i := range values {
		if step := rows.Slice(i, i+1).Data(); !rows.IsNull(i) {
			if values[i] = step; len(s.Spec.Shape) == 0 {
				values[i] = reflect.ValueOf(step).Index(0).Interface()
			}
		}
	}
	var times []int64
	if s.Axis.Kind != timef.AxisOrdinal {
		times, err = s.Axis.Times(ctx, 0, steps)
	}
	return outline{{"time_offsets_us", times}, {"values", values}}, err
}

func annotationOutline(a *timef.Annotation) outline {
	var confidence any
	if a.Confidence != nil {
		confidence = *a.Confidence
	}
	return outline{
		{"name", a.Name}, {"value", loaded(a.Value)}, {"unit", orNil(a.Unit)}, {"span", a.Span}, {"id", a.ID},
		{"description", orNil(a.Description)}, {"provenance", orNil(a.Provenance)}, {"confidence", confidence},
		{"metadata", a.Metadata}, {"content_metadata", a.ContentMetadata},
	}
}

func targetOutline(t timef.Target) outline {
	value := loaded(t.Value)
	switch {
	case t.Record != nil:
		value = t.Record.ID
	case t.Signal != nil:
		value = t.Signal.ID
	case t.Span != nil:
		value = t.Span
	}
	return outline{{"kind", t.Kind()}, {"value", value}}
}

func taskOutline(t *timef.Task) outline {
	recordID := func(r *timef.Record) int64 { return r.ID }
	var labels any
	if set := t.LabelSet; set != nil {
		labels = outline{{"labels", set.Names()}, {"multi_label", set.MultiLabel}, {"ordered", set.Ordered}, {"inferred", set.Inferred}}
	}
	return outline{
		{"id", t.ID}, {"key", t.Key}, {"type", t.Type}, {"split", orNil(t.Split)}, {"input_record_ids", idsOf(t.Inputs, recordID)},
		{"input_modalities", t.Modalities}, {"scope", t.Scope}, {"prompt", loaded(t.Prompt)},
		{"input_annotations", outlines(t.InputAnnotations, annotationOutline)}, {"targets", outlines(t.Targets, targetOutline)},
		{"target_annotations", outlines(t.TargetAnnotations, annotationOutline)}, {"rationale", loaded(t.Rationale)},
		{"label_set", labels}, {"target_schema", orNil(t.TargetSchema)}, {"template", t.Template}, {"unit", orNil(t.Unit)},
		{"target_name", orNil(t.TargetName)}, {"mode", orNil(t.Mode)}, {"candidate_record_ids", idsOf(t.Candidates, recordID)},
		{"from_task_ids", idsOf(t.Parents, func(parent *timef.Task) int64 { return parent.ID })},
		{"annotations", outlines(t.Annotations, annotationOutline)}, {"metadata", t.Metadata},
	}
}
