package frames

import (
	"fmt"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Shortfall describes a body that is shorter than its header says.
type Shortfall struct {
	// Body names it, as in "100.dat" or "the data chunk", and Frames says what its frames are called.
	Body, Frames string
	// Declared and Found are its lengths in bytes.
	Declared, Found int64
	// DeclaredFrames and WholeFrames are the same in frames.
	DeclaredFrames, WholeFrames int64
}

// Accept returns an error unless the user asked to keep the whole frames, and then leaves a note.
func (s Shortfall) Accept(f *raw.File, opts *raw.Options) error {
	problem := fmt.Sprintf("%s has %d bytes, but the header calls for %d (%d %s)", s.Body, s.Found, s.Declared, s.DeclaredFrames, s.Frames)
	switch {
	case s.WholeFrames == 0:
		return fmt.Errorf("%s; none of them is whole, so fetch the file again", problem)
	case !opts.KeepsPartial():
		return fmt.Errorf("%s; fetch the file again, or keep the %d whole ones with --keep-partial", problem, s.WholeFrames)
	}
	f.Notef("%s; the %d whole ones are kept (--keep-partial)", problem, s.WholeFrames)
	return nil
}
