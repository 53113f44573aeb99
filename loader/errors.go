package loader

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// The kinds of failure. Errors that users' functions return pass through wrapped in a [PositionError].
var (
	// ErrType means that a value is of the wrong kind, such as a record that is not a mapping.
	ErrType = errors.New("wrong type")
	// ErrValue means that a value is of the right kind but cannot be used.
	ErrValue = errors.New("bad value")
	// ErrKey means that a record lacks a field.
	ErrKey = errors.New("absent field")
	// ErrState means that a checkpoint does not belong to this loader.
	ErrState = errors.New("cannot resume")
)

// PositionError says where in the stream a source or an operation failed.
type PositionError struct {
	Position int64 // of the last source record that went into the failing one
	Row      int64 // of that record in the source
	Err      error
}

// Error gives the place and the cause.
func (e *PositionError) Error() string {
	return fmt.Sprintf("position %d (source row %d): %v", e.Position, e.Row, e.Err)
}

// Unwrap returns the cause.
func (e *PositionError) Unwrap() error { return e.Err }

func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

// catch, when deferred, turns a panic into an error.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}
