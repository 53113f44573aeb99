package testenv

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timeloom/timeloom/internal/progress"
)

// WantError checks that err is of a kind, and that its message has each of the parts.
func WantError(t testing.TB, err, kind error, parts ...string) {
	t.Helper()
	assert.ErrorIs(t, err, kind)
	for _, part := range parts {
		assert.ErrorContains(t, err, part)
	}
}

// Notes records the notes that are made under a context.
type Notes struct {
	mu   sync.Mutex
	text string
}

// Listen returns a context, and the notes that are made under it.
func Listen(t testing.TB) (context.Context, *Notes) {
	n := &Notes{}
	return progress.WithNotes(t.Context(), func(note string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.text += note + "\n"
	}), n
}

// String returns a line for each note so far.
func (n *Notes) String() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text
}

// Want checks that each of the parts is in a note.
func (n *Notes) Want(t testing.TB, parts ...string) {
	t.Helper()
	for _, part := range parts {
		assert.Contains(t, n.String(), part)
	}
}
