package step

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
)

const average = "average"

// Reference subtracts the mean of some channels from each target.
var Reference = &Step[[]string]{
	Key: recipe.Key[[]string]{
		Name: "reference", Doc: "average, or the channels whose mean is subtracted from each channel at each step.", Syntax: recipe.Names,
	},
	Does: [phases]func(*Build, []string) error{Signals: func(b *Build, names []string) error {
		var list *signal.List
		b.Spec.Stages = append(b.Spec.Stages, signal.Stage{
			Start: func(l *signal.List) error { list = l; return nil },
			Bind: func(d *signal.Draft) error {
				if err := rereference(d, names, len(list.Groups)); err != nil {
					return b.Errorf("reference", "in %s, %w", d.Name, err)
				}
				return nil
			},
		})
		return nil
	}},
}

// rereference works group by group. Among several groups, it leaves alone those that the reference does not suit.
func rereference(d *signal.Draft, names []string, groups int) (err error) {
	var listed []signal.Channel
	isAverage, isDone := slices.Equal(names, []string{average}), false
	for i := 0; !isAverage && i < len(names); i++ {
		at := d.Find(names[i])
		if at < 0 {
			return fmt.Errorf("there is no channel %q; there are %s; %w", names[i], recipe.Listed(signal.NamesOf(d.Available)), signal.ErrAbsent)
		}
		listed = append(listed, d.Available[at])
	}
	for g := range groups {
		isMember := func(c signal.Channel) bool { return c.Group == g && c.Role == signal.Target }
		members := slices.DeleteFunc(slices.Clone(d.Chosen), func(c signal.Channel) bool { return !isMember(c) })
		if isAverage {
			listed = members
		}
		if len(members) == 0 || isAverage && len(members) == 1 {
			continue
		}
		if _, fits := members[0].Timeline.Find(&listed[0].Timeline); !fits && groups > 1 {
			continue
		}
		mean, err := meanOf(listed)
		for i := 0; i < len(d.Chosen) && err == nil; i++ {
			if isMember(d.Chosen[i]) {
				d.Chosen[i], err = difference(d.Chosen[i], mean)
			}
		}
		if isDone = true; err != nil {
			return err
		}
	}
	if !isDone {
		return fmt.Errorf("no group of channels can be referenced to %s; it takes two channels or more that share their steps", strings.Join(names, ", "))
	}
	return nil
}

// meanOf returns the mean of the observed channels at each step, from the earliest start to the latest end.
func meanOf(channels []signal.Channel) (_ signal.Channel, err error) {
	inputs := slices.Clone(channels)
	slices.SortStableFunc(inputs, func(a, b signal.Channel) int { return cmp.Compare(a.Timeline.Start(), b.Timeline.Start()) })
	lead := &inputs[0]
	for i := range inputs {
		if inputs[i], err = alike(inputs[i], *lead); err != nil {
			return *lead, err
		}
	}
	out := lead.Timeline
	for i := range inputs {
		first, _ := out.Find(&inputs[i].Timeline)
		out.Steps = max(out.Steps, first+inputs[i].Timeline.Steps)
	}
	mean := signal.Pointwise(func(dst []float64, src [][]float64) {
		for step := range dst {
			// Distances from the first value give equal channels a mean without a rounding error.
			var first, sum, count float64
			for _, row := range src {
				if value := row[step]; !math.IsNaN(value) {
					if count++; count == 1 {
						first = value
					}
					sum += value - first
				}
			}
			dst[step] = first + sum/count
		}
	})
	return signal.Shared(signal.Apply(mean, inputs, out, *lead)[0]), nil
}
