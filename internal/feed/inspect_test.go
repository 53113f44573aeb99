package feed

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/timef"
)

// The raw steps are those of the same recipe without filters and augmentation, and the rows cover every array of steps.
func TestInspectionUnderRandomRecipes(t *testing.T) {
	data, random, withRaw := world(t, 0), rand.New(rand.NewPCG(26, 26)), 0
	for range rounds(40) {
		keys := randomRecipe(random)
		delete(keys, "normalize") // The two recipes would learn different statistics.
		delete(keys, "baseline")
		plainKeys := maps.Clone(keys)
		delete(plainKeys, "filter")
		delete(plainKeys, "augment")
		recipe := spellRecipe(keys)
		e, plain := examplesOf(t, data, recipe, Options{}), examplesOf(t, data, spellRecipe(plainKeys), Options{})
		for _, row := range []int64{0, random.Int64N(e.Len()), e.Len() - 1} {
			in, want := must(e.Inspect(t.Context(), row)), must(plain.Inspect(t.Context(), min(row, plain.Len()-1)))
			drawn := map[string]bool{}
			for p, panel := range in.Panels {
				for r, own := range panel.Rows {
					for _, piece := range own.Pieces {
						drawn[piece.Key], drawn[piece.Mask] = true, true
					}
					values, mask := in.Steps(own)
					if own.channel < 0 || e.Len() != plain.Len() { // Filters can change which windows are dropped.
						continue
					} else if own.Raw != nil {
						values, mask = own.Raw, nil
						withRaw++
					}
					wantValues, wantMask := want.Steps(want.Panels[p].Rows[r])
					for i, value := range values {
						isObserved := !math.IsNaN(float64(value)) && (mask == nil || mask[i])
						if isObserved != wantMask[i] || isObserved && math.Abs(float64(value-wantValues[i])) > 1e-4*max(1, math.Abs(float64(value))) {
							t.Fatalf("%sexample %d, %s, step %d: got %v, want %v (%v)", recipe, row, own.Name, i, value, wantValues[i], wantMask[i])
						}
					}
				}
			}
			for _, key := range e.Keys() {
				hasSteps := slices.ContainsFunc(key.Axes, func(a batch.Axis) bool { return a.Name == batch.Time || a.Name == batch.Future })
				if hasSteps && !drawn[key.Name] && !strings.HasSuffix(key.Name, "time") {
					t.Fatalf("%sno row shows %s", recipe, key.Name)
				}
			}
		}
	}
	if withRaw < 100 {
		t.Errorf("only %d rows had raw steps", withRaw)
	}
}

func TestInspectionPlacesEventsLabelsAndOrigins(t *testing.T) {
	data := write(t, recordOf(counting("x", 100, 20), counting("price", 0, 20), "area", 2.5, "region", "north",
		timef.Event("stage", timef.Text("wake"), 0, 8*second), timef.Event("stage", timef.Text("sleep"), 8*second, 11*second)))
	labels := func(in *Inspection) any {
		values, _ := in.Steps(in.Panels[0].Rows[1])
		return values
	}
	for _, c := range []struct {
		recipe string
		row    int64
		of     func(*Inspection) any
		want   string
	}{
		{
			"window: {around: stage, from: -2, to: 2}", 0,
			func(in *Inspection) any { return []any{*in.Event, *in.Panels[0].Event} }, "[{stage sleep} {false 2 5}]",
		},
		{"window: 7\nlabel: {from: stage, every: 3}", 1, labels, "[0 0 0 0 0 0 -100]"},
		// The context is steps 3 to 9, and its parts are 3, 4 to 6 and 7 to 9.
		{"window: {size: 7, horizon: 4, at: [10]}\npad: {side: left}\nlabel: {from: stage, every: 3}", 0, labels, "[1 1 1 1 0 0 0 0 0 0 -100]"},
		{
			"window: {size: 5, horizon: 3, stride: 2, last: 4}", 2,
			func(in *Inspection) any { return []any{*in.Future, in.Panels[0].Origins} }, "[15000000 [1 3 5 7]]",
		},
		{"window: {size: 5, horizon: 3, stride: 2}", 3, func(in *Inspection) any { return in.Panels[0].Origins }, "[]"},
		{
			"window: {size: all, horizon: 2, at: end}\ncovariates: {static: [region, area]}", 0,
			func(in *Inspection) any { return []any{*in.Future, in.Panels[0].Statics} },
			"[20000000 [{region 1: north} {area 2.5}]]",
		},
		{
			"window: 2\nnormalize: {over: window, method: minmax}\naugment: [flip]", 1,
			func(in *Inspection) any { return in.Panels[0].Rows[0].Raw }, "[0 1]",
		},
		{
			"window: 2\naugment: [flip]", 0,
			func(in *Inspection) any { return []any{in.Panels[0].Rows[0].Raw, in.Panels[0].Rows[0].RawShift} }, "[[100 101] 201]",
		},
	} {
		in := must(examplesOf(t, data, "channels: [x]\n"+c.recipe, Options{}).Inspect(t.Context(), c.row))
		if got := fmt.Sprint(c.of(in)); got != c.want {
			t.Errorf("%s\ngot %s, want %s", c.recipe, got, c.want)
		}
	}
}

func TestRawStepsEndWithTheTargets(t *testing.T) {
	sales := slices.Concat(slices.Repeat([]float64{5}, 118), slices.Repeat([]float64{nan}, 22))
	data := write(t, recordOf(channelOf("sales", everySeconds(1), sales...)))
	for _, method := range []string{"poly", "hold"} {
		text := "window: {size: 2, horizon: 2, at: end}\naugment: [flip]\nresample: {freq: 4s, method: " + method + "}"
		in := must(examplesOf(t, data, text, Options{}).Inspect(t.Context(), 0))
		if got := fmt.Sprintf("%.3g", in.Panels[0].Rows[0].Raw); got != "[5 5 NaN NaN]" {
			t.Errorf("under %s the raw steps are %s", method, got)
		}
	}
}
