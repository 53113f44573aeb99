package release

import (
	"cmp"
	"context"

	"github.com/timeloom/timeloom/timef"
)

// loader carries out a load plan, visiting each object once.
type loader struct {
	plan timef.LoadPlan
	done map[any]bool
}

// first reports whether the object still needs a visit.
func (l *loader) first(object any) bool {
	if l.plan == (timef.LoadPlan{}) || l.done[object] {
		return false
	}
	l.done[object] = true
	return true
}

// skip leaves a record that the caller owns as it is.
func (l *loader) skip(record *timef.Record) {
	if !l.first(record) {
		return
	}
	for _, signal := range record.Signals() {
		l.first(signal)
	}
	for annotation := range record.AllAnnotations() {
		l.first(annotation)
	}
}

func (l *loader) records(ctx context.Context, records []*timef.Record) error {
	for _, record := range records {
		if !l.first(record) {
			continue
		}
		for annotation := range record.AllAnnotations() {
			if err := l.annotations(ctx, []*timef.Annotation{annotation}); err != nil {
				return err
			}
		}
		for _, signal := range record.Signals() {
			if err := l.signal(ctx, signal); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) signal(ctx context.Context, signal *timef.Signal) error {
	if !l.first(signal) || signal.Values == nil {
		return nil
	}
	if l.plan.SignalValues {
		rows, err := signal.Read(ctx)
		if err != nil {
			return err
		}
		signal.Values = timef.ValuesOf(rows)
	}
	if axis := signal.Axis; l.plan.TimeOffsets && axis.Kind == timef.AxisIrregular && l.first(axis) {
		offsets, err := axis.Offsets.Read(ctx, 0, axis.Offsets.Len())
		if err != nil {
			return err
		}
		axis.Offsets = timef.IrregularAxis(offsets).Offsets
	}
	return l.annotations(ctx, signal.Annotations)
}

func (l *loader) annotations(ctx context.Context, annotations []*timef.Annotation) error {
	for _, annotation := range annotations {
		if l.first(annotation) {
			if err := l.text(ctx, &annotation.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) text(ctx context.Context, value *timef.Value) error {
	if !l.plan.Text || value.Lazy() == nil {
		return nil
	}
	plain, err := value.Read(ctx)
	if err == nil {
		*value, err = timef.ValueOf(plain)
	}
	return err
}

// tasks loads tasks and what they refer to, except their parents.
func (l *loader) tasks(ctx context.Context, tasks []*timef.Task) error {
	for _, task := range tasks {
		if !l.first(task) {
			continue
		}
		err := cmp.Or(l.text(ctx, &task.Prompt), l.text(ctx, &task.Rationale), l.records(ctx, task.Inputs), l.records(ctx, task.Candidates),
			l.annotations(ctx, task.Annotations), l.annotations(ctx, task.InputAnnotations), l.annotations(ctx, task.TargetAnnotations))
		if task.LabelSet != nil {
			err = cmp.Or(err, l.annotations(ctx, task.LabelSet.Annotations))
		}
		for i, target := range task.Targets {
			switch {
			case err != nil:
			case target.Record != nil:
				err = l.records(ctx, []*timef.Record{target.Record})
			case target.Signal != nil:
				err = l.signal(ctx, target.Signal)
			default:
				err = l.text(ctx, &task.Targets[i].Value)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
