package step

import (
	"math"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/values/block"
)

// The values of fill, besides the default of zero.
const (
	fillForward recipe.Choice = "ffill"
	fillLinear  recipe.Choice = "linear"
	fillNaN     recipe.Choice = "nan"
)

// Fill says what stands in for a missing step.
var Fill = recipe.Key[recipe.ByChannel[recipe.Choice]]{
	Name: "fill", Doc: "What stands in for a missing step, for all channels or for each name.",
	Syntax: recipe.ForChannels(recipe.OrWord(recipe.OneOf("zero", fillForward, fillLinear, fillNaN), ".nan", fillNaN)),
}

// finish sets the mask of some steps, unless it is true already, and replaces the NaNs. Only these steps are used, so
// nothing leaks into them.
func finish(values []float32, mask []bool, isMarked bool, fill recipe.Choice) {
	if !kernel.HasNaN(values) {
		if !isMarked {
			batch.Mark(mask, false)
		}
		return
	}
	last := -1 // the latest observed step
	for step, value := range values {
		if mask[step] = value == value; mask[step] {
			if step > last+1 {
				bridge(values, fill, last, step)
			}
			last = step
		}
	}
	bridge(values, fill, last, len(values))
}

// bridge fills the steps between two observed ones, either of which may lie just outside the values.
func bridge(values []float32, fill recipe.Choice, before, after int) {
	hole := values[before+1 : after]
	hasBefore, hasAfter := before >= 0, after < len(values)
	switch {
	case fill == fillNaN:
		block.Fill(hole, missing) // NaNs that were computed differ in their bits between processors.
	case fill == fillLinear && hasBefore && hasAfter:
		from, to := float64(values[before]), float64(values[after])
		for i := range hole {
			// Between an infinity and anything else there is no line.
			if hole[i] = float32(from + (to-from)*float64(i+1)/float64(after-before)); hole[i] != hole[i] {
				hole[i] = 0
			}
		}
	case fill != "" && hasBefore:
		block.Fill(hole, values[before])
	case fill == fillLinear && hasAfter:
		block.Fill(hole, values[after])
	default:
		clear(hole)
	}
}

var missing = math.Float32frombits(0x7fc00000)
