package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/step"
	"github.com/timeloom/timeloom/internal/units"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// MixOptions say how often each part of a mix is drawn. Without either, all are drawn equally often.
type MixOptions struct {
	Weights []float64 `json:"weights"`
	// BySize weighs each part by its number of examples, so that an epoch has each example once.
	BySize bool `json:"by_size"`
}

// Mix lays examples end to end, to be interleaved by weight in batches.
func Mix(ctx context.Context, all []*Examples, opts MixOptions) (_ *Examples, err error) {
	var parts []*part
	for _, each := range all {
		if each.mix != nil {
			return nil, timef.Errorf(timef.ErrInvalid, "a mix cannot be part of another; mix all their parts at once")
		}
		parts, opts.BySize = append(parts, each.parts[0]), opts.BySize || each.parts[0].isBySize
	}
	opts.Weights = slices.Clone(opts.Weights)
	if opts.BySize && opts.Weights != nil {
		err = errors.New("give either weights for the parts, or weights: size")
	} else if _, err = opts.interleave(parts, nil); err == nil {
		err = cmp.Or(checkChannelOrders(parts), checkCategories(parts))
	}
	if err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	if err := shareUnits(ctx, parts); err != nil {
		return nil, err
	}
	return assemble(parts, &opts)
}

// interleave returns the order of a mix, given that of each part. Nil orders are unshuffled.
func (o *MixOptions) interleave(parts []*part, orders []loader.Sampler) (loader.Sampler, error) {
	weights := o.Weights
	for _, p := range parts {
		if len(orders) < len(parts) {
			orders = append(orders, loader.InOrder(p.listed.Len()))
		}
		if o.BySize {
			weights = append(weights, float64(p.listed.Len()))
		} else if o.Weights == nil {
			weights = append(weights, 1)
		}
	}
	return loader.Mix(orders, weights)
}

// checkEpochs refuses an epoch that would miss some examples and repeat others, unless weights ask for that.
func (o *MixOptions) checkEpochs(parts []*part) error {
	i := slices.IndexFunc(parts, func(p *part) bool { return p.listed.Len() != parts[0].listed.Len() })
	if i < 0 || o.BySize || o.Weights != nil {
		return nil
	}
	return timef.Errorf(timef.ErrInvalid, "part 0 of the mix has %d examples and part %d has %d, so an epoch that draws them equally often "+
		`would miss some and repeat others; give weights, or weights="size" (in a recipe, weights: size) for one full pass`,
		parts[0].listed.Len(), i, parts[i].listed.Len())
}

// HasWeights reports whether a shuffled epoch draws some examples more often than others on purpose.
func (e *Examples) HasWeights() bool {
	return e.mix != nil && e.mix.Weights != nil || slices.ContainsFunc(e.parts, (*part).balances)
}

// IsHeldOut reports whether all the examples are for validation or testing.
func (e *Examples) IsHeldOut() bool {
	return !slices.ContainsFunc(e.parts, func(p *part) bool { return !p.Windows.Splits.IsHeldOut(p.split) })
}

// checkChannelOrders refuses parts whose channels would change places only because their files have another order.
func checkChannelOrders(parts []*part) error {
	folded := make([][]string, len(parts))
	firsts := map[string]int{} // by the set of names
	for i, p := range parts {
		if p.Signals.IsUnivariate {
			continue
		}
		targets := p.Signals.Names[:p.Signals.Targets]
		for _, name := range targets {
			folded[i] = append(folded[i], strings.ToLower(name))
		}
		names := fmt.Sprintf("%q", slices.Sorted(slices.Values(folded[i])))
		first, found := firsts[names]
		if !found {
			firsts[names] = i
		} else if !slices.Equal(folded[first], folded[i]) && (!parts[first].listsTargets || !p.listsTargets) {
			return fmt.Errorf("part %d has the channels %s, and part %d has them as %s; give their order with channels",
				first, recipe.Listed(parts[first].Signals.Names[:len(targets)]), i, recipe.Listed(targets))
		}
	}
	return nil
}

// checkCategories refuses parts in which one code would stand for different texts.
func checkCategories(parts []*part) error {
	for i, p := range parts {
		for _, name := range slices.Sorted(maps.Keys(p.Fit.Categories)) {
			if first, isShared := parts[0].Fit.Categories[name]; isShared && !slices.Equal(first, p.Fit.Categories[name]) {
				return fmt.Errorf("the covariate %s has other categories in part %d than in part 0, so their codes would disagree; "+
					"save the fit of one part, and give it to all with the key fit", name, i)
			}
		}
	}
	return nil
}

// amounts returns the numbers of the recipe that are in the units of its channels.
func (p *part) amounts() (amounts []float64) {
	if w := windows.Of(p.recipe); w != nil {
		amounts = append(amounts, w.MaxRange.Default)
		for _, other := range w.MaxRange.Others {
			amounts = append(amounts, other.Value)
		}
	}
	for _, entry := range step.Augment.Of(p.recipe) {
		if entry.Adds() && p.Normalize.Over == "" {
			amounts = append(amounts, entry.Amount)
		}
	}
	return slices.DeleteFunc(amounts, func(amount float64) bool { return amount == 0 })
}

// shareUnits compiles a part again if another has a channel of the same name in another unit.
func shareUnits(ctx context.Context, parts []*part) error {
	wanted, err := unitsToShare(parts)
	for i := 0; i < len(parts) && err == nil; i++ {
		if p := parts[i]; len(wanted[i]) > 0 {
			if own := p.amounts(); len(own) > 0 && slices.ContainsFunc(parts, func(other *part) bool { return !slices.Equal(other.amounts(), own) }) {
				return p.Errorf("units", "part %d of the mix is converted to another part's unit, so the unit of its own max_range, noise or wander "+
					"is not clear; give all parts the same units, and the amounts in those", i)
			}
			var converted *program
			if converted, err = compile(ctx, p.data, p.recipe, p.options, wanted[i]); err == nil {
				parts[i], err = converted.part(ctx, p.asked)
			}
		}
	}
	return err
}

// unitsToShare returns, for each part, the channels to convert by their names in lower case, with their new units.
// A unit that a part's recipe or fit fixes comes first.
func unitsToShare(parts []*part) ([]map[string]string, error) {
	wanted, settled := make([]map[string]string, len(parts)), map[string]string{}
	for _, p := range parts {
		for _, own := range p.Settled {
			if folded := strings.ToLower(own.Name); own.IsAsked || p.Fit.IsGiven {
				settled[folded] = cmp.Or(settled[folded], own.Unit)
			}
		}
	}
	for i, p := range parts {
		wanted[i] = map[string]string{}
		for _, own := range p.Settled {
			folded := strings.ToLower(own.Name)
			if own.IsAsked || p.Fit.IsGiven {
				continue
			}
			settled[folded] = cmp.Or(settled[folded], own.Unit)
			if _, _, isConvertible := units.Conversion(own.Unit, settled[folded]); isConvertible && own.Unit != settled[folded] {
				wanted[i][folded] = settled[folded]
			} else if !isConvertible && (p.Normalize.Over == "" || own.IsLabel) {
				return nil, p.Errorf("units", "%q is in %s in part %d of the mix and in %s in another, which cannot be converted; "+
					"add normalize, or leave the channel out", own.Name, own.Unit, i, settled[folded])
			}
		}
	}
	return wanted, nil
}

// CheckParts refuses examples that are mixed by other means than [Mix], if one number would mean different things in two
// of them. Those that are changed on their way, as isChanged says, need only agree in units.
func CheckParts(all []*Examples, isChanged []bool) error {
	var parts, plain []*part
	for i, each := range all {
		if parts = append(parts, each.parts...); !isChanged[i] {
			plain = append(plain, each.parts...)
		}
	}
	if err := cmp.Or(checkChannelOrders(plain), checkCategories(plain)); err != nil {
		return timef.Errorf(timef.ErrInvalid, "among the examples of the mix, %w", err)
	}
	for _, p := range plain {
		if first := plain[0].classes(); first != nil && p.classes() != nil && !slices.Equal(first, p.classes()) {
			return p.Errorf("label.classes", "are %v, and %v in an earlier part of the mix; list the same classes in all parts", p.classes(), first)
		}
	}
	wanted, err := unitsToShare(parts)
	for i := range wanted {
		for _, name := range slices.Sorted(maps.Keys(wanted[i])) {
			return parts[i].Errorf("units", "%q is in another unit in another part of the mix; give units: {%[1]s: %s} to all parts", name, wanted[i][name])
		}
	}
	return err
}
