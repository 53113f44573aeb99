package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// The parts of an [Info].
type (
	// ChannelInfo describes the signals with one name, unit and dtype.
	ChannelInfo = release.ChannelSummary
	// AnnotationInfo describes the fields or events with one name and kind of value.
	AnnotationInfo = release.AnnotationSummary
	// TaskInfo describes the tasks of one type and target schema.
	TaskInfo = release.TaskSummary
	// ClassCount says how often a value occurs.
	ClassCount = release.Class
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
	manifest := d.Manifest()
	info := &Info{
		Location: d.Location(), Card: manifest.Card, Access: manifest.EffectiveAccess(), Format: format, Values: manifest.Backend,
		Counts: manifest.Counts, Bytes: manifest.Files.Bytes(), PayloadSources: []timef.Ref{}, Provenance: provenance,
		Channels: summary.Channels, Fields: summary.Fields, Events: summary.Events, Tasks: summary.Tasks,
	}
	for _, source := range manifest.PayloadSources {
		info.PayloadSources = append(info.PayloadSources, source.Release)
	}
	return info, nil
}
