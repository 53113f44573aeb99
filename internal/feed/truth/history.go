package truth

import (
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/window"
)

// history reads one track from start to end, however many futures overlap on it, and sums its seasonal error on the way.
type history struct {
	place
	season int64

	values []float64 // from the step first on
	first  int64

	next  int64 // the first step that is not in the sum
	sum   float64
	pairs int64
}

type place struct {
	record, split int32
	track         int
}

// turnTo starts again, unless an example follows the last one on its track. Start is the record's first step.
func (h *history) turnTo(e *window.Example, track int, start, season int64) {
	if at := (place{e.Record, e.Split, track}); at != h.place || h.values == nil || e.Anchor < h.next {
		*h = history{place: at, season: season, values: h.values[:0], next: start + season}
	}
}

// steps returns some steps, which are valid until the next call. It keeps the season before them.
func (h *history) steps(r *signal.Reader, from, to int64) ([]float64, error) {
	end := h.first + int64(len(h.values))
	if from < h.first || from > end {
		h.values, h.first, end = h.values[:0], from, from
	}
	if to > end {
		spent := max(from-h.season-h.first, 0)
		h.values, h.first = slices.Delete(h.values, 0, int(spent)), h.first+spent
		more := max(to, min(end+signal.BlockSteps, r.Frames[0].Steps)) - end
		h.values = append(h.values, make([]float64, more)...)
		if err := signal.Read(r, h.track, end, h.values[end-h.first:]); err != nil {
			return nil, err
		}
	}
	return h.values[from-h.first : to-h.first], nil
}

// seasonalError returns the mean |x[t] - x[t-season]| over the observed pairs before a step, or NaN if there is none.
func (h *history) seasonalError(r *signal.Reader, before int64) (float64, error) {
	for h.next < before {
		end := min(before, h.next+signal.BlockSteps)
		values, err := h.steps(r, h.next-h.season, end)
		if err != nil {
			return 0, err
		}
		for i, value := range values[h.season:] {
			if change := math.Abs(value - values[i]); !math.IsNaN(change) {
				h.sum, h.pairs = h.sum+change, h.pairs+1
			}
		}
		h.next = end
	}
	return h.sum / float64(h.pairs), r.Context().Err()
}
