package step

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/feed/filter"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/timef"
)

type filterSpec struct {
	Band     [2]float64 `json:"bandpass,omitzero"`
	Highpass float64    `json:"highpass,omitzero"`
	Lowpass  float64    `json:"lowpass,omitzero"`
	Notch    []float64  `json:"notch,omitzero"`
	Channels []string   `json:"channels,omitzero"`
	IsButter bool       `json:"butter,omitzero"`
	Order    int64      `json:"order,omitzero"`
	IsCausal bool       `json:"causal,omitzero"`
}

// hertz reads a number, or a rate such as 50Hz.
var hertz = recipe.Either(func(e recipe.Entry) bool { return strings.HasSuffix(strings.ToLower(e.Text()), "hz") },
	recipe.Then(recipe.Rate, func(_ recipe.Entry, rate period.Step) float64 { return rate.Period.Hertz() }),
	recipe.Positive(math.MaxFloat32))

var filterSyntax = recipe.Object("", func(f *filterSpec) []recipe.Property {
	return []recipe.Property{
		recipe.Prop("bandpass", "The band to keep, in hertz.", &f.Band, recipe.PairOf(hertz, "a band in hertz as [low, high]")),
		recipe.Prop("highpass", "The frequency above which all is kept.", &f.Highpass, hertz),
		recipe.Prop("lowpass", "The frequency below which all is kept.", &f.Lowpass, hertz),
		recipe.Prop("notch", "The frequencies to remove.", &f.Notch, recipe.ListOf(hertz)),
		recipe.Prop("channels", "The channels to filter. The default is all targets.", &f.Channels, recipe.Names),
		recipe.Prop("method", "MNE's FIR design, or a Butterworth filter.", &f.IsButter, recipe.Is("fir", "butter")),
		recipe.Prop("order", "The order of a Butterworth filter.", &f.Order, recipe.Integer(1, filter.MaxOrder)),
		recipe.Prop("causal", "Runs a Butterworth filter forwards only.", &f.IsCausal, recipe.Flag),
	}
}, func(e recipe.Entry, f *filterSpec) {
	const defaultOrder = 4
	switch given := slices.DeleteFunc([]bool{f.Band[0] > 0, f.Highpass > 0, f.Lowpass > 0, f.Notch != nil}, func(is bool) bool { return !is }); {
	case len(given) != 1:
		e.Fail("each entry needs one of bandpass, highpass, lowpass and notch, as in [{bandpass: [0.5, 40]}, {notch: 50}]")
	case f.Band[0] > 0 && f.Band[0] >= f.Band[1]:
		e.Fail("a band runs from its low edge to its high one; write bandpass: [%v, %v]", f.Band[1], f.Band[0])
	case !f.IsButter && (f.Order > 0 || f.IsCausal):
		e.Fail("order and causal need method: butter")
	case f.Order == defaultOrder:
		f.Order = 0
	}
})

// Filter filters channels as if each record were filtered whole.
var Filter = &Step[[]*filterSpec]{
	Key: recipe.Key[[]*filterSpec]{Name: "filter", Doc: "Filters, applied in order.", Syntax: recipe.ListOf(filterSyntax)},
	Does: [phases]func(*Build, []*filterSpec) error{Signals: func(b *Build, filters []*filterSpec) error {
		for _, spec := range filters {
			s := &filterStage{Build: b, spec: spec, designs: map[timef.Period]*filterOp{}}
			b.Spec.Stages = append(b.Spec.Stages, signal.Stage{Start: s.start, Bind: s.bind})
		}
		return nil
	}},
}

type filterStage struct {
	*Build
	spec     *filterSpec
	isChosen []bool // by channel
	together int    // the most channels that one call filters
	designs  map[timef.Period]*filterOp
}

func (s *filterStage) start(l *signal.List) error {
	s.isChosen, s.together = make([]bool, len(l.Names)), filter.Lanes
	if l.IsUnivariate {
		s.together = 1
	}
	block.Fill(s.isChosen[:l.Targets], s.spec.Channels == nil)
	for _, name := range s.spec.Channels {
		channels, err := l.Matching(name)
		if err != nil {
			return s.Errorf("filter.channels", "%w", err)
		}
		for _, channel := range channels {
			s.isChosen[channel] = true
		}
	}
	return nil
}

// bind filters channels with the same steps together, since vector instructions then take one each.
func (s *filterStage) bind(d *signal.Draft) error {
	isDone := make([]bool, len(d.Chosen))
	for i, lead := range d.Chosen {
		if isDone[i] || !s.isChosen[lead.Index] {
			continue
		}
		op, err := s.design(d, &lead)
		if err != nil {
			return err
		}
		var places []int
		var inputs []signal.Channel
		for j := i; j < len(d.Chosen) && len(inputs) < s.together; j++ {
			c := d.Chosen[j]
			if !isDone[j] && s.isChosen[c.Index] && !c.IsText() && c.Timeline.InStepWith(&lead.Timeline) && c.Timeline.Steps == lead.Timeline.Steps {
				isDone[j], places, inputs = true, append(places, j), append(inputs, c)
			}
		}
		for row, output := range signal.Apply(op, inputs, lead.Timeline, inputs...) {
			d.Chosen[places[row]] = output
		}
	}
	return nil
}

func (s *filterStage) design(d *signal.Draft, c *signal.Channel) (*filterOp, error) {
	switch {
	case c.IsText():
		return nil, s.Errorf("filter.channels", "%q of %s holds text, which cannot be filtered; leave it out", c.Name, d.Name)
	case !c.Timeline.IsRegular():
		return nil, s.Errorf("filter", "%q of %s has %s, and a filter needs a rate; import it with --freq, or name the other channels in the filter's channels",
			c.Name, d.Name, c.Timeline.Describe())
	}
	step, f := c.Timeline.Period, s.spec
	if s.designs[step] == nil {
		spec := filter.Spec{Low: f.Band[0] + f.Highpass, High: f.Band[1] + f.Lowpass, Notch: f.Notch, Butter: f.IsButter, Order: int(f.Order), Causal: f.IsCausal}
		designed, err := filter.Design(spec, step.Hertz())
		if err != nil {
			return nil, s.Errorf("filter", "%q of %s: %w; or name the other channels in the filter's channels", c.Name, d.Name, err)
		}
		s.designs[step] = &filterOp{Filter: designed, isCausal: f.IsCausal}
	}
	return s.designs[step], nil
}

// filterOp is a filter as a [signal.Op].
type filterOp struct {
	*filter.Filter
	isCausal bool
	scratch  sync.Pool
}

// Needs asks for one step more than the filter reads, since a signal that ended there would be reflected.
func (f *filterOp) Needs(out source.Range, n int64) source.Range {
	from, to := f.Filter.Needs(out.From, out.To, n)
	if !f.isCausal {
		to = min(to+1, n)
	}
	return source.Range{From: from, To: to}
}

func (f *filterOp) Apply(dst [][]float64, at int64, src [][]float64, from, n int64) {
	scratch, _ := f.scratch.Get().(*filter.Scratch)
	if scratch == nil {
		scratch = &filter.Scratch{}
	}
	f.Filter.Apply(dst, at, src, from, n, scratch)
	f.scratch.Put(scratch)
}
