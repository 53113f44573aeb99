package ingest

import (
	"sync"

	"github.com/timeloom/timeloom/internal/progress"
)

// meter turns the work on one file into progress that adds up to its size. Reading counts for one half, and
// writing what has been read for the other.
type meter struct {
	task *progress.Task
	size int64

	mu                   sync.Mutex
	read, written, shown int64
}

func (m *meter) addRead(bytes int64) { m.add(bytes, 0) }

func (m *meter) finish() { m.add(m.size, m.size) }

// startRecord returns the function that is told of the steps written, of a record with so many.
func (m *meter) startRecord(steps int64) func(written int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	perStep := float64(m.read-m.written) / float64(steps)
	return func(written int64) { m.add(0, int64(perStep*float64(written))) }
}

func (m *meter) add(read, written int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.read = min(m.size, m.read+read)
	m.written = min(m.read, m.written+written)
	done := (m.read + m.written) / 2
	m.task.Add(done - m.shown)
	m.shown = done
}
