package batch

import (
	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/loader"
)

// A Column is something that a batch holds.
type Column interface {
	Keys() []Key
	// Fill writes every cell of an example that is not padding. The worker has turned to the example's record.
	Fill(w *Worker, e *Example, row Row) error
}

// Example is an example with its place in a batch.
type Example struct {
	window.Example
	// Key decides its random draws.
	Key    loader.Key
	Part   int
	Input  int     // among the records of its task
	Places []Place // by group
}

// Row is where one example goes in the arrays of a column.
type Row struct {
	// Index is the row's number in the batch.
	Index int
	// Batch holds the other columns, finished, for a late column.
	Batch map[string]any

	// These are pointers so that a row fits in registers.
	arrays *[]Array
	slots  *[]int // the place of each of the column's keys among the arrays
}

// Array returns the array of the column's kth key.
func (r Row) Array(k int) *Array { return &(*r.arrays)[(*r.slots)[k]] }

// Cells returns the example's cells in the array of the column's kth key.
func Cells[T any](r Row, k int) []T {
	a := r.Array(k)
	return a.data.([]T)[r.Index*a.stride:][:a.stride]
}

// Worker is one goroutine's means of making a batch.
type Worker struct {
	*signal.Reader
	*Scratch
}

// Scratch is the memory that columns reuse from one example to the next.
type Scratch struct {
	Scaling scale.Scratch
	Labels  label.Scratch
	// Gather holds copies from the cache that are made later, and before any late column is filled.
	Gather kernel.Gather
	// ReadsAtOnce says that a column has read some of the example's steps without the gather.
	ReadsAtOnce bool
	// Own and Other hold an example while edits work on it, and one that it is blended with.
	Own, Other Steps
	Float32    []float32
	Float64    []float64
	Int64      []int64
	Bool       []bool
}

// Turn makes the worker read an example's record.
func (w *Worker) Turn(e *Example) { w.Seek(e.Record, e.Split, e.Limit) }

// An Edit changes one example in place, after the cache. It sees each of the example's arrays of steps in turn.
type Edit interface {
	Apply(w *Worker, e *Example, s *Steps) error
}

// Kind says what steps stand for.
type Kind int

// The kinds. Codes cannot be averaged.
const (
	Targets Kind = iota
	Covariates
	Codes
	Labels
)

// Steps are some channels of one example. NaN is a missing step.
type Steps struct {
	Kind  Kind
	Group int
	// Rows have the context, which is so long, and then the future.
	Rows    [][]float32
	Context int
	// Source can read the same channels of another example.
	Source interface {
		ReadSteps(w *Worker, e *Example, into *Steps) error
	}

	buffer []float32
}

// Resize gives the steps their shape, and leaves their contents to chance.
func (s *Steps) Resize(rows int, context, future int64) {
	width := context + future
	buffer := signal.Sized(&s.buffer, int64(rows)*width)
	s.Rows, s.Context = s.Rows[:0], int(context)
	for row := range int64(rows) {
		s.Rows = append(s.Rows, buffer[row*width:][:width])
	}
}

// Single is a column of one key, which a function fills.
type Single[T any] struct {
	Key   Key
	Value func(w *Worker, e *Example) T
}

// Keys implements [Column].
func (c *Single[T]) Keys() []Key { return []Key{c.Key} }

// Fill implements [Column].
func (c *Single[T]) Fill(w *Worker, e *Example, row Row) error {
	Cells[T](row, 0)[0] = c.Value(w, e)
	return nil
}
