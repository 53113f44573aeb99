package bridge

import (
	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

type examples = timeloom.Examples

// recipeArguments give a recipe as a file's text, which is attachment 0, and keys that replace some of its own.
type recipeArguments struct {
	Name    string
	Keys    string
	Options timeloom.ExamplesOptions
}

func (a recipeArguments) recipe(c *call) (*timeloom.Recipe, error) {
	text, err := c.in.get(0)
	if err != nil {
		return nil, err
	}
	recipe, err := timeloom.ParseRecipe(text, a.Name)
	if err != nil || a.Keys == "" {
		return recipe, err
	}
	return recipe.With([]byte(a.Keys))
}

func init() {
	method("examples", func(c *call, d *dataset, arguments recipeArguments) (any, error) {
		recipe, err := arguments.recipe(c)
		if err != nil {
			return nil, err
		}
		return c.keepExamples(d.Examples(c.ctx, recipe, &arguments.Options))
	})
	register("open_mix", func(c *call, arguments struct {
		recipeArguments
		Open timeloom.OpenOptions
	},
	) (any, error) {
		recipe, err := arguments.recipe(c)
		if err != nil {
			return nil, err
		}
		return c.keepExamples(timeloom.OpenMix(c.ctx, recipe, &arguments.Options, &arguments.Open))
	})
	register("mix", mix)
	register("check_parts", checkParts)
	method("examples_of_split", func(c *call, e *examples, name string) (any, error) { return c.keepExamples(e.Split(c.ctx, name)) })
	method("counts", func(c *call, e *examples, _ struct{}) (any, error) { return e.Counts(c.ctx) })
	method("inspect_example", inspectExample)
	method("save_fit", func(_ *call, e *examples, path string) (any, error) { return nil, e.SaveFit(path) })
	method("get_examples", getExamples)
	method("get_batch", getBatch)
}

// inspectExample answers with the description of an example, and with the raw steps of each row of all its panels.
func inspectExample(c *call, e *examples, row int64) (any, error) {
	inspection, err := e.Inspect(c.ctx, row)
	if err != nil {
		return nil, err
	}
	var raw []any
	for _, panel := range inspection.Panels {
		for _, row := range panel.Rows {
			raw = append(raw, tensor.New(row.Raw))
		}
	}
	raw, err = encodeList(raw, &c.out)
	return []any{inspection, raw}, err
}

// reads are rows, with the keys of their random draws.
type reads struct {
	Rows      []int64
	Seed      uint64
	Positions []int64 // nil gives the examples of Get
}

func (r reads) keys() []loader.Key {
	keys := make([]loader.Key, len(r.Rows))
	for i, row := range r.Rows {
		keys[i] = loader.Key{Row: row, Seed: r.Seed}
		if i < len(r.Positions) {
			keys[i].Position = r.Positions[i]
		}
	}
	return keys
}

func getExamples(c *call, e *examples, wanted reads) (_ any, err error) {
	values := make([]any, len(wanted.Rows))
	for i, key := range wanted.keys() {
		if wanted.Positions == nil {
			values[i], err = e.Get(c.ctx, key.Row)
		} else {
			values[i], err = e.Source().Read(c.ctx, key)
		}
		if err != nil {
			return nil, err
		}
	}
	return encodeList(values, &c.out)
}

func getBatch(c *call, e *examples, wanted reads) (any, error) {
	batch, err := e.Source().(loader.BatchSource).ReadBatch(c.ctx, wanted.keys())
	if err != nil {
		return nil, err
	}
	return encodeValue(batch, &c.out)
}

func mix(c *call, arguments struct {
	Parts []handle
	timeloom.MixOptions
},
) (_ any, err error) {
	parts := make([]*examples, len(arguments.Parts))
	for i, h := range arguments.Parts {
		if parts[i], err = find[*examples](c, h); err != nil {
			return nil, err
		}
	}
	return c.keepExamples(timeloom.MixWith(c.ctx, parts, &arguments.MixOptions))
}

func checkParts(c *call, arguments struct {
	Parts   []handle
	Changed []bool
},
) (any, error) {
	parts := make([]*feed.Examples, len(arguments.Parts))
	for i, h := range arguments.Parts {
		e, err := find[*examples](c, h)
		if err != nil {
			return nil, err
		}
		parts[i] = feedOf(e)
	}
	return nil, feed.CheckParts(parts, arguments.Changed)
}

func (c *call) keepExamples(e *examples, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	described := map[string]any{"handle": c.objects.keep(e), "length": e.Len(), "channels": e.Channels(), "classes": nil, "categories": e.Categories()}
	data, recipe := e.Source().(loader.Fingerprinter).Fingerprint()
	described["fingerprint"], described["is_held_out"] = data+" "+recipe, feedOf(e).IsHeldOut()
	if classes := e.Classes(); classes != nil {
		described["classes"], err = encodeList(classes, &c.out)
	}
	return described, err
}

func (p *plan) openExamples(c *call, r *remote, steps, afterBatch []loader.Operation) (*loader.Loader, error) {
	e, err := find[*examples](c, *p.Examples)
	if err != nil {
		return nil, err
	}
	if r != nil && !p.hasStages() {
		r.recycle = e.Recycle
	}
	opts := timeloom.BatchOptions{Operations: steps, AfterBatch: afterBatch, Fingerprint: p.Recipe, Threads: p.threads()}
	if err := decodeOptions(p.Options, &opts); err != nil {
		return nil, err
	}
	// A plan is opened for each loop, and Python gives the loader's warning once.
	return e.Batches(progress.With(c.ctx, nil), &opts)
}
