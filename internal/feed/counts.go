package feed

import (
	"context"
	"maps"
	"slices"
)

// Counts say what a recipe makes of one dataset.
type Counts struct {
	Dataset string `json:"dataset"`
	// Records counts those that where and channels leave.
	Records  int      `json:"records"`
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
		counts := Counts{Dataset: p.data.location(), Records: len(p.records), Channels: slices.Clone(p.channels), Skipped: maps.Clone(p.skipped)}
		for split, name := range p.splits {
			x := p.index
			if int32(split) != p.split && (p.split != everySplit || len(p.splits) > 1) {
				if x, err = p.indexOf(ctx, int32(split)); err != nil {
					return nil, err
				}
			}
			if name == unassigned && len(p.splits) == 1 {
				name = "all"
			}
			in := SplitCounts{Name: name, Examples: x.len(), Dropped: map[string]int64{}}
			maps.Copy(in.Dropped, x.dropped)
			if in.Classes, err = p.countClasses(ctx, x); err != nil {
				return nil, err
			}
			counts.Splits = append(counts.Splits, in)
		}
		all = append(all, counts)
	}
	return all, nil
}

func (p *plan) countClasses(ctx context.Context, x *index) ([]int64, error) {
	if p.labeller == nil || p.labeller.classes == nil {
		return nil, nil
	}
	counts := make([]int64, len(p.labeller.classes))
	return counts, p.eachLabel(ctx, x, func(codes []float64, examples int64) {
		for i, class := range codes {
			if !slices.Contains(codes[:i], class) {
				counts[int(class)] += examples
			}
		}
	})
}

// eachLabel gives the classes of the examples in order, with the number of examples in a row that have them.
func (p *plan) eachLabel(ctx context.Context, x *index, use func(codes []float64, examples int64)) (err error) {
	if !p.labeller.variesInTime() {
		ends := x.ends
		if x.pools != nil {
			ends = x.poolEnds
		}
		for i, end := range ends {
			first := lastOf(ends[:i])
			use(p.labeller.codesOf(x.at(first, 0, 0)), end-first)
		}
		return nil
	}
	w := p.acquire(ctx)
	defer w.release()
	code := make([]float64, 1)
	for row := range x.len() {
		if row%65536 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if code[0], err = w.labelOf(x.at(row, 0, 0)); err != nil {
			return err
		}
		use(code, 1)
	}
	return nil
}
