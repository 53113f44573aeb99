// Package drain reads a loader to its end as `timeloom batches` does, with a checkpoint file and a NumPy archive.
package drain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/npz"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Options say how far a loader is run, and which files it uses.
type Options struct {
	// Steps bounds the batches of this run. Nil reads to the end.
	Steps *int64
	// State is a checkpoint file. The run resumes from it if it exists, and saves to it on stopping.
	State string
	// Resume lists checkpoints to resume from instead, such as one from each rank. They are merged, and left as they are.
	Resume []string
	// Output is a NumPy archive that gets each key's batches, joined along the first axis.
	Output string
}

// Summary says what a run read.
type Summary struct {
	Batches int64 `json:"batches"`
	// Examples counts the rows of those batches, padding aside.
	Examples          int64   `json:"examples"`
	Seconds           float64 `json:"seconds"`
	ExamplesPerSecond float64 `json:"examples_per_second"`
	// Keys describes the first batch.
	Keys map[string]Column `json:"keys"`
}

// Column describes one key of a batch.
type Column struct {
	DType string `json:"dtype"`
	Shape []int  `json:"shape"`
}

// Examples are what a loader reads.
type Examples interface {
	Keys() []batch.Key
	Recycle(map[string]any)
}

func paddingsOf(keys []batch.Key) map[string]npz.Padding {
	paddings := map[string]npz.Padding{}
	for _, key := range keys {
		padding := npz.Padding{IsLeft: key.PadsLeft}
		if key.Padding != 0 {
			padding.Element = key.Pad(tensor.Zeros(key.DType, 1)).Bytes()
		}
		paddings[key.Name] = padding
	}
	return paddings
}

// Run reads batches of these examples from a loader. If ctx is cancelled and there is a State, it saves what was read
// and the state after it, and returns ctx's error. After any other error, no file has changed.
func Run(ctx context.Context, e Examples, batches *loader.Loader, opts Options) (*Summary, error) {
	defer batches.Close()
	if err := resume(ctx, batches, opts); err != nil {
		return nil, err
	}
	var output *npz.Writer
	if opts.Output != "" {
		var err error
		if output, err = npz.Create(opts.Output, paddingsOf(e.Keys())); err != nil {
			return nil, err
		}
		defer output.Close()
	}
	run, err := read(ctx, e, batches, opts.Steps, output)
	if err != nil && (ctx.Err() == nil || opts.State == "") {
		return nil, err
	}
	batches.Close()
	// The output goes first, so that a crash between the two repeats batches and loses none.
	if output != nil {
		if err := output.Commit(); err != nil {
			return nil, err
		}
	}
	if opts.State != "" {
		if err := saveState(context.WithoutCancel(ctx), batches, opts.State); err != nil {
			return nil, err
		}
	}
	return run, err
}

func read(ctx context.Context, e Examples, batches *loader.Loader, steps *int64, output *npz.Writer) (*Summary, error) {
	total, known := batches.Len()
	if steps != nil && (!known || *steps < total) {
		total = *steps
	}
	task := progress.Start(ctx, "reading batches", total, progress.Items)
	defer task.Done()
	run, began := &Summary{Keys: map[string]Column{}}, time.Now()
	for ; steps == nil || run.Batches < *steps; run.Batches++ {
		next, err := batches.Next(ctx)
		if err == io.EOF { //nolint:errorlint // An operation's own io.EOF comes wrapped, and is a failure.
			break
		}
		if err != nil {
			return run, err
		}
		batch, ok := next.(map[string]any)
		if !ok {
			return run, timef.Errorf(timef.ErrInvalid, "a batch must be a mapping, not %T", next)
		}
		if output != nil {
			if err := output.Add(batch); err != nil {
				return run, err
			}
		}
		run.count(batch)
		e.Recycle(batch)
		task.Add(1)
	}
	if run.Seconds = time.Since(began).Seconds(); run.Seconds > 0 {
		run.ExamplesPerSecond = float64(run.Examples) / run.Seconds
	}
	return run, nil
}

func (r *Summary) count(made map[string]any) {
	if real, ok := made[loader.RowMaskKey].(*tensor.Tensor); ok {
		r.Examples += int64(real.Len() - real.WithValidity(tensor.Data[bool](real)).NullCount())
	} else if lengths, ok := made[batch.LengthKey].(*tensor.Tensor); ok {
		r.Examples += int64(lengths.Len())
	}
	if r.Batches > 0 {
		return
	}
	for key, column := range made {
		switch column := column.(type) {
		case *tensor.Tensor:
			r.Keys[key] = Column{column.DType().String(), column.Shape()}
		case []any:
			r.Keys[key] = Column{"list", []int{len(column)}}
		}
	}
}

// maxStateBytes is far above a state with the most lanes, and keeps a wrong file from being read whole.
const maxStateBytes = 16 << 20

func resume(ctx context.Context, batches *loader.Loader, opts Options) error {
	paths := opts.Resume
	if opts.State != "" {
		if _, err := os.Stat(filepath.Dir(opts.State)); err != nil {
			return fmt.Errorf("cannot save the state to %s: %w", opts.State, err)
		}
		if _, err := os.Stat(opts.State); len(paths) == 0 && !errors.Is(err, fs.ErrNotExist) {
			paths = []string{opts.State}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	states := make([]loader.State, len(paths))
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("reading the state: %w", err)
		}
		err = json.NewDecoder(io.LimitReader(file, maxStateBytes)).Decode(&states[i])
		if file.Close(); err != nil {
			return fmt.Errorf("%s: %w: it is not a saved state (%w); remove it to start from the beginning", path, loader.ErrState, err)
		}
	}
	state, err := loader.MergeStates(states...)
	if err == nil {
		err = batches.Restore(ctx, state)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", recipe.Listed(paths), err)
	}
	progress.Note(ctx, "resuming after %d rows, from %s", state.Rows, recipe.Listed(paths))
	return nil
}

func saveState(ctx context.Context, batches *loader.Loader, path string) error {
	state, err := batches.State(ctx)
	if err != nil {
		return err
	}
	if state.IsPartial() {
		progress.Note(ctx, "%s holds this rank's lanes only; resume from the states of all ranks (--resume)", path)
	}
	return store.WriteFile(path, func(file io.Writer) error { return json.NewEncoder(file).Encode(state) })
}
