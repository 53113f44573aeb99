package timef

import (
	"errors"
	"fmt"

	"github.com/timeloom/timeloom/internal/kind"
)

// The kinds of error, for [errors.Is].
var (
	// ErrFormat marks stored data that is corrupt or unsupported.
	ErrFormat = errors.New("corrupt or unsupported data")
	// ErrVersion marks an unknown generation of the format. It is also an ErrFormat.
	ErrVersion = Errorf(ErrFormat, "unsupported format version")
	// ErrFile marks a file that is missing or has the wrong size or checksum. It is also an ErrFormat.
	ErrFile = Errorf(ErrFormat, "missing or changed file")
	// ErrInvalid marks input that breaks a rule.
	ErrInvalid = errors.New("invalid input")
	// ErrNotFound marks a dataset, parent or ID that names nothing.
	ErrNotFound = errors.New("not found")
	// ErrExists marks a target that is already there.
	ErrExists = errors.New("already exists")
	// ErrRegistry marks a registry or remote store that failed or refused.
	ErrRegistry = kind.ErrRegistry
)

// Errorf is [fmt.Errorf] for an error that also matches kind, without the kind's text in its message.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind: kind, err: fmt.Errorf(format, args...)}
}

type kindError struct{ kind, err error }

func (e *kindError) Error() string   { return e.err.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.err} }

func invalid(format string, args ...any) error { return Errorf(ErrInvalid, format, args...) }
