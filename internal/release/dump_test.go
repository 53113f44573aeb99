package release_test

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/timef"
)

type object = map[string]any

// dumper turns objects into plain data, in the shape in which the shared tool prints what timenet 0.11.0 reads.
// With whole, it adds all that timenet does not see, and keeps our order.
type dumper struct {
	whole      bool
	signalKeys map[int64]string
}

func dump(contents *timef.Contents, whole bool) object {
	d := &dumper{whole, map[int64]string{}}
	for _, r := range contents.Records {
		for _, s := range r.Signals() {
			d.signalKeys[s.ID] = s.Key
		}
	}
	records := each(contents.Records, d.record)
	slices.SortStableFunc(records, by("id"))
	return plain(object{
		"annotations": d.annotations(contents.Annotations), "records": records, "tasks": d.sorted(each(contents.Tasks, d.task), "id"),
	}).(object)
}

func each[T any](items []T, of func(T) any) []any {
	list := []any{}
	for _, item := range items {
		list = append(list, of(item))
	}
	return list
}

func by(key string) func(a, b any) int {
	return func(a, b any) int { return strings.Compare(a.(object)[key].(string), b.(object)[key].(string)) }
}

func (d *dumper) sorted(items []any, key string) []any {
	if !d.whole {
		slices.SortStableFunc(items, by(key))
	}
	return items
}

// plain passes a value through JSON, and turns floats that are not finite into strings.
func plain(value any) any {
	text, _, err := metajson.Encode(value)
	check(err)
	var walk func(any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case float64:
			if math.IsNaN(value) || math.IsInf(value, 0) {
				text, _, _ := metajson.Encode(value)
				return text
			}
		case []any:
			return each(value, walk)
		case object:
			for key, member := range value {
				value[key] = walk(member)
			}
		}
		return value
	}
	return walk(must(metajson.Decode(text)))
}

func null[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func valueOf(value timef.Value) any { return must(value.Read(context.Background())) }

func (d *dumper) with(shown, hidden object) object {
	for key, value := range hidden {
		if d.whole {
			shown[key] = value
		}
	}
	return shown
}

func (d *dumper) span(s *timef.Span) any {
	if s == nil {
		return nil
	}
	span := object{"kind": s.Kind, "start": s.Start, "end": nil, "signal_ids": nil}
	if !s.IsPoint() {
		span["end"] = s.End
	}
	if len(s.SignalIDs) > 0 {
		span["signal_ids"] = each(s.SignalIDs, func(id int64) any { return d.signalKeys[id] })
	}
	return span
}

var valueTypes = map[timef.ValueKind]string{"boolean": "bool", "integer": "int", "float": "float", "text": "str", "text_list": "list"}

func (d *dumper) annotations(annotations []*timef.Annotation) []any {
	list := each(annotations, func(a *timef.Annotation) any {
		return d.with(object{
			"key": a.Name, "value": valueOf(a.Value), "value_type": null(valueTypes[a.Value.Kind()]), "unit": null(a.Unit),
			"description": null(a.Description), "span": d.span(a.Span), "provenance": null(a.Provenance), "confidence": a.Confidence,
			"content_id": cmp.Or(a.ContentKey, generatedKey(a.ID)), "occurrence_id": a.Key, "metadata": a.ContentMetadata,
			"occurrence_metadata": a.Metadata,
		}, object{"number": a.ID})
	})
	return d.sorted(list, "content_id")
}

func generatedKey(id int64) string {
	text, _, _ := metajson.Encode(id)
	return strings.Repeat("0", 19-len(text)) + text
}

func (d *dumper) record(r *timef.Record) any {
	var span *timef.Span
	if r.TimeSpan != nil {
		span = &timef.Span{Kind: timef.TimeInterval, Start: r.TimeSpan.Start, End: r.TimeSpan.End}
	}
	return d.with(object{
		"id": r.Key, "start_time_us": r.Clock.Start, "time_span": d.span(span), "metadata": r.Metadata,
		"annotations": d.annotations(r.Annotations), "sources": d.sorted(each(r.Sources, d.source), "id"),
	}, object{"number": r.ID, "clock": r.Clock})
}

func (d *dumper) source(s *timef.Source) any {
	return d.with(object{
		"id": s.Key, "name": s.Name, "metadata": s.Metadata, "annotations": d.annotations(s.Annotations),
		"sources": d.sorted(each(s.Sources, d.source), "id"), "signals": d.sorted(each(s.Signals, d.signal), "id"),
	}, object{"number": s.ID})
}

func (d *dumper) signal(s *timef.Signal) any {
	rows := must(s.Read(context.Background()))
	values := make([]any, rows.Len())
	for i := range values {
		if step := rows.Slice(i, i+1).Data(); !rows.IsNull(i) {
			if values[i] = step; len(s.Spec.Shape) == 0 {
				values[i] = reflect.ValueOf(step).Index(0).Interface()
			}
		}
	}
	spec := d.with(object{
		"spec_type": s.Spec.Type, "name": s.Spec.Name, "unit_value": s.Spec.Unit, "dtype": s.Spec.DType, "categories": s.Spec.Categories,
		"value_shape": s.Spec.Shape, "dimension_names": s.Spec.DimensionNames, "nullable": s.Spec.Missing != nil,
	}, object{"missing": s.Spec.Missing, "modality": s.Spec.Modality})
	return d.with(object{
		"id": s.Key, "name": s.Name, "spec": spec, "axis": d.axis(s.Axis), "n_values": s.Values.Len(), "values": values,
		"metadata": s.Metadata, "annotations": d.annotations(s.Annotations),
	}, object{"number": s.ID})
}

func (d *dumper) axis(a *timef.Axis) object {
	axis := object{"type": a.Kind, "axis_id": a.Key}
	switch a.Kind {
	case timef.AxisRegular:
		axis["period_us"], axis["start_index"] = []int64{a.Period.Num, a.Period.Den}, a.StartIndex
	case timef.AxisIrregular:
		axis["first_us"], axis["last_us"] = a.First, a.Last
		axis["time_offsets_us"] = must(a.Offsets.Read(context.Background(), 0, a.Offsets.Len()))
	}
	return d.with(axis, object{"offset": a.Offset, "calendar_step": a.CalendarStep})
}

func (d *dumper) target(t timef.Target) any {
	switch {
	case t.Span != nil:
		return d.span(t.Span)
	case t.Record != nil:
		return object{"kind": "record", "id": t.Record.Key}
	case t.Signal != nil:
		return object{"kind": "signal", "id": t.Signal.Key}
	}
	return object{"kind": t.Kind(), "value": valueOf(t.Value)}
}

func (d *dumper) task(t *timef.Task) any {
	recordKey := func(r *timef.Record) any { return r.Key }
	annotationKey := func(a *timef.Annotation) any { return a.Key }
	task := object{
		"id": t.Key, "type": t.Type, "inputs": each(t.Inputs, recordKey), "prompt": valueOf(t.Prompt), "rationale": valueOf(t.Rationale),
		"scope": d.span(t.Scope), "targets": nil, "input_annotations": each(t.InputAnnotations, annotationKey),
		"target_annotations": each(t.TargetAnnotations, annotationKey), "metadata": t.Metadata, "annotations": d.annotations(t.Annotations),
		"from_tasks": each(t.Parents, func(parent *timef.Task) any { return parent.Key }),
	}
	if t.Targets != nil {
		task["targets"] = each(t.Targets, d.target)
	}
	switch t.Type {
	case timef.TaskClassification:
		task["target_schema"] = null(t.TargetSchema)
	case timef.TaskScalarPrediction:
		task["unit"], task["target_name"] = null(t.Unit), null(t.TargetName)
	case timef.TaskTemporalLocalization:
		task["mode"] = t.Mode
	case timef.TaskCorrespondence:
		task["candidate_records"] = each(t.Candidates, recordKey)
	}
	var labels any
	if set := t.LabelSet; set != nil && !set.Inferred {
		labels = []any{set.Labels, set.MultiLabel, set.Ordered, d.annotations(set.Annotations)}
	}
	return d.with(task, object{"number": t.ID, "split": t.Split, "modalities": t.Modalities, "labels": labels, "template": t.Template})
}

// without returns a dump less some keys, at any depth.
func without(value any, keys ...string) any {
	switch value := value.(type) {
	case []any:
		return each(value, func(item any) any { return without(item, keys...) })
	case object:
		rest := object{}
		for key, member := range value {
			if !slices.Contains(keys, key) {
				rest[key] = without(member, keys...)
			}
		}
		return rest
	}
	return value
}

// only returns some members of a dump.
func only(value object, keys ...string) object {
	some := object{}
	for _, key := range keys {
		some[key] = value[key]
	}
	return some
}
