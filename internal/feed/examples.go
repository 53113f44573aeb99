package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// Options say which examples are wanted, and what may be spent on them.
type Options struct {
	Split   string // empty for all examples
	Threads int
	// CacheBytes is the budget for decoded values. Zero gives small or overlapping windows a default, and a negative
	// number turns that off.
	CacheBytes int64
}

// Examples are the examples of one split, or of a mix. They are a [loader.BatchSource], safe for concurrent use.
type Examples struct {
	form    form
	parts   []part
	ends    []int64   // the examples up to the end of each part
	weights []float64 // nil unless the parts are a mix
}

// part is the examples of one dataset.
type part struct {
	*plan
	split int32
	index *index
}

// New binds a recipe to a release, whose reader must stay open.
func New(ctx context.Context, reader *release.Reader, r *recipe.Recipe, opts Options) (*Examples, error) {
	if r.Mix != nil {
		return nil, r.Errorf("mix", "names its own datasets, so run the recipe without one")
	}
	if opts.Threads < 0 {
		return nil, timef.Errorf(timef.ErrInvalid, "the number of threads cannot be %d", opts.Threads)
	}
	data, err := openDataset(ctx, reader)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(ctx, data, r, &opts)
	if err != nil {
		return nil, err
	}
	f, err := p.form(ctx)
	if err != nil {
		return nil, err
	}
	chosen, err := p.part(ctx, opts.Split)
	if err == nil && r.Normalize == recipe.OverTrain {
		err = p.measureTrain(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &Examples{form: f, parts: []part{chosen}, ends: []int64{chosen.index.len()}}, nil
}

func (p *plan) part(ctx context.Context, name string) (_ part, err error) {
	chosen := part{plan: p, split: everySplit}
	if name != "" {
		if chosen.split, err = p.findSplit("splits", name); err != nil {
			return chosen, err
		}
	}
	if chosen.index, err = p.indexOf(ctx, chosen.split); err != nil {
		return chosen, err
	}
	if chosen.index.len() == 0 {
		return chosen, chosen.emptyError()
	}
	if gaps := chosen.index.dropped[DropGap]; gaps > 0 {
		progress.Note(ctx, "windows that span a gap in time are dropped: %d (window.max_gap)", gaps)
	}
	return chosen, p.checkTemplates(chosen.index)
}

func (p part) splitName() string {
	if p.split == everySplit {
		return ""
	}
	return p.splits[p.split]
}

func (p part) emptyError() error {
	key, what := "splits", "there are no examples"
	if p.split != everySplit {
		what = fmt.Sprintf("the split %s is empty", p.splitName())
	}
	var reasons []string
	for _, cause := range []struct{ reason, key, format string }{
		{DropTooShort, "window", "too few steps for an example in %d of its records or tasks"},
		{DropGap, "window.max_gap", "a gap in time in %d of its windows (set max_gap to a longer duration or to any, or resample)"},
		{DropMinObserved, "window.min_observed", "too few observed steps in %d of its windows"},
		{DropUnlabelled, "label", "no label on %d of its examples"},
	} {
		if count := p.index.dropped[cause.reason]; count > 0 {
			reasons = append(reasons, fmt.Sprintf(cause.format, count))
			if cause.reason == DropTooShort && p.recipe.Window != nil {
				longest := slices.MaxFunc(p.records, func(a, b record) int { return cmp.Compare(a.frames[0].steps, b.frames[0].steps) })
				reasons[0] += fmt.Sprintf(" (a window takes at least %d, and the longest record has %d)",
					p.minSize+p.groups[0].horizon, longest.frames[0].steps)
			}
			if cause.key != "window" || p.recipe.Window != nil {
				key = cause.key
			}
		}
	}
	return p.recipe.Errorf(key, "%s: %s", what, cmp.Or(strings.Join(reasons, "; "), "no record falls into it"))
}

// Split returns the examples of another split. It reuses the labels, the statistics and the cache.
func (e *Examples) Split(ctx context.Context, name string) (*Examples, error) {
	other := &Examples{form: e.form, weights: e.weights}
	for _, old := range e.parts {
		chosen, err := old.part(ctx, name)
		if err != nil {
			return nil, err
		}
		other.add(chosen)
	}
	return other, nil
}

func (e *Examples) add(p part) {
	e.parts, e.ends = append(e.parts, p), append(e.ends, lastOf(e.ends)+p.index.len())
}

// Mix lays examples end to end, to be interleaved by weight in batches. Nil weights are equal.
func Mix(parts []*Examples, weights []float64) (*Examples, error) {
	mix, err := mixOf(parts, weights)
	if err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	return mix, nil
}

func mixOf(parts []*Examples, weights []float64) (mix *Examples, err error) {
	if weights == nil {
		weights = slices.Repeat([]float64{1}, len(parts))
	}
	mix = &Examples{weights: slices.Clone(weights)}
	var forms []form
	var orders []loader.Sampler
	for _, each := range parts {
		if each.weights != nil {
			return nil, errors.New("a mix cannot be part of another; mix all their parts at once")
		}
		if each.form.keys()[keyDataset] != "" {
			return nil, errors.New("a mix adds the key dataset, so no field or template can have that name")
		}
		mix.add(each.parts[0])
		forms, orders = append(forms, each.form), append(orders, loader.InOrder(each.Len()))
	}
	if _, err := loader.Mix(orders, weights); err != nil {
		return nil, err
	}
	if mix.form, err = mixForms(forms); err != nil {
		return nil, err
	}
	return mix, checkChannelOrders(mix.parts)
}

// checkChannelOrders refuses parts whose channels would change places only because their files have another order.
func checkChannelOrders(parts []part) error {
	folded := make([][]string, len(parts))
	firsts := map[string]int{} // by the set of names
	for i, p := range parts {
		if p.recipe.Univariate {
			continue
		}
		for _, name := range p.channels {
			folded[i] = append(folded[i], strings.ToLower(name))
		}
		names := fmt.Sprintf("%q", slices.Sorted(slices.Values(folded[i])))
		first, found := firsts[names]
		if !found {
			firsts[names] = i
		} else if !slices.Equal(folded[first], folded[i]) && (parts[first].recipe.Groups == nil || p.recipe.Groups == nil) {
			return fmt.Errorf("part %d has the channels %s, and part %d has them as %s; give their order with channels",
				first, listed(parts[first].channels), i, listed(p.channels))
		}
	}
	return nil
}

// Len returns the number of examples; for a mix, that of all its parts together.
func (e *Examples) Len() int64 { return lastOf(e.ends) }

// IsMix reports whether the examples are a mix, whose stream is endless by default.
func (e *Examples) IsMix() bool { return e.weights != nil }

// Classes returns the classes in the order of their indices, or nil if labels are not classes.
func (e *Examples) Classes() []any { return slices.Clone(e.form.classes) }

// Channels returns the names of the channels in output order, group after group. For a mix they are its first part's.
func (e *Examples) Channels() []string { return slices.Clone(e.parts[0].channels) }

// Keys returns the keys of a batch, sorted.
func (e *Examples) Keys() []string { return slices.Sorted(maps.Keys(e.form.keys())) }

// Read returns one example, as a map[string]any.
func (e *Examples) Read(ctx context.Context, key loader.Key) (any, error) {
	example, err := e.read(ctx, nil, []loader.Key{key})
	if err != nil {
		return nil, err
	}
	for name, column := range example {
		example[name] = rowOf(column, 0)
	}
	return example, nil
}

// ReadBatch returns a batch, as a map[string]any.
func (e *Examples) ReadBatch(ctx context.Context, keys []loader.Key) (any, error) {
	allocate, _ := ctx.Value(allocatorKey{}).(Allocator)
	batch, err := e.read(ctx, allocate, keys)
	if err != nil {
		return nil, err
	}
	return batch, nil
}

func (e *Examples) read(ctx context.Context, allocate Allocator, keys []loader.Key) (map[string]any, error) {
	picks := make([]pick, len(keys))
	for i, key := range keys {
		if key.Row < 0 || key.Row >= e.Len() {
			return nil, timef.Errorf(timef.ErrNotFound, "there is no example %d among %d", key.Row, e.Len())
		}
		part, row := locate(e.ends, key.Row)
		picks[i] = pick{e.parts[part].plan, e.parts[part].index.at(row, key.Seed, key.Epoch), part}
	}
	return e.form.makeBatch(ctx, allocate, picks, len(e.parts))
}

// Fingerprint identifies the data and the recipe, wherever the one is kept and however the other is written.
func (e *Examples) Fingerprint() (data, recipe string) {
	hash := xxh3.New()
	for _, p := range e.parts {
		data += p.data.fingerprint
		// A Recipe holds nothing that JSON cannot.
		_ = json.NewEncoder(hash).Encode([]any{p.recipe, p.splitName()})
	}
	return data, fmt.Sprintf("split %s, keys %016x", cmp.Or(e.parts[0].splitName(), "all"), hash.Sum64())
}
