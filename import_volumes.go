package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/ingest"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// ImportVolume does one of count shares of an [Import], counted from 0, so that machines can work side by side.
// Every share gets the same files and options, and a dir of its own. Only [CollectImport] has use for the result,
// whose fields, events and tasks are not yet settled.
func ImportVolume(ctx context.Context, files []string, dir string, index, count int, opts *ImportOptions) error {
	options := orDefault(opts)
	if err := options.checkForVolumes(); err != nil {
		return err
	}
	// Zarr arrays differ by whether a spec has nulls anywhere, so they are written when that is known.
	options.Values = timef.BackendParquet
	settings, err := options.writerFor(dir, files)
	if err != nil {
		return err
	}
	writer, err := release.NewWriter(ctx, settings)
	if err != nil {
		return err
	}
	defer writer.Abort()
	if err := ingest.RunVolume(ctx, files, options.internal(), index, count, writer); err != nil {
		return err
	}
	_, err = writer.Commit(ctx)
	return err
}

// CollectImport joins all the volumes of [ImportVolume], in order, into the dataset that [Import] makes of the same
// files and options: the same IDs, keys, specs, fields, events, tasks and values. Parquet shards are linked or copied,
// so only the way in which values are divided among files differs. The volumes can be deleted afterwards.
func CollectImport(ctx context.Context, files, volumes []string, dir string, opts *ImportOptions) (*ImportSummary, error) {
	options := orDefault(opts)
	if err := options.checkForVolumes(); err != nil {
		return nil, err
	}
	settings, err := options.writerFor(dir, files)
	if err != nil {
		return nil, err
	}
	for _, location := range volumes {
		volume, err := Open(ctx, location, nil)
		if err != nil {
			return nil, err
		}
		defer volume.Close()
		settings.LinkFrom = append(settings.LinkFrom, volume.reader)
	}
	writer, err := release.NewWriter(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	options.storeIn(writer, dir)
	summary, err := ingest.CollectVolumes(ctx, files, options.internal(), settings.LinkFrom, writer)
	if err != nil {
		return nil, err
	}
	if summary.Manifest, err = writer.Commit(ctx); err != nil {
		return nil, err
	}
	return summary, nil
}

func (o *ImportOptions) checkForVolumes() error {
	if o.DryRun {
		return timef.Errorf(timef.ErrInvalid, "an import in volumes has no dry run; try the options on a few files first")
	}
	return o.internal().Check()
}
