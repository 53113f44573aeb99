package cli

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWaitingForInputEndsWithTheContext(t *testing.T) {
	silent, typist := io.Pipe()
	defer typist.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	in := interruptible(ctx, silent)
	interrupt()
	_, err := io.ReadAll(in)
	assert.ErrorIs(t, err, context.Canceled)
}
