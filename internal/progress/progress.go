// Package progress lets long work report to whoever started it, through the context. Without a reporter,
// reports cost almost nothing and go nowhere.
package progress

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// Unit is what a task counts.
type Unit int

// The units.
const (
	Items Unit = iota
	Bytes
)

// Reporter shows progress and notes. Its methods are called from any goroutine.
type Reporter interface {
	// Watch follows a task until its Finished channel closes. It must not block.
	Watch(task *Task)
	Note(text string)
}

type reporterKey struct{}

// With returns a context whose work reports to reporter. A nil reporter silences it.
func With(ctx context.Context, reporter Reporter) context.Context {
	return context.WithValue(ctx, reporterKey{}, reporter)
}

// WithNotes returns a context whose work passes its notes to listen, and shows no progress.
func WithNotes(ctx context.Context, listen func(note string)) context.Context {
	return With(ctx, noteListener(listen))
}

type noteListener func(string)

func (l noteListener) Note(text string) { l(text) }
func (l noteListener) Watch(*Task)      {}

// Task is one piece of long work. It is safe for concurrent use.
type Task struct {
	Name string
	// Total is 0 when unknown.
	Total int64
	Unit  Unit

	count    atomic.Int64
	finished chan struct{}
	finish   sync.Once
}

// Start announces a task. The caller must call Done.
func Start(ctx context.Context, name string, total int64, unit Unit) *Task {
	task := &Task{Name: name, Total: total, Unit: unit, finished: make(chan struct{})}
	if reporter, ok := ctx.Value(reporterKey{}).(Reporter); ok {
		reporter.Watch(task)
	}
	return task
}

// Add counts n more units as done.
func (t *Task) Add(n int64) { t.count.Add(n) }

// Count returns the units done so far.
func (t *Task) Count() int64 { return t.count.Load() }

// Done ends the task, whether or not it succeeded. It may be called twice.
func (t *Task) Done() { t.finish.Do(func() { close(t.finished) }) }

// Finished is closed by Done.
func (t *Task) Finished() <-chan struct{} { return t.finished }

// Note tells the user of something that is not an error.
func Note(ctx context.Context, format string, args ...any) {
	if reporter, ok := ctx.Value(reporterKey{}).(Reporter); ok {
		reporter.Note(fmt.Sprintf(format, args...))
	}
}
