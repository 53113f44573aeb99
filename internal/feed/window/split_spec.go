package window

import (
	"math"
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// The splits that a recipe can define, in the order in which fractions are laid end to end.
const (
	Train      = "train"
	Validation = "validation"
	Test       = "test"
)

const (
	// byTime cuts each record, where any other value of by sorts whole records.
	byTime = "time"
	// byRecord goes by the records' keys, unless a field has this name.
	byRecord = "record"
)

// SplitSpec is the key splits. Either all parts have a fraction, or none has.
type SplitSpec struct {
	By       string      `json:"by"`
	Seed     int64       `json:"seed,omitzero"`
	Parts    []SplitPart `json:"parts"`
	Folds    int64       `json:"folds,omitzero"`
	Fold     int64       `json:"fold,omitzero"`
	Stratify string      `json:"stratify,omitzero"`
	Stable   bool        `json:"stable,omitzero"`

	written [3]*recipe.Entry
}

// SplitPart is a fraction, a range of time, or a list of a field's values. With folds, the test part has none of them.
type SplitPart struct {
	Name     string         `json:"name"`
	Fraction *big.Rat       `json:"fraction,omitzero"`
	From     recipe.Bound   `json:"from,omitzero"`
	To       recipe.Bound   `json:"to,omitzero"`
	Values   []recipe.Value `json:"values,omitzero"`
}

// Annotations names the fields that the splits go by.
func (s *SplitSpec) Annotations() []string { return []string{s.By, s.Stratify} }

// What a part means depends on by, which may be written after it.
var laterPart = recipe.Syntax[*recipe.Entry]{
	Schema: recipe.Schema{"type": []string{"number", "array"}, "minimum": 0, "maximum": 1},
	Read:   func(e recipe.Entry) *recipe.Entry { return &e },
}

// SplitSyntax reads the key splits.
var SplitSyntax = recipe.Object("", func(s *SplitSpec) []recipe.Property {
	const part = "A fraction, a range [from, to] of time, or a list of the field's values."
	return []recipe.Property{
		recipe.Prop("by", "time, record or the name of a field.", &s.By, recipe.Text),
		recipe.Prop("seed", "Keys the order of the field's values.", &s.Seed, recipe.Integer(-recipe.MaxCount, recipe.MaxCount)),
		recipe.Prop(Train, part, &s.written[0], laterPart),
		recipe.Prop(Validation, part, &s.written[1], laterPart),
		recipe.Prop(Test, part, &s.written[2], laterPart),
		recipe.Prop("folds", "The number of folds for cross-validation.", &s.Folds, recipe.Integer(2, math.MaxInt32)),
		recipe.Prop("fold", "The fold that is the test split, from 0.", &s.Fold, recipe.Integer(0, math.MaxInt32)),
		recipe.Prop("stratify", "A field whose shares are kept alike in all splits.", &s.Stratify, recipe.Text),
		recipe.Prop("stable", "Keeps each value in its split when the dataset grows.", &s.Stable, recipe.Flag),
	}
}, func(e recipe.Entry, s *SplitSpec) {
	if s.By == "" {
		e.Fail("needs by: time, record or the name of a field")
	}
	s.readParts()
	isDrawn := s.Folds > 0 || len(s.Parts) > 0 && s.Parts[0].Fraction != nil
	switch {
	case s.Folds == 0 && s.Fold > 0:
		e.Fail("fold needs folds, the number of them")
	case s.Folds == 0 && len(s.Parts) == 0:
		e.Fail("needs train, validation or test, or folds")
	case s.By == byTime && s.Folds > 0:
		e.Fail("folds need by: record or a field; for backtests in time, use window.at or window.last")
	case (s.Stratify != "" || s.Stable) && (s.By == byTime || !isDrawn):
		e.Fail("stratify and stable need fractions or folds, and by: record or a field")
	case s.Stratify != "" && s.Stable:
		e.Fail("give either stratify or stable: a stratified split depends on all values, and a stable one on none but its own")
	case s.Folds > 0:
		s.addFoldParts(e)
	}
})

// mostFractions lets through a sum that a program's floating point has pushed just over 1, as in 1-0.7-0.1.
var mostFractions = big.NewRat(1e12+1, 1e12)

func (s *SplitSpec) readParts() {
	sum := new(big.Rat)
	var listed []recipe.Value
	for _, e := range s.written {
		if e == nil {
			continue
		}
		part := readPart(*e, s.By)
		if len(s.Parts) > 0 && (part.Fraction == nil) != (s.Parts[0].Fraction == nil) {
			e.Fail("give either a fraction for every split, or a list for every split")
		}
		if part.Fraction != nil && sum.Add(sum, part.Fraction).Cmp(mostFractions) > 0 {
			total, _ := sum.Float64()
			e.Fail("the fractions add up to %v, which is more than 1", total)
		}
		listed = append(listed, part.Values...)
		if _, repeated := recipe.NewMatcher(listed); repeated >= 0 {
			e.Fail("%q is in two splits", listed[repeated].Text)
		}
		s.Parts = append(s.Parts, part)
	}
}

func readPart(e recipe.Entry, by string) SplitPart {
	part := SplitPart{Name: e.Name}
	switch {
	case !e.IsList():
		if _, isNumber := recipe.ParseNumber(e.Text()); !isNumber {
			e.Expected("a fraction, or a list in brackets")
		}
		part.Fraction = recipe.Share.Read(e)
	case by != byTime:
		part.Values = recipe.Literals.Read(e)
	default:
		ends := recipe.PairOf(recipe.Place, "a range of time as [from, to], with to left out of it").Read(e)
		part.From, part.To = ends[0], ends[1]
		part.From.Open = false
	}
	return part
}

func (s *SplitSpec) addFoldParts(e recipe.Entry) {
	if s.Fold >= s.Folds {
		e.Fail("folds count from 0, so fold must be less than %d", s.Folds)
	}
	if slices.ContainsFunc(s.Parts, func(p SplitPart) bool { return p.Name != Validation || p.Fraction == nil }) {
		e.Fail("with folds, the fold is the test split and the rest is train; only a validation fraction can be given")
		return
	}
	rest := big.NewRat(1, 1)
	if len(s.Parts) > 0 {
		rest.Sub(rest, s.Parts[0].Fraction)
	}
	s.Parts = slices.Concat([]SplitPart{{Name: Train, Fraction: rest}}, s.Parts, []SplitPart{{Name: Test}})
}
