package window

import (
	"cmp"
	"math"
	"math/big"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// Spec is the key window, with its defaults filled in. A Stride of zero is each record's horizon.
type Spec struct {
	Size        recipe.Size `json:"size"`
	Stride      recipe.Size `json:"stride"`
	Horizon     recipe.Size `json:"horizon,omitzero"`
	MinSize     recipe.Size `json:"min_size"`
	MinObserved *big.Rat    `json:"min_observed,omitzero"`
	PerRecord   int64       `json:"per_record,omitzero"`
	MaxGap      int64       `json:"max_gap,omitzero"` // microseconds; zero leaves it to the data

	// TakesAll says that a context is the whole history. Least is the lower end of a range of sizes.
	TakesAll     bool           `json:"all,omitzero"`
	Least        recipe.Size    `json:"least,omitzero"`
	HorizonField string         `json:"horizon_field,omitzero"`
	Last         int64          `json:"last,omitzero"`
	At           []recipe.Bound `json:"at,omitzero"`
	IsAtEnd      bool           `json:"at_end,omitzero"`

	Around   string                    `json:"around,omitzero"`
	From     *recipe.Size              `json:"from,omitzero"`
	To       *recipe.Size              `json:"to,omitzero"`
	MaxRange recipe.ByChannel[float64] `json:"max_range,omitzero"`
}

// Annotations names the events and the field that windows go by.
func (s *Spec) Annotations() []string { return []string{s.Around, s.HorizonField} }

// HasHorizon reports whether examples have a future. It may be called on nil.
func (s *Spec) HasHorizon() bool {
	return s != nil && (s.Horizon != recipe.Size{} || s.HorizonField != "")
}

// into returns a syntax whose function stores what it reads in more than one variable.
func into[T any](s recipe.Syntax[T], store func(T)) recipe.Syntax[struct{}] {
	return recipe.Then(s, func(_ recipe.Entry, value T) struct{} { store(value); return struct{}{} })
}

func (s *Spec) properties() []recipe.Property {
	size := recipe.Either(recipe.Entry.IsList,
		into(recipe.PairOf(recipe.Length, "a range of sizes as [least, most]"), func(ends [2]recipe.Size) { s.Least, s.Size = ends[0], ends[1] }),
		into(recipe.OrWord(recipe.Length, "all", recipe.Size{}), func(size recipe.Size) { s.Size, s.TakesAll = size, size == recipe.Size{} }))
	horizon := recipe.Either(recipe.Entry.IsSize,
		into(recipe.Syntax[recipe.Size]{Schema: recipe.Offset.Schema, Read: recipe.OrWord(recipe.Length, "0", recipe.Size{}).Read},
			func(size recipe.Size) { s.Horizon = size }),
		into(recipe.Text, func(field string) { s.HorizonField = field }))
	at := into(recipe.OrWord(recipe.ListOf(recipe.Place), "end", []recipe.Bound{{Open: true}}), func(places []recipe.Bound) {
		if s.At = places; len(places) == 1 && places[0].Open {
			s.At, s.IsAtEnd = nil, true
		}
	})
	share := recipe.Then(recipe.Share, func(_ recipe.Entry, share *big.Rat) *big.Rat {
		if share.Sign() == 0 {
			return nil
		}
		return share
	})
	var stored struct{}
	return []recipe.Property{
		recipe.Prop("size", "The steps of a window or a context; all for the whole history; or a range to draw from.", &stored, size),
		recipe.Prop("stride", "From one window to the next.", &s.Stride, recipe.Length),
		recipe.Prop("horizon", "The size of the future, or the field that holds it.", &stored, horizon),
		recipe.Prop("min_size", "The fewest real steps.", &s.MinSize, recipe.Length),
		recipe.Prop("last", "Only the last so many windows of each record in the split.", &s.Last, recipe.Integer(1, recipe.MaxCount)),
		recipe.Prop("at", "The dates at which futures start, or end.", &stored, at),
		recipe.Prop("around", "The events that get a window each.", &s.Around, recipe.Text),
		recipe.Prop("from", "Where an event's window starts, counted from its onset.", &s.From, recipe.OrNull(recipe.Offset)),
		recipe.Prop("to", "Where an event's window ends, counted from its onset.", &s.To, recipe.OrNull(recipe.Offset)),
		recipe.Prop("per_record", "At most this many windows of each record, redrawn each epoch.", &s.PerRecord, recipe.Integer(1, math.MaxInt32)),
		recipe.Prop("min_observed", "The least share of observed steps.", &s.MinObserved, share),
		recipe.Prop("max_gap", "The longest time between two steps, or any.", &s.MaxGap, recipe.OrWord(recipe.Micros, "any", math.MaxInt64)),
		recipe.Prop("max_range", "The most that a channel's highest and lowest values may differ by.", &s.MaxRange, recipe.ForChannels(recipe.Positive(math.MaxFloat64))),
	}
}

// Syntax reads the key window.
var Syntax = recipe.Object("size", (*Spec).properties, func(e recipe.Entry, s *Spec) {
	var none recipe.Size
	hasSize, hasOrigins := s.Size != none || s.TakesAll, s.At != nil || s.IsAtEnd
	switch {
	case s.Around != "" && s.To == nil:
		e.Fail("around needs to, and perhaps from, as in {around: %s, from: -200ms, to: 800ms}", s.Around)
	case s.Around != "" && (hasSize || hasOrigins || s.HasHorizon() || s.Last > 0 || s.Stride != none || s.MinSize != none):
		e.Fail("around places windows by from and to, so it does not go with size, stride, min_size, horizon, last or at")
	case s.Around == "" && (s.From != nil || s.To != nil):
		e.Fail("from and to need around: the name of some events")
	case s.Around == "" && !hasSize:
		e.Fail("needs size, such as 96 or 30s")
	case (s.TakesAll || hasOrigins) && !s.HasHorizon():
		e.Fail("size: all and at need a horizon; without window, an example is the whole record")
	case hasOrigins && (s.Last > 0 || s.Stride != none):
		e.Fail("at names every origin, so it does not go with last or stride")
	case s.Around != "":
		s.From, s.Stride = cmp.Or(s.From, &none), recipe.Size{Steps: 1}
		return
	}
	if s.TakesAll || s.IsAtEnd { // Every series gets a forecast, however new it is.
		s.MinSize = cmp.Or(s.MinSize, recipe.Size{Steps: 1})
	}
	if s.HasHorizon() && (s.Last > 0 || s.TakesAll || s.Least != none) {
		s.Stride = cmp.Or(s.Stride, s.Horizon)
	} else {
		s.Stride = cmp.Or(s.Stride, s.Size)
	}
	s.MinSize = cmp.Or(s.MinSize, s.Least, s.Size)
})
