//go:build !unix

package bridge

import (
	"context"
	"errors"
	"os"
)

// Serve needs Unix sockets that can pass files.
func Serve(context.Context, *os.File, int) error {
	return errors.New("the Python package runs on Linux and macOS only")
}
