// Package find turns the arguments of an import into a list of files, each with the format that reads it.
package find

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
)

// Finder finds the files of one import.
type Finder struct {
	Paths   Paths
	scratch string
	options *raw.Options
	notes   *summary.Notes
	formats []raw.Format
}

// New returns a finder that unpacks archives to scratch, and tells notes of the files that it leaves out.
func New(scratch string, options *raw.Options, notes *summary.Notes) *Finder {
	return &Finder{Paths: NewPaths(), scratch: scratch, options: options, notes: notes, formats: allFormats()}
}

// Inputs returns the files that hold records, without those that flags have taken.
func (f *Finder) Inputs(ctx context.Context, arguments []string, taken []*Input) (*List, error) {
	inputs, err := f.expand(ctx, arguments)
	if err != nil {
		return nil, err
	}
	paths := pathSet{}
	for _, in := range taken {
		paths.add(f.Paths.Absolute(in.File.Path))
	}
	return inputs, f.choose(ctx, inputs, paths)
}

// ForFlag returns the files that a flag such as --join names.
func (f *Finder) ForFlag(ctx context.Context, flag string, arguments ...string) ([]*Input, error) {
	found, err := f.expand(ctx, arguments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	for i := range found.Len() {
		if in := found.at(i); in.Err == nil {
			in.detect(f.formats)
			found.set(i, in)
		}
	}
	leaveOutStrays(found, f.notes)
	return slices.Collect(found.All()), nil
}

// Fault says why the file cannot be read, or is nil.
func (in *Input) Fault() error {
	switch {
	case in.Err != nil || in.Format != nil:
		return in.Err
	case in.Size == 0:
		return errors.New("the file is empty")
	}
	return cmp.Or(in.foreign, errUnknownFormat)
}
