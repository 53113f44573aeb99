// Package loader turns any random-access source into a stream of records or batches that is a function of the
// data, the operations and the seed alone. Threads and prefetch never change it, and a checkpoint resumes it
// exactly, on any number of ranks.
//
// A record is any value. Operations that look inside one understand map[string]any as a mapping, []any as a
// list, and *tensor.Tensor or a slice of numbers as an array. No operation changes its input. Functions given to
// operations must be pure and safe for concurrent use: they run ahead of the reader, and again after a restore.
package loader
