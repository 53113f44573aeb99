package frames

import (
	"context"
	"io"
)

// Copy is [io.Copy] that stops when ctx is cancelled.
func Copy(ctx context.Context, to io.Writer, from io.Reader) (copied int64, err error) {
	for err == nil {
		var n int64
		if err = ctx.Err(); err == nil {
			n, err = io.CopyN(to, from, blockBytes)
		}
		copied += n
	}
	if err == io.EOF {
		return copied, nil
	}
	return copied, err
}
