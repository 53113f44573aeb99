package feed

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/loader"
)

// part is the examples of one split of one dataset.
type part struct {
	*program
	asked   string // the name of the split, as it was given
	split   int32
	listed  *window.Index
	batched *batch.Part

	balancedOrder atomic.Pointer[loader.Sampler] // kept, since it takes a pass over the labels and each loop asks for it
}

func (p *program) part(ctx context.Context, name string) (_ *part, err error) {
	chosen := &part{program: p, asked: name}
	if chosen.split, err = p.Windows.Splits.Find("splits", name); err != nil {
		return nil, err
	}
	if chosen.listed, err = p.index(ctx, chosen.split); err != nil {
		return nil, err
	}
	if chosen.listed.Len() == 0 {
		return nil, chosen.emptyError()
	}
	noteDrops(ctx, chosen.listed.Dropped)
	chosen.batched, err = p.columns(ctx, chosen.split, chosen.listed)
	return chosen, err
}

func (p *part) splitName() string {
	if p.split == window.EverySplit {
		return ""
	}
	return p.Windows.Splits.Names[p.split]
}

// drops explains the reasons for which something gives no example. Those that a recipe does not ask for have a note.
var drops = []struct{ reason, key, cause, note string }{
	{
		window.DropTaskInputs, "examples", "",
		"tasks are left out, since they are about no record, about one that is not selected, or about several with univariate or around",
	},
	{window.DropCrossesSplits, "splits", "", "tasks that would be in two splits are in neither"},
	{window.DropTooShort, "window", "too few steps for an example in %d of its records or tasks", "records or tasks with too few steps for an example give none"},
	{window.DropEdge, "window", "no room for the window at %d of its events or origins", "events or origins whose window does not fit are dropped"},
	{
		window.DropGap, "window.max_gap", "a gap in time in %d of its windows (set max_gap to a longer duration or to any, or resample)",
		"windows that span a gap in time are dropped",
	},
	{window.DropMinObserved, "window.min_observed", "too few observed steps in %d of its windows", ""},
	{window.DropMaxRange, "window.max_range", "too wide a range in %d of its windows", ""},
	{window.DropUnlabelled, "label", "no label on %d of its examples", "examples without a label are dropped"},
	{window.DropOnly, "label.only", "other classes in %d of its examples", ""},
}

func noteDrops(ctx context.Context, counts map[string]int64) {
	for _, drop := range drops {
		if count := counts[drop.reason]; count > 0 && drop.note != "" {
			progress.Note(ctx, "%s: %d (%s)", drop.note, count, drop.key)
		}
	}
}

func (p *part) emptyError() error {
	key, what := "splits", "there are no examples"
	if p.split != window.EverySplit {
		what = fmt.Sprintf("the split %s is empty", p.splitName())
	}
	var causes []string
	for _, drop := range drops {
		count := p.listed.Dropped[drop.reason]
		if count == 0 {
			continue
		}
		cause := fmt.Sprintf(drop.cause, count)
		if drop.reason == window.DropTooShort && !p.Windows.AreWhole() {
			cause += fmt.Sprintf(" (a window takes at least %d, and the longest record has %d)", p.Windows.LeastSteps(), p.padding.Longest(0))
		}
		if causes = append(causes, cause); drop.key != "window" || !p.Windows.AreWhole() {
			key = drop.key
		}
	}
	if causes == nil && p.Windows.AreAtEnd() && p.Windows.Splits.AreByTime() {
		causes = []string{"forecasts from the end are in the last split by time"}
	}
	return p.Errorf(key, "%s: %s", what, cmp.Or(strings.Join(causes, "; "), "no record falls into it"))
}

// eachLabel gives the classes of an index's examples in order, with the number of examples in a row that have them.
func (p *program) eachLabel(ctx context.Context, x *window.Index, use func(codes []float64, examples int64) bool) error {
	r := p.Signals.Reader(ctx)
	defer r.Release()
	return p.Labels.Each(r, p.Windows, x, use)
}
