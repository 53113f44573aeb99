package label

import (
	"cmp"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// The values of label.reduce, besides the default of the majority.
const (
	last recipe.Choice = "last"
	most recipe.Choice = "max"
	mean recipe.Choice = "mean"
)

// Spec is the key label.
type Spec struct {
	From    string         `json:"from"`
	Map     []Mapping      `json:"map,omitzero"`
	Default *recipe.Value  `json:"default,omitzero"`
	Reduce  recipe.Choice  `json:"reduce,omitzero"`
	Classes []recipe.Value `json:"classes,omitzero"`
	Every   recipe.Size    `json:"every,omitzero"`
	Widen   recipe.Size    `json:"widen,omitzero"`
	// Only has the classes to keep by split, where an empty name stands for all splits.
	Only []recipe.Named[[]recipe.Value] `json:"only,omitzero"`

	hasReduce bool // also if it names the default
}

// Mapping renames one label. A nil To drops it.
type Mapping struct {
	From recipe.Value  `json:"from"`
	To   *recipe.Value `json:"to"`
}

// Annotations names the field or the events that labels may come from, and their declared classes.
func (s *Spec) Annotations() []string { return []string{s.From, source.ClassesPrefix + s.From} }

var target = recipe.OrNull(recipe.Literal)

var mappings = recipe.Syntax[[]Mapping]{Schema: recipe.MapOf(target).Schema, Read: func(e recipe.Entry) (all []Mapping) {
	var sources []recipe.Value
	for _, pair := range e.Entries() {
		from := recipe.Literal.Read(pair.Key())
		all, sources = append(all, Mapping{from, target.Read(pair)}), append(sources, from)
	}
	if _, repeated := recipe.NewMatcher(sources); repeated >= 0 {
		e.Fail("lists %q twice", sources[repeated].Text)
	} else if len(all) == 0 {
		e.Fail("maps nothing")
	}
	slices.SortFunc(all, func(a, b Mapping) int { return cmp.Compare(a.From.Text, b.From.Text) })
	return all
}}

var classList = recipe.Then(recipe.Literals, func(e recipe.Entry, classes []recipe.Value) []recipe.Value {
	if !e.IsList() || len(classes) == 0 {
		e.Expected("a list of the classes, such as [0, 1]")
	}
	return classes
})

var only = recipe.Either(recipe.Entry.IsMapping, recipe.MapOf(recipe.Literals),
	recipe.Then(recipe.Literals, func(_ recipe.Entry, classes []recipe.Value) []recipe.Named[[]recipe.Value] {
		return []recipe.Named[[]recipe.Value]{{Value: classes}}
	}))

// Syntax reads the key label.
var Syntax = recipe.Object("from", func(s *Spec) []recipe.Property {
	return []recipe.Property{
		recipe.Prop("from", "A field, a channel, events or tasks.", &s.From, recipe.Text),
		recipe.Prop("map", "Renames labels. null drops one.", &s.Map, mappings),
		recipe.Prop("default", "The label of what has none.", &s.Default, target),
		recipe.Prop("reduce", "How the labels of steps give one label.", &s.Reduce,
			recipe.Then(recipe.OneOf("majority", last, most, mean), func(_ recipe.Entry, how recipe.Choice) recipe.Choice {
				s.hasReduce = true
				return how
			})),
		recipe.Prop("classes", "The classes in the order of their indices.", &s.Classes, classList),
		recipe.Prop("every", "step for a label at each step, or the size of the parts that get one each.", &s.Every,
			recipe.OrWord(recipe.Length, "step", recipe.Size{Steps: 1})),
		recipe.Prop("widen", "A point event labels the steps within this distance.", &s.Widen, recipe.Length),
		recipe.Prop("only", "Keeps the examples whose labelled steps are all of these classes, in all splits or in those named.", &s.Only, only),
	}
}, func(e recipe.Entry, s *Spec) {
	switch {
	case s.From == "":
		e.Fail("needs from: the name of a field, a channel or events")
	case slices.ContainsFunc(s.Only, func(in recipe.Named[[]recipe.Value]) bool { return len(in.Value) == 0 }):
		e.Fail("only lists no class")
	}
})
