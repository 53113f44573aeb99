package feed

import (
	"context"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/window"
)

// Counts say what a recipe makes of one dataset.
type Counts struct {
	Dataset string `json:"dataset"`
	// Records counts those that where and channels leave.
	Records  int64    `json:"records"`
	Channels []string `json:"channels"`
	// Skipped counts, by reason, the records and tasks that reach no split.
	Skipped map[string]int64 `json:"skipped"`
	Splits  []SplitCounts    `json:"splits"`
}

// SplitCounts say what one split holds.
type SplitCounts struct {
	Name     string `json:"name"`
	Examples int64  `json:"examples"`
	// Classes counts the examples of each class; under window.per_record, those of the first epoch at seed 0.
	Classes []int64 `json:"classes,omitempty"`
	// Dropped counts, by reason, what gave no example.
	Dropped map[string]int64 `json:"dropped"`
}

// Counts goes through every split, whichever was asked for. A mix has an entry for each part.
func (e *Examples) Counts(ctx context.Context) (all []Counts, err error) {
	for _, p := range e.parts {
		s, splits := p.Signals, p.Windows.Splits
		counts := Counts{Dataset: p.data.Location(), Records: int64(len(s.Records)), Channels: slices.Clone(s.Names[:s.Targets]), Skipped: maps.Clone(p.skipped)}
		for split, name := range splits.Names {
			x := p.listed
			if int32(split) != p.split && (p.split != window.EverySplit || len(splits.Names) > 1) {
				if x, err = p.index(ctx, int32(split)); err != nil {
					return nil, err
				}
			}
			if splits.AreAbsent() {
				name = window.All
			}
			in := SplitCounts{Name: name, Examples: x.Len(), Dropped: map[string]int64{}}
			maps.Copy(in.Dropped, x.Dropped)
			if in.Classes, err = p.countClasses(ctx, x); err != nil {
				return nil, err
			}
			counts.Splits = append(counts.Splits, in)
		}
		all = append(all, counts)
	}
	return all, nil
}

func (p *program) countClasses(ctx context.Context, x *window.Index) ([]int64, error) {
	if p.classes() == nil {
		return nil, nil
	}
	counts := make([]int64, len(p.classes()))
	return counts, p.eachLabel(ctx, x, func(codes []float64, examples int64) bool {
		for i, class := range codes {
			if !slices.Contains(codes[:i], class) {
				counts[int(class)] += examples
			}
		}
		return true
	})
}
