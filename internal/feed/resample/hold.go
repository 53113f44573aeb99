package resample

import (
	"math"

	"github.com/timeloom/timeloom/internal/feed/source"
)

// Hold gives each output the last observed input at or before its time.
type Hold struct {
	In, Out source.Timeline
	// MaxAge is how many microseconds old that input may be. Zero allows any age.
	MaxAge int64
}

// Carries reports whether an input may come from before what Needs names.
func (h *Hold) Carries() bool { return h.MaxAge == 0 }

// upTo counts the inputs at or before the time of an output.
func (h *Hold) upTo(output int64) int64 { return h.In.Clamp(h.In.StepAt(h.Out.TimeOf(output) + 1)) }

// Needs returns the inputs that some outputs depend on, in a signal of n steps.
func (h *Hold) Needs(out source.Range, n int64) source.Range {
	from := max(h.upTo(out.From)-1, 0)
	if !h.Carries() {
		from = min(from, h.In.Clamp(h.In.StepAt(h.Out.TimeOf(out.From)-h.MaxAge)))
	}
	return source.Range{From: min(from, n), To: min(h.upTo(out.To-1), n)}
}

// Apply fills one row with the outputs from step at on, given the inputs that Needs named.
func (h *Hold) Apply(dst [][]float64, at int64, src [][]float64, from, _ int64) {
	next, held := int64(0), int64(-1)
	for i := range dst[0] {
		time := h.Out.TimeOf(at + int64(i))
		for ; next < int64(len(src[0])) && h.In.TimeOf(from+next) <= time; next++ {
			if !math.IsNaN(src[0][next]) {
				held = next
			}
		}
		if held < 0 || !h.Carries() && time-h.In.TimeOf(from+held) > h.MaxAge {
			dst[0][i] = math.NaN()
		} else {
			dst[0][i] = src[0][held]
		}
	}
}
