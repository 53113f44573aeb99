package bridge

import (
	"cmp"
	"context"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// mixture interleaves examples with Python's sequences.
type mixture struct {
	Parts []struct {
		Examples *handle   `json:"examples"`
		Sequence *sequence `json:"sequence"`
	} `json:"parts"`
	Weights []float64 `json:"weights"`
}

// part is a source whose records say which part of a mix they come from.
type part struct {
	loader.Source
	loader.Fingerprinter
	number int64
}

func (p part) Read(ctx context.Context, key loader.Key) (any, error) {
	record, err := p.Source.Read(ctx, key)
	fields, isExample := record.(map[string]any)
	if !isExample || fields == nil {
		fields = map[string]any{"row": record}
	}
	fields["dataset"] = p.number
	return fields, err
}

// openMixture reads each part in its own order, and pads batches as the first examples do.
func (p *plan) openMixture(c *call, opts loader.Options) (_ *loader.Loader, err error) {
	var given timeloom.BatchOptions
	if err := decodeOptions(p.Options, &given); err != nil {
		return nil, err
	}
	given = timeloom.BatchOptions{BatchSize: given.BatchSize, Shuffle: given.Shuffle, Operations: []loader.Operation{keepKeys}}
	sources, orders := make([]loader.Source, len(p.Mixture.Parts)), make([]loader.Sampler, len(p.Mixture.Parts))
	for i, from := range p.Mixture.Parts {
		if from.Sequence != nil {
			sources[i] = part{from.Sequence, from.Sequence, int64(i)}
			if orders[i], err = from.Sequence.sampler(opts.Shuffle); err != nil {
				return nil, err
			}
			continue
		}
		e, err := find[*examples](c, *from.Examples)
		if err != nil {
			return nil, err
		}
		alone, err := e.Batches(progress.With(c.ctx, nil), &given)
		if err != nil {
			return nil, err
		}
		own := alone.Options()
		if len(own.Operations) > len(given.Operations) {
			return nil, timef.Errorf(timef.ErrInvalid, "part %d of the mix packs its examples, and a Python sequence cannot join a pack", i)
		}
		sources[i], orders[i] = part{e.Source(), e.Source().(loader.Fingerprinter), int64(i)}, own.Sampler
		if opts.Collate == nil {
			opts.Collate, opts.PaddingValues = own.Collate, own.PaddingValues
		}
	}
	if opts.Sampler, err = loader.Mix(orders, p.Mixture.Weights); err != nil {
		return nil, err
	}
	opts.Epochs = cmp.Or(opts.Epochs, loader.Endless)
	return loader.New(loader.Concat(sources...), &opts)
}
