package cli

import (
	"context"
	"errors"
	"io"
	"testing"
)

func TestWaitingForInputEndsWithTheContext(t *testing.T) {
	silent, typist := io.Pipe()
	defer typist.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	in := interruptible(ctx, silent)
	interrupt()
	if _, err := io.ReadAll(in); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
