package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/ingest"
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

// The entries of an [Info].
type (
	// ChannelInfo describes the signals with one name, unit and dtype.
	ChannelInfo = catalog.ChannelSummary
	// AnnotationInfo describes the fields or events with one name and kind of value.
	AnnotationInfo = catalog.AnnotationSummary
	// TaskInfo describes the tasks of one type and target schema.
	TaskInfo = catalog.TaskSummary
	// ClassCount says how often a value occurs.
	ClassCount = catalog.Class
)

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
		Channels:       summary.Channels, Fields: summary.Fields, Events: summary.Events, Tasks: summary.Tasks,
	}, nil
}

// VerifyOptions tune [Dataset.Verify].
type VerifyOptions struct {
	// Quick checks sizes and structure only.
	Quick bool `json:"quick,omitempty"`
	// Threads bounds the workers. The default is one for each core.
	Threads int `json:"threads,omitempty"`
}

// Verification says what [Dataset.Verify] covered.
type Verification = release.Verified

// Verify checks the size and checksum of every own and pinned file, audits the control tables, and decodes every value.
func (d *Dataset) Verify(ctx context.Context, opts *VerifyOptions) (*Verification, error) {
	options := orDefault(opts)
	return d.reader.Verify(ctx, options.Quick, options.Threads)
}
