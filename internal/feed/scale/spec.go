package scale

import (
	"encoding/json"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// The values of normalize.over, besides the default of none.
const (
	OverTrain  recipe.Choice = "train"
	OverRecord recipe.Choice = "record"
	OverWindow recipe.Choice = "window"
)

// The methods, besides the default of the z-score.
const (
	robust  recipe.Choice = "robust"
	minMax  recipe.Choice = "minmax"
	meanAbs recipe.Choice = "mean_abs"
)

// Spec is the key normalize.
type Spec struct {
	Over   recipe.Choice
	Method recipe.Choice
	Except []string
}

// MarshalJSON spells a plain z-score as its scope alone.
func (s Spec) MarshalJSON() ([]byte, error) {
	if s.Method == "" && s.Except == nil {
		return json.Marshal(s.Over)
	}
	return json.Marshal([]any{s.Over, s.Method, s.Except})
}

// ScalesEach reports whether each record or window is scaled by itself.
func (s Spec) ScalesEach() bool { return s.Over == OverRecord || s.Over == OverWindow }

// Syntax reads the key normalize.
var Syntax = recipe.Then(recipe.Object("over", func(s *Spec) []recipe.Property {
	return []recipe.Property{
		recipe.Prop("over", "The steps that the statistics come from.", &s.Over, recipe.OneOf("none", OverTrain, OverRecord, OverWindow)),
		recipe.Prop("method", "What is subtracted, and what is divided by.", &s.Method, recipe.OneOf("zscore", robust, minMax, meanAbs)),
		recipe.Prop("except", "Channels and static covariates that stay as they are.", &s.Except, recipe.Names),
	}
}, func(e recipe.Entry, s *Spec) {
	if s.Over == "" && (s.Method != "" || s.Except != nil) {
		e.Fail("needs over: train, record or window")
	}
}), func(_ recipe.Entry, s *Spec) Spec { return *s })

// BaselineSyntax reads the key baseline. Null is the window's own start or end.
var BaselineSyntax = recipe.Then(recipe.PairOf(recipe.OrNull(recipe.Offset), "a part of the window as [from, to], such as [-200ms, 0]"),
	func(_ recipe.Entry, ends [2]*recipe.Size) *[2]*recipe.Size { return &ends })
