// Package feed makes a release and a recipe into a source of examples for a loader.
//
// A plan binds the recipe to the dataset: it selects records, lays out their channels, assigns splits, and reads
// labels and statistics. An index then numbers the examples of one split. After that no SQL is issued, and a batch is
// decoded straight into its arrays. Nothing that comes out depends on threads, the cache or the processor.
package feed

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"sync"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// plan is a recipe bound to a dataset. All splits share it.
type plan struct {
	data    *dataset
	recipe  *recipe.Recipe
	threads int
	facts

	records      []record
	skipped      map[string]int64 // records and tasks that are in no split's count, by reason
	channels     []string
	labelChannel string // empty unless labels come from a channel
	groups       []group
	hasGaps      bool // some record has irregular times
	windowing

	splits         []string
	storedSplits   map[string]int32
	disputedSplits int // records whose tasks are in several splits

	labeller       *labeller
	trainScalings  []scaling       // by channel
	recordScalings []recordScaling // by record
	templates      []template

	cache   cache
	workers sync.Pool
}

var errUnknownLabel = errors.New("label.from names nothing")

// remoteThreads keeps enough requests in flight to hide a network's delay.
const remoteThreads = 32

func newPlan(ctx context.Context, data *dataset, r *recipe.Recipe, opts *Options) (_ *plan, err error) {
	p := &plan{data: data, recipe: r, threads: opts.Threads, skipped: map[string]int64{}}
	if data.isRemote() {
		p.threads = cmp.Or(p.threads, max(remoteThreads, runtime.GOMAXPROCS(0)))
	}
	p.threads = cmp.Or(p.threads, runtime.GOMAXPROCS(0))
	if p.templates, err = parseTemplates(r); err != nil {
		return nil, err
	}
	if err := p.selectRecords(ctx); err != nil {
		return nil, err
	}
	if err := p.resolveSizes(); err != nil {
		return nil, err
	}
	if err := p.assignSplits(ctx); err != nil {
		return nil, err
	}
	p.cache.open(len(p.records), p.cacheBudget(opts.CacheBytes))
	if r.Label != nil {
		if p.labeller, err = p.readLabels(ctx); errors.Is(err, errUnknownLabel) {
			return nil, p.noLabel(ctx)
		} else if err != nil {
			return nil, err
		}
	}
	for _, record := range p.records {
		if record.split == noSplit {
			p.skipped[DropNoSplit]++
		}
	}
	if p.disputedSplits > 0 {
		progress.Note(ctx, "records whose tasks are in several splits are in none: %d (examples: tasks)", p.disputedSplits)
	}
	if p.hasGaps && r.Window == nil && !r.Timestamps {
		progress.Note(ctx, "steps are unevenly spaced, which examples do not show (timestamps, resample)")
	}
	if r.Normalize == recipe.OverRecord {
		p.recordScalings = make([]recordScaling, len(p.records))
	}
	return p, nil
}

// selectRecords applies examples, where, channels and resample, and reads the annotations and tasks that are needed.
func (p *plan) selectRecords(ctx context.Context) (err error) {
	r := p.recipe
	var selected []bool
	if r.Where != "" {
		// A condition on fields alone leaves the same records, and so the same splits, as it does without tasks.
		if selected, err = p.data.where(ctx, r.Where); r.Tasks && errors.Is(err, timef.ErrInvalid) {
			p.chosenTasks, err = p.data.selectIDs(ctx, "tasks", r.Where)
		}
		if err != nil {
			return r.Errorf("where", "%w", err)
		}
	}
	kinds, err := p.sortIntoKinds(ctx, selected)
	if err != nil {
		return err
	}
	if len(kinds.first) == 0 && r.Where != "" {
		return r.Errorf("where", "none of the %d records meets the condition", p.data.len())
	} else if len(kinds.first) == 0 {
		return r.Errorf("", "%s has no records", p.data.location())
	}
	if err := p.readAnnotations(ctx); err != nil {
		return err
	}
	needsTasks := r.Tasks || r.Splits == nil && p.fields[splitField] == nil
	if r.Label != nil && !p.hasField(r.Label.From) {
		if p.hasChannel(kinds, r.Label.From) {
			p.labelChannel = r.Label.From
		} else if p.events == nil {
			needsTasks = true
		}
	}
	if needsTasks {
		if err := p.readTasks(ctx); err != nil {
			return err
		}
	}
	return p.layRecords(ctx, kinds)
}

func (p *plan) cacheBudget(asked int64) int64 {
	w := &p.groups[0]
	if asked == 0 && p.recipe.Window != nil && (p.stride < w.size+w.horizon || w.size < smallWindow) {
		return windowCacheBytes
	}
	return asked
}

// subjects yields each selected record, or under examples: tasks each of their tasks.
func (p *plan) subjects() iter.Seq[example] {
	return func(yield func(example) bool) {
		for i, r := range p.records {
			first, end := int32(-1), int32(0)
			if p.recipe.Tasks {
				first, end = p.firstTask[r.position], p.firstTask[r.position+1]
			}
			for task := first; task < end; task++ {
				if !yield(example{record: int32(i), task: task}) {
					return
				}
			}
		}
	}
}
