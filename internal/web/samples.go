package web

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/timeloom/timeloom/internal/web/trace"
	"github.com/timeloom/timeloom/tensor"
)

// sample is what the crosshair reads in one lane.
type sample struct {
	// At is the step's place. It is nil in a gap, and beyond the signal's ends.
	At *int64 `json:"at"`
	// Text is the stored value with all of its digits, and Level its height in the lane.
	Text  string   `json:"text"`
	Level *float64 `json:"level"`
	// Raw is the value before the recipe's filters and augmentation.
	Raw string `json:"raw,omitempty"`
	// Before and After are the places of the last step before the place that was asked for, and the first one after it.
	Before *int64 `json:"before"`
	After  *int64 `json:"after"`
}

// samples answers with each lane's step that is nearest to a place. A lane that cannot be read gives nothing, since
// its trace tells why.
func samples(r *request, charts []*chart) (any, error) {
	_, lanes, err := r.lanes(charts)
	if err != nil {
		return nil, err
	}
	place := r.number("at", 0, -maxPlace, maxPlace)
	slack := r.number("slack", 0, 0, maxPlace)
	if r.err != nil {
		return nil, r.err
	}
	found := make([]sample, len(lanes))
	eachSignal(lanes, func(_ *trace.Reducer, indices []int) {
		for _, i := range indices {
			if s, err := lanes[i].sample(r.Context(), place, slack); err == nil {
				found[i] = s
			}
		}
	})
	return found, nil
}

func (l *lane) sample(ctx context.Context, place, slack int64) (sample, error) {
	around, err := l.reducer.Around(ctx, place)
	if err != nil {
		return sample{}, err
	}
	var s sample
	if around.Before != nil {
		s.Before = &around.Before.Place
	}
	if around.After != nil {
		s.After = &around.After.Place
	}
	step, inGap := around.Nearest(slack, l.IsText || l.Categories != nil)
	if inGap {
		s.Text = "missing"
	}
	if step == nil {
		return s, nil
	}
	s.At = &step.Place
	row, err := l.signal.Values.Read(ctx, step.Index, step.Index+1)
	if err != nil {
		return sample{}, err
	}
	s.Text, s.Level = l.read(row)
	if l.Raw != nil {
		raw, err := l.Raw.sample(ctx, step.Place, 0)
		s.Raw = raw.Text
		return s, err
	}
	return s, nil
}

// read spells a lane's value in one step.
func (l *lane) read(row *tensor.Tensor) (text string, level *float64) {
	if row.IsNull(0) && !l.keepsNull {
		return "missing", nil
	}
	if l.IsText {
		return abridged(plainText(row.Data()), maxMarkRunes), nil
	}
	elements := reflect.ValueOf(row.Data())
	text, height := l.spell(elements.Index(l.component))
	if l.Shape != nil {
		text, height = l.spellRange(elements), math.NaN()
	}
	if row.IsNull(0) {
		text += " (masked)"
	}
	if math.IsNaN(height) || math.IsInf(height, 0) {
		return text, nil
	}
	return text, &height
}

func (l *lane) spell(element reflect.Value) (text string, level float64) {
	switch {
	case element.CanInt():
		return strconv.FormatInt(element.Int(), 10), float64(element.Int())
	case element.CanUint():
		return strconv.FormatUint(element.Uint(), 10), float64(element.Uint())
	case element.CanFloat():
		// Traces send a float32 in its shortest digits, so the level has to be those too.
		text = floatText(element.Float(), element.Type().Bits())
		level, _ = strconv.ParseFloat(text, 64)
		return text, level
	}
	text = fmt.Sprint(element.Interface())
	for code, category := range l.Categories {
		if category == text {
			return text, float64(code)
		}
	}
	return text, math.NaN()
}

func (l *lane) spellRange(elements reflect.Value) string {
	least, greatest := math.Inf(1), math.Inf(-1)
	var from, to string
	for i := range elements.Len() {
		text, level := l.spell(elements.Index(i))
		if level < least {
			from, least = text, level
		}
		if level > greatest {
			to, greatest = text, level
		}
	}
	if from == "" || to == "" {
		return "missing"
	}
	return from + " to " + to
}
