package batch

import (
	"cmp"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/window"
)

const (
	cutRight recipe.Choice = "right"
	cutLeft  recipe.Choice = "left"
)

// PadSpec is the key pad.
type PadSpec struct {
	Length   recipe.Size   `json:"length,omitzero"`
	Multiple int64         `json:"multiple,omitzero"`
	Left     bool          `json:"left,omitzero"`
	Truncate recipe.Choice `json:"truncate,omitzero"`
}

// PadSyntax reads the key pad.
var PadSyntax = recipe.Then(recipe.Object("length", func(p *PadSpec) []recipe.Property {
	return []recipe.Property{
		recipe.Prop("length", "A fixed size for all examples.", &p.Length, recipe.Length),
		recipe.Prop("multiple", "Rounds the length up.", &p.Multiple, recipe.Integer(1, 1<<24)),
		recipe.Prop("side", "Where the padding goes.", &p.Left, recipe.Is("right", "left")),
		recipe.Prop("truncate", "The end from which a longer example loses steps.", &p.Truncate, recipe.OneOf("false", "true", cutRight, cutLeft)),
	}
}, func(e recipe.Entry, p *PadSpec) {
	if p.Truncate == "true" {
		p.Truncate = cutRight
	}
	if p.Truncate != "" && p.Length == (recipe.Size{}) {
		e.Fail("truncate needs a length")
	}
}), func(_ recipe.Entry, p *PadSpec) PadSpec { return *p })

// Place is where an example's steps go in the rows of one group.
type Place struct {
	window.Cut
	// Skip steps of the cut are truncated, and Kept then go to the row from Column on.
	Skip, Kept, Column int64
}

// Padding brings examples to the width of their batch.
type Padding struct {
	// IsLeft says that examples are aligned at their ends.
	IsLeft bool
	// ReadsAll says that the steps which are kept depend on those that are truncated.
	ReadsAll bool

	spec    PadSpec
	pack    *PackSpec // with its length in steps
	lengths []int64   // by group
	signals *signal.Signals
	windows *window.Windows
	errorf  recipe.Errorf
}

// NewPadding binds the keys pad and pack, the second of which may be nil.
func NewPadding(pad PadSpec, pack *PackSpec, signals *signal.Signals, windows *window.Windows, errorf recipe.Errorf) (*Padding, error) {
	p := &Padding{IsLeft: pad.Left || windows.PadLeft(), spec: pad, signals: signals, windows: windows, errorf: errorf}
	for g := range signals.Groups {
		length, err := window.StepsOf(signals, g, "pad.length", pad.Length, errorf)
		if err != nil {
			return nil, err
		}
		if length > 0 && windows.Size(g) > length {
			return nil, errorf("pad.length", "is %d steps, less than the window's %d", length, windows.Size(g))
		}
		p.lengths = append(p.lengths, length)
	}
	if pack != nil {
		steps, err := window.StepsOf(signals, 0, "pack.length", pack.Length, errorf)
		p.pack = &PackSpec{recipe.Size{Steps: steps}, pack.Overflow, pack.Fit, pack.Bins}
		if err != nil {
			return nil, err
		}
	}
	return p, p.checkWidth()
}

// Longest returns the steps of the longest record in a group.
func (p *Padding) Longest(group int) int64 {
	byLength := func(a, b signal.Record) int { return cmp.Compare(a.Frames[group].Steps, b.Frames[group].Steps) }
	return slices.MaxFunc(p.signals.Records, byLength).Frames[group].Steps
}

// checkWidth refuses a size that would make every example a huge stretch of padding.
func (p *Padding) checkWidth() error {
	const mostPadded = 1 << 24
	for g, group := range p.signals.Groups {
		if p.signals.IsUnivariate {
			group.Channels = 1
		}
		sizes := []recipe.Named[int64]{
			{Name: "pad.length", Value: p.lengths[g]}, {Name: "window.size", Value: p.windows.Size(g)}, {Name: "window.horizon", Value: p.windows.Horizon(g)},
		}
		for _, size := range sizes {
			if size.Value*int64(group.Channels) > mostPadded && size.Value > 2*p.Longest(g) {
				return p.errorf(size.Name, "is %d steps, and the longest record has %d, so examples would be mostly padding; give a smaller size",
					size.Value, p.Longest(g))
			}
		}
		if p.pack != nil && p.pack.Length.Steps*int64(group.Channels) > mostPadded && p.pack.Length.Steps/int64(len(p.signals.Records)) > 2*p.Longest(g) {
			return p.errorf("pack.length", "is %d steps, far more than all records have together; give a smaller length", p.pack.Length.Steps)
		}
	}
	return nil
}

// IsPacked reports whether batches hold examples inside packs.
func (p *Padding) IsPacked() bool { return p.pack != nil }

// Place fills in all but the column of an example's place in a group, and returns the least width of its rows.
func (p *Padding) Place(at *Place, e *window.Example, group int) (width int64) {
	at.Cut = p.windows.Cut(e, group)
	at.Skip, at.Kept = 0, at.Len()
	if most := p.lengths[group]; p.spec.Truncate != "" && at.Kept > most {
		if at.Kept = most; p.spec.Truncate == cutLeft || at.Horizon > 0 {
			at.Skip = at.Len() - most
		}
		if !p.ReadsAll {
			at.From += at.Skip
			at.To, at.Skip = at.From+most, 0
		}
	}
	width = max(at.Kept, p.lengths[group])
	if p.pack == nil {
		width = max(width, p.windows.Size(group))
	}
	if multiple := p.spec.Multiple; multiple > 1 {
		width = (width + multiple - 1) / multiple * multiple
	}
	return width
}

// CheckLengths refuses an example that is longer than its row or its pack, and may not be cut.
func (p *Padding) CheckLengths(x *window.Index) error {
	for g, most := range p.lengths {
		key, remedy := "pad.length", "set pad.truncate"
		if p.pack != nil && p.pack.Overflow == "" {
			key, most, remedy = "pack.length", p.pack.Length.Steps, "set pack.overflow to split or truncate"
		}
		if most == 0 || p.spec.Truncate != "" || p.windows.IsFixed() && p.windows.Size(g) <= most {
			continue
		}
		for first, count := range x.Runs() {
			last := first
			last.Anchor += (count - 1) * x.Stride(&first)
			if length := max(p.windows.Cut(&first, g).Len(), p.windows.Cut(&last, g).Len()); length > most {
				return p.errorf(key, "an example of %s has %d steps, more than %d; raise the length or %s", p.signals.Describe(first.Record), length, most, remedy)
			}
		}
	}
	return nil
}
