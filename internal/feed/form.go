package feed

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// The keys of a batch, apart from those of groups, fields and templates.
const (
	keyRecord    = "record"
	keyStart     = "start"
	keyLength    = "length"
	keyLabel     = "label"
	keyChannel   = "channel"
	keyTask      = "task"
	keyDataset   = "dataset"
	keyPrompt    = "prompt"
	keyAnswer    = "answer"
	keyRationale = "rationale"
	keySegments  = "segment_ids"
	keyPositions = "positions"
)

// ignoredLabel pads labels. PyTorch's losses skip it.
const ignoredLabel = -100

// form is the keys of a batch, and all of their shapes but the lengths. The parts of a mix must agree on it.
type form struct {
	groups       []groupForm
	label        labelKind
	classes      []any
	fields       []fieldForm
	taskTexts    []string // keys that a task's own text fills, unless a template does
	templated    []string
	channelsLast bool
	padsLeft     bool
	timestamps   bool
	tasks        bool
	pack         recipe.Pack // with its length in steps; zero without packing

	// In a mix, one part is enough to bring these about.
	normalized, univariate, mixed bool

	spares spares
}

// groupForm holds the keys of a group of channels.
type groupForm struct {
	channels, horizon int
	values, mask, time, futureValues, futureMask, futureTime,
	loc, scale, start, length string
}

// fieldForm is a field that is passed on. A list has no dtype.
type fieldForm struct {
	name  string
	dtype tensor.DType
}

func (p *plan) form(ctx context.Context) (form, error) {
	r := p.recipe
	f := form{
		channelsLast: r.ChannelsLast, padsLeft: r.Pad.Left, timestamps: r.Timestamps, tasks: r.Tasks,
		normalized: r.Normalize != recipe.Unnormalized, univariate: r.Univariate, spares: make(spares, len(p.groups)),
	}
	for _, g := range p.groups {
		prefix := g.name + "_"
		if g.name == "" {
			prefix = ""
		}
		if r.Univariate {
			g.channels = 1
		}
		f.groups = append(f.groups, groupForm{
			g.channels, int(g.horizon), prefix + "values", prefix + "mask", prefix + "time",
			prefix + "future_values", prefix + "future_mask", prefix + "future_time",
			prefix + "loc", prefix + "scale", prefix + keyStart, prefix + keyLength,
		})
	}
	if err := p.checkGroupKeys(f.groups); err != nil {
		return f, err
	}
	if p.labeller != nil {
		f.label, f.classes = p.labeller.kind, p.labeller.classes
	}
	if r.Tasks {
		f.taskTexts = []string{keyPrompt, keyAnswer}
		if slices.ContainsFunc(p.tasks, func(t task) bool { return !t.rationale.IsZero() }) {
			f.taskTexts = append(f.taskTexts, keyRationale)
		}
	}
	if r.Pack != nil {
		f.pack = *r.Pack
		f.pack.Length = recipe.Size{Steps: p.packLength}
	}
	if err := p.addColumns(ctx, &f); err != nil {
		return f, err
	}
	return f, p.checkPack(&f)
}

// checkGroupKeys refuses a group whose mask would take the key of another array, as x_future's does beside x.
func (p *plan) checkGroupKeys(groups []groupForm) error {
	for i, g := range groups {
		isTaken := slices.ContainsFunc(groups, func(other groupForm) bool { return other.horizon > 0 && other.futureMask == g.mask })
		if isTaken || g.mask == loader.RowMaskKey {
			return p.recipe.Errorf("channels", "the group %s would give %s, which is a key of the batch already; choose another name",
				p.groups[i].name, g.mask)
		}
	}
	return nil
}

// keys describes what each key of a batch holds.
func (f *form) keys() map[string]string {
	keys := map[string]string{keyRecord: "int64", keyStart: "int64", keyLength: "int64"}
	set := func(when bool, what string, names ...string) {
		for _, name := range names {
			if when {
				keys[name] = what
			}
		}
	}
	for _, g := range f.groups {
		set(true, "int64", g.start, g.length)
		set(true, fmt.Sprintf("%d channels", g.channels), g.values, g.mask)
		set(g.horizon > 0, fmt.Sprintf("%d steps", g.horizon), g.futureValues, g.futureMask)
		set(f.timestamps, "int64", g.time)
		set(f.timestamps && g.horizon > 0, "int64", g.futureTime)
		set(f.normalized, "float32", g.loc, g.scale)
	}
	set(f.label == classLabel, fmt.Sprintf("one of %v", f.classes), keyLabel)
	set(f.label == multiLabel, fmt.Sprintf("any of %v", f.classes), keyLabel)
	set(f.label == numberLabel, "a number", keyLabel)
	set(f.univariate, "int64", keyChannel)
	set(f.mixed, "int64", keyDataset)
	set(f.tasks, "int64", keyTask)
	set(true, "text", slices.Concat(f.taskTexts, f.templated)...)
	set(f.pack != recipe.Pack{}, "int32", keySegments, keyPositions)
	for _, field := range f.fields {
		set(true, field.dtype.String(), field.name)
		set(field.dtype == 0, "a list", field.name)
	}
	return keys
}

// mixForms returns the form that the parts of a mix share.
func mixForms(forms []form) (form, error) {
	shared := forms[0]
	shared.mixed = true
	for _, f := range forms {
		shared.normalized, shared.univariate = shared.normalized || f.normalized, shared.univariate || f.univariate
	}
	want := shared.keys()
	for i, f := range forms {
		f.mixed, f.normalized, f.univariate = true, shared.normalized, shared.univariate
		keys := f.keys()
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(keys))) {
			if keys[key] != want[key] {
				return f, fmt.Errorf("the parts of a mix must give the same keys, but %s is %s in part 0 and %s in part %d%s",
					key, orAbsent(want[key]), orAbsent(keys[key]), i, mixRemedies[key])
			}
		}
		if f.channelsLast != shared.channelsLast || f.padsLeft != shared.padsLeft || f.pack != shared.pack {
			return f, fmt.Errorf("the parts of a mix must agree on channels_last, pad.side and pack, and parts 0 and %d do not", i)
		}
		if !slices.Equal(f.groups, shared.groups) {
			return f, fmt.Errorf("parts 0 and %d of the mix list their groups of channels in different orders", i)
		}
	}
	return shared, nil
}

var mixRemedies = map[string]string{
	"mask":   "; list as many channels for each, or set univariate: true",
	keyLabel: "; give all parts the same label.classes",
}

func orAbsent(description string) string {
	if description == "" {
		return "absent"
	}
	return description
}
