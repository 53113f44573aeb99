package feed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// dataset is a release as recipes see it: records by position.
type dataset struct {
	reader      *release.Reader
	index       *release.Index
	fingerprint string
	positions   map[int64]int32 // by record ID; nil if IDs rise with positions
}

// signal is what is known of one without reading it.
type signal struct {
	name string
	spec *timef.Spec
	timeline
}

func openDataset(ctx context.Context, reader *release.Reader) (*dataset, error) {
	index, err := reader.Index(ctx)
	if err != nil {
		return nil, err
	}
	d := &dataset{reader: reader, index: index, fingerprint: reader.Fingerprint()}
	for position := 1; position < index.Len() && d.positions == nil; position++ {
		if index.RecordID(position) <= index.RecordID(position-1) {
			d.positions = make(map[int64]int32, index.Len())
		}
	}
	for position := 0; d.positions != nil && position < index.Len(); position++ {
		d.positions[index.RecordID(position)] = int32(position)
	}
	return d, nil
}

func (d *dataset) len() int               { return d.index.Len() }
func (d *dataset) location() string       { return d.reader.Dir().Location() }
func (d *dataset) values() *values.Reader { return d.reader.Values() }

func (d *dataset) isRemote() bool {
	_, isLocal := d.reader.Dir().Local()
	return !isLocal
}

func (d *dataset) key(position int) string { return d.index.RecordKey(position) }

// start returns the Unix time of a record's zero, or nil.
func (d *dataset) start(position int) *int64 { return d.index.Clock(position).Start }

func (d *dataset) isZoneless(position int) bool { return d.index.Clock(position).Zoneless }

// describe names a record by the ID that `timeloom show` takes.
func (d *dataset) describe(position int) string {
	return fmt.Sprintf("record %d", d.index.RecordID(position))
}

func (d *dataset) positionOf(id int64) (int, error) {
	position, found := sort.Find(d.len(), func(i int) int { return cmp.Compare(id, d.index.RecordID(i)) })
	if d.positions != nil {
		held, ok := d.positions[id]
		position, found = int(held), ok
	}
	if !found {
		return 0, timef.Errorf(timef.ErrFormat, "%s refers to record %d, which does not exist", d.location(), id)
	}
	return position, nil
}

// signals appends a record's signals, in the producer's order.
func (d *dataset) signals(position int, signals []signal) []signal {
	for _, s := range d.index.Signals(position) {
		axis := d.index.Axis(s)
		signals = append(signals, signal{d.index.Name(s), d.index.Spec(s), timeline{
			kind: axis.Kind, steps: d.index.Steps(s), period: axis.Period, startIndex: axis.StartIndex, offset: axis.Offset,
			stamps: d.index.Offsets(s), calendar: axis.CalendarStep,
		}})
	}
	return signals
}

func (d *dataset) spec(position, signal int32) *timef.Spec {
	return d.index.Spec(d.index.Signals(int(position))[signal])
}

// selectIDs returns the IDs of the rows of a view that meet a SQL condition, which must choose the same in every run.
func (d *dataset) selectIDs(ctx context.Context, view, condition string) ([]int64, error) {
	return d.reader.SelectIDs(ctx, release.Selection{View: view, Where: condition, Repeatable: true})
}

// where returns, by position, whether each record meets a SQL condition on its fields.
func (d *dataset) where(ctx context.Context, condition string) ([]bool, error) {
	ids, err := d.selectIDs(ctx, "records", condition)
	if err != nil {
		return nil, err
	}
	selected := make([]bool, d.len())
	for _, id := range ids {
		position, err := d.positionOf(id)
		if err != nil {
			return nil, err
		}
		selected[position] = true
	}
	return selected, nil
}

// eachAnnotation visits the annotations that have one of these names, or all if names is nil. The position is that of
// the record that is or holds the owner, or -1.
func (d *dataset) eachAnnotation(ctx context.Context, names []string, visit func(a *release.AnnotationRow, position int) error) error {
	if names != nil && !slices.ContainsFunc(names, d.index.MayHaveAnnotation) {
		return nil
	}
	return d.reader.EachAnnotation(ctx, release.AnnotationFilter{Names: names}, func(a release.AnnotationRow) (err error) {
		position := -1
		if a.Owner == timef.KindRecord || a.Owner == timef.KindSource || a.Owner == timef.KindSignal {
			if position, err = d.positionOf(a.RecordID); err != nil {
				return err
			}
		}
		return visit(&a, position)
	})
}

// eachTask visits the tasks by ID, with the number of records that each takes in. A task's position is its first's.
func (d *dataset) eachTask(ctx context.Context, visit func(t task, inputs int)) error {
	if !d.index.HasTasks {
		return nil
	}
	for t, err := range d.reader.Tasks(ctx, release.TaskFilter{}, release.ReadOptions{Shallow: true}) {
		position := 0
		if err == nil && len(t.Inputs) > 0 {
			position, err = d.positionOf(t.Inputs[0].ID)
		}
		if err != nil {
			return err
		}
		var answers []timef.Value
		for _, target := range t.Targets {
			answers = append(answers, target.Value)
		}
		for _, annotation := range t.TargetAnnotations {
			answers = append(answers, annotation.Value)
		}
		visit(task{
			id: t.ID, position: int32(position), kind: t.Type, name: cmp.Or(t.TargetSchema, t.TargetName), splitName: string(t.Split),
			scope: t.Scope, labels: t.LabelSet, prompt: t.Prompt, rationale: t.Rationale, answers: answers,
		}, len(t.Inputs))
	}
	return nil
}
