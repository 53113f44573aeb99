package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// Options say which examples are wanted, and what may be spent on them. Nil means the defaults.
type Options struct {
	// Split is train, validation or test. Empty means every split, and so does all, which also allows shuffling them.
	Split string `json:"split"`
	// Threads bounds the goroutines that read. The default is GOMAXPROCS, or more for a remote dataset.
	Threads int `json:"threads"`
	// CacheBytes bounds the decoded values that the process keeps in memory, which never change a batch. With zero, recipes
	// that filter, resample or have small or overlapping windows get a share of the free memory. A negative number means none.
	CacheBytes int64 `json:"cache_bytes"`
}

// Examples are the examples of one split, or of a mix. They are a [loader.BatchSource], safe for concurrent use.
type Examples struct {
	schema *batch.Schema
	parts  []*part
	ends   window.Ends
	mix    *MixOptions // nil unless the parts are a mix
}

// New compiles a recipe for a release, whose reader must stay open.
func New(ctx context.Context, reader *release.Reader, r *recipe.Recipe, opts Options) (*Examples, error) {
	if r.Mix != nil {
		return nil, r.Errorf("mix", "names its own datasets, so run the recipe without one")
	}
	if opts.Threads < 0 {
		return nil, timef.Errorf(timef.ErrInvalid, "the number of threads cannot be %d", opts.Threads)
	}
	data, err := source.Open(ctx, reader)
	if err != nil {
		return nil, err
	}
	p, err := compile(ctx, data, r, opts, nil)
	if err != nil {
		return nil, err
	}
	chosen, err := p.part(ctx, opts.Split)
	if err != nil {
		return nil, err
	}
	return assemble([]*part{chosen}, nil)
}

func assemble(parts []*part, mix *MixOptions) (_ *Examples, err error) {
	e := &Examples{parts: parts, mix: mix}
	var batched []*batch.Part
	for _, p := range parts {
		e.ends, batched = e.ends.With(p.listed.Len()), append(batched, p.batched)
	}
	if e.schema, err = batch.NewSchema(batched, mix != nil); err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	return e, nil
}

// Split returns the examples of another split. It reuses the labels, the statistics and the cache.
func (e *Examples) Split(ctx context.Context, name string) (_ *Examples, err error) {
	parts := make([]*part, len(e.parts))
	for i, old := range e.parts {
		if parts[i], err = old.part(ctx, name); err != nil {
			return nil, err
		}
	}
	return assemble(parts, e.mix)
}

// Len returns the number of examples; for a mix, that of all its parts together.
func (e *Examples) Len() int64 { return e.ends.Total() }

// Classes returns the classes in the order of their indices, or nil if labels are not classes. Examples without a label
// have those of their fit, which name a model's predictions.
func (e *Examples) Classes() []any {
	if p := e.parts[0]; p.Labels == nil {
		return slices.Clone(p.Fit.Classes)
	}
	return slices.Clone(e.parts[0].classes())
}

// Channels returns the names of the targets in output order, group after group. For a mix they are its first part's.
func (e *Examples) Channels() []string {
	s := e.parts[0].Signals
	return slices.Clone(s.Names[:s.Targets])
}

// Categories returns the texts of each covariate in the order of their codes, which count from 1.
func (e *Examples) Categories() map[string][]string {
	categories := map[string][]string{}
	for name, texts := range e.parts[0].Fit.Categories {
		categories[name] = slices.Clone(texts)
	}
	return categories
}

// SaveFit writes all that was learned from the data to a file, for the key fit.
func (e *Examples) SaveFit(path string) error {
	if e.mix != nil {
		return timef.Errorf(timef.ErrInvalid, "each part of a mix learns from its own data; save the fit of one part")
	}
	return e.parts[0].Fit.Save(path)
}

// Keys describes the keys of an example, sorted by name.
func (e *Examples) Keys() []batch.Key { return e.schema.Keys() }

// Read returns one example, as a map[string]any.
func (e *Examples) Read(ctx context.Context, key loader.Key) (any, error) {
	example, err := e.read(ctx, nil, []loader.Key{key})
	if err != nil {
		return nil, err
	}
	for name, column := range example {
		example[name] = batch.RowOf(column, 0)
	}
	return example, nil
}

// ReadBatch returns a batch, as a map[string]any.
func (e *Examples) ReadBatch(ctx context.Context, keys []loader.Key) (any, error) {
	made, err := e.read(ctx, batch.AllocatorOf(ctx), keys)
	if err != nil {
		return nil, err
	}
	return made, nil
}

func (e *Examples) read(ctx context.Context, allocate batch.Allocator, keys []loader.Key) (map[string]any, error) {
	return e.schema.Make(ctx, len(keys), func(i int, into *batch.Example) error { return e.find(keys[i], into) }, allocate)
}

func (e *Examples) find(key loader.Key, into *batch.Example) error {
	if key.Row < 0 || key.Row >= e.Len() {
		return timef.Errorf(timef.ErrNotFound, "there is no example %d among %d", key.Row, e.Len())
	}
	part, row := e.ends.Locate(key.Row)
	into.Example, into.Key, into.Part, into.Input = e.parts[part].listed.At(row, key.Seed, key.Epoch), key, part, 0
	return nil
}

// Recycle takes back a batch that nothing refers to any more, and empties it. Later batches may reuse its memory.
func (e *Examples) Recycle(made map[string]any) { e.schema.Recycle(made) }

// Fingerprint identifies the data and the recipe, wherever the one is kept and however the other is written.
func (e *Examples) Fingerprint() (data, recipe string) {
	hash := xxh3.New()
	for _, p := range e.parts {
		data += p.data.Fingerprint()
		meaning := []any{p.recipe, p.splitName()}
		if p.Fit.IsGiven {
			meaning = append(meaning, p.Fit)
		}
		if p.Windows.FollowCalendar() { // 1d and 24h are spelled alike.
			meaning = append(meaning, "calendar")
		}
		_ = json.NewEncoder(hash).Encode(meaning) // None of it holds what JSON cannot.
	}
	return data, fmt.Sprintf("split %s, keys %016x", cmp.Or(e.parts[0].splitName(), window.All), hash.Sum64())
}
