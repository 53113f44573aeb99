package feed

import (
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/truth"
	"github.com/timeloom/timeloom/internal/feed/window"
)

// Outline is what a front end must know to arrange batches for a model, and to check its predictions.
// python/timeloom/_outline.py is the other end.
type Outline struct {
	Keys []string `json:"keys"`
	// Arrays counts the arrays of targets in an example: one for each group of channels and record.
	Arrays  int `json:"arrays"`
	Targets int `json:"targets"`
	// Label is class, number, list, several for one that has steps, or empty.
	Label string `json:"label"`
	// Fill is the key fill of the targets, or empty if they differ in it.
	Fill string `json:"fill"`
	// KnownCategories counts the categories of each known covariate of text.
	KnownCategories []int `json:"known_categories"`

	HasHorizon   bool `json:"has_horizon"`
	IsAtEnd      bool `json:"is_at_end"`
	HasFixedSize bool `json:"has_fixed_size"`
	PadsRight    bool `json:"pads_right"`
	ChannelsLast bool `json:"channels_last"`
	IsPacked     bool `json:"is_packed"`
	IsDrawn      bool `json:"is_drawn"`
	Shuffles     bool `json:"shuffles"`
}

// Outline describes the examples.
func (e *Examples) Outline() *Outline {
	first := e.parts[0]
	o := &Outline{
		Arrays: len(first.Signals.Groups) * first.batched.Inputs, Targets: first.targets(), Label: first.labelKind(),
		KnownCategories: []int{}, HasHorizon: first.Windows.HasHorizon(), ChannelsLast: first.channelsLast, IsPacked: first.padding.IsPacked(),
	}
	for _, key := range e.Keys() {
		o.Keys = append(o.Keys, key.Name)
	}
	for _, name := range first.Signals.Names[first.Signals.Targets+len(first.roles.PastOnly):] {
		if texts, isText := first.Fit.Categories[name]; isText {
			o.KnownCategories = append(o.KnownCategories, len(texts))
		}
	}
	shortest, narrowest, widest, isLeft := int64(math.MaxInt64), int64(math.MaxInt64), int64(0), false
	var fills []string
	for _, p := range e.parts {
		p.eachExtreme(func(at *batch.Place, width int64) {
			shortest, narrowest, widest = min(shortest, at.Lead+at.Kept), min(narrowest, width), max(widest, width)
		})
		byChannel, _ := signal.Resolve(&p.Signals.List, p.Fill) // The columns have resolved it before.
		for _, fill := range byChannel[:p.Signals.Targets] {
			fills = append(fills, string(fill))
		}
		isLeft = isLeft || p.padding.IsLeft
		o.IsAtEnd = o.IsAtEnd || p.Windows.AreAtEnd()
		o.IsDrawn = o.IsDrawn || p.Windows.AreDrawn() || p.batched.Edits != nil
		o.Shuffles = o.Shuffles || p.shuffle != nil || p.balances()
	}
	if len(slices.Compact(fills)) == 1 {
		o.Fill = fills[0]
	}
	o.HasFixedSize, o.PadsRight = narrowest == widest, !isLeft && shortest < widest
	return o
}

// Truth returns what predictions for the examples of one dataset are compared with.
func (e *Examples) Truth() *truth.Examples {
	p := e.parts[0]
	return &truth.Examples{Part: p.batched, Index: p.listed, Facts: p.Facts, Scaler: p.Scaler, Labels: p.Labels, Targets: p.targets()}
}

// targets returns the number of targets in one example.
func (p *program) targets() int {
	if p.Signals.IsUnivariate {
		return 1
	}
	return p.Signals.Targets
}

func (p *program) labelKind() string {
	switch {
	case p.Labels == nil:
		return ""
	case p.Labels.Every() != recipe.Size{}:
		return "several"
	case p.Labels.IsList:
		return "list"
	case p.Labels.Classes != nil:
		return "class"
	}
	return "number"
}

// eachExtreme places enough examples to include the shortest and the widest.
func (p *part) eachExtreme(use func(at *batch.Place, width int64)) {
	var at batch.Place
	for first, count := range p.listed.Runs() {
		last := first
		last.Anchor += (count - 1) * p.listed.Stride(&first)
		for _, e := range []*window.Example{&first, &last} {
			use(&at, p.padding.Place(&at, e, 0))
		}
		if p.padding.IsLeft && p.Windows.IsFixed() {
			return
		}
	}
}
