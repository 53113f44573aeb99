package volume

import (
	"context"
	"errors"
	"io/fs"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// withKind gives the errors of floors that know no kinds the one that they have elsewhere.
func withKind(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, fs.ErrExist):
		return timef.Errorf(timef.ErrExists, "%w", err)
	case errors.Is(err, fs.ErrNotExist):
		return timef.Errorf(timef.ErrNotFound, "%w", err)
	case errors.As(err, new(*fs.PathError)):
		return err
	}
	return invalid("%w", err)
}

func invalid(format string, args ...any) error {
	return timef.Errorf(timef.ErrInvalid, format, args...)
}

func errStored(r *release.Reader, what string, err error) error {
	return timef.Errorf(timef.ErrFormat, "%s: its %s cannot be read: %v", r.Dir().Location(), what, err)
}
