// Package raw is what the import pipeline and the readers of file formats share: a [Format] turns a [File]
// into [Record] values, and the pipeline does the rest.
package raw

import "context"

// Format reads one kind of file. Its methods are called for several files at once.
type Format interface {
	// Name is what the summary calls the format, such as "WFDB".
	Name() string
	// Detect says whether f is of this format. Head holds its first bytes, up to [HeadBytes].
	Detect(f *File, head []byte) Match
	// Read passes the records of f to emit, in order, and stops with emit's error. Emit may block.
	// Every fault of the file is found here: the records' values may later fail only when the disk does.
	// Errors name the place and the remedy; the pipeline adds the name of f.
	Read(ctx context.Context, f *File, opts *Options, emit func(*Record) error) error
}

// Bundle is a [Format] whose data is spread over several files.
type Bundle interface {
	// Companions lists the other files that Read uses for f. They are not imported on their own.
	Companions(f *File, opts *Options) []*File
}

// HeadBytes is the most that [Format.Detect] is shown of a file.
const HeadBytes = 4096

// Match is how well a file fits a format. The best match wins, and of equal ones the first.
type Match int

// The grades of a match.
const (
	NoMatch Match = iota
	// Possible is enough for a file that the user named. In a folder or an archive the file is left out.
	Possible
	// Likely is a match by extension.
	Likely
	// Certain is a match by content.
	Certain
)
