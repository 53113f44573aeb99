package step

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/internal/feed/augment"
	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/window"
)

const flip, mixup = "flip", "mixup"

// augmentation is a kind of entry in the key augment.
type augmentation struct {
	doc  string
	most float64 // of its amount
	// movesAll says that it changes covariates and labels along with the targets.
	movesAll bool
	// apply gets the same stream of random numbers for each array of an example.
	apply func(a *augmenter, w *batch.Worker, e *batch.Example, s *batch.Steps, r augment.Random) error
}

var augmentations = map[string]augmentation{
	"noise":         {"Adds normal noise with this deviation.", math.MaxFloat32, false, eachRow(addNoise)},
	"scale":         {"Multiplies by a factor from a normal distribution around 1 with this deviation.", 10, false, rescale},
	flip:            {"Changes the sign. A number is its probability.", 1, false, rescale},
	"wander":        {"Adds a slow drift with about this deviation.", math.MaxFloat32, false, eachRow(addWander)},
	"warp":          {"Changes the speed of time smoothly, with this deviation.", 10, true, warp},
	"mask":          {"Makes a stretch of this share missing.", 1, false, maskStretch},
	"drop_channels": {"Makes each channel missing with this probability.", 1, false, eachRow(dropChannel)},
	mixup:           {"Blends with another example, by a weight from the beta distribution with this parameter.", 1000, true, blend},
}

type augmentSpec struct {
	Name   string  `json:"name"`
	Amount float64 `json:"amount"`
	Chance float64 `json:"p"`
}

// Adds reports whether the amount is in the unit of the values.
func (s *augmentSpec) Adds() bool { return s.Name == "noise" || s.Name == "wander" }

var chance = recipe.Then(recipe.Share, func(_ recipe.Entry, share *big.Rat) float64 { p, _ := share.Float64(); return p })

var augmentEntry = recipe.Object("", func(s *augmentSpec) []recipe.Property {
	s.Chance = 1
	properties := []recipe.Property{recipe.Prop("p", "The probability that the entry applies to an example.", &s.Chance, chance)}
	for _, name := range slices.Sorted(maps.Keys(augmentations)) {
		kind := augmentations[name]
		amount := recipe.Either(isZero, recipe.Syntax[float64]{Schema: recipe.Schema{"const": 0}, Read: chance.Read}, recipe.Positive(kind.most))
		if name == flip {
			amount = recipe.Either(recipe.Entry.IsSize, chance, recipe.Then(recipe.Flag, oneIfOn))
		}
		properties = append(properties, recipe.Prop(name, kind.doc, &s.Amount, amount))
	}
	return properties
}, func(e recipe.Entry, s *augmentSpec) {
	kinds := slices.DeleteFunc(e.Entries(), func(each recipe.Entry) bool { return each.Name == "p" })
	if len(kinds) != 1 || kinds[0].Name != flip && kinds[0].IsNull() {
		e.Fail("each entry needs one change and its amount, as in [{noise: 0.05}, {scale: 0.1, p: 0.5}]")
		return
	}
	if s.Name = kinds[0].Name; !kinds[0].IsNull() && (s.Name == flip || s.Amount == 0) {
		s.Chance, s.Amount = s.Chance*s.Amount, 0
	}
})

func isZero(e recipe.Entry) bool {
	number, err := strconv.ParseFloat(e.Text(), 64)
	return err == nil && number == 0
}

func oneIfOn(_ recipe.Entry, isOn bool) float64 {
	if isOn {
		return 1
	}
	return 0
}

// Augment changes the examples of all splits but validation and test at random.
var Augment = &Step[[]*augmentSpec]{
	Key: recipe.Key[[]*augmentSpec]{
		Name: "augment", Doc: "Random changes, applied in order. They never apply to validation or test.",
		Syntax: recipe.ListOf(recipe.OrWord(augmentEntry, flip, &augmentSpec{Name: flip, Chance: 1})),
	},
	Does: [phases]func(*Build, []*augmentSpec) error{Columns: addAugmenters},
}

func addAugmenters(b *Build, specs []*augmentSpec) error {
	for i, spec := range specs {
		if spec.Name == mixup && b.Part.Inputs > 1 {
			return b.Errorf("augment", "mixup does not go with tasks about several records; leave one of the two out")
		}
		if !b.Windows.Splits.IsHeldOut(b.Split) {
			b.IsBlended = b.IsBlended || spec.Name == mixup
			b.Part.Edits = append(b.Part.Edits, &augmenter{*spec, augmentations[spec.Name], int64(i), b.Part, b.Index})
		}
	}
	return nil
}

// augmenter is one entry, as a [batch.Edit].
type augmenter struct {
	augmentSpec
	augmentation
	place int64 // in the list
	part  *batch.Part
	index *window.Index
}

func (a *augmenter) Apply(w *batch.Worker, e *batch.Example, s *batch.Steps) error {
	if s.Kind != batch.Targets && !a.movesAll || a.part.Windows.Splits.IsHeldOut(e.Split) {
		return nil
	}
	r := augment.Keyed(int64(e.Key.Seed), e.Key.Epoch, e.Key.Position, e.Key.Row, a.place)
	if r.Uniform() >= a.Chance {
		return nil
	}
	return a.apply(a, w, e, s, r)
}

// eachRow gives each channel draws of its own. The future is left out unless change takes it.
func eachRow(change func(row []float32, context int, amount float64, r *augment.Random)) func(*augmenter, *batch.Worker, *batch.Example, *batch.Steps, augment.Random) error {
	return func(a *augmenter, _ *batch.Worker, e *batch.Example, s *batch.Steps, r augment.Random) error {
		r = r.Fork(int64(s.Group), int64(e.Input))
		for _, row := range s.Rows {
			change(row, s.Context, a.Amount, &r)
		}
		return nil
	}
}

func addNoise(row []float32, context int, deviation float64, r *augment.Random) {
	augment.Noise(row[:context], float32(deviation), r)
}

func addWander(row []float32, _ int, deviation float64, r *augment.Random) {
	augment.Wander(row, deviation, r)
}

func dropChannel(row []float32, context int, chance float64, r *augment.Random) {
	if r.Uniform() < chance {
		augment.Erase(row[:context])
	}
}

func rescale(a *augmenter, _ *batch.Worker, _ *batch.Example, s *batch.Steps, r augment.Random) error {
	factor := -1.0
	if a.Name != flip {
		factor = 1 + float64(a.Amount*r.Normal())
	}
	for _, row := range s.Rows {
		kernel.Scale(row, row, 0, factor)
	}
	return nil
}

func maskStretch(a *augmenter, _ *batch.Worker, _ *batch.Example, s *batch.Steps, r augment.Random) error {
	length := int64(math.Round(a.Amount * float64(s.Context)))
	from := r.Below(int64(s.Context) - length + 1)
	for _, row := range s.Rows {
		augment.Erase(row[from:][:length])
	}
	return nil
}

func warp(a *augmenter, w *batch.Worker, _ *batch.Example, s *batch.Steps, r augment.Random) error {
	curve, places := augment.NewWarp(a.Amount, &r), signal.Sized(&w.Float64, int64(s.Context))
	curve.Places(places)
	for _, row := range s.Rows {
		w.Float32 = append(w.Float32[:0], row[:s.Context]...)
		if s.Kind == batch.Codes || s.Kind == batch.Labels {
			augment.Nearest(row, w.Float32, places)
		} else {
			augment.Interpolate(row, w.Float32, places)
		}
	}
	return nil
}

// blend draws another example of the same split from the index, so batches and ranks play no part.
func blend(a *augmenter, w *batch.Worker, e *batch.Example, s *batch.Steps, r augment.Random) error {
	const tries = 256
	weight, other := float32(r.Beta(a.Amount)), batch.Example{Places: make([]batch.Place, len(e.Places))}
	isFound := false
	for try := 0; try < tries && !isFound; try++ {
		other.Example = a.index.At(r.Below(a.index.Len()), e.Key.Seed, e.Key.Epoch)
		isFound = other.Split == e.Split && other.Example != e.Example
	}
	if !isFound || s.Kind == batch.Codes {
		return nil
	}
	for g := range other.Places {
		a.part.Padding.Place(&other.Places[g], &other.Example, g)
	}
	w.Turn(&other)
	err := s.Source.ReadSteps(w, &other, &w.Other)
	w.Turn(e)
	shared := min(s.Context, w.Other.Context)
	for i := 0; i < len(s.Rows) && err == nil; i++ {
		own, others := s.Rows[i], w.Other.Rows[i]
		if e.Places[s.Group].Horizon > 0 { // The two are aligned where their futures start.
			own, others = own[s.Context-shared:], others[w.Other.Context-shared:]
		}
		augment.Blend(own, others, weight)
	}
	return err
}
