package numpy

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Image is an array of another format, written as a .npy file.
type Image struct {
	// Name is empty for a file's only array, and Path is what the file calls it.
	Name, Path, Unit string
	Content          *io.SectionReader
}

// ReadImages reads arrays as those of a .npz file. The user has chosen them, so none is left out or loses its name.
func ReadImages(ctx context.Context, f *raw.File, opts *raw.Options, images []Image, split string, emit func(*raw.Record) error) error {
	r := &reader{file: f, opts: opts, store: frames.NewStore(f), emit: emit, areChosen: images[0].Name != ""}
	var arrays []*array
	for _, image := range images {
		a, err := readArray(cmp.Or(image.Name, image.Path), image.Content)
		if err != nil {
			return fmt.Errorf("array %s: %w", image.Path, err)
		}
		a.unit, arrays = image.Unit, append(arrays, a)
	}
	for _, g := range groupBySplit(arrays, split) {
		if err := r.emitGroup(ctx, g); err != nil {
			return err
		}
	}
	return nil
}
