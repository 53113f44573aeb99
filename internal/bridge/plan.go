package bridge

import (
	"context"
	"encoding/json"
	"iter"
	"runtime"
	"slices"

	"github.com/timeloom/timeloom/loader"
)

// plan describes a loader. Python's functions appear in it as numbered stages.
type plan struct {
	// The source is examples, a Python sequence, or a mixture of both.
	Examples *handle   `json:"examples"`
	Sequence *sequence `json:"sequence"`
	Mixture  *mixture  `json:"mixture"`
	// Options are those of the examples' batches, or of a general loader.
	Options json.RawMessage `json:"options"`
	// Recipe describes Python's functions.
	Recipe string `json:"recipe"`
	Epoch  int64  `json:"epoch"`
	// Turn holds this process's number among the workers of PyTorch's DataLoader, and how many those are.
	Turn [2]int `json:"turn"`

	Steps      []planStep `json:"steps"`
	Collate    *int       `json:"collate"`
	AfterBatch []planStep `json:"after_batch"`
	// Workers is the number of processes that run the stages. Without any, the reader does.
	Workers int `json:"workers"`
	// These ask for the keys of functions that the reader applies to a delivered batch, or to its rows.
	BatchKeys bool `json:"batch_keys"`
	RowKeys   bool `json:"row_keys"`
}

// planStep has one of its fields set, or Stage and Drops.
type planStep struct {
	Stage  *int                `json:"stage"`
	Drops  bool                `json:"drops"`
	FanOut int                 `json:"fan_out"`
	Pack   *loader.PackOptions `json:"pack"`
	Group  *struct {
		Size          int  `json:"size"`
		DropRemainder bool `json:"drop_remainder"`
	} `json:"group"`
}

// sequence is a source whose records are its row numbers, which Python's first stage looks up.
type sequence struct {
	// Parts holds the length of the sequence, or of each one in a mix.
	Parts   []int64   `json:"parts"`
	Weights []float64 `json:"weights"`
	// Data is Python's fingerprint. It is costly, so it is there only when a state is made or checked.
	Data string `json:"data"`

	Block   int64 `json:"block"`
	Window  int64 `json:"window"`
	Classes []int `json:"classes"`
}

func (s *sequence) Len() (n int64) {
	for _, length := range s.Parts {
		n += length
	}
	return n
}

func (s *sequence) Read(_ context.Context, key loader.Key) (any, error) { return key.Row, nil }

func (s *sequence) Fingerprint() (data, recipe string) { return s.Data, "" }

func (s *sequence) sampler(shuffle bool) (_ loader.Sampler, err error) {
	if s.Classes != nil {
		return loader.Balanced(s.Classes)
	}
	parts := make([]loader.Sampler, len(s.Parts))
	for i, n := range s.Parts {
		switch {
		case s.Block != 0 || s.Window != 0:
			if parts[i], err = loader.BlockShuffled(n, s.Block, s.Window); err != nil {
				return nil, err
			}
		case shuffle:
			parts[i] = loader.Shuffled(n)
		default:
			parts[i] = loader.InOrder(n)
		}
	}
	if s.Weights == nil && len(parts) == 1 {
		return parts[0], nil
	}
	return loader.Mix(parts, s.Weights)
}

// open makes the loader, whose stages wait at r.
func (p *plan) open(c *call, r *remote) (*loader.Loader, error) {
	l, err := p.openSource(c, r)
	if err != nil {
		return nil, err
	}
	opts := l.Options()
	opts.Worker, opts.Workers = p.Turn[0], p.Turn[1]
	if p.Collate != nil {
		opts.Operations = append(opts.Operations, keepKeys)
		opts.Collate = func(rows []any) (any, error) {
			batch := []loader.Element{{Value: group(rows), Index: rows[len(rows)-1].(*keyed).Index}}
			r.run(r.ctx, *p.Collate, batch)
			return batch[0].Value, batch[0].Err
		}
	}
	if l, err = loader.New(l.Source(), &opts); err != nil {
		return nil, err
	}
	return l, l.SetEpoch(p.Epoch)
}

func (p *plan) openSource(c *call, r *remote) (*loader.Loader, error) {
	steps, err := operationsOf(p.Steps, c.in, r)
	if err != nil {
		return nil, err
	}
	afterBatch, err := operationsOf(p.AfterBatch, c.in, r)
	if err != nil {
		return nil, err
	}
	if p.Examples != nil {
		return p.openExamples(c, r, steps, afterBatch)
	}
	opts := loader.Options{Operations: steps, AfterBatch: afterBatch, Fingerprint: p.Recipe, Threads: p.threads()}
	if err := decodeOptions(p.Options, &opts); err != nil {
		return nil, err
	}
	if p.Mixture != nil {
		return p.openMixture(c, opts)
	}
	if opts.PaddingValues, err = decodeFields(opts.PaddingValues, c.in); err != nil {
		return nil, err
	}
	if opts.Sampler, err = p.Sequence.sampler(opts.Shuffle); err != nil {
		return nil, err
	}
	return loader.New(p.Sequence, &opts)
}

// hasStages reports whether Go must ask Python for any work.
func (p *plan) hasStages() bool { return len(p.Steps)+len(p.AfterBatch) > 0 || p.Collate != nil }

// threads allows for those that only wait for Python, which should always find another task ready.
func (p *plan) threads() int {
	if !p.hasStages() {
		return 0
	}
	return runtime.GOMAXPROCS(0) + max(2*p.Workers, 4)
}

func decodeFields(fields map[string]any, in attachments) (map[string]any, error) {
	_, err := decodeValue(tagged(tagMapping, fields), in)
	return fields, err
}

var keepKeys = loader.ChunkMap(func(_ context.Context, elements []loader.Element) error {
	kept := make([]keyed, len(elements))
	for i := range elements {
		kept[i].Element, elements[i].Value = elements[i], &kept[i]
	}
	return nil
})

func operationsOf(steps []planStep, in attachments, r *remote) (operations []loader.Operation, err error) {
	for _, step := range steps {
		switch {
		case step.Stage != nil:
			operations = append(operations, loader.ChunkMap(func(ctx context.Context, elements []loader.Element) error {
				r.run(ctx, *step.Stage, elements)
				return nil
			}))
			if step.Drops {
				operations = append(operations, loader.Filter(func(value any) (bool, error) { return value != dropped{}, nil }))
			}
		case step.Group != nil:
			operations = append(operations, keepKeys, loader.Batch(step.Group.Size, &loader.BatchOptions{
				DropRemainder: step.Group.DropRemainder,
				Collate:       func(rows []any) (any, error) { return group(rows), nil },
			}))
		case step.Pack != nil:
			if step.Pack.PaddingValues, err = decodeFields(step.Pack.PaddingValues, in); err != nil {
				return nil, err
			}
			operations = append(operations, loader.Pack(*step.Pack))
		default:
			operations = append(operations, loader.FlatMap(func(outputs any) (iter.Seq[any], error) {
				return slices.Values(outputs.([]any)), nil
			}, step.FanOut))
		}
	}
	return operations, nil
}
