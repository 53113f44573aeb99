package feed

import (
	"cmp"
	"math"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/step"
	"github.com/timeloom/timeloom/internal/feed/window"
)

// Grammar is the registry of a recipe's keys. Steps act in this order, and fingerprints spell keys in it, so a new key
// goes between the others and never moves them.
var Grammar = &recipe.Grammar{Check: checkKeys, Keys: []recipe.AnyKey{
	ofTasks,
	where,
	step.Aliases,
	step.Derive,
	channels,
	exclude,
	missingChannels,
	univariate,
	step.Covariates,
	step.Units,
	step.Reference,
	step.Filter,
	step.Resample,
	trim,
	splits,
	windows,
	labels,
	baseline,
	normalize,
	fit,
	step.Augment,
	step.Fill,
	step.Calendar,
	step.Fields,
	step.Text,
	pad,
	pack,
	channelsLast,
	step.Timestamps,
	balance,
	shuffle,
	lanes,
	bySize,
}}

func key[T any](name string, syntax recipe.Syntax[T], doc string) recipe.Key[T] {
	return recipe.Key[T]{Name: name, Doc: doc, Syntax: syntax}
}

// The keys that say what examples are, and that compile hands to their packages itself.
var (
	ofTasks         = key("examples", recipe.Is("records", "tasks"), "Whether each record or each task makes examples.")
	where           = key("where", recipe.Then(recipe.Text, trimmed), "A SQL condition on fields, and on the columns of tasks.")
	channels        = key("channels", signal.GroupsSyntax, "The targets in their order, or named groups of them.")
	exclude         = key("exclude", recipe.Names, "Channels to leave out.")
	missingChannels = key("missing_channels", recipe.OneOf("error", signal.MaskAbsent, signal.SkipAbsent), "What becomes of a record that lacks a channel.")
	univariate      = key("univariate", recipe.Flag, "Gives an example for each target.")
	trim            = key("trim", label.TrimSyntax, "Cuts off the start and the end of each record by its labels.")
	splits          = key("splits", window.SplitSyntax, "Replaces the stored splits.")
	windows         = key("window", window.Syntax, "Cuts records into windows.")
	labels          = key("label", label.Syntax, "Where labels come from.")
	baseline        = key("baseline", scale.BaselineSyntax, "The part of an event's window whose mean is subtracted from each channel.")
	normalize       = key("normalize", scale.Syntax, "Scales each channel.")
	fit             = key("fit", recipe.File, "A file from save_fit, which takes the place of learning from this data.")
	pad             = key("pad", batch.PadSyntax, "Brings the examples of a batch to one length.")
	pack            = key("pack", batch.PackSyntax, "Joins examples in time.")
	channelsLast    = key("channels_last", recipe.Flag, "Puts the axis of time before that of channels.")
	balance         = key("balance", recipe.Flag, "Draws every class equally often.")
	shuffle         = key("shuffle", shuffleSyntax, "Shuffles by default, perhaps in blocks to keep reads local.")
	lanes           = key("lanes", recipe.Integer(1, 1<<16), "The number of independent streams in a pipeline that packs or filters.")
	bySize          = key("weights", recipe.Is("given", "size"), "size weighs the parts of a mix by their numbers of examples.")
)

func trimmed(_ recipe.Entry, text string) string { return strings.TrimSpace(text) }

// shuffleSpec is present if the recipe shuffles by default.
type shuffleSpec struct {
	Block  int64 `json:"block,omitzero"`
	Window int64 `json:"window,omitzero"`
}

var shuffleSyntax = recipe.Either(func(e recipe.Entry) bool { return e.IsMapping() || e.IsList() },
	recipe.Object("", func(s *shuffleSpec) []recipe.Property {
		return []recipe.Property{
			recipe.Prop("block", "The number of neighbours that stay together.", &s.Block, recipe.Integer(1, math.MaxInt32)),
			recipe.Prop("window", "The number of examples that are shuffled among themselves.", &s.Window, recipe.Integer(1, math.MaxInt32)),
		}
	}, nil),
	recipe.Then(recipe.Flag, func(_ recipe.Entry, isOn bool) *shuffleSpec {
		if isOn {
			return &shuffleSpec{}
		}
		return nil
	}))

// checkKeys refuses keys that contradict one another.
func checkKeys(r *recipe.Recipe) error {
	w, l := cmp.Or(windows.Of(r), &window.Spec{}), cmp.Or(labels.Of(r), &label.Spec{})
	isGrouped := channels.In(r) && channels.Of(r)[0].Name != ""
	for _, rule := range []struct {
		isBroken     bool
		key, message string
	}{
		{univariate.In(r) && isGrouped, "univariate", "does not go with channel groups; list the channels instead"},
		{trim.In(r) && !labels.In(r), "trim", "goes by the label, so it needs the key label"},
		{baseline.In(r) && w.Around == "", "baseline", "needs windows around events; add window.around"},
		{balance.In(r) && !labels.In(r), "balance", "needs a label"},
		{l.Reduce == "mean" && l.Classes != nil, "label.reduce", "a mean is not a class; remove classes, or use majority"},
		{pack.In(r) && pad.In(r), "pack", "give either pad or pack"},
		{pack.In(r) && isGrouped, "pack", "does not go with channel groups; resample to one rate instead"},
		{pack.In(r) && w.HasHorizon(), "pack", "does not go with window.horizon"},
	} {
		if rule.isBroken {
			return r.Errorf(rule.key, "%s", rule.message)
		}
	}
	return nil
}
