package release_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/timef"
)

// outline writes a dataset with a line for each object, briefly enough for a test to spell out what it expects.
func outline(contents *timef.Contents) string {
	lines := []string{words("dataset", brief(contents.Annotations))}
	var addSources func(indent string, sources []*timef.Source)
	addSources = func(indent string, sources []*timef.Source) {
		for _, source := range sources {
			lines = append(lines, indent+words(source.Name, brief(source.Annotations)))
			for _, s := range source.Signals {
				lines = append(lines, indent+"  "+outlineSignal(s))
			}
			addSources(indent+"  ", source.Sources)
		}
	}
	for _, r := range contents.Records {
		lines = append(lines, words(fmt.Sprint("record ", r.ID), member("at", r.Clock.Start), member("span", r.TimeSpan),
			member("metadata", r.Metadata), brief(r.Annotations)))
		addSources("  ", r.Sources)
	}
	for _, task := range contents.Tasks {
		lines = append(lines, outlineTask(task))
	}
	return "\n" + strings.Join(lines, "\n")
}

func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// member is empty for an empty value.
func member(name string, value any) string {
	text, _, err := metajson.Encode(value)
	if check(err); slices.Contains([]string{"null", `""`, "[]", "{}"}, text) {
		return ""
	}
	return name + "=" + strings.ReplaceAll(text, `"`, "")
}

func briefSpan(span *timef.Span) string {
	if span == nil {
		return ""
	}
	text := fmt.Sprint(span.Kind[:4], "@", span.Start)
	if !span.IsPoint() {
		text += fmt.Sprint("..", span.End)
	}
	return text + strings.TrimPrefix(member("", span.SignalIDs), "=")
}

func brief(annotations []*timef.Annotation) string {
	var parts []string
	for _, a := range annotations {
		parts = append(parts, "<"+words(a.Name, member("is", valueOf(a.Value)), a.Unit, a.Description, briefSpan(a.Span), a.Provenance,
			member("sure", a.Confidence), member("content", a.ContentMetadata), member("metadata", a.Metadata))+">")
	}
	return words(parts...)
}

func outlineSignal(s *timef.Signal) string {
	var times []int64
	if s.Axis.Kind != timef.AxisOrdinal {
		times = must(s.Axis.Times(context.Background(), 0, s.Values.Len()))
	}
	values := (&dumper{}).signal(s).(object)["values"]
	return words(fmt.Sprint(s.ID), s.Name, s.Spec.Unit, string(s.Spec.Modality), member("missing", s.Spec.Missing),
		member(string(s.Spec.DType), values), member("at", times), brief(s.Annotations))
}

func outlineTask(t *timef.Task) string {
	recordID := func(r *timef.Record) any { return r.ID }
	name := func(a *timef.Annotation) any { return a.Name }
	targets := each(t.Targets, func(target timef.Target) any {
		switch {
		case target.Record != nil:
			return fmt.Sprint("record ", target.Record.ID)
		case target.Signal != nil:
			return fmt.Sprint("signal ", target.Signal.ID)
		case target.Span != nil:
			return briefSpan(target.Span)
		}
		return valueOf(target.Value)
	})
	labels := ""
	if set := t.LabelSet; set != nil {
		labels = words(member(map[bool]string{false: "labels", true: "inferred"}[set.Inferred], set.Names()), brief(set.Annotations))
	}
	return words(fmt.Sprint("task ", t.ID), string(t.Type), string(t.Split), member("of", each(t.Inputs, recordID)), briefSpan(t.Scope),
		member("given", each(t.InputAnnotations, name)), member("among", each(t.Candidates, recordID)), member("prompt", valueOf(t.Prompt)),
		member("targets", targets), member("answered", each(t.TargetAnnotations, name)), member("why", valueOf(t.Rationale)),
		member("from", each(t.Parents, func(parent *timef.Task) any { return parent.ID })), t.Unit, string(t.Mode), t.TargetSchema, labels,
		member("template", t.Template), member("metadata", t.Metadata), brief(t.Annotations))
}
