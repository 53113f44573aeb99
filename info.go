package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/ingest"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// Info describes a dataset. Each list has at most 1,000 entries, in order of first appearance.
type Info struct {
	Location string     `json:"location"`
	Card     timef.Card `json:"card"`
	// Access is the strictest level of the dataset and its ancestors.
	Access timef.Access  `json:"access"`
	Format timef.Format  `json:"format"`
	Values timef.Backend `json:"values"`
	Counts timef.Counts  `json:"counts"`
	// Bytes is the size of the dataset's own files. It also reads those of its PayloadSources.
	Bytes          int64       `json:"bytes"`
	PayloadSources []timef.Ref `json:"payload_sources"`
	// Provenance says where a volume or a collection came from, and is nil for any other dataset.
	Provenance *Provenance `json:"provenance"`

	Channels []ChannelInfo    `json:"channels"`
	Fields   []AnnotationInfo `json:"fields"`
	Events   []AnnotationInfo `json:"events"`
	Tasks    []TaskInfo       `json:"tasks"`
	// Notes tell what the import inferred, moved or left out.
	Notes []string `json:"notes"`
}

// ChannelInfo describes the signals with one name, unit and dtype.
type ChannelInfo struct {
	Name    string      `json:"name"`
	Unit    string      `json:"unit"`
	DType   timef.DType `json:"dtype"`
	Records int64       `json:"records"`
	// Rates holds up to ten, as [timef.Axis.Rate] gives them.
	Rates    []string `json:"rates"`
	MinSteps int64    `json:"min_steps"`
	MaxSteps int64    `json:"max_steps"`
	// Null is the share of steps that are null, or nil if the release does not record it.
	Null *float64 `json:"null"`
}

// AnnotationInfo describes the fields or events with one name and kind of value.
type AnnotationInfo struct {
	Name    string          `json:"name"`
	Type    timef.ValueKind `json:"type"`
	Count   int64           `json:"count"`
	Records int64           `json:"records"`
	// Classes counts each value, or each item of lists, if there are few.
	Classes []ClassCount `json:"classes,omitempty"`
}

// TaskInfo describes the tasks of one type and target schema.
type TaskInfo struct {
	Type         timef.TaskType `json:"type"`
	TargetSchema string         `json:"target_schema,omitempty"`
	Count        int64          `json:"count"`
	Splits       []ClassCount   `json:"splits,omitempty"`
	Classes      []ClassCount   `json:"classes,omitempty"`
}

// ClassCount says how often a value occurs.
type ClassCount struct {
	Value string `json:"value"`
	Count int64  `json:"count"`
}

// Info describes the dataset from its control tables, without reading values.
func (d *Dataset) Info(ctx context.Context) (*Info, error) {
	format, err := d.reader.Format(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := d.reader.Summarize(ctx)
	if err != nil {
		return nil, err
	}
	provenance, err := d.Provenance(ctx)
	if err != nil {
		return nil, err
	}
	notes, err := ingest.Notes(ctx, d.reader)
	if err != nil {
		return nil, err
	}
	manifest := d.Manifest()
	return &Info{
		Location: d.Location(), Card: manifest.Card, Access: manifest.EffectiveAccess(), Format: format, Values: manifest.Backend,
		Counts: manifest.Counts, Bytes: manifest.Files.Bytes(), Provenance: provenance, Notes: notes,
		PayloadSources: each(manifest.PayloadSources, func(source timef.PayloadSource) timef.Ref { return source.Release }),
		Channels:       each(summary.Channels, func(c release.ChannelSummary) ChannelInfo { return ChannelInfo(c) }),
		Fields:         each(summary.Fields, annotationInfo),
		Events:         each(summary.Events, annotationInfo),
		Tasks:          each(summary.Tasks, taskInfo),
	}, nil
}

func annotationInfo(a release.AnnotationSummary) AnnotationInfo {
	return AnnotationInfo{Name: a.Name, Type: a.Type, Count: a.Count, Records: a.Records, Classes: classCounts(a.Classes)}
}

func taskInfo(t release.TaskSummary) TaskInfo {
	return TaskInfo{Type: t.Type, TargetSchema: t.TargetSchema, Count: t.Count, Splits: classCounts(t.Splits), Classes: classCounts(t.Classes)}
}

func classCounts[T release.Class | summary.Count](classes []T) []ClassCount {
	return each(classes, func(class T) ClassCount { return ClassCount(class) })
}
