// Package feed compiles a recipe for a release into a source of examples for a loader.
//
// The registry lists the keys, and compile is the only reader of their values. It selects records, lays out their
// channels, assigns splits, and reads labels and statistics. An index then numbers the examples of one split, and the
// steps add their columns. After that no SQL is issued. Nothing that comes out depends on threads, the cache or the
// processor.
package feed

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/step"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/progress"
)

// remoteThreads keeps enough requests in flight to hide a network's delay.
const remoteThreads = 32

// program is a recipe compiled for a dataset. All splits share it.
type program struct {
	step.Build
	data    *source.Dataset
	recipe  *recipe.Recipe
	options Options
	padding *batch.Padding
	// signalChecks are made on each record of an example, and Checks on its first.
	signalChecks []window.Check
	// skipped counts the records and tasks that are in no split, by reason.
	skipped map[string]int64
	// mixUnits are the units that other parts of a mix make it take.
	mixUnits map[string]string
	// unfiltered is laid out when an example is first inspected.
	unfiltered atomic.Pointer[signal.Signals]

	// What the keys say of the order and of mixing.
	shuffle                            *shuffleSpec
	lanes                              int
	isBalanced, isBySize, listsTargets bool
	roles                              step.Roles
	channelsLast                       bool
}

func compile(ctx context.Context, data *source.Dataset, r *recipe.Recipe, options Options, mixUnits map[string]string) (*program, error) {
	p := &program{
		Build: step.Build{Context: ctx, Errorf: r.Errorf, Normalize: normalize.Of(r), Fill: step.Fill.Of(r), Fit: step.NewFit()},
		data:  data, recipe: r, options: options, skipped: map[string]int64{}, mixUnits: mixUnits,
		shuffle: shuffle.Of(r), lanes: int(lanes.Of(r)), isBalanced: balance.Of(r), isBySize: bySize.Of(r), listsTargets: channels.In(r),
		roles: step.Covariates.Of(r), channelsLast: channelsLast.Of(r),
	}
	for _, phase := range []func(*recipe.Recipe) error{p.readFit, p.selectChannels, p.placeWindows, p.learn} {
		if err := phase(r); err != nil {
			return nil, err
		}
	}
	p.Context = nil
	return p, nil
}

// run lets each step of the registry act in a phase.
func run(phase step.Phase, b *step.Build, r *recipe.Recipe) error {
	for _, key := range Grammar.Keys {
		s, isStep := key.(interface {
			Run(step.Phase, *step.Build, *recipe.Recipe) error
		})
		if !isStep {
			continue
		}
		if err := s.Run(phase, b, r); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) readFit(r *recipe.Recipe) (err error) {
	p.Units = p.mixUnits
	if !fit.In(r) {
		return nil
	}
	if p.Fit, err = step.ReadFit(fit.Of(r).Locate()); err != nil {
		return r.Errorf("fit", "%w", err)
	}
	if len(p.Fit.Scalings) > 0 && p.Normalize.Over != "" && p.Fit.Method != string(p.Normalize.Method) {
		return r.Errorf("fit", "holds statistics of the method %s; use that in normalize", cmp.Or(p.Fit.Method, "zscore"))
	}
	p.Units = map[string]string{}
	for name, unit := range p.Fit.Units {
		p.Units[strings.ToLower(name)] = unit
	}
	return nil
}

// selectChannels chooses the records and tasks, reads the facts that keys name, and lays out the channels.
func (p *program) selectChannels(r *recipe.Recipe) error {
	selection, err := p.data.Select(p.Context, where.Of(r), ofTasks.Of(r))
	switch {
	case err != nil:
		return r.Errorf("where", "%w", err)
	case selection.Records != nil && !slices.Contains(selection.Records, true):
		return r.Errorf("where", "none of the %d records meets the condition", p.data.Len())
	case p.data.Len() == 0:
		return r.Errorf("", "%s has no records", p.data.Location())
	}
	names := r.Annotations()
	if !splits.In(r) {
		names = append(names, source.SplitField)
	}
	if p.Facts, err = p.data.ReadFacts(p.Context, slices.DeleteFunc(names, func(name string) bool { return name == "" })); err != nil {
		return err
	}
	if p.Facts.OfTasks = ofTasks.Of(r); p.Facts.OfTasks {
		if err := p.readTasks(r, selection); err != nil {
			return err
		}
	}
	p.Spec = &signal.Spec{
		Groups: channels.Of(r), Exclude: exclude.Of(r), Missing: missingChannels.Of(r), IsUnivariate: univariate.Of(r),
		HasWindows: windows.In(r), Errorf: r.Errorf,
	}
	if p.Spec.IsUnivariate {
		p.Spec.Leading = p.Fit.Targets
	} else if p.Spec.Groups == nil && p.Fit.Targets != nil {
		p.Spec.Groups = []signal.NamedGroup{{Channels: p.Fit.Targets}}
	}
	if l := labels.Of(r); l != nil && p.Facts.Field(l.From) == nil {
		p.Spec.Label = l.From
	}
	if err := run(step.Signals, &p.Build, r); err != nil {
		return err
	}
	if p.Signals, err = signal.Lay(p.Context, p.data, selection.Records, p.Spec); err != nil {
		return err
	}
	if p.Signals.Threads = cmp.Or(p.options.Threads, runtime.GOMAXPROCS(0)); p.data.IsRemote() && p.options.Threads == 0 {
		p.Signals.Threads = max(p.Signals.Threads, remoteThreads)
	}
	p.skip(window.DropWhere, int64(p.data.Len()-len(p.Signals.Records))-p.Signals.Skipped)
	p.skip(window.DropMissingChannels, p.Signals.Skipped)
	needsAnswers := p.Spec.Label != "" && !p.Signals.HasLabel && p.Facts.Events(p.Spec.Label) == nil
	if !p.Facts.OfTasks && (needsAnswers || !splits.In(r) && p.Facts.RecordField(source.SplitField) == nil) {
		_, err = p.Facts.ReadTasks(p.Context, source.Selection{}, false)
	}
	return err
}

func (p *program) readTasks(r *recipe.Recipe, selection source.Selection) error {
	takesSeveral := !univariate.Of(r) && (!windows.In(r) || windows.Of(r).Around == "")
	left, err := p.Facts.ReadTasks(p.Context, selection, takesSeveral)
	p.skip(window.DropWhere, left.ByCondition)
	p.skip(window.DropTaskInputs, left.ByInputs)
	switch {
	case err != nil || len(p.Facts.Tasks) > 0:
		return err
	case left.ByCondition > 0:
		return r.Errorf("where", "none of the %d tasks meets the condition", left.ByCondition+left.ByInputs)
	}
	return r.Errorf("examples", "the dataset has no tasks about records; import them with --tasks or --label")
}

func (p *program) skip(reason string, count int64) {
	if count > 0 {
		p.skipped[reason] += count
	}
}

// placeWindows reads the labels, and settles the splits and where windows lie in them.
func (p *program) placeWindows(r *recipe.Recipe) (err error) {
	w := windows.Of(r)
	if l := labels.Of(r); l != nil {
		spec, uses := *l, label.Uses{HasTrim: trim.In(r), Around: cmp.Or(w, &window.Spec{}).Around}
		for i := 0; l.Classes == nil && i < len(p.Fit.Classes); i++ {
			spec.Classes = append(spec.Classes, recipe.Value{Text: recipe.Spell(p.Fit.Classes[i]), Data: p.Fit.Classes[i]})
		}
		if p.Labels, err = label.Read(p.Context, &spec, p.Signals, p.Facts, uses, r.Errorf); err != nil {
			return err
		}
	}
	var extents []source.Range
	if trim.In(r) {
		if extents, err = p.Labels.Extents(trim.Of(r)); err != nil {
			return err
		}
	}
	// Rows that only known covariates have lie ahead of the data, so they are in no split.
	var ends []int64
	if w.HasHorizon() && (w.IsAtEnd || p.roles.Known != nil) {
		found, err := window.EndAtTargets(p.Context, p.Signals, extents)
		if err != nil {
			return err
		}
		ends, extents, p.Signals.TargetEnds = found.Steps, found.Extents, found.Times
		if !w.IsAtEnd {
			p.Signals.RecordEnds = found.Times
		}
	}
	divided, err := window.NewSplits(p.Context, splits.Of(r), p.Signals, p.Facts, extents, r.Errorf)
	if err == nil {
		p.Windows, err = window.New(p.Context, w, divided, ends)
	}
	if err == nil {
		p.signalChecks, err = p.Windows.Checks()
	}
	if err == nil && p.Labels != nil {
		p.Checks, err = p.Labels.Checks(p.Windows)
	}
	if err != nil {
		return err
	}
	if w != nil && p.IsInflated && (w.TakesAll || p.Windows.Size(0)+p.Windows.Horizon(0) > step.FewSteps) {
		return r.Errorf("window.size", "resample makes over a thousand steps of each stored one, so a window may have at most %d; "+
			"choose a nearer rate or a shorter window", step.FewSteps)
	}
	if w != nil && w.IsAtEnd && p.roles.Known != nil {
		p.signalChecks = append(p.signalChecks, step.CheckKnown(&p.Build, p.roles))
	}
	for reason, count := range divided.Skipped {
		p.skip(reason, count)
	}
	noteDrops(p.Context, p.skipped)
	if missed := p.Windows.MissedOrigins(); missed > 0 {
		progress.Note(p.Context, "origins that lie outside a record give it no example: %d (window.at)", missed)
	}
	p.padding, err = batch.NewPadding(pad.Of(r), pack.Of(r), p.Signals, p.Windows, r.Errorf)
	return err
}

// learn measures what the recipe takes from the data, unless a fit gives it.
func (p *program) learn(r *recipe.Recipe) (err error) {
	if budget := p.options.CacheBytes; budget > 0 || budget == 0 && !p.IsInflated && (p.Windows.Overlap() || p.Signals.IsComputed()) {
		p.Signals.OpenCache(budget)
	}
	p.padding.ReadsAll = p.Normalize.Over == scale.OverWindow || p.Normalize.Over == scale.OverRecord && p.Windows.Splits.AreByTime() ||
		step.Fill.In(r) || baseline.In(r)
	in := scale.Inputs{
		Spec: p.Normalize, Baseline: baseline.Of(r), Signals: p.Signals, Windows: p.Windows, Statics: p.roles.Static, Errorf: r.Errorf,
		Index: func(split int32) (*window.Index, error) { return p.index(p.Context, split) },
	}
	if p.Fit.IsGiven {
		in.Given = map[string]scale.Scaling{}
		maps.Copy(in.Given, p.Fit.Scalings)
	}
	if p.Scaler, err = scale.New(p.Context, in); err != nil {
		return err
	}
	if !p.Fit.IsGiven {
		p.Fit.Targets, p.Fit.Method, p.Fit.Scalings = p.Signals.Names[:p.Signals.Targets], string(p.Normalize.Method), p.Scaler.Learned()
		for _, settled := range p.Settled {
			p.Fit.Units[settled.Name] = settled.Unit
		}
		p.Fit.Classes = p.classes()
	}
	return run(step.Learn, &p.Build, r)
}

func (p *program) classes() []any {
	if p.Labels == nil {
		return nil
	}
	return p.Labels.Classes
}

func (p *program) index(ctx context.Context, split int32) (*window.Index, error) {
	return p.Windows.Index(ctx, split, p.signalChecks, p.Checks)
}

// columns returns what the examples of a split put into a batch.
func (p *program) columns(ctx context.Context, split int32, x *window.Index) (*batch.Part, error) {
	b := p.Build
	b.Context, b.Split, b.Index = ctx, split, x
	b.Part = &batch.Part{Signals: p.Signals, Windows: p.Windows, Padding: p.padding, Inputs: p.Windows.Inputs(), ChannelsLast: p.channelsLast}
	err := run(step.Columns, &b, p.recipe)
	if err == nil {
		err = step.AddCore(&b)
	}
	if err == nil {
		err = run(step.Last, &b, p.recipe)
	}
	if err != nil {
		return nil, err
	}
	return b.Part, cmp.Or(b.Part.CheckPack(), p.padding.CheckLengths(x))
}
