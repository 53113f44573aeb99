package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/progress"
)

// WithNotes returns a context whose work passes its notes to listen, from any goroutine. A note tells of something
// that is not an error, as the command does on standard error. Without a listener, notes go nowhere.
func WithNotes(ctx context.Context, listen func(note string)) context.Context {
	return progress.With(ctx, noteListener(listen))
}

type noteListener func(string)

func (l noteListener) Note(text string)     { l(text) }
func (l noteListener) Watch(*progress.Task) {}
