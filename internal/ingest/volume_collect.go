package ingest

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stats"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// CollectVolumes joins all the volumes that [RunVolume] made with the same arguments and options, in order, into what
// [Run] would have written. The caller lets the writer link from them, and commits it.
func CollectVolumes(ctx context.Context, arguments []string, opts *Options, volumes []*release.Reader, writer Writer) (*summary.Summary, error) {
	im, inputs, err := start(ctx, arguments, opts, writer)
	if err != nil {
		return nil, err
	}
	defer im.facts.Close()
	fingerprint := im.fingerprint(inputs)
	task := progress.Start(ctx, "collecting volumes", int64(len(volumes)), progress.Items)
	defer task.Done()
	for i, volume := range volumes {
		report, err := readReport(ctx, volume)
		switch {
		case err != nil:
		case report.Index != i || report.Count != len(volumes):
			err = timef.Errorf(timef.ErrInvalid, "it is volume %d of %d, and was given as volume %d of %d", report.Index, report.Count, i, len(volumes))
		case report.Fingerprint != fingerprint:
			err = timef.Errorf(timef.ErrInvalid, "it was made of other files or with other options; all machines must see the same files")
		default:
			err = im.collect(ctx, volume, report)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", volume.Dir().Location(), err)
		}
		if err := volume.Close(); err != nil {
			return nil, err
		}
		task.Add(1)
	}
	return im.finish(ctx)
}

func readReport(ctx context.Context, volume *release.Reader) (*volumeReport, error) {
	var encoded bytes.Buffer
	if err := readAsides(ctx, volume, reportAside, &encoded); err != nil {
		return nil, err
	}
	report := &volumeReport{}
	if gob.NewDecoder(&encoded).Decode(report) != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "it is not a volume of an import")
	}
	return report, nil
}

func (im *importer) collect(ctx context.Context, volume *release.Reader, report *volumeReport) error {
	spool, err := os.CreateTemp(im.scratch, "volume-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	if err := readAsides(ctx, volume, factsAside, spool); err != nil {
		return err
	}
	ids, err := volume.RecordIDs(ctx)
	if err != nil {
		return err
	}
	decoder := gob.NewDecoder(io.NewSectionReader(spool, 0, math.MaxInt64))
	for record, err := range volume.Records(ctx, ids, release.ReadOptions{}) {
		if err != nil {
			return err
		}
		var entry facts.Entry
		if decoder.Decode(&entry) != nil || entry.ID != record.ID {
			return timef.Errorf(timef.ErrInvalid, "it has been changed since it was imported")
		}
		if err := im.collectRecord(ctx, record, &entry); err != nil {
			return err
		}
	}
	im.merge(report)
	return nil
}

// collectRecord numbers a record anew, and gives its signals the specs of the whole import.
func (im *importer) collectRecord(ctx context.Context, record *timef.Record, entry *facts.Entry) error {
	if err := im.countRecord(); err != nil {
		return err
	}
	source := record.Sources[0]
	record.ID, record.Key, record.Clock.ID, source.ID, source.Key = 0, "", 0, 0, ""
	for _, signal := range source.Signals {
		signal.ID, signal.Key, signal.Axis.Key = 0, "", ""
		local := signal.Spec
		im.specs.units[local.Unit] = local.Unit
		shared := im.specs.spec(channelOf(signal))
		if local.DType == timef.Enum {
			signal.Spec = shared // Its values are written again, to collect the categories of all volumes.
		} else {
			release.RenameSpec(signal, shared.Type)
		}
		im.channels.Add(signal, stats.Stats{})
	}
	if err := im.writer.AddRecord(ctx, record); err != nil {
		return err
	}
	p := &facts.Record{Record: &raw.Record{Fields: entry.Fields, Events: entry.Events}, Tasks: entry.Tasks}
	return im.facts.Add(record.ID, p, im.times.Add(record))
}

func (im *importer) merge(report *volumeReport) {
	for format, files := range report.Formats {
		for range files {
			summary.CountFile(&im.summary, format)
		}
	}
	im.summary.Skipped = append(im.summary.Skipped, report.Skipped...)
	for _, note := range report.Notes {
		im.notes.Merge(note)
	}
	im.Use(report.Used...)
	im.channels.Merge(report.Stats)
	for i, flag := range im.sources.Paired() {
		if report.Paired[i] {
			flag.Store(true)
		}
	}
	if im.facts.Label == "" {
		im.facts.Label = report.Label
	}
	for name, classes := range report.Classes {
		im.facts.Declare(name, classes)
	}
}
